"""The aggregates that gather their values into a nested one."""

from typing import ClassVar, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import INLINE_BYTES, MAX_TEXT_BYTES, U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, make_text
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Growing, Room, reserve, resize, size_of, words_of
from pelton.kernels.values.nested.encoding import encoded
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr
from pelton.planner.types.nested_types import list_of

# Zeros come first, since content must be too long to lie inline.
_HEADER_BYTES = INLINE_BYTES


@helper
def _items(state: "Items") -> Text:
    return make_text(U8(words_of(state)) + _HEADER_BYTES, max(size_of(state) - _HEADER_BYTES, 0))


@helper
def _append(state: "Items", room: Room, items: Text) -> bool:
    size = max(size_of(state), _HEADER_BYTES)
    state.overflowed |= size + len(items) > MAX_TEXT_BYTES
    if state.overflowed or len(items) == 0:
        return True
    if not reserve(state, room, size + len(items)):
        return False
    fill_bytes(words_of(state), 0, _HEADER_BYTES)
    copy_bytes(U8(words_of(state)) + size, items.data, len(items))
    resize(state, size + len(items))
    return True


@aggregate(depends_on_order=True)
class Items(Growing):
    """The state of `list`, which keeps the items in the order that they came."""

    growth: ClassVar[str] = "every value"
    appends = True
    overflowed: bool

    def update(self, room: Room, item: Text) -> bool:
        return _append(self, room, item)

    def merge(self, room: Room, other: Self) -> bool:
        self.overflowed |= other.overflowed
        return _append(self, room, _items(other))

    def finalize(self) -> tuple[Text, bool]:
        return _items(self), size_of(self) > 0


@aggregate_macro(
    "list array_agg", (Wildcard.ANY,), examples={"list(x) FROM (VALUES (1), (NULL)) t(x)": [1, None]}
)
def gather(value: Expr) -> Expr:
    """The values as a list, NULLs included."""
    return aggregate_call("list", Items, [encoded(value)], list_of(value.type))
