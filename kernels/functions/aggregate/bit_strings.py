"""The aggregates of bits that need more than a word: those of UHUGEINT and BIT, and `bitstring_agg`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    empty_text,
    fill_bytes,
    make_text,
    narrow,
    wrapping_subtract,
)
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate import folds
from pelton.kernels.functions.aggregate.collected import append_all, extend, value_bytes, values_of
from pelton.kernels.functions.aggregate.declare import AGGREGATES, aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Growing, Room, size_of
from pelton.kernels.functions.scalar.casts.scanning import ZERO
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.bits import bitwise_and, bitwise_or, bitwise_xor
from pelton.kernels.functions.scalar.numbers.unsigned_words import other_sign
from pelton.planner.errors import InvalidDataError, NotImplementedException
from pelton.planner.logical.catalog import Signature, Wildcard
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, BIT, HUGEINT, INTEGERS, UHUGEINT

_MOST_BITS = 10**9
_ALL_INTEGERS = (*INTEGERS, UHUGEINT)


def _state(name: str, combine: Callable[[int, int], int]) -> Any:
    @helper
    def fold(state: Any, bits: U8, count: int) -> None:
        own = values_of(state)
        state.is_uneven |= count != value_bytes(state)
        for at in range(min(count, value_bytes(state))):
            own[at] = ZERO | combine(own[at], bits[at]) & 1

    class Bits(Growing):
        """The bits so far, as `collected` keeps values. If their lengths differ, the result is empty."""

        growth = "a byte for each bit"
        is_uneven: bool

        def update(self, room: Room, bits: Text) -> bool:
            if size_of(self):
                fold(self, bits.data, len(bits))
                return True
            place = extend(self, room, len(bits))
            if place:
                copy_bytes(place, bits.data, len(bits))
            return place != 0

        def merge(self, room: Room, other: Self) -> bool:
            self.is_uneven |= other.is_uneven
            if size_of(self) == 0 or size_of(other) == 0:
                return append_all(self, room, other)
            fold(self, values_of(other), value_bytes(other))
            return True

        def finalize(self) -> tuple[Text, bool]:
            if size_of(self) == 0 or self.is_uneven:
                return empty_text(), size_of(self) > 0
            return make_text(values_of(self), value_bytes(self)), True

    return aggregate(ignores_order=True)(named(name, Bits))


_STATES = {
    "bit_and": _state("CommonBits", bitwise_and),
    "bit_or": _state("AnyBits", bitwise_or),
    "bit_xor": _state("OddBits", bitwise_xor),
}


@native(fails="The bit strings of an aggregate differ in length")
def _even(bits: Text) -> tuple[Text, bool]:
    return bits, len(bits) > 0


def _folded(name: str, value: Expr) -> Expr:
    if value.type is UHUGEINT:
        return other_sign(aggregate_call(name, getattr(folds, name), [other_sign(value)], HUGEINT))
    return call(_even, [aggregate_call(name, _STATES[name], [value], BIT)], BIT)


for _name, _example in zip(_STATES, ("010", "111", "101"), strict=True):
    AGGREGATES.add(
        _name,
        [((type,), partial(_folded, _name)) for type in (UHUGEINT, BIT)],
        "The same of UHUGEINTs, or of bit strings of one length.",
        {f"{_name}(x) FROM (VALUES (B'110'), (B'011')) t(x)": _example},
    )


@aggregate(ignores_order=True, ignores_duplicates=True)
class MarkedBits(Growing):
    """A digit for each number of a range, as `collected` keeps values."""

    growth = "a byte for each number of the range"

    def update(self, room: Room, index: int, count: int) -> bool:
        if size_of(self) == 0:
            place = extend(self, room, count)
            if not place:
                return False
            fill_bytes(place, ZERO, count)
        values_of(self)[index] = ZERO + 1
        return True

    def merge(self, room: Room, other: Self) -> bool:
        if size_of(self) == 0:
            return append_all(self, room, other)
        for at in range(min(value_bytes(self), value_bytes(other))):
            values_of(self)[at] |= values_of(other)[at] & 1
        return True

    def finalize(self) -> tuple[Text, bool]:
        if size_of(self) == 0:
            return empty_text(), False
        return make_text(values_of(self), value_bytes(self)), True


@aggregate_macro(
    "bitstring_agg",
    *[(type,) * 3 for type in _ALL_INTEGERS],
    examples={"bitstring_agg(x, 1, 5) FROM (VALUES (1), (3)) t(x)": "10100"},
    constants=(1, 2),
)
def bitstring_agg(value: Expr, least: Literal, greatest: Literal) -> Expr:
    """A bit for each number from a least to a greatest, which is set if that number is among the values."""
    if not (isinstance(least.value, int) and isinstance(greatest.value, int)):
        return _without_range(value)
    count = greatest.value - least.value + 1
    if not 0 < count <= _MOST_BITS:
        raise InvalidDataError(f"The range of bitstring_agg must have from 1 to {_MOST_BITS:,} numbers")
    index = call(_index, [value, least, greatest], BIGINT)
    return aggregate_call("bitstring_agg", MarkedBits, [index, integer(count)], BIT)


def _without_range(_: Expr) -> Expr:
    raise NotImplementedException("bitstring_agg without a least and a greatest value is not supported")


AGGREGATES.offer("bitstring_agg", [Signature("bitstring_agg", (Wildcard.ANY,), _without_range)])


@native(fails="{0} is outside the range of bitstring_agg, which is from {1} to {2}")
def _index(number: int, least: int, greatest: int) -> tuple[int, bool]:
    return narrow(wrapping_subtract(number, least)), least <= number <= greatest
