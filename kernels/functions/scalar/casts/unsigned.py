"""Casts to and from UHUGEINT. Those of other exact numbers go by way of HUGEINT."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import c_math, make_text, narrow, shift_right, wide
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.numbers import (
    OUT_OF_RANGE,
    to_double,
    unchanged,
    whole_float_to_wide,
)
from pelton.kernels.functions.scalar.casts.parse_numbers import scan_unsigned
from pelton.kernels.functions.scalar.casts.scanning import (
    LOWER_CASE,
    MINUS,
    NOT_CONVERTIBLE,
    PLUS,
    UNDERSCORE,
    ZERO,
    after_spaces,
    byte_at,
    hex_digit,
)
from pelton.kernels.functions.scalar.casts.writing import write_digits
from pelton.kernels.functions.scalar.numbers.unsigned_words import (
    added,
    divided,
    flipped,
    multiplied,
    other_sign,
)
from pelton.planner.logical.expressions import Cast, Expr
from pelton.planner.types import BOOLEAN, DOUBLE, HUGEINT, UUID, VARCHAR, Family, SqlType

_X, _B = b"xb"
_TWO_TO_127 = 2.0**127


def unsigned_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr | None:
    """The cast, or None between unrelated types."""
    source = value.type
    if UUID in (source, target):  # Both are held with the top bit flipped.
        return call(unchanged, [value], target)
    if source is VARCHAR:
        return call(_parse, [value], target, lenient=lenient)
    if source.family is Family.FLOAT:
        return call(_of_float, [Cast(value, DOUBLE)], target, lenient=lenient)
    if source is BOOLEAN or (source.bounds and source.bounds[0] == 0):
        return other_sign(Cast(value, HUGEINT))
    if source.bounds:
        return call(_of_signed, [Cast(value, HUGEINT, lenient)], target, lenient=lenient)
    if target is VARCHAR:
        return call(_format, [value], target)
    if target is BOOLEAN:
        return Cast(other_sign(value), target)
    if target.family is Family.FLOAT:
        return Cast(call(_to_double, [value], DOUBLE), target, lenient)
    return (
        Cast(call(_to_signed, [value], HUGEINT, lenient=lenient), target, lenient) if target.bounds else None
    )


@native(fails=OUT_OF_RANGE)
def _of_signed(number: int) -> tuple[int, bool]:
    return flipped(number), number >= 0


@native(fails="{0} is out of range for any signed number")
def _to_signed(number: int) -> tuple[int, bool]:
    return flipped(number), number < 0


@native(fails=OUT_OF_RANGE)
def _of_float(number: float) -> tuple[int, bool]:
    whole = c_math("llvm.rint.f64", number)
    if whole >= _TWO_TO_127:
        return whole_float_to_wide(whole - _TWO_TO_127)
    bits, fits = whole_float_to_wide(whole)
    return flipped(bits), fits and whole >= 0


@native()
def _to_double(number: int) -> float:
    bits = flipped(number)
    # The dropped bit stays in the lowest, so that a near tie isn't taken for one.
    return to_double(bits) if bits >= 0 else 2 * to_double(shift_right(bits, 1) | bits & 1)


@native(size=Space(48))
def _format(space: U8, number: int) -> Text:
    tens, last = divided(flipped(number), wide(10))
    end = write_digits(space, 0, tens, 1) if tens != 0 else 0
    space[end] = ZERO + narrow(last)
    return make_text(space, end + 1)


@helper
def _appended(total: int, base: int, digit: int) -> tuple[int, bool]:
    scaled, fits = multiplied(total, wide(base))
    total, has_room = added(scaled, wide(digit))
    return total, fits and has_room


@native(fails=NOT_CONVERTIBLE)
def _parse(text: Text) -> tuple[int, bool]:
    """Parse as other integers do, rounding on the first digit dropped. Only zeros may follow a minus."""
    start = after_spaces(text, 0)
    sign, letter, total = byte_at(text, start), byte_at(text, start + 1) | LOWER_CASE, wide(0)
    if sign == ZERO and letter in (_X, _B):
        return _parse_in_base(text, start + 2, 16 if letter == _X else 2)
    position = start + (sign in (MINUS, PLUS))
    end, wanted, ok = scan_unsigned(text, position)
    for at in range(position, end if sign == MINUS else position):
        ok &= text.data[at] == ZERO
    while ok and wanted >= 0 and (position < end or total != 0):
        digit = text.data[position] - ZERO if position < end else 0
        position += 1
        if 0 <= digit <= 9:
            total, ok = _appended(total, 10, digit) if wanted else _appended(total, 1, int(digit >= 5))
            wanted -= 1
    return flipped(total), ok


@helper
def _parse_in_base(text: Text, start: int, base: int) -> tuple[int, bool]:
    total, is_after_digit = wide(0), False
    for position in range(start, len(text)):
        if text.data[position] == UNDERSCORE and is_after_digit:
            is_after_digit = False
            continue
        digit = hex_digit(text.data[position])
        total, is_after_digit = _appended(total, base, digit)
        if not is_after_digit or digit >= base:
            return total, False
    return flipped(total), is_after_digit
