"""States that keep all their values, in the order in which they came.

The content is `HEADER_BYTES` zeros, which make it longer than a view holds inline, and then the values.
"""

from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import address, copy_bytes, empty_text, fill_bytes, make_text
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Growing, Room, reserve, resize, size_of, words_of
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import VARCHAR

HEADER_BYTES = 16
_COMMA = Literal(",", VARCHAR)


@helper
def values_of(state: Any) -> U8:
    return U8(words_of(state)) + HEADER_BYTES


@helper
def value_bytes(state: Any) -> int:
    return max(size_of(state) - HEADER_BYTES, 0)


@helper
def extend(state: Any, room: Room, size: int) -> int:
    """Grow the content by `size` bytes, and return their address, or 0 if there is no room."""
    used = value_bytes(state)
    if not reserve(state, room, HEADER_BYTES + used + size):
        return 0
    if used == 0:
        fill_bytes(words_of(state), 0, HEADER_BYTES)
    resize(state, HEADER_BYTES + used + size)
    return address(values_of(state) + used)


@helper
def append_all(state: Any, room: Room, other: Any) -> bool:
    if size_of(other) == 0:
        return True
    place = extend(state, room, value_bytes(other))
    if place:
        copy_bytes(place, values_of(other), value_bytes(other))
    return place != 0


@aggregate(depends_on_order=True)
class Joined(Growing):
    """The state of `string_agg`. Each text follows a separator, and the result leaves out the first."""

    growth, appends = "the texts and their separators", True
    separator_bytes: int

    def update(self, room: Room, text: Text, separator: Text) -> bool:
        place = extend(self, room, len(separator) + len(text))
        if place:
            copy_bytes(place, separator.data, len(separator))
            copy_bytes(place + len(separator), text.data, len(text))
            self.separator_bytes = len(separator)
        return place != 0

    def merge(self, room: Room, other: Self) -> bool:
        self.separator_bytes = max(self.separator_bytes, other.separator_bytes)
        return append_all(self, room, other)

    def finalize(self) -> tuple[Text, bool]:
        skipped = max(self.separator_bytes, 0)
        if value_bytes(self) <= skipped:
            return empty_text(), size_of(self) > 0
        return make_text(values_of(self) + skipped, value_bytes(self) - skipped), True


@aggregate_macro(
    "string_agg group_concat listagg",
    (Wildcard.ANY,),
    (Wildcard.ANY, VARCHAR),
    examples={"string_agg(x, ' & ') FROM (VALUES ('a'), (NULL), ('b')) t(x)": "a & b"},
    constants=(1,),
)
def string_agg(value: Expr, separator: Expr = _COMMA) -> Expr:
    """The values as texts, with a separator or else a comma between them."""
    return aggregate_call("string_agg", Joined, [cast(value, VARCHAR), separator], VARCHAR)
