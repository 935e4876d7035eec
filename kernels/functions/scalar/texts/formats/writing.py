"""The kernel that writes rows of values by a format's fields."""

import math

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import (
    F64,
    I64,
    I128,
    MAX_TEXT_BYTES,
    U8,
    U32,
    U64,
    Bools,
    Record,
    Texts,
)
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    fill_bytes,
    float_bits,
    leading_zeros,
    make_text,
    move_bytes,
    narrow,
    quotient,
    shift_right,
    wide,
)
from pelton.kernels.functions.scalar.casts.scanning import (
    INF,
    LOWER_CASE,
    MINUS,
    NAN,
    POINT,
    SPACE,
    ZERO,
    word,
)
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, UPPER_A, digit_of, write_digits, write_word
from pelton.kernels.functions.scalar.texts.formats.fields import (
    ABSENT,
    ALWAYS,
    CHARACTER,
    FLOAT,
    INTEGER,
    TEXT,
    TRUTH,
    WIDEST,
    Field,
)
from pelton.kernels.functions.scalar.texts.formats.floats import write_float
from pelton.kernels.functions.scalar.texts.scanning import after_characters, count_characters

DONE, NEEDS_HEAP, TOO_WIDE, NOT_ASCII, ZEROS_BEFORE_INFINITY, NO_PRECISION = range(6)

_LEFT, _CENTRE, _AFTER_SIGN, _COMMA, _D, _X, _OCTAL = b"<^=,dxo"
_TRUE, _FALSE = word("true"), word("false")
# The most that a number takes besides its precision: 309 digits, and a separator of four bytes to each three.
_NUMBER_BYTES = 768


class Progress(Record):
    """The kernel has written the rows before `done`, and lacks `wanted` bytes for the next."""

    done: int
    next: int
    end: int
    wanted: int


@helper
def _integer(columns: I64, place: int, row: int) -> int:
    """Each column is an address and a width, which is 1 for booleans."""
    values, width = columns[2 * place], columns[2 * place + 1]
    return (
        wide(I64(values)[row]) if width == 8 else I128(values)[row] if width == 16 else wide(U8(values)[row])
    )


@helper
def _given(columns: I64, place: int, row: int, otherwise: int) -> int:
    if place == ABSENT:
        return otherwise
    number = _integer(columns, place, row)
    return narrow(number) if -WIDEST <= number <= WIDEST else WIDEST + 1


@helper
def _word_size(letters: int) -> int:
    return 71 - leading_zeros(letters) >> 3


@helper
def _fill(space: U8, letters: int, count: int) -> None:
    if letters < 0x80:
        fill_bytes(space, letters, count)
    else:
        end = 0
        for _ in range(count):
            end = write_word(space, end, letters)


@helper
def _separated(space: U8, length: int, whole: int, separator: int) -> int:
    """Part the thousands of the first `whole` digits, and return the new length."""
    size = _word_size(separator)
    added = quotient(whole - 1, 3) * size
    move_bytes(space + (whole + added), space + whole, length - whole)
    shift = added
    while shift > 0:
        whole -= 3
        space[whole + shift], space[whole + shift + 1], space[whole + shift + 2] = (
            space[whole],
            space[whole + 1],
            space[whole + 2],
        )
        shift -= size
        write_word(space, whole + shift, separator)
    return length + added


@helper
def _write_integer(space: U8, number: int, field: Field, precision: int) -> int:
    kind = field.kind | LOWER_CASE
    if not field.kind or kind == _D:
        end = write_digits(space, 0, number, 1)
        end = _separated(space, end, end, field.separator) if field.separator else end
    else:
        size, bits = abs(number), 4 if kind == _X else 3 if kind == _OCTAL else 1
        end = max((128 - narrow(leading_zeros(size)) + bits - 1) // bits, 1)
        for at in range(end):
            digit = narrow(shift_right(size, bits * (end - 1 - at))) & (1 << bits) - 1
            space[at] = digit_of(digit, LOWER_A if kind == field.kind else UPPER_A)
    if precision <= end:
        return end
    move_bytes(space + (precision - end), space, end)
    fill_bytes(space, ZERO, precision - end)
    return precision


@helper
def _cut(number: int, field: Field) -> int:
    if field.bits == 0 or (field.bits == 64 and number >= 0):
        return number
    half = wide(field.is_signed) << field.bits - 1
    return (number + half & (wide(1) << field.bits) - 1) - half


@helper
def _padded(space: U8, length: int, prefix: int, missing: int, align: int, fill: int) -> int:
    """Add `missing` characters to what has been written, whose sign and base take `prefix` bytes."""
    size = _word_size(fill)
    before = 0 if align == _LEFT else missing >> 1 if align == _CENTRE else missing
    start = prefix if align == _AFTER_SIGN else 0
    if before:
        move_bytes(space + (start + before * size), space + start, length - start)
        _fill(space + start, fill, before)
    _fill(space + (length + before * size), fill, missing - before)
    return length + missing * size


@helper
def _write_field(
    space: U8, field: Field, columns: I64, row: int, width: int, precision: int, powers: U64
) -> tuple[int, int]:
    """Write one value, and return its length and a status."""
    values, align, fill, prefix, end = columns[2 * field.place], field.align, field.fill, 0, 0
    if width < 0:
        width, align, fill = -width, _LEFT, SPACE
    if field.style == TEXT:
        text = Texts(values)[row]
        end = len(text) if precision < 0 else after_characters(text, 0, precision)
        copy_bytes(space, text.data, end)
    elif field.style == TRUTH:
        end = write_word(space, 0, _TRUE if Bools(values)[row] else _FALSE)
        end = end if precision < 0 else min(end, precision)
    elif field.style == FLOAT:
        number = F64(values)[row]
        space[0] = sign = MINUS if float_bits(number) < 0 else field.sign
        prefix = int(sign != 0)
        if precision == 0 and not field.kind:
            return 0, NO_PRECISION
        if math.isfinite(number):
            is_alternate = field.alternate == ALWAYS or (field.alternate != 0 and number != 0)
            mark = _COMMA if field.separator == POINT else POINT
            end, whole = write_float(
                space + prefix, abs(number), field.kind, precision, is_alternate, mark, powers
            )
            end = prefix + (
                _separated(space + prefix, end, whole, field.separator) if field.separator else end
            )
        elif align == _AFTER_SIGN:
            return 0, ZEROS_BEFORE_INFINITY
        else:
            capitals = 0x202020 if field.kind and not field.kind & LOWER_CASE else 0
            end = write_word(space, prefix, (NAN if math.isnan(number) else INF) ^ capitals)
    else:
        integer = _cut(_integer(columns, field.place, row), field)
        if field.style == CHARACTER and not 0 <= integer < 0x80:
            return 0, NOT_ASCII
        space[0], end = narrow(integer), int(precision != 0)
        if field.style == INTEGER:
            space[0] = sign = MINUS if integer < 0 else field.sign
            prefix = int(sign != 0)
            if (
                field.kind
                and field.kind != _D
                and (field.alternate == ALWAYS or (field.alternate and integer != 0))
            ):
                prefix = write_word(space, prefix, ZERO if field.kind == _OCTAL else ZERO | field.kind << 8)
            if fill == ZERO and align == _AFTER_SIGN and field.kind in (0, _D) and not field.separator:
                return write_digits(space, prefix, integer, max(width - prefix, precision, 1)), DONE
            end = prefix + _write_integer(space + prefix, integer, field, precision)
    missing = 0
    if width:
        missing = width - (
            count_characters(space, end) if field.style == TEXT or field.separator >= 0x80 else end
        )
    return _padded(space, end, prefix, missing, align, fill) if missing > 0 else end, DONE


@kernel
def write_rows(
    first: Field,
    plain: U8,
    columns: I64,
    chosen: U32,
    count: int,
    powers: U64,
    progress: Progress,
    results: Texts,
) -> int:
    """Write the `chosen` rows, and return a status. The last field is the one with no style."""
    for index in range(progress.done, count):
        row, space, room, end, field = (
            chosen[index],
            U8(progress.next),
            progress.end - progress.next,
            0,
            first,
        )
        progress.done = index
        while True:
            width = _given(columns, field.width_place, row, field.width)
            precision = _given(columns, field.precision_place, row, field.precision)
            is_negative = width < 0 or (precision < 0 and field.precision_place != ABSENT)
            if max(width, precision) > WIDEST or (is_negative and not field.is_percent):
                return TOO_WIDE
            precision = max(precision, 0) if field.precision_place != ABSENT else precision
            length = field.plain_end - field.plain_start
            body = (
                len(Texts(columns[2 * field.place])[row])
                if field.style == TEXT
                else _NUMBER_BYTES + precision
            )
            wanted = end + length + body + 4 * abs(width)
            if wanted > min(room, MAX_TEXT_BYTES):
                progress.wanted = wanted
                return NEEDS_HEAP
            for at in range(0, length, 8):
                I64(space + (end + at))[0] = I64(plain + (field.plain_start + at))[0]
            end += length
            if not field.style:
                break
            length, status = _write_field(space + end, field, columns, row, width, precision, powers)
            if status:
                return status
            end, field = end + length, field + 1
        results[row] = make_text(space, end)
        progress.next += end
    return DONE
