"""The values that Parquet stores otherwise than Arrow holds them, at any depth, as a query must give them."""

from pelton.kernels.compiler.memory import U8, U32, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.offset_times import time_in_utc
from pelton.kernels.functions.scalar.times.calendar import DAY
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.kernels.values.nested.building import fields, packed_like, retyped
from pelton.kernels.values.nested.mapping import transformed
from pelton.planner.logical.expressions import Cast, Expr
from pelton.planner.types import (
    BIT,
    BLOB,
    INTERVAL,
    MAX_DECIMAL_PRECISION,
    TIME,
    TIMETZ,
    UHUGEINT,
    UUID,
    VARCHAR,
    Family,
    decimal,
)
from pelton.planner.types.nested_types import map_of, struct_of

INTERVAL_BYTES = 12
_STORED_TYPES = {UUID: BLOB, BIT: VARCHAR, UHUGEINT: decimal(MAX_DECIMAL_PRECISION, 0)}
_MOST_MILLISECONDS = (1 << 32) - 1


def stored_form(value: Expr) -> Expr:
    """`value`, with each of its parts in the form that is written."""
    type = value.type
    if type in _STORED_TYPES:
        return Cast(value, _STORED_TYPES[type])
    if type is INTERVAL:
        return call(_interval_bytes, [value], BLOB)
    if type is TIMETZ:
        return call(time_in_utc, [value], TIME)
    if not type.holds(Family.UUID, Family.INTERVAL) and not type.has_export_form:
        return value
    if type.family is Family.STRUCT:
        parts = list(map(stored_form, fields(value)))
        return packed_like(value, parts, struct_of(type.labels, [part.type for part in parts]))
    elements = transformed(value, lambda each: stored_form(each.value))
    return elements if type.is_list else retyped(elements, map_of(*elements.type.children[0].children))


@native(
    size=Space(INTERVAL_BYTES),
    fails="Parquet can't hold the interval {0}, since it has no negative parts and only whole milliseconds. "
    "Round it with date_trunc('millisecond', ...), or cast it to VARCHAR",
)
def _interval_bytes(space: U8, interval: int) -> tuple[Text, bool]:
    months, days, microseconds = split_interval(interval)
    if microseconds // 1000 > _MOST_MILLISECONDS:
        days, microseconds = days + microseconds // DAY, microseconds % DAY
    U32(space)[0], U32(space)[1], U32(space)[2] = months, days, microseconds // 1000
    is_held = min(months, days, microseconds) >= 0 and days < 1 << 31 and microseconds % 1000 == 0
    return make_text(space, INTERVAL_BYTES), is_held
