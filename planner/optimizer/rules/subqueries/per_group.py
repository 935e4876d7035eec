"""What both ways of unnesting need: doing once per outer value what a subquery did once in all."""

from collections.abc import Iterable
from dataclasses import replace

from pelton.planner.logical import expressions as ex
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import built_in_aggregate, column_for, passed
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import TRUE, Column, Expr, references
from pelton.planner.logical.plan import JoinKind, Named, Plan, SortKey

Totals = tuple[tuple[Column, ex.AggregateCall], ...]


def padded_totals(aggregates: Totals, functions: Functions) -> tuple[Totals, list[Named]]:
    """Aggregates for the padded side of an outer join, and what must be computed from them above it.

    This is the COUNT bug: an outer value with no rows has no group, so its count comes back NULL, not 0.
    """
    totals = []
    restored: list[Named] = []
    for column, call in aggregates:
        total = column if call.empty is None else column.copy()
        totals.append((total, call))
        if call.empty is not None and call.definition:  # A user's aggregate may give NULL for some rows.
            rows = built_in_aggregate(functions, "count_star")
            totals.append((counted := column_for(rows), rows))
            restored.append(
                (column, ex.Case(((ex.IsNull(counted), ex.Literal(call.empty, column.type)),), total))
            )
        elif call.empty is not None:
            restored.append((column, ex.Coalesce((total, ex.Literal(call.empty, column.type)))))
    return tuple(totals), restored


def limit_per_group(limit: logical.Limit, source: Plan, groups: Iterable[Expr]) -> Plan:
    """Return `limit` within each group of `source`, in the order that `source` has."""
    source, keys = _ordering(source)
    if isinstance(source, logical.Sort):
        source = source.source
    return logical.LimitPerGroup(source, tuple(groups), keys, limit.count, limit.offset)


def exposing(plan: logical.Project, source: Plan, columns: Iterable[Column]) -> Plan:
    """Return `plan` over a new `source`, also letting `columns` of that source through."""
    hidden = set(columns).intersection(source.columns).difference(plan.columns)
    return logical.Project(source, plan.outputs + passed(sorted(hidden, key=lambda column: column.id)))


def _ordering(plan: Plan) -> tuple[Plan, tuple[SortKey, ...]]:
    """The keys that the rows of `plan` are sorted by, and `plan` with the columns that they read."""
    match plan:
        case logical.Sort(keys=keys) | logical.LimitPerGroup(keys=keys):
            return plan, keys
        case logical.Filter(source) | logical.Limit(source):
            source, keys = _ordering(source)
            return plan.map_inputs(lambda _: source), keys
        case logical.Join(right=source, kind=JoinKind.INNER) if plan.condition == TRUE:  # As with a domain.
            source, keys = _ordering(source)
            return replace(plan, right=source), keys
        case logical.Project(source):
            source, keys = _ordering(source)
            return exposing(plan, source, references(key for key, _ in keys)), keys
        case _:
            return plan, ()
