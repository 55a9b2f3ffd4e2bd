"""The packed layout: from Arrow rows that each hold many events to flat NumPy columns, and back."""

from sparktrails.packing.alarms import Alarms, combined
from sparktrails.packing.iso import iso_times
from sparktrails.packing.lists import MISSING, conform, flat, lengths, listed
from sparktrails.packing.site_days import Columns, SiteDays, pack
from sparktrails.packing.text import Text

__all__ = [
    "MISSING",
    "Alarms",
    "Columns",
    "SiteDays",
    "Text",
    "combined",
    "conform",
    "flat",
    "iso_times",
    "lengths",
    "listed",
    "pack",
]
