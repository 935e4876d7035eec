"""Counts of each value or bin, and the commonest values."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U32, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Room
from pelton.kernels.functions.aggregate.lists.leaders import checked_count
from pelton.kernels.functions.aggregate.ranks.selection import ranked_pair, sort_in_place
from pelton.kernels.functions.aggregate.tallies import (
    TALLY_BYTES,
    Tallies,
    after,
    count_at,
    count_value,
    value_at,
)
from pelton.kernels.functions.scalar.nested.common import LIST, with_element
from pelton.kernels.functions.scalar.nested.lists import concatenated
from pelton.kernels.functions.scalar.nested.maps import map_contains, map_extract_value
from pelton.kernels.functions.scalar.nested.searching import list_contains, list_distinct, without_nulls
from pelton.kernels.functions.scalar.nested.sorting import list_sort
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND
from pelton.kernels.values.nested.building import packed, retyped, unless_null
from pelton.kernels.values.nested.encoding import canonical, encoded
from pelton.kernels.values.nested.mapping import transformed
from pelton.kernels.vectors.comparing import text_order
from pelton.kernels.vectors.items import between, is_present, item_end, write_integer
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import (
    AggregateCall,
    And,
    Coalesce,
    Comparison,
    Expr,
    Literal,
    Not,
    only_where,
)
from pelton.planner.types import (
    BIGINT,
    BLOB,
    BOOLEAN,
    DOUBLE,
    END_TAG,
    NESTED_TAG,
    UBIGINT,
    Family,
    Raw,
    SqlType,
)
from pelton.planner.types.nested_types import element_of, list_of, map_of

_BINNED = "x, [1, 3]) FROM range(1, 4) t(x)"


@aggregate(takes_count=True)
class ItemTallies(Tallies):
    """The tallies of items that aren't NULL. Results sort them, so the order of rows makes no difference."""

    def update(self, room: Room, item: Text, count: int = 1) -> bool:
        return not is_present(item) or count_value(self, room, item, count)


def tallied(value: Expr) -> AggregateCall:
    return _tallies_of(canonical(encoded(value), value.type), value.type)


def _tallies_of(item: Expr, type: SqlType) -> AggregateCall:
    if type.holds(Family.INTERVAL):
        raise NotSupportedError("A histogram of intervals is not supported")
    return aggregate_call("histogram", ItemTallies, [item], BLOB)


@aggregate_macro(
    "histogram",
    (Wildcard.ANY,),
    examples={"histogram(x) FROM (VALUES ('b'), ('a'), ('b')) t(x)": {"a": 1, "b": 2}},
)
def histogram(value: Expr) -> Expr:
    """A map from each value that isn't NULL to its count, in order."""
    return call(_counted, [tallied(value)], map_of(value.type, UBIGINT))


@aggregate_macro(
    "approx_top_k",
    (Wildcard.ANY, BIGINT),
    examples={"approx_top_k(x, 1) FROM (VALUES ('a'), ('b'), ('b')) t(x)": ["b"]},
    constants=(1,),
)
def commonest(value: Expr, count: Literal) -> Expr:
    """That many of the commonest values, the commonest first. It is exact, and ties go to the least."""
    return call(_commonest, [tallied(value), Literal(checked_count(count), BIGINT)], list_of(value.type))


@aggregate_macro(
    "histogram", (Wildcard.ANY, LIST), examples={f"histogram({_BINNED}": {1: 1, 3: 2}}, constants=(1,)
)
def histogram_of_bins(value: Expr, bounds: Expr) -> Expr:
    """The count of the values up to each bound. Those above them all go under the type's greatest value."""
    return _binned(value, bounds, Comparison.LESS_OR_EQUAL)


@aggregate_macro(
    "histogram_exact",
    (Wildcard.ANY, LIST),
    examples={f"histogram_exact({_BINNED}": {1: 1, 3: 1, 2**63 - 1: 1}},
    constants=(1,),
)
def histogram_exact(value: Expr, wanted: Expr) -> Expr:
    """The count of each of some values. All others go under the type's greatest value."""
    return _binned(value, wanted, Comparison.EQUAL)


def _binned(value: Expr, bounds: Expr, comparison: Comparison) -> Expr:
    if isinstance(bounds, Literal) and bounds.value is None:
        raise ProgrammingError("The bins of a histogram can't be NULL")
    bounds, value = with_element(bounds, value)
    if value.type.family is Family.DECIMAL:
        bounds, value = cast(bounds, list_of(DOUBLE)), cast(value, DOUBLE)
    bounds = list_sort(list_distinct(without_nulls(bounds)))
    rest = Literal(_other_bin(value.type), value.type)
    items = canonical(encoded(value), value.type), canonical(retyped(bounds, BLOB), value.type)
    bin = call(_bin, [*items, encoded(rest), Literal(comparison is Comparison.EQUAL, BOOLEAN)], BLOB)
    counts = call(_counted, [_tallies_of(bin, value.type)], map_of(value.type, UBIGINT))

    def entry(key: Expr) -> Expr:
        count = Coalesce((map_extract_value(counts, key), Literal(0, UBIGINT)))
        return packed([key, count], element_of(counts.type))

    has_others = And((map_contains(counts, rest), Not(list_contains(bounds, rest))))
    keys = concatenated([bounds, only_where(has_others, packed([rest], bounds.type))])
    return unless_null(counts, retyped(transformed(keys, lambda each: entry(each.value)), counts.type))


def _other_bin(type: SqlType) -> Raw:
    if type.bounds:
        return type.bounds[1]
    if type.family in (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ):
        return (1 << 8 * type.width - 1) - 1
    if type.family in (Family.BLOB, Family.LIST):
        return b""
    if type.family is Family.TIME:
        return DAY // SECOND * type.ticks_per_second
    if type.family not in (Family.FLOAT, Family.TEXT):
        raise NotSupportedError(f"A histogram with bins of {type} is not supported")
    return math.inf if type.family is Family.FLOAT else ""


@native()
def _bin(item: Text, bounds: Text, other: Text, is_exact: bool) -> Text:
    """The first of the ascending bounds that an item doesn't exceed, or if `is_exact`, that it equals."""
    start = 0
    while is_present(item) and start < len(bounds):
        end = item_end(bounds, start)
        order = text_order(item, between(bounds, start, end))
        if order <= 0:
            return other if is_exact and order < 0 else between(bounds, start, end)
        start = end
    return other if is_present(item) else item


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


# A tally's start and its entry in the result take less than twice its own bytes.
@native(size=Space(per_byte=2))
def _counted(space: U8, tallies: Text) -> Text:
    count = _list_starts(U32(space), tallies)
    sort_in_place(U32(space), count, _is_less, tallies)
    entries, end = space + 4 * count, 0
    for at in range(count):
        item = value_at(tallies, U32(space)[at])
        entries[end] = NESTED_TAG
        copy_bytes(entries + (end + 1), item.data, len(item))
        end += 1 + len(item)
        end += write_integer(entries + end, count_at(tallies, U32(space)[at]))
        entries[end] = END_TAG
        end += 1
    return make_text(entries, end)


@native(size=Space(per_byte=1))
def _commonest(space: U8, tallies: Text, wanted: int) -> Text:
    count = _list_starts(U32(space), tallies)
    if wanted < count:
        ranked_pair(U32(space), count, wanted - 1, wanted - 1, _is_commoner, tallies)
    sort_in_place(U32(space), min(wanted, count), _is_commoner, tallies)
    items, end = space + 4 * count, 0
    for at in range(min(wanted, count)):
        item = value_at(tallies, U32(space)[at])
        copy_bytes(items + end, item.data, len(item))
        end += len(item)
    return make_text(items, end)
