"""Columns of Python's values, made a part at a time, so that little Python runs for each value."""

import array
import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa

from pelton.kernels.arrow.arrays import from_arrow
from pelton.kernels.arrow.types import arrow_type
from pelton.kernels.udf.python.results import raw_results
from pelton.kernels.udf.translator.drivers import Slot
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector
from pelton.planner import types
from pelton.planner.types import SqlType

# Arrow converts the values of these classes just as `raw_results` would, unless they have a time zone.
_PLAIN_CLASSES: dict[SqlType, type] = {
    **{type: int for type in types.INTEGERS if type is not types.HUGEINT},
    types.BOOLEAN: bool,
    types.DOUBLE: float,
    types.VARCHAR: str,
    types.BLOB: bytes,
    types.DATE: dt.date,
    types.TIMESTAMP: dt.datetime,
}
# Arrow imports pandas before it converts any, which takes a quarter of a second.
_VALUES_WORTH_ARROW = 1000


def results_of(values: Sequence[Any], slot: Slot, what: str) -> AnyVector:
    """What a user's code has given, as a column. It raises for the first value that doesn't fit."""
    if (plain := plain_array(values, slot)) is not None:
        return from_arrow(plain, slot.type)
    return vector_of(raw_results(values, slot, what), slot.type)


def plain_array(values: Sequence[Any], slot: Slot) -> pa.Array | None:
    """The results as an array, if they are many, and all of their type's own class."""
    if len(values) < _VALUES_WORTH_ARROW:
        return None
    kind = _PLAIN_CLASSES.get(slot.type)
    is_plain = set(map(type, values)) - ({type(None)} if slot.allows_none else set()) == {kind}
    if is_plain and not (kind is dt.datetime and any(each.tzinfo for each in values if each)):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            # What pandas means by NaN is NULL.
            made = pa.array(values, arrow_type(slot.type), from_pandas=bool(slot.casting and kind is float))
            return made if isinstance(made, pa.Array) else None
    return None


def column_of(values: Sequence[Any], type: SqlType, what: str) -> AnyVector:
    """A column of values in their stored form, in which a list is a list and a struct is a tuple."""
    if not type.is_nested:
        return results_of(values, Slot(type, is_optional=True), what)
    rows, flags = len(values), bytes([value is not None for value in values])
    valid = HeapBuffer.of(rows, flags) if 0 in flags else 0
    if type.is_list:
        lists = [value or () for value in values]
        offsets = array.array("I", accumulate(map(len, lists), initial=0))
        child = column_of(list(chain.from_iterable(lists)), type.children[0], what)
        place = HeapBuffer.of(offsets.itemsize * len(offsets), offsets.tobytes())
        return ListVector.of_offsets(type, rows, place, offsets[-1], child, valid)
    fields = [
        column_of([value and value[at] for value in values], own, what)
        for at, own in enumerate(type.children)
    ]
    return StructVector(type, rows, fields, valid)
