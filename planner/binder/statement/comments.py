"""COMMENT ON."""

from pelton.planner.binder.scope.schemas import changed_name
from pelton.planner.binder.scope.scopes import Scope, position_of
from pelton.planner.binder.table.tables import bind_stored
from pelton.planner.errors import CatalogException
from pelton.planner.logical.statements import Comment
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node


def bind_comment(node: Node, scope: Scope) -> Comment:
    catalog, kind, column = scope.context.catalog, node.args["kind"].lower(), None
    name = changed_name(node.this, catalog, kind)
    if not catalog.holds(name, kind):
        raise error_at(node.this, f'The {kind} "{name}" was not found', CatalogException)
    if written := node.args.get("column"):
        names = bind_stored(node.this, name, scope)[0].names
        column = names[position_of(written, names)]
    return Comment(name, kind, column, node.args.get("text"))
