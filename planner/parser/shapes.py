"""Making and recognising the small trees that special syntax is reduced to."""

from pelton.planner.parser import syntax
from pelton.planner.parser.tree import Node


def operation_node(symbol: str, *operands: Node) -> Node:
    return syntax.Operation(this=symbol, expressions=list(operands))


def call_node(name: str, *arguments: Node) -> Node:
    return syntax.Call(this=name, expressions=list(arguments))


def cast_node(operand: Node, type_name: str) -> Node:
    return syntax.Cast(this=operand, to=syntax.TypeName(this=type_name))


def string_node(text: str) -> Node:
    return syntax.Literal(this=text, is_string=True)


def number_node(number: int) -> Node:
    return syntax.Literal(this=str(number), is_string=False)


def everything_of(item: Node) -> Node:
    """Return the tree of `SELECT * FROM item`."""
    return syntax.Select(expressions=[syntax.Star()], from_=item)


def are_alike(one: object, other: object) -> bool:
    """Whether two nodes, or parts of nodes, are written the same but for the case of names."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(are_alike, one, other))
    if not isinstance(one, Node) or not isinstance(other, Node) or type(one) is not type(other):
        return one == other
    if type(one) in (syntax.Identifier, syntax.Call):
        return one.name.lower() == other.name.lower() and are_alike(one.expressions, other.expressions)
    return all(are_alike(one.args.get(key), other.args.get(key)) for key in one.args | other.args)


def is_star(node: Node) -> bool:
    kind = type(node)
    last = node.this if kind is syntax.Column else node.expression if kind is syntax.Field else node
    return type(last) is syntax.Star


def is_row(node: Node) -> bool:
    return type(node) is syntax.Tuple or (type(node) is syntax.Call and node.name.lower() == "row")


def holds_tables(node: Node) -> bool:
    """Whether a Subquery in FROM holds items of FROM, rather than a query."""
    inner = node.this
    if type(inner) is syntax.Subquery:
        return any(inner.args.get(name) for name in syntax.ITEM_PARTS) or holds_tables(inner)
    return type(inner) is syntax.Table


def unaliased(node: Node) -> Node:
    return node.this if type(node) is syntax.Alias else node


def unbracketed(node: Node) -> Node:
    while type(node) is syntax.Subquery:
        node = node.this
    return node
