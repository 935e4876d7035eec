"""The cast from text to an interval: amounts with units, then perhaps a clock time or "ago"."""

import struct
from functools import cache

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, Text
from pelton.kernels.compiler.primitives import c_math, wide
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.parse_times import read_clock_after_hours
from pelton.kernels.functions.scalar.casts.scanning import (
    COLON,
    LOWER_CASE,
    MINUS,
    NOT_CONVERTIBLE,
    POINT,
    after_spaces,
    byte_at,
    is_digit,
    read_digits,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.times.calendar import DAY, HOUR, SECOND
from pelton.kernels.functions.scalar.times.intervals import checked_interval
from pelton.kernels.functions.scalar.times.units import LENGTHS, PARTS
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, DAYS_PER_MONTH, SqlType

_AT, _AGO = ord("@"), word("ago")
_NAME_BYTES = 16
_UNIT = struct.Struct(f"<{_NAME_BYTES}s3q")
_UNIT_BYTES = _UNIT.size


def parse_interval(text: Expr, target: SqlType, lenient: bool) -> Expr:
    return call(_parse_interval, [text, _unit_table()], target, lenient=lenient)


@cache
def _unit_table() -> Literal:
    units = [_UNIT.pack(name.encode(), *LENGTHS[part]) for name, part in PARTS.items() if part in LENGTHS]
    return Literal(b"".join(units), BLOB)


@native(fails=NOT_CONVERTIBLE)
def _parse_interval(text: Text, units: Text) -> tuple[int, bool]:
    months = days = microseconds = wide(0)
    position, found = after_spaces(text, int(byte_at(text, 0) == _AT)), False
    while position < len(text):
        letters, end = read_word(text, position)
        if letters == _AGO and after_spaces(text, end) == len(text):
            months, days, microseconds = -months, -days, -microseconds
            break
        sign = -1 if byte_at(text, position) == MINUS else 1
        start = position + (sign < 0)
        amount, position = read_digits(text, start, 18)
        if position == start:
            return wide(0), False
        if byte_at(text, position) == COLON:
            nanoseconds, _, found = read_clock_after_hours(text, position)
            microseconds += sign * (wide(amount) * HOUR + nanoseconds // 1000)
            break
        fraction, position = _read_fraction(text, position)
        start = after_spaces(text, position)
        end = read_word(text, start)[1]
        unit = (0, 0, SECOND) if start == len(text) and not found else _unit_named(text, start, end, units)
        if unit[0] + unit[1] + unit[2] == 0:
            return wide(0), False
        spilled = _spilled(fraction, unit[0], unit[1], unit[2])
        months += sign * (wide(amount) * unit[0] + spilled[0])
        days += sign * (wide(amount) * unit[1] + spilled[1])
        microseconds += sign * (wide(amount) * unit[2] + spilled[2])
        position, found = after_spaces(text, end), True
    interval, fits = checked_interval(months, days, microseconds)
    return interval, found and fits


@helper
def _read_fraction(text: Text, position: int) -> tuple[float, int]:
    if byte_at(text, position) != POINT:
        return 0.0, position
    digits, end = read_digits(text, position + 1, 15)
    power = 1.0
    for _ in range(position + 1, end):
        power *= 10
    while is_digit(byte_at(text, end)):
        end += 1
    return digits / power, end


@helper
def _unit_named(text: Text, start: int, end: int, units: Text) -> tuple[int, int, int]:
    """The unit's months, days and microseconds, all zero if there is no such unit."""
    size = end - start
    for offset in range(0, len(units) if size < _NAME_BYTES else 0, _UNIT_BYTES):
        name, matched = units.data + offset, 0
        while matched < size and name[matched] == text.data[start + matched] | LOWER_CASE:
            matched += 1
        if matched == size and name[size] == 0:
            length = I64(name + _NAME_BYTES)
            return length[0], length[1], length[2]
    return 0, 0, 0


@helper
def _spilled(fraction: float, months: int, days: int, microseconds: int) -> tuple[int, int, int]:
    """Spread a fraction of a unit over smaller ones. Years round to months; a microsecond's is dropped."""
    if months >= 12:
        return int(c_math("llvm.round.f64", fraction * months)), 0, 0
    whole_months = int(fraction * months)
    in_days = (fraction * months - whole_months) * DAYS_PER_MONTH + fraction * days
    if months > 1:
        in_days = c_math("llvm.round.f64", in_days)
    time = (in_days - int(in_days)) * DAY + (fraction * microseconds if microseconds > 1 else 0.0)
    return whole_months, int(in_days), int(c_math("llvm.round.f64", time))
