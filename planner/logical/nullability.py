"""Which values can never be NULL, and which NULLs a predicate turns away.

Every answer errs one way only: a column that is left out may still be free of NULLs, but one that is
named certainly is.
"""

from collections.abc import Set

from pelton.planner.logical import expressions as ex
from pelton.planner.logical import plan as logical
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.types import cast_can_fail, cast_keeps_null

_NONE: frozenset[Column] = frozenset()


def non_null_columns(plan: Plan) -> frozenset[Column]:
    """The output columns of `plan` that hold no NULL."""
    match plan:
        case logical.Scan(table, columns, positions):
            fields = table.fields
            return frozenset(c for c, at in zip(columns, positions, strict=True) if not fields[at].nullable)
        case logical.Values(columns, rows):
            pairs = (pair for row in rows for pair in zip(columns, row, strict=True))
            return frozenset(columns).difference(c for c, value in pairs if not is_non_null(value, _NONE))
        case logical.Filter(source, predicate):
            return non_null_columns(source) | null_rejected(predicate).intersection(plan.columns)
        case logical.Passing(source) | logical.Extending(source) | logical.Let(body=source):
            return non_null_columns(source)
        case logical.Project(source, outputs):
            known = non_null_columns(source)
            return frozenset(column for column, value in outputs if is_non_null(value, known))
        case logical.Aggregate(source, keys, aggregates):
            known = non_null_columns(source)
            totals = [column for column, call in aggregates if _has_value(call, bool(keys), known)]
            return frozenset(column for column, key in keys if is_non_null(key, known)).union(totals)
        case logical.UnionAll(branches, columns):
            found = set(columns)
            for branch in branches:
                known = non_null_columns(branch)
                found -= {ours for ours, its in zip(columns, branch.columns, strict=True) if its not in known}
            return frozenset(found)
        case logical.Graph():
            return frozenset(plan.columns)
        case logical.Joining():
            return _joined(plan)
        case _:
            return _NONE


def non_null_in_pairs(join: logical.Joining) -> frozenset[Column]:
    """The columns, of either side, that hold no NULL in a pair of rows that meets the condition."""
    return non_null_columns(join.left) | non_null_columns(join.right) | null_rejected(join.condition)


def is_non_null(value: Expr, non_null: Set[Column]) -> bool:
    """Whether `value` is never NULL, given columns that never are."""
    match value:
        case Column():
            return value in non_null
        case ex.Literal():
            return value.value is not None
        case ex.IsNull():
            return True
        case ex.Compare() if not value.comparison.is_strict:
            return True
        case ex.Coalesce(choices):
            return any(is_non_null(choice, non_null) for choice in choices)
        case ex.Case(branches, otherwise):
            return is_non_null(otherwise, non_null) and all(
                is_non_null(result, non_null) for _, result in branches
            )
        # Or count() of a call that is made for its effects would become count(*), and make none.
        case ex.Call() if value.function.partial or value.is_costly:
            return False
        case ex.Cast() if value.lenient and cast_can_fail(value.operand.type, value.type):
            return False
        case ex.Call() | ex.Cast() | ex.Compare() | ex.And() | ex.Or() | ex.Not() | ex.InList():
            return all(is_non_null(operand, non_null) for operand in value.operands)
        case _:
            return False


def null_rejected(predicate: Expr) -> frozenset[Column]:
    """The columns that are not NULL wherever `predicate` is true."""
    match predicate:
        case ex.And(terms):
            return _NONE.union(*map(null_rejected, terms))
        case ex.Or(terms):
            return frozenset.intersection(*map(null_rejected, terms))
        case ex.Not(ex.IsNull(operand)):
            return null_propagating(operand)
        case _:
            return null_propagating(predicate)


def null_propagating(value: Expr) -> frozenset[Column]:
    """The columns that make `value` NULL by being NULL."""
    match value:
        case Column():
            return value.references
        case ex.Call() if not value.function.strict:
            return _NONE
        case ex.Compare() if not value.comparison.is_strict:
            return _NONE
        case ex.Cast() if not cast_keeps_null(value.operand.type, value.type):
            return _NONE
        case ex.Call() | ex.Cast() | ex.Compare() | ex.Not() | ex.InList():
            return _NONE.union(*map(null_propagating, value.operands))
        case ex.And() | ex.Or() | ex.Coalesce():
            return frozenset.intersection(*map(null_propagating, value.operands))
        case _:
            return _NONE


def _has_value(call: ex.AggregateCall, is_grouped: bool, known: Set[Column]) -> bool:
    if call.definition or call.empty is not None:
        return not call.definition
    sees_a_row = is_grouped and call.filter is None
    return (
        sees_a_row
        and call.properties.has_value_after_one_row
        and all(is_non_null(a, known) for a in call.arguments)
    )


def _joined(join: logical.Joining) -> frozenset[Column]:
    if join.kind is JoinKind.FULL:
        return _NONE
    if join.kind in (JoinKind.INNER, JoinKind.SEMI):
        return non_null_in_pairs(join).intersection(join.columns)
    left = non_null_columns(join.left)
    if join.mark and is_non_null(
        join.test, left | non_null_columns(join.right) | null_rejected(join.condition)
    ):
        return left | {join.mark}
    return left
