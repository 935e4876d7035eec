"""Casts to and from TIMETZ. A time that has no offset takes the one that the session's zone has now."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions import clock
from pelton.kernels.functions.scalar.casts.format_times import split_ticks, write_clock, write_offset
from pelton.kernels.functions.scalar.casts.parse_times import read_time_of_day, read_timestamp, read_zone
from pelton.kernels.functions.scalar.casts.scanning import NOT_CONVERTIBLE, after_spaces
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND, is_finite_timestamp
from pelton.kernels.functions.scalar.times.zones.conversion import offset_at, session_rules
from pelton.planner.logical.expressions import Cast, Expr, Literal
from pelton.planner.types import (
    BIGINT,
    MAX_OFFSET_SECONDS,
    OFFSET_BITS,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    VARCHAR,
    SqlType,
)

_OFFSET_MASK = (1 << OFFSET_BITS) - 1
_SHORTEST_WITH_SECONDS = len("1:00:00")


def offset_time_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr | None:
    """The cast, or None between unrelated types."""
    source = value.type
    if source is VARCHAR:
        return call(_parse, [value, present_offset(session_rules())], target, lenient=lenient)
    if source is TIME:
        return call(with_offset, [value, present_offset(session_rules())], target)
    if source is TIMESTAMP:
        return call(with_offset, [Cast(value, TIME, lenient), integer(0)], target)
    if source is TIMESTAMPTZ:
        return call(_of_moment, [value, session_rules()], target)
    if target is VARCHAR:
        return call(_format, [value], target)
    return call(clock_time, [value], target) if target is TIME else None


def present_offset(rules: Expr) -> Expr:
    """The seconds by which a zone is ahead of UTC as the statement starts."""
    return call(_offset_seconds, [Literal(clock.running().microseconds, TIMESTAMPTZ), rules], BIGINT)


@native()
def _offset_seconds(moment: int, rules: Text) -> int:
    return offset_at(moment, rules) // SECOND


@native()
def with_offset(microseconds: int, offset: int) -> int:
    """Do as `pack_timetz`."""
    behind = MAX_OFFSET_SECONDS - offset
    return microseconds + behind * SECOND << OFFSET_BITS | behind


@native()
def clock_time(time: int) -> int:
    return (time >> OFFSET_BITS) - (time & _OFFSET_MASK) * SECOND


@native()
def time_in_utc(time: int) -> int:
    return ((time >> OFFSET_BITS) - MAX_OFFSET_SECONDS * SECOND) % DAY


@helper
def offset_of(time: int) -> int:
    return MAX_OFFSET_SECONDS - (time & _OFFSET_MASK)


@native(partial=True)
def _of_moment(moment: int, rules: Text) -> tuple[int, bool]:
    offset = _offset_seconds(moment, rules)
    return with_offset((moment % DAY + offset * SECOND) % DAY, offset), is_finite_timestamp(moment)


@native(size=Space(64))
def _format(space: U8, time: int) -> Text:
    seconds, nanoseconds = split_ticks(clock_time(time), SECOND)
    return make_text(space, write_offset(space, write_clock(space, 0, seconds, nanoseconds), offset_of(time)))


@native(fails=NOT_CONVERTIBLE + ": expected a real time, as HH:MM:SS, and perhaps an offset below 16 hours")
def _parse(text: Text, usual_offset: int) -> tuple[int, bool]:
    """Parse a time. As in DuckDB, a whole timestamp with an offset gives its time in UTC."""
    start = after_spaces(text, 0)
    nanoseconds, end, is_time = read_time_of_day(text, start)
    time, ok = nanoseconds // 1000, is_time
    if not is_time:
        time, end, ok = read_timestamp(text, 1000)
        time, ok = time % DAY, ok and is_finite_timestamp(time)
    has_offset, offset, name, is_zone = read_zone(text, after_spaces(text, end) if is_time else end)
    ok &= is_zone and len(name) == 0
    if not has_offset:
        return with_offset(time, usual_offset), ok
    if not is_time:
        return with_offset((time - offset * SECOND) % DAY, 0), ok
    ok &= abs(offset) <= MAX_OFFSET_SECONDS and end - start >= _SHORTEST_WITH_SECONDS
    return with_offset(time, offset), ok
