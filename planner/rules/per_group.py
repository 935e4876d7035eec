"""What both ways of unnesting need: doing once per outer value what a subquery did once in all."""

from collections.abc import Iterable, Sequence

from pelton.planner.building import extended, passed
from pelton.planner.expressions import AggregateCall, Coalesce, Column, Expr, Literal, references
from pelton.planner.plan import Filter, Limit, LimitPerGroup, Named, Plan, Project, Sort, SortKey

Totals = tuple[tuple[Column, AggregateCall], ...]


def padded_totals(aggregates: Totals) -> tuple[Totals, list[Named]]:
    """Aggregates for the padded side of an outer join, and what must be computed from them above it.

    This is the COUNT bug: an outer value with no rows has no group, so its count comes back NULL, not 0.
    """
    totals, restored = [], []
    for column, call in aggregates:
        total = column if call.empty is None else column.copy()
        totals.append((total, call))
        if call.empty is not None:
            restored.append((column, Coalesce((total, Literal(call.empty, column.type)))))
    return tuple(totals), list(restored)


def limit_per_group(limit: Limit, source: Plan, groups: Iterable[Expr]) -> Plan:
    """`limit` within each group of `source`, in the order that `source` has."""
    source, keys = _ordering(source)
    if isinstance(source, Sort):
        source = source.source
    return LimitPerGroup(source, tuple(groups), keys, limit.count, limit.offset)


def exposing(plan: Project, source: Plan, columns: Iterable[Column]) -> Plan:
    """`plan` over a new `source`, also letting `columns` of that source through."""
    hidden = set(columns).intersection(source.columns).difference(plan.columns)
    return Project(source, plan.outputs + passed(sorted(hidden, key=lambda column: column.id)))


def with_outputs(plan: Plan, outputs: Sequence[Named]) -> Plan:
    """`plan` with those of `outputs` that it doesn't have yet."""
    return extended(plan, [(column, value) for column, value in outputs if column != value])


def _ordering(plan: Plan) -> tuple[Plan, tuple[SortKey, ...]]:
    """The keys that the rows of `plan` are sorted by, and `plan` with the columns that they read."""
    match plan:
        case Sort(keys=keys):
            return plan, keys
        case LimitPerGroup(keys=keys):
            return plan, keys
        case Filter(source) | Limit(source):
            source, keys = _ordering(source)
            return plan.map_inputs(lambda _: source), keys
        case Project(source):
            source, keys = _ordering(source)
            return exposing(plan, source, references(key for key, _ in keys)), keys
        case _:
            return plan, ()
