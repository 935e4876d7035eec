"""The one table from physical nodes to the sources, operators and sinks that run them."""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from pelton.planner.common.collector import collector_paused
from pelton.planner.physical.pipelines import Node

Implementation = TypeVar("Implementation", bound=type)

_TABLE: dict[type[Node], Callable[[Any], Any]] = {}


def implements(*nodes: type[Node]) -> Callable[[Implementation], Implementation]:
    def enter(implementation: Implementation) -> Implementation:
        _TABLE.update(dict.fromkeys(nodes, implementation))
        return implementation

    return enter


def implement(node: Node) -> Any:
    """Make the source, operator or sink for a node. Its home is imported when a query first needs it."""
    if type(node) not in _TABLE:
        _import(node.home)
    return _TABLE[type(node)](node)


def _import(name: str) -> None:
    with collector_paused():
        module = importlib.import_module(f"pelton.operators.{name}")
        if hasattr(module, "__path__"):
            importlib.import_module(f"{module.__name__}.operator")
