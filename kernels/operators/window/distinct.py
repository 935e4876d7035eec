"""Which rows of a frame repeat another's arguments, for DISTINCT aggregates."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32, Bools
from pelton.kernels.keys.packing import comparable
from pelton.kernels.operators.aggregate.keys import HASH_BYTES, GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import Vector
from pelton.planner.logical.expressions import TRUE, AggregateCall, Compare, Comparison, Expr
from pelton.planner.types import BOOLEAN


def passing(condition: Expr | None, rows: Partitions) -> int:
    """A byte for each row, set where `condition` is true or absent."""
    return rows.value(Compare(Comparison.NOT_DISTINCT, condition, TRUE) if condition else TRUE).data


def codes_of(values: Sequence[Expr], rows: Partitions) -> int:
    """A number for each row, which is the same where the values are."""
    vectors = rows.values([comparable(value) for value in values])
    keys = GroupKeys([vector.type for vector in vectors], [True] * len(vectors))
    packed, hashes = keys.pack(vectors, rows.rows)
    table = GroupTable(RowLayout(keys, 0, (), ()))
    return table.find(packed, 8 * keys.words, hashes, HASH_BYTES, rows.rows).data


def first_occurrences(call: AggregateCall, rows: Partitions) -> Vector:
    """Whether a row passes the filter, and is the first such with its arguments in its partition."""
    flags, latest = Vector(BOOLEAN, rows.rows, allocate(rows.rows)), zeroed(4 * rows.rows)
    wanted = passing(call.filter, rows)
    _flag_firsts(codes_of(call.arguments, rows), wanted, rows.partitions.first, latest, rows.rows, flags.data)
    return flags


@kernel
def _flag_firsts(codes: U32, wanted: Bools, first: U32, latest: U32, rows: int, flags: Bools) -> None:
    for row in range(rows):
        flags[row] = wanted[row] and latest[codes[row]] <= first[row]
        if wanted[row]:
            latest[codes[row]] = row + 1
