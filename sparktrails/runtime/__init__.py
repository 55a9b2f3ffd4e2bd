"""Spark, Delta Lake and Hadoop: the only code that touches the JVM."""
