r"""Casts between blobs and text, in which a byte that isn't plain ASCII is written \xAB."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.scanning import (
    BACKSLASH,
    NOT_CONVERTIBLE,
    SPACE,
    byte_at,
    hex_digit,
)
from pelton.kernels.functions.scalar.casts.writing import UPPER_A, digit_of
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BLOB, SqlType

_X, _TILDE, _APOSTROPHE, _QUOTE = b"x~'\""


def convert_blob(value: Expr, target: SqlType, lenient: bool) -> Expr:
    return call(_unescape if target is BLOB else _escape, [value], target, lenient=lenient)


@helper
def _is_plain(byte: int) -> bool:
    return SPACE <= byte <= _TILDE and byte not in (BACKSLASH, _APOSTROPHE, _QUOTE)


@helper
def _escaped_size(blob: Text) -> int:
    size = 0
    for position in range(len(blob)):
        size += 1 if _is_plain(blob.data[position]) else 4
    return size


@native(size=_escaped_size)
def _escape(space: U8, blob: Text) -> Text:
    end = 0
    for position in range(len(blob)):
        byte = blob.data[position]
        if _is_plain(byte):
            space[end] = byte
            end += 1
        else:
            space[end], space[end + 1] = BACKSLASH, _X
            space[end + 2], space[end + 3] = digit_of(byte >> 4, UPPER_A), digit_of(byte & 15, UPPER_A)
            end += 4
    return make_text(space, end)


@native(size=Space(per_byte=1), fails=NOT_CONVERTIBLE + r": write a backslash or a byte beyond ASCII as \xAB")
def _unescape(space: U8, text: Text) -> tuple[Text, bool]:
    position, end, ok = 0, 0, True
    while ok and position < len(text):
        byte = text.data[position]
        ok = byte < 0x80
        if byte == BACKSLASH:
            high, low = hex_digit(byte_at(text, position + 2)), hex_digit(byte_at(text, position + 3))
            ok = byte_at(text, position + 1) == _X and high < 16 and low < 16
            byte, position = high << 4 | low, position + 3
        space[end] = byte
        position, end = position + 1, end + 1
    return make_text(space, end), ok
