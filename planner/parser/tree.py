"""What all the nodes of a syntax tree can do: hold their parts, know their parent, be searched and copied."""

from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

Found = TypeVar("Found", bound="Node")


class Node:
    """A syntax node. `args` has its parts by name, and those that are nodes, or lists of them, are children.

    A child is the part `arg_key` of its `parent`. `place` is an offset in the text, which is the `source` of
    the tree's root.
    """

    parent: "Node | None" = None
    arg_key: str | None = None
    source: str | None = None

    def __init__(self, place: int | None = None, /, **args: Any) -> None:
        self.place, self.args = place, args
        for key, value in args.items():
            if value and type(value) is not str:
                self._adopt(key, value)

    def __repr__(self) -> str:
        parts = (f"{key}={value!r}" for key, value in self.args.items() if value is not None)
        return f"{type(self).__name__}({', '.join(parts)})"

    @property
    def this(self) -> Any:
        return self.args.get("this")

    @property
    def expression(self) -> Any:
        return self.args.get("expression")

    @property
    def expressions(self) -> list[Any]:
        return self.args.get("expressions") or []

    @property
    def name(self) -> str:
        return self.text("this")

    @property
    def alias(self) -> str:
        alias: Node | None = self.args.get("alias")
        return alias.name if alias else ""

    def text(self, key: str) -> str:
        """The text of a part that is a string or a Leaf, and nothing for any other."""
        part = self.args.get(key)
        return part if isinstance(part, str) else part.this if isinstance(part, Leaf) else ""

    def set(self, key: str, value: Any) -> None:
        self.args[key] = value
        self._adopt(key, value)

    def append(self, key: str, child: "Node") -> None:
        self.args.setdefault(key, []).append(child)
        self._adopt(key, child)

    def replace(self, *nodes: "Node") -> None:
        """Put `nodes` in this one's place. Only a list has room for other than one."""
        assert self.parent and self.arg_key
        part = self.parent.args[self.arg_key]
        if isinstance(part, list):
            at = part.index(self)
            self.parent.set(self.arg_key, [*part[:at], *nodes, *part[at + 1 :]])
        else:
            self.parent.set(self.arg_key, *nodes)

    @property
    def is_listed(self) -> bool:
        """Whether it stands in a list of its parent's."""
        return bool(self.parent and self.arg_key and isinstance(self.parent.args[self.arg_key], list))

    def lineage(self) -> Iterator["Node"]:
        """This node, its parent, and so on up to the root."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def find_ancestor(self, kind: type[Found]) -> Found | None:
        return next((node for node in self.lineage() if node is not self and isinstance(node, kind)), None)

    def walk(self, prune: Callable[["Node"], bool] | None = None) -> Iterator["Node"]:
        """This node and those below it, each before its children, but nothing below one that is pruned."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if prune and prune(node):
                continue
            for part in reversed(node.args.values()):
                if isinstance(part, Node):
                    pending.append(part)
                elif type(part) is list:
                    pending += reversed(part)

    def find_all(self, kind: type[Found]) -> Iterator[Found]:
        return (node for node in self.walk() if isinstance(node, kind))

    def find(self, kind: type[Found]) -> Found | None:
        return next(self.find_all(kind), None)

    def copy(self) -> "Node":
        """A copy of the whole subtree, which has no parent."""
        return self.transform(lambda node: node)

    def transform(self, change: Callable[["Node"], "Node"]) -> "Node":
        """A copy, but that any other node which `change` gives for one takes its place, as it is."""
        pending: list[Node] = []

        def changed(node: Node) -> Node:
            if (new := change(node)) is node:
                pending.append(new := node._shallow_copy())
            return new

        root = changed(self)
        while pending:  # A long chain of unions is too deep for recursion.
            node = pending.pop()
            for key, part in node.args.items():
                if isinstance(part, Node):
                    node.set(key, changed(part))
                elif type(part) is list:
                    node.set(key, [changed(child) for child in part])
        return root

    def _shallow_copy(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), args=dict(self.args), parent=None, arg_key=None)
        return copy

    def _adopt(self, key: str, part: Any) -> None:
        if isinstance(part, Node):
            part.parent, part.arg_key = self, key
        elif type(part) is list:
            for child in part:
                child.parent, child.arg_key = self, key


class Leaf(Node):
    """A node whose `this` is the text of one token."""
