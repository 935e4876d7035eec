"""Resolving a column's name through the scopes around it."""

from dataclasses import replace
from typing import cast

from pelton.planner.binder.scope.collations import check_reach, collated, held_collation
from pelton.planner.binder.scope.members import has_members, member
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Alias, Entry, Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import Error, suggestion
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.nested import packed
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import call_node
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family

_OF_THE_SESSION = (
    "current_catalog",
    "current_role",
    "current_schema",
    "current_user",
    "session_user",
    "user",
)
# Functions that are called without brackets, unless a column has their name.
_BARE_CALLS = {
    "current_time": "get_current_time",
    "current_timestamp": "now",
    "localtime": "current_localtime",
    "localtimestamp": "current_localtimestamp",
    **{name: name for name in ("current_date", *_OF_THE_SESSION)},
}


def resolve(node: Node, scope: Scope) -> tuple[Entry | Alias, Scope]:
    """What a column node names, and the scope in which it was found.

    `a.b` is column b of table a, or else field b of whatever `a` names, which may be a table's whole row.
    """
    take(node, "this", "table", "db", "catalog")
    *path, last = cast(syntax.Column, node).parts
    if type(last) is not syntax.Identifier:
        raise not_supported(last)
    names = [part.name for part in (*path, last)]
    found = _named(node, names, scope)
    if found is None:
        raise _unknown(node, names[-1], ".".join(names[:-1]), scope)
    return found


def value_of(node: Node, found: Entry | Alias, owner: Scope) -> Expr:
    """The value of what `resolve` gave."""
    if isinstance(found, Entry):
        return usable(node, *found)
    inner = replace(owner, position=found.position, overriding=frozenset())
    value = owner.context.bind_expression(found.node, inner)
    if value.is_volatile:
        raise error_at(node, f'The alias "{node.name}" can\'t be reused, since its value would change')
    return value


def _named(node: Node, names: list[str], scope: Scope) -> tuple[Entry | Alias, Scope] | None:
    *path, name = names
    table = ".".join(path)
    for owner in scope.outwards():
        alias = None if table else owner.aliases.get(name.lower())
        if alias and name.lower() in owner.overriding:
            return alias, owner
        if entry := owner.names.find(node, name, table):
            return entry, owner
        if alias and alias.position < owner.position:
            return alias, owner
        # A struct hides an outer query's table, but a lambda's parameter doesn't.
        may_hide = len(path) == 1 and owner.names.tables
        if may_hide and (entry := owner.names.find(node, table)) and has_members(entry.value.type):
            break
    if not path:
        return _row(node, name, scope) or _bare_call(node, name, scope)
    if table.lower() == "alias" and (found := _alias(name, scope)):
        return found
    is_table = len(path) == 1 and not any(owner.names.find(node, table) for owner in scope.outwards())
    if is_table and any(owner.names.tables_named(table) for owner in scope.outwards()):
        return None
    whole = _named(node, path, scope)
    if whole is None:
        return _row(node, ".".join(names), scope)
    outer = value_of(node, *whole)
    value = member(node, outer, name, scope)
    if scope.context.provenance:
        scope.context.provenance.members[value] = outer, name
    return Entry(name, value), whole[1]


def _alias(name: str, scope: Scope) -> tuple[Alias, Scope] | None:
    """Resolve `alias.name`, which is a select alias even where a column has that name."""
    for owner in scope.outwards():
        if (alias := owner.aliases.get(name.lower())) and alias.position < owner.position:
            return alias, owner
    return None


def _row(node: Node, table: str, scope: Scope) -> tuple[Entry, Scope] | None:
    for owner in scope.outwards():
        for names in owner.names.tables_named(table):
            values = [usable(node, *entry) for entry in names.entries]
            row = packed(scope.context.catalog.functions, values, [entry.name for entry in names.entries])
            return Entry(table.rpartition(".")[2], collated(row, held_collation(values))), owner
    return None


def _bare_call(node: Node, name: str, scope: Scope) -> tuple[Entry, Scope] | None:
    function = _BARE_CALLS.get(name.lower())
    if function in _OF_THE_SESSION:
        return Entry(name, scope.context.bind_expression(call_node(function), scope)), scope
    return (Entry(name, called(node, function, [], scope)), scope) if function else None


def bare_name(node: Node) -> str | None:
    """The name in lower case, if `node` is a column without a table."""
    return node.name.lower() if type(node) is syntax.Column and not node.args.get("table") else None


def is_default(node: Node) -> bool:
    """Whether `node` is the word DEFAULT, in the place of a value."""
    return bare_name(node) == "default" and not node.this.args["quoted"]


def usable(node: Node, name: str, value: Expr) -> Expr:
    """Return `value`, or raise if it is a column of a type that Pelton can't read."""
    check_reach(node, value)
    if value.type.family is Family.UNSUPPORTED:
        raise not_supported(node, f'The type {value.type} of column "{name}"')
    return value


def _unknown(node: Node, name: str, table: str, scope: Scope) -> Error:
    scopes = list(scope.outwards())
    tables = [names for owner in scopes for names in owner.names.tables_named(table or name)]
    if table and not tables:
        known = [alias for owner in scopes for alias, _ in owner.names.tables]
        return error_at(node, f'Table "{table}" not found in FROM.{suggestion(table, known)}')
    if name.lower() == "rowid":
        return not_supported(
            node, "rowid, other than of a created table in which no UPDATE may have moved a row,"
        )
    if not table and name.lower() in scope.aliases:
        return error_at(node, f'The alias "{name}" can\'t be used before it is defined')
    known = [entry.name for names in tables or [owner.names for owner in scopes] for entry in names.entries]
    place = f' in "{table}"' if table else ""
    return error_at(node, f'Column "{name}" not found{place}.{suggestion(name, [*known, *scope.aliases])}')
