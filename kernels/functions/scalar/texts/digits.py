"""Numbers and bytes as the digits of other bases, and back."""

from collections.abc import Callable

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, LOW_BITS, U8, U16, Text
from pelton.kernels.compiler.primitives import (
    leading_zeros,
    make_text,
    narrow,
    shift_right,
    wrapping_multiply,
)
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import ZERO, hex_digit
from pelton.kernels.functions.scalar.casts.writing import UPPER_A, digit_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.unsigned_words import other_sign
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, BLOB, HUGEINT, INTEGER, UBIGINT, UHUGEINT, VARCHAR

_SPELT = [(type,) for type in (BIGINT, UBIGINT, HUGEINT, UHUGEINT, VARCHAR)]
_BASE64 = Literal(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", BLOB)
_BASE64_VALUES = Literal(bytes(bytes(_BASE64.value).find(byte) & 0xFF for byte in range(256)), BLOB)  # type: ignore[arg-type]
_EQUALS = ord("=")
_MOST_DIGITS = 64
# A byte times this has each of its bits, from the highest, at the top of a byte.
_BIT_SPREADER = 0x8040201008040201 - (1 << 64)
_NO_PADDING = integer(0)


@macro("hex to_hex", *_SPELT, (BLOB,), examples={"hex(255)": "FF", "hex('Az')": "417A"})
def hexadecimal(value: Expr) -> Expr:
    """A number's bits, or the bytes of a text or a blob, in hexadecimal."""
    return _spelt(value, 4)


@macro("bin to_binary", *_SPELT, examples={"bin(5)": "101"})
def binary(value: Expr) -> Expr:
    """A number's bits, or the bytes of a text, in binary."""
    return _spelt(value, 1)


@macro("unhex from_hex", (VARCHAR,), examples={"unhex('417a')": b"Az"})
def of_hexadecimal(digits: Expr) -> Expr:
    """The bytes that hexadecimal digits spell."""
    return call(_bytes_of_digits, [digits, integer(4)], BLOB)


@macro("unbin from_binary", (VARCHAR,), examples={"unbin('1000001')": b"A"})
def of_binary(digits: Expr) -> Expr:
    """The bytes that binary digits spell."""
    return call(_bytes_of_digits, [digits, integer(1)], BLOB)


@macro("to_base", (BIGINT, INTEGER), (BIGINT, INTEGER, INTEGER), examples={"to_base(255, 16, 4)": "00FF"})
def to_base(number: Expr, base: Expr, least: Expr = _NO_PADDING) -> Expr:
    """A number that isn't negative in a base from 2 to 36, padded with zeros to a number of digits."""
    return call(_in_base, [number, base, least], VARCHAR)


@macro("to_base64 base64", (BLOB,), examples={"to_base64('Az')": "QXo="})
def to_base64(blob: Expr) -> Expr:
    """A blob in Base64."""
    return call(_to_base64, [blob, _BASE64], VARCHAR)


@macro("from_base64", (VARCHAR,), examples={"from_base64('QXo=')": b"Az"})
def from_base64(text: Expr) -> Expr:
    """The blob that Base64 spells."""
    return call(_from_base64, [text, _BASE64_VALUES], BLOB)


def _spelt(value: Expr, bits: int) -> Expr:
    body: Callable[..., Text] = _digits_of_bytes if value.type.is_text else _digits_of_number
    return call(body, [other_sign(value) if value.type is UHUGEINT else value, integer(bits)], VARCHAR)


@helper
def _number_size(number: int, bits: int) -> int:
    return 128 // bits


@native(size=_number_size)
def _digits_of_number(space: U8, number: int, bits: int) -> Text:
    width = narrow(leading_zeros(number ^ number) - leading_zeros(number))
    count = max((width + bits - 1) // bits, 1)
    for at in range(count):
        space[at] = digit_of(narrow(shift_right(number, bits * (count - 1 - at))) & (1 << bits) - 1, UPPER_A)
    return make_text(space, count)


@helper
def _digits_size(text: Text, bits: int) -> int:
    return len(text) * (8 // bits)


@native(size=_digits_size)
def _digits_of_bytes(space: U8, text: Text, bits: int) -> Text:
    for at in range(len(text)):
        byte = text.data[at]
        if bits == 1:
            I64(space)[at] = (
                shift_right(wrapping_multiply(byte, _BIT_SPREADER), 7) & LOW_BITS | ZERO * LOW_BITS
            )
        else:
            pair = byte >> 4 | (byte & 15) << 8
            U16(space)[at] = pair + 0x3030 + (UPPER_A - ZERO - 10) * (pair + 0x0606 >> 4 & 0x0101)
    return make_text(space, _digits_size(text, bits))


@helper
def _bytes_size(digits: Text, bits: int) -> int:
    return len(digits) * bits + 7 >> 3


@native(size=_bytes_size, fails="{0} has a character that is not a digit of its base")
def _bytes_of_digits(space: U8, digits: Text, bits: int) -> tuple[Text, bool]:
    size, start, ok = _bytes_size(digits, bits), 0, True
    for at in range(size):
        end, byte = len(digits) - (size - 1 - at) * (8 if bits == 1 else 2), 0
        if end - start == 8:
            eight = I64(digits.data + start)[0] ^ ZERO * LOW_BITS
            byte, ok = wrapping_multiply(eight, _BIT_SPREADER) >> 56, ok & (eight & ~LOW_BITS == 0)
        else:
            for place in range(start, end):
                digit = hex_digit(digits.data[place])
                byte, ok = byte << bits | digit, ok & (digit < 1 << bits)
        space[at], start = byte, end
    return make_text(space, size), ok


@native(size=Space(_MOST_DIGITS), fails="{0} can't be written in base {1} with at least {2} digits")
def _in_base(space: U8, number: int, base: int, least: int) -> tuple[Text, bool]:
    start, ok = _MOST_DIGITS, number >= 0 and 2 <= base <= 36 and 0 <= least <= _MOST_DIGITS
    while ok and (number > 0 or _MOST_DIGITS - start < max(least, 1)):
        start -= 1
        space[start], number = digit_of(number % base, UPPER_A), number // base
    return make_text(space + start, _MOST_DIGITS - start), ok


@helper
def _base64_size(blob: Text, alphabet: Text) -> int:
    return (len(blob) + 2) // 3 * 4


@native(size=_base64_size)
def _to_base64(space: U8, blob: Text, alphabet: Text) -> Text:
    for first in range(0, len(blob), 3):
        count, bits = min(len(blob) - first, 3), 0
        for at in range(count):
            bits |= blob.data[first + at] << 16 - 8 * at
        for at in range(4):
            space[first // 3 * 4 + at] = alphabet.data[bits >> 18 - 6 * at & 63] if at <= count else _EQUALS
    return make_text(space, _base64_size(blob, alphabet))


@native(size=Space(per_byte=1), fails="{0} is not Base64")
def _from_base64(space: U8, text: Text, values: Text) -> tuple[Text, bool]:
    count, bits, end, ok = len(text), 0, 0, len(text) & 3 == 0
    while count > max(len(text) - 2, 0) and text.data[count - 1] == _EQUALS:
        count -= 1
    for at in range(count):
        value = values.data[text.data[at]]
        bits, ok = (bits << 6 | value) & 0xFFF, ok and value < 64
        if at & 3:
            space[end] = bits >> 6 - 2 * (at & 3)
            end += 1
    return make_text(space, end), ok
