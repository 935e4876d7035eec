"""The matcher's programs for patterns that differ from row to row. Each distinct pattern is compiled once.

A pattern that is malformed, or that the matcher doesn't know, gives NULL, and so is left to RE2.
"""

from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.scalar import arrow, call, native
from pelton.kernels.functions.scalar.regexes.patterns import group_count, of_glob, prepared
from pelton.kernels.functions.scalar.regexes.programs import MOST_GROUPS, program_of
from pelton.planner.errors import Error
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, BOOLEAN, INTEGER, VARCHAR

ANYWHERE, WHOLE, GLOB = "anywhere", "whole", "glob"
_BACKSLASH = ord("\\")


def program_for(pattern: str, options: str, manner: str) -> bytes | None:
    known = of_glob(pattern) if manner == GLOB else prepared(pattern, options)
    return program_of(rf"\A{known}\z" if manner == WHOLE else known) if known else None


def programs_of(pattern: Expr, options: Literal, manner: str = ANYWHERE) -> Expr:
    return call(_programs, [pattern, options, Literal(manner, VARCHAR)], BLOB)


def has_group(pattern: Expr, options: Literal, group: Expr) -> Expr:
    return call(_is_group, [group, call(_group_counts, [pattern, options], INTEGER)], BOOLEAN)


def names_no_group(replacement: Expr) -> Expr:
    return call(_has_no_backslash, [replacement], BOOLEAN)


def _for_each(patterns: Any, describe: Callable[[str], object], type: str) -> Any:
    import pyarrow as pa

    def described(pattern: str) -> object:
        try:
            return describe(pattern)
        except Error:
            return None

    coded = patterns.dictionary_encode()
    found = pa.array(map(described, coded.dictionary.to_pylist()), type)
    return pa.DictionaryArray.from_arrays(coded.indices, found)


@arrow(partial=True)
def _programs(patterns: Any, options: str, manner: str) -> Any:
    return _for_each(patterns, lambda pattern: program_for(pattern, options, manner), "binary")


@arrow(partial=True)
def _group_counts(patterns: Any, options: str) -> Any:
    return _for_each(patterns, lambda pattern: group_count(prepared(pattern, options)), "int32")


@native()
def _is_group(group: int, count: int) -> bool:
    return 0 <= group <= min(count, MOST_GROUPS)


@native()
def _has_no_backslash(text: Text) -> bool:
    found = False
    for position in range(len(text)):
        found |= text.data[position] == _BACKSLASH
    return not found
