"""The matcher's programs for patterns that differ from row to row.

A kernel makes the program of a pattern that is plain text. Any other is compiled once for each batch that has
it. One that is malformed, or that the matcher doesn't know, gives NULL, and so is left to RE2.
"""

from typing import Any

from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, make_text
from pelton.kernels.declarations.scalar import Space, arrow, call, native
from pelton.kernels.functions.scalar.regexes.patterns import ignores_case, of_glob, prepared
from pelton.kernels.functions.scalar.regexes.programs import FOLDING_LEADS, Header, table_of
from pelton.kernels.functions.scalar.regexes.syntax import program_of
from pelton.planner.errors import Error
from pelton.planner.logical.expressions import Coalesce, Expr, Literal
from pelton.planner.types import BLOB, BOOLEAN, VARCHAR

ANYWHERE, WHOLE, GLOB = "anywhere", "whole", "glob"
_BACKSLASH = ord("\\")
_HEADER_BYTES = Header.size


def program_for(known: str, manner: str) -> bytes | None:
    """The program for a pattern that has been prepared, or translated from a glob."""
    return program_of(rf"\A{known}\z" if manner == WHOLE else known)


def programs_of(pattern: Expr, options: Literal, manner: str) -> Expr:
    letters = str(options.value)
    folds = ignores_case(letters)
    special = b"" if "l" in letters else b"*?[\\" if manner == GLOB else b"*?[\\+.^$|(){"
    table = Literal(table_of(frozenset([*special, *FOLDING_LEADS * folds])), BLOB)
    flags = [Literal(flag, BOOLEAN) for flag in (manner != ANYWHERE, folds)]
    compiled = call(_programs, [pattern, options, Literal(manner, VARCHAR)], BLOB)
    return Coalesce((call(_plain_program, [pattern, table, *flags], BLOB), compiled))


def names_no_group(replacement: Expr) -> Expr:
    return call(_has_no_backslash, [replacement], BOOLEAN)


@native(partial=True, size=Space(_HEADER_BYTES, per_byte=1))
def _plain_program(space: U8, pattern: Text, special: Text, is_whole: bool, folds: bool) -> tuple[Text, bool]:
    """The program for a pattern that isn't empty, and has none of the bytes in the table `special`."""
    found = 0
    for position in range(len(pattern)):
        found |= special.data[pattern.data[position]]
    fill_bytes(space, 0, _HEADER_BYTES)
    header = Header(space)
    header.is_plain, header.is_anchored, header.folds, header.needle_size = 1, is_whole, folds, len(pattern)
    copy_bytes(space + _HEADER_BYTES, pattern.data, len(pattern))
    return make_text(space, _HEADER_BYTES + len(pattern)), found == 0 and len(pattern) > 0


@arrow(partial=True)
def _programs(patterns: Any, options: str, manner: str) -> Any:
    import pyarrow as pa

    def compiled(pattern: str) -> bytes | None:
        try:
            return program_for(of_glob(pattern) if manner == GLOB else prepared(pattern, options), manner)
        except Error:
            return None

    coded = patterns.dictionary_encode()
    found = pa.array(map(compiled, coded.dictionary.to_pylist()), pa.binary())
    return pa.DictionaryArray.from_arrays(coded.indices, found)


@native()
def _has_no_backslash(text: Text) -> bool:
    found = False
    for position in range(len(text)):
        found |= text.data[position] == _BACKSLASH
    return not found
