"""Which casts happen unasked, what they cost, and which type two values meet in, all as in DuckDB.

A bare `Literal` is one that the user wrote, and it adapts: text can become any type, and an integer any
integer type that holds it. So `1::TINYINT + 1` is a TINYINT, and `day < '2020-01-01'` compares dates.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from functools import cache
from typing import NamedTuple

from pelton.planner import types
from pelton.planner.logical.expressions import Cast, Column, Expr, Literal
from pelton.planner.types import Family, SqlType, nested_types

WILDCARD_COST = 5
_TEXT_LITERAL_COST = 20
_INTEGER_LITERAL_DISCOUNT = 90
_DECIMAL_COST = 105
_USUAL_COST = 110
_TARGET_COSTS = {
    types.BIGINT: 101,
    types.INTEGER: 102,
    types.HUGEINT: 103,
    types.DOUBLE: 104,
    types.TIMESTAMP_NS: 119,
    types.TIMESTAMP: 120,
    types.TIMESTAMP_MS: 121,
    types.TIMESTAMP_S: 122,
    types.TIMESTAMPTZ: 123,
    types.TIMESTAMPTZ_NS: 124,
    types.TIME_NS: _USUAL_COST + 1,
    types.VARCHAR: 149,
    types.UHUGEINT: _USUAL_COST + 1,
    types.BIT: 150,
    types.TIMETZ: 150,
}
# A text literal becomes one of these only if nothing else will do.
_LAST_RESORTS = (types.UHUGEINT, types.BIT, types.TIMETZ)
# As in DuckDB, a UHUGEINT meets a signed integer in the next wider type, and may overflow that.
_BESIDE_UHUGEINT = dict(zip(types.INTEGERS[:5], (*types.INTEGERS[1:5], types.DOUBLE), strict=True))
_PLAIN_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_NARROWEST_FIRST = sorted(types.INTEGERS, key=lambda type: type.width)


class Typing(NamedTuple):
    """All that coercion sees of a value. `fits` holds the integer types that an integer literal can take."""

    type: SqlType
    is_text_literal: bool = False
    fits: frozenset[SqlType] = frozenset()


Meet = Callable[[Typing, Typing], SqlType | None]


def typing(value: Expr) -> Typing:
    if type(value) is Literal:
        if isinstance(value.value, str):
            return Typing(value.type, is_text_literal=True)
        if isinstance(value.value, int) and value.type.family is Family.INTEGER:
            negative = value.value < 0
            return Typing(value.type, fits=_holding(negative, (value.value + negative).bit_length()))
    return Typing(value.type)


def settled(value: Expr) -> Expr:
    """Keep `value` from adapting, even if it is a Literal. Constant folding removes the disguise."""
    return Cast(value, value.type) if type(value) is Literal else value


def cast(value: Expr, target: SqlType) -> Expr:
    """Return `value` cast to `target`."""
    if value.type is target:
        return value
    return (type(value) is Literal and converted(value, target)) or Cast(value, target)


def clamped(value: Expr, target: SqlType) -> Expr:
    """Cast a value, but a time that `target` can't hold becomes a neighbour, as `Cast` describes."""
    result = cast(value, target)
    is_of_nanoseconds = value.type in types.IN_MICROSECONDS or target in types.IN_MICROSECONDS
    is_time = value.type.ticks_per_second or value.type in (types.DATE, types.VARCHAR)
    if result is not value and isinstance(result, Cast) and is_of_nanoseconds and is_time:
        return Cast(value, target, clamps=True)
    return result


def asked_cast(value: Expr, target: SqlType, *, lenient: bool = False) -> Cast:
    """A cast that the user has asked for, by writing it or by the type of a table's column."""
    return Cast(value, target, lenient, is_verbatim=target is types.VARCHAR and type(value) is Column)


def converted(constant: Literal, target: SqlType) -> Literal | None:
    """Convert a constant without a kernel, in the many everyday cases that neither round nor fail."""
    raw, source = constant.value, constant.type
    if raw is None and not types.cast_keeps_null(source, target):
        return None
    if raw is None or source is target:
        return Literal(raw, target)
    if isinstance(raw, int) and source.family is Family.INTEGER and target is types.UHUGEINT:
        return Literal(raw - types.UUID_BIAS, target) if raw >= 0 else None
    if isinstance(raw, int) and source.bounds and target.bounds and target.scale >= source.scale:
        raw *= 10 ** (target.scale - source.scale)
        return Literal(raw, target) if target.bounds[0] <= raw <= target.bounds[1] else None
    if isinstance(raw, int) and source is types.IN_MICROSECONDS.get(target):
        return Literal(raw * 1000, target) if abs(raw) * 1000 < types.BIGINT_MAX else None
    if isinstance(raw, int) and source is types.INTEGER and target is types.DOUBLE:
        return Literal(float(raw), target)
    if isinstance(raw, str) and target is types.DATE and _PLAIN_DATE.fullmatch(raw):
        with suppress(ValueError):
            return Literal((date.fromisoformat(raw) - date(1970, 1, 1)).days, target)
    return None


def implicit_cost(source: Typing, target: SqlType) -> int | None:
    """How reluctantly `source` becomes `target` unasked, or None if it never does."""
    if source.is_text_literal:
        return 1 if target is types.VARCHAR else _TEXT_LITERAL_COST + (target in _LAST_RESORTS)
    if source.type is target:
        return 0
    cost = _DECIMAL_COST if target.family is Family.DECIMAL else _TARGET_COSTS.get(target, _USUAL_COST)
    if target.is_union and source.type is not types.NULL:
        return _union_cost(source.type, target)
    if source.type.is_nested:
        return _nested_cost(source.type, target)
    if target in source.fits:
        return cost - _INTEGER_LITERAL_DISCOUNT
    return cost if _widens(source.type, target) else None


def as_decimal(type: SqlType) -> SqlType:
    """The narrowest decimal for an integer or decimal type."""
    return types.decimal(type.precision, type.scale)


def combined(left: Typing, right: Typing) -> SqlType | None:
    """The type of a CASE, COALESCE or VALUES column that holds both.

    >>> combined(Typing(types.INTEGER), Typing(types.decimal(4, 1)))
    DECIMAL(11,1)
    """
    for one, other in ((left, right), (right, left)):
        if one.type is types.NULL:
            return other.type
    for one, other in ((left, right), (right, left)):
        if one.type.is_union and not other.type.is_union:
            return one.type if implicit_cost(other, one.type) is not None else None
    if left.type is not right.type and Family.ENUM in (left.type.family, right.type.family):
        return combined(_spelt(left), _spelt(right))
    for one, other in ((left, right), (right, left)):
        if one.is_text_literal or (other.type in one.fits and not other.fits):
            return other.type
    if types.JSON in (left.type, right.type):
        return types.JSON
    if left.type.is_nested and right.type.is_nested:
        return _within(left, right, combined)
    return _wider(left.type, right.type) or _wider(right.type, left.type)


def ordered(left: Typing, right: Typing) -> SqlType | None:
    """The type in which `<` compares. Where 38 digits are too few, it keeps the fraction and may overflow."""
    common = combined(left, right)
    if common is types.JSON:  # It is read as a number or a time, to be compared with one.
        return next((t for t in (left.type, right.type) if not t.is_text and t is not types.NULL), common)
    if common and common.family is Family.DECIMAL:
        return types.decimal(common.precision, max(left.type.scale, right.type.scale))
    return common


def equated(left: Typing, right: Typing) -> SqlType | None:
    """The type in which `=` compares: it also parses text, and counts booleans."""
    if _are_nested_alike(left.type, right.type):
        return _within(left, right, equated)
    return ordered(left, right) or _forced(left.type, right.type, text_wins=False)


def united(left: Typing, right: Typing) -> SqlType | None:
    """The type of a set operation's column, which falls back on text."""
    if _are_nested_alike(left.type, right.type):
        return _within(left, right, united)
    return combined(left, right) or _forced(left.type, right.type, text_wins=True)


def common_type(values: Iterable[Typing], meet: Meet = combined) -> SqlType | None:
    """Where `values` meet, from left to right. Once two have met, the result adapts no further."""
    first, *rest = values
    for value in rest:
        common = meet(first, value)
        if common is None:
            return None
        first = Typing(common)
    return first.type


def _spelt(value: Typing) -> Typing:
    """Take an ENUM for text, which is how it meets any other type."""
    return Typing(types.VARCHAR) if value.type.family is Family.ENUM else value


def nearest_members(source: SqlType, union: SqlType) -> list[int]:
    """The tags of the members that `source` becomes most readily. A cast needs there to be just one."""
    costs = [implicit_cost(Typing(source), member) for member in union.children[1:]]
    least = min((cost for cost in costs if cost is not None), default=-1)
    return [tag for tag, cost in enumerate(costs) if cost == least]


def _union_cost(source: SqlType, target: SqlType) -> int | None:
    if not source.is_union:
        return _USUAL_COST if nearest_members(source, target) else None
    members = nested_types.members_of(target)
    places = [nested_types.position_of(name, members) for name in source.members]
    pairs = zip(source.children[1:], places, strict=True)
    is_held = all(
        at is not None and implicit_cost(Typing(own), members.children[at]) is not None for own, at in pairs
    )
    return _USUAL_COST if is_held else None


def _are_nested_alike(one: SqlType, other: SqlType) -> bool:
    return one.is_nested and other.is_nested and one.is_union == other.is_union


def _within(left: Typing, right: Typing, meet: Meet) -> SqlType | None:
    return nested_types.merged(left.type, right.type, lambda one, other: meet(Typing(one), Typing(other)))


def _nested_cost(source: SqlType, target: SqlType) -> int | None:
    """Return the cost of widening a nested value, which widens as its parts do."""
    if source.is_union or (source.family is not target.family and not (source.is_list and target.is_list)):
        return None
    if len(source.children) != len(target.children) or source.labels not in (None, target.labels):
        return None
    costs = list(map(implicit_cost, map(Typing, source.children), target.children))
    return None if None in costs else 1 + sum(filter(None, costs))


@cache
def _holding(negative: bool, bits: int) -> frozenset[SqlType]:
    extreme = -(1 << bits) if negative else (1 << bits) - 1
    holding = [t for t in types.INTEGERS if t.bounds and t.bounds[0] <= extreme <= t.bounds[1]]
    return frozenset(holding + [types.UHUGEINT] * (not negative))


def _widens(source: SqlType, target: SqlType) -> bool:
    match source.family, target.family:
        case Family.INTEGER, Family.INTEGER | Family.UHUGEINT:
            return not types.cast_can_fail(source, target)
        case (Family.INTEGER | Family.UHUGEINT | Family.DECIMAL, Family.DECIMAL | Family.FLOAT) | (
            Family.DATE,
            Family.TIMESTAMP,
        ):
            return True
        case Family.DATE | Family.TIMESTAMP, Family.TIMESTAMPTZ:
            return source is not types.TIMESTAMP_NS
        case Family.JSON | Family.ENUM, Family.TEXT:
            return True
        case Family.TIMESTAMP, Family.TIMESTAMP:
            return target is types.TIMESTAMP or target.ticks_per_second > source.ticks_per_second
        case (Family.TIMESTAMPTZ, Family.TIMESTAMPTZ) | (Family.TIME, Family.TIME):
            return True
        case _:
            return source is types.NULL or (source is types.FLOAT and target is types.DOUBLE)


def _wider(one: SqlType, other: SqlType) -> SqlType | None:
    if one is other:
        return one
    match one.family, other.family:
        case Family.INTEGER, Family.INTEGER:
            return next(type for type in _NARROWEST_FIRST if _widens(one, type) and _widens(other, type))
        case Family.INTEGER, Family.UHUGEINT:
            return _BESIDE_UHUGEINT.get(one, other)
        case Family.INTEGER | Family.UHUGEINT, Family.DECIMAL:
            digits = max(one.precision + other.scale, other.precision)
            return types.decimal(min(digits, types.MAX_DECIMAL_PRECISION), other.scale)
        case Family.DECIMAL, Family.DECIMAL:
            whole = max(one.precision - one.scale, other.precision - other.scale)
            scale = min(max(one.scale, other.scale), types.MAX_DECIMAL_PRECISION - whole)
            return types.decimal(whole + scale, scale)
        case _ if one.family is other.family and one.ticks_per_second:
            return max(one, other, key=lambda type: type.ticks_per_second)
        case Family.TIMESTAMP, Family.TIMESTAMPTZ if one is types.TIMESTAMP_NS:
            return types.TIMESTAMPTZ_NS
        case Family.BOOLEAN, Family.INTEGER | Family.UHUGEINT:
            return other
        case _:
            return other if _widens(one, other) else None


def _forced(left: SqlType, right: SqlType, *, text_wins: bool) -> SqlType | None:
    for one, other in ((left, right), (right, left)):
        if one is types.VARCHAR or one.family is Family.ENUM:
            return types.VARCHAR if text_wins and other is not types.BLOB and not other.is_nested else other
        if (one is types.BOOLEAN and other.is_numeric) or (one, other) == (types.TIME, types.TIMETZ):
            return other
    return None
