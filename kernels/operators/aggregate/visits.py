"""Orders a batch's rows by group, so that states too large for the CPU's cache are each loaded once."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import Selection

_CACHED_BYTES = 256 << 10
_LEAST_ROWS_PER_GROUP = 4


def by_group(table: GroupTable, groups: Selection) -> tuple[Selection, Selection] | None:
    """The row numbers, with each group's in their own order, and their groups. None unless that pays."""
    if (
        table.count == 1
        or table.chunks.size < _CACHED_BYTES
        or groups.rows < _LEAST_ROWS_PER_GROUP * table.count
    ):
        return None
    order, ordered = allocate(4 * groups.rows), allocate(4 * groups.rows)
    _sort_by_counting(groups.data, groups.rows, zeroed(4 * table.count), table.count, order, ordered)
    return Selection(order, groups.rows), Selection(ordered, groups.rows)


@kernel
def _sort_by_counting(groups: U32, rows: int, places: U32, count: int, order: U32, ordered: U32) -> None:
    for row in range(rows):
        places[groups[row]] += 1
    total = 0
    for group in range(count):
        for place in range(total, total + places[group]):
            ordered[place] = group
        places[group], total = total, total + places[group]
    for row in range(rows):
        next_free = places + groups[row]
        order[next_free[0]] = row
        next_free[0] += 1
