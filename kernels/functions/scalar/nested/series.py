"""Lists that count from a start to a stop."""

import datetime as dt
from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, I128, U32, Bools, Texts
from pelton.kernels.compiler.primitives import (
    choose,
    narrow,
    quotient,
    wide,
    wrapping_add,
)
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.constants import TOO_MANY
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.functions.scalar.times.arithmetic import moved
from pelton.kernels.functions.scalar.times.calendar import DAY, is_finite_timestamp
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.kernels.functions.scalar.times.zones.conversion import session_rules
from pelton.kernels.functions.scalar.times.zones.zoned import moved_in_zone
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.comparing import interval_key
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import FALSE, TRUE, Expr, Literal
from pelton.planner.types import BIGINT, BLOB, INTERVAL, TIMESTAMP, TIMESTAMPTZ
from pelton.planner.types.nested_types import element_of, list_of

_SERIES = (
    (BIGINT,),
    (BIGINT, BIGINT),
    (BIGINT, BIGINT, BIGINT),
    *[(type, type, INTERVAL) for type in (TIMESTAMP, TIMESTAMPTZ)],
)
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
        count = call(_count, [start, stop, step, has_stop], BIGINT)
        return vector_call(_integers, [count, start, step], list_of(BIGINT), strict=True)
    rules = session_rules() if stop.type is TIMESTAMPTZ else Literal(b"", BLOB)
    most = call(_most_moments, [start, stop, step, has_stop], BIGINT)
    return vector_call(_moments, [start, stop, step, has_stop, rules, most], list_of(stop.type), strict=True)


@native()
def _count(start: int, stop: int, step: int, has_stop: bool) -> int:
    distance = (wide(stop) - start) * choose(step < 0, -1, 1) - int(not has_stop)
    count = quotient(distance, abs(wide(step))) + 1 if step != 0 and distance >= 0 else wide(0)
    return narrow(count) if count < TOO_MANY else TOO_MANY


@on_vectors()
def _integers(invocation: Invocation, counts: Vector, starts: Vector, steps: Vector) -> AnyVector:
    rows, spans = counts.rows, Spans.of_lengths(counts)
    numbers = Vector(BIGINT, spans.items, allocate(BIGINT.width * spans.items))
    _count_up(spans.offsets, starts.data, steps.data, rows, numbers.data)
    return ListVector.of_offsets(
        invocation.call.type, rows, spans.offsets, spans.items, numbers, counts.valid, counts
    )


@kernel
def _count_up(offsets: U32, starts: I64, steps: I64, rows: int, numbers: I64) -> None:
    for row in range(rows):
        number, step = starts[row], steps[row]
        for place in range(offsets[row], offsets[row + 1]):
            numbers[place], number = number, wrapping_add(number, step)


@helper
def _is_usable(start: int, stop: int, step: int) -> bool:
    months, days, time = split_interval(step)
    is_mixed = min(months, days, time) < 0 < max(months, days, time)
    return is_finite_timestamp(start) and is_finite_timestamp(stop) and not is_mixed


@native()
def _most_moments(start: int, stop: int, step: int, has_stop: bool) -> int:
    months, days, time = split_interval(step)
    shortest = wide(months * _LEAST_DAYS_IN_A_MONTH + days) * _SHORTEST_DAY + time
    return _count(start, stop, shortest, has_stop) if _is_usable(start, stop, step) else 0


@on_vectors(fails="A series from {0} to {1} needs finite ends, and a step whose parts share a sign")
def _moments(invocation: Invocation, *arguments: Vector) -> AnyVector:
    *bounds, most = arguments
    type, rows, room = invocation.call.type, most.rows, Spans.of_lengths(most)
    moments, offsets, ok = allocate(I64.width * room.items), offsets_for(rows), allocate(rows)
    count = _list_moments(
        *[each.data for each in bounds], most.data, most.validity(), rows, offsets, moments, ok
    )
    child = Vector(element_of(type), count, moments)
    return invocation.checked(ListVector.of_offsets(type, rows, offsets, count, child, most.valid, most), ok)


@kernel
def _list_moments(
    starts: I64,
    stops: I64,
    steps: I128,
    has_stop: Bools,
    zones: Texts,
    most: I64,
    valid: Bools,
    rows: int,
    offsets: U32,
    moments: I64,
    ok: Bools,
) -> int:
    """List moments, each a step past the last, so a day that a month cuts stays cut."""
    count = offsets[0] = 0
    for row in range(rows):
        start, stop, step, rules = starts[row], stops[row], steps[row], zones[row]
        is_sound, is_forwards = not valid[row] or _is_usable(start, stop, step), interval_key(step) > 0
        has_more, limit = valid[row] and step != 0, count + most[row]
        while is_sound and has_more and (has_stop[row] if start == stop else (start < stop) == is_forwards):
            is_sound = count < limit
            moments[count], count = start, count + is_sound
            start, has_more = moved_in_zone(start, step, rules) if len(rules) else moved(start, step)
        offsets[row + 1], ok[row] = count, is_sound
    return count
