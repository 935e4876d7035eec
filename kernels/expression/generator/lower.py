"""Reduces bound expressions to the few forms that the generator and the evaluator know."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from pelton.kernels.functions.scalar.casts import cast_expression
from pelton.kernels.values.nested.comparing import compared_lists, is_plain_list
from pelton.kernels.values.nested.encoding import canonical, has_twins
from pelton.planner.logical.expressions import (
    FALSE,
    TRUE,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
)
from pelton.planner.logical.sharing import SHARED, inlined
from pelton.planner.types import BIT, JSON, NULL, TIMETZ, UHUGEINT, Family, SqlType, cast_keeps_null

# Comparing a list with this many others where it lies takes less time than making its bytes.
_MOST_LISTS_COMPARED = 4
_occurrences = count(1)
_SHIFTED = {Comparison.GREATER: Comparison.GREATER_OR_EQUAL, Comparison.LESS_OR_EQUAL: Comparison.LESS}


def lower(expression: Expr) -> Expr:
    """Rewrite an expression so that casts become calls, and all that evaluates lazily becomes a Case."""
    if isinstance(expression, Column):
        return expression
    return _Lowering()(expression)


class _Lowering:
    """Lowers a part that is used twice only once. As a closure it would be a cycle, for the collector."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Expr, Expr]] = {}  # Holding a part keeps its id from being reused.

    def __call__(self, part: Expr) -> Expr:
        if id(part) not in self._known:
            self._known[id(part)] = part, _reduced(part.map_operands(self), self)
        return self._known[id(part)][1]


def _reduced(expression: Expr, lower: Callable[[Expr], Expr]) -> Expr:
    """Lower a node whose operands are lowered already."""
    match expression:
        case Call(function) if function.key == SHARED:
            return lower(inlined(expression))
        case Call(function, occurrence=0) if function.volatile:
            # A COALESCE or a macro may repeat it, and all its copies must then share one value.
            return replace(expression, occurrence=next(_occurrences))
        case Cast(operand, type, lenient):
            if operand.type is NULL and operand.can_fail:  # As `error()` does, which must still run.
                return Case(((IsNull(operand), Literal(None, type)),), Literal(None, type))
            if operand.type is NULL or (
                operand == Literal(None, operand.type) and cast_keeps_null(operand.type, type)
            ):
                return Literal(None, type)
            if operand.type is type:
                return operand
            if expression.clamps:
                from pelton.kernels.functions.scalar.casts.times import clamped_time

                return lower(clamped_time(operand, type, lenient))
            converted = _structured_cast(operand, type, lenient=lenient)
            return lower(converted or cast_expression(operand, type, lenient=lenient))
        case Compare(_, left) if is_plain_list(left.type):
            return compared_lists(expression)
        case Compare(comparison, left, right) if has_twins(left.type):
            return Compare(comparison, canonical(left), canonical(right))
        case InList(operand, values) if (
            is_plain_list(operand.type) and 1 < len(values) <= _MOST_LISTS_COMPARED
        ):
            literals = [Literal(value, operand.type) for value in sorted(values, key=repr)]
            return Or(tuple(compared_lists(Compare(Comparison.EQUAL, operand, each)) for each in literals))
        case InList(operand, values) if has_twins(operand.type):
            members = [Literal(value, operand.type) for value in values]
            return lower(Or(tuple(Compare(Comparison.EQUAL, operand, member) for member in members)))
        case Coalesce(choices):
            return Case(tuple((Not(IsNull(choice)), choice) for choice in choices[:-1]), choices[-1])
        case And(terms) | Or(terms) as connective if any(term.can_fail for term in terms[1:]):
            # A term that can fail must not see the rows that earlier terms have decided.
            is_and = isinstance(connective, And)
            decided = tuple((Not(term), FALSE) if is_and else (term, TRUE) for term in terms)
            unknown = tuple((IsNull(term), Literal(None, TRUE.type)) for term in terms)
            return Case(decided + unknown, TRUE if is_and else FALSE)
        case Compare(comparison, left, Literal(int() as bound, type)) if (
            _has_successor(bound, type) and comparison in _SHIFTED
        ):
            # Rounding a literal to the column's scale can turn `>=` into `>`, which must not cost a compile.
            return Compare(_SHIFTED[comparison], left, Literal(bound + 1, type))
        case lowered:
            return lowered


def _structured_cast(operand: Expr, type: SqlType, *, lenient: bool) -> Expr | None:
    """A cast to or from one of the less usual types, or None. Each module is imported only if needed."""
    if JSON in (operand.type, type):
        from pelton.kernels.functions.scalar.json.casts import json_cast

        return json_cast(operand, type, lenient=lenient)
    if operand.type.is_union or type.is_union:
        from pelton.kernels.functions.scalar.nested.unions import union_cast

        return union_cast(operand, type, lenient=lenient)
    if Family.ENUM in (operand.type.family, type.family):
        from pelton.kernels.functions.scalar.enums import enum_cast

        return enum_cast(operand, type, lenient=lenient)
    if operand.type.is_nested or type.is_nested:
        from pelton.kernels.functions.scalar.nested.casts import nested_cast

        return nested_cast(operand, type, lenient=lenient)
    if BIT in (operand.type, type):
        from pelton.kernels.functions.scalar.casts.bit_strings import bit_cast

        return bit_cast(operand, type, lenient=lenient)
    if UHUGEINT in (operand.type, type):
        from pelton.kernels.functions.scalar.casts.unsigned import unsigned_cast

        return unsigned_cast(operand, type, lenient=lenient)
    if TIMETZ in (operand.type, type):
        from pelton.kernels.functions.scalar.casts.offset_times import offset_time_cast

        return offset_time_cast(operand, type, lenient=lenient)
    return None


def _has_successor(raw: int, type: SqlType) -> bool:
    if type.family in (Family.DATE, Family.TIMESTAMP):
        return raw + 1 < 1 << 8 * type.width - 1
    return type.bounds is not None and raw < type.bounds[1]
