"""Which items a slice takes."""

from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import quotient
from pelton.kernels.udf.runtime.texts.editing import clipped
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.numbers import integer
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, built_in, rule
from pelton.kernels.udf.translator.values import Abstract, Items, Known, Value, gathered
from pelton.planner.types import BIGINT_MAX

_BOUNDS = [slice.start, slice.stop, slice.step]


def bounds_of(bounds: Any) -> list[Abstract]:
    if isinstance(bounds, Items):
        return [*bounds.items, Known(None)][:3]
    return [Known(bound.__get__(bounds.value)) for bound in _BOUNDS]


@rule(_BOUNDS, slice)
def _bound(builder: Builder, descriptor: Any, bounds: Abstract) -> Outcome:
    return bounds_of(bounds)[_BOUNDS.index(descriptor)]


@rule(slice, ANY, ANY)
@rule(slice, ANY, ANY, ANY)
def _slice(builder: Builder, *bounds: Abstract) -> Outcome:
    return gathered(slice, bounds)


@helper
def _span(
    start: int, has_start: bool, stop: int, has_stop: bool, step: int, length: int
) -> tuple[int, int, bool]:
    if step == 0 or step < -BIGINT_MAX:
        return 0, 0, False
    first = clipped(start, length, step < 0) if has_start else length - 1 if step < 0 else 0
    end = clipped(stop, length, step < 0) if has_stop else -1 if step < 0 else length
    distance = first - end if step < 0 else end - first
    return first, quotient(distance - 1, abs(step)) + 1 if distance > 0 else 0, True


@built_in(slice, int)
def span(builder: Builder, bounds: Abstract, length: Abstract) -> Outcome:
    """The first position, how many there are, and the step between them."""
    *ends, step = bounds_of(bounds)
    held = [
        each
        for end in ends
        for each in ((0, False) if end.type is type(None) else (integer(builder, end), True))
    ]
    stride = 1 if step.type is type(None) else integer(builder, step)
    first, count = builder.checked_all(_span, *held, stride, integer(builder, length))
    return Items(
        tuple,
        [
            Value(int, first),
            Value(int, count),
            Value(int, stride) if isinstance(stride, str) else Known(stride),
        ],
    )
