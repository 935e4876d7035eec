"""An aggregation's states, as columns: the plans that make them, merge them, and give their results.

States come as a table of *groups*, which has the keys and then every state's fields, and for each set of
DISTINCT aggregates a table of *values*, which has the keys and then the values.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

from pelton.planner.common.frozen import frozen
from pelton.planner.common.naming import unique_names
from pelton.planner.logical.building import Branch, new_let_name, ref_to, side_by_side, stacked
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import TRUE, AggregateCall, Cast, Column, Expr, Literal, only_where
from pelton.planner.logical.plan import Aggregate, Let, Named, Plan, Project
from pelton.planner.logical.tables import Field
from pelton.planner.optimizer.rules.split_distinct_aggregates import plainest
from pelton.planner.types import BOOLEAN, INTEGER

Total = tuple[Column, AggregateCall]


class State(NamedTuple):
    name: str
    totals: Sequence[Total]
    fields: Sequence[Field]

    @property
    def call(self) -> AggregateCall:
        """One of the calls that share the state."""
        return self.totals[0][1]


class ValueSet(NamedTuple):
    """The distinct values of some operands, in the rows that pass `filter`, and the aggregates of those."""

    name: str
    operands: tuple[Column, ...]
    filter: Expr | None
    totals: list[Total]

    @property
    def fields(self) -> list[Field]:
        return [Field(operand.name, operand.type) for operand in self.operands]


@frozen
class Aggregation:
    """An aggregation whose `totals` read the `operands`. Its output is the `keys` and the totals."""

    keys: tuple[Column, ...]
    operands: tuple[Column, ...]
    totals: tuple[Total, ...]
    functions: Functions
    fields_of: Callable[[AggregateCall], Sequence[Field]]

    @property
    def key_fields(self) -> list[Field]:
        return [Field(key.name, key.type) for key in self.keys]

    @cached_property
    def states(self) -> list[State]:
        shared: dict[object, list[Total]] = {}
        for column, call in self.totals:
            if not (plain := plainest(call)).distinct:
                shared.setdefault(plain.state if plain.options else column, []).append((column, plain))
        calls = [totals[0][1] for totals in shared.values()]
        names = unique_names([_name(call.name, _read(call), call.filter) for call in calls])
        return list(map(State, names, shared.values(), map(self.fields_of, calls)))

    @cached_property
    def sets(self) -> list[ValueSet]:
        found: dict[tuple[tuple[Column, ...], Expr | None], list[Total]] = {}
        for column, call in self.totals:
            if plainest(call).distinct:
                found.setdefault((_read(call), call.filter), []).append((column, call))
        names = unique_names([_name("distinct", *kind) for kind in found])
        return [ValueSet(name, *kind, found[kind]) for name, kind in zip(names, found, strict=True)]

    def made(self, source: Plan, inputs: Mapping[Column, Expr]) -> Plan:
        """The groups of `source`, whose `inputs` are the keys and operands.

        With sets, the tables come in one pass as one result: the keys, the fields, each set's values, and
        a last column that numbers the table that a row belongs to, from 0, or is NULL for none.
        """
        if not self.sets:
            return self._grouped(source, inputs)
        name, shared = new_let_name(), tuple(inputs)
        number = Column.new("table", INTEGER)
        columns, branches = list(self.keys), []
        for at, values in enumerate([None, *self.sets]):
            own = {column: column.copy() for column in shared}
            ref = ref_to(name, own.values())
            plan = self._distinct(values, ref, own) if values else self._grouped(ref, own)
            outputs = list(plan.columns[len(self.keys) :])
            label: Expr = Literal(at, INTEGER)
            if values and values.filter:
                label = only_where(outputs.pop(), label)
            columns += outputs
            keys = dict(zip(self.keys, plan.columns, strict=False))
            branches.append((plan, {**keys, **{column: column for column in outputs}, number: label}))
        definition = Project(source, tuple((column.copy(), inputs[column]) for column in shared))
        return Let(name, definition, stacked([*columns, number], branches))

    def merged(self, groups: Plan) -> Plan:
        """The groups, with one row for each key."""
        calls = self._restored(groups)
        return Aggregate(groups, _copies(groups.columns[: len(self.keys)]), self._fields(calls))

    def finalized(self, groups: Callable[[], Plan], values: Sequence[Plan]) -> Plan:
        """The aggregation's output. `groups` gives a new scan at each call."""
        branches = [self._of_values(*pair, groups) for pair in zip(self.sets, values, strict=True)]
        if self.states or not branches:
            scan = groups()
            totals = [
                (column, replace(restored, name=call.name, options=call.options))
                for state, restored in zip(self.states, self._restored(scan), strict=True)
                for column, call in state.totals
            ]
            branches.append(self._branch(scan, totals))
        if len(branches) == 1:
            return Project(branches[0][0], tuple(branches[0][1].items()))
        return side_by_side(self.keys, [column for column, _ in self.totals], branches, self.functions)

    def _grouped(self, source: Plan, inputs: Mapping[Column, Expr]) -> Plan:
        calls = [cast(AggregateCall, state.call.substitute(inputs)) for state in self.states]
        return Aggregate(source, tuple((key.copy(), inputs[key]) for key in self.keys), self._fields(calls))

    def _distinct(self, values: ValueSet, source: Plan, inputs: Mapping[Column, Expr]) -> Plan:
        """Group a set's values. The filter is a last key, since only a plain grouping can share a pass."""
        keys = [(column.copy(), inputs[column]) for column in (*self.keys, *values.operands)]
        if values.filter:
            wanted = Cast(values.filter.substitute(inputs), BOOLEAN)
            for at, (column, value) in enumerate(keys[len(self.keys) :], len(self.keys)):
                keys[at] = column, only_where(wanted, value)
            keys.append((Column.new("wanted", BOOLEAN), wanted))
        return Aggregate(source, tuple(keys), ())

    def _fields(self, calls: Sequence[AggregateCall]) -> tuple[Total, ...]:
        return tuple(
            (Column.new(field.name, field.type), replace(call, type=field.type, field=number))
            for call, state in zip(calls, self.states, strict=True)
            for number, field in enumerate(state.fields)
        )

    def _restored(self, groups: Plan) -> list[AggregateCall]:
        columns = iter(groups.columns[len(self.keys) :])
        return [
            replace(
                state.call,
                arguments=tuple(Literal(None, argument.type) for argument in state.call.arguments),
                filter=None,
                stored=tuple(next(columns) for _ in state.fields),
            )
            for state in self.states
        ]

    def _of_values(self, values: ValueSet, rows: Plan, groups: Callable[[], Plan]) -> Branch:
        wanted = None
        if values.filter:  # It may have left a group no value.
            scan, columns = groups(), [*rows.columns, mark := Column.new("is_value", BOOLEAN)]
            keys = dict(zip(columns[: len(self.keys)], scan.columns, strict=False))
            rows = stacked(columns, [(rows, {**{c: c for c in rows.columns}, mark: TRUE}), (scan, keys)])
            wanted = rows.columns[-1]
        read = dict(zip(values.operands, rows.columns[len(self.keys) :], strict=False))
        calls = [
            (c, replace(cast(AggregateCall, call.substitute(read)), filter=wanted))
            for c, call in values.totals
        ]
        return self._branch(rows, calls)

    def _branch(self, source: Plan, totals: Sequence[Total]) -> Branch:
        keys = _copies(source.columns[: len(self.keys)])
        plan = Aggregate(source, keys, tuple((column.copy(), call) for column, call in totals))
        return plan, dict(zip([*self.keys, *(column for column, _ in totals)], plan.columns, strict=True))


def _read(call: AggregateCall) -> tuple[Column, ...]:
    parts = [part for argument in call.arguments for part in argument.walk()]
    return tuple(dict.fromkeys(part for part in parts if isinstance(part, Column)))


def _name(function: str, operands: Sequence[Column], filter: Expr | None) -> str:
    condition = "".join(f" where {column.name}" for column in filter.references) if filter else ""
    return f"{function}({', '.join(operand.name for operand in operands)}){condition}"


def _copies(columns: Sequence[Column]) -> tuple[Named, ...]:
    return tuple((column.copy(), column) for column in columns)
