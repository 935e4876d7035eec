"""The values in the rows with the least or the greatest keys, as a list. The state keeps only that many rows.

    header    a `Header`
    leaders   `Leader`s, from the one that would be listed last: sorted if few are wanted, and else a heap
    texts     the bytes of keys and values that are too long for their views, and of some that were replaced

A value is an item, and a key is bytes that order as it does.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, U8, U32, Record, Text, Texts
from pelton.kernels.compiler.primitives import (
    choose,
    copy_bytes,
    empty_text,
    fill_bytes,
    is_below,
    make_text,
    move_bytes,
    unlikely,
    wrapping_add,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import AGGREGATES, aggregate, aggregate_call
from pelton.kernels.functions.aggregate.growing import (
    Growing,
    Room,
    content_of,
    reserve,
    resize,
    size_of,
    words_of,
)
from pelton.kernels.values.nested.building import unless_null
from pelton.kernels.values.nested.encoding import encoded, sort_key
from pelton.kernels.values.selection import sort_in_place
from pelton.kernels.vectors.comparing import inline_rank, text_order
from pelton.planner.errors import BinderException
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.logical.expressions import TRUE, AggregateCall, Call, Expr, Literal, only_where
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, NULL_TAG
from pelton.planner.types.nested_types import list_of

_ROWS = "FROM (VALUES ('b', 2), ('c', 3), ('a', 1), (NULL, NULL)) t(x, key)"
_MOST = 999_999
_FIRST_SLOTS, _MOST_KEPT_SORTED = 4, 10


class Header(Record):
    """`wanted` is negative if the greatest keys lead. `live` counts the bytes of texts that are in use.

    `turns` is above every leader's turn, and `resumed` is how far a merge had come when it ran out of room.
    """

    wanted: int
    count: int
    slots: int
    live: int
    turns: int
    resumed: int


class Leader(Record):
    """A long text's view has its offset among the texts. Of equal keys, the earlier `turn` leads."""

    key: Text
    value: Text
    turn: int


_HEADER_BYTES, _LEADER_BYTES = Header.size, Leader.size
_KEY, _VALUE = 0, 1
_NULL_HEAD = NULL_TAG << 32 | 1


@aggregate(depends_on_order=True)
class Leaders(Growing):
    growth = f"{_LEADER_BYTES} for each value asked for, and up to twice the bytes of those over 12"

    def update(self, room: Room, value: Text, key: Text, wanted: int, takes_nulls: bool) -> bool:
        if unlikely((key.head == _NULL_HEAD) | (value.head == _NULL_HEAD)):
            if not takes_nulls:
                return True
            if key.head == _NULL_HEAD and wanted < 0:
                key = empty_text()  # A NULL comes last in either direction.
        turn = Header(words_of(self)).turns if size_of(self) else 0
        if not _offer(self, room, value, key, wanted, turn):
            return False
        Header(words_of(self)).turns = wrapping_add(turn, 1)
        return True

    def merge(self, room: Room, other: Self) -> bool:
        theirs, first, turns = content_of(other), 0, 0
        count = _count(theirs)
        if count == 0:
            return True
        wanted = min(max(Header(theirs.data).wanted, -_MOST), _MOST) or 1
        if size_of(self):
            header = Header(words_of(self))
            first, turns, wanted = header.resumed, header.turns, header.wanted
        for at in range(first, count):
            turn = wrapping_add(turns, _leader(theirs.data, at).turn)
            if not _offer(self, room, _stored(theirs, at, _VALUE), _stored(theirs, at, _KEY), wanted, turn):
                if size_of(self):
                    Header(words_of(self)).resumed = at
                return False
        header = Header(words_of(self))
        header.resumed, header.turns = 0, wrapping_add(turns, Header(theirs.data).turns)
        return True

    def finalize(self) -> tuple[Text, bool]:
        return content_of(self), size_of(self) > 0

    @staticmethod
    def ranking(call: AggregateCall) -> tuple[Expr, int] | None:
        """A key that is NULL for rows that don't count. None if the items were made in an earlier step."""
        value, key = map(_before_encoding, call.arguments[:2])
        wanted, takes_nulls = call.arguments[2:]
        if value is None or key is None or key.type.is_nested:
            return None
        assert isinstance(wanted, Literal) and isinstance(wanted.value, int)
        key = key if takes_nulls == TRUE or value == key else unless_null(value, key)
        return only_where(call.filter, key) if call.filter else key, wanted.value


@aggregate()
class Extremes(Leaders):
    """Leaders that are their own keys, so that it doesn't matter which of two equal ones is kept."""


@helper
def _leader(content: U8, at: int) -> Leader:
    return Leader(content + _HEADER_BYTES) + at


@helper
def _count(content: Text) -> int:
    """How many leaders some content has. Like `_stored`, it is safe whatever the bytes."""
    room = (len(content) - _HEADER_BYTES) // _LEADER_BYTES
    return min(max(Header(content.data).count, 0), room) if room > 0 else 0


@helper
def _stored(content: Text, at: int, side: int) -> Text:
    view = I64(_leader(content.data, at)) + 2 * side
    length = view[0] & 0xFFFFFFFF
    if length <= INLINE_BYTES:
        return make_text(U8(view) + 4, length)
    offset = _LEADER_BYTES * (Header(content.data).slots & 0xFFFFFFFF) + (view[1] & 0xFFFFFFFF)
    start = min(_HEADER_BYTES + offset, len(content))
    return make_text(content.data + start, min(length, len(content) - start))


@helper
def _leads(key: Text, turn: int, content: U8, at: int) -> bool:
    """Whether a key comes before that of a leader, in content that a table has built."""
    header, leader = Header(content), _leader(content, at)
    if unlikely((len(key) > INLINE_BYTES) | (len(leader.key) > INLINE_BYTES)):
        order = text_order(key, _own_key(content, at))
        return turn < leader.turn if order == 0 else (order < 0) == (header.wanted > 0)
    ours, theirs = inline_rank(key), inline_rank(leader.key)
    return choose(ours == theirs, turn < leader.turn, is_below(ours, theirs) == (header.wanted > 0))


@helper
def _own_key(content: U8, at: int) -> Text:
    key = _leader(content, at).key
    if len(key) <= INLINE_BYTES:
        return key
    return make_text(U8(_leader(content, Header(content).slots)) + key.tail, len(key))


@helper
def _long_bytes(text: Text) -> int:
    return choose(len(text) > INLINE_BYTES, len(text), 0)


@helper
def _offer(state: Any, room: Room, value: Text, key: Text, wanted: int, turn: int) -> bool:
    is_full = size_of(state) > 0 and Header(words_of(state)).count == abs(wanted)
    if is_full and not _leads(key, turn, U8(words_of(state)), 0):
        return True
    added = _long_bytes(key) + _long_bytes(value)
    if (added or not is_full) and not _make_room(state, room, wanted, added):
        return False
    content = U8(words_of(state))
    header = Header(content)
    if is_full:
        header.live -= _long_bytes(_leader(content, 0).key) + _long_bytes(_leader(content, 0).value)
    if abs(wanted) <= _MOST_KEPT_SORTED:
        hole = _place_in_order(content, key, turn, is_full)
    else:
        hole = _place_in_heap(content, key, turn, is_full)
    header.count += not is_full
    leader = _leader(content, hole)
    leader.key, leader.value, leader.turn = key, value, turn
    for side, text in enumerate((key, value)):
        if len(text) > INLINE_BYTES:
            copy_bytes(content + size_of(state), text.data, len(text))
            I64(leader)[2 * side + 1] = size_of(state) - _HEADER_BYTES - _LEADER_BYTES * header.slots
            resize(state, size_of(state) + len(text))
            header.live += len(text)
    return True


@helper
def _place_in_order(content: U8, key: Text, turn: int, replaces: bool) -> int:
    """Free a slot for a key. Where keys come in order, as times do, that takes one comparison."""
    count = place = Header(content).count
    while place > replaces and not _leads(key, turn, content, place - 1):
        place -= 1
    if replaces:
        for at in range(1, place):
            copy_bytes(_leader(content, at - 1), _leader(content, at), _LEADER_BYTES)
        return place - 1
    move_bytes(_leader(content, place + 1), _leader(content, place), _LEADER_BYTES * (count - place))
    return place


@helper
def _place_in_heap(content: U8, key: Text, turn: int, replaces: bool) -> int:
    count = Header(content).count
    hole = choose(replaces, 0, count)
    while replaces and 2 * hole + 1 < count:
        child = 2 * hole + 1
        if child + 1 < count:
            child += _leads(_own_key(content, child), _leader(content, child).turn, content, child + 1)
        if not _leads(key, turn, content, child):
            break
        copy_bytes(_leader(content, hole), _leader(content, child), _LEADER_BYTES)
        hole = child
    while not replaces and hole > 0 and not _leads(key, turn, content, hole - 1 >> 1):
        copy_bytes(_leader(content, hole), _leader(content, hole - 1 >> 1), _LEADER_BYTES)
        hole = hole - 1 >> 1
    return hole


@helper
def _make_room(state: Any, room: Room, wanted: int, added: int) -> bool:
    """Make room for a leader with `added` bytes of texts, and drop replaced texts once they are most."""
    count = slots = live = used = 0
    if size_of(state):
        header = Header(words_of(state))
        count, slots, live = header.count, header.slots, header.live
        used = size_of(state) - _HEADER_BYTES - _LEADER_BYTES * slots
    more = slots if count < slots else min(max(2 * slots, _FIRST_SLOTS), abs(wanted))
    start, is_sparse = _HEADER_BYTES + _LEADER_BYTES * more, used > 2 * live + _LEADER_BYTES * count
    if not reserve(state, room, start + used + added + live * is_sparse):
        return False
    content = U8(words_of(state))
    if slots == 0:
        fill_bytes(content, 0, _HEADER_BYTES)
    if more > slots:
        move_bytes(content + start, _leader(content, slots), used)
        fill_bytes(_leader(content, slots), 0, _LEADER_BYTES * (more - slots))
    if is_sparse:
        texts, end = content + start, 0
        for at in range(2 * count):
            view = I64(_leader(content, at >> 1)) + 2 * (at & 1)
            length = _long_bytes(Texts(view)[0])
            if length:
                copy_bytes(texts + (used + end), texts + view[1], length)
                view[1], end = end, end + length
        move_bytes(texts, texts + used, live)
        used = live
    Header(content).wanted, Header(content).slots = wanted, more
    resize(state, start + used)
    return True


@helper
def _is_listed_before(one: int, other: int, content: Text) -> bool:
    return _leads(_own_key(content.data, one), _leader(content.data, one).turn, content.data, other)


@helper
def _listed_size(content: Text) -> int:
    return len(content) + 4 * _count(content)


@native(size=_listed_size)
def _listed(space: U8, content: Text) -> Text:
    count, order = _count(content), U32(space)
    for at in range(count):
        order[at] = at
    sort_in_place(order, count, _is_listed_before, content)
    items, end = U8(order + count), 0
    for at in range(count):
        item = _stored(content, order[at], _VALUE)
        copy_bytes(items + end, item.data, len(item))
        end += len(item)
    return make_text(items, end)


def _before_encoding(item: Expr) -> Expr | None:
    value = item
    while isinstance(value, Call) and value.function.encodes:
        value = value.arguments[0]
    return None if value is item else value


def checked_count(count: Literal) -> int:
    if not isinstance(count.value, int) or not 1 <= count.value <= _MOST:
        raise BinderException(f"The number of values must be from 1 to {_MOST}")
    return count.value


def _leaders(value: Expr, key: Expr, count: Literal, sign: int, *, takes_nulls: bool = False) -> Expr:
    wanted = Literal(sign * checked_count(count), BIGINT)
    arguments = [encoded(value), sort_key(encoded(key), key.type), wanted, Literal(takes_nulls, BOOLEAN)]
    content = aggregate_call("leaders", Extremes if value is key else Leaders, arguments, BLOB)
    return call(_listed, [content], list_of(value.type))


def _declare(end: str, word: str, sign: int, example: list[str]) -> None:
    by_key = partial(_leaders, sign=sign)
    best = f"The first argument in that many rows where the second is {word}"
    forms: list[tuple[str, Callable[..., Expr], list[str], str]] = [
        (end, lambda x, count: by_key(x, x, count), ["x"], f"That many of the {word} values, in order."),
        (f"arg_{end} arg{end} {end}_by", by_key, ["x", "key"], f"{best}, of those with no NULL."),
        (f"arg_{end}_nulls_last", partial(by_key, takes_nulls=True), ["x", "key"], f"{best}, or else NULL."),
    ]
    for names, build, arguments, description in forms:
        parameters: tuple[Parameter, ...] = (*[Wildcard.ANY] * len(arguments), BIGINT)
        examples = {f"{names.split()[0]}({', '.join(arguments)}, 2) {_ROWS}": example}
        AGGREGATES.add(names, [(parameters, build)], description, examples, constants=(len(arguments),))


_declare("min", "least", 1, ["a", "b"])
_declare("max", "greatest", -1, ["c", "b"])
