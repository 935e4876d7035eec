"""`*` and COLUMNS, which become one copy of their expression for each column that they match."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pelton.planner.binder.expression.constants import python_constant
from pelton.planner.binder.function.unnests import fields_of
from pelton.planner.binder.scope.scopes import Entry, Names, Scope
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import suggestion
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import are_alike, is_star, string_node
from pelton.planner.parser.tree import Node

_PATTERN_OPERATORS = ("~~", "!~~", "~~*", "!~~*", "~~~", "NOT")
_PATTERN_FUNCTIONS = ("regexp_full_match", "like_escape", "ilike_escape")


class Member(NamedTuple):
    """What a star stands for once. `groups` are its name, and then what a pattern captured of that."""

    node: Node
    name: str
    groups: Sequence[str] = ()
    is_replaced: bool = False


def expanded_item(item: Node, scope: Scope) -> list[tuple[Node, str | None]]:
    """The expressions of one item of a select list, each with its name unless that is its text."""
    node, alias = (item.this, item.alias) if type(item) is syntax.Alias else (item, None)
    if is_star(node):
        return [(member.node, alias or member.name) for member in _star(node, scope)]
    if star := _filtered_star(node):
        members = _passing(node, star, scope)
        return [(member.node, _aliased(item, alias, member) if alias else member.name) for member in members]
    return [
        (copy, alias if member is None else _aliased(item, alias, member) if alias else _named(copy, member))
        for copy, member in _copies(node, scope)
    ]


def expanded(node: Node, scope: Scope) -> list[Node]:
    """Expand the stars and COLUMNS of an expression in any clause but the select list."""
    if is_star(node):
        return [member.node for member in _star(node, scope)]
    return [copy for copy, _ in _copies(node, scope)]


def _named(copy: Node, member: Member) -> str | None:
    return None if member.is_replaced and copy is not member.node else member.name


def _aliased(item: Node, alias: str, member: Member) -> str:
    def captured(reference: re.Match[str]) -> str:
        if reference[1] == "\\":
            return reference[1]
        if not reference[1].isdecimal():
            raise error_at(item, "A backslash in the alias of COLUMNS must have a digit or another after it")
        groups = member.groups or [member.name]
        return groups[int(reference[1])] if int(reference[1]) < len(groups) else ""

    return re.sub(r"\\(.?)", captured, alias) or member.name


def _calls(node: Node, name: str) -> Iterator[Node]:
    """The outermost calls of `name`, outside subqueries."""

    def is_call(part: Node) -> bool:
        return type(part) is syntax.Call and part.name.lower() == name

    return filter(is_call, node.walk(prune=lambda part: is_call(part) or isinstance(part, syntax.Query)))


def _copy(node: Node) -> Node:
    """Copy a node, keeping its place in the statement for errors to point at."""
    return _beside(node.copy(), node)


def _copies(node: Node, scope: Scope) -> list[tuple[Node, Member | None]]:
    if not any(_calls(node, "columns")):
        return [(node, None)]
    node = _copy(node)
    for call in list(_calls(node, "unpack")):
        if call is node or not call.is_listed or len(call.expressions) != 1:
            raise error_at(call, "Columns can be unpacked only into a list of arguments")
        call.replace(*[_with_paths(part, scope.names) for part in expanded(call.expressions[0], scope)])
    calls = list(_calls(node, "columns"))
    if not calls:
        return [(node, None)]
    if not all(are_alike(call, calls[0]) for call in calls):
        raise error_at(node, "One expression can't have different COLUMNS")
    members = _columns(calls[0], scope)
    if calls[0] is node:
        return [(member.node, member) for member in members]
    copies: list[tuple[Node, Member | None]] = [(_copy(node), member) for member in members]
    for (copy, _), member in zip(copies, members, strict=True):
        for call in list(_calls(copy, "columns")):
            call.replace(member.node.copy())
    return copies


def _with_paths(node: Node, names: Names) -> Node:
    """Give an unpacked column its table's path, which shows before it in an output's name."""
    for known in node.find_all(syntax.Known):
        owners = (
            table for _, table in names.tables if Entry(known.this, known.args["value"]) in table.entries
        )
        known.path = next(owners, Names()).path
    return node


def _columns(call: Node, scope: Scope) -> list[Member]:
    if len(call.expressions) != 1:
        raise error_at(call, "COLUMNS takes one argument")
    (argument,) = call.expressions
    if is_star(argument):
        return _star(argument, scope)
    members = _star(_beside(syntax.Star(), call), scope)
    if isinstance(argument, syntax.Lambda):
        names = syntax.Call(this="list_value", expressions=[string_node(m.name) for m in members])
        argument = _beside(syntax.Call(this="list_filter", expressions=[names, argument.copy()]), call)
    elif argument.find(syntax.Star):  # Here a star is the list of its names.
        argument = _copy(argument)
        for star in list(argument.find_all(syntax.Star)):
            listed = [string_node(member.name) for member in _star(star, scope)]
            star.replace(syntax.Call(this="list_value", expressions=listed))
    chosen = python_constant(argument, scope, "COLUMNS")
    if isinstance(chosen, str):
        members = _matching(call, chosen, members)
    elif isinstance(chosen, list) and all(isinstance(name, str) for name in chosen):
        wanted = set(map(str.lower, chosen))
        if unknown := wanted.difference(member.name.lower() for member in members):
            raise error_at(call, f'Column "{min(unknown)}" of COLUMNS not found')
        members = [member for member in members if member.name.lower() in wanted]
    else:
        raise error_at(call, "COLUMNS takes *, a regular expression, a list of names or a lambda")
    if not members:
        raise error_at(call, "COLUMNS matches no column")
    return members


def _matching(node: Node, pattern: str, members: Sequence[Member]) -> list[Member]:
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise error_at(node, f"COLUMNS has a bad regular expression: {error}") from None
    found = [(member, search(member.name)) for member in members]
    return [member._replace(groups=[member.name, *match.groups("")]) for member, match in found if match]


def _beside(new: Node, node: Node) -> Node:
    new.parent = node.parent
    return new


def _filtered_star(node: Node) -> Node | None:
    """The star in `* LIKE 'a%'` and the like."""
    is_operator = type(node) is syntax.Operation and node.this in _PATTERN_OPERATORS
    if not is_operator and not (type(node) is syntax.Call and node.name.lower() in _PATTERN_FUNCTIONS):
        return None
    first: Node | None = next(iter(node.expressions), None)
    return first and (first if is_star(first) and node.this != "NOT" else _filtered_star(first))


def _passing(test: Node, star: Node, scope: Scope) -> list[Member]:
    if any(each.args.get("replace") or each.args.get("rename") for each in star.find_all(syntax.Star)):
        raise error_at(test, "A * with a pattern can't have REPLACE or RENAME")
    members: list[Member] = []
    for member in _star(star, scope):
        copy = _copy(test)
        place = _filtered_star(copy) or copy
        pattern = place.parent and place.parent.name == _PATTERN_FUNCTIONS[0] and place.parent.expressions[1]
        place.replace(string_node(member.name))
        if python_constant(copy, scope, "a pattern for *"):
            members += (pattern and _matching(test, pattern.name, [member])) or [member]
    if not members:
        raise error_at(test, "The pattern for * matches no column")
    return members


def _star(node: Node, scope: Scope) -> list[Member]:
    star = (
        node.this if type(node) is syntax.Column else node.expression if type(node) is syntax.Field else node
    )
    excluded, replaced, renamed = (part or () for part in take(star, "exclude", "replace", "rename"))
    names = scope.names
    entries = _everything(node, names) if star is node else _of_owner(node, scope)
    for column in excluded:
        if not any(_means(column, entry, names) for entry in entries):
            raise error_at(column, f'Column "{column.name}" of EXCLUDE not found in FROM')
    replacements = {each.alias.lower(): each.this for each in replaced}
    listed = [*map(render, excluded), *(r.alias for r in replaced), *(render(r.this) for r in renamed)]
    if len(set(map(str.lower, listed))) < len(listed):
        raise error_at(star, "A column can stand only once in EXCLUDE, REPLACE and RENAME")
    members, unused = [], {each.alias.lower(): each.alias for each in replaced}
    for entry in _left(entries, excluded, names):
        key = entry.name.lower()
        if key in unused:
            members.append(Member(replacements[key], unused.pop(key), is_replaced=True))
        elif key not in replacements:
            name = next((each.alias for each in renamed if _means(each.this, entry, names)), entry.name)
            members.append(Member(_beside(syntax.Known(this=entry.name, value=entry.value), star), name))
    if unused:
        raise error_at(star, f'Column "{min(unused.values())}" of REPLACE not found in FROM')
    return members


def _means(column: Node, entry: Entry, names: Names) -> bool:
    tables = names.tables_named(column.text("table"))
    is_owned = not column.args.get("table") or any(entry in table.entries for table in tables)
    return is_owned and column.name.lower() == entry.name.lower()


def _left(entries: Sequence[Entry], excluded: Sequence[Node], names: Names) -> list[Entry]:
    """Drop the excluded entries. Excluding one table's key of a USING join leaves the other's in place."""

    def is_excluded(entry: Entry) -> bool:
        return any(_means(column, entry, names) for column in excluded)

    left = [entry for entry in entries if not is_excluded(entry)]
    lost = {entry.name.lower() for entry in entries if is_excluded(entry)}
    if not lost or entries is not names.entries:
        return left
    every = [entry for _, table in names.tables for entry in table.entries]
    for place, entry in enumerate(every):
        if entry.name.lower() in lost and entry not in entries and not is_excluded(entry):
            lost.remove(entry.name.lower())
            left.insert(sum(earlier in left for earlier in every[:place]), entry)
    return left


def _everything(node: Node, names: Names) -> Sequence[Entry]:
    if not names.tables:
        raise error_at(node, "SELECT * needs a FROM clause")
    aliases = [f"{table.schema or 'main'}.{alias}" for alias, table in names.tables]
    for alias in {alias for alias in aliases if aliases.count(alias) > 1}:
        for entry in names.tables_named(alias)[0].entries:
            names.find(node, entry.name, alias)  # Raises if the tables can't be told apart.
    return names.entries


def _of_owner(node: Node, scope: Scope) -> Sequence[Entry]:
    """The columns of the table, or the fields of the struct, that comes before `.*`."""
    names, owner = scope.names, node.this
    if isinstance(node, syntax.Column):
        *path, table, _ = node.parts
        owners = [each.names for each in scope.outwards()]
        tables = next(filter(None, (each.tables_named(table.name) for each in owners)), [])
        if len(tables) > 1:
            raise error_at(table, f'The table name "{table.name}" is ambiguous')
        if tables:
            return tables[0].entries
        if not path and not any(each.find(node, table.name) for each in owners):
            nearest = suggestion(table.name, [alias for alias, _ in names.tables])
            raise error_at(table, f'Table "{table.name}" not found in FROM.{nearest}')
        owner = _beside(syntax.Column(this=table.copy(), table=path[-1].copy() if path else None), node)
    struct = scope.context.bind_expression(owner, scope)
    if not struct.type.is_struct:
        raise error_at(node, f".* takes a table or a struct, not a {struct.type}")
    return fields_of(struct, scope.context.catalog.functions)
