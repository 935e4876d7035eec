"""Traversal of frozen dataclass trees, written once for expressions and plans.

A node's fields are its only description. A child is any field value of the wanted class, alone or
inside tuples of any depth.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

Node = TypeVar("Node")
Child = TypeVar("Child")


def children(node: object, kind: type[Child]) -> list[Child]:
    """The instances of `kind` that `node`'s fields hold, in field order."""
    found: list[Child] = []
    _collect([getattr(node, name) for name in node.__match_args__], kind, found)  # type: ignore[attr-defined]
    return found


def map_children(node: Node, kind: type[Child], change: Callable[[Child], Child]) -> Node:
    """Return `node` with `change` applied to each child; the same object when nothing changed."""
    before = tuple([getattr(node, name) for name in node.__match_args__])  # type: ignore[attr-defined]
    after = _mapped(before, kind, change)
    return node if after is before else type(node)(*after)


def with_children(node: Node, kind: type[Child], old: list[Child], new: list[Child]) -> Node:
    """Put `new` in place of `node`'s children `old`, or return `node` itself if they are the same."""
    if all(map(operator.is_, old, new)):
        return node
    coming = iter(new)
    return map_children(node, kind, lambda _: next(coming))


def _collect(values: Any, kind: type[Child], found: list[Child]) -> None:
    for value in values:
        if isinstance(value, kind):
            found.append(value)
        elif type(value) is tuple:
            _collect(value, kind, found)


def _mapped(values: tuple[Any, ...], kind: type[Child], change: Callable[[Child], Child]) -> tuple[Any, ...]:
    result = []
    changed = False
    for value in values:
        new: Any = value
        if isinstance(value, kind):
            new = change(value)
        elif type(value) is tuple:
            new = _mapped(value, kind, change)
        changed = changed or new is not value
        result.append(new)
    return tuple(result) if changed else values
