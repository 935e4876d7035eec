"""Where several aggregates are over the same rows, let one pass feed them all.

    Before: SELECT (SELECT sum(a) FROM t WHERE k > 5), (SELECT max(b) FROM t WHERE k > 5)
    After:  WITH s AS (SELECT a, b FROM t WHERE k > 5) SELECT (SELECT sum(a) FROM s), (SELECT max(b) FROM s)

The traps: rows that a volatile or a user's function picks may differ each time. And a join on a grouping's
key hands its runtime filter down to the scans, which may save far more than sharing would. A limit may stop a
union before a branch that would fail.
"""

from collections.abc import Iterator, Set
from dataclasses import replace
from operator import methodcaller

from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import keeping, new_let_name
from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, conjuncts, references
from pelton.planner.logical.plan import Aggregate, Filter, Join, Let, Plan, Project, Ref, Scan

_Renames = dict[Column, Expr]

# Each is compared with only so many others, so that planning takes linear time.
_MOST_COMPARED = 16


def share_aggregated_rows(plan: Plan) -> Plan:
    if sum(isinstance(node, Aggregate) for node in plan.walk()) < 2:
        return plan
    classes: list[_SameRows] = []
    for aggregate in _unfiltered_aggregates(plan, frozenset(), may_stop=False):
        if not any(each.admits(aggregate) for each in classes[-_MOST_COMPARED:]):
            classes.append(_SameRows(aggregate))
    readers: dict[int, Plan] = {}
    lets = [each.shared(readers) for each in classes if len(each.members) > 1]

    def reading(node: Plan) -> Plan:
        return readers.get(id(node)) or node.map_inputs(reading)

    plan = reading(plan) if lets else plan
    for name, definition in lets:
        plan = Let(name, definition, plan)
    return plan


def _unfiltered_aggregates(plan: Plan, joined: Set[Column], *, may_stop: bool) -> Iterator[Aggregate]:
    """Find those that no runtime filter could pass. A join above may test the `joined` columns."""
    match plan:
        case logical.Recursion() | logical.Materialized():
            return
        case logical.UnionAll() if may_stop:
            return
        case Join(condition=condition):
            equal = (each for each in conjuncts(condition) if isinstance(each, Compare))
            joined = joined | references(each for each in equal if each.comparison is Comparison.EQUAL)
        case Project(_, named) | Aggregate(_, named):
            joined = references(value for column, value in named if column in joined)
            if isinstance(plan, Aggregate) and not joined and _is_plain(plan):
                yield plan
        case logical.UnionAll(branches, columns):
            joined = {
                own.columns[at] for at, each in enumerate(columns) if each in joined for own in branches
            }
        case logical.Limit(source):
            joined, may_stop = frozenset(), not isinstance(source, logical.Sort)
        case logical.Window():
            joined = frozenset()
    for source in plan.inputs:
        yield from _unfiltered_aggregates(source, joined, may_stop=may_stop)


def _is_plain(aggregate: Aggregate) -> bool:
    """Leave out a DISTINCT, which a limit may stop, and a merge of stored states, which needs their order."""
    calls = [call for _, call in aggregate.aggregates]
    return bool(calls) and not any(call.stored for call in calls) and _is_repeatable(aggregate)


def _is_repeatable(plan: Plan) -> bool:
    return not any(value.is_volatile or value.definitions for value in plan.expressions)


class _SameRows:
    """Aggregates over the rows of `source`, each with the columns of that which stand for its own."""

    def __init__(self, first: Aggregate) -> None:
        self.source = first.source
        self.members: list[tuple[Aggregate, _Renames]] = [(first, {})]

    def admits(self, aggregate: Aggregate) -> bool:
        renames: _Renames = {}
        if merged := _merged(self.source, aggregate.source, renames):
            self.source = merged
            self.members.append((aggregate, renames))
        return bool(merged)

    def shared(self, readers: dict[int, Plan]) -> tuple[int, Plan]:
        """Return a Let's name and definition, and note what takes each member's place, by its identity."""
        name, places = new_let_name(), dict[Expr, int]()
        for aggregate, renames in self.members:
            read = references(value for _, value in (*aggregate.keys, *aggregate.aggregates))
            own = {each: each.copy() for each in aggregate.source.columns if each in read}
            positions = tuple(places.setdefault(renames.get(each, each), len(places)) for each in own)
            reader = replace(aggregate, source=Ref(name, tuple(own.values()), positions))
            readers[id(aggregate)] = reader.map_expressions(methodcaller("substitute", own))
        return name, keeping(self.source, [each for each in places if isinstance(each, Column)])


def _merged(one: Plan, other: Plan, renames: _Renames) -> Plan | None:
    """If both have the same rows, return `one` with all that `other` reads, which `renames` then maps to."""
    if isinstance(one, Scan) and isinstance(other, Scan):
        if one.table is not other.table or len(set(one.positions)) < len(one.positions):
            return None
        columns = dict(zip(one.positions, one.columns, strict=True))
        for position, column in zip(other.positions, other.columns, strict=True):
            renames[column] = columns.setdefault(position, column.copy())
        return Scan(one.table, tuple(columns.values()), tuple(columns))
    if isinstance(one, Filter) and isinstance(other, Filter) and _is_repeatable(one):
        source = _merged(one.source, other.source, renames)
        is_same = source and other.predicate.substitute(renames) == one.predicate
        return Filter(source, one.predicate) if source and is_same else None
    if isinstance(one, Join) and isinstance(other, Join) and one.kind is other.kind and not one.mark:
        left = _merged(one.left, other.left, renames)
        right = left and _merged(one.right, other.right, renames)
        if left and right and _is_repeatable(one) and other.condition.substitute(renames) == one.condition:
            return replace(one, left=left, right=right)
    return None
