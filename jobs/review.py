"""Write a month's alarm review.

spark-submit jobs/review.py --store DIR --month 2024-05 --output FILE [--site NAME]
"""

import sys

from sparktrails.cli import main

if __name__ == "__main__":
    sys.exit(main(["review", *sys.argv[1:]]))
