"""Small plans and expressions that both the binder and the rules build."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

from pelton.planner.errors import DataError
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.coercion import converted
from pelton.planner.logical.expressions import (
    AggregateCall,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    conjunction,
    references,
)
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import (
    Aggregate,
    Filter,
    Let,
    Named,
    Plan,
    Project,
    Ref,
    Scan,
    SortKey,
    UnionAll,
    Values,
    Window,
)
from pelton.planner.logical.tables import Field, Table
from pelton.planner.types import BIGINT

ONE_ROW = Values((), ((),))

_let_names = itertools.count(1)


def new_let_name() -> int:
    return next(_let_names)


def column_for(value: Expr) -> Column:
    """A new column to hold `value`."""
    return Column.new(value.name if isinstance(value, Column) else "value", value.type, value.collation)


def built_in_aggregate(functions: Functions, name: str, *arguments: Expr) -> AggregateCall:
    """A call of an aggregate that has one signature for this many arguments, of any type."""
    (signature,) = [each for each in functions.aggregates[name] if len(each.parameters) == len(arguments)]
    call = signature.build(*arguments)
    assert isinstance(call, AggregateCall)
    return call


def columns_of(fields: Iterable[Field]) -> tuple[Column, ...]:
    return tuple([Column.new(field.name, field.type, field.collation) for field in fields])


def scan(table: Table) -> Scan:
    """Return a scan of all of a table's fields, in new columns."""
    columns = columns_of(table.fields)
    return Scan(table, columns, tuple(range(len(columns))))


def ref_to(name: int, columns: Iterable[Column]) -> Ref:
    """Return a Ref that reads all the columns of the Let or Recursion `name` as `columns`."""
    own = tuple(columns)
    return Ref(name, own, tuple(range(len(own))))


def passed(columns: Iterable[Column]) -> tuple[Named, ...]:
    """The outputs of a Project that lets `columns` through."""
    return tuple([(column, column) for column in columns])


def keeping(plan: Plan, columns: Sequence[Column]) -> Plan:
    """Return `plan` with exactly `columns`, in that order."""
    return plan if plan.columns == tuple(columns) else Project(plan, passed(columns))


def projected(plan: Plan, values: Sequence[Expr]) -> Plan:
    """Return a plan of just `values` for each row of `plan`, in new columns."""
    return Project(plan, tuple([(column_for(value), value) for value in values]))


def extended(plan: Plan, outputs: Iterable[Named]) -> Plan:
    """Return `plan` with further columns."""
    added = tuple(outputs)
    return Project(plan, passed(plan.columns) + added) if added else plan


def filtered(plan: Plan, terms: Sequence[Expr]) -> Plan:
    return Filter(plan, conjunction(terms)) if terms else plan


def distinct(plan: Plan) -> Plan:
    """Return each row of `plan` once, in new columns."""
    return Aggregate(plan, tuple([(column.copy(), column) for column in plan.columns]), ())


Branch = tuple[Plan, Mapping[Column, Expr]]


def stacked(columns: Sequence[Column], branches: Iterable[Branch]) -> UnionAll:
    """The rows of each plan in turn. It has the values that it maps `columns` to, and NULL for the rest."""
    padded = [
        Project(plan, tuple((c.copy(), values.get(c) or Literal(None, c.type)) for c in columns))
        for plan, values in branches
    ]
    return UnionAll(tuple(padded), tuple(column.copy() for column in columns))


def side_by_side(
    keys: Sequence[Column], totals: Sequence[Column], branches: Iterable[Branch], functions: Functions
) -> Plan:
    """Each group's `totals`, from branches that each have one row for every group, and some of the totals."""
    union = stacked([*keys, *totals], branches)
    united = dict(zip([*keys, *totals], union.columns, strict=True))
    return Aggregate(
        union,
        tuple((column, united[column]) for column in keys),
        tuple((column, built_in_aggregate(functions, "any_value", united[column])) for column in totals),
    )


def map_all_expressions(plan: Plan, change: Callable[[Expr], Expr]) -> Plan:
    """Apply `change` to the expressions of every node."""
    return plan.rewrite(lambda node: node.map_expressions(change))


def substituted(plan: Plan, replacements: Mapping[Column, Expr]) -> Plan:
    """Return `plan` with columns replaced throughout, both where they are read and where they are defined."""
    return map_all_expressions(plan, lambda value: value.substitute(replacements))


def copied(plan: Plan) -> tuple[Plan, dict[Column, Column]]:
    """Return `plan` with new columns in place of all that it defines, and a map from the old to the new."""
    defined = references(value for node in plan.walk() for value in node.expressions) - plan.free_columns
    copies = {column: column.copy() for column in defined}
    return substituted(plan, copies), copies


class Shared:
    """A plan that is read several times: through a Let, or as copies if it reads an outer query's columns."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._name = plan, None if plan.free_columns else new_let_name()

    def read(self) -> tuple[Plan, dict[Column, Column]]:
        """Return the rows in new columns, and a map from the plan's own columns to those."""
        plan = self._plan
        if self._name:
            copies = {column: column.copy() for column in plan.columns}
            return ref_to(self._name, copies.values()), copies
        return copied(plan)

    def around(self, body: Plan) -> Plan:
        return Let(self._name, self._plan, body) if self._name else body


def numbered(plan: Plan, groups: Sequence[Expr] = (), keys: Sequence[SortKey] = ()) -> tuple[Plan, Column]:
    """Return `plan` with a column that counts the rows of each group from 1."""
    number = Column.new("row_number", BIGINT)
    return Window(plan, ((number, WindowCall("row_number", (), BIGINT)),), tuple(groups), tuple(keys)), number


def counted(plan: Plan, functions: Functions) -> tuple[Plan, Column]:
    """Return `plan` with the number of all its rows in a further column."""
    total, rows = Column.new("count", BIGINT), built_in_aggregate(functions, "count_star")
    return Window(plan, ((total, WindowCall(rows.name, (rows,), BIGINT)),)), total


def folded(value: Expr, functions: Functions) -> Expr:
    """Fold a constant to its value. A user's call stays, as does one that fails, until a row reaches it."""
    if type(value) is Literal or value.references or value.is_volatile or value.definitions:
        return value
    operand = value.operand if type(value) is Cast else None
    if type(operand) is Cast and operand.operand.type is operand.type:  # As a parameter is.
        operand = operand.operand
    if type(operand) is Literal and (plain := converted(operand, value.type)):
        return plain
    try:
        return value if value.has_placeholder else functions.evaluate(value)
    except DataError:
        return value


def same_values(left: Sequence[Expr], right: Sequence[Expr]) -> list[Expr]:
    """The terms of a join on which NULL meets NULL."""
    return [Compare(Comparison.NOT_DISTINCT, *pair) for pair in zip(left, right, strict=True)]
