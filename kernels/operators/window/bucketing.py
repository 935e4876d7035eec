"""Orders a chunk's rows by the buckets of their hashes, and finds one bucket's rows in all the chunks."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32
from pelton.kernels.compiler.primitives import fill_bytes
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Selection, Vector

# Runs of this many rows fill whole lines of the cache, and the CPU can follow this many streams at once.
_SHORT_RUN_ROWS, _FEW_PARTITIONS = 16, 16


def is_scattered(hashes: int, rows: int) -> bool:
    """Whether more than a few hashes take turns, in short runs."""
    return bool(_is_scattered(hashes, rows))


def divided(columns: Sequence[Vector], hashes: int, buckets: int, first: int, starts: int) -> list[Vector]:
    """The rows by bucket. `starts` gets where each bucket starts and the last ends, counted from `first`."""
    rows = columns[0].rows
    places = Selection(allocate(U32.width * rows), rows)
    _place(hashes, rows, buckets, first, starts, allocate(U32.width * buckets), places.data)
    return [_scattered(column, places) for column in columns]


def _scattered(column: Vector, places: Selection) -> Vector:
    """Unlike a gather, it reads in turn what isn't in the cache."""
    type, rows = column.type, column.rows
    moved = Vector(
        type, rows, allocate(type.width * rows), column.valid and allocate(rows), column, column.base
    )
    places.scatter(type.width, column.data, moved.data)
    if column.valid:
        places.scatter(1, column.valid, moved.valid)
    return moved


def rows_in(bucket: int, starts: int, buckets: int, chunks: int) -> Selection:
    """A bucket's rows, where `starts` has those of each chunk in turn."""
    place = starts + U32.width * bucket, buckets + 1, chunks
    numbers = allocate(U32.width * _list_rows(*place, 0))
    return Selection(numbers, _list_rows(*place, numbers))


@helper
def _bucket(hash: int, buckets: int) -> int:
    """It takes the low bits, since rows have come to a cluster's task by the high ones."""
    return (hash & 0xFFFFFFFF) * buckets >> 32


@kernel
def _is_scattered(hashes: I64, rows: int) -> int:
    runs = seen = 0
    for row in range(1, rows):
        runs += hashes[row] != hashes[row - 1]
        seen |= 1 << _bucket(hashes[row], 62)
    kinds = 0
    for bucket in range(62):
        kinds += seen >> bucket & 1
    return int(runs * _SHORT_RUN_ROWS > rows and kinds > _FEW_PARTITIONS)


@kernel
def _place(hashes: I64, rows: int, buckets: int, first: int, starts: U32, nexts: U32, places: U32) -> None:
    fill_bytes(nexts, 0, 4 * buckets)
    for row in range(rows):
        nexts[_bucket(hashes[row], buckets)] += 1
    total = 0
    for bucket in range(buckets):
        starts[bucket] = first + total
        nexts[bucket], total = total, total + nexts[bucket]
    starts[buckets] = first + total
    for row in range(rows):
        next_free = nexts + _bucket(hashes[row], buckets)
        places[row] = next_free[0]
        next_free[0] += 1


@kernel
def _list_rows(starts: U32, stride: int, chunks: int, numbers: int) -> int:
    """Count the rows, and list them unless `numbers` is 0."""
    count = 0
    for chunk in range(chunks):
        first, length = starts[chunk * stride], starts[chunk * stride + 1] - starts[chunk * stride]
        for index in range(length if numbers else 0):
            U32(numbers)[count + index] = first + index
        count += length
    return count
