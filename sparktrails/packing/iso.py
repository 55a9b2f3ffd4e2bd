"""Times as ISO 8601 text."""

import pyarrow as pa
import pyarrow.compute as pc


def iso_times(times: pa.Array) -> pa.Array:
    """Timestamps, or microseconds since 1970, in UTC and with six decimals."""
    text = times.cast(pa.timestamp("us")).cast(pa.string())
    return pc.binary_join_element_wise(pc.binary_replace_slice(text, 10, 11, "T"), "Z", "")
