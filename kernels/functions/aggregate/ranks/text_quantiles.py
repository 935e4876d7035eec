"""Quantiles of texts and nested values.

The state's result is its *entries*: each value's length in four bytes, and then the value. A scalar function
reads those, since it can have the scratch space that a state can't.
"""

from typing import Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U32, Text
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    empty_text,
    make_text,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.collected import append_all, extend, value_bytes, values_of
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call
from pelton.kernels.functions.aggregate.growing import Growing, Room
from pelton.kernels.functions.aggregate.ranks.interpolation import neighbours
from pelton.kernels.values.selection import ranked_pair
from pelton.kernels.vectors.comparing import text_order
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BLOB

_LENGTH_BYTES = 4


@aggregate(depends_on_order=True)
class Entries(Growing):
    growth = f"{_LENGTH_BYTES} more than the bytes of each value"

    def update(self, room: Room, value: Text) -> bool:
        place = extend(self, room, _LENGTH_BYTES + len(value))
        if place:
            U32(place)[0] = len(value)
            copy_bytes(place + _LENGTH_BYTES, value.data, len(value))
        return place != 0

    def merge(self, room: Room, other: Self) -> bool:
        return append_all(self, room, other)

    def finalize(self) -> tuple[Text, bool]:
        if value_bytes(self) < _LENGTH_BYTES:
            return empty_text(), False
        return make_text(values_of(self), value_bytes(self)), True


def text_quantile(value: Expr, fraction: Expr) -> Expr:
    return call(_ranked_entry, [aggregate_call("entries", Entries, [value], BLOB), fraction], value.type)


@helper
def _entry(entries: Text, start: int) -> Text:
    """The entry at `start`. It stays within the entries whatever their bytes, which may come from a file."""
    length = min(U32(entries.data + start)[0], len(entries) - start - _LENGTH_BYTES)
    return make_text(entries.data + (start + _LENGTH_BYTES), length)


@helper
def _entry_count(entries: Text) -> int:
    count = start = 0
    while start + _LENGTH_BYTES <= len(entries):
        count, start = count + 1, start + _LENGTH_BYTES + U32(entries.data + start)[0]
    return count


@helper
def _starts_size(entries: Text, fraction: float) -> int:
    return _LENGTH_BYTES * _entry_count(entries)


@helper
def _entry_precedes(left: int, right: int, entries: Text) -> bool:
    return text_order(_entry(entries, left), _entry(entries, right)) < 0


@native(size=_starts_size)
def _ranked_entry(space: U8, entries: Text, fraction: float) -> Text:
    starts, count, start = U32(space), _entry_count(entries), 0
    for index in range(count):
        starts[index] = start
        start += _LENGTH_BYTES + len(_entry(entries, start))
    rank = neighbours(count, fraction, False)[0]
    if count:
        return _entry(entries, ranked_pair(starts, count, rank, rank, _entry_precedes, entries)[0])
    return entries
