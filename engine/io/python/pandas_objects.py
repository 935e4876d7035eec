"""The Python objects of a pandas column as an Arrow array. Those that share no type are read as their text.

pyarrow goes by the first value, and would cut a later datetime to a date, or drop its offset or its
nanoseconds. So it isn't left to choose a type for times, at any depth.
"""

import contextlib
import datetime as dt
import sys
from collections.abc import Iterable
from decimal import Decimal
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa

from pelton.kernels.arrow.types import arrow_type
from pelton.planner import types
from pelton.planner.logical.values import literal, without_numpy

UNCONVERTIBLE = (pa.ArrowException, ArithmeticError, TypeError, ValueError)

# The first that fits a class is its kind: a bool is an int too, and a datetime is a date.
_KINDS: dict[type, Any] = {
    bool: (bool, np.bool_),
    dt.timedelta: (dt.timedelta, np.timedelta64),
    int: (int, np.integer),
    float: (float, np.floating),
    bytes: (bytes, bytearray),
    dt.datetime: (dt.datetime, np.datetime64),
    dt.date: dt.date,
    dt.time: dt.time,
    str: str,
    list: (list, tuple, set, np.ndarray),
    dict: dict,
}
_TIMES = {dt.date, dt.datetime, dt.time, dt.timedelta}


def array_of(objects: Iterable[Any], *, is_column: bool = False) -> Any:
    """Convert objects to an array. A column's own dicts are structs only if all have the same keys."""
    values = np.fromiter(objects, object)
    missing = sys.modules["pandas"].isna(values)
    values[missing] = None
    present = values[~missing]
    kinds = _kinds_of(present)
    with contextlib.suppress(*UNCONVERTIBLE):
        if kinds == {dict} and is_column and len(set(map(frozenset, present))) > 1:
            return _maps(values)
        if (array := _of_kinds(values, present, kinds)) is not None:
            return array
    # As in DuckDB.
    return pa.array([None if value is None else str(value) for value in values], pa.large_string())


def _kinds_of(values: Iterable[Any]) -> set[type]:
    return {
        next((kind for kind, classes in _KINDS.items() if issubclass(cls, classes)), cls)
        for cls in set(map(type, values))
    }


def _of_kinds(values: Any, present: Any, kinds: set[type]) -> Any:
    """Convert values of these kinds to an array, or return None for a mixture."""
    if kinds and kinds <= {int, float, Decimal}:
        return _numbers(values, kinds)
    if kinds - {dt.date} == {dt.datetime}:
        return _moments(values, present)
    if len(kinds) > 1:
        return None
    if kinds == {dt.time} and any(value.tzinfo for value in present):
        return None
    if kinds == {dt.timedelta}:
        return _durations(values, present)
    if kinds & {list, dict} and _hold_times(present):
        return _lists(values) if kinds == {list} else _structs(values, present)
    return pa.array(values, from_pandas=True)


def _numbers(values: Any, kinds: set[type]) -> Any:
    with contextlib.suppress(*UNCONVERTIBLE):
        return pa.array(values)
    with contextlib.suppress(*UNCONVERTIBLE):
        if kinds == {int}:
            whole = [None if value is None else int(value) for value in values]
            return pa.array(whole, pa.decimal128(types.MAX_DECIMAL_PRECISION))
    return pa.array([None if value is None else float(value) for value in values], pa.float64())


def _moments(values: Any, present: Any) -> Any:
    """Convert datetimes, or return None if only some have an offset, which the others would need."""
    are_zoned = {isinstance(value, dt.datetime) and value.utcoffset() is not None for value in present}
    if len(are_zoned) > 1:
        return None
    common = types.TIMESTAMPTZ if True in are_zoned else types.TIMESTAMP
    if all(isinstance(value, dt.datetime) and not getattr(value, "nanosecond", 0) for value in present):
        return pa.array(values, arrow_type(common))
    moments: list[Any] = [
        literal(dt.datetime.combine(value, dt.time()) if type(value) is dt.date else value)
        for value in values
    ]
    if any(moment.type in types.IN_MICROSECONDS for moment in moments):
        common = types.IN_NANOSECONDS[common]
    ticks = [m.value and m.value * (common.ticks_per_second // m.type.ticks_per_second) for m in moments]
    return pa.array(ticks, arrow_type(common))


def _durations(values: Any, present: Any) -> Any:
    """Convert durations, or return None if one has nanoseconds, which an INTERVAL lacks."""
    if any(isinstance(value, np.timedelta64) and value != value.astype("m8[us]") for value in present):
        return None
    if any(getattr(value, "nanoseconds", 0) for value in present):
        return None
    return pa.array(list(map(without_numpy, values)), pa.duration("us"))


def _hold_times(containers: Iterable[Any]) -> bool:
    """Tell whether containers hold a time at any depth. An array of numbers may be long, and is skipped."""
    parts = list(
        chain.from_iterable(
            each.values() if isinstance(each, dict) else each
            for each in containers
            if not isinstance(each, np.ndarray) or each.dtype.kind in "OMm"
        )
    )
    kinds = _kinds_of(parts)
    if kinds & _TIMES or not kinds & {list, dict}:
        return bool(kinds & _TIMES)
    return _hold_times(part for part in parts if isinstance(part, (dict, *_KINDS[list])))


def _lists(values: Any) -> Any:
    elements = array_of(chain.from_iterable(value for value in values if value is not None))
    return pa.LargeListArray.from_arrays(_offsets(values), elements, mask=_missing(values))


def _structs(values: Any, present: Any) -> Any:
    labels = list(dict.fromkeys(chain.from_iterable(present)))
    fields = [array_of(None if value is None else value.get(label) for value in values) for label in labels]
    return pa.StructArray.from_arrays(fields, labels, mask=_missing(values))


def _maps(values: Any) -> Any:
    keys, items = zip(*[entry for value in values if value for entry in value.items()], strict=True)
    return pa.MapArray.from_arrays(_offsets(values), array_of(keys), array_of(items), mask=_missing(values))


def _offsets(values: Any) -> list[int]:
    return list(accumulate((0 if value is None else len(value) for value in values), initial=0))


def _missing(values: Any) -> Any:
    return pa.array([value is None for value in values], pa.bool_())
