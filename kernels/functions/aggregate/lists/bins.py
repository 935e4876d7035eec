"""Histograms whose bins are given. A search gives each row its bin's number, and the bins' items are tallied.

The bounds are constant, so what is searched is made once: ascending words, or else a *table* of texts, which
is their number, where each starts and where the last ends, in 32 bits each, and then their bytes.
"""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, U32, Text
from pelton.kernels.compiler.primitives import choose, make_text, move_bytes, narrow, shift_right, swap_bytes
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.aggregate.counts import CountValues
from pelton.kernels.functions.aggregate.declare import aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import first_not_below
from pelton.kernels.functions.aggregate.lists.histograms import counts_of
from pelton.kernels.functions.scalar.nested.common import LIST, with_element
from pelton.kernels.functions.scalar.nested.lists import concatenated
from pelton.kernels.functions.scalar.nested.maps import map_contains, map_extract_value
from pelton.kernels.functions.scalar.nested.searching import list_contains, list_distinct, without_nulls
from pelton.kernels.functions.scalar.nested.sorting import list_sort
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND
from pelton.kernels.values.nested.building import packed, retyped, unless_null
from pelton.kernels.values.nested.encoding import canonical, encoded, orderable
from pelton.kernels.values.nested.mapping import transformed
from pelton.kernels.vectors.comparing import float_key, text_order
from pelton.kernels.vectors.items import (
    between,
    count_items,
    item_end,
    read_float_item,
    read_integer_item,
    read_text_item,
)
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import (
    FALSE,
    TRUE,
    And,
    Coalesce,
    Compare,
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
    UBIGINT,
    Family,
    Raw,
    SqlType,
)
from pelton.planner.types.nested_types import element_of, list_of

_BINNED = "x, [1, 3]) FROM range(1, 4) t(x)"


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
        raise BinderException("The bins of a histogram can't be NULL")
    bounds, value = with_element(bounds, value)
    if value.type.family is Family.DECIMAL:
        bounds, value = cast(bounds, list_of(DOUBLE)), cast(value, DOUBLE)
    bounds = list_sort(list_distinct(without_nulls(bounds)))
    rest = Literal(_other_bin(value.type), value.type)
    number = _bin_number(value, bounds, Literal(comparison is Comparison.EQUAL, BOOLEAN))
    table = call(_table, [retyped(orderable(bounds), BLOB), FALSE], BLOB)
    counts = counts_of(call(_bin_item, [number, table, encoded(rest)], BLOB), value.type)

    def entry(key: Expr) -> Expr:
        count = Coalesce((map_extract_value(counts, key), Literal(0, UBIGINT)))
        return packed([key, count], element_of(counts.type))

    # With no values the result is NULL, as `witness` is.
    if rest.value is None:
        values = aggregate_call("count", CountValues, [value], BIGINT)
        keys, witness = bounds, only_where(Compare(Comparison.GREATER, values, Literal(0, BIGINT)), TRUE)
    else:
        has_others = And((map_contains(counts, rest), Not(list_contains(bounds, rest))))
        keys = concatenated([bounds, only_where(has_others, packed([rest], bounds.type))])
        witness = counts
    return unless_null(witness, retyped(transformed(keys, lambda each: entry(each.value)), counts.type))


def _other_bin(type: SqlType) -> Raw:
    """The key for the values that are in no bin, or None where DuckDB leaves those out."""
    if type.bounds:
        return type.bounds[1]
    if type.family in (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ):
        return (1 << 8 * type.width - 1) - 1
    if type.family in (Family.BLOB, Family.LIST):
        return b""
    if type.family in (Family.BOOLEAN, Family.ENUM, Family.INTERVAL, Family.UUID):
        return None
    if type.family is Family.TIME:
        return DAY // SECOND * type.ticks_per_second
    if type.family not in (Family.FLOAT, Family.TEXT):
        raise NotImplementedException(f"A histogram with bins of {type} is not supported")
    return math.inf if type.family is Family.FLOAT else ""


def _bin_number(value: Expr, bounds: Expr, is_exact: Expr) -> Expr:
    """The place of the first bound that a value is within, or equals if `is_exact`, or else their number."""
    type, items = value.type, retyped(bounds, BLOB)
    if type.family is Family.FLOAT:
        return call(_among_floats, [value, call(_words, [items, TRUE], BLOB), is_exact], BIGINT)
    if not type.is_text and type.width <= BIGINT.width and type is not UBIGINT:
        return call(_among_words, [value, call(_words, [items, FALSE], BLOB), is_exact], BIGINT)
    if type.is_text and not type.is_nested:
        key, table = value, call(_table, [items, TRUE], BLOB)
    else:
        key, table = canonical(encoded(value), type), call(_table, [canonical(items, type), FALSE], BLOB)
    number = call(_among_texts, [key, table, call(_prefixes, [table], BLOB), is_exact], BIGINT)
    return number if key is value else unless_null(value, number)


@native(size=Space(per_byte=8))
def _words(space: U8, items: Text, are_floats: bool) -> Text:
    start = count = 0
    while start < len(items):
        item = between(items, start, item_end(items, start))
        I64(space)[count] = (
            float_key(read_float_item(item)) if are_floats else narrow(read_integer_item(item))
        )
        start, count = start + len(item), count + 1
    return make_text(space, 8 * count)


@native(size=Space(8, per_byte=5))
def _table(space: U8, items: Text, as_texts: bool) -> Text:
    """A table of some items, or of the texts that they hold."""
    count, start = count_items(items), 0
    places, end = U32(space) + 1, 4 * (count + 2)
    U32(space)[0], places[0] = count, end
    for at in range(count):
        item = between(items, start, item_end(items, start))
        entry = read_text_item(space + end, item) if as_texts else item
        move_bytes(space + end, entry.data, len(entry))
        start, end = start + len(item), end + len(entry)
        places[at + 1] = end
    return make_text(space, end)


@helper
def _entry(table: Text, at: int) -> Text:
    return between(table, U32(table.data)[at + 1], U32(table.data)[at + 2])


@helper
def _entry_count(table: Text) -> int:
    return U32(table.data)[0] if len(table) else 0


@helper
def _prefix(text: Text) -> int:
    """A number for a text's first four bytes, which decide most comparisons without a branch."""
    return shift_right(swap_bytes(shift_right(text.head, 32)), 32)


@native(size=Space(per_byte=2))
def _prefixes(space: U8, table: Text) -> Text:
    for at in range(_entry_count(table)):
        I64(space)[at] = _prefix(_entry(table, at))
    return make_text(space, 8 * _entry_count(table))


@native()
def _among_words(number: int, words: Text, is_exact: bool) -> int:
    count = len(words) >> 3
    at = first_not_below(I64(words.data), 1, count, narrow(number))
    return choose(is_exact and at < count and I64(words.data)[at] != number, count, at)


@native()
def _among_floats(number: float, words: Text, is_exact: bool) -> int:
    return _among_words(float_key(float(number)), words, is_exact)


@native()
def _among_texts(text: Text, table: Text, prefixes: Text, is_exact: bool) -> int:
    known, high = I64(prefixes.data), _entry_count(table)
    low = first_not_below(known, 1, high, _prefix(text))
    if high and known[min(low, high - 1)] != _prefix(text):
        return choose(is_exact, high, low)
    while low < high:
        middle = low + high >> 1
        order = text_order(_entry(table, middle), text)
        if order == 0:
            return middle
        low, high = choose(order < 0, middle + 1, low), choose(order < 0, high, middle)
    return _entry_count(table) if is_exact else low


@native()
def _bin_item(number: int, table: Text, other: Text) -> Text:
    return _entry(table, number) if 0 <= number < _entry_count(table) else other
