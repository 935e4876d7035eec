"""Lets the rows of the first few groups through, and keeps out those of all later ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import comparable
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.planner.logical.expressions import Column


class Admission:
    def __init__(self, keys: Sequence[Column], most_groups: int) -> None:
        values = [comparable(key) for key in keys]
        layout = RowLayout(GroupKeys([value.type for value in values], [True] * len(keys)), 0, (), ())
        self._keys, self._table, self._most_groups = Projection(values), GroupTable(layout), most_groups

    def admitted(self, batch: Batch) -> NDArray[np.bool_]:
        """Flag the rows of the first `most_groups` groups. A table numbers groups as they come."""
        table, keys = self._table, [key.flat() for key in self._keys(batch)]
        packed, hashes = table.layout.keys.pack(keys, batch.rows)
        groups = table.find(packed, 8 * table.layout.keys.words, hashes, 8, batch.rows)
        table.adopt_texts(groups)
        if table.count > 2 * self._most_groups + BATCH_ROWS:
            table.truncate(self._most_groups)
        return np.frombuffer(window(groups.data, 4 * batch.rows), np.uint32) < min(
            self._most_groups, table.count
        )
