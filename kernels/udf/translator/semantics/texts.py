"""`str` and `bytes` as sequences. The registers are the address, the size in bytes, and Python's length.

A `str` is UTF-8, in which the order and the searches of bytes are those of characters. A text never changes,
so a part of one is a view of it.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from types import NoneType
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import compare_bytes, wrapping_add, wrapping_multiply
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime.code_pages import LAST_POINT
from pelton.kernels.udf.runtime.texts import building, editing, reading
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within, pair
from pelton.kernels.udf.translator.semantics.objects import position_in
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    LIFTERS,
    Emit,
    Outcome,
    applied,
    delegated,
    lifted,
    rule,
    stand_in,
    tested,
)
from pelton.kernels.udf.translator.semantics.slices import bounds_of
from pelton.kernels.udf.translator.values import Abstract, Known, UnsupportedError, Value

TEXTS = (str, bytes)
# In a method's patterns, a text of the same class as the method's own.
ALIKE = object()
BOUND = (*INTEGERS, NoneType)


def text_method(names: str, *patterns: Any, optional: int = 0) -> Callable[[Emit], Emit]:
    """Declare a rule for these methods of `str` and `bytes`, whose last arguments may be `optional`."""

    def declare(emit: Emit) -> Emit:
        for kind in TEXTS:
            methods = [getattr(kind, name) for name in names.split() if hasattr(kind, name)]
            own = [kind if pattern is ALIKE else pattern for pattern in patterns]
            for left_out in range(optional + 1):
                rule(methods, kind, *own[: len(own) - left_out])(emit)
        return emit

    return declare


def utf_8(text: str | bytes) -> bytes:
    try:
        return text.encode() if isinstance(text, str) else text
    except UnicodeError:
        raise UnsupportedError("text that is not valid Unicode") from None


def stored(builder: Builder, content: bytes) -> Operand:
    """The address of constant bytes."""
    return builder.address(builder.data.offset(content))


LIFTERS.update(
    dict.fromkeys(TEXTS, lambda builder, text: [stored(builder, utf_8(text)), len(utf_8(text)), len(text)])
)


def text_at(builder: Builder, kind: type, start: Operand, size: Operand) -> Value:
    return Value(kind, start, size, builder.call(reading.length_of, start, size) if kind is str else size)


def built(builder: Builder, kind: type, build: Callable[..., Any], *operands: Operand) -> Value:
    """The text that a helper builds."""
    return text_at(builder, kind, *builder.checked_all(build, *operands))


def spans(builder: Builder, *texts: Abstract) -> list[Operand]:
    """The address and the size of each text."""
    if len({text.type for text in texts}) > 1:
        raise UnsupportedError(f"mixing {' and '.join(text.type.__name__ for text in texts)}")
    return [held for text in texts for held in lifted(builder, text).operands[:2]]


def total(builder: Builder, numbers: Sequence[Operand]) -> Operand:
    """The sum of sizes or addresses, which can't overflow."""
    result: Operand = sum(number for number in numbers if isinstance(number, int))
    for number in numbers:
        if isinstance(number, str):
            result = builder.call(wrapping_add, result, number) if result else number
    return result


@rule(len, TEXTS)
def _length(builder: Builder, text: Abstract) -> Outcome:
    return Value(int, lifted(builder, text).operands[2])


@rule(bool, TEXTS)
def _truth(builder: Builder, text: Abstract) -> Outcome:
    return applied(builder, bool, Value(int, lifted(builder, text).operands[1]))


@helper
def order(start: int, size: int, other: int, other_size: int) -> int:
    for position in range(min(size, other_size)):
        if U8(start)[position] != U8(other)[position]:
            return U8(start)[position] - U8(other)[position]
    return size - other_size


@helper
def _are_equal(start: int, size: int, other: int, other_size: int) -> bool:
    return size == other_size and compare_bytes(start, other, other_size) == 0


@rule([operator.eq, operator.ne], TEXTS, TEXTS)
def _equal(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    return tested(builder, function, builder.call(_are_equal, *spans(builder, left, right)), True)


@rule(list(COMPARISONS.values()), TEXTS, TEXTS)
def _compare(builder: Builder, function: Any, *texts: Abstract) -> Outcome:
    return tested(builder, function, builder.call(order, *spans(builder, *texts)), 0)


@rule(operator.add, str, str)
@rule(operator.add, bytes, bytes)
def _add(builder: Builder, left: Abstract, right: Abstract) -> Outcome:
    ours, theirs = lifted(builder, left).operands, lifted(builder, right).operands
    start = builder.checked(building.added, *ours[:2], *theirs[:2])
    return Value(left.type, start, *(total(builder, both) for both in zip(ours[1:], theirs[1:], strict=True)))


def concatenated(builder: Builder, kind: type, texts: Sequence[Abstract]) -> Abstract:
    texts = [text for text in texts if not isinstance(text, Known) or text.value]
    if all(isinstance(text, Known) for text in texts):
        return Known(kind().join(vars(text)["value"] for text in texts))
    if len(texts) == 1:
        return texts[0]
    starts, sizes, lengths = zip(*(lifted(builder, text).operands for text in texts), strict=True)
    start, end = builder.checked_all(building.opened, starts[0], sizes[0], total(builder, sizes[1:]))
    for span in zip(starts[1:], sizes[1:], strict=True):
        end = builder.call(building.put, end, *span)
    builder.call_all(building.keep, end)
    return Value(kind, start, total(builder, sizes), total(builder, lengths))


@rule(operator.mul, TEXTS, INTEGERS)
@rule(operator.mul, INTEGERS, TEXTS)
def _repeat(builder: Builder, left: Abstract, right: Abstract) -> Outcome:
    text, count = (left, right) if left.type in TEXTS else (right, left)
    *span, length = lifted(builder, text).operands
    times = builder.apply(max, r.INTEGER, integer(builder, count), 0)
    copies = builder.checked_all(building.repeated, *span, times)
    return Value(text.type, *copies, builder.call(wrapping_multiply, length, times))


@rule(operator.getitem, TEXTS, INTEGERS)
def _character(builder: Builder, text: Abstract, index: Abstract) -> Outcome:
    held = lifted(builder, text).operands
    position = position_in(builder, index, held[2])
    if text.type is bytes:
        return Value(int, builder.call(reading.byte_at, held[0], position))
    start, size, _ = builder.call_all(reading.part, *held, position, total(builder, [position, 1]))
    return Value(str, start, size, 1)


def bounds_or(builder: Builder, given: Sequence[Abstract], defaults: Sequence[Operand]) -> list[Operand]:
    """Integers for a slice's bounds, with defaults for those that are None or left out."""
    bounds = [*given, *[Known(None)] * len(defaults)]
    return [
        default if bound.type is NoneType else integer(builder, bound)
        for bound, default in zip(bounds, defaults, strict=False)
    ]


@rule(operator.getitem, TEXTS, slice)
def _slice(builder: Builder, text: Abstract, bounds: Any) -> Outcome:
    given = bounds_of(bounds)
    held, (step,) = lifted(builder, text).operands, bounds_or(builder, given[2:], [1])
    if step == 1:
        ends = bounds_or(builder, given, (0, held[2]))
        return Value(text.type, *builder.call_all(reading.part, *held, *ends))
    builder.require(builder.apply(operator.ne, r.BOOLEAN, step, 0), ValueError)
    ends = bounds_or(builder, given, builder.call_all(editing.open_bounds, step))
    return built(builder, text.type, editing.stepped, *held, *ends, step)


@helper
def _after_first(start: int, size: int) -> tuple[int, int, int]:
    taken = 1 if U8(start)[0] < reading.FIRST_BEYOND_ASCII else reading.after_character(start, size, 0)
    return taken, start + taken, size - taken


@rule(prelude.take_first, str)
def _take_first(builder: Builder, text: Abstract) -> Outcome:
    start, size = spans(builder, text)
    taken, *rest = builder.call_all(_after_first, start, size)
    return pair(Value(str, start, taken, 1), text_at(builder, str, *rest))


@rule(iter, TEXTS, pure=False)
def _iterate(builder: Builder, text: Abstract) -> Outcome:
    return delegated(prelude.characters if text.type is str else prelude.each, text)


@stand_in(reversed, str, pure=False)
def _reversed(text: str) -> Iterator[str]:
    return iter(text[::-1])


def point_of(builder: Builder, text: Abstract) -> Operand:
    """The code point of a text that must have one character."""
    point, is_one = builder.call_all(reading.only_point, *lifted(builder, text).operands)
    builder.require(is_one, TypeError)
    return point


@rule(ord, TEXTS)
def _ord(builder: Builder, text: Abstract) -> Outcome:
    return Value(int, point_of(builder, text))


@rule(chr, INTEGERS)
def _chr(builder: Builder, number: Abstract) -> Outcome:
    point = integer(builder, number)
    builder.guard(builder.call(is_within, point, -(2**31), 2**31 - 1))  # Beyond, the error's class varies.
    builder.require(builder.call(is_within, point, 0, LAST_POINT), ValueError)
    return Value(str, *builder.checked_all(building.character_for, point), 1)
