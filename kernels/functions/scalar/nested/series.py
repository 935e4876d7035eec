"""Lists that are made from a rule: series, repeats, and the pieces of a text."""

import datetime as dt
from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import choose, make_text, narrow, quotient, wide, wrapping_add
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import TOO_MANY
from pelton.kernels.functions.scalar.nested.common import LIST, number
from pelton.kernels.functions.scalar.texts.building import fill_with, repeated_size
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, after_characters, find
from pelton.kernels.functions.scalar.times.arithmetic import moved
from pelton.kernels.functions.scalar.times.calendar import DAY, is_finite_timestamp
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.kernels.functions.scalar.times.zones.conversion import session_rules
from pelton.kernels.functions.scalar.times.zones.zoned import moved_in_zone
from pelton.kernels.values.nested.building import packed, unless_null
from pelton.kernels.vectors.comparing import interval_key
from pelton.kernels.vectors.items import between, integer_size, text_item_size, write_integer, write_text
from pelton.planner.logical.expressions import FALSE, TRUE, Case, Expr, IsNull, Literal
from pelton.planner.types import BIGINT, BLOB, INTERVAL, NULL, TIMESTAMP, TIMESTAMPTZ, VARCHAR
from pelton.planner.types.nested_types import list_of

_SERIES = (
    (BIGINT,),
    (BIGINT, BIGINT),
    (BIGINT, BIGINT, BIGINT),
    *[(type, type, INTERVAL) for type in (TIMESTAMP, TIMESTAMPTZ)],
)
_INTEGER_ITEM_BYTES = 9
_LEAST_DAYS_IN_A_MONTH = 28
_SHORTEST_DAY = DAY // 2


@macro("range", *_SERIES, examples={"range(3)": [0, 1, 2], "range(5, 1, -2)": [5, 3]})
def exclusive_range(*bounds: Expr) -> Expr:
    """A list from a start, which is 0 by default, in steps up to but without a stop."""
    return _series(bounds, FALSE)


@macro(
    "generate_series",
    *_SERIES,
    examples={
        "generate_series(DATE '2024-01-31', DATE '2024-02-29', INTERVAL 1 MONTH)[2]": dt.datetime(2024, 2, 29)
    },
)
def inclusive_range(*bounds: Expr) -> Expr:
    """`range`, with its stop."""
    return _series(bounds, TRUE)


def _series(bounds: Sequence[Expr], has_stop: Expr) -> Expr:
    start, stop, step = [number(0)] * (len(bounds) == 1) + [*bounds] + [number(1)] * (len(bounds) < 3)
    if step.type is not INTERVAL:
        return call(_integers, [start, stop, step, has_stop], list_of(BIGINT))
    rules = session_rules() if stop.type is TIMESTAMPTZ else Literal(b"", BLOB)
    return call(_moments, [start, stop, step, has_stop, rules], list_of(stop.type))


@helper
def _count(start: int, stop: int, step: int, has_stop: bool) -> int:
    distance = (wide(stop) - start) * choose(step < 0, -1, 1) - int(not has_stop)
    count = quotient(distance, abs(wide(step))) + 1 if step != 0 and distance >= 0 else wide(0)
    return narrow(count) if count < TOO_MANY else TOO_MANY


@helper
def _integers_size(start: int, stop: int, step: int, has_stop: bool) -> int:
    return _count(start, stop, step, has_stop) * max(integer_size(start, True), integer_size(stop, True))


@native(size=_integers_size)
def _integers(space: U8, start: int, stop: int, step: int, has_stop: bool) -> Text:
    end = 0
    for _ in range(_count(start, stop, step, has_stop)):
        end += write_integer(space + end, start)
        start = wrapping_add(start, step)
    return make_text(space, end)


@helper
def _is_usable(start: int, stop: int, step: int) -> bool:
    months, days, time = split_interval(step)
    is_mixed = min(months, days, time) < 0 < max(months, days, time)
    return is_finite_timestamp(start) and is_finite_timestamp(stop) and not is_mixed


@helper
def _moments_size(start: int, stop: int, step: int, has_stop: bool, rules: Text) -> int:
    months, days, time = split_interval(step)
    shortest = wide(months * _LEAST_DAYS_IN_A_MONTH + days) * _SHORTEST_DAY + time
    count = _count(start, stop, shortest, has_stop) if _is_usable(start, stop, step) else 0
    return (count + 1) * _INTEGER_ITEM_BYTES


@native(
    size=_moments_size,
    fails="A series from {0} to {1} needs finite ends, and a step whose parts share a sign",
)
def _moments(space: U8, start: int, stop: int, step: int, has_stop: bool, rules: Text) -> tuple[Text, bool]:
    """List moments, each a step past the last, so a day that a month cuts stays cut. Zones have `rules`."""
    end, ok, is_forwards = 0, _is_usable(start, stop, step), interval_key(step) > 0
    has_more, room = step != 0, _moments_size(start, stop, step, has_stop, rules) - _INTEGER_ITEM_BYTES
    while ok and has_more and (has_stop if start == stop else (start < stop) == is_forwards):
        end += write_integer(space + end, start)
        start, has_more = moved_in_zone(start, step, rules) if len(rules) else moved(start, step)
        ok = end <= room
    return make_text(space, end), ok


@macro("repeat", (LIST, BIGINT), examples={"repeat([1], 2)": [1, 1]})
def repeat_list(elements: Expr, count: Expr) -> Expr:
    """A list's elements so many times over."""
    return elements if elements.type is NULL else call(_repeated, [elements, count], elements.type)


@native(size=repeated_size)
def _repeated(space: U8, items: Text, count: int) -> Text:
    size = repeated_size(items, count)
    fill_with(space, size, items)
    return make_text(space, size)


@macro(
    "string_split str_split string_to_array split",
    (VARCHAR, VARCHAR),
    examples={"string_split('a,b,', ',')": ["a", "b", ""], "string_split('żó', '')": ["ż", "ó"]},
)
def string_split(text: Expr, separator: Expr) -> Expr:
    """The pieces between separators. An empty separator gives characters, and a NULL one the whole text."""
    type = list_of(VARCHAR)
    whole = IsNull(separator), unless_null(text, packed([text], type))
    pieces = call(_split, [text, separator], type)
    return (
        pieces if isinstance(separator, Literal) and separator.value is not None else Case((whole,), pieces)
    )


@helper
def _split_size(text: Text, separator: Text) -> int:
    return text_item_size(text, True) + (2 * len(text) if len(separator) == 0 else len(text))


@native(size=_split_size)
def _split(space: U8, text: Text, separator: Text) -> Text:
    start, end = 0, 0
    while start < len(text) + (len(separator) > 0):
        if len(separator) == 0:
            found = after_characters(text, start, 1)
        else:
            found = find(text.data, start, len(text), separator.data, len(separator))
            found = len(text) if found == NOT_FOUND else found
        start, end = found + len(separator), write_text(space, end, between(text, start, found))
    return make_text(space, end)
