"""Making a TIME, and its arithmetic, which goes round the clock."""

import datetime as dt

from pelton.kernels.compiler.primitives import c_math
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    checked_timestamp,
    is_finite_timestamp,
)
from pelton.kernels.functions.scalar.times.intervals import negate_interval, split_interval
from pelton.kernels.functions.scalar.times.nanoseconds import keeping_nanoseconds
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, DATE, DOUBLE, INTERVAL, TIME, TIME_NS, TIMESTAMP

_TIMES = (TIME, TIME_NS)
_STEPS = [(type, INTERVAL) for type in _TIMES]


@native(
    "make_time",
    ((BIGINT, BIGINT, DOUBLE), TIME),
    examples={"make_time(13, 34, 27.5)": dt.time(13, 34, 27, 500_000)},
    fails="There is no {type} with hour {0}, minute {1} and second {2}",
)
def make_time(hour: int, minute: int, second: float) -> tuple[int, bool]:
    """The time of an hour, minute and second."""
    if not (0 <= hour <= 24 and 0 <= minute < 60 and 0 <= second < 61):
        return 0, False
    fraction = int(c_math("llvm.round.f64", (second - int(second)) * SECOND))
    time = hour * HOUR + minute * MINUTE + int(second) * SECOND + fraction
    return time, time <= DAY


@macro(
    "+ add",
    *_STEPS,
    *[pair[::-1] for pair in _STEPS],
    examples={"TIME '23:00' + INTERVAL 2 HOUR": dt.time(1)},
)
def later_time(left: Expr, right: Expr) -> Expr:
    """A time moved on, round the clock."""
    time, step = (right, left) if left.type is INTERVAL else (left, right)
    return keeping_nanoseconds(time, lambda whole: call(_moved_time, [whole, step], TIME))


@macro("- subtract", *_STEPS, examples={"TIME '01:00' - INTERVAL 2 HOUR": dt.time(23)})
def earlier_time(time: Expr, step: Expr) -> Expr:
    """A time moved back, round the clock."""
    return later_time(time, call(negate_interval, [step], INTERVAL))


@macro(
    "+ add",
    *[pair for type in _TIMES for pair in ((DATE, type), (type, DATE))],
    examples={"DATE '2024-02-29' + TIME '06:30'": dt.datetime(2024, 2, 29, 6, 30)},
)
def date_at_time(left: Expr, right: Expr) -> Expr:
    """The timestamp of a date and a time."""
    date, time = (left, right) if left.type is DATE else (right, left)
    return keeping_nanoseconds(
        time, lambda whole: call(_after_midnight, [cast(date, TIMESTAMP), whole], TIMESTAMP)
    )


@native()
def _moved_time(time: int, interval: int) -> int:
    return (time + split_interval(interval)[2] % DAY) % DAY


@native(fails="{1} after {0} is out of range for {type}")
def _after_midnight(midnight: int, time: int) -> tuple[int, bool]:
    return checked_timestamp(midnight, time, 1) if is_finite_timestamp(midnight) else (midnight, True)
