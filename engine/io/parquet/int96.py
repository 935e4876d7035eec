"""INT96 timestamps, which have both the years of a TIMESTAMP and the digits of a TIMESTAMP_NS.

A column gets the type that suits its first values. A later value that the type can't hold is an error.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pelton.io.parquet.layout import Leaf
from pelton.planner import types
from pelton.planner.errors import DataError

TYPES = {"us": types.TIMESTAMP, "ns": types.TIMESTAMP_NS}
# Spark has only microseconds, so its files need neither a sample nor a check.
_SPARK_KEY = b"org.apache.spark.version"
_LAST_MICROSECOND = (2**63 - 1) // 1000


class _Needs(NamedTuple):
    nanoseconds: bool
    far_years: bool
    # Older pyarrows write a negative time of day before 1970, which only a read in nanoseconds gets right.
    wrapping: bool


def may_have_nanoseconds(metadata: Any) -> bool:
    return _SPARK_KEY not in (metadata.metadata or {})


def unit_for(read: Callable[[str], Any], metadata: Any) -> str:
    """Return the unit that suits some values, which `read` gives in any unit."""
    return "ns" if _needs(read("us"), read("ns"), metadata).nanoseconds else "us"


def checked(read: Callable[[str], Any], leaf: Leaf, metadata: Any, path: str) -> Any:
    """The values in the leaf's unit. `read` gives them in any."""
    coarse, fine = read("us"), read("ns")
    needs = _needs(coarse, fine, metadata)
    if needs.far_years if leaf.int96_unit == "ns" else needs.nanoseconds:
        raise DataError(
            f'"{path}", column "{leaf.name}": a later value has '
            f"{'a year beyond 2261 or before 1678' if leaf.int96_unit == 'ns' else 'nanoseconds'}, which the "
            f"first values' type {TYPES[leaf.int96_unit]} lacks. Set int96_unit to 'us' or 'ns'"
        )
    if needs.wrapping and needs.far_years:
        raise DataError(
            f'"{path}", column "{leaf.name}": a negative time of day is beside a year beyond 2261'
        )
    return fine if leaf.int96_unit == "ns" else fine.cast(coarse.type) if needs.wrapping else coarse


def _needs(coarse: Any, fine: Any, metadata: Any) -> _Needs:
    """Find what the values need. The last digits of a far time, a marker such as 9999-12-31, don't count."""
    nanoseconds = far_years = wrapping = False
    for (unit, micro), (other, nano) in zip(_ticks(coarse.chunks), _ticks(fine.chunks), strict=True):
        if unit != other:  # Other timestamps within the same column have one unit in both.
            is_far = np.abs(micro) >= _LAST_MICROSECOND
            if (metadata.created_by or "").startswith("parquet-cpp"):
                # A true time that far off is in whole microseconds, so its nanoseconds have wrapped exactly.
                is_wrapped = is_far & (nano < 0) & (np.abs(micro - 2**64 // 1000 - nano // 1000) <= 1)
                is_wrapped &= micro * 1000 != nano
                wrapping, is_far = wrapping or bool(is_wrapped.any()), is_far & ~is_wrapped
            far_years |= bool(is_far.any())
            nanoseconds |= bool(((nano % 1000 != 0) & ~is_far).any())
    return _Needs(nanoseconds, far_years, wrapping)


def _ticks(arrays: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """The unit and the values of each array of timestamps, at any depth."""
    for array in arrays:
        if pa.types.is_timestamp(array.type):
            yield array.type.unit, array.view(pa.int64()).fill_null(0).to_numpy()
        elif pa.types.is_struct(array.type):
            yield from _ticks(array.flatten())
        elif array.type.num_fields:
            yield from _ticks([array.values])
