"""`collections.deque`: a list that knows its greatest length, and mustn't change while it is iterated."""

import operator
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from pelton.kernels.udf.runtime.sequences import Sequence
from pelton.kernels.udf.runtime.words import WORD_BYTES, integer_at, put_integer
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import DEQUE
from pelton.kernels.udf.translator.semantics.hashing import changes
from pelton.kernels.udf.translator.semantics.lists import item_at, new_list, retyped
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    Outcome,
    built_in,
    give_up,
    intrinsic,
    stand_in,
)

# The word after the sequence's own has `maxlen`, or -1.
_LIMIT_WORD = Sequence.size // WORD_BYTES
_word, _set_word = intrinsic(integer_at), intrinsic(put_integer)


@built_in()
def _new(builder: Builder) -> Outcome:
    return new_list(builder, DEQUE, Sequence.size + WORD_BYTES)


@stand_in(deque, ..., pure=False)
def _deque(iterable: Iterable[Any] = (), maxlen: int | None = None) -> Any:
    if maxlen is not None and maxlen < 0:
        raise ValueError
    queue = _new()
    _set_word(queue, _LIMIT_WORD, -1 if maxlen is None else operator.index(maxlen))
    queue.extend(iterable)
    return queue


@stand_in(deque.maxlen, DEQUE)
def _limit(queue: Any) -> int | None:
    limit = _word(queue, _LIMIT_WORD)
    return None if limit < 0 else limit


@stand_in(deque.append, DEQUE, ANY)
def _append(queue: Any, item: Any) -> None:
    retyped(queue, list).append(item)
    if len(queue) > _word(queue, _LIMIT_WORD) >= 0:
        del retyped(queue, list)[0]


@stand_in(deque.appendleft, DEQUE, ANY)
def _append_left(queue: Any, item: Any) -> None:
    retyped(queue, list).insert(0, item)
    if len(queue) > _word(queue, _LIMIT_WORD) >= 0:
        del retyped(queue, list)[-1]


@stand_in(deque.extend, DEQUE, ANY)
def _extend(queue: Any, items: Iterable[Any]) -> None:
    for item in items:
        queue.append(item)


@stand_in(deque.pop, DEQUE)
def _pop(queue: Any) -> Any:
    return retyped(queue, list).pop()


@stand_in(deque.popleft, DEQUE)
def _pop_left(queue: Any) -> Any:
    return retyped(queue, list).pop(0)


@stand_in(deque.clear, DEQUE)
def _clear(queue: Any) -> None:
    retyped(queue, list).clear()


@stand_in(deque.remove, DEQUE, ANY)
def _remove(queue: Any, item: Any) -> None:
    retyped(queue, list).remove(item)


@stand_in(operator.delitem, DEQUE, INTEGERS)
def _delete(queue: Any, index: int) -> None:
    del retyped(queue, list)[index]


@stand_in(deque.copy, DEQUE)
def _copy(queue: Any) -> Any:
    return deque(queue, queue.maxlen)


@stand_in(iter, DEQUE, pure=False)
def _iterate(queue: Any) -> Iterator[Any]:
    return _unchanged(queue, changes(queue), range(len(queue)))


@stand_in(reversed, DEQUE, pure=False)
def _reversed(queue: Any) -> Iterator[Any]:
    return _unchanged(queue, changes(queue), range(len(queue) - 1, -1, -1))


def _unchanged(queue: Any, before: int, positions: range) -> Iterator[Any]:
    for position in positions:
        if changes(queue) != before:
            break
        yield item_at(queue, position)
    if changes(queue) != before:
        give_up()
