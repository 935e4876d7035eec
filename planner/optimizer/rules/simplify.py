"""Fold constants, and put expressions into the forms that later rules and scans recognise.

    Before: WHERE NOT (1 + 1 > x) AND true
    After:  WHERE x >= 2

The trap is a constant that fails: `CASE WHEN x THEN 1 // 0 END` is an error only if a row reaches it, so
such a constant stays as it is. Pushing NOT into a comparison is safe, since NaN is ordered like any value.
"""

from collections.abc import Iterable

from pelton.planner.logical.building import folded
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import (
    FALSE,
    TRUE,
    AggregateCall,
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
    conjunction,
    conjuncts,
)
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Filter, Limit, Plan, Scan, Values
from pelton.planner.optimizer.rules.disjunctions import factored, merged_equalities
from pelton.planner.optimizer.rules.unwrap_casts import unwrap_comparison, unwrap_in_list

_PAIRS = (
    (Comparison.EQUAL, Comparison.NOT_EQUAL),
    (Comparison.LESS, Comparison.GREATER_OR_EQUAL),
    (Comparison.GREATER, Comparison.LESS_OR_EQUAL),
    (Comparison.DISTINCT, Comparison.NOT_DISTINCT),
)
_NEGATIONS = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def simplify(plan: Plan, functions: Functions) -> Plan:
    def simplify_node(node: Plan) -> Plan:
        match node:
            case Scan():
                return node
            case Limit(count=0):
                return Values(node.columns, ())
            case Filter(source, predicate):
                predicate = simplified_condition(predicate, functions)
                if isinstance(predicate, Literal):
                    return source if predicate.value else Values(node.columns, ())
                return Filter(source, predicate)
            case _:
                return node.map_expressions(lambda value: simplified(value, functions))

    return plan.rewrite(simplify_node)


def simplified_condition(predicate: Expr, functions: Functions) -> Expr:
    """Simplify a predicate of which only truth matters, so that NULL is as good as false."""
    terms = []
    for term in conjuncts(simplified(predicate, functions)):
        if isinstance(term, Or) and any(isinstance(option, Literal) for option in term.terms):
            term = _connected(Or, [option for option in term.terms if not isinstance(option, Literal)])
        if isinstance(term, Literal):
            return FALSE
        terms.append(term)
    return conjunction(terms)


def simplified(value: Expr, functions: Functions) -> Expr:
    if type(value) is Column or type(value) is Literal:
        return value
    if not value.references and not isinstance(value, AggregateCall | WindowCall):
        value = folded(value, functions)
    return _reduced(value.map_operands(lambda operand: simplified(operand, functions)))


def _reduced(value: Expr) -> Expr:
    """Simplify a node whose operands are simple already."""
    match value:
        case Compare():
            return _comparison(value)
        case Call(function, arguments) if function.strict and any(map(_is_null, arguments)):
            return Literal(None, value.type)
        case Cast(operand, target) if operand.type is target:
            return operand
        case And(terms):
            return _connected(And, terms)
        case Or(terms):
            either = _connected(Or, terms)
            return factored(merged_equalities(either)) if isinstance(either, Or) else either
        case Not(operand):
            return _negated(operand)
        case InList(operand, values) if len(values) == 1:
            return _comparison(Compare(Comparison.EQUAL, operand, Literal(next(iter(values)), operand.type)))
        case InList():
            return unwrap_in_list(value)
        case Case():
            return _case(value)
        case Coalesce(choices):
            flat = [part for c in choices for part in (c.choices if isinstance(c, Coalesce) else [c])]
            return _coalesce([choice for choice in flat if not _is_null(choice)] or [choices[0]])
        case _:
            return value


def _is_null(value: Expr) -> bool:
    return type(value) is Literal and value.value is None


def _comparison(test: Compare) -> Expr:
    if isinstance(test.left, Literal) and not isinstance(test.right, Literal):
        test = Compare(test.comparison.mirrored, test.right, test.left)
    if not _is_null(test.right):
        return unwrap_comparison(test)
    if test.comparison.is_strict:
        return Literal(None, test.type)
    return IsNull(test.left) if test.comparison is Comparison.NOT_DISTINCT else Not(IsNull(test.left))


def _connected(kind: type[And] | type[Or], terms: Iterable[Expr]) -> Expr:
    neutral, decisive = (TRUE, FALSE) if kind is And else (FALSE, TRUE)
    flat: list[Expr] = []
    for term in terms:
        if isinstance(term, Literal) and term == decisive:
            return decisive
        if isinstance(term, And | Or) and type(term) is kind:
            flat += term.terms
        elif not isinstance(term, Literal) or term != neutral:
            flat.append(term)
    return kind(tuple(flat)) if len(flat) > 1 else flat[0] if flat else neutral


def _negated(value: Expr) -> Expr:
    match value:
        case Literal(value=truth):
            return value if truth is None else Literal(not truth, value.type)
        case Not(operand):
            return operand
        case Compare(comparison, left, right):
            return Compare(_NEGATIONS[comparison], left, right)
        case Or(terms):
            return _connected(And, map(_negated, terms))
        case _:
            return Not(value)


def _case(value: Case) -> Expr:
    branches, otherwise = [], value.otherwise
    for condition, result in value.branches:
        if not isinstance(condition, Literal):
            branches.append((condition, result))
        elif condition.value:
            otherwise = result
            break
    return Case(tuple(branches), otherwise) if branches else otherwise


def _coalesce(choices: list[Expr]) -> Expr:
    last = next((at for at, choice in enumerate(choices) if isinstance(choice, Literal)), len(choices) - 1)
    return Coalesce(tuple(choices[: last + 1])) if last else choices[0]
