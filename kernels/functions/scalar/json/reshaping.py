"""Functions that search, tidy or sum up a whole document. They recurse, and so run in Python."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.json.extracting import minify
from pelton.kernels.functions.scalar.json.spelling import minified
from pelton.kernels.functions.scalar.json.trees import Number, parsed, per_document, written
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BOOLEAN, JSON, VARCHAR

_NUMBERS = {"UBIGINT", "BIGINT", "HUGEINT", "DOUBLE"}


@macro("json_contains", (ANY, ANY), examples={"""json_contains('{"a": [1, 2]}', '[2]')""": True})
def json_contains(haystack: Expr, needle: Expr) -> Expr:
    """Whether some value within the first has at least the keys and elements of the second."""
    return call(_contains, [minify(haystack), minify(needle)], BOOLEAN)


@per_document
def _contains(haystack: str, needle: str) -> bool:
    return _holds(parsed(haystack), parsed(needle))


def _holds(value: Any, needle: Any) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return _covers(value, needle) or any(_holds(part, needle) for part in parts)


def _covers(value: Any, needle: Any) -> bool:
    if isinstance(value, dict) and isinstance(needle, dict):
        return all(key in value and _covers(value[key], part) for key, part in needle.items())
    if isinstance(value, list) and isinstance(needle, list):
        return all(any(_covers(own, part) for own in value) for part in needle)
    return bool(value == needle)


@macro("json_normalize", (ANY,), examples={"""json_normalize('{"b": 1, "a": 2}')""": '{"a":2,"b":1}'})
def json_normalize(document: Expr) -> Expr:
    """The text without spaces, and with each object's keys in order."""
    return cast(minified(call(_normalize, [minify(document)], JSON)), VARCHAR)


@per_document
def _normalize(document: str) -> str:
    return written(_with_members(sorted, parsed(document)))


@macro("json_strip_nulls", (ANY,), examples={"""json_strip_nulls('[{"a": null}, null]')""": "[{},null]"})
def json_strip_nulls(document: Expr) -> Expr:
    """The document without the members of objects that are null."""
    return minified(call(_strip_nulls, [minify(document)], JSON))


@per_document
def _strip_nulls(document: str) -> str:
    return written(
        _with_members(lambda each: [key for key in each if each[key] is not None], parsed(document))
    )


def _with_members(chosen: Callable[[dict[str, Any]], list[str]], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_members(chosen, value[key]) for key in chosen(value)}
    return [_with_members(chosen, part) for part in value] if isinstance(value, list) else value


@macro(
    "json_structure", (ANY,), examples={"""json_structure('[{"a": 1}, {"a": 1.5}]')""": '[{"a":"DOUBLE"}]'}
)
def json_structure(document: Expr) -> Expr:
    """The types within, as `from_json` takes them. Elements that have no type in common are JSON."""
    return minified(call(_describe, [minify(document)], JSON))


@per_document
def _describe(document: str) -> str:
    return written(_structure([parsed(document)]))


def _structure(values: list[Any]) -> Any:
    present = [value for value in values if value is not None]
    kinds = set(map(_kind, present))
    if kinds == {"ARRAY"}:
        return [_structure([part for value in present for part in value])]
    if kinds == {"OBJECT"}:
        keys = dict.fromkeys(key for value in present for key in value)
        return {key: _structure([value.get(key) for value in present]) for key in keys} or "JSON"
    if len(kinds) > 1 and kinds <= _NUMBERS:
        return "DOUBLE" if "DOUBLE" in kinds else "HUGEINT"
    return "JSON" if len(kinds) > 1 else next(iter(kinds), "NULL")


def _kind(value: Any) -> str:
    if not isinstance(value, Number):
        return {dict: "OBJECT", list: "ARRAY", str: "VARCHAR", bool: "BOOLEAN"}[type(value)]
    if not value.lstrip(b"-").isdigit() or len(value) > 20 or not -(1 << 63) <= int(value) < 1 << 64:
        return "DOUBLE"
    return "BIGINT" if value.startswith(b"-") else "UBIGINT"
