"""`report.html`: one file that needs no network and no scripts."""

from sparktrails.report.findings import gather
from sparktrails.report.page import render

__all__ = ["gather", "render"]
