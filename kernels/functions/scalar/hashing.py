"""`hash`, which gives DuckDB's values, so that a sample or a split by hash picks the same rows."""

from functools import reduce
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F32, I64, U32, Text
from pelton.kernels.compiler.primitives import (
    float_bits,
    narrow,
    shift_right,
    single,
    stack_bytes,
    wide,
    wrapping_multiply,
)
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.nested.lambdas import list_reduce
from pelton.kernels.functions.scalar.numbers.unsigned_words import other_sign
from pelton.kernels.functions.scalar.times.intervals import normalized_interval, split_interval
from pelton.kernels.values.nested.building import fields, length
from pelton.kernels.values.nested.mapping import transformed
from pelton.kernels.vectors.comparing import NAN_BITS
from pelton.kernels.vectors.items import unsigned
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import (
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Lambda,
    Literal,
)
from pelton.planner.types import (
    BLOB,
    DOUBLE,
    FLOAT,
    INTERVAL,
    JSON,
    TIMETZ,
    UBIGINT,
    UHUGEINT,
    VARCHAR,
    Family,
    SqlType,
)

_FACTOR, _LENGTH_FACTOR = (bits - (1 << 64) for bits in (0xD6E8FEB86659FD93, 0xC6A4A7935BD1E995))
_TEXT_SEED = 0xE17A1465
_OF_NULL = Literal(0xBF58476D1CE4E5B9, UBIGINT)
_SINGLE_NAN_BITS = 0x7FC00000
_MOST_DIGITS_IN_32_BITS = 9


@macro("hash", (Wildcard.ANY,), examples={"hash(1, 'a')": 16_748_857_609_561_410_660}, variadic=True)
def hash_of(*values: Expr) -> Expr:
    """A hash of the values, which may be NULL. It is no use for security."""
    first, *rest = values
    return reduce(_folded, rest, _folded(None, first))


def _folded(start: Expr | None, value: Expr) -> Expr:
    """The hash so far, if there is one, combined with those of the value's parts."""
    if value.type.family is Family.STRUCT and value.type.children:
        first, *rest = fields(value)
        return reduce(_folded, rest, _folded(start, first))
    if value.type.is_nested and value.type.children:
        hashes = transformed(value, lambda each: hash_of(each.value))
        pair = Column.new("", UBIGINT), Column.new("", UBIGINT)
        folded = list_reduce(hashes, Lambda(pair, call(_combined, pair, UBIGINT)), start)
        has_parts = Compare(Comparison.GREATER, length(value), integer(0))
        return Case(((has_parts, folded),), start or _OF_NULL)
    own = Coalesce((_of_value(value), _OF_NULL))
    return call(_combined, [start, own], UBIGINT) if start else own


def _of_value(value: Expr) -> Expr:
    type = value.type
    by_type: dict[SqlType, Any] = dict.fromkeys((VARCHAR, JSON, BLOB), _of_text)
    by_type |= {DOUBLE: _of_double, FLOAT: _of_float, INTERVAL: _of_interval}
    if type in by_type:
        return call(by_type[type], [value], UBIGINT)
    if type is UHUGEINT:
        return _of_value(other_sign(value))
    if type.is_text or type is TIMETZ:
        raise NotImplementedException(f"The hash of a {type} is not supported")
    is_short = type.precision <= _MOST_DIGITS_IN_32_BITS if type.family is Family.DECIMAL else type.width <= 4
    return call(_of_short if is_short else _of_wide if type.width > 8 else _of_word, [value], UBIGINT)


@helper
def _mixed(word: int) -> int:
    for _ in range(2):
        word = wrapping_multiply(word ^ shift_right(word, 32), _FACTOR)
    return word ^ shift_right(word, 32)


@native()
def _combined(one: int, other: int) -> int:
    return unsigned(wrapping_multiply(narrow(one ^ one >> 32), _FACTOR) ^ narrow(other))


@native()
def _of_word(number: int) -> int:
    return unsigned(_mixed(narrow(number)))


@native()
def _of_short(number: int) -> int:
    return _of_word(narrow(wide(number)) & 0xFFFFFFFF)


@native()
def _of_wide(number: int) -> int:
    return _of_word(number) ^ _of_word(number >> 64)


@native()
def _of_double(number: float) -> int:
    return _of_word(NAN_BITS if number != number else float_bits(number + 0.0))


@native()
def _of_float(number: float) -> int:
    bits = stack_bytes(4)
    F32(bits)[0] = single(number + 0.0)
    return _of_word(_SINGLE_NAN_BITS if number != number else U32(bits)[0])


@native()
def _of_interval(interval: int) -> int:
    months, days, microseconds = split_interval(normalized_interval(interval))
    return _of_word(months) ^ _of_word(days) ^ _of_word(microseconds)


@native()
def _of_text(text: Text) -> int:
    hash, last = _TEXT_SEED ^ wrapping_multiply(len(text), _LENGTH_FACTOR), 0
    for word in range(len(text) >> 3):
        hash = wrapping_multiply(hash ^ I64(text.data)[word], _FACTOR)
    for at in range(len(text) & 7):
        last |= text.data[(len(text) & ~7) + at] << 8 * at
    return _of_word(wrapping_multiply(hash ^ last, _FACTOR) if len(text) & 7 else hash)
