"""The report and the monthly review: one file each, which needs no network.

`gather` collects a bounded extract of the tables, and `render` packs it.
"""

from sparktrails.report.findings import gather, gather_review
from sparktrails.report.page import render
from sparktrails.report.scope import IN_FULL, NIGHTLY, Limits, Selection

__all__ = ["IN_FULL", "NIGHTLY", "Limits", "Selection", "gather", "gather_review", "render"]
