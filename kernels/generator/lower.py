"""Reduces bound expressions to the few forms that the generator and the evaluator know."""

from pelton.kernels.functions.casts import cast_expression
from pelton.planner.expressions import (
    FALSE,
    TRUE,
    And,
    Case,
    Cast,
    Coalesce,
    Expr,
    IsNull,
    Literal,
    Not,
    Or,
)
from pelton.planner.types import NULL


def lower(expression: Expr) -> Expr:
    """Casts become calls, and everything that evaluates lazily becomes a Case."""
    match expression.map_operands(lower):
        case Cast(operand, type, lenient):
            if operand.type is NULL or operand == Literal(None, operand.type):
                return Literal(None, type)
            if operand.type is type:
                return operand
            converted = cast_expression(operand, type, lenient=lenient)
            return lower(converted)
        case Coalesce(choices):
            return Case(tuple((Not(IsNull(choice)), choice) for choice in choices[:-1]), choices[-1])
        case And(terms) | Or(terms) as connective if any(term.can_fail for term in terms[1:]):
            # A term that can fail must not see the rows that earlier terms have decided.
            is_and = isinstance(connective, And)
            decided = tuple((Not(term), FALSE) if is_and else (term, TRUE) for term in terms)
            unknown = tuple((IsNull(term), Literal(None, TRUE.type)) for term in terms)
            return Case(decided + unknown, TRUE if is_and else FALSE)
        case lowered:
            return lowered
