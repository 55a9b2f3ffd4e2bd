"""Failures that users can mend. The command line prints them without a traceback."""


class SparktrailsError(Exception):
    """The job cannot run here and now: no Java, no jars, a busy store."""

    exit_code = 1


class InputError(SparktrailsError):
    """A file, a setting or an argument is wrong."""

    exit_code = 2
