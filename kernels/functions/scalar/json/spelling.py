"""JSON's strings and numbers, read and written in the one spelling that DuckDB gives them."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U64, Text
from pelton.kernels.compiler.primitives import (
    below_mask,
    copy_bytes,
    count_ones,
    float_bits,
    make_text,
    match_mask,
    trailing_zeros,
)
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.parse_numbers import parse_float
from pelton.kernels.functions.scalar.casts.scanning import (
    BACKSLASH,
    END,
    LOWER_CASE,
    MINUS,
    POINT,
    ZERO,
    byte_at,
    is_digit,
    word,
)
from pelton.kernels.functions.scalar.casts.shortest import powers_of_ten, shortest_digits
from pelton.kernels.functions.scalar.casts.writing import (
    UPPER_A,
    digit_of,
    insert_point,
    write_digits,
    write_word,
)
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    COLON,
    COMMA,
    OBJECT,
    OBJECT_END,
    QUOTE,
    SPACE,
    after_blanks,
    next_bytes,
    next_special,
    word_end,
)
from pelton.kernels.functions.scalar.texts.scanning import may_overread
from pelton.kernels.values.joining import append_text
from pelton.kernels.vectors.items import between
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import JSON, VARCHAR

_NUMBER_BYTES = 32
_E = ord("e")
_NAN, _INFINITY, _UNICODE_ESCAPE, _NO_FRACTION = word("NaN"), word("Infinity"), word("\\u00"), word(".0")
# The letters that stand for the control characters from 8 on, where 0 is for one that has none.
_FIRST_LETTERED, _LETTERS = 8, word("btn\0fr")


def minified(json: Expr) -> Expr:
    return call(minify_text, [json, powers_of_ten()], JSON)


def quoted(text: Expr) -> Expr:
    return call(quote, [text], JSON)


def unquoted(string: Expr) -> Expr:
    return call(unquote, [string], VARCHAR)


def spelled_double(number: Expr) -> Expr:
    return call(_spelled_double, [number, powers_of_ten()], JSON)


@helper
def _write_escaped(space: U8, end: int, byte: int) -> int:
    if byte >= SPACE:
        space[end] = BACKSLASH
        end += byte in (QUOTE, BACKSLASH)
        space[end] = byte
        return end + 1
    letter = _LETTERS >> 8 * (byte - _FIRST_LETTERED) & 0xFF if 0 <= byte - _FIRST_LETTERED < 6 else 0
    if letter:
        return write_word(space, end, BACKSLASH | letter << 8)
    digits = ZERO + (byte >> 4) | digit_of(byte & 15, UPPER_A) << 8
    return write_word(space, end, _UNICODE_ESCAPE | digits << 32)


@helper
def _quoted_size(text: Text) -> int:
    size, position = len(text) + 2, next_special(text, 0)
    while position < len(text):
        size, position = size + 1 + 4 * (text.data[position] < SPACE), next_special(text, position + 1)
    return size


@helper
def _write_plain(space: U8, end: int, text: Text, position: int) -> tuple[int, int]:
    """Copy the bytes up to the next special one. Returns the new end, and where that byte is."""
    special = next_special(text, position)
    return append_text(space, end, between(text, position, special)), special


@native(size=_quoted_size)
def quote(space: U8, text: Text) -> Text:
    space[0] = QUOTE
    end, position = _write_plain(space, 1, text, 0)
    while position < len(text):
        end, position = _write_plain(
            space, _write_escaped(space, end, text.data[position]), text, position + 1
        )
    space[end] = QUOTE
    return make_text(space, end + 1)


@helper
def unquoted_size(string: Text) -> int:
    """The room that a string's content needs, which is none unless it has escapes."""
    return 0 if next_special(string, 1) >= len(string) - 1 else len(string)


@native(size=unquoted_size)
def unquote(space: U8, string: Text) -> Text:
    if unquoted_size(string) == 0:
        return between(string, 1, len(string) - 1)
    position, end = 1, 0
    while position < len(string) - 1:
        spelled, count, position = next_bytes(string, position)
        for place in range(count):
            space[end + place] = spelled >> 8 * place
        end += count
    return make_text(space, end)


@helper
def _write_double(space: U8, start: int, number: float, powers: Text) -> int:
    """The fewest digits that read back, laid out as JavaScript does, but for a whole number's `.0`."""
    if math.isnan(number):
        return write_word(space, start, _NAN)
    space[start] = MINUS
    start += float_bits(number) < 0
    if math.isinf(number):
        return write_word(space, start, _INFINITY)
    digits = exponent = 0
    if number != 0:
        digits, exponent, _ = shortest_digits(abs(number), 53, -1074, U64(powers.data))
    end = write_digits(space, start, digits, 1)
    magnitude, decimals = exponent + end - start - 1, end - start - 1
    is_plain = -6 <= magnitude < 21
    if is_plain and exponent >= 0:
        return write_word(space, write_digits(space, end, 0, exponent), _NO_FRACTION)
    if is_plain:
        end = write_digits(space, start, digits, 1 - exponent) if magnitude < 0 else end
        return insert_point(space, end, -exponent)
    end = insert_point(space, end, decimals) if decimals else end
    return write_digits(
        space, write_word(space, end, _E | (MINUS << 8 if magnitude < 0 else 0)), magnitude, 1
    )


@native(size=Space(_NUMBER_BYTES))
def _spelled_double(space: U8, number: float, powers: Text) -> Text:
    return make_text(space, _write_double(space, 0, number, powers))


@native()
def is_whole(number: Text) -> bool:
    if 0 < len(number) <= 32 and may_overread(number.data + len(number)):
        digits = below_mask(number.data, ZERO + 10) & ~below_mask(number.data, ZERO)
        return trailing_zeros(~(digits | match_mask(number.data, MINUS))) >= len(number)
    whole = True
    for position in range(len(number)):
        whole &= is_digit(number.data[position]) or number.data[position] == MINUS
    return whole


@helper
def is_as_minified(value: Text) -> bool:
    """Whether a value is a word or a whole number that is surely in its one spelling."""
    first = byte_at(value, 0)
    return first not in (QUOTE, ARRAY, OBJECT, MINUS) and (not is_digit(first) or is_whole(value))


@helper
def _write_word(space: U8, end: int, written: Text, powers: Text) -> int:
    """Write a number in its one spelling. A word, or a number that a double can't hold, stays as written."""
    first = written.data[0] == MINUS
    if not is_whole(written) and is_digit(byte_at(written, first)):
        number, _ = parse_float(written, False)
        if math.isfinite(number):
            return _write_double(space, end, number, powers)
    skipped = first and len(written) == 2 and written.data[1] == ZERO
    copy_bytes(space + end, written.data + int(skipped), len(written) - skipped)
    return end + len(written) - skipped


@helper
def minified_size(json: Text, powers: Text) -> int:
    """A bound on the minified size. Only an exponent or an invalid control character more than doubles it."""
    size = 2 * len(json) + _NUMBER_BYTES
    for start in range(0, len(json), 32):
        block = json.data + start
        if start + 32 > len(json) and not may_overread(json.data + len(json)):
            return size + _NUMBER_BYTES * (len(json) - start)
        exponents = (match_mask(block, _E) | match_mask(block, _E & ~LOWER_CASE)) & (
            below_mask(block, ZERO + 10) << 1 | 1
        )
        size += _NUMBER_BYTES * count_ones(exponents) + 4 * count_ones(
            below_mask(block, SPACE) & ~below_mask(block, 0)
        )
    return size


@helper
def _without_blanks(space: U8, json: Text) -> int:
    """Minify JSON 32 bytes at a time, if it only has blanks to drop. Returns the length, or else END.

    Bit 32 of a mask carries into the next block.
    """
    end = within = after_digit = after_minus = after_comma = 0
    for start in range(0, len(json), 32):
        block, own = json.data + start, (1 << min(len(json) - start, 32)) - 1
        within = _running_parity(match_mask(block, QUOTE)) ^ -(within >> 31 & 1)
        outside, high = ~within & own, below_mask(block, 0)
        low = below_mask(block, SPACE) & ~high
        blanks = (low | match_mask(block, SPACE)) & outside
        after_digit = (below_mask(block, ZERO + 10) & ~below_mask(block, ZERO)) << 1 | after_digit >> 32
        after_minus = match_mask(block, MINUS) << 1 | after_minus >> 32
        # Adding carries each comma's bit past the blanks that follow it.
        after_comma = ((match_mask(block, COMMA) & outside) << 1 | after_comma >> 32) + blanks
        respelled = after_digit & (
            match_mask(block, POINT) | match_mask(block, _E) | match_mask(block, _E & ~LOWER_CASE)
        )
        respelled |= after_minus & match_mask(block, ZERO)
        respelled |= after_comma & (match_mask(block, ARRAY_END) | match_mask(block, OBJECT_END))
        if respelled & outside or (match_mask(block, BACKSLASH) | low & within) & own:
            return END
        kept = own & ~blanks
        while kept:
            first = trailing_zeros(kept)
            copy_bytes(space + end, block + first, 32)
            end += trailing_zeros(~(kept >> first))
            kept &= kept + (1 << first)
    return END if within >> (len(json) - 1 & 31) & 1 else end


@helper
def _running_parity(bits: int) -> int:
    """Bit i is set if an odd number of bits up to it are."""
    for shift in (1, 2, 4, 8, 16):
        bits ^= bits << shift
    return bits


@native(size=minified_size)
def minify_text(space: U8, json: Text, powers: Text) -> Text:
    end = _without_blanks(space, json) if len(json) and may_overread(json.data + len(json)) else END
    if end != END:
        return make_text(space, end)
    position, end = after_blanks(json, 0), 0
    while position < len(json):
        byte, after = json.data[position], position + 1
        if byte == QUOTE:
            space[end] = QUOTE
            end, position = _write_plain(space, end + 1, json, position + 1)
            while position < len(json) and json.data[position] != QUOTE:
                spelled, count, position = next_bytes(json, position)
                for place in range(count):
                    end = _write_escaped(space, end, spelled >> 8 * place & 0xFF)
                end, position = _write_plain(space, end, json, position)
            after = position + 1
        if byte in (QUOTE, COMMA, COLON, ARRAY, ARRAY_END, OBJECT, OBJECT_END):
            end -= byte in (ARRAY_END, OBJECT_END) and end > 0 and space[end - 1] == COMMA
            space[end] = byte
            end += 1
        else:
            after = word_end(json, position)
            end = _write_word(space, end, between(json, position, after), powers)
        position = after_blanks(json, after)
    return make_text(space, end)
