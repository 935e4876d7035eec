"""The methods of `str` and `bytes` that look for a part, and those that cut at it."""

import operator
from collections.abc import Sequence
from functools import cache
from types import NoneType
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime.texts import reading, searching
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import TUPLE
from pelton.kernels.udf.translator.semantics.objects import any_of
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    Outcome,
    delegated,
    give_up,
    lifted,
    rule,
    stand_in,
    tested,
)
from pelton.kernels.udf.translator.semantics.texts import (
    ALIKE,
    BOUND,
    TEXTS,
    bounds_or,
    spans,
    stored,
    text_at,
    text_method,
    total,
    utf_8,
)
from pelton.kernels.udf.translator.values import Abstract, Items, Known, Value, items_of

_LAST_SPACE = 0x3000


def _window(builder: Builder, text: Abstract, bounds: Sequence[Abstract]) -> tuple[Operand, Operand, Operand]:
    """The address and size of the part of a text that is searched, and how many characters precede it."""
    start, size, length = lifted(builder, text).operands
    if not bounds:
        return start, size, 0
    ends = bounds_or(builder, bounds, (0, length))
    start, size, _ = builder.call_all(reading.part, start, size, length, *ends)
    first, size = builder.call_all(searching.window, length, *ends, size)
    return start, size, first


def _finder(method: Any) -> Any:
    return searching.found_last if method.__name__.startswith("r") else searching.found


@rule(operator.contains, TEXTS, TEXTS)
def _contains(builder: Builder, *texts: Abstract) -> Outcome:
    return tested(builder, operator.ge, builder.call(searching.found, *spans(builder, *texts)), 0)


@stand_in(operator.contains, bytes, INTEGERS)
def _contains_byte(content: bytes, wanted: int) -> bool:
    return any(byte == wanted for byte in content) if 0 <= wanted < 256 else give_up()


@text_method("find rfind index rindex", ALIKE, BOUND, BOUND, optional=2)
def _search(builder: Builder, method: Any, text: Abstract, needle: Abstract, *bounds: Abstract) -> Outcome:
    start, size, first = _window(builder, text, bounds)
    position = builder.call(_finder(method), start, size, *spans(builder, needle))
    if method.__name__.endswith("index"):
        builder.require(builder.apply(operator.ge, r.BOOLEAN, position, 0), ValueError)
    return Value(int, builder.call(searching.index_of, start, position, first, text.type is str))


@text_method("count", ALIKE, BOUND, BOUND, optional=2)
def _count(builder: Builder, method: Any, text: Abstract, needle: Abstract, *bounds: Abstract) -> Outcome:
    both = *_window(builder, text, bounds)[:2], *spans(builder, needle)
    return Value(int, builder.call(searching.occurrences, *both, text.type is str))


@text_method("startswith endswith", (*TEXTS, tuple), BOUND, BOUND, optional=2)
def _has_affix(
    builder: Builder, method: Any, text: Abstract, affixes: Abstract, *bounds: Abstract
) -> Outcome:
    choices = items_of(affixes) if affixes.type is tuple else [affixes]
    if choices is None or any(affix.type is not text.type for affix in choices):
        return None
    span, is_suffix = _window(builder, text, bounds)[:2], method.__name__ == "endswith"
    found = [builder.call(searching.has_affix, *span, *spans(builder, each), is_suffix) for each in choices]
    return any_of(builder, [Value(bool, each) for each in found])


def _has_any_affix(method: Any, text: Any, affixes: tuple[Any, ...], *bounds: Any) -> bool:
    return any(method(text, affix, *bounds) if type(affix) is type(text) else give_up() for affix in affixes)


@text_method("startswith endswith", TUPLE, BOUND, BOUND, optional=2)
def _has_affix_of_many(builder: Builder, method: Any, *arguments: Abstract) -> Outcome:
    return delegated(_has_any_affix, Known(method), *arguments)


@text_method("removeprefix removesuffix", ALIKE)
def _remove(builder: Builder, method: Any, *texts: Abstract) -> Outcome:
    is_suffix = method.__name__ == "removesuffix"
    rest = builder.call_all(searching.without_affix, *spans(builder, *texts), is_suffix)
    return text_at(builder, texts[0].type, *rest)


@text_method("partition rpartition", ALIKE)
def _partition(builder: Builder, method: Any, text: Abstract, separator: Abstract) -> Outcome:
    start, size, *needle = spans(builder, text, separator)
    builder.require(builder.apply(operator.gt, r.BOOLEAN, needle[1], 0), ValueError)
    position = builder.call(_finder(method), start, size, *needle)
    sizes = builder.call_all(
        searching.partitioned, size, position, needle[1], method.__name__ == "rpartition"
    )
    starts = [total(builder, [start, *sizes[:before]]) for before in range(len(sizes))]
    return Items(tuple, [text_at(builder, text.type, *span) for span in zip(starts, sizes, strict=True)])


@cache
def _spaces(kind: type) -> str | bytes:
    if kind is bytes:
        return bytes(byte for byte in range(256) if bytes([byte]).isspace())
    return "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))


def _verdicts(removed: Abstract, *, is_last: bool) -> bytes:
    if not isinstance(removed, Known):
        return bytes([searching.UNSURE]) * 256
    verdicts = bytearray([searching.KEPT]) * 256
    for at in range(len(removed.value)):
        content = utf_8(removed.value[at : at + 1])
        verdicts[content[-is_last]] = searching.UNSURE if content[1:] else searching.STRIPPED
    return bytes(verdicts)


@text_method("strip lstrip rstrip", ALIKE, optional=1)
@text_method("strip lstrip rstrip", NoneType)
def _strip(builder: Builder, method: Any, text: Abstract, *given: Abstract) -> Outcome:
    removed = given[0] if given and given[0].type is not NoneType else Known(_spaces(text.type))
    span, among = spans(builder, text), spans(builder, removed)
    for is_last in {"strip": (False, True), "lstrip": (False,), "rstrip": (True,)}[method.__name__]:
        verdicts = stored(builder, _verdicts(removed, is_last=is_last))
        span = [*builder.call_all(searching.stripped, *span, verdicts, *among, text.type is str, is_last)]
    return text_at(builder, text.type, *span)
