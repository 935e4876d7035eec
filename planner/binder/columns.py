"""Resolving a column's name through the scopes around it."""

from sqlglot import exp

from pelton.planner.binder.scopes import Alias, Entry, Scope
from pelton.planner.binder.syntax import Node, error_at, not_supported, take
from pelton.planner.errors import Error, suggestion
from pelton.planner.expressions import Expr
from pelton.planner.types import Family

SCHEMAS = frozenset(["main", "memory", "temp"])


def resolve(node: Node, scope: Scope) -> tuple[Entry | Alias, Scope]:
    """What a column node names, and the scope in which it was found."""
    name, table = column_parts(node)
    key = name.lower()
    for owner in scope.outwards():
        alias = None if table else owner.aliases.get(key)
        if alias and key in owner.overriding:
            return alias, owner
        if entry := owner.names.find(node, name, table):
            return entry, owner
        if alias and alias.position < owner.position:
            return alias, owner
    raise _unknown(node, name, table, scope)


def column_parts(node: Node) -> tuple[str, str]:
    """A column node's name, and its table's or nothing."""
    name, table, *schemas = take(node, "this", "table", "db", "catalog")
    if type(name) is not exp.Identifier:
        raise not_supported(name)
    for schema in schemas:
        if schema and schema.name.lower() not in SCHEMAS:
            raise error_at(node, f'Schema "{schema.name}" not found')
    return name.this, table.name if table else ""


def bare_name(node: Node) -> str | None:
    """The name in lower case, if `node` is a column without a table."""
    return node.name.lower() if type(node) is exp.Column and not node.args.get("table") else None


def usable(node: Node, name: str, value: Expr) -> Expr:
    """`value`, unless it is a column of a type that Pelton can't read."""
    if value.type.family is Family.UNSUPPORTED:
        raise not_supported(node, f'The type {value.type} of column "{name}"')
    return value


def _unknown(node: Node, name: str, table: str, scope: Scope) -> Error:
    scopes = list(scope.outwards())
    tables = [names for owner in scopes for names in owner.names.tables_named(table or name)]
    if table and not tables:
        if any(owner.names.find(node, table) for owner in scopes):
            return not_supported(node, "A struct field")
        known = [alias for owner in scopes for alias, _ in owner.names.tables]
        return error_at(node, f'Table "{table}" not found in FROM.{suggestion(table, known)}')
    if not table and tables:
        return not_supported(node, "A table used as a value")
    if not table and name.lower() in scope.aliases:
        return error_at(node, f'The alias "{name}" can\'t be used before it is defined')
    known = [entry.name for names in tables or [owner.names for owner in scopes] for entry in names.entries]
    place = f' in "{table}"' if table else ""
    return error_at(node, f'Column "{name}" not found{place}.{suggestion(name, [*known, *scope.aliases])}')
