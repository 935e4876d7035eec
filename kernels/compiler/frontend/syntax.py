"""Finds a function's syntax tree, and what its free names stand for."""

import ast
import builtins
import linecache
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from pelton.planner.errors import InternalException


def statements_of(function: Callable[..., Any]) -> list[ast.stmt]:
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    statements = _definitions(source).get((code.co_name, code.co_firstlineno))
    if statements is None:
        raise InternalException(
            f'The source of {code.co_name} is not in "{code.co_filename}". Has Pelton changed?'
        )
    return statements


def surroundings_of(function: Callable[..., Any]) -> Mapping[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return ChainMap({name: cell.cell_contents for name, cell in cells}, function.__globals__, vars(builtins))


@lru_cache(256)
def _definitions(source: str) -> dict[tuple[str, int], list[ast.stmt]]:
    """The body of each function in the source, by its name and first line."""
    found: dict[tuple[str, int], list[ast.stmt]] = {}
    pending: list[ast.AST] = [ast.parse(source)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0] if node.decorator_list else node
            found[node.name, first.lineno] = node.body
        pending += (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt))
    return found
