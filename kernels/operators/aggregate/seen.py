"""A set of rows, which tells which of a batch's are new to it."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import comparable
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Selection
from pelton.planner.logical.expressions import Column


class SeenRows:
    def __init__(self, columns: Sequence[Column]) -> None:
        keys = [comparable(column) for column in columns]
        self._keys, self._layout = Projection(keys), GroupKeys([key.type for key in keys], [True] * len(keys))
        self._table = GroupTable(RowLayout(self._layout, 0, (), ()))

    def add(self, batch: Batch) -> Selection:
        """Add the rows, and return the first of each kind that wasn't there."""
        vectors, known = [key.flat() for key in self._keys(batch)], self._table.count
        packed, hashes = self._layout.pack(vectors, batch.rows)
        groups = self._table.find(packed, 8 * self._layout.words, hashes, 8, batch.rows)
        self._table.adopt_texts(groups)
        firsts = allocate(4 * batch.rows)
        return Selection(firsts, _find_firsts(groups.data, batch.rows, known, firsts))


@kernel
def _find_firsts(groups: U32, rows: int, known: int, firsts: U32) -> int:
    """List the rows that made new groups, which are numbered as they come, from `known` on."""
    count = 0
    for row in range(rows):
        firsts[count] = row
        count += groups[row] == known + count
    return count
