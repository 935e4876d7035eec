"""One INSERT for many rows of parameters, where that means the same as an INSERT for each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.expression.literals import Parameters, name_parameters
from pelton.planner.binder.query.queries import bind_query
from pelton.planner.binder.scope.scopes import Context, Scope
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.binder.statement.insertions import has_bare_values, insertion
from pelton.planner.binder.statement.targets import Target
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical import values
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import And, Case, Column, Expr, IsNull, Literal, Not, definitions
from pelton.planner.logical.plan import Values
from pelton.planner.logical.statements import Change
from pelton.planner.parser import Parsed, syntax
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL, SqlType

_MOST_NULL_SETS = 64


def may_be_bulk(parsed: Parsed) -> bool:
    """Tell whether a statement inserts one row of VALUES, and neither reads a table nor returns rows."""
    node = parsed.node
    if type(node) is not syntax.Changing or not has_bare_values(node) or node.args.get("with_"):
        return False
    rows, conflict = node.args["query"].expressions, node.args.get("conflict")
    is_plain = not node.args.get("returning") and not (conflict and conflict.find(syntax.Parameter))
    return is_plain and len(rows) == 1 and not rows[0].find(syntax.Query)


@allowing_deep_nesting
def bind_in_bulk(parsed: Parsed, catalog: Catalog, rows: Sequence[Parameters]) -> Change | None:
    """Bind a statement that `may_be_bulk`, or return None if each row needs a statement of its own."""
    node, given = parsed.node, _Parameters([name_parameters(parsed.parameter_names, row) for row in rows])

    def scope_with(nulls: Sequence[str]) -> Scope:
        parameters = {**given.sole_columns(), **dict.fromkeys(nulls, Literal(None, NULL))}
        return Scope(Context(catalog, parameters, bind_query, bind_expression), clause="VALUES")

    scope = scope_with(())
    target = Target(node, scope)

    def value_of(written: Node, position: int) -> Expr:
        if position in target.untyped and written.find(syntax.Parameter):
            if type(written) is not syntax.Parameter or written.name.lower() not in given.sole_columns():
                raise NotImplementedException("The values for a column without a type may differ in theirs")
            return given.sole_columns()[written.name.lower()]
        if type(written) is syntax.Parameter:
            return given.cast(written.name.lower(), target.table.fields[position].type)
        value = target.value(written, position, scope)
        # A NULL has no type, so the expression around it may have another, as `coalesce(?, true)` does.
        branches = tuple(
            (given.are_null(nulls), target.value(written, position, scope_with(nulls)))
            for nulls in given.nulls_among([each.name.lower() for each in written.find_all(syntax.Parameter)])
        )
        return Case(branches, value) if branches else value

    positions = target.positions(node, node.args.get("columns") or ()) or target.writable
    pairs = target.paired(node, positions, node.args["query"].expressions[0].expressions)
    change = insertion(node, target, given.plan, {at: value_of(value, at) for at, value in pairs}, scope)
    return replace(change, is_bulk=True) if _is_repeatable(change, target) else None


class _Parameters:
    """Rows of parameters as a plan, with a column for each name and each type that is given for it."""

    def __init__(self, rows: Sequence[Mapping[str, object]]) -> None:
        self._columns: dict[str, list[Column]] = {}
        self._rows = rows
        cells: list[list[Literal]] = []
        for name in rows[0]:
            constants = [values.literal(row[name]) for row in rows]
            types = dict.fromkeys(each.type for each in constants if each.type is not NULL) or [NULL]
            self._columns[name] = [Column.new(name, type) for type in types]
            for null in (Literal(None, type) for type in types):
                cells.append([each if each.type is null.type else null for each in constants])
        columns = tuple(column for own in self._columns.values() for column in own)
        self.plan = Values(columns, tuple(zip(*cells, strict=True)) if cells else ((),) * len(rows))

    def sole_columns(self) -> dict[str, Column]:
        """The parameters that have one type, and so can stand within an expression."""
        return {name: own[0] for name, own in self._columns.items() if len(own) == 1}

    def nulls_among(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """List the sets of these parameters that are NULL together in a row, the largest first."""
        typed = [name for name in dict.fromkeys(names) if self._columns[name][0].type is not NULL]
        found = dict.fromkeys(tuple([name for name in typed if row[name] is None]) for row in self._rows)
        if len(found) > _MOST_NULL_SETS:
            raise NotImplementedException("An expression's parameters are NULL in too many ways")
        return sorted(filter(None, found), key=len, reverse=True)

    def are_null(self, names: Sequence[str]) -> Expr:
        tests = tuple(IsNull(self._columns[name][0]) for name in names)
        return And(tests) if len(tests) > 1 else tests[0]

    def cast(self, name: str, type: SqlType) -> Expr:
        columns = self._columns[name]
        # COALESCE would not do, since a NULL that is cast to a union gets a tag.
        branches = tuple((Not(IsNull(column)), cast(column, type)) for column in columns)
        return Case(branches, Literal(None, type)) if len(columns) > 1 or type.is_nested else branches[0][1]


def _is_repeatable(change: Change, target: Target) -> bool:
    """Tell whether the rows may be tried again in halves, and whether only their keys tie them together."""
    expressions, conflict = list(change.query.plan.expressions), change.on_conflict
    if any(each.table.lower() == target.table.name.lower() for each in target.constraints.foreign_keys):
        return False
    if conflict and conflict.update:
        expressions += [*conflict.update.values, conflict.update.condition]
    if conflict and (
        len(target.constraints.all_keys) > 1
        or not set(conflict.positions).isdisjoint(conflict.keys[0])
        or any(value.is_volatile for value in expressions)
    ):
        return False
    # A macro may hide a subquery, which could read the rows before its own.
    return not definitions(expressions) and not any(map(subqueries, expressions))
