"""ATTACH of an external database, and INSERT into one of its tables."""

from collections.abc import Mapping

from pelton.planner.binder.scope.columns import is_default
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.building import projected
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.statements import Action, AttachExternal, Change, Query
from pelton.planner.logical.tables import Table
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

_TYPES = {"sqlite": "sqlite", "sqlite3": "sqlite", "postgres": "postgres", "postgresql": "postgres"}


def bind_external_attach(node: Node, name: str, given: Mapping[str, object]) -> AttachExternal:
    options = dict(given)
    written = str(options.pop("type"))
    if (type := _TYPES.get(written.lower())) is None:
        raise not_supported(node, f"A database of TYPE {written}")
    if type == "postgres" and not node.name:
        raise error_at(node, "A PostgreSQL database needs a name: ATTACH '...' AS name")
    replace, if_not_exists = node.args["replace"], node.args["if_not_exists"]
    return AttachExternal(
        name, type, node.args["path"], options, replace and not if_not_exists, if_not_exists
    )


def check_external_change(node: Node, table: Table) -> None:
    """Refuse all but a plain INSERT or COPY."""
    kind = node.args["kind"] if type(node) in (syntax.Changing, syntax.Loading) else "ALTER"
    if kind not in ("INSERT", "COPY"):
        raise not_supported(node, f'{kind} of "{table.name}", which is in another database,')
    if node.args.get("conflict") or node.args.get("returning"):
        raise not_supported(
            node, f'ON CONFLICT or RETURNING with "{table.name}", which is in another database,'
        )


def external_insertion(node: Node, table: Table, rows: Plan, given: Mapping[int, Expr]) -> Change:
    """Insert only the columns that are given values, so that the other database fills in its defaults."""
    values, written = dict(given), node.args.get("query")
    if type(written) is syntax.Values:
        for at, *cells in zip(given, *(row.expressions for row in written.expressions), strict=True):
            if all(map(is_default, cells)):
                del values[at]
            elif any(map(is_default, cells)):
                raise not_supported(node, "In another database, DEFAULT for only some of a column's rows")
    if not values:
        raise NotImplementedException("In another database, a row of nothing but defaults is not supported")
    positions = tuple(values)
    names = tuple(table.fields[at].name for at in positions)
    query = Query(projected(rows, list(values.values())), names, table)
    return Change(query, (Action("INSERT", positions),), positions)
