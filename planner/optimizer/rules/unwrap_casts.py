"""Compare a column with a constant in the column's own type, so that scans can use their statistics.

The trap is rounding. Over integers, `x < 2.5` is `x <= 2` and not `x < 2` or `x < 3` rounded blindly, and
`x = 2.5` has no counterpart at all. A constant outside the column's range is left alone too.
"""

from pelton.planner import types
from pelton.planner.logical.expressions import Cast, Compare, Comparison, Expr, InList, Literal
from pelton.planner.types import Family, Raw

_SECONDS_PER_DAY = 86_400

# How each compares with the floor of a constant that lies between two of the column's values.
_AGAINST_FLOOR = {
    Comparison.LESS: Comparison.LESS_OR_EQUAL,
    Comparison.LESS_OR_EQUAL: Comparison.LESS_OR_EQUAL,
    Comparison.GREATER: Comparison.GREATER,
    Comparison.GREATER_OR_EQUAL: Comparison.GREATER,
}


def unwrap_comparison(test: Compare) -> Expr:
    """
    >>> from pelton.planner.logical.expressions import Column
    >>> tenths = types.decimal(11, 1)
    >>> x = Cast(Column.new("x", types.INTEGER), tenths)
    >>> after = unwrap_comparison(Compare(Comparison.GREATER_OR_EQUAL, x, Literal(-25, tenths)))
    >>> after.comparison.value, after.right
    ('>', Literal(value=-3, type=INTEGER))
    """
    cast, constant = test.left, test.right
    if not isinstance(cast, Cast) or not isinstance(constant, Literal):
        return test
    narrowed = _narrowed(cast, constant.value)
    if narrowed is None:
        return test
    floor, is_exact = narrowed
    comparison = test.comparison if is_exact else _AGAINST_FLOOR.get(test.comparison)
    if comparison is None:
        return test
    return unwrap_comparison(Compare(comparison, cast.operand, Literal(floor, cast.operand.type)))


def unwrap_in_list(test: InList) -> Expr:
    cast = test.operand
    if not isinstance(cast, Cast):
        return test
    narrowed = [_narrowed(cast, value) for value in test.values]
    exact = frozenset(floor for floor, is_exact in filter(None, narrowed) if is_exact)
    return InList(cast.operand, exact) if exact and None not in narrowed else test


def _narrowed(cast: Cast, value: Raw) -> tuple[int, bool] | None:
    """The greatest value before `cast` that is at most `value` after it, and whether it is equal."""
    source, target = cast.operand.type, cast.type
    if not isinstance(value, int):
        return None
    if source.bounds and target.bounds and target.scale >= source.scale:
        floor, rest = divmod(value, 10 ** (target.scale - source.scale))
        fits = source.bounds[0] <= floor <= source.bounds[1] and not types.cast_can_fail(source, target)
        return (floor, not rest) if fits else None
    is_finite = abs(value) < types.BIGINT_MAX
    if target.family is not Family.TIMESTAMP or cast.lenient or not is_finite:
        return None
    if source is types.DATE:
        floor, rest = divmod(value, _SECONDS_PER_DAY * target.ticks_per_second)
        return (floor, not rest) if abs(floor) < (1 << 31) - 1 else None
    if source.family is Family.TIMESTAMP and source.ticks_per_second < target.ticks_per_second:
        floor, rest = divmod(value, target.ticks_per_second // source.ticks_per_second)
        return floor, not rest
    return None
