"""Reading all the parts of a syntax node, since an ignored clause would be a wrong answer."""

from typing import Any

from pelton.planner.parser.errors import not_supported
from pelton.planner.parser.tree import Node


def take(node: Node, *names: str) -> list[Any]:
    """The named parts of `node`, which must have no others."""
    parts = node.args
    for name, value in parts.items():
        if value and name not in names:
            raise not_supported(value if isinstance(value, Node) else node, name.strip("_").upper())
    return [parts.get(name) for name in names]
