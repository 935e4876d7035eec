"""The values that Parquet stores as bytes of a fixed length, at any depth, as the query must give them."""

from pelton.kernels.compiler.memory import U8, U32, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.times.calendar import DAY
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.kernels.values.nested.building import fields, packed_like, retyped
from pelton.kernels.values.nested.mapping import transformed
from pelton.planner.logical.expressions import Cast, Expr
from pelton.planner.types import BLOB, INTERVAL, UUID, Family
from pelton.planner.types.nested_types import map_of, struct_of

INTERVAL_BYTES = 12
_MOST_MILLISECONDS = (1 << 32) - 1


def stored_form(value: Expr) -> Expr:
    """`value`, with a BLOB in place of each UUID and INTERVAL."""
    type = value.type
    if type is UUID or type is INTERVAL:
        return Cast(value, BLOB) if type is UUID else call(_interval_bytes, [value], BLOB)
    if not type.holds(Family.UUID, Family.INTERVAL):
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
