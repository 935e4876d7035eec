"""Lists, structs and maps that are written out. Each rule starts after the opening bracket."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.names import name
from pelton.planner.parser.shapes import call_node, string_node
from pelton.planner.parser.tree import Node


def list_value(cursor: Cursor) -> Node:
    if cursor.accept("]"):
        return call_node("list_value")
    first = cursor.expression()
    if cursor.accept("FOR"):
        return _comprehension(cursor, first)
    if cursor.word != "]":
        cursor.expect(",")
    return call_node("list_value", first, *cursor.listed_until("]", Cursor.expression))


def struct_value(cursor: Cursor) -> Node:
    return call_node("struct_pack", *cursor.listed_until("}", _field))


def map_value(cursor: Cursor) -> Node:
    entries = cursor.listed_until("}", _entry)
    return call_node("map", *[call_node("list_value", *[entry[at] for entry in entries]) for at in (0, 1)])


def _field(cursor: Cursor) -> Node:
    label = name(cursor)
    cursor.expect(":")
    return syntax.NamedArgument(this=label, expression=cursor.expression())


def _entry(cursor: Cursor) -> tuple[Node, Node]:
    key = cursor.expression()
    cursor.expect(":")
    return key, cursor.expression()


def _comprehension(cursor: Cursor, result: Node) -> Node:
    names, source = cursor.listed_until("IN", name), cursor.expression()
    condition = cursor.expression() if cursor.accept("IF") else None
    cursor.expect("]")
    if condition is None:
        return call_node("list_apply", source, syntax.Lambda(this=result, expressions=names))
    # As in DuckDB, the result is computed even where the condition fails, and positions are the source's.
    both = [
        syntax.NamedArgument(this=syntax.Identifier(this=label), expression=value)
        for label, value in (("filter", condition), ("result", result))
    ]
    pairing = syntax.Lambda(this=call_node("struct_pack", *both), expressions=names)
    kept = call_node("list_filter", call_node("list_apply", source, pairing), _reading("filter"))
    return call_node("list_apply", kept, _reading("result"))


def _reading(label: str) -> Node:
    parameter = syntax.Identifier(this="elem")
    field = call_node("struct_extract", syntax.Column(this=parameter.copy()), string_node(label))
    return syntax.Lambda(this=field, expressions=[parameter])
