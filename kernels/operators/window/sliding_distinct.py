"""DISTINCT aggregates over frames that only move forward, in time that grows with the frames' logarithm.

A row counts in the frames that hold it but not the last row before it with the same arguments. Those frames
are adjacent, so its state is merged into the few nodes of a tree that cover them. Each node then hands its
state down, and the tree's leaves are the results. Rows meet in no order, so the aggregate must need none.

    states   one for each row, then the nodes: node n has the children 2n and 2n + 1, and the leaves come last
"""

from collections.abc import Iterator

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32
from pelton.kernels.operators.window.frames import Frames
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, zeroed

_MERGES_PER_BLOCK = 1 << 16
_MOST_MERGES_PER_ROW = 64


def move_forward(frames: Frames, rows: int) -> bool:
    return frames.parts == 1 and bool(_never_go_back(frames.bounds, rows))


def merges(frames: Frames, codes: int, rows: int) -> Iterator[tuple[int, int, int]]:
    """Blocks of target states, source states, and their number. Each is overwritten by the next."""
    targets, sources = (allocate(4 * (_MERGES_PER_BLOCK + _MOST_MERGES_PER_ROW)) for _ in range(2))
    next_row, latest = HeapBuffer.of_words([0]), zeroed(4 * rows)
    while count := _cover(frames.bounds, codes, latest, rows, next_row, targets, sources):
        yield targets, sources, count
    for first in range(2, 2 * rows, _MERGES_PER_BLOCK):
        count = min(_MERGES_PER_BLOCK, 2 * rows - first)
        _hand_down(rows, first, count, targets, sources)
        yield targets, sources, count


@kernel
def _never_go_back(bounds: U32, rows: int) -> int:
    for place in range(2, 2 * rows):
        if bounds[place] < bounds[place - 2]:
            return 0
    return 1


@helper
def _first_frame_past(limits: U32, rows: int, row: int) -> int:
    low, high = 0, rows
    while low < high:
        middle = (low + high) >> 1
        if limits[2 * middle] > row:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def _cover(bounds: U32, codes: U32, latest: U32, rows: int, next_row: I64, targets: U32, sources: U32) -> int:
    row, count = next_row[0], 0
    while row < rows and count < _MERGES_PER_BLOCK:
        first_without_equal = _first_frame_past(bounds, rows, latest[codes[row]] - 1)
        latest[codes[row]] = row + 1
        low = rows + max(first_without_equal, _first_frame_past(bounds + 1, rows, row))
        high = rows + _first_frame_past(bounds, rows, row)
        while low < high:
            targets[count], sources[count] = rows + low, row
            count += low & 1
            targets[count], sources[count] = rows + high - 1, row
            count += high & 1
            low, high = (low + 1) >> 1, high >> 1
        row += 1
    next_row[0] = row
    return count


@kernel
def _hand_down(rows: int, first: int, count: int, targets: U32, sources: U32) -> None:
    for place in range(count):
        targets[place], sources[place] = rows + first + place, rows + ((first + place) >> 1)
