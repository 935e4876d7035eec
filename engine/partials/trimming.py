"""Keeps the groups of a partial result that come first in its query's order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pelton.partials.assembly import GROUP_NUMBER, Assembly, numbered
from pelton.partials.reading import StateTable, finalized
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical.building import keeping
from pelton.planner.logical.expressions import TRUE, Column, Expr, conjunction, only_where
from pelton.planner.logical.plan import (
    Aggregate,
    Direction,
    Filter,
    Limit,
    Plan,
    Project,
    Sort,
    SortKey,
    Window,
)


def order_of(finishing: Sequence[Plan]) -> Sequence[SortKey]:
    """The query's ORDER BY, over the aggregation's output."""
    values: Mapping[Column, Expr] = {}
    order: list[SortKey] = []
    conditions: list[Expr] = []
    for node in finishing:
        if isinstance(node, Window) or (isinstance(node, Aggregate) and node.aggregates):
            raise ProgrammingError("trim_to can't tell the best groups for a window or another aggregation")
        match node:
            case Project(_, outputs) | Aggregate(_, outputs):
                values = {column: value.substitute(values) for column, value in outputs}
            case Filter(_, predicate):
                conditions.append(predicate.substitute(values))
            case Sort(_, keys):
                order = _guarded([(key.substitute(values), direction) for key, direction in keys], conditions)
            case Limit() if order:
                break
    if not order:
        raise ProgrammingError("trim_to keeps the best groups by the query's ORDER BY, but it has none")
    return order


def _guarded(order: list[SortKey], conditions: Sequence[Expr]) -> list[SortKey]:
    """Guard sort keys that only HAVING may keep from failing. The groups that it would drop come last."""
    if not conditions or not any(key.can_fail for key, _ in order):
        return order
    passes = conjunction(conditions)
    keys = [(TRUE, Direction()), *order]
    return [(only_where(passes, key), direction) for key, direction in keys]


def best_groups(assembly: Assembly, table: StateTable, order: Sequence[SortKey], count: int) -> pa.Table:
    """Keep the first `count` groups. A group's number rides through its finalizing as one more key."""
    states, aggregation = table
    number = Column.new(GROUP_NUMBER.name, GROUP_NUMBER.type)
    target = replace(aggregation, keys=(*aggregation.keys, number))
    results = finalized([StateTable(numbered(states, len(aggregation.keys)), target)], target)
    (numbers,) = assembly.run(keeping(Limit(Sort(results, tuple(order)), count), [number])).table().columns
    is_kept = np.zeros(len(states), bool)
    is_kept[numbers] = True
    return states.filter(is_kept)
