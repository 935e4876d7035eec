"""Counts of each value, and the commonest values."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import INLINE_BYTES, U8, U32, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Room
from pelton.kernels.functions.aggregate.lists.leaders import checked_count
from pelton.kernels.functions.aggregate.tallies import (
    TALLY_BYTES,
    Tallies,
    after,
    count_at,
    count_value,
    value_at,
)
from pelton.kernels.values.nested.encoding import canonical, canonical_bytes, encoded
from pelton.kernels.values.selection import ranked_pair, sort_in_place
from pelton.kernels.vectors.comparing import text_order, texts_equal
from pelton.kernels.vectors.items import is_present, write_integer
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import (
    FALSE,
    AggregateCall,
    Expr,
    Literal,
)
from pelton.planner.types import (
    BIGINT,
    BLOB,
    END_TAG,
    NESTED_TAG,
    UBIGINT,
    Family,
    SqlType,
)
from pelton.planner.types.nested_types import list_of, map_of


@aggregate(takes_count=True)
class ItemTallies(Tallies):
    """The tallies of items that aren't NULL. Results sort them, so the order of rows makes no difference."""

    def update(self, room: Room, item: Text, count: int = 1) -> bool:
        return not is_present(item) or count_value(self, room, item, count)


@aggregate(takes_count=True, depends_on_order=True)
class TwinTallies(ItemTallies):
    """The tallies of items that hold intervals. Of those that are equal, a histogram shows the first."""


def counted_item(value: Expr) -> Expr:
    """What is tallied for a value. Intervals of one length may differ in it."""
    return canonical(encoded(value), value.type, intervals=FALSE)


def tallied(value: Expr) -> AggregateCall:
    return aggregate_call("histogram", ItemTallies, [counted_item(value)], BLOB)


def counts_of(item: Expr, type: SqlType) -> Expr:
    """A map from each value of `type` that the items stand for to its count."""
    has_twins = type.holds(Family.INTERVAL)
    tallies = aggregate_call("histogram", TwinTallies if has_twins else ItemTallies, [item], BLOB)
    keys = call(_made_canonical, [tallies], BLOB) if has_twins else tallies
    return call(_counted, [tallies, keys], map_of(type, UBIGINT))


@aggregate_macro(
    "histogram",
    (Wildcard.ANY,),
    examples={"histogram(x) FROM (VALUES ('b'), ('a'), ('b')) t(x)": {"a": 1, "b": 2}},
)
def histogram(value: Expr) -> Expr:
    """A map from each value that isn't NULL to its count, in order."""
    return counts_of(counted_item(value), value.type)


@aggregate_macro(
    "approx_top_k",
    (Wildcard.ANY, BIGINT),
    examples={"approx_top_k(x, 1) FROM (VALUES ('a'), ('b'), ('b')) t(x)": ["b"]},
    constants=(1,),
    sliding="approx_top_k",
)
def commonest(value: Expr, count: Literal) -> Expr:
    """That many of the commonest values, the commonest first. It is exact, and ties go to the least."""
    return call(_commonest, [tallied(value), Literal(checked_count(count), BIGINT)], list_of(value.type))


@helper
def _list_starts(starts: U32, tallies: Text) -> int:
    count = start = 0
    while start + TALLY_BYTES <= len(tallies):
        starts[count], count, start = start, count + 1, after(tallies, start)
    return count


@helper
def _is_less(one: int, other: int, tallies: Text) -> bool:
    return text_order(value_at(tallies, one), value_at(tallies, other)) < 0


@helper
def _is_commoner(one: int, other: int, tallies: Text) -> bool:
    lead = count_at(tallies, one) - count_at(tallies, other)
    return lead > 0 if lead else _is_less(one, other, tallies)


@native(size=Space(per_byte=1))
def _made_canonical(space: U8, tallies: Text) -> Text:
    """The same tallies in the same places, with only the length of each interval."""
    copy_bytes(space, tallies.data, len(tallies))
    start = 0
    while start + TALLY_BYTES <= len(tallies):
        if len(value_at(tallies, start)) > INLINE_BYTES:
            canonical_bytes(space + (start + TALLY_BYTES), value_at(tallies, start), True)
        start = after(tallies, start)
    return make_text(space, len(tallies))


# A tally's start and its entry in the result take less than twice its own bytes.
@native(size=Space(per_byte=2))
def _counted(space: U8, tallies: Text, keys: Text) -> Text:
    """An entry for each different value of `keys`, which has a tally wherever `tallies` does."""
    starts, count = U32(space), _list_starts(U32(space), keys)
    sort_in_place(starts, count, _is_less, keys)
    entries, end, at = space + 4 * count, 0, 0
    while at < count:
        first, total, at = starts[at], count_at(keys, starts[at]), at + 1
        while at < count and texts_equal(value_at(keys, first), value_at(keys, starts[at])):
            first, total, at = min(first, starts[at]), total + count_at(keys, starts[at]), at + 1
        item = value_at(tallies, first)
        entries[end] = NESTED_TAG
        copy_bytes(entries + (end + 1), item.data, len(item))
        end += 1 + len(item)
        end += write_integer(entries + end, total)
        entries[end] = END_TAG
        end += 1
    return make_text(entries, end)


@native(size=Space(per_byte=1))
def _commonest(space: U8, tallies: Text, wanted: int) -> Text:
    starts, count, start, worst = U32(space), 0, 0, -1
    # Whenever the candidates have doubled, the best are kept, and the worst of those turns most others away.
    while start + TALLY_BYTES <= len(tallies):
        if worst < 0 or _is_commoner(start, worst, tallies):
            starts[count], count = start, count + 1
        if count == 2 * wanted:
            worst, count = (
                ranked_pair(starts, count, wanted - 1, wanted - 1, _is_commoner, tallies)[0],
                wanted,
            )
        start = after(tallies, start)
    sort_in_place(starts, count, _is_commoner, tallies)
    items, end = space + 4 * count, 0
    for at in range(min(wanted, count)):
        item = value_at(tallies, starts[at])
        copy_bytes(items + end, item.data, len(item))
        end += len(item)
    return make_text(items, end)
