"""Which rows of a frame repeat another's arguments, for DISTINCT aggregates."""

from pelton.kernels.grouping.keys import HASH_BYTES, GroupKeys
from pelton.kernels.grouping.table import GroupTable, RowLayout
from pelton.kernels.keys import comparable
from pelton.kernels.native.declare import kernel
from pelton.kernels.native.memory import I64, U32, Bools
from pelton.kernels.native.primitives import fill_bytes, stack_bytes
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import Vector
from pelton.kernels.windows.frames import Frames
from pelton.kernels.windows.partitions import Partitions
from pelton.kernels.windows.ranks import moved
from pelton.planner.expressions import TRUE, AggregateCall, Compare, Comparison, Expr
from pelton.planner.types import BIGINT, BOOLEAN


def passing(condition: Expr | None, rows: Partitions) -> int:
    """A byte for each row, set where `condition` is true or absent."""
    return rows.value(Compare(Comparison.NOT_DISTINCT, condition, TRUE) if condition else TRUE).data


def codes_of(call: AggregateCall, rows: Partitions) -> int:
    """A number for each row, which is the same where the arguments are."""
    vectors = rows.values([comparable(argument) for argument in call.arguments])
    keys = GroupKeys([vector.type for vector in vectors], [True] * len(vectors))
    packed, hashes = keys.pack(vectors, rows.rows)
    return (
        GroupTable(RowLayout(keys, 0, (), ()))
        .find(packed, 8 * keys.words, hashes, HASH_BYTES, rows.rows)
        .data
    )


def first_occurrences(call: AggregateCall, rows: Partitions) -> Vector:
    """Whether a row passes the filter, and is the first such with its arguments in its partition."""
    flags, latest = Vector(BOOLEAN, rows.rows, allocate(rows.rows)), zeroed(4 * rows.rows)
    wanted = passing(call.filter, rows)
    _flag_firsts(codes_of(call, rows), wanted, rows.partitions.first, latest, rows.rows, flags.data)
    return flags


def count_distinct(call: AggregateCall, usable: int, frames: Frames, rows: Partitions) -> Vector:
    result, counts = Vector(BIGINT, rows.rows, allocate(8 * rows.rows)), zeroed(4 * rows.rows)
    _count_sliding(*frames, codes_of(call, rows), usable, counts, rows.rows, result.data)
    return result


@kernel
def _flag_firsts(codes: U32, wanted: Bools, first: U32, latest: U32, rows: int, flags: Bools) -> int:
    for row in range(rows):
        flags[row] = wanted[row] and latest[codes[row]] <= first[row]
        if wanted[row]:
            latest[codes[row]] = row + 1
    return 0


@kernel
def _count_sliding(
    bounds: U32, pieces: int, codes: U32, usable: Bools, counts: U32, rows: int, results: I64
) -> int:
    held, present = I64(stack_bytes(48)), 0
    fill_bytes(held, 0, 48)
    for row in range(rows):
        for piece in range(pieces):
            own = bounds + 2 * (pieces * row + piece)
            for which in range(4):
                start, end, change = moved(held + 2 * piece, own[0], own[1], which)
                for member in range(start, end):
                    if usable[member]:
                        before = counts[codes[member]]
                        counts[codes[member]] = before + change
                        present += int(before == 0) - int(before + change == 0)
            held[2 * piece], held[2 * piece + 1] = own[0], own[1]
        results[row] = present
    return 0
