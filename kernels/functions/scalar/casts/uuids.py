"""Casts between a UUID and its text or its bytes."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, I128, U8, U32, Text
from pelton.kernels.compiler.primitives import make_text, narrow, swap_bytes, wide
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.scanning import MINUS, NOT_CONVERTIBLE, hex_digit
from pelton.kernels.functions.scalar.casts.writing import eight_hex_digits
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BLOB, UUID, SqlType

_OPEN, _CLOSE = b"{}"
_DIGITS, _BYTES = 32, 16


def convert_uuid(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    if target is UUID:
        return call(_of_bytes if operand.type is BLOB else _parse_uuid, [operand], target, lenient=lenient)
    return call(_to_bytes if target is BLOB else format_uuid, [operand], target)


@helper
def _flipped(bits: int) -> int:
    return bits ^ wide(1) << 127


@native(size=Space(_DIGITS + 4))
def format_uuid(space: U8, uuid: int) -> Text:
    bits = _flipped(uuid)
    for at, start in enumerate((0, 9, 19, 28)):
        digits = eight_hex_digits(narrow(bits >> 96 - 32 * at) & 0xFFFFFFFF)
        I64(space + start)[0] = digits
        if at in (1, 2):
            space[start - 1], space[start + 4], U32(space + (start + 5))[0] = MINUS, MINUS, digits >> 32
    return make_text(space, _DIGITS + 4)


@native(size=Space(_BYTES))
def _to_bytes(space: U8, uuid: int) -> Text:
    I128(space)[0] = swap_bytes(_flipped(uuid))
    return make_text(space, _BYTES)


@native(fails=NOT_CONVERTIBLE)
def _parse_uuid(text: Text) -> tuple[int, bool]:
    braces = int(len(text) > 1 and text.data[0] == _OPEN and text.data[len(text) - 1] == _CLOSE)
    bits, count, ok = wide(0), 0, True
    for at in range(braces, len(text) - braces):
        if text.data[at] != MINUS:
            digit = hex_digit(text.data[at])
            bits, count, ok = bits << 4 | digit, count + 1, ok and digit < 16
    return _flipped(bits), ok and count == _DIGITS


@native(fails=NOT_CONVERTIBLE + ": expected 16 bytes")
def _of_bytes(blob: Text) -> tuple[int, bool]:
    bits = wide(0)
    for at in range(min(len(blob), _BYTES)):
        bits = bits << 8 | blob.data[at]
    return _flipped(bits), len(blob) == _BYTES
