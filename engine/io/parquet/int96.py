"""INT96 timestamps, which have both the years of a TIMESTAMP and the digits of a TIMESTAMP_NS.

A column gets the type that suits its first values. A later value that the type can't hold is an error.
"""

from contextlib import suppress

from pelton.common.stats import Tally
from pelton.io.filesystem.opening import open_file
from pelton.io.parquet.decoder import ChunkDecoder
from pelton.io.parquet.layout import FileColumns, Leaf
from pelton.io.parquet.pages import Pages
from pelton.kernels.vectors.vector import Selection
from pelton.planner.errors import DataError, NotSupportedError
from pelton.planner.types import BOOLEAN

# Spark has only microseconds, so its files need neither a sample nor a check.
SPARK_KEY = b"org.apache.spark.version"
_SAMPLE_ROWS = 4096


def starts_with_nanoseconds(columns: FileColumns, leaf: Leaf) -> bool:
    """Whether one of a leaf's first values has nanoseconds. Damage is left for a query that reads it."""
    wanted, flags = _SAMPLE_ROWS, leaf._replace(type=BOOLEAN)
    with suppress(DataError, NotSupportedError):
        for number, rows in enumerate(columns.group_rows):
            if sampled := min(rows, wanted):
                pages = Pages(open_file(columns.file), columns.row_group(number), flags, Tally())
                decoder = ChunkDecoder(flags, pages)
                entries = decoder.entries([(0, sampled)])
                if entries.values and Selection.where_true(decoder.vector(entries, entries.values)).rows:
                    return True
                wanted -= sampled
    return False
