"""Arithmetic on TIMESTAMPTZ, in which months and days go by the zone's clock, and hours by elapsed time."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import checked_add, narrow, wide
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.times.arithmetic import moved
from pelton.kernels.functions.scalar.times.calendar import DAY, is_finite_timestamp
from pelton.kernels.functions.scalar.times.intervals import checked_interval, negate_interval, split_interval
from pelton.kernels.functions.scalar.times.nanoseconds import keeping_nanoseconds
from pelton.kernels.functions.scalar.times.zones.conversion import (
    in_utc,
    local,
    named_rules,
    offset_at,
    on_clock,
    session_rules,
    universal,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import DATE, INTERVAL, TIMESTAMP, TIMESTAMP_NS, TIMESTAMPTZ, TIMESTAMPTZ_NS, VARCHAR

_ZONED = (TIMESTAMPTZ, TIMESTAMPTZ_NS)
_STEPS = [(type, INTERVAL) for type in _ZONED]
_NOON = "TIMESTAMPTZ '2024-01-15 12:00:00+00'"


@macro(
    "timezone",
    *[(VARCHAR, type) for type in (*_ZONED, TIMESTAMP, TIMESTAMP_NS, DATE)],
    examples={f"timezone('Europe/Oslo', {_NOON})::VARCHAR": "2024-01-15 13:00:00"},
)
def at_time_zone(zone: Expr, moment: Expr) -> Expr:
    """What a zone's clock shows at a TIMESTAMPTZ, or when it shows a TIMESTAMP. Also written AT TIME ZONE."""
    rules = named_rules(zone)
    if moment.type in _ZONED:
        return local(moment, rules)
    return universal(cast(moment, TIMESTAMP) if moment.type is DATE else moment, rules)


@macro(
    "+ add date_add",
    *_STEPS,
    *[pair[::-1] for pair in _STEPS],
    examples={f"epoch({_NOON} + INTERVAL 1 DAY)": 1_705_406_400.0},
)
def later_in_zone(left: Expr, right: Expr) -> Expr:
    """A moment moved on. Months and days keep its time of day, even across a change of the clocks."""
    moment, step = (right, left) if left.type is INTERVAL else (left, right)
    return keeping_nanoseconds(
        moment, lambda whole: call(moved_in_zone, [whole, step, session_rules()], TIMESTAMPTZ)
    )


@macro("- subtract", *_STEPS, examples={f"epoch({_NOON} - INTERVAL 12 HOUR)": 1_705_276_800.0})
def earlier_in_zone(moment: Expr, step: Expr) -> Expr:
    """A moment moved back."""
    return later_in_zone(moment, call(negate_interval, [step], INTERVAL))


@macro(
    "- subtract",
    (TIMESTAMPTZ, TIMESTAMPTZ),
    examples={f"({_NOON} - TIMESTAMPTZ '2024-01-14 11:00:00+00')::VARCHAR": "1 day 01:00:00"},
)
def time_between_in_zone(end: Expr, start: Expr) -> Expr:
    """The days by the clock from one moment to another, and then the time that is left."""
    return call(days_and_time, [end, start, session_rules()], INTERVAL)


@native(fails="{0} moved by {1} is out of range for {type}")
def moved_in_zone(moment: int, interval: int, rules: Text) -> tuple[int, bool]:
    """Add an interval in a zone. If a field is negative, time acts before months and days, as in DuckDB."""
    if not is_finite_timestamp(moment):
        return moment, True
    months, days, microseconds = split_interval(interval)
    is_backward, ok = min(months, days, microseconds) < 0, True
    for step in range(3):
        field, fits = (step + 2) % 3 if is_backward else step, True
        if field == 0 and months != 0:
            shown, fits = moved(on_clock(moment, rules), checked_interval(months, 0, 0)[0])
            ok &= fits
            moment, fits = in_utc(shown, rules)
        elif field == 1:
            moment, fits = days_later(moment, days, rules)
        elif field == 2:
            moment, fits = checked_add(moment, microseconds)
        ok &= fits
    return moment, ok and is_finite_timestamp(moment)


@helper
def days_later(moment: int, days: int, rules: Text) -> tuple[int, bool]:
    """Add days by the zone's clock. A time that it shows twice keeps the offset that it started with."""
    exact = wide(days) * DAY + moment
    rough = narrow(exact)
    change = offset_at(moment, rules) - offset_at(rough, rules)
    adjusted, fits = checked_add(rough, change)
    is_skipped = change < 0 and offset_at(adjusted, rules) != offset_at(rough, rules)
    return rough if is_skipped else adjusted, fits and rough == exact


@native(fails="{0} - {1} is out of range for {type}")
def days_and_time(end: int, start: int, rules: Text) -> tuple[int, bool]:
    first, last, sign = min(start, end), max(start, end), 1 if start <= end else -1
    if not (is_finite_timestamp(first) and is_finite_timestamp(last)):
        return wide(0), False
    days = last // DAY - first // DAY + 2
    reached, fits = days_later(first, days, rules)
    while days > 0 and (reached > last or not fits):
        days -= 1
        reached, fits = days_later(first, days, rules)
    return checked_interval(0, sign * days, sign * (last - reached))
