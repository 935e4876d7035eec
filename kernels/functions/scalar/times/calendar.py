"""The proleptic Gregorian calendar, in which year 0 is 1 BC.

Years are counted from March here, so that a leap day ends its year. The greatest raw date or timestamp
stands for infinity, and its opposite for -infinity.
"""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import checked_add, checked_multiply
from pelton.planner.types import BIGINT_MAX

MILLISECOND = 1_000
SECOND = 1_000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
DAY_SECONDS = DAY // SECOND

INFINITE_DATE = (1 << 31) - 1
INFINITE_TIMESTAMP = BIGINT_MAX

_CYCLE_DAYS = 146_097
_CYCLES_PER_DAY = 1 / _CYCLE_DAYS
# Counting from this many 400-year cycles back keeps every date positive, and so its divisions cheap.
_CYCLES_BACK = 1 << 14
_YEARS_BACK = 400 * _CYCLES_BACK
_EPOCH_DAY = 719_468 + _CYCLE_DAYS * _CYCLES_BACK
_POSITIVE = (1 << 40) - 1


@helper
def is_finite_date(days: int) -> bool:
    return (days != INFINITE_DATE) & (days != -INFINITE_DATE)


@helper
def is_finite_timestamp(ticks: int) -> bool:
    return (ticks != INFINITE_TIMESTAMP) & (ticks != -INFINITE_TIMESTAMP)


@helper
def small_quotient(number: int, divisor: int) -> int:
    """`number // divisor` for a number of under 40 bits. Unlike `//`, it vectorizes."""
    return math.floor((number + 0.5) * (1 / divisor))


@helper
def civil(days: int) -> tuple[int, int, int]:
    """The year, month and day of a date."""
    quarter_days = 4 * (days + _EPOCH_DAY) + 3 & _POSITIVE
    century = int((quarter_days + 0.5) * _CYCLES_PER_DAY)  # This is exact, and unlike `//` it vectorizes.
    within_century = quarter_days - century * _CYCLE_DAYS | 3
    # Each product and shift is an exact division, by 1461 or by 2141, for numbers as small as these.
    years = within_century * 2_939_745 >> 32
    year, day_of_year = 100 * century + years, within_century - 1461 * years >> 2
    scaled = 2141 * day_of_year + 1305
    month, day = scaled >> 16, ((scaled & 0xFFFF) * 31_345 >> 26) + 1
    next_year = month >= 10
    return year - _YEARS_BACK + next_year, month + 3 - 12 * next_year, day


@helper
def days_of(year: int, month: int, day: int) -> int:
    """The date of a year, month and day. Month 13 is the next January."""
    early = month <= 2
    year -= early
    day_of_year = small_quotient(153 * (month - 3 + 12 * early) + 2, 5) + day - 1
    centuries = small_quotient(year, 100)
    return 365 * year + (year >> 2) - centuries + (centuries >> 2) + day_of_year - 719_468


@helper
def month_length(year: int, month: int) -> int:
    if month == 2:
        return 28 + (year & 3 == 0 and (year % 100 != 0 or year % 400 == 0))
    return 30 + (month + (month >> 3) & 1)


@helper
def checked_date(year: int, month: int, day: int) -> tuple[int, bool]:
    if not (
        -INFINITE_DATE < year < INFINITE_DATE and 1 <= month <= 12 and 1 <= day <= month_length(year, month)
    ):
        return 0, False
    days = days_of(year, month, day)
    return days, abs(days) < INFINITE_DATE


@helper
def checked_timestamp(days: int, ticks: int, ticks_per_day: int) -> tuple[int, bool]:
    midnight, fits = checked_multiply(days, ticks_per_day)
    moment, sum_fits = checked_add(midnight, ticks)
    return moment, fits & sum_fits & is_finite_timestamp(moment)


@helper
def monday_of(days: int) -> int:
    return days - (days + 3) % 7


@helper
def iso_year_and_week(days: int) -> tuple[int, int]:
    """The ISO year and week of a date. A week belongs to the year that holds its Thursday."""
    thursday = monday_of(days) + 3
    year = civil(thursday)[0]
    return year, (thursday - days_of(year, 1, 1)) // 7 + 1
