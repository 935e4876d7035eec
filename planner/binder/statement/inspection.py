"""What the catalog's listings need to know of the definitions that only the binder can read."""

from collections.abc import Sequence

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.query.queries import bind_query
from pelton.planner.binder.scope.schemas import beside
from pelton.planner.binder.scope.scopes import Context, Scope
from pelton.planner.binder.statement.declarations import checked_positions
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.table.tables import bind_stored
from pelton.planner.common.naming import unique_names
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import DataError, NotSupportedError, OperationalError, ProgrammingError
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.tables import Field, Table
from pelton.planner.parser import syntax
from pelton.planner.parser.tree import Node


@allowing_deep_nesting
def view_fields(name: str, catalog: Catalog) -> Sequence[Field] | None:
    """Return the columns of a view or a registered source, or None if it can't be bound now."""
    try:
        query, _ = bind_stored(syntax.Identifier(this=name), name, _scope(catalog))
    except (DataError, NotSupportedError, OperationalError, ProgrammingError):
        return None
    return list(map(Field, unique_names(query.names), (column.type for column in query.plan.columns)))


def named_positions(check: object, table: Table, catalog: Catalog) -> list[int]:
    """Return the positions of the columns that a CHECK names, or none if a macro of its has gone."""
    assert isinstance(check, Node)
    try:
        with beside(table.name, catalog):
            return checked_positions(check, table.fields, _scope(catalog))
    except ProgrammingError:
        return []


def text_of(definition: object) -> str | None:
    """Return a stored query or expression as SQL, or None if it can't be written."""
    if not isinstance(definition, Node):
        return None
    if any(map(_is_left_out, definition.walk())):
        return getattr(definition, "written", "") or None
    try:
        if isinstance(definition, syntax.Query):
            return render(syntax.Subquery(this=definition.copy()))[1:-1]
        return render(definition)
    except (NotSupportedError, ProgrammingError):
        return None


def _is_left_out(part: Node) -> bool:
    """Tell whether `render`, which is for the names of columns, would write another query than this."""
    if isinstance(part, syntax.Pivoting | syntax.Unpivoting | syntax.Sample | syntax.Describing):
        return True
    if isinstance(part, syntax.Join):
        return bool(part.side and part.kind)
    return any(
        part.args.get(key) for key in ("by_name", "is_percentage", "ordinality", "key", "materialized")
    )


def _scope(catalog: Catalog) -> Scope:
    return Scope(Context(catalog, {}, bind_query, bind_expression))
