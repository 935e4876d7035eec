"""Casts to and from TIMESTAMPTZ, by the zone of the running statement."""

from pelton.kernels.declare import call, native
from pelton.kernels.functions.casts.format_times import write_offset, write_timestamp
from pelton.kernels.functions.casts.parse_times import read_timestamp, read_zone
from pelton.kernels.functions.casts.scanning import NOT_CONVERTIBLE
from pelton.kernels.functions.times.calendar import SECOND, is_finite_timestamp
from pelton.kernels.functions.times.zones import (
    in_utc,
    local,
    named_rules,
    offset_at,
    on_clock,
    session_rules,
    universal,
)
from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import U8, Text
from pelton.kernels.native.primitives import checked_subtract, make_text
from pelton.planner.expressions import Cast, Coalesce, Expr, Literal
from pelton.planner.types import BLOB, TIMESTAMP, TIMESTAMPTZ, VARCHAR, SqlType


def convert_zoned(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    if target is VARCHAR:
        return call(_format_zoned, [operand, session_rules()], target)
    if operand.type is VARCHAR:
        named = named_rules(call(_zone_name, [operand], VARCHAR), lenient=True)
        rules = [Coalesce((named, Literal(b"", BLOB))), session_rules()]
        return call(_parse_zoned, [operand, *rules], target, lenient=lenient)
    if target is TIMESTAMPTZ:
        return universal(Cast(operand, TIMESTAMP, lenient), lenient=lenient)
    return Cast(local(operand), target, lenient)


@helper
def _zoned_size(moment: int, rules: Text) -> int:
    return 48


@native(size=_zoned_size)
def _format_zoned(space: U8, moment: int, rules: Text) -> Text:
    end = write_timestamp(space, on_clock(moment, rules), SECOND)
    if is_finite_timestamp(moment):
        end = write_offset(space, end, offset_at(moment, rules) // SECOND)
    return make_text(space, end)


@native(partial=True)
def _zone_name(text: Text) -> tuple[Text, bool]:
    _, position, ok = read_timestamp(text, 1000)
    name = read_zone(text, position)[2]
    return name, ok and len(name) > 0


@native(
    fails=NOT_CONVERTIBLE + ": expected a real time, as YYYY-MM-DD HH:MM:SS, and an offset or a known zone"
)
def _parse_zoned(text: Text, named: Text, session: Text) -> tuple[int, bool]:
    shown, position, ok = read_timestamp(text, 1000)
    has_offset, seconds, name, is_zone = read_zone(text, position)
    if has_offset or position > len(text):
        moment, fits = checked_subtract(shown, seconds * SECOND)
    else:
        moment, fits = in_utc(shown, named if len(name) else session)
    return moment, ok and is_zone and fits and (len(name) == 0 or len(named) > 0)
