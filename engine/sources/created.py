"""Tables that SQL has created. A change makes a new one, so a query that is running sees none of it."""

from collections.abc import Sequence

import pyarrow as pa

from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.catalog import Constraints
from pelton.planner.types import SqlType
from pelton.sources.arrow import ArrowTable

_MOST_SMALL_CHUNKS = 32


class CreatedTable(ArrowTable):
    def __init__(self, name: str, rows: pa.Table, types: Sequence[SqlType], constraints: Constraints) -> None:
        super().__init__(name, rows, types)
        self.constraints, self.has_row_ids = constraints, True

    def holding(self, rows: pa.Table) -> "CreatedTable":
        return CreatedTable(self.name, rows, [field.type for field in self.fields], self.constraints)

    def followed_by(self, added: "CreatedTable") -> "CreatedTable":
        """The small chunks at its end are combined now and then, or a row at a time would pile them up."""
        batches = [batch for table in (self, added) for batch in table._table.to_batches() if len(batch)]
        start = next((at for at in range(len(batches), 0, -1) if len(batches[at - 1]) >= BATCH_ROWS // 16), 0)
        if len(batches) - start > _MOST_SMALL_CHUNKS:
            batches[start:] = pa.Table.from_batches(batches[start:]).combine_chunks().to_batches()
        return self.holding(pa.Table.from_batches(batches, self._table.schema))
