"""Find abnormal situations in industrial alarm logs, on Spark and Delta Lake."""
