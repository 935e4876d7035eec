"""Spells a row as a line of CSV, or of JSON."""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.kernels.declare import call, native
from pelton.kernels.functions.constants import integer
from pelton.kernels.functions.json.making import json_object
from pelton.kernels.functions.texts.joining import joined_bytes
from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import U8, Text
from pelton.kernels.native.primitives import compare_bytes, copy_bytes, make_text
from pelton.kernels.nested.building import retyped
from pelton.kernels.text_files.rows import CR, LF, NONE, TAB
from pelton.planner.coercion import cast
from pelton.planner.expressions import Coalesce, Expr, Literal
from pelton.planner.types import BOOLEAN, VARCHAR

_APOSTROPHE, _HASH = b"'#"
_FORMULA_STARTS = (*b"=+-@", TAB, CR)


class CsvStyle(NamedTuple):
    delimiter: str
    quote: str
    escape: str
    null: str
    line_end: str


class Cell(NamedTuple):
    """One that `is_guarded` gets an apostrophe before what a spreadsheet would take for a formula."""

    value: Expr
    is_quoted: bool = False
    is_guarded: bool = False


def csv_line(cells: Sequence[Cell], style: CsvStyle) -> Expr:
    marks = [integer(ord(mark) if mark else NONE) for mark in (style.delimiter, style.quote, style.escape)]
    pieces = []
    for at, (value, is_quoted, is_guarded) in enumerate(cells, 1):
        ending = style.line_end if at == len(cells) else style.delimiter
        texts = Literal(style.null, VARCHAR), Literal(ending, VARCHAR)
        switches = Literal(is_quoted, BOOLEAN), Literal(is_guarded, BOOLEAN)
        cell = call(_cell, [cast(value, VARCHAR), *texts, *marks, *switches], VARCHAR)
        pieces.append(Coalesce((cell, Literal(style.null + ending, VARCHAR))))
    return joined_bytes(pieces, VARCHAR)


def json_line(names: Sequence[str], values: Sequence[Expr]) -> Expr:
    pairs = (
        part for name, value in zip(names, values, strict=True) for part in (Literal(name, VARCHAR), value)
    )
    return joined_bytes([retyped(json_object(*pairs), VARCHAR), Literal("\n", VARCHAR)], VARCHAR)


@helper
def _cell_size(
    text: Text,
    null: Text,
    ending: Text,
    delimiter: int,
    quote: int,
    escape: int,
    is_quoted: bool,
    is_guarded: bool,
) -> int:
    return 2 * len(text) + len(ending) + 3


@native(size=_cell_size)
def _cell(
    space: U8,
    text: Text,
    null: Text,
    ending: Text,
    delimiter: int,
    quote: int,
    escape: int,
    is_quoted: bool,
    is_guarded: bool,
) -> Text:
    """Quotes also keep a text from being read as NULL, as a comment, or as being in single quotes."""
    data, length = text.data, 0
    is_formula = is_guarded and len(text) > 0 and data[0] in _FORMULA_STARTS
    is_quoted |= is_formula or (len(text) > 0 and data[0] == _APOSTROPHE)
    is_quoted |= text.head == null.head and compare_bytes(data, null.data, len(text)) == 0
    for position in range(len(text)):
        byte = data[position]
        is_quoted |= (byte == delimiter) | (byte == quote) | (byte == LF) | (byte == CR) | (byte == _HASH)
    is_quoted &= quote != NONE
    space[0] = quote
    length += is_quoted
    space[length] = _APOSTROPHE
    length += is_formula
    if is_quoted:
        for position in range(len(text)):
            space[length] = escape
            length += (data[position] == quote) | (data[position] == escape)
            space[length] = data[position]
            length += 1
        space[length] = quote
        length += 1
    else:
        copy_bytes(space + length, data, len(text))
        length += len(text)
    copy_bytes(space + length, ending.data, len(ending))
    return make_text(space, length + len(ending))
