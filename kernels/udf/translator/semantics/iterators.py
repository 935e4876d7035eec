"""The built-ins and the parts of `itertools` that take iterables."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from types import GeneratorType
from typing import Any

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics import sets  # noqa: F401  Its rules for min and max come first.
from pelton.kernels.udf.translator.semantics.objects import are_same
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, delegated, give_up, rule, stand_in
from pelton.kernels.udf.translator.values import Abstract, Known, gathered

Function = Callable[..., Any]

_NOTHING: Any = object()
_END: Any = object()
_BEATS = {min: operator.lt, max: operator.gt}


def _lazily(function: Any) -> Callable[[Function], Function]:
    return stand_in(function, ..., pure=False)


@stand_in(next, GeneratorType, ..., pure=False)
def _next(items: Iterator[Any], default: Any = _NOTHING, /) -> Any:
    for item in items:
        return item
    if default is _NOTHING:
        raise StopIteration
    return default


@_lazily(enumerate)
def _enumerate(iterable: Iterable[Any], start: int = 0) -> Iterator[Any]:
    return _numbered(iter(iterable), operator.index(start))


def _numbered(items: Iterator[Any], number: int) -> Iterator[Any]:
    for item in items:
        yield number, item
        number += 1


@_lazily(zip)
def _zip(first: Iterable[Any], /, *others: Iterable[Any], strict: bool = False) -> Iterator[Any]:
    if len(others) == 1:
        return _zipped(iter(first), iter(others[0]), strict)
    if others:
        return ((item, *rest) for item, rest in _zipped(iter(first), _zip(*others, strict=strict), strict))
    return ((item,) for item in first)


def _zipped(first: Iterator[Any], second: Iterator[Any], strict: bool) -> Iterator[Any]:
    for one in first:
        for other in second:
            yield one, other
            break
        else:
            if strict:
                raise ValueError
            return
    if strict:
        for _ in second:
            raise ValueError


@_lazily(map)
def _map(function: Function, first: Iterable[Any], /, *others: Iterable[Any]) -> Iterator[Any]:
    if others:
        return (function(*row) for row in zip(first, *others, strict=False))
    return (function(item) for item in first)


@_lazily(filter)
def _filter(test: Function | None, items: Iterable[Any], /) -> Iterator[Any]:
    return (item for item in items if (item if test is None else test(item)))


@_lazily(math.prod)
def _product(items: Iterable[Any], /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@_lazily(any)
def _any(items: Iterable[Any], /) -> bool:
    for item in items:  # noqa: SIM110  This is any.
        if item:
            return True
    return False


@_lazily(all)
def _all(items: Iterable[Any], /) -> bool:
    return not _any(not item for item in items)


@rule(_BEATS, ANY, ...)
def _extreme(builder: Builder, function: Any, *arguments: Abstract, **keywords: Abstract) -> Outcome:
    beats = Known(_BEATS[function])
    if len(arguments) == 2 and not keywords:
        return delegated(_better, beats, *arguments)
    if len(arguments) > 1 and "default" in keywords:
        return None
    return delegated(_best, beats, gathered(tuple, arguments) if arguments[1:] else arguments[0], **keywords)


def _better(beats: Function, first: Any, second: Any) -> Any:
    return second if beats(second, first) else first


def _best(
    beats: Function, items: Iterable[Any], /, *, key: Function | None = None, default: Any = _NOTHING
) -> Any:
    chosen = record = _NOTHING
    for item in items:
        score = item if key is None else key(item)
        if record is _NOTHING or beats(score, record):
            chosen, record = None if key is None else item, score
    if record is not _NOTHING:
        return record if key is None else chosen
    if default is _NOTHING:
        raise ValueError
    return default


@_lazily(functools.reduce)
def _reduce(function: Function, items: Iterable[Any], total: Any = _NOTHING, /) -> Any:
    for item in items:
        total = item if total is _NOTHING else function(total, item)
    if total is _NOTHING:
        raise TypeError
    return total


@_lazily(itertools.accumulate)
def _accumulate(
    iterable: Iterable[Any], func: Function | None = None, *, initial: Any = None
) -> Iterator[Any]:
    return _running(
        iter(iterable), operator.add if func is None else func, _NOTHING if initial is None else initial
    )


def _running(items: Iterator[Any], function: Function, total: Any) -> Iterator[Any]:
    if total is not _NOTHING:
        yield total
    for item in items:
        total = item if total is _NOTHING else function(total, item)
        yield total


@_lazily(itertools.chain)
def _chain(*parts: Iterable[Any]) -> Any:
    return _flattened(parts)


@_lazily(itertools.chain.from_iterable)
def _flattened(parts: Iterable[Iterable[Any]], /) -> Iterator[Any]:
    return (item for part in parts for item in part)


@_lazily(itertools.pairwise)
def _pairwise(items: Iterable[Any], /) -> Iterator[Any]:
    return _pairs(iter(items))


def _pairs(items: Iterator[Any]) -> Iterator[Any]:
    previous = _NOTHING
    for item in items:
        if previous is not _NOTHING:
            yield previous, item
        previous = item


@stand_in(itertools.islice, ANY, int, pure=False)
def _first_few(items: Iterable[Any], count: int) -> Iterator[Any]:
    if count < 0:
        raise ValueError
    return (item for _, item in zip(range(count), items, strict=False))


@stand_in(itertools.takewhile, ANY, ANY, pure=False)
def _take_while(test: Function, items: Iterable[Any]) -> Iterator[Any]:
    return _while(test, iter(items))


def _while(test: Function, items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        if not test(item):
            return
        yield item


@stand_in(itertools.product, ANY, ANY, pure=False)
def _product_of_two(first: Iterable[Any], second: Iterable[Any]) -> Iterator[Any]:
    ours, theirs = list(first), list(second)
    return ((one, other) for one in ours for other in theirs)


@stand_in(itertools.combinations, ANY, int, pure=False)
def _combinations(iterable: Iterable[Any], count: int) -> Iterator[Any]:
    if count != 2:
        give_up()
    items = list(iterable)
    return ((one, items[later]) for at, one in enumerate(items) for later in range(at + 1, len(items)))


class _Lookahead:
    """The item that `groupby` has read last, with its key. `group` counts the groups that it has begun."""

    def __init__(self, items: Iterator[Any], key_of: Function | None) -> None:
        self.items, self.key_of, self.group = items, key_of, 0
        self.item = self.key = _END

    def advance(self) -> None:
        self.item = self.key = next(self.items, _END)
        if self.item is not _END and self.key_of is not None:
            self.key = self.key_of(self.item)

    def is_in(self, key: Any) -> bool:
        return self.item is not _END and bool(are_same(key, self.key))


@_lazily(itertools.groupby)
def _group_by(iterable: Iterable[Any], key: Function | None = None) -> Iterator[Any]:
    return _groups(_Lookahead(iter(iterable), key))


def _groups(ahead: _Lookahead) -> Iterator[Any]:
    ahead.advance()
    while ahead.item is not _END:
        key = ahead.key
        yield key, _group(ahead, key, ahead.group)
        ahead.group += 1
        while ahead.is_in(key):
            ahead.advance()


def _group(ahead: _Lookahead, key: Any, number: int) -> Iterator[Any]:
    while ahead.group == number and ahead.is_in(key):
        yield ahead.item
        if ahead.group == number:
            ahead.advance()
