"""The parts of paths."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pelton.kernels.declarations.scalar import SCALARS, call
from pelton.kernels.functions.scalar.per_row import per_row
from pelton.planner.logical.expressions import FALSE, Coalesce, Expr, Literal
from pelton.planner.types import BOOLEAN, VARCHAR, SqlType
from pelton.planner.types.nested_types import list_of

_SEPARATORS = {"system": "/", "forward_slash": "/", "backslash": "\\"}
_PATH = [((VARCHAR,), VARCHAR), ((VARCHAR, VARCHAR), VARCHAR)]
_DEFAULTS = {VARCHAR: Literal("", VARCHAR), BOOLEAN: FALSE}


def _of_path(
    name: str, *overloads: tuple[tuple[SqlType, ...], SqlType], examples: Mapping[str, object]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare a function of a path as `per_row` does, except that an option that is NULL has its default."""

    def declare(body: Callable[..., Any]) -> Callable[..., Any]:
        def build(type: SqlType, path: Expr, *options: Expr) -> Expr:
            return call(body, [path, *[Coalesce((each, _DEFAULTS[each.type])) for each in options]], type)

        SCALARS.add(name, [(taken, partial(build, type)) for taken, type in overloads], body, examples)
        return per_row()(body)

    return declare


def _pieces(path: str, separators: str) -> list[str]:
    """Split a path into its names, with the separator between each two."""
    return re.split("([" + re.escape(_SEPARATORS.get(separators, "/\\")) + "])", path)


@_of_path(
    "parse_path",
    *[(parameters, list_of(VARCHAR)) for parameters, _ in _PATH],
    examples={"parse_path('/data/a.csv')": ["/", "data", "a.csv"]},
)
def path_parts(path: str, separators: str = "") -> list[str]:
    """The root and the names in a path. Both slashes separate, or `forward_slash`, `backslash` or
    `system`."""
    pieces = _pieces(path, separators)
    return [*([] if pieces[0] else pieces[1:2]), *filter(None, pieces[::2])]


@_of_path("parse_dirname", *_PATH, examples={"parse_dirname('data/2024/a.csv')": "data"})
def top_folder(path: str, separators: str = "") -> str:
    """The first folder in a path."""
    pieces = _pieces(path, separators)
    return pieces[0] or pieces[1] if len(pieces) > 1 else ""


@_of_path("parse_dirpath", *_PATH, examples={"parse_dirpath('data/2024/a.csv')": "data/2024"})
def folder_path(path: str, separators: str = "") -> str:
    """A path up to its last separator."""
    pieces = _pieces(path, separators)
    return path if len(path) == 1 < len(pieces) else "".join(pieces[:-2])


@_of_path(
    "parse_filename",
    *_PATH,
    ((VARCHAR, BOOLEAN), VARCHAR),
    ((VARCHAR, BOOLEAN, VARCHAR), VARCHAR),
    examples={"parse_filename('data/a.csv', true)": "a"},
)
def file_name(path: str, trims: bool | str = False, separators: str = "") -> str:
    """The last name in a path, without its extension if asked."""
    name = _pieces(path, trims if isinstance(trims, str) else separators)[-1]
    return name.rpartition(".")[0] if trims is True and "." in name else name
