"""The status method: codes that only report a device's state are irrelevant."""

from collections.abc import Collection

import pyarrow as pa
from pyspark.sql import DataFrame

from sparktrails.packing import SiteDays
from sparktrails.runtime.frames import map_each
from sparktrails.tables import EVENTS


def label_status(events: DataFrame, status_codes: Collection[str], keep_codes: Collection[str] = ()) -> DataFrame:
    codes = set(status_codes) - set(keep_codes)

    def kernel(table: pa.Table) -> pa.Table:
        days = SiteDays(table)
        return days.labelled(days.relevant() & days.text("code").among(codes), "status")

    return map_each(events.select(*EVENTS.names), kernel, EVENTS) if codes else events
