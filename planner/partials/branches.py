"""The ways by which a table's rows reach an aggregation, of which a UNION ALL makes several."""

from itertools import product
from typing import NamedTuple

from pelton.planner.explain.expressions import Printer
from pelton.planner.logical import plan as logical
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.logical.tables import Table
from pelton.planner.partials.expansion import Expansion


class Branch(NamedTuple):
    """One way by which rows reach the aggregation: from these tables, joined, past these conditions."""

    tables: tuple[Table, ...]
    conditions: tuple[str, ...]


def branches(plan: Plan, expansion: Expansion, show: Printer) -> list[Branch]:
    def of(source: Plan) -> list[Branch]:
        return branches(source, expansion, show)

    if (meant := expansion.meant(plan)) is not plan:
        return of(meant)
    match plan:
        case logical.Scan(table):
            return [Branch((table,), ())]
        case logical.Project(source) | logical.Sort(source) | logical.Unnest(source):
            return of(source)
        case logical.UnionAll(sides):
            return [branch for side in sides for branch in of(side)]
        case logical.Filter(source, predicate):
            left, right = of(source), [Branch((), (show(predicate),))]
        case logical.Joining(kind=JoinKind.INNER):
            on, left = show(plan.condition), of(plan.left)
            right = [Branch(tables, (*own, on)) for tables, own in of(plan.right)]
        case logical.Joining(kind=kind) if kind is not JoinKind.FULL:
            left = of(plan.left)
            right = [Branch((), (show(plan.condition), *conditions_beneath(plan.right, expansion, show)))]
        case _:
            return [Branch((), conditions_beneath(plan, expansion, show))]
    return [Branch(a.tables + b.tables, a.conditions + b.conditions) for a, b in product(left, right)]


def conditions_beneath(plan: Plan, expansion: Expansion, show: Printer) -> tuple[str, ...]:
    nodes = expansion.beneath(plan).values()
    return tuple(
        show.list(node.expressions) for node in nodes if isinstance(node, logical.Filter | logical.Values)
    )
