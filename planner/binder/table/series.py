"""Table functions that give the elements of a list, and WITH ORDINALITY."""

from pelton.planner.binder.expression.constants import python_constant
from pelton.planner.binder.expression.expressions import bind_constant, bind_expression
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.logical import coercion
from pelton.planner.logical.building import ONE_ROW, keeping, numbered, projected, scan
from pelton.planner.logical.expressions import Column, references
from pelton.planner.logical.plan import Scan, Unnest
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import cast_node
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL, Family
from pelton.planner.types.nested_types import element_of, list_of

_TEMPORAL = (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ, Family.INTERVAL)


def bind_series(node: Node, name: str, outer: Scope) -> Query | None:
    """Bind `unnest`, `repeat`, or any series but one of constant integers, which needs no list."""
    if name == "repeat_row":
        return _repeated_row(node, outer)
    if name not in ("unnest", "repeat", "range", "generate_series"):
        return None
    scope = outer.nested(Names(), "A table function")
    if any(type(argument) is syntax.NamedArgument for argument in node.expressions):
        raise error_at(node, f"{name}() takes no named argument")
    values = [bind_expression(argument, scope) for argument in node.expressions]
    if name == "repeat" and len(values) == 2 and not references(values):
        rows = _rows(node.expressions[1], scope)
        title = bind_constant(cast_node(node.expressions[0].copy(), "VARCHAR"), scope, name).value
        plan = projected(rows, [coercion.settled(values[0])])
        return Query(plan, ("NULL" if title is None else str(title),))
    if name == "unnest":
        if len(values) != 1 or not (values[0].type.is_list or values[0].type is NULL):
            raise error_at(node, "unnest() in FROM takes one list")
        elements = coercion.cast(values[0], list_of(NULL)) if values[0].type is NULL else values[0]
    elif references(values) or any(value.type.family in _TEMPORAL for value in values):
        elements = called(node, name, values, scope)
    else:
        return None
    plan, (elements,) = evaluable(ONE_ROW, [elements])
    element = Column.new(name, element_of(elements.type))
    return Query(keeping(Unnest(plan, ((element, elements),)), [element]), (name,))


def _repeated_row(node: Node, scope: Scope) -> Query:
    match node.expressions:
        case [
            *row,
            syntax.NamedArgument(this=label, expression=count)
            | syntax.Operation(this="=", expressions=[label, count]),
        ] if row and label.name.lower() == "num_rows":
            values = [coercion.settled(bind_constant(value, scope, "repeat_row")) for value in row]
            rows = _rows(count, scope)
            return Query(projected(rows, values), tuple(f"column{at}" for at in range(len(row))))
    raise error_at(node, "repeat_row() takes one or more values, and then num_rows")


def _rows(count: Node, scope: Scope) -> Scan:
    return scan(scope.context.catalog.table_function("range", [python_constant(count, scope)], {}))


def with_ordinality(node: Node, query: Query, scope: Scope) -> Query:
    """A table function's rows, numbered from 1."""
    if type(node.this) is not syntax.Call:
        raise error_at(node, "WITH ORDINALITY applies only to a table function")
    if scope.context.catalog.macro(node.this.name, is_table=True):
        raise not_supported(node, "WITH ORDINALITY of a macro")
    return Query(numbered(query.plan)[0], (*query.names, "ordinality"))
