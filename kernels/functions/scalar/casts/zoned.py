"""Casts to and from timestamps with a zone, by the zone of the running statement."""

from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import checked_subtract, make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.format_times import write_offset, write_timestamp
from pelton.kernels.functions.scalar.casts.parse_times import read_timestamp, read_zone
from pelton.kernels.functions.scalar.casts.scanning import NOT_CONVERTIBLE
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import SECOND, is_finite_timestamp
from pelton.kernels.functions.scalar.times.nanoseconds import in_microseconds
from pelton.kernels.functions.scalar.times.zones.conversion import (
    local,
    named_rules,
    offset_on_clock,
    offset_seconds,
    session_rules,
    universal,
)
from pelton.planner.logical.expressions import Cast, Coalesce, Expr, Literal
from pelton.planner.types import BLOB, DATE, TIMESTAMP, TIMESTAMP_NS, TIMESTAMPTZ, VARCHAR, Family, SqlType


def convert_zoned(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    if target is VARCHAR:
        return call(_format_zoned, [operand, integer(operand.type.ticks_per_second), session_rules()], target)
    if operand.type is VARCHAR:
        named = named_rules(call(_zone_name, [operand], VARCHAR), lenient=True)
        rules = [Coalesce((named, Literal(b"", BLOB))), session_rules()]
        ticks = integer(target.ticks_per_second // SECOND)
        return call(_parse_zoned, [operand, ticks, *rules], target, lenient=lenient)
    if target.family is Family.TIMESTAMPTZ:
        shown = Cast(operand, TIMESTAMP if target is TIMESTAMPTZ else TIMESTAMP_NS, lenient)
        return universal(shown, lenient=lenient)
    if target is not TIMESTAMP_NS:
        operand = in_microseconds(operand) if target is DATE else Cast(operand, TIMESTAMPTZ, lenient)
    return Cast(local(operand, lenient=lenient), target, lenient)


@native(size=Space(48))
def _format_zoned(space: U8, ticks: int, ticks_per_second: int, rules: Text) -> Text:
    offset = offset_seconds(ticks, ticks_per_second, rules)
    end = write_timestamp(space, ticks, ticks_per_second, offset)
    return make_text(space, write_offset(space, end, offset) if is_finite_timestamp(ticks) else end)


@native(partial=True)
def _zone_name(text: Text) -> tuple[Text, bool]:
    _, position, ok = read_timestamp(text, 1000)
    name = read_zone(text, position)[2]
    return name, ok and len(name) > 0


@native(
    fails=NOT_CONVERTIBLE + ": expected a real time, as YYYY-MM-DD HH:MM:SS, and an offset or a known zone"
)
def _parse_zoned(text: Text, ticks_per_microsecond: int, named: Text, session: Text) -> tuple[int, bool]:
    shown, position, ok = read_timestamp(text, 1000 // ticks_per_microsecond)
    has_offset, seconds, name, is_zone = read_zone(text, position)
    offset = seconds * SECOND
    if not has_offset and position <= len(text):
        offset = offset_on_clock(shown // ticks_per_microsecond, named if len(name) else session)
    moment, fits = checked_subtract(shown, offset * ticks_per_microsecond)
    fits &= is_finite_timestamp(moment) == is_finite_timestamp(shown)
    return moment, ok and is_zone and fits and (len(name) == 0 or len(named) > 0)
