"""Add new journal files to the store.

spark-submit jobs/ingest.py INPUT... --store DIR [--config FILE]
"""

import sys

from sparktrails.cli import job

if __name__ == "__main__":
    sys.exit(job("ingest"))
