"""Joining texts, and splitting one into a list."""

import operator
from collections.abc import Iterator
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import wrapping_subtract
from pelton.kernels.udf.runtime.texts import joining, splitting
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.objects import MOST_UNROLLED
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    Outcome,
    applied,
    built_in,
    give_up,
    intrinsic,
    operand,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.text_formats import put_together
from pelton.kernels.udf.translator.semantics.texts import TEXTS, concatenated, spans, text_at, total
from pelton.kernels.udf.translator.values import Abstract, Items, Value, items_of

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
def _cut(builder: Builder, text: Abstract, *positions: Abstract) -> Outcome:
    """The part between two positions, in bytes."""
    start = spans(builder, text)[0]
    ends = [Value(int, total(builder, [start, operand(builder, position)])) for position in positions]
    return applied(builder, _text_between, text, *ends)


@built_in(TEXTS)
def _size(builder: Builder, text: Abstract) -> Outcome:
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
    position = _size(text) if is_backward else 0
    while True:
        first, end, is_right = (_previous_word if is_backward else _next_word)(
            text, position, type(text) is str
        )
        if not is_right:
            give_up()
        if first == end:
            return
        if splits == 0:
            first, end = (0, end) if is_backward else (first, _size(text))
        yield _cut(text, first, end)
        position, splits = first if is_backward else end, splits - 1


def _fields(text: Any, separator: Any, splits: int, is_backward: bool) -> Iterator[Any]:
    if type(separator) is not type(text):
        give_up()
    if not separator:
        raise ValueError
    position = _size(text) if is_backward else 0
    while position >= 0:
        first, end, position, splits = (_previous_field if is_backward else _next_field)(
            text, separator, position, splits
        )
        yield _cut(text, first, end)


def _pieces(text: Any, separator: Any, splits: int, is_backward: bool) -> list[Any]:
    splits, pieces = operator.index(splits), []
    for piece in (
        _words(text, splits, is_backward)
        if separator is None
        else _fields(text, separator, splits, is_backward)
    ):
        pieces.append(piece)
    return pieces


@stand_in(str.split, str, ...)
@stand_in(bytes.split, bytes, ...)
def _split(text: Any, /, sep: Any = None, maxsplit: int = -1) -> list[Any]:
    return _pieces(text, sep, maxsplit, False)


@stand_in(str.rsplit, str, ...)
@stand_in(bytes.rsplit, bytes, ...)
def _split_backward(text: Any, /, sep: Any = None, maxsplit: int = -1) -> list[Any]:
    pieces = _pieces(text, sep, maxsplit, True)
    pieces.reverse()
    return pieces


@stand_in(str.splitlines, str, ...)
@stand_in(bytes.splitlines, bytes, ...)
def _lines(text: Any, /, keepends: int = False) -> list[Any]:
    if not -(2**31) <= operator.index(keepends) < 2**31:
        give_up()
    lines, position = [], 0
    while position < _size(text):
        end, after = _line_end(text, position, type(text) is str)
        lines.append(_cut(text, position, after if keepends else end))
        position = after
    return lines
