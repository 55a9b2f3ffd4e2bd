"""Write the report, after any earlier step that is out of date.

spark-submit jobs/report.py [INPUT...] --store DIR [--config FILE]
"""

import sys

from sparktrails.cli import job

if __name__ == "__main__":
    sys.exit(job("report"))
