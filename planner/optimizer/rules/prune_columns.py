"""Stop reading and computing columns that nothing uses.

The traps: a group key shapes the result even when unused, and a union's branches and a Let's readers know
their columns by position.
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import compress

from pelton.planner.logical.building import ONE_ROW, keeping
from pelton.planner.logical.expressions import Column, references
from pelton.planner.logical.plan import (
    Aggregate,
    DependentJoin,
    Join,
    JoinKind,
    Let,
    Materialized,
    Plan,
    Project,
    Recursion,
    Ref,
    Scan,
    UnionAll,
    Values,
    Window,
)


def prune_columns(plan: Plan, needed: Sequence[Column]) -> Plan:
    """Return `plan` with the `needed` columns. Others remain where only a new Project could drop them.

    >>> from pelton.planner.types import INTEGER
    >>> a, b = Column.new("a", INTEGER), Column.new("b", INTEGER)
    >>> prune_columns(Project(Values((a, b), ()), ((a, a), (b, b))), [b]).source.columns == (b,)
    True
    """
    return _pruned(plan, frozenset(needed), {})


def _pruned(plan: Plan, needed: Set[Column], reads: dict[int, set[int]]) -> Plan:
    """Prune `plan` to `needed`. `reads` collects, for each Let, the positions that its Refs still read."""
    match plan:
        case Project(source, outputs):
            outputs = tuple([output for output in outputs if output[0] in needed or output[1].is_serial])
            source = _pruned(source, references([value for _, value in outputs]), reads)
            return Project(source, outputs) if outputs else source
        case Aggregate(source, keys, aggregates):
            aggregates = tuple([total for total in aggregates if total[0] in needed])
            if not keys and not aggregates:
                return ONE_ROW
            read = references([value for _, value in keys + aggregates])
            return Aggregate(_pruned(source, read, reads), keys, aggregates)
        case Join(left, right, JoinKind.MARK | JoinKind.SINGLE, mark=mark) if needed.isdisjoint(
            [mark] if mark else right.columns
        ):
            return _pruned(left, needed, reads)
        case DependentJoin(_, right):
            read = references(plan.expressions) | needed | right.free_columns
            return plan.map_inputs(lambda source: _pruned(source, read, reads))
        case Window(source, calls):
            calls = tuple([call for call in calls if call[0] in needed])
            if not calls:
                return _pruned(source, needed, reads)
            plan = replace(plan, added=calls)
            return plan.map_inputs(lambda _: _pruned(source, references(plan.expressions) | needed, reads))
        case Materialized():  # Its states are those of all its columns.
            return plan
        case Recursion():
            return plan.map_inputs(
                lambda part: keeping(_pruned(part, set(part.columns), reads), part.columns)
            )
        case Let():
            return _let(plan, needed, reads)
        case Scan() | Ref() | Values() | UnionAll():
            return _narrowed(plan, [column in needed for column in plan.columns], reads)
        case _:
            read = references(plan.expressions) | needed
            return plan.map_inputs(lambda source: _pruned(source, read, reads))


def _narrowed(plan: Scan | Ref | Values | UnionAll, kept: list[bool], reads: dict[int, set[int]]) -> Plan:
    columns = tuple(compress(plan.columns, kept))
    match plan:
        case Scan(table, _, positions):
            return Scan(table, columns, tuple(compress(positions, kept)))
        case Ref(name, _, positions):
            positions = tuple(compress(positions, kept))
            reads.setdefault(name, set()).update(positions)
            return Ref(name, columns, positions)
        case Values(_, rows):
            return plan if all(kept) else Values(columns, tuple(tuple(compress(row, kept)) for row in rows))
        case UnionAll(branches):
            wanted = [(branch, list(compress(branch.columns, kept))) for branch in branches]
            return UnionAll(tuple(keeping(_pruned(b, set(own), reads), own) for b, own in wanted), columns)


def _let(plan: Let, needed: Set[Column], reads: dict[int, set[int]]) -> Plan:
    body = _pruned(plan.body, needed, reads)
    if plan.name not in reads:
        return body
    positions = sorted(reads[plan.name])
    columns = [plan.definition.columns[position] for position in positions]
    moved = {before: after for after, before in enumerate(positions)}

    def renumbered(node: Plan) -> Plan:
        if isinstance(node, Ref) and node.name == plan.name:
            return Ref(node.name, node.columns, tuple(moved[position] for position in node.positions))
        return node

    definition = keeping(_pruned(plan.definition, set(columns), reads), columns)
    is_whole = len(positions) == len(plan.definition.columns)
    return Let(plan.name, definition, body if is_whole else body.rewrite(renumbered))
