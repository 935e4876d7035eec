"""Counts of each value or bin, from the gathered values once they are sorted."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import compare_bytes, copy_bytes, make_text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.lists.items import Items
from pelton.kernels.functions.scalar.nested.common import LIST, number, with_element
from pelton.kernels.functions.scalar.nested.lists import concatenated
from pelton.kernels.functions.scalar.nested.maps import map_contains, map_extract_value
from pelton.kernels.functions.scalar.nested.parts import list_extract
from pelton.kernels.functions.scalar.nested.searching import list_contains, list_distinct, without_nulls
from pelton.kernels.functions.scalar.nested.sorting import list_sort
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND
from pelton.kernels.values.nested.building import packed, retyped, unless_null
from pelton.kernels.values.nested.encoding import canonical, encoded
from pelton.kernels.values.nested.mapping import kept, transformed
from pelton.kernels.vectors.items import integer_size, item_end, write_integer
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import (
    And,
    Coalesce,
    Compare,
    Comparison,
    Expr,
    Literal,
    Not,
    only_where,
)
from pelton.planner.types import DOUBLE, END_TAG, NESTED_TAG, UBIGINT, Family, Raw, SqlType
from pelton.planner.types.nested_types import element_of, list_of, map_of

_BINNED = "x, [1, 3]) FROM range(1, 4) t(x)"


@aggregate()
class Bag(Items):
    """The items of a group, for results that sort them and so don't depend on the order of the rows."""


@aggregate_macro(
    "histogram",
    (Wildcard.ANY,),
    examples={"histogram(x) FROM (VALUES ('b'), ('a'), ('b')) t(x)": {"a": 1, "b": 2}},
)
def histogram(value: Expr) -> Expr:
    """A map from each value that isn't NULL to its count, in order."""
    if value.type.holds(Family.INTERVAL):
        raise NotSupportedError("A histogram of intervals is not supported")
    items = aggregate_call("histogram", Bag, [unless_null(value, encoded(value))], list_of(value.type))
    ordered = canonical(list_sort(items))
    return call(_counted, [ordered], map_of(value.type, UBIGINT))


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
    reached = kept(bounds, lambda each: Compare(comparison, value, each.value))
    counts = histogram(unless_null(value, Coalesce((list_extract(reached, number(1)), rest))))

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
