"""Joins columns of Arrow strings into lines of CSV or JSON. One kernel serves any number of columns."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, U8, Record, Text, Texts
from pelton.kernels.compiler.primitives import (
    address,
    compare_bytes,
    copy_bytes,
    make_text,
    match_mask,
    shift_right,
)
from pelton.kernels.formats.text.rows import CR, HASH, LF, NONE, TAB, Syntax

_APOSTROPHE, _COMMA, _SEMICOLON, _BAR = b"',;|"
_FORMULA_STARTS = (*b"=+-@", TAB, CR)
# What a cell may take beyond twice its bytes: two quotes and an apostrophe.
MOST_ADDED_BYTES = 3
_BLOCK = 32


class Strings(Record):
    """An Arrow string array from its row `first` on. `valid` is a bitmap, or 0. Its bytes end at `end`.

    One that `is_guarded` gets an apostrophe before what a spreadsheet would take for a formula.
    """

    valid: int
    offsets: int
    content: int
    end: int
    first: int
    is_quoted: int
    is_guarded: int


@helper
def _put(target: U8, text: Text) -> U8:
    if len(text) == 1:
        target[0] = text.head >> 32
    else:
        copy_bytes(target, text.data, len(text))
    return target + len(text)


@helper
def _needs_quotes(cell: U8, length: int, syntax: Syntax, null: Text, is_alone: bool) -> bool:
    """Whether a cell needs quotes, which also keep it from being read as NULL, a comment or single-quoted.

    A column that `is_alone` shows no delimiter, so any of the usual ones in a cell could be taken for it.
    """
    for start in range(0, length, _BLOCK):
        block = cell + start
        found = (
            match_mask(block, syntax.delimiter) | match_mask(block, syntax.quote) | match_mask(block, HASH)
        )
        if is_alone:
            for delimiter in (TAB, _COMMA, _SEMICOLON, _BAR):
                found |= match_mask(block, delimiter)
        if (found | match_mask(block, LF) | match_mask(block, CR)) & shift_right(
            -1, 64 - min(length - start, _BLOCK)
        ):
            return True
    is_null = length == len(null) and compare_bytes(cell, null.data, length) == 0
    return is_null or (length > 0 and cell[0] == _APOSTROPHE)


@helper
def _put_quoted(target: U8, text: Text, syntax: Syntax, is_formula: bool) -> U8:
    has_quotes = syntax.quote != NONE
    target[0], length = syntax.quote, int(has_quotes)
    target[length] = _APOSTROPHE
    length += is_formula
    for position in range(len(text)):
        byte = text.data[position]
        target[length] = syntax.escape
        length += has_quotes & ((byte == syntax.quote) | (byte == syntax.escape))
        target[length] = byte
        length += 1
    target[length] = syntax.quote
    return target + (length + has_quotes)


@kernel
def join_lines(columns: Strings, count: int, rows: int, syntax: Syntax, texts: Texts, start: U8) -> int:
    """Write lines and return their size. `texts` go before each column, after the last, and for NULL."""
    target, null = start, texts[count + 1]
    for row in range(rows):
        for at in range(count):
            column = columns + at
            target, place = _put(target, texts[at]), column.first + row
            if column.valid and not U8(column.valid)[place >> 3] >> (place & 7) & 1:
                target = _put(target, null)
                continue
            offset = I32(column.offsets)[place]
            source, length = U8(column.content + offset), I32(column.offsets)[place + 1] - offset
            # It is copied first, since only the target may be read beyond its end.
            if length <= _BLOCK and offset + _BLOCK <= column.end:
                copy_bytes(target, source, _BLOCK)
            else:
                copy_bytes(target, source, length)
            is_formula = column.is_guarded != 0 and length > 0 and target[0] in _FORMULA_STARTS
            if (
                is_formula
                or column.is_quoted
                or (syntax.quote != NONE and _needs_quotes(target, length, syntax, null, count == 1))
            ):
                target = _put_quoted(target, make_text(source, length), syntax, is_formula)
            else:
                target += length
        target = _put(target, texts[count])
    return address(target) - address(start)
