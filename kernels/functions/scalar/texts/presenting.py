"""Bars, and sizes in bytes."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import fill_bytes, make_text, quotient, wide
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.casts.numbers import whole_float_to_wide
from pelton.kernels.functions.scalar.casts.parse_numbers import parse_float
from pelton.kernels.functions.scalar.casts.scanning import (
    LOWER_CASE,
    MINUS,
    POINT,
    SPACE,
    ZERO,
    after_spaces,
    byte_at,
    is_digit,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.casts.writing import write_digits, write_word
from pelton.kernels.vectors.items import between
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, DOUBLE, UBIGINT, VARCHAR

_FULL_BLOCK, _BLOCK_BYTES, _WIDEST_BAR = word("█"), 3, 1000
_USUAL_WIDTH = Literal(80.0, DOUBLE)
_BYTES, _BYTE, _B, _IB, _E = map(word, ("bytes", "byte", "b", "ib", "e"))
_BINARY_LETTERS, _DECIMAL_LETTERS, _BINARY_UNIT, _DECIMAL_UNIT = map(word, ("KMGTP", "kMGTP", "iB", "B"))
_PREFIXES = tuple(map(word, ("kilo", "mega", "giga", "tera")))
_PREFIX_BYTES = 4


@macro("bar", (DOUBLE,) * 3, (DOUBLE,) * 4, examples={"bar(5, 0, 10, 5)": "██▌  "})
def bar(value: Expr, least: Expr, greatest: Expr, width: Expr = _USUAL_WIDTH) -> Expr:
    """A bar as long as the value is far from the second argument to the third, in 80 or that many columns."""
    return call(_bar, [value, least, greatest, width], VARCHAR)


@helper
def _bar_size(value: float, least: float, greatest: float, width: float) -> int:
    return _BLOCK_BYTES * (int(width) + 1) if 1 <= width <= _WIDEST_BAR else 0


@native(
    size=_bar_size, fails=f"The width of a bar must be from 1 to {_WIDEST_BAR}, and its length must be finite"
)
def _bar(space: U8, value: float, least: float, greatest: float, width: float) -> tuple[Text, bool]:
    length = (
        width if value >= greatest else width * (value - least) / (greatest - least) if value > least else 0.0
    )
    if math.isnan(greatest) or not value > least:
        length = 0.0
    if not (1 <= width <= _WIDEST_BAR and math.isfinite(length)):
        return make_text(space, 0), False
    eighths = int(min(length, width + 0.5) * 8)
    blocks = eighths + 7 >> 3
    for at in range(blocks):  # Each narrower block is the next code point.
        I64(space + _BLOCK_BYTES * at)[0] = _FULL_BLOCK + (max(8 * at + 8 - eighths, 0) << 16)
    spaces = max(int(width) - blocks, 0)
    fill_bytes(space + _BLOCK_BYTES * blocks, SPACE, spaces)
    return make_text(space, _BLOCK_BYTES * blocks + spaces), True


@native(
    "format_bytes formatreadablesize pg_size_pretty",
    ((BIGINT,), VARCHAR),
    examples={"format_bytes(1600)": "1.5 KiB"},
    size=Space(16),
)
def binary_size(space: U8, count: int) -> Text:
    """A number of bytes, in powers of 1,024."""
    return _size(space, count, 1024, _BINARY_LETTERS, _BINARY_UNIT)


@native(
    "formatreadabledecimalsize",
    ((BIGINT,), VARCHAR),
    examples={"formatReadableDecimalSize(1600)": "1.6 kB"},
    size=Space(16),
)
def decimal_size(space: U8, count: int) -> Text:
    """A number of bytes, in powers of 1,000."""
    return _size(space, count, 1000, _DECIMAL_LETTERS, _DECIMAL_UNIT)


@helper
def _size(space: U8, count: int, factor: int, letters: int, unit: int) -> Text:
    whole, rest, letter = count, 0, 0
    while letters and not -factor < whole < factor:
        above = quotient(whole, factor)
        whole, rest, letter, letters = above, abs(whole - above * factor), letters & 0xFF, letters >> 8
    space[0] = MINUS
    end = write_digits(space, int(count < 0), whole, 1)
    if letter:
        end = write_word(
            space, end, POINT | ZERO + rest * 10 // factor << 8 | SPACE << 16 | letter << 24 | unit << 32
        )
    else:
        end = write_word(space, end, SPACE | (_BYTE if abs(count) == 1 else _BYTES) << 8)
    return make_text(space, end)


@native(
    "parse_formatted_bytes",
    ((VARCHAR,), UBIGINT),
    examples={"parse_formatted_bytes('1.5 KiB')": 1536},
    fails="{0} is not a size, such as '2 MB' or '1.5 GiB', below 2 ** 64 bytes",
)
def parsed_size(text: Text) -> tuple[int, bool]:
    """The number of bytes that a number and a unit spell."""
    start = end = after_spaces(text, 0)
    while (
        is_digit(byte_at(text, end))
        or byte_at(text, end) in (POINT, MINUS)
        or byte_at(text, end) | LOWER_CASE == _E
    ):
        end += 1
    number, is_number = parse_float(between(text, start, end), False)
    count = number * _unit_bytes(text, after_spaces(text, end))
    if not (is_number and byte_at(text, start) != MINUS and 0 <= count < 2.0**64):
        return wide(0), False
    return whole_float_to_wide(count - count % 1)


@helper
def _unit_bytes(text: Text, start: int) -> float:
    """The bytes in the unit that the rest of a text names, or NaN."""
    letters, end = read_word(text, start)
    factor, decimal, binary = 1.0 if letters in (_B, _BYTE, _BYTES) else math.nan, 1.0, 1.0
    for prefix in _PREFIXES:
        decimal, binary = decimal * 1000, binary * 1024
        if letters & 0xFF == prefix & 0xFF and letters >> 8 in (0, _B, _IB):
            factor = binary if letters >> 8 == _IB else decimal
        elif letters & 0xFFFFFFFF == prefix and read_word(text, start + _PREFIX_BYTES)[0] in (_BYTE, _BYTES):
            factor = decimal
    return factor if after_spaces(text, end) == len(text) else math.nan
