"""The aggregates that gather their values into a nested one."""

from typing import ClassVar, Self

from pelton.kernels.aggregates.declare import AGGREGATES, aggregate, aggregate_call
from pelton.kernels.aggregates.growing import Growing, Room, reserve, resize, size_of, words_of
from pelton.kernels.declare import call, macro, native
from pelton.kernels.functions.json.making import to_json
from pelton.kernels.functions.nested.sorting import list_sort
from pelton.kernels.functions.nested.structs import row
from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import INLINE_BYTES, U8, Text
from pelton.kernels.native.primitives import compare_bytes, copy_bytes, fill_bytes, make_text
from pelton.kernels.nested.building import retyped, unless_null
from pelton.kernels.nested.encoding import canonical, encoded, integer_size, write_integer
from pelton.kernels.nested.scanning import item_end
from pelton.planner.catalog import Wildcard
from pelton.planner.errors import NotSupportedError
from pelton.planner.expressions import Expr
from pelton.planner.nested_types import list_of, map_of
from pelton.planner.types import END_TAG, NESTED_TAG, UBIGINT, Family

# Zeros come first, since content must be too long to lie inline.
_HEADER_BYTES = INLINE_BYTES
_MOST_BYTES = (1 << 31) - 1


@helper
def _items(state: "Items") -> Text:
    return make_text(U8(words_of(state)) + _HEADER_BYTES, max(size_of(state) - _HEADER_BYTES, 0))


@helper
def _append(state: "Items", room: Room, items: Text) -> bool:
    size = max(size_of(state), _HEADER_BYTES)
    state.overflowed |= size + len(items) > _MOST_BYTES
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
    """The items in the order that they came."""

    growth: ClassVar[str] = "every value"
    overflowed: bool

    def update(self, room: Room, item: Text) -> bool:
        return _append(self, room, item)

    def merge(self, room: Room, other: Self) -> bool:
        self.overflowed |= other.overflowed
        return _append(self, room, _items(other))

    def finalize(self) -> tuple[Text, bool]:
        return _items(self), size_of(self) > 0


@macro(
    "list array_agg",
    (Wildcard.ANY,),
    examples={"list(x) FROM (VALUES (1), (NULL)) t(x)": [1, None]},
    registry=AGGREGATES,
)
def gather(value: Expr) -> Expr:
    """The values as a list, NULLs included."""
    return aggregate_call("list", Items, [encoded(value)], list_of(value.type))


@aggregate()
class Bag(Items):
    """The same, for results that sort the items."""


@macro(
    "histogram",
    (Wildcard.ANY,),
    (Wildcard.ANY, Wildcard.ANY),
    examples={"histogram(x) FROM (VALUES ('b'), ('a'), ('b')) t(x)": {"a": 1, "b": 2}},
    registry=AGGREGATES,
)
def histogram(value: Expr, bins: Expr | None = None) -> Expr:
    """A map from each value that isn't NULL to its count, in order."""
    if bins or value.type.holds(Family.INTERVAL):
        raise NotSupportedError("A histogram with bins or of intervals is not supported")
    items = aggregate_call("histogram", Bag, [unless_null(value, encoded(value))], list_of(value.type))
    ordered = canonical(list_sort(items))
    return call(_counted, [ordered], map_of(value.type, UBIGINT))


@helper
def _run_end(items: Text, start: int) -> tuple[int, int, int]:
    """The length of the item at `start`, how often it repeats, and where that ends."""
    end = item_end(items, start)
    size, count = end - start, 1
    while end + size <= len(items) and compare_bytes(items.data + start, items.data + end, size) == 0:
        end, count = end + size, count + 1
    return size, count, end


@helper
def _counted_size(items: Text) -> int:
    start, total = 0, 0
    while start < len(items):
        size, count, start = _run_end(items, start)
        total += size + integer_size(count, True) + 2
    return total


@native(size=_counted_size)
def _counted(space: U8, items: Text) -> Text:
    start, end = 0, 0
    while start < len(items):
        size, count, after = _run_end(items, start)
        space[end] = NESTED_TAG
        copy_bytes(space + (end + 1), items.data + start, size)
        end += 1 + size
        end += write_integer(space + end, count)
        space[end] = END_TAG
        start, end = after, end + 1
    return make_text(space, end)


@macro(
    "json_group_array",
    (Wildcard.ANY,),
    examples={"json_group_array(x) FROM (VALUES (1), (NULL)) t(x)": "[1,null]"},
    registry=AGGREGATES,
)
def json_group_array(value: Expr) -> Expr:
    """The values as a JSON array."""
    return to_json(gather(value))


@macro(
    "json_group_object",
    (Wildcard.ANY, Wildcard.ANY),
    examples={"json_group_object(k, v) FROM (VALUES ('a', 1)) t(k, v)": '{"a":1}'},
    registry=AGGREGATES,
)
def json_group_object(key: Expr, value: Expr) -> Expr:
    """The keys and values as a JSON object."""
    return to_json(retyped(gather(row(key, value)), map_of(key.type, value.type)))
