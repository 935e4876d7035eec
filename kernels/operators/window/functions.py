"""The window functions that aren't aggregates: those that rank a row, and those that pick another."""

from collections.abc import Callable
from functools import partial

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import F64, I64, U32, Bools
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.operators.window.frames import frames_of
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.operators.window.ranks import Counted, Placed, Ranked
from pelton.kernels.vectors.buffers import allocate, ones, zeros
from pelton.kernels.vectors.vector import AnyVector, Batch, DictionaryVector, Vector
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.expressions import Case, Column, Expr, IsNull, Literal
from pelton.planner.logical.frames import WindowCall
from pelton.planner.types import BIGINT, BOOLEAN, DOUBLE

_FOUND = Column.new("found", BOOLEAN)


def counts_beyond(call: WindowCall) -> bool:
    """Whether a call needs to know no more of its partition's other rows than how many they are."""
    return call.name in _RANKING and not call.order


def _counted(call: WindowCall, rows: Partitions) -> Counted:
    frames = frames_of(call, rows)
    if rows.beyond and counts_beyond(call):
        return rows.shared(Placed, lambda: Placed(rows, frames, 0))
    usable = rows.value(call.arguments[0]).valid if call.ignores_nulls else 0
    return rows.shared(
        (frames, usable, call.order),
        lambda: Ranked(rows, frames, usable, call.order) if call.order else Counted(rows, frames, usable),
    )


def _row_number(call: WindowCall, rows: Partitions) -> AnyVector:
    if not (call.order or rows.beyond):
        return _place(rows.counting.data, rows.partitions.first, rows.rows)
    return _plus(_counted(call, rows).before_row, 1, rows.rows)


def _rank(call: WindowCall, rows: Partitions) -> AnyVector:
    if not (call.order or rows.beyond):
        return _place(rows.peers.first, rows.partitions.first, rows.rows)
    return _plus(_counted(call, rows).before_peers, 1, rows.rows)


def _dense_rank(call: WindowCall, rows: Partitions) -> AnyVector:
    numbers = rows.peers.numbers
    ranks = _place(
        numbers.data, rows.partitions.numbers.of(rows.partitions.starts.of(numbers)).data, rows.rows
    )
    return _plus(ranks.data, rows.beyond.ties_before, rows.rows) if rows.beyond else ranks


def _place(positions: int, origins: int, rows: int) -> Vector:
    result = Vector(BIGINT, rows, allocate(8 * rows))
    _count_from(positions, origins, rows, result.data)
    return result


def _plus(numbers: int, amount: int, rows: int) -> Vector:
    result = Vector(BIGINT, rows, allocate(8 * rows))
    _add(numbers, amount, rows, result.data)
    return result


def _share(call: WindowCall, rows: Partitions, *, is_cumulative: bool) -> AnyVector:
    counted, result = _counted(call, rows), Vector(DOUBLE, rows.rows, allocate(8 * rows.rows))
    counts = counted.through_peers if is_cumulative else counted.before_peers
    _divide(counts, counted.sizes, not is_cumulative, rows.rows, result.data)
    return result


def _ntile(call: WindowCall, rows: Partitions) -> AnyVector:
    counted, tiles = _counted(call, rows), rows.value(call.arguments[0])
    result = Vector(BIGINT, rows.rows, allocate(8 * rows.rows), allocate(rows.rows))
    before, sizes = counted.before_row, counted.sizes
    if not _tile(before, sizes, tiles.data, tiles.validity(), rows.rows, result.data, result.valid):
        raise InvalidDataError("The argument of ntile() must be greater than zero")
    return result


def _first_value(call: WindowCall, rows: Partitions) -> AnyVector:
    return picked(call.arguments[0], _counted(call, rows), zeros(8 * rows.rows), rows)


def _last_value(call: WindowCall, rows: Partitions) -> AnyVector:
    counted = _counted(call, rows)
    return picked(call.arguments[0], counted, _plus(counted.sizes, -1, rows.rows).data, rows)


def _nth_value(call: WindowCall, rows: Partitions) -> AnyVector:
    places, indexes = rows.value(call.arguments[1]), allocate(8 * rows.rows)
    _shift(zeros(8 * rows.rows), zeros(rows.rows), places.data, places.validity(), 1, rows.rows, indexes)
    return picked(call.arguments[0], _counted(call, rows), indexes, rows)


def _neighbour(call: WindowCall, rows: Partitions, *, side: int) -> AnyVector:
    value, distance, default = call.arguments
    counted, distances, indexes = _counted(call, rows), rows.value(distance), allocate(8 * rows.rows)
    before, is_counted = counted.before_row, counted.counts_own_row
    _shift(before, is_counted, distances.data, distances.validity(), side, rows.rows, indexes)
    # Where there is no neighbour, the row may be its own.
    if distances.valid or call.ignores_nulls or call.order:
        is_own = Vector(BOOLEAN, rows.rows, allocate(rows.rows))
        _flag_zeros(distances.data, rows.rows, is_own.data)
        rows.batch.columns[(own := _FOUND.copy()).id] = is_own
        default = Case(((IsNull(distance), Literal(None, value.type)), (own, value)), default)
    return picked(value, counted, indexes, rows, default)


def picked(
    value: Expr, counted: Counted, indexes: int, rows: Partitions, default: Expr | None = None
) -> AnyVector:
    """`value` in the row at each index of its frame, or else the row's own `default`."""
    chosen, found = counted.pick(indexes)
    source = rows.value(value)
    if default is None or default == Literal(None, value.type):
        result = source.gather(chosen)
        _keep_where(found, result.valid or ones(rows.rows), rows.rows)
        result.valid = found
        return result
    other = Column.new("other", value.type)
    added: dict[int, AnyVector] = {
        other.id: DictionaryVector(source, chosen),
        _FOUND.id: Vector(BOOLEAN, rows.rows, found),
    }
    return Projection([Case(((_FOUND, other),), default)])(Batch(rows.rows, rows.batch.columns | added))[0]


_RANKING: dict[str, Callable[[WindowCall, Partitions], AnyVector]] = {
    "row_number": _row_number,
    "rank": _rank,
    "dense_rank": _dense_rank,
    "percent_rank": partial(_share, is_cumulative=False),
    "cume_dist": partial(_share, is_cumulative=True),
    "ntile": _ntile,
}
FUNCTIONS: dict[str, Callable[[WindowCall, Partitions], AnyVector]] = {
    **_RANKING,
    "first_value": _first_value,
    "last_value": _last_value,
    "nth_value": _nth_value,
    "lag": partial(_neighbour, side=-1),
    "lead": partial(_neighbour, side=1),
}


@kernel
def _count_from(positions: U32, origins: U32, rows: int, results: I64) -> None:
    for row in range(rows):
        results[row] = positions[row] - origins[row] + 1


@kernel
def _add(numbers: I64, amount: int, rows: int, results: I64) -> None:
    for row in range(rows):
        results[row] = numbers[row] + amount


@kernel
def _divide(counts: I64, sizes: I64, less: int, rows: int, results: F64) -> None:
    for row in range(rows):
        results[row] = counts[row] / (sizes[row] - less) if sizes[row] > less else 0.0


@kernel
def _tile(before: I64, sizes: I64, tiles: I64, valid: Bools, rows: int, results: I64, known: Bools) -> int:
    """Compute `ntile`, whose first tiles take a row more. Returns whether each tile count was allowed."""
    for row in range(rows):
        known[row], results[row] = valid[row] and sizes[row] > 0, 0
        if valid[row]:
            if tiles[row] < 1:
                return 0
            total = max(sizes[row], 1)
            count, index = min(tiles[row], total), min(before[row], total - 1)
            size, larger = total // count, total % count
            results[row] = 1 + (
                index // (size + 1) if index < larger * (size + 1) else (index - larger) // size
            )
    return 1


@kernel
def _shift(
    before: I64, usable: Bools, distances: I64, valid: Bools, side: int, rows: int, indexes: I64
) -> None:
    """The index so many rows away, or -1. A row that isn't usable lies between two indexes."""
    for row in range(rows):
        step = side * min(max(distances[row], -rows - 1), rows + 1)
        is_known = valid[row] and (usable[row] or step != 0)
        indexes[row] = before[row] + step - int(step > 0 and not usable[row]) if is_known else -1


@kernel
def _flag_zeros(numbers: I64, rows: int, flags: Bools) -> None:
    for row in range(rows):
        flags[row] = numbers[row] == 0


@kernel
def _keep_where(flags: Bools, others: Bools, rows: int) -> None:
    for row in range(rows):
        flags[row] &= others[row]
