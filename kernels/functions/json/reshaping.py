"""Functions that walk two documents together or sum one up. They recurse, and so run in Python."""

import json
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

from pelton.kernels.declare import arrow, call, macro
from pelton.kernels.functions.json.extracting import minify
from pelton.kernels.functions.json.spelling import minified
from pelton.kernels.functions.nested.common import ANY
from pelton.planner.errors import DataError
from pelton.planner.expressions import Case, Expr, IsNull
from pelton.planner.types import BOOLEAN, JSON

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBERS = {"UBIGINT", "BIGINT", "HUGEINT", "DOUBLE"}


class _Number(bytes):
    """As it is written, which is how DuckDB would write it."""


def _parsed(text: str) -> Any:
    def number(written: str) -> _Number:
        return _Number(written.encode())

    return json.loads(text, parse_int=number, parse_float=number, parse_constant=number)


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_written(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    return value.decode() if isinstance(value, _Number) else json.dumps(value)


def _for_each_row(compute: Callable[..., object], type: str, *columns: "pa.Array | str") -> "pa.Array":
    import pyarrow as pa

    texts = [
        [column] * len(columns[0]) if isinstance(column, str) else column.to_pylist() for column in columns
    ]
    try:
        results = [None if None in row else compute(*map(_parsed, row)) for row in zip(*texts, strict=True)]
    except (RecursionError, ValueError):
        raise DataError("The JSON is nested too deeply, or spells NaN or Infinity in another way") from None
    return pa.array(results, type)


@macro("json_contains", (ANY, ANY), examples={"""json_contains('{"a": [1, 2]}', '[2]')""": True})
def json_contains(haystack: Expr, needle: Expr) -> Expr:
    """Whether some value within the first has at least the keys and elements of the second."""
    return call(_contains, [minify(haystack), minify(needle)], BOOLEAN)


@arrow(can_fail=True)
def _contains(haystacks: "pa.Array", needles: "pa.Array | str") -> "pa.Array":
    return _for_each_row(_holds, "bool", haystacks, needles)


def _holds(value: Any, needle: Any) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return _covers(value, needle) or any(_holds(part, needle) for part in parts)


def _covers(value: Any, needle: Any) -> bool:
    if isinstance(value, dict) and isinstance(needle, dict):
        return all(key in value and _covers(value[key], part) for key, part in needle.items())
    if isinstance(value, list) and isinstance(needle, list):
        return all(any(_covers(own, part) for own in value) for part in needle)
    return bool(value == needle)


@macro(
    "json_merge_patch",
    (ANY, ANY),
    examples={"""json_merge_patch('{"a": 1, "b": 2}', '{"a": null, "c": 3}')""": '{"b":2,"c":3}'},
    variadic=True,
)
def json_merge_patch(*documents: Expr) -> Expr:
    """The first, patched by each of the others as RFC 7396 describes."""

    def patched(target: Expr, patch: Expr) -> Expr:
        return Case(((IsNull(target), patch),), minified(call(_merged, [target, patch], JSON)))

    return reduce(patched, map(minify, documents))


@arrow(can_fail=True)
def _merged(targets: "pa.Array", patches: "pa.Array | str") -> "pa.Array":
    return _for_each_row(lambda target, patch: _written(_patched(target, patch)), "string", targets, patches)


def _patched(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    changed = {key: _patched(target.get(key), part) for key, part in patch.items() if part is not None}
    return {key: part for key, part in target.items() if key not in patch} | changed


@macro(
    "json_structure", (ANY,), examples={"""json_structure('[{"a": 1}, {"a": 1.5}]')""": '[{"a":"DOUBLE"}]'}
)
def json_structure(document: Expr) -> Expr:
    """The types within, as `from_json` takes them. Elements that have no type in common are JSON."""
    return minified(call(_structures, [minify(document)], JSON))


@arrow(can_fail=True)
def _structures(documents: "pa.Array") -> "pa.Array":
    return _for_each_row(lambda value: _written(_structure([value])), "string", documents)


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
    if not isinstance(value, _Number):
        return {dict: "OBJECT", list: "ARRAY", str: "VARCHAR", bool: "BOOLEAN"}[type(value)]
    if not value.lstrip(b"-").isdigit() or len(value) > 20 or not -(1 << 63) <= int(value) < 1 << 64:
        return "DOUBLE"
    return "BIGINT" if value.startswith(b"-") else "UBIGINT"
