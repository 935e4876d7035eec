"""time_bucket: periods of any width, counted from a Monday or a January unless an origin is given."""

import datetime as dt

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import checked_subtract, narrow, wide
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.times.arithmetic import moved
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    checked_timestamp,
    civil,
    days_of,
    is_finite_timestamp,
)
from pelton.kernels.functions.scalar.times.intervals import negate_interval, split_interval
from pelton.kernels.functions.scalar.times.zones.conversion import (
    first_reached,
    in_utc,
    named_rules,
    on_clock,
)
from pelton.kernels.functions.scalar.times.zones.rules import rules_of
from pelton.kernels.functions.scalar.times.zones.zoned import moved_in_zone
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, VARCHAR

_MONDAY = days_of(2000, 1, 3) * DAY
_ORIGIN = Literal(_MONDAY, TIMESTAMP)
_TYPES = (DATE, TIMESTAMP, TIMESTAMPTZ, TIME)
_BAD_WIDTH = "{1} has no bucket of {0}: a width must be positive, and can't mix months with days or time"


@macro(
    "time_bucket",
    *[(INTERVAL, type, *rest) for type in _TYPES for rest in ((), (INTERVAL,), (type,))],
    (INTERVAL, TIMESTAMPTZ, VARCHAR),
    examples={
        "time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-03-10 06:44')": dt.datetime(2024, 3, 10, 6, 30),
        "time_bucket(INTERVAL 2 WEEK, DATE '2024-03-10')": dt.date(2024, 2, 26),
    },
)
def time_bucket(width: Expr, moment: Expr, setting: Expr | None = None) -> Expr:
    """The start of the period of this width that holds a moment. A third argument is an offset, an origin, or
    the time zone, without which a TIMESTAMPTZ goes by UTC."""
    if setting is not None and setting.type is VARCHAR:
        return call(_bucket_in_zone, [width, moment, named_rules(setting)], TIMESTAMPTZ)
    plain = _as_timestamp(moment)
    start: Expr
    if setting is None:
        start = call(_bucket, [width, plain, _ORIGIN], TIMESTAMP)
    elif setting.type is INTERVAL:
        rules = Literal(rules_of("UTC") if moment.type is TIMESTAMPTZ else b"", BLOB)
        back = call(negate_interval, [setting], INTERVAL)
        start = call(_offset_bucket, [width, plain, setting, back, rules], TIMESTAMP)
    else:
        origin = call(_finite, [_as_timestamp(setting)], TIMESTAMP)
        start = call(_bucket, [width, plain, origin], TIMESTAMP)
    return call(_same_ticks, [start], TIMESTAMPTZ) if moment.type is TIMESTAMPTZ else cast(start, moment.type)


def _as_timestamp(moment: Expr) -> Expr:
    if moment.type in (TIMESTAMPTZ, TIME):
        return call(_same_ticks, [moment], TIMESTAMP)
    return cast(moment, TIMESTAMP)


@native()
def _same_ticks(microseconds: int) -> int:
    return microseconds


@native(partial=True)
def _finite(microseconds: int) -> tuple[int, bool]:
    return microseconds, is_finite_timestamp(microseconds)


@native(fails=_BAD_WIDTH)
def _bucket(width: int, moment: int, origin: int) -> tuple[int, bool]:
    months, days, microseconds = split_interval(width)
    length = wide(days) * DAY + microseconds
    if not (length > 0 if months == 0 else months > 0 and days == 0 and microseconds == 0):
        return 0, False
    if not is_finite_timestamp(moment):
        return moment, True
    if months == 0:
        if narrow(length) != length:
            return 0, False
        period = narrow(length)
        distance, is_near = checked_subtract(moment, origin)
        start = wide(moment) - (distance if is_near else moment % period - origin % period) % period
        return narrow(start), narrow(start) == start
    year, month, _ = civil(moment // DAY)
    first_year, first_month, _ = civil(origin // DAY)
    number = 12 * year + month - 1 - (12 * (year - first_year) + month - first_month) % months
    return checked_timestamp(days_of(number // 12, number % 12 + 1, 1), 0, DAY)


@native(fails=_BAD_WIDTH + ", and its start must be in range")
def _offset_bucket(width: int, moment: int, offset: int, back: int, rules: Text) -> tuple[int, bool]:
    """A bucket's start, with an offset. Months differ, so going back and on by it can pass the moment."""
    shifted, ok = _shifted(moment, back, rules)
    while True:
        bucket, has_bucket = _bucket(width, shifted, _MONDAY)
        start, fits = _shifted(bucket, offset, rules)
        if start <= moment or not (ok and has_bucket and fits):
            return start, ok and has_bucket and fits
        shifted, ok = checked_subtract(bucket, start - moment)


@helper
def _shifted(moment: int, interval: int, rules: Text) -> tuple[int, bool]:
    return moved_in_zone(moment, interval, rules) if len(rules) else moved(moment, interval)


@native(fails=_BAD_WIDTH)
def _bucket_in_zone(width: int, moment: int, rules: Text) -> tuple[int, bool]:
    _, days, microseconds = split_interval(width)
    if microseconds != 0:
        start, ok = _bucket(width, moment, in_utc(_MONDAY, rules)[0])
        return start, ok and days == 0
    shown, ok = _bucket(width, on_clock(moment, rules), _MONDAY)
    start, fits = first_reached(shown, rules)
    return start, ok and fits
