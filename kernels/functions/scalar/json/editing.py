"""Setting and removing the value at a path of a JSON document."""

from typing import Any

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.json.extracting import minify
from pelton.kernels.functions.scalar.json.paths import AFTER_LAST, Step, steps_of
from pelton.kernels.functions.scalar.json.spelling import minified
from pelton.kernels.functions.scalar.json.trees import parsed, per_document, written
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import FALSE, TRUE, Expr
from pelton.planner.types import JSON, VARCHAR

_EDIT = (ANY, VARCHAR, ANY)


@macro("json_set", _EDIT, examples={"json_set('{}', '$.a.b', '1')": '{"a":{"b":1}}'})
def json_set(document: Expr, path: Expr, value: Expr) -> Expr:
    """The document with a JSON value at a path. Missing objects and arrays on the way are made."""
    return _edited(document, path, value, adds=TRUE, replaces=TRUE)


@macro("json_insert", _EDIT, examples={"json_insert('[1]', '$[#]', '2')": "[1,2]"})
def json_insert(document: Expr, path: Expr, value: Expr) -> Expr:
    """`json_set`, if nothing is at the path."""
    return _edited(document, path, value, adds=TRUE, replaces=FALSE)


@macro("json_replace", _EDIT, examples={"json_replace('[1]', '$[0]', '2')": "[2]"})
def json_replace(document: Expr, path: Expr, value: Expr) -> Expr:
    """`json_set`, if something is at the path."""
    return _edited(document, path, value, adds=FALSE, replaces=TRUE)


@macro("json_remove", (ANY, VARCHAR), examples={"json_remove('[1, 2]', '$[0]')": "[2]"})
def json_remove(document: Expr, path: Expr) -> Expr:
    """The document without the value at a path."""
    return minified(call(_remove, [minify(document), path], JSON))


def _edited(document: Expr, path: Expr, value: Expr, *, adds: Expr, replaces: Expr) -> Expr:
    return minified(call(_edit, [minify(document), path, minify(value), adds, replaces], JSON))


@per_document
def _edit(document: str, path: str, value: str, adds: bool, replaces: bool) -> str:
    root = [parsed(document)]
    holder, place, remaining = _descend(root, path)
    if not (adds if remaining else replaces):
        return document
    if remaining:
        _add(holder[place], remaining, parsed(value))
    else:
        holder[place] = parsed(value)
    return written(root[0])


@per_document
def _remove(document: str, path: str) -> str | None:
    root = [parsed(document)]
    holder, place, remaining = _descend(root, path)
    if not remaining:
        del holder[place]
    return written(root[0]) if root else None


def _descend(root: list[Any], path: str) -> tuple[Any, Any, list[Step]]:
    """What holds the deepest value on the path, its key or index there, and the steps that found nothing."""
    given = steps_of(path)
    steps = [step for step in given if isinstance(step, Step)]
    if len(steps) < len(given):
        raise DataError(f"The JSON path {path!r} has a wildcard, and so can't be changed")
    holder: Any = root
    place: Any = 0
    for depth, (key, index) in enumerate(steps):
        value = holder[place]
        if isinstance(value, dict) and key in value:
            holder, place = value, key
        elif isinstance(value, list) and -len(value) <= index < len(value):
            holder, place = value, index
        else:
            return holder, place, steps[depth:]
    return holder, place, []


def _add(parent: Any, steps: list[Step], value: Any) -> bool:
    """Add a value at the end of a path, and return whether it could be. An array grows only at its end."""
    step, *rest = steps
    if rest:
        child: Any = [] if rest[0].key is None else {}
        return _add(child, rest, value) and _add(parent, [step], child)
    if isinstance(parent, dict) and step.key is not None:
        parent[step.key] = value
    elif isinstance(parent, list) and step.place in (len(parent), AFTER_LAST):
        parent.append(value)
    else:
        return False
    return True
