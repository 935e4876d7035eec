"""Making intervals, and their arithmetic. Months, days and microseconds are kept apart."""

import datetime as dt

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import c_math, narrow, quotient, remainder, wide
from pelton.kernels.declarations.scalar import SCALARS, call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import DAY, DAY_SECONDS, SECOND
from pelton.kernels.functions.scalar.times.units import LENGTHS
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, DAYS_PER_MONTH, DOUBLE, INTERVAL, pack_interval

_TWO = ((INTERVAL, INTERVAL), INTERVAL)
_FIELD_LIMIT, _MICROSECOND_LIMIT = 2.0**31, 2.0**63


@helper
def split_interval(interval: int) -> tuple[int, int, int]:
    calendar = narrow(interval)
    return calendar << 32 >> 32, calendar >> 32, narrow(interval >> 64)


@helper
def checked_interval(months: int, days: int, microseconds: int) -> tuple[int, bool]:
    """The interval, and whether its fields, which may be of either width, fit."""
    fits = (months + (1 << 31) | days + (1 << 31)) >> 32 == 0 and narrow(microseconds) == microseconds
    return wide(microseconds) << 64 | wide(days & 0xFFFFFFFF) << 32 | months & 0xFFFFFFFF, fits


@native(
    "+ add",
    _TWO,
    examples={"INTERVAL 1 DAY + INTERVAL 2 HOUR": dt.timedelta(days=1, hours=2)},
    fails="Overflow in {type} addition: {0} + {1}",
)
def add_intervals(left: int, right: int) -> tuple[int, bool]:
    """The sum of two intervals."""
    one, other = split_interval(left), split_interval(right)
    return checked_interval(one[0] + other[0], one[1] + other[1], wide(one[2]) + other[2])


@native(
    "- subtract",
    _TWO,
    examples={"INTERVAL 3 DAY - INTERVAL 1 DAY": dt.timedelta(days=2)},
    fails="Overflow in {type} subtraction: {0} - {1}",
)
def subtract_intervals(left: int, right: int) -> tuple[int, bool]:
    """The difference of two intervals."""
    one, other = split_interval(left), split_interval(right)
    return checked_interval(one[0] - other[0], one[1] - other[1], wide(one[2]) - other[2])


@native(
    "- subtract",
    ((INTERVAL,), INTERVAL),
    examples={"-INTERVAL 1 DAY": dt.timedelta(days=-1)},
    fails="Overflow in {type} negation of {0}",
)
def negate_interval(interval: int) -> tuple[int, bool]:
    """The interval of the same length in the other direction."""
    return _repeated(-1, interval)


@macro(
    "* multiply",
    *[pair for number in (BIGINT, DOUBLE) for pair in ((INTERVAL, number), (number, INTERVAL))],
    examples={"3 * INTERVAL 2 HOUR": dt.timedelta(hours=6), "INTERVAL 1 DAY * 1.5": dt.timedelta(hours=36)},
)
def multiply_interval(left: Expr, right: Expr) -> Expr:
    """An interval times a number. Fractions of months and days spill into the next smaller field."""
    number, interval = (right, left) if left.type is INTERVAL else (left, right)
    return call(_stretched if number.type is DOUBLE else _repeated, [number, interval], INTERVAL)


@native(
    "/",
    ((INTERVAL, DOUBLE), INTERVAL),
    examples={"INTERVAL 1 DAY / 4": dt.timedelta(hours=6)},
    fails="Division by zero or overflow in {type} division: {0} / {1}",
)
def divide_interval(interval: int, divisor: float) -> tuple[int, bool]:
    """An interval divided by a number."""
    months, days, microseconds = split_interval(interval)
    return _from_fractions(months / divisor, days / divisor, microseconds / divisor)


@native(fails="Overflow in {type} multiplication: {0} * {1}")
def _repeated(count: int, interval: int) -> tuple[int, bool]:
    months, days, microseconds = split_interval(interval)
    return checked_interval(wide(count) * months, wide(count) * days, wide(count) * microseconds)


@native(fails="Overflow in {type} multiplication: {0} * {1}")
def _stretched(factor: float, interval: int) -> tuple[int, bool]:
    months, days, microseconds = split_interval(interval)
    return _from_fractions(months * factor, days * factor, microseconds * factor)


@helper
def _from_fractions(months: float, days: float, microseconds: float) -> tuple[int, bool]:
    """An interval of fractional fields. What spills is rounded to six places, as in DuckDB and PostgreSQL."""
    if not (abs(months) < _FIELD_LIMIT and abs(days) < _FIELD_LIMIT):
        return wide(0), False
    spilled_days = c_math("llvm.rint.f64", (months - int(months)) * DAYS_PER_MONTH * 1e6) / 1e6
    seconds = (days - int(days) + spilled_days - int(spilled_days)) * DAY_SECONDS
    seconds = c_math("llvm.rint.f64", seconds * 1e6) / 1e6
    carried_days = int(seconds / DAY_SECONDS)
    microseconds = c_math("llvm.rint.f64", microseconds + (seconds - carried_days * DAY_SECONDS) * SECOND)
    if not abs(microseconds) < _MICROSECOND_LIMIT:
        return wide(0), False
    return checked_interval(int(months), int(days) + int(spilled_days) + carried_days, int(microseconds))


@native(
    "normalized_interval",
    ((INTERVAL,), INTERVAL),
    examples={"normalized_interval(INTERVAL 745 HOUR)::VARCHAR": "1 month 1 day 01:00:00"},
)
def normalized_interval(interval: int) -> int:
    """The interval with each 24 hours carried into a day, and each 30 days into a month."""
    months, days, microseconds = split_interval(interval)
    days += microseconds // DAY
    months += days // DAYS_PER_MONTH
    kept = min(max(months, -(1 << 31)), (1 << 31) - 1)
    days = days % DAYS_PER_MONTH + (months - kept) * DAYS_PER_MONTH
    kept_days = min(max(days, -(1 << 31)), (1 << 31) - 1)
    return checked_interval(kept, kept_days, microseconds % DAY + (days - kept_days) * DAY)[0]


@native()
def of_microseconds(length: int) -> int:
    """The interval of so many microseconds, as days and a time."""
    return checked_interval(0, narrow(quotient(length, DAY)), narrow(remainder(length, DAY)))[0]


@native(fails="An interval of {0} such units is out of range")
def _of_fraction(count: float, unit: int) -> tuple[int, bool]:
    microseconds = c_math("llvm.round.f64", count * unit)
    fits = abs(microseconds) < _MICROSECOND_LIMIT
    return wide(int(microseconds) if fits else 0) << 64, fits


def _declare_constructor(unit: str) -> None:
    months, days, microseconds = LENGTHS[unit]
    plural = {"century": "centuries", "millennium": "millennia"}.get(unit, f"{unit}s")

    def build(count: Expr) -> Expr:
        if count.type is DOUBLE:
            return call(_of_fraction, [count, integer(microseconds)], INTERVAL)
        return call(_repeated, [count, Literal(pack_interval(*LENGTHS[unit]), INTERVAL)], INTERVAL)

    build.__doc__ = f"An interval of that many {plural}."
    two = 2 * dt.timedelta(days=months * DAYS_PER_MONTH + days, microseconds=microseconds)
    parameter = DOUBLE if unit in ("second", "millisecond") else BIGINT
    SCALARS.add(f"to_{plural}", [((parameter,), build)], build, {f"to_{plural}(2)": two})


for _unit in LENGTHS:
    _declare_constructor(_unit)
