"""Arithmetic on TIMETZ, and showing one at another offset."""

from pelton.kernels.compiler.primitives import quotient
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.offset_times import (
    clock_time,
    offset_of,
    present_offset,
    time_in_utc,
    with_offset,
)
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND, checked_timestamp, is_finite_timestamp
from pelton.kernels.functions.scalar.times.intervals import negate_interval, split_interval
from pelton.kernels.functions.scalar.times.zones.conversion import named_rules
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import (
    BIGINT,
    DATE,
    INTERVAL,
    MAX_OFFSET_SECONDS,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    UBIGINT,
    VARCHAR,
)

_LATE = "TIMETZ '23:00:00+02'"


@macro(
    "+ add",
    (TIMETZ, INTERVAL),
    (INTERVAL, TIMETZ),
    examples={f"({_LATE} + INTERVAL 2 HOUR)::VARCHAR": "01:00:00+02"},
)
def later_offset_time(left: Expr, right: Expr) -> Expr:
    """A TIMETZ moved on, round the clock. It keeps its offset."""
    return call(_moved, [right, left] if left.type is INTERVAL else [left, right], TIMETZ)


@macro("- subtract", (TIMETZ, INTERVAL), examples={f"({_LATE} - INTERVAL 2 HOUR)::VARCHAR": "21:00:00+02"})
def earlier_offset_time(time: Expr, step: Expr) -> Expr:
    """A TIMETZ moved back, round the clock."""
    return later_offset_time(time, call(negate_interval, [step], INTERVAL))


@macro("+ add", (DATE, TIMETZ), (TIMETZ, DATE), examples={f"epoch(DATE '1970-01-01' + {_LATE})": 75_600.0})
def date_at_offset_time(left: Expr, right: Expr) -> Expr:
    """The moment of a date and a TIMETZ."""
    date, time = (left, right) if left.type is DATE else (right, left)
    return call(_moment, [cast(date, TIMESTAMP), time], TIMESTAMPTZ)


@macro(
    "timezone",
    (VARCHAR, TIMETZ),
    (INTERVAL, TIMETZ),
    examples={f"timezone('UTC', {_LATE})::VARCHAR": "21:00:00+00"},
)
def at_offset(zone: Expr, time: Expr) -> Expr:
    """A TIMETZ at another offset, or at the one that a zone has now."""
    is_offset = zone.type is INTERVAL
    offset = call(_as_offset, [zone], BIGINT) if is_offset else present_offset(named_rules(zone))
    return call(_at_offset, [time, offset], TIMETZ)


@native(
    "timetz_byte_comparable",
    ((TIMETZ,), UBIGINT),
    examples={"timetz_byte_comparable('00:00:00+15:59:59')": 0},
)
def ordering_number(time: int) -> int:
    """A number that orders as the time does."""
    return time


@native()
def _moved(time: int, interval: int) -> int:
    return with_offset((clock_time(time) + split_interval(interval)[2] % DAY) % DAY, offset_of(time))


@native(fails="{1} after {0} is out of range for {type}")
def _moment(midnight: int, time: int) -> tuple[int, bool]:
    if not is_finite_timestamp(midnight):
        return midnight, True
    return checked_timestamp(midnight, clock_time(time) - offset_of(time) * SECOND, 1)


@native(fails="{0} is out of range for an offset from UTC")
def _as_offset(interval: int) -> tuple[int, bool]:
    seconds = quotient(split_interval(interval)[2], SECOND)
    return seconds, abs(seconds) <= MAX_OFFSET_SECONDS


@native()
def _at_offset(time: int, offset: int) -> int:
    return with_offset((time_in_utc(time) + offset * SECOND) % DAY, offset)
