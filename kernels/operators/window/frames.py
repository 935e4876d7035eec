"""Each row's frame: one range of rows, or two or three where EXCLUDE cuts it."""

from typing import NamedTuple, TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Pointer
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import storage
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.frames import Exclusion, Side, Unit, WindowCall

Keys = TypeVar("Keys", bound=Pointer[int])

_PARTS = {Exclusion.NO_OTHERS: 1, Exclusion.CURRENT_ROW: 2, Exclusion.GROUP: 2, Exclusion.TIES: 3}


class Frames(NamedTuple):
    """Each row's frame: the start and end of each of its `parts`, in order. No end precedes its start."""

    bounds: int
    parts: int


def frames_of(call: WindowCall, rows: Partitions) -> Frames:
    key = call.unit, call.sides, call.ends, call.position, call.exclusion
    return rows.shared(key, lambda: _frames(call, rows))


def _frames(call: WindowCall, rows: Partitions) -> Frames:
    parts = _PARTS[call.exclusion]
    starts, ends = (limit_of(call, rows, is_end) for is_end in (False, True))
    is_by_peers = call.exclusion in (Exclusion.GROUP, Exclusion.TIES)
    holes = (
        (rows.peers.first, rows.peers.end) if is_by_peers else (rows.counting.data, rows.counting.data + 4)
    )
    bounds = allocate(8 * parts * rows.rows)
    _cut(starts, ends, *holes, parts, rows.rows, bounds)
    return Frames(bounds, parts)


def limit_of(call: WindowCall, rows: Partitions, is_end: bool) -> int:
    """Each frame's first row, or the one past its last."""
    side, value, partitions, peers = call.sides[is_end], call.ends[is_end], rows.partitions, rows.peers
    if side is Side.CURRENT:
        if call.unit is Unit.ROWS:
            return rows.counting.data + 4 * is_end
        return peers.end if is_end else peers.first
    if value is None:
        return partitions.end if is_end else partitions.first
    limits, place = allocate(4 * rows.rows), (partitions.first, partitions.end, rows.rows)
    if call.unit is Unit.RANGE:
        assert call.position
        is_valid = _search_limits(call.position, value, rows, side, is_end, limits)
    else:
        distances, steps = rows.value(value), rows.counting.data
        runs = (steps, steps, rows.rows)
        if call.unit is Unit.GROUPS:
            runs = (peers.numbers.data, peers.starts.data, peers.starts.rows)
        is_valid = _step(distances.data, distances.validity(), side, is_end, *runs, *place, limits)
    if not is_valid:
        fault = "negative" if call.unit is Unit.RANGE else "negative or NULL"
        raise InvalidDataError(f"The distance of {call.unit.value} {side.name} in a window can't be {fault}")
    return limits


def _search_limits(
    position: Expr, bound: Expr, rows: Partitions, side: Side, is_end: bool, limits: int
) -> int:
    assert rows.direction
    keys, bounds = rows.values([sortable(position), sortable(bound)])
    columns = keys.data, keys.validity(), bounds.data, bounds.validity()
    flip, ties = -rows.direction.descending, rows.peers.end if is_end else rows.peers.first
    place = rows.partitions.first, rows.partitions.end, rows.peers.first, rows.peers.end, ties, rows.rows
    return _search.of(storage(keys.type))(*columns, flip, side, is_end, *place, limits)


@kernel
def _step(
    distances: I64,
    valid: Bools,
    side: int,
    is_end: int,
    numbers: U32,
    starts: U32,
    runs: int,
    first: U32,
    end: U32,
    rows: int,
    limits: U32,
) -> int:
    """Set each limit so many runs from the row's own. Returns whether every distance was allowed."""
    for row in range(rows):
        if not valid[row] or distances[row] < 0:
            return 0
        run = numbers[row] + side * min(distances[row], rows) + is_end
        limit = rows if run >= runs else starts[max(run, 0)]
        limits[row] = min(max(limit, first[row]), end[row])
    return 1


@helper
def _first_past(
    keys: Pointer[int], flip: int, bound: int, is_end: int, low: int, high: int, hint: int
) -> int:
    """The first of the rows from `low` to `high` that is not before `bound`, or if `is_end`, is after it."""
    probe, stride = min(max(hint - 1, low), high - 1), 1
    while low < high:
        key = keys[probe] ^ flip
        if key < bound or (is_end != 0 and key == bound):
            low = probe + 1
            probe = min(probe + stride, (low + high) >> 1)
            stride *= 2
        else:
            high = probe
            probe = (low + high) >> 1
    return low


@kernel
def _search(
    keys: Keys,
    keys_valid: Bools,
    bounds: Keys,
    bounds_valid: Bools,
    flip: int,
    side: int,
    is_end: int,
    first: U32,
    end: U32,
    peers_first: U32,
    peers_end: U32,
    ties: U32,
    rows: int,
    limits: U32,
) -> int:
    """Find each RANGE limit, or `ties` for a row with no bound. Returns whether all were on their side."""
    limit = 0
    for row in range(rows):
        if keys_valid[row] and bounds_valid[row]:
            own, bound = keys[row] ^ flip, bounds[row] ^ flip
            if (bound > own and side < 0) or (bound < own and side > 0):
                return 0
            low, high = first[row], end[row]
            if not keys_valid[low]:
                low = peers_end[low]
            if not keys_valid[high - 1]:
                high = peers_first[high - 1]
            limit = _first_past(keys, flip, bound, is_end, low, high, limit)
        else:
            limit = ties[row]
        limits[row] = limit
    return 1


@kernel
def _cut(
    starts: U32, ends: U32, hole_starts: U32, hole_ends: U32, parts: int, rows: int, bounds: U32
) -> None:
    """Cut each frame into parts around its hole. With three, the middle one is the row itself."""
    for row in range(rows):
        start, own = starts[row], bounds + 2 * parts * row
        end = max(ends[row], start)
        own[0], own[2 * parts - 1] = start, end
        if parts > 1:
            own[1] = min(max(hole_starts[row], start), end)
            own[2 * parts - 2] = min(max(hole_ends[row], start), end)
        if parts > 2:
            own[2], own[3] = min(max(row, start), end), min(max(row + 1, start), end)
