"""Aggregates that look at all their values as bytes: the mode, entropy, and quantiles of texts.

The state's result is its *entries*: each value's length in four bytes, and then the value. A scalar function
reads those, since it can have the scratch space that a state can't. A value that isn't a text is the fewest
little-endian bytes that hold it as a signed integer, so they don't depend on its type's width.
"""

from typing import TYPE_CHECKING, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I128, U8, U32, Record, Text
from pelton.kernels.compiler.primitives import (
    c_math,
    copy_bytes,
    empty_text,
    fill_bytes,
    leading_zeros,
    make_text,
    narrow,
    wide,
)
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.aggregate.collected import append_all, extend, value_bytes, values_of
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Growing, Room
from pelton.kernels.functions.aggregate.ranks.interpolation import neighbours
from pelton.kernels.functions.aggregate.ranks.selection import ranked_pair
from pelton.kernels.functions.aggregate.stable_hash import hash_of_text
from pelton.kernels.functions.scalar.times.intervals import normalized_interval
from pelton.kernels.vectors.comparing import float_key, float_of_key, text_order, texts_equal
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Coalesce, Expr, Literal
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, DOUBLE, INTERVAL, NULL, TINYINT, Family

_LENGTH_BYTES = 4
_VALUES = "FROM (VALUES ('a'), ('b'), ('b'), ('c'), (NULL)) t(x)"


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


if TYPE_CHECKING:
    Word = int
else:
    Word = U32


class Tally(Record):
    """How often a value occurs, and where its first entry starts."""

    count: Word
    start: Word


_TALLY_BYTES = Tally.size


@aggregate_macro("mode", (Wildcard.ANY,), examples={f"mode(x) {_VALUES}": "b"}, sliding="mode")
def mode(value: Expr) -> Expr:
    """The commonest value. Of several it is the first, where DuckDB gives any."""
    type = value.type
    if type in (BOOLEAN, NULL):
        return cast(mode(cast(value, TINYINT)), type)
    commonest = call(_commonest, [_entries(value)], type if type.is_text else BLOB)
    if type.is_text:
        return commonest
    return call(_float_of if type.family is Family.FLOAT else _integer_of, [commonest], type)


@aggregate_macro("entropy", (Wildcard.ANY,), examples={f"entropy(x) {_VALUES}": 1.5}, sliding="entropy")
def entropy(value: Expr) -> Expr:
    """Shannon's entropy of the values, in bits. It is 0 for none."""
    return Coalesce((call(_entropy, [_entries(value)], DOUBLE), Literal(0.0, DOUBLE)))


def text_quantile(value: Expr, fraction: Expr) -> Expr:
    return call(_ranked_entry, [_entries(value), fraction], value.type)


def _entries(value: Expr) -> Expr:
    if value.type.family is Family.FLOAT:
        value = call(_key_of, [value], BIGINT)
    elif value.type is INTERVAL:
        value = call(normalized_interval, [value], INTERVAL)
    return aggregate_call(
        "entries", Entries, [value if value.type.is_text else call(_bytes_of, [value], BLOB)], BLOB
    )


@native()
def _key_of(number: float) -> int:
    return float_key(float(number))


@native(size=Space(16))
def _bytes_of(space: U8, number: int) -> Text:
    whole = I128(space)[0] = wide(number)
    return make_text(space, (136 - narrow(leading_zeros(whole ^ whole >> 127))) >> 3)


@native()
def _integer_of(entry: Text) -> int:
    number = wide(-1 if len(entry) and entry.data[len(entry) - 1] >= 0x80 else 0)
    for at in range(len(entry) - 1, -1, -1):
        number = number << 8 | entry.data[at]
    return number


@native()
def _float_of(entry: Text) -> float:
    return float_of_key(narrow(_integer_of(entry)))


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
def _table_size(entries: Text) -> int:
    return _TALLY_BYTES * (_entry_count(entries) * 5 // 4 + 1)


@helper
def _tally(space: U8, entries: Text) -> int:
    """Fill `space` with a hash table of tallies, and return its number of slots."""
    size, start = _table_size(entries), 0
    tallies, slots = Tally(space), size // _TALLY_BYTES
    fill_bytes(space, 0, size)
    while start + _LENGTH_BYTES <= len(entries):
        value = _entry(entries, start)
        slot = (hash_of_text(value) & 0xFFFFFFFF) * slots >> 32
        while (tallies + slot).count and not texts_equal(_entry(entries, (tallies + slot).start), value):
            slot = slot + 1 if slot + 1 < slots else 0
        if not (tallies + slot).count:
            (tallies + slot).start = start
        (tallies + slot).count += 1
        start += _LENGTH_BYTES + len(value)
    return slots


@native(size=_table_size)
def _commonest(space: U8, entries: Text) -> Text:
    count = start = 0
    for slot in range(_tally(space, entries)):
        tally = Tally(space) + slot
        if tally.count > count or (tally.count == count and tally.start < start):
            count, start = tally.count, tally.start
    return _entry(entries, start) if count else entries


@native(size=_table_size)
def _entropy(space: U8, entries: Text) -> float:
    total, bits = _entry_count(entries), 0.0
    for slot in range(_tally(space, entries)):
        count = (Tally(space) + slot).count
        if count:
            bits += count / total * c_math("log2", total / count)
    return bits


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
