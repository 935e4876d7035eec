"""INT96 timestamps, which have both the years of a TIMESTAMP and the digits of a TIMESTAMP_NS.

A column gets the type that suits its first values. A later value that the type can't hold is an error.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pelton.files.opening import OpenFile
from pelton.planner import types
from pelton.planner.errors import DataError
from pelton.sources.parquet.layout import Leaf

TYPES = {"us": types.TIMESTAMP, "ns": types.TIMESTAMP_NS}
# Spark has only microseconds, so its files need neither a sample nor a check.
_SPARK_KEY = b"org.apache.spark.version"
_SAMPLE_ROWS = 4096
_LAST_MICROSECOND = (2**63 - 1) // 1000


class _Needs(NamedTuple):
    nanoseconds: bool
    far_years: bool


def may_have_nanoseconds(metadata: Any) -> bool:
    return _SPARK_KEY not in (metadata.metadata or {})


def sampled_unit(file: OpenFile, metadata: Any, leaf: Leaf) -> str:
    def first_rows(unit: str) -> Any:
        with file.as_arrow() as source:
            reader, groups = reader_of(source, metadata, unit), range(metadata.num_row_groups)
            batches = reader.iter_batches(_SAMPLE_ROWS, groups, leaf.numbers, use_threads=False)
            return pa.chunked_array([next(batches).column(0)])

    if not any(metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)):
        return "us"
    return "ns" if _needs(first_rows("us"), first_rows("ns")).nanoseconds else "us"


def reader_of(source: Any, metadata: Any, unit: str) -> Any:
    """pyarrow's reader, which gives INT96 values in this unit."""
    import pyarrow.parquet as pq

    options = {"coerce_int96_timestamp_unit": unit, "page_checksum_verification": True}
    return pq.ParquetFile(source, metadata=metadata, **options).reader


def checked(read: Callable[[str], Any], leaf: Leaf, path: str) -> Any:
    """The values in the leaf's unit. `read` gives them in any."""
    coarse, fine = read("us"), read("ns")
    needs = _needs(coarse, fine)
    if needs.far_years if leaf.int96_unit == "ns" else needs.nanoseconds:
        raise DataError(
            f'"{path}", column "{leaf.name}": a later value has '
            f"{'a year beyond 2261 or before 1678' if leaf.int96_unit == 'ns' else 'nanoseconds'}, which the "
            f"first values' type {TYPES[leaf.int96_unit]} lacks. Set int96_unit to 'us' or 'ns'"
        )
    return fine if leaf.int96_unit == "ns" else coarse


def _needs(coarse: Any, fine: Any) -> _Needs:
    """The last digits of a far time don't count, since that is a marker such as 9999-12-31."""
    nanoseconds = far_years = False
    for (unit, micro), (other, nano) in zip(_ticks(coarse.chunks), _ticks(fine.chunks), strict=True):
        if unit != other:  # Other timestamps within the same column have one unit in both.
            is_far = np.abs(micro) >= _LAST_MICROSECOND
            far_years |= bool(is_far.any())
            nanoseconds |= bool(((nano % 1000 != 0) & ~is_far).any())
    return _Needs(nanoseconds, far_years)


def _ticks(arrays: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """The unit and the values of each array of timestamps, at any depth."""
    for array in arrays:
        if pa.types.is_timestamp(array.type):
            yield array.type.unit, array.view(pa.int64()).fill_null(0).to_numpy()
        elif pa.types.is_struct(array.type):
            yield from _ticks(array.flatten())
        elif array.type.num_fields:
            yield from _ticks([array.values])
