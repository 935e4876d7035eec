"""Tables that SQL has created. A change makes a new one, so a query that is running sees none of it."""

from collections.abc import Sequence

import pyarrow as pa

from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.shelf import Shelf, Shelved, table_of
from pelton.planner.catalog import Constraints
from pelton.planner.types import SqlType
from pelton.sources.arrow import ArrowTable

_MOST_SMALL_CHUNKS, _SMALL_CHUNK_BYTES = 32, 512 << 10


class CreatedTable(ArrowTable):
    def __init__(
        self,
        name: str,
        rows: Sequence[Shelved],
        schema: pa.Schema,
        types: Sequence[SqlType],
        constraints: Constraints,
    ) -> None:
        super().__init__(name, table_of(rows, schema), types)
        self._rows, self.constraints, self.has_row_ids = rows, constraints, True

    def holding(self, rows: Sequence[Shelved]) -> "CreatedTable":
        types = [field.type for field in self.fields]
        return CreatedTable(self.name, rows, self._table.schema, types, self.constraints)

    def followed_by(self, added: "CreatedTable", shelf: Shelf) -> "CreatedTable":
        """The small chunks at its end are combined now and then, or a row at a time would pile them up."""
        rows = [*self._rows, *added._rows]
        start = next((at for at in range(len(rows), 0, -1) if not _is_small(rows[at - 1].batch)), 0)
        if len(rows) - start > _MOST_SMALL_CHUNKS:
            rows[start:] = shelf.keep(
                table_of(rows[start:], self._table.schema).combine_chunks().to_batches()
            )
        return self.holding(rows)


def _is_small(batch: pa.RecordBatch) -> bool:
    return len(batch) < BATCH_ROWS // 16 and batch.get_total_buffer_size() < _SMALL_CHUNK_BYTES
