"""Fold constants, and put expressions into the forms that later rules and scans recognise.

    Before: WHERE NOT (1 + 1 > x) AND true
    After:  WHERE x >= 2

The trap is a constant that fails: `CASE WHEN x THEN 1 // 0 END` is an error only if a row reaches it, so
such a constant stays as it is. Pushing NOT into a comparison is safe, since NaN is ordered like any value.
"""

from collections.abc import Iterable
from dataclasses import replace

from pelton.planner.logical import expressions as ex
from pelton.planner.logical.building import folded
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import FALSE, TRUE, Column, Comparison, Expr, conjunction, conjuncts
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Filter, Limit, Plan, Scan, Values
from pelton.planner.optimizer.rules.disjunctions import factored, merged_equalities
from pelton.planner.optimizer.rules.unwrap_casts import unwrap_comparison, unwrap_in_list
from pelton.planner.types.items import parts_of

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
                if isinstance(predicate, ex.Literal):
                    return source if predicate.value else Values(node.columns, ())
                return Filter(source, predicate)
            case _:
                return node.map_expressions(lambda value: simplified(value, functions))

    return plan.rewrite(simplify_node)


def simplified_condition(predicate: Expr, functions: Functions) -> Expr:
    """Simplify a predicate of which only truth matters, so that NULL is as good as false."""
    terms = []
    for term in conjuncts(simplified(predicate, functions)):
        if isinstance(term, ex.Or) and any(isinstance(option, ex.Literal) for option in term.terms):
            term = _connected(ex.Or, [option for option in term.terms if not isinstance(option, ex.Literal)])
        if isinstance(term, ex.Literal):
            return FALSE
        terms.append(term)
    return conjunction(terms)


def simplified(value: Expr, functions: Functions) -> Expr:
    if type(value) is Column or type(value) is ex.Literal:
        return value
    if not value.references and not isinstance(value, ex.AggregateCall | WindowCall):
        value = folded(value, functions)
    return _reduced(value.map_operands(lambda operand: simplified(operand, functions)))


def _reduced(value: Expr) -> Expr:
    """Simplify a node whose operands are simple already."""
    match value:
        case ex.Compare():
            return _comparison(value)
        case ex.Call(function, arguments) if function.strict and any(map(_is_null, arguments)):
            return ex.Literal(None, value.type)
        case ex.Call(function, (ex.Literal(bytes() as known, type), sought)) if function.finds_member:
            members = frozenset(raw for raw, _ in parts_of(known, type)) - {None}
            return _reduced(ex.InList(sought, members)) if members else value
        case ex.AggregateCall(arguments=(counted,), distinct=False, stored=()) if (
            value.properties.counts_values and counted.type.is_nested
        ):
            return replace(value, arguments=(ex.only_where(ex.Not(ex.IsNull(counted)), TRUE),))
        case ex.Cast(operand, target) if operand.type is target:
            return operand
        case ex.And(terms):
            return _connected(ex.And, terms)
        case ex.Or(terms):
            either = _connected(ex.Or, terms)
            return factored(merged_equalities(either)) if isinstance(either, ex.Or) else either
        case ex.Not(operand):
            return _negated(operand)
        case ex.InList(operand, values) if len(values) == 1:
            return _comparison(
                ex.Compare(Comparison.EQUAL, operand, ex.Literal(next(iter(values)), operand.type))
            )
        case ex.InList():
            return unwrap_in_list(value)
        case ex.Case():
            return _case(value)
        case ex.Coalesce(choices):
            flat = [part for c in choices for part in (c.choices if isinstance(c, ex.Coalesce) else [c])]
            return _coalesce([choice for choice in flat if not _is_null(choice)] or [choices[0]])
        case _:
            return value


def _is_null(value: Expr) -> bool:
    return type(value) is ex.Literal and value.value is None


def _comparison(test: ex.Compare) -> Expr:
    if isinstance(test.left, ex.Literal) and not isinstance(test.right, ex.Literal):
        test = ex.Compare(test.comparison.mirrored, test.right, test.left)
    if not _is_null(test.right):
        return unwrap_comparison(test)
    if test.comparison.is_strict:
        return ex.Literal(None, test.type)
    return (
        ex.IsNull(test.left) if test.comparison is Comparison.NOT_DISTINCT else ex.Not(ex.IsNull(test.left))
    )


def _connected(kind: type[ex.And] | type[ex.Or], terms: Iterable[Expr]) -> Expr:
    neutral, decisive = (TRUE, FALSE) if kind is ex.And else (FALSE, TRUE)
    flat: list[Expr] = []
    for term in terms:
        if isinstance(term, ex.Literal) and term == decisive:
            return decisive
        if isinstance(term, ex.And | ex.Or) and type(term) is kind:
            flat += term.terms
        elif not isinstance(term, ex.Literal) or term != neutral:
            flat.append(term)
    return kind(tuple(flat)) if len(flat) > 1 else flat[0] if flat else neutral


def _negated(value: Expr) -> Expr:
    match value:
        case ex.Literal(value=truth):
            return value if truth is None else ex.Literal(not truth, value.type)
        case ex.Not(operand):
            return operand
        case ex.Compare(comparison, left, right):
            return ex.Compare(_NEGATIONS[comparison], left, right)
        case ex.Or(terms):
            return _connected(ex.And, map(_negated, terms))
        case _:
            return ex.Not(value)


def _case(value: ex.Case) -> Expr:
    branches, otherwise = [], value.otherwise
    for condition, result in value.branches:
        if not isinstance(condition, ex.Literal):
            branches.append((condition, result))
        elif condition.value:
            otherwise = result
            break
    return ex.Case(tuple(branches), otherwise) if branches else otherwise


def _coalesce(choices: list[Expr]) -> Expr:
    last = next((at for at, choice in enumerate(choices) if isinstance(choice, ex.Literal)), len(choices) - 1)
    return ex.Coalesce(tuple(choices[: last + 1])) if last else choices[0]
