"""The window function `fill`, as arithmetic on the nearest two values that `lag` and `lead` find."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache

from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.logical.expressions import Cast, Coalesce, Column, Expr, Literal
from pelton.planner.logical.frames import WindowCall
from pelton.planner.parser import parse
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import (
    BIGINT,
    BIGINT_MAX,
    DOUBLE,
    TIME_NS,
    TIMESTAMP_MS,
    TIMESTAMP_NS,
    TIMESTAMP_S,
    TIMESTAMPTZ_NS,
    Family,
    SqlType,
)

# How a value `x` becomes a number, and how such a number comes back, before the cast to its type.
_AS_NUMBERS = {
    Family.INTEGER: ("x::HUGEINT", "x"),
    Family.DECIMAL: ("(x * {unit}::DECIMAL(38, 0))::HUGEINT", "TRY_CAST(x AS DECIMAL(38, 0)) * {step}"),
    Family.FLOAT: ("CASE WHEN isfinite(x) THEN x::DOUBLE END", "x"),
    Family.DATE: (
        "CASE WHEN isfinite(x) THEN x - DATE '1970-01-01' END::HUGEINT",
        "DATE '1970-01-01' + TRY_CAST(x AS INTEGER)",
    ),
    Family.TIME: (
        "epoch_us(x)::HUGEINT",
        "CASE WHEN x BETWEEN 0 AND 864e8 THEN TIME '00:00' + to_microseconds(x::BIGINT) END",
    ),
    Family.TIMESTAMP: ("epoch_us(x)::HUGEINT", "make_timestamp(TRY_CAST(x AS BIGINT))"),
    Family.TIMESTAMPTZ: ("epoch_us(x)::HUGEINT", "make_timestamptz(TRY_CAST(x AS BIGINT))"),
}
_IN_NANOSECONDS = "make_timestamp_ns(TRY_CAST(x AS BIGINT))"
_FROM_NANOSECONDS = {
    TIMESTAMP_NS: _IN_NANOSECONDS,
    TIMESTAMPTZ_NS: f"timezone('UTC', {_IN_NANOSECONDS})",
    TIME_NS: f"CASE WHEN x BETWEEN 0 AND 864e11 THEN {_IN_NANOSECONDS} END",
}
# The two rows that the line goes through: those on each side, or else the nearest two on one.
_FIRST = (
    "CASE WHEN before IS NULL THEN after WHEN after IS NULL THEN coalesce(earlier, before) ELSE before END"
)
_SECOND = "CASE WHEN after IS NULL THEN before WHEN before IS NULL THEN coalesce(later, after) ELSE after END"
_SHARE = "CASE WHEN x IS NULL THEN NULL WHEN a = b THEN 0 ELSE (x - a)::DOUBLE / (b - a)::DOUBLE END"
_BETWEEN_FLOATS = "a * (1 - share) + b * share"
# DuckDB's rounding, which differs between the two rows and beyond them, and for 128-bit values.
_BETWEEN_INTEGERS = """
    CASE WHEN abs(beyond) > most THEN NULL
    WHEN share NOT BETWEEN 0 AND 1 THEN least(a, b) + beyond::HUGEINT
    WHEN a = b THEN a
    ELSE trunc(a + (b - a) * share + lost)::HUGEINT END
"""
# What rounding takes from that product, which DuckDB's fused multiply-add keeps.
_LOST = "(b - a) * share::FLOAT::DOUBLE - (b - a) * share + (b - a) * (share - share::FLOAT::DOUBLE)"
_BEYOND = "round_even(abs(b - a)::DOUBLE * if(a > b, 1 - share, share), 0) * (share NOT BETWEEN 0 AND 1)::INT"
_BETWEEN_WIDE = """
    CASE WHEN share BETWEEN 0 AND 1 THEN a + trunc((b - a) * share)::HUGEINT
    ELSE TRY_CAST(trunc(a * (1 - share) + b * share) AS HUGEINT) END
"""


def filled(node: Node, value: Expr, key: Expr, collect: Callable[[WindowCall], Column], scope: Scope) -> Expr:
    """Build `fill` of a value. `collect` gives a call's column, over rows in the order of `key`."""
    for each in (value, key):
        if each.type.family in (Family.UHUGEINT, Family.TIMETZ):
            raise not_supported(node, f"fill with a {each.type}")
        if each.type.family not in _AS_NUMBERS:
            raise error_at(node, f"fill needs a value and a key that can be subtracted, not a {each.type}")
        if each.is_volatile or each.type in (TIMESTAMP_S, TIMESTAMP_MS):
            raise not_supported(node, f"fill of a volatile value or a {each.type}")

    def computed(formula: str, **values: Expr) -> Expr:
        names = Names.of_table("", list(values), values.values())
        return scope.context.bind_expression(_parsed(formula), Scope(scope.context, names=names))

    def ends(number: Expr) -> dict[str, Expr]:
        known = computed("CASE WHEN y IS NOT NULL AND x IS NOT NULL THEN z END", x=x, y=y, z=number)

        def neighbour(way: str, rows: int) -> Column:
            arguments = known, Literal(rows, BIGINT), Literal(None, known.type)
            return collect(WindowCall(way, arguments, known.type, ignores_nulls=True))

        nearby = {"earlier": neighbour("lag", 2), "before": neighbour("lag", 1)}
        nearby |= {"after": neighbour("lead", 1), "later": neighbour("lead", 2)}
        return {"a": computed(_FIRST, **nearby), "b": computed(_SECOND, **nearby)}

    y, x = (computed(_conversions(each.type)[0], x=each) for each in (value, key))
    share = computed(_SHARE, x=x, **ends(x))
    line = {"share": share, **ends(y)}
    if y.type is DOUBLE or value.type.width > 8:
        number = computed(_BETWEEN_FLOATS if y.type is DOUBLE else _BETWEEN_WIDE, **line)
    else:
        most = Literal(float(value.type.bounds[1] if value.type.bounds else BIGINT_MAX), DOUBLE)
        beyond, lost = computed(_BEYOND, **line), computed(_LOST, **line)
        number = computed(_BETWEEN_INTEGERS, beyond=beyond, lost=lost, most=most, **line)
    return Coalesce((value, Cast(computed(_conversions(value.type)[1], x=number), value.type, lenient=True)))


def _conversions(type: SqlType) -> list[str]:
    if type in _FROM_NANOSECONDS:
        return ["epoch_ns(x)::HUGEINT", _FROM_NANOSECONDS[type]]
    scale = type.scale if type.family is Family.DECIMAL else 0
    unit, step = 10**scale, f"{Decimal(1).scaleb(-scale):f}"
    return [text.format(unit=unit, step=step) for text in _AS_NUMBERS[type.family]]


@cache
def _parsed(formula: str) -> Node:
    node: Node = parse(f"SELECT {formula}")[0].node.expressions[0]
    return node
