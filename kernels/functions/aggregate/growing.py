"""States whose size depends on their input.

Such a state starts with a text view of its content, so that runs and Arrow carry it as they do any blob.
In a table, the content lies in the table's `Room`, with `capacity` bytes to grow into, and is changed in
place. Anywhere else it is only read. Content is empty or longer than a view holds inline, and since it may
come from a file, a state must stay within `size_of` whatever the bytes are.

`update` and `merge` take the room as their first argument. When it is full they return False, and are
called again with the same arguments once it has been refilled. A state of one argument may have a method
`anticipate`, which is shown a later row's value so that it can start loading what that will need.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, MAX_TEXT_BYTES, U8, U32, Record, Text
from pelton.kernels.compiler.primitives import choose, copy_bytes, make_text, prefetch
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.planner.errors import InvalidDataError

_FIRST_CHUNK_BYTES, _LARGEST_CHUNK_BYTES = 16 << 10, 1 << 20
_LOOKAHEAD = 8


class Growing:
    """The base of states of varying size. `growth` is what the function reference says of the content's size.

    A state that `rearranges` its content to finalize is only ever finalized in a table. One that `appends`
    touches little but its content's end for each row.
    """

    growth: ClassVar[str]
    rearranges: ClassVar[bool] = False
    appends: ClassVar[bool] = False
    content: Text
    capacity: int


class Room(Record):
    """The free bytes that states grow into. A kernel that lacks `wanted` bytes leaves off at `row`."""

    next: int
    end: int
    wanted: int
    row: int


class Chunks:
    """The memory behind one table's room. Outgrown content is left behind, and is less than what is live."""

    def __init__(self) -> None:
        self.room = HeapBuffer.of(Room.size)
        self._room = Room.view(self.room)
        self._chunks: list[int] = []
        self.size = 0

    def supply(self, kernel: Callable[[], object]) -> None:
        """Call `kernel` until it has had room for all its rows."""
        room = self._room
        room.row = 0
        while True:
            room.wanted = 0
            kernel()
            if not room.wanted:
                return
            if room.wanted > MAX_TEXT_BYTES:
                raise InvalidDataError(
                    f"One group's values would take more than the limit of {MAX_TEXT_BYTES} bytes"
                )
            size = max(min(max(self.size, _FIRST_CHUNK_BYTES), _LARGEST_CHUNK_BYTES), room.wanted)
            self._chunks.append(allocate(size))
            room.next, room.end, self.size = self._chunks[-1], self._chunks[-1] + size, self.size + size


@helper
def size_of(state: Any) -> int:
    size = I64(state)[0] & 0xFFFFFFFF
    return choose(size > INLINE_BYTES, size, 0)


@helper
def words_of(state: Any) -> I64:
    return I64(I64(state)[1])


@helper
def content_of(state: Any) -> Text:
    return make_text(U8(words_of(state)), size_of(state))


@helper
def reserve(state: Any, room: Room, size: int) -> bool:
    """Let the content grow to `size` bytes. It may move."""
    if size <= state.capacity:
        return True
    capacity = max(size, min(2 * state.capacity, MAX_TEXT_BYTES))
    if capacity > room.end - room.next:
        room.wanted = capacity
        return False
    copy_bytes(room.next, words_of(state), size_of(state))
    I64(state)[1], state.capacity = room.next, capacity
    room.next += capacity
    return True


@helper
def resize(state: Any, size: int) -> None:
    """Set the content's size, to no more than has been reserved."""
    I64(state)[0] = size


@helper
def first_not_below(words: I64, step: int, count: int, wanted: int) -> int:
    """Where `wanted` is or belongs, among `count` ascending words that lie `step` apart."""
    if count == 0:
        return 0
    low = 0
    while count > 1:
        half = count >> 1
        low = choose(words[(low + half) * step] < wanted, low + half, low)
        count -= half
    return low + (words[low * step] < wanted)


@helper
def warm(states: int, stride: int, groups: U32, row: int, rows: int) -> None:
    """Start loading the content that is soon needed: all of it, for a group that has a run of rows."""
    if row + 2 * _LOOKAHEAD < rows:
        group = groups[row + _LOOKAHEAD]
        if group != groups[row + _LOOKAHEAD - 1]:
            state = I64(states + group * stride)
            prefetch(words_of(state))
            if group == groups[row + 2 * _LOOKAHEAD]:
                for word in range(8, size_of(state) >> 3, 8):
                    prefetch(words_of(state) + word)


@helper
def warm_ends(states: int, stride: int, groups: U32, row: int, rows: int) -> None:
    """As `warm`, for states that append."""
    if row + _LOOKAHEAD < rows:
        state = I64(states + groups[row + _LOOKAHEAD] * stride)
        prefetch(words_of(state))
        prefetch(state[1] + (state[0] & 0xFFFFFFFF))
