"""Patching one JSON document with another, and finding the patch between two."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.json.extracting import minify
from pelton.kernels.functions.scalar.json.spelling import minified
from pelton.kernels.functions.scalar.json.trees import parsed, per_document, written
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.planner.logical.expressions import Case, Expr, IsNull
from pelton.planner.types import JSON


def _folded(combine: Callable[..., Any], documents: Sequence[Expr]) -> Expr:
    def combined(first: Expr, second: Expr) -> Expr:
        return Case(((IsNull(first), second),), minified(call(combine, [first, second], JSON)))

    return reduce(combined, map(minify, documents))


def _are_objects(*values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)


@macro(
    "json_merge_patch",
    (ANY, ANY),
    examples={"""json_merge_patch('{"a": 1, "b": 2}', '{"a": null, "c": 3}')""": '{"b":2,"c":3}'},
    variadic=True,
)
def json_merge_patch(*documents: Expr) -> Expr:
    """The first, patched by each of the others as RFC 7396 describes."""
    return _folded(_patch, documents)


@per_document
def _patch(target: str, patch: str) -> str:
    """Apply a merge patch. Unlike the RFC, DuckDB keeps a patch's nulls if the whole target is no object."""
    return written(_patched(parsed(target), parsed(patch))) if target.startswith("{") else patch


def _patched(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    changed = {key: _patched(target.get(key), part) for key, part in patch.items() if part is not None}
    return {key: part for key, part in target.items() if key not in patch} | changed


@macro(
    "json_deep_merge",
    (ANY, ANY),
    examples={"""json_deep_merge('{"a": 1}', '{"a": null, "c": 3}')""": '{"a":1,"c":3}'},
    variadic=True,
)
def json_deep_merge(*documents: Expr) -> Expr:
    """As `json_merge_patch`, but a null leaves what was there."""
    return _folded(_merge, documents)


@per_document
def _merge(target: str, patch: str) -> str:
    return written(_merged(parsed(target), parsed(patch)))


def _merged(target: Any, patch: Any) -> Any:
    if not _are_objects(target, patch):
        return target if patch is None else patch
    changed = {key: _merged(target.get(key), part) for key, part in patch.items() if part is not None}
    return {key: part for key, part in target.items() if key not in changed} | changed


@macro(
    "json_merge_patch_diff",
    (ANY, ANY),
    examples={"""json_merge_patch_diff('{"a": 1, "b": 2}', '{"b": 2, "c": 3}')""": '{"a":null,"c":3}'},
)
def json_merge_patch_diff(before: Expr, after: Expr) -> Expr:
    """The patch by which `json_merge_patch` turns the first into the second."""
    return _folded(_compare, [before, after])


@per_document
def _compare(before: str, after: str) -> str:
    return written(_difference(parsed(before), parsed(after)))


def _difference(before: Any, after: Any) -> Any:
    if not _are_objects(before, after):
        return after
    changed = [key for key, part in after.items() if key not in before or before[key] != part]
    removed = dict.fromkeys(key for key in before if key not in after)
    return removed | {key: _difference(before.get(key), after[key]) for key in changed}
