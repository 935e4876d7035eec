"""The parts that tell a moment's offset from UTC, which is zero for a type without a zone."""

from functools import partial

from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import quotient, remainder
from pelton.kernels.declarations.scalar import SCALARS, call, native
from pelton.kernels.functions.scalar.casts.offset_times import offset_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.environment import error
from pelton.kernels.functions.scalar.times.calendar import DAY, HOUR, MINUTE, SECOND, is_finite_timestamp
from pelton.kernels.functions.scalar.times.zones.conversion import offset_at, session_rules
from pelton.kernels.values.nested.building import unless_null
from pelton.planner.logical.expressions import Cast, Expr, Literal
from pelton.planner.types import BIGINT, DATE, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ, VARCHAR

# Each one's unit, the period after which it starts again, and its description.
ZONE_PARTS = {
    "timezone": (SECOND, DAY, "The seconds by which the zone's clock is ahead of UTC."),
    "timezone_hour": (HOUR, DAY, "The whole hours by which the zone's clock is ahead of UTC."),
    "timezone_minute": (MINUTE, HOUR, "The minutes beyond `timezone_hour`."),
}


def zone_part(name: str, moment: Expr) -> Expr:
    unit, period, _ = ZONE_PARTS[name]
    if moment.type is TIMETZ:
        return call(_own_offset_part, [moment, integer(unit), integer(period)], BIGINT)
    if not moment.type.ticks_per_second:
        failure = error(Literal(f"A {moment.type} has no {name}", VARCHAR))
        return unless_null(moment, Cast(failure, BIGINT))
    if moment.type is not TIMESTAMPTZ:
        return call(_no_offset, [moment], BIGINT)
    return call(_offset_part, [moment, integer(unit), integer(period), session_rules()], BIGINT)


@native()
def _own_offset_part(time: int, unit: int, period: int) -> int:
    return quotient(remainder(offset_of(time) * SECOND, period), unit)


@native(partial=True)
def _no_offset(moment: int) -> tuple[int, bool]:
    return 0, is_finite_timestamp(moment)


@native(partial=True)
def _offset_part(moment: int, unit: int, period: int, rules: Text) -> tuple[int, bool]:
    return quotient(remainder(offset_at(moment, rules), period), unit), is_finite_timestamp(moment)


for _name, (_, _, _description) in ZONE_PARTS.items():
    _builders = [
        ((type,), partial(zone_part, _name)) for type in (DATE, TIMESTAMP, TIMESTAMPTZ, TIME, TIMETZ)
    ]
    SCALARS.add(_name, _builders, _description, {f"{_name}(TIMESTAMP '2024-01-01')": 0})
