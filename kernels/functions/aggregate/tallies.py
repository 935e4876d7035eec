"""One count for each distinct value: the state of `mode`, `entropy` and `histogram`.

    header    a `Header`
    slots     an open-addressed index, at most half full: 0, or one more than where a tally starts
    tallies   in the order in which their values first came: a `Tally`, and the bytes of a long value

A value is some bytes. The state's result is its whole content, which scalar functions read, since they can
have the scratch space that a state can't.
"""

from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import INLINE_BYTES, U8, U32, Record, Text
from pelton.kernels.compiler.primitives import (
    address,
    choose,
    compare_bytes,
    copy_bytes,
    fill_bytes,
    folded_multiply,
    make_text,
    move_bytes,
    prefetch,
)
from pelton.kernels.functions.aggregate.declare import aggregate
from pelton.kernels.functions.aggregate.growing import (
    Growing,
    Room,
    content_of,
    reserve,
    resize,
    size_of,
    words_of,
)
from pelton.kernels.functions.aggregate.stable_hash import hash_of_text

_LEAST_SLOTS = 4
_CACHED_BYTES, _LOOKAHEAD_BYTES = 2 << 20, 512
_SCRAMBLER = 0x2545F4914F6CDD1D


class Header(Record):
    """`resumed` is how far a merge had come through the other's tallies when it ran out of room."""

    slots: int
    distinct: int
    resumed: int


class Tally(Record):
    """`head` and `tail` are as in a text's view, but a long value has its hash for a tail."""

    count: int
    head: int
    tail: int


_HEADER_BYTES, TALLY_BYTES = Header.size, Tally.size


@aggregate(depends_on_order=True, takes_count=True)
class Tallies(Growing):
    growth = f"{TALLY_BYTES + 8} to {TALLY_BYTES + 16} for each distinct value, and its bytes if over 12"

    def update(self, room: Room, value: Text, count: int = 1) -> bool:
        return count_value(self, room, value, count)

    def anticipate(self, value: Text) -> None:
        """Start loading the slot for a value that is soon to be counted."""
        if size_of(self) > _CACHED_BYTES:
            prefetch(_home_in(self, value.head, _tail_of(value)))

    def merge(self, room: Room, other: Self) -> bool:
        tallies = tallies_of(content_of(other))
        start = Header(words_of(self)).resumed if size_of(self) else 0
        far = near = start
        while start + TALLY_BYTES <= len(tallies):
            if size_of(self) > _CACHED_BYTES:
                far, near = _fetch_ahead(self, tallies, start, far, near)
            if not count_value(self, room, value_at(tallies, start), count_at(tallies, start)):
                break
            start = after(tallies, start)
        is_done = start + TALLY_BYTES > len(tallies)
        if size_of(self):
            Header(words_of(self)).resumed = choose(is_done, 0, start)
        return is_done

    def finalize(self) -> tuple[Text, bool]:
        return tallies_of(content_of(self)), size_of(self) > 0


@helper
def tallies_of(content: Text) -> Text:
    slots = Header(content.data).slots & 0xFFFFFFFF if len(content) >= _HEADER_BYTES else 0
    start = min(_HEADER_BYTES + 4 * slots, len(content))
    return make_text(content.data + start, len(content) - start)


@helper
def count_at(tallies: Text, start: int) -> int:
    return Tally(tallies.data + start).count


@helper
def value_at(tallies: Text, start: int) -> Text:
    """The value of the tally at `start`. It stays within the tallies whatever their bytes."""
    length = Tally(tallies.data + start).head & 0xFFFFFFFF
    first = start + choose(length > INLINE_BYTES, TALLY_BYTES, TALLY_BYTES - INLINE_BYTES)
    return make_text(tallies.data + first, min(length, len(tallies) - first))


@helper
def after(tallies: Text, start: int) -> int:
    return start + _tally_size(Tally(tallies.data + start).head)


@helper
def _tally_size(head: int) -> int:
    length = head & 0xFFFFFFFF
    return TALLY_BYTES + choose(length > INLINE_BYTES, length, 0)


@helper
def _home(head: int, tail: int, slots: int) -> int:
    return folded_multiply(folded_multiply(head, _SCRAMBLER) ^ tail, _SCRAMBLER) & slots - 1


@helper
def _home_in(state: Any, head: int, tail: int) -> U32:
    return U32(U8(words_of(state)) + _HEADER_BYTES) + _home(head, tail, Header(words_of(state)).slots)


@helper
def _fetch_ahead(state: Any, tallies: Text, start: int, far: int, near: int) -> tuple[int, int]:
    """While merging the tally at `start`, load the slots of later ones, and then what those point to."""
    last = len(tallies) - TALLY_BYTES
    while far <= min(start + 2 * _LOOKAHEAD_BYTES, last):
        coming = Tally(tallies.data + far)
        prefetch(_home_in(state, coming.head, coming.tail))
        far = after(tallies, far)
    own = U8(words_of(state)) + (_HEADER_BYTES + 4 * Header(words_of(state)).slots)
    while near <= min(start + _LOOKAHEAD_BYTES, last):
        coming = Tally(tallies.data + near)
        slot = _home_in(state, coming.head, coming.tail)
        prefetch(own + slot[0])
        prefetch(own + choose(address(slot + 1) < address(own), slot[1], 0))
        near = after(tallies, near)
    return far, near


@helper
def _tail_of(value: Text) -> int:
    return hash_of_text(value) if len(value) > INLINE_BYTES else value.tail


@helper
def count_value(state: Any, room: Room, value: Text, count: int) -> bool:
    is_long, tail = len(value) > INLINE_BYTES, _tail_of(value)
    if size_of(state):
        slots, index = Header(words_of(state)).slots, U32(U8(words_of(state)) + _HEADER_BYTES)
        slot = _home(value.head, tail, slots)
        while index[slot]:
            tally = Tally(address(index + slots) + index[slot] - 1)
            if (tally.head == value.head) & (tally.tail == tail) and (
                not is_long or compare_bytes(tally + 1, value.data, len(value)) == 0
            ):
                tally.count += count
                return True
            slot = slot + 1 & slots - 1
    return _add_tally(state, room, value, tail, count)


@helper
def _add_tally(state: Any, room: Room, value: Text, tail: int, count: int) -> bool:
    slots = distinct = used = 0
    if size_of(state):
        slots, distinct = Header(words_of(state)).slots, Header(words_of(state)).distinct
        used = size_of(state) - _HEADER_BYTES - 4 * slots
    wanted = slots if 2 * distinct < slots else max(2 * slots, _LEAST_SLOTS)
    size = _HEADER_BYTES + 4 * wanted + used + _tally_size(value.head)
    if not reserve(state, room, size):
        return False
    resize(state, size)
    header, index = Header(words_of(state)), U32(U8(words_of(state)) + _HEADER_BYTES)
    header.slots, header.distinct, header.resumed = wanted, distinct + 1, 0
    tallies, start = U8(index + wanted), used
    if wanted > slots:
        move_bytes(tallies, index + slots, used)
        fill_bytes(index, 0, 4 * wanted)
        start = 0
    added = Tally(tallies + used)
    added.count, added.head, added.tail = count, value.head, tail
    if len(value) > INLINE_BYTES:
        copy_bytes(added + 1, value.data, len(value))
    ahead = start
    while start <= used:
        while ahead < min(start + _LOOKAHEAD_BYTES, used):
            coming = Tally(tallies + ahead)
            prefetch(index + _home(coming.head, coming.tail, wanted))
            ahead += _tally_size(coming.head)
        tally = Tally(tallies + start)
        slot = _home(tally.head, tally.tail, wanted)
        while index[slot]:
            slot = slot + 1 & wanted - 1
        index[slot] = start + 1
        start += _tally_size(tally.head)
    return True
