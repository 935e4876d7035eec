"""Joining texts, and splitting one into a list."""

import operator
from collections.abc import Iterator
from typing import Any, cast

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import wrapping_subtract
from pelton.kernels.udf.runtime.texts import joining, splitting
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import Program
from pelton.kernels.udf.translator.semantics.arguments import named
from pelton.kernels.udf.translator.semantics.objects import MOST_UNROLLED
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    Outcome,
    applied,
    built_in,
    delegated,
    give_up,
    intrinsic,
    operand,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.text_formats import put_together
from pelton.kernels.udf.translator.semantics.texts import TEXTS, concatenated, spans, text_at, total
from pelton.kernels.udf.translator.values import Abstract, Items, Known, Value, items_of

# A stand-in passes a text where a helper takes its address and its size.
_appended: Any = intrinsic(joining.appended)
_close: Any = intrinsic(joining.close)
_next_word: Any = intrinsic(splitting.next_word)
_previous_word: Any = intrinsic(splitting.previous_word)
_next_field: Any = intrinsic(splitting.next_field)
_previous_field: Any = intrinsic(splitting.previous_field)
_line_end: Any = intrinsic(splitting.line_end)


@built_in(TEXTS, int, int)
def _text_between(builder: Builder, like: Abstract, start: Abstract, end: Abstract) -> Outcome:
    """The text between two addresses."""
    first, last = operand(builder, start), operand(builder, end)
    return text_at(builder, like.type, first, builder.apply(wrapping_subtract, r.INTEGER, last, first))


@built_in(TEXTS, int, int)
def cut(builder: Builder, text: Abstract, *positions: Abstract) -> Outcome:
    """The part between two positions, in bytes."""
    start = spans(builder, text)[0]
    ends = [Value(int, total(builder, [start, operand(builder, position)])) for position in positions]
    return applied(builder, _text_between, text, *ends)


@built_in(TEXTS)
def size_in_bytes(builder: Builder, text: Abstract) -> Outcome:
    return Value(int, spans(builder, text)[1])


@rule(str.join, str, ANY)
@rule(bytes.join, bytes, ANY)
def _join_few(builder: Builder, separator: Abstract, given: Abstract) -> Outcome:
    items = items_of(given)
    if items is None or any(item.type is not separator.type for item in items):
        return None
    if len(items) > MOST_UNROLLED and not isinstance(given, Items):
        return None
    texts = [text for item in items for text in (separator, item)][1:]
    return put_together(builder, texts) if separator.type is str else concatenated(builder, bytes, texts)


@stand_in(str.join, str, ANY)
@stand_in(bytes.join, bytes, ANY)
def _join(separator: Any, items: Any) -> Any:
    start = end = limit = 0
    for item in items:
        if type(item) is not type(separator):
            give_up()
        start, end, limit, fits = _appended(start, end, limit, separator, item)
        if not fits:
            give_up()
    _close(end, limit)
    return _text_between(separator, start, end)


def _words(text: Any, splits: int, is_backward: bool) -> Iterator[Any]:
    position = size_in_bytes(text) if is_backward else 0
    while True:
        first, end, is_right = (_previous_word if is_backward else _next_word)(
            text, position, type(text) is str
        )
        if not is_right:
            give_up()
        if first == end:
            return
        if splits == 0:
            first, end = (0, end) if is_backward else (first, size_in_bytes(text))
        yield cut(text, first, end)
        position, splits = first if is_backward else end, splits - 1


def _fields(text: Any, separator: Any, splits: int, is_backward: bool) -> Iterator[Any]:
    if type(separator) is not type(text):
        give_up()
    if not separator:
        raise ValueError
    position = size_in_bytes(text) if is_backward else 0
    while position >= 0:
        first, end, position, splits = (_previous_field if is_backward else _next_field)(
            text, separator, position, splits
        )
        yield cut(text, first, end)


def _pieces(text: Any, separator: Any, splits: int, is_backward: bool) -> Iterator[Any]:
    if separator is None:
        return _words(text, operator.index(splits), is_backward)
    return _fields(text, separator, operator.index(splits), is_backward)


def _all_pieces(text: Any, separator: Any, splits: int, is_backward: bool) -> list[Any]:
    pieces = list(_pieces(text, separator, splits, is_backward))
    if is_backward:
        pieces.reverse()
    return pieces


def _one_piece(text: Any, separator: Any, splits: int, is_backward: bool, skipped: int, index: int) -> Any:
    """Something that has, at `index`, the piece that follows `skipped` others."""
    for piece in _pieces(text, separator, splits, is_backward):
        if skipped == 0:
            return {index: piece}
        skipped -= 1
    raise IndexError


@rule([str.split, str.rsplit], str, ...)
@rule([bytes.split, bytes.rsplit], bytes, ...)
def _split(
    builder: Builder, method: Any, text: Abstract, /, *given: Abstract, **keywords: Abstract
) -> Outcome:
    """Split a text. If the list is only indexed, as in `email.split("@")[-1]`, none is made."""
    options = named(("sep", "maxsplit"), given, keywords)
    separator, splits = options.get("sep", Known(None)), options.get("maxsplit", Known(-1))
    is_backward, index = method.__name__ == "rsplit", _index_that_follows(builder)
    # Without a limit, the pieces are the same from either end, unless separators can overlap.
    is_simple = isinstance(separator, Known) and (separator.type not in TEXTS or len(separator.value) == 1)
    if index is None or not ((index < 0) == is_backward or (is_simple and "maxsplit" not in options)):
        return delegated(_all_pieces, text, separator, splits, Known(is_backward))
    skipped = ~index if index < 0 else index
    return delegated(_one_piece, text, separator, splits, *map(Known, (index < 0, skipped, index)))


def _index_that_follows(builder: Builder) -> int | None:
    """The constant by which the result of the call that is being translated is at once indexed."""
    _, program, position = cast(tuple[object, Program, int], builder.site)
    match [operation[:2] for operation in program.operations[position - 1 : position + 2]]:
        case [("call", _), ("constant", int(index)), ("apply", (operator.getitem, _))]:
            return int(index)
    return None


@stand_in(str.splitlines, str, ...)
@stand_in(bytes.splitlines, bytes, ...)
def _lines(text: Any, /, keepends: int = False) -> list[Any]:
    if not -(2**31) <= operator.index(keepends) < 2**31:
        give_up()
    lines, position = [], 0
    while position < size_in_bytes(text):
        end, after = _line_end(text, position, type(text) is str)
        lines.append(cut(text, position, after if keepends else end))
        position = after
    return lines
