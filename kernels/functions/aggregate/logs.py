"""The state of a user's aggregate whose fields take time to restore and store: a log of its input.

The content is *segments*. Each is a `Segment`, a stored state, and then some rows' arguments as items. A
segment stands for its state updated with its rows, and a log for its segments merged in order. Only the first
may have no state, and then it starts with the class's own.
"""

from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Record, Text
from pelton.kernels.compiler.primitives import copy_bytes
from pelton.kernels.functions.aggregate.declare import aggregate
from pelton.kernels.functions.aggregate.growing import Growing, Room, reserve, resize, size_of, words_of

HEADER_BYTES = 16


class Segment(Record):
    state_bytes: int
    row_bytes: int


@helper
def segment_at(log: Any, offset: int) -> Segment:
    return Segment(U8(words_of(log)) + offset)


@helper
def append_state(log: Any, room: Room, state: Text) -> bool:
    size = size_of(log)
    if not reserve(log, room, size + HEADER_BYTES + len(state)):
        return False
    segment = segment_at(log, size)
    segment.state_bytes, segment.row_bytes = len(state), 0
    copy_bytes(U8(words_of(log)) + size + HEADER_BYTES, state.data, len(state))
    resize(log, size + HEADER_BYTES + len(state))
    log.last = size
    return True


@aggregate()
class Log(Growing):
    """`last` is the offset of the last segment. If that has a live object, `live` is its number, from 1."""

    growth = "its fields"
    last: int
    live: int

    def update(self, room: Room, row: Text) -> bool:
        size = max(size_of(self), HEADER_BYTES)
        if not reserve(self, room, size + len(row)):
            return False
        segment = segment_at(self, self.last)
        if size_of(self) == 0:
            segment.state_bytes = segment.row_bytes = 0
        segment.row_bytes += len(row)
        copy_bytes(U8(words_of(self)) + size, row.data, len(row))
        resize(self, size + len(row))
        return True

    def merge(self, room: Room, other: Self) -> bool:
        size, added = size_of(self), size_of(other)
        if added == 0:
            return True
        first = segment_at(other, 0)
        # Rows with no state before them simply follow this log's own.
        skipped = HEADER_BYTES if size > 0 and first.state_bytes == 0 else 0
        if not reserve(self, room, size + added - skipped):
            return False
        copy_bytes(U8(words_of(self)) + size, U8(words_of(other)) + skipped, added - skipped)
        resize(self, size + added - skipped)
        if skipped:
            segment_at(self, self.last).row_bytes += first.row_bytes
        if other.last > 0 or not skipped:
            self.last = size - skipped + other.last
        self.live = 0
        return True
