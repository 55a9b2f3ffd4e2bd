"""The nightly job: every step, in one application.

spark-submit jobs/run.py INPUT... --store DIR [--config FILE]
"""

import sys

from sparktrails.cli import job

if __name__ == "__main__":
    sys.exit(job("report"))
