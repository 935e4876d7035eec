"""Tables that SQL has created. A change makes a new one, so a query that is running sees none of it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from pelton.io.arrow.table import ArrowTable
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.table_store import StoredBatch, TableStore, table_of
from pelton.planner.logical.catalog import Constraints
from pelton.planner.types import SqlType

# The ids or positions of rows, ascending.
Ids = np.ndarray[Any, np.dtype[np.int64]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]

NO_IDS: Ids = np.zeros(0, np.int64)
_MOST_SMALL_CHUNKS, _SMALL_CHUNK_BYTES = 32, 512 << 10


class CreatedTable(ArrowTable):
    """One version of a table that SQL has created. All its versions have the same `lineage`.

    A row's id is its position plus the number of `deleted_ids` before it.
    """

    def __init__(
        self,
        name: str,
        rows: Sequence[StoredBatch],
        schema: pa.Schema,
        types: Sequence[SqlType],
        constraints: Constraints,
    ) -> None:
        super().__init__(name, table_of(rows, schema), types)
        self._rows, self.constraints, self.has_row_ids = rows, constraints, True
        self.lineage, self.deleted_ids = object(), NO_IDS

    @property
    def row_count(self) -> int:
        return len(self._table)

    @property
    def id_count(self) -> int:
        return self.row_count + len(self.deleted_ids)

    def ids_of(self, positions: Ids) -> Ids:
        rows_before_each_gap = self.deleted_ids - np.arange(len(self.deleted_ids))
        return positions + np.searchsorted(rows_before_each_gap, positions, side="right")

    def positions_of(self, ids: Ids) -> Ids:
        return ids - np.searchsorted(self.deleted_ids, ids)

    def renumber(self) -> None:
        """Forget the deleted rows, which changes the ids of the others."""
        self.deleted_ids = NO_IDS

    def batches(self) -> Iterator[pa.RecordBatch]:
        return (each.batch for each in self._rows)

    def column(self, position: int) -> pa.ChunkedArray:
        return self._table.column(position)

    def rows_from(self, position: int) -> list[StoredBatch]:
        return [
            StoredBatch(batch.slice(max(position - start, 0)), charge)
            for (batch, charge), start in zip(self._rows, self._starts(), strict=False)
            if start + len(batch) > position
        ]

    def holding(self, rows: Sequence[StoredBatch]) -> "CreatedTable":
        """Return another version of the table, which has these rows."""
        types = [field.type for field in self.fields]
        version = CreatedTable(self.name, rows, self._table.schema, types, self.constraints)
        version.lineage, version.deleted_ids = self.lineage, self.deleted_ids
        version.has_row_ids = self.has_row_ids
        return version

    def followed_by(self, added: Sequence[StoredBatch], table_store: TableStore) -> "CreatedTable":
        """Return a version with rows added. Small last chunks are combined at times, or they'd pile up."""
        rows = [*self._rows, *added]
        start = next((at for at in range(len(rows), 0, -1) if not _is_small(rows[at - 1].batch)), 0)
        if len(rows) - start > _MOST_SMALL_CHUNKS:
            rows[start:] = table_store.keep(
                table_of(rows[start:], self._table.schema).combine_chunks().to_batches()
            )
        return self.holding(rows)

    def without(self, is_deleted: Mask, table_store: TableStore) -> "CreatedTable":
        """Return a version without the deleted rows. It shares the chunks that lose no row with this one."""
        masks = np.split(~is_deleted, self._starts()[1:])
        chunks = [
            (chunk, mask, mask.all()) for chunk, mask in zip(self._rows, masks, strict=False) if mask.any()
        ]
        thinned = iter(
            table_store.keep(chunk.batch.filter(mask) for chunk, mask, is_whole in chunks if not is_whole)
        )
        version = self.holding([chunk if is_whole else next(thinned) for chunk, _, is_whole in chunks])
        deleted = self.ids_of(np.flatnonzero(is_deleted))
        version.deleted_ids = np.insert(deleted, np.searchsorted(deleted, self.deleted_ids), self.deleted_ids)
        return version

    def _starts(self) -> list[int]:
        return list(accumulate((len(batch) for batch in self.batches()), initial=0))


def _is_small(batch: pa.RecordBatch) -> bool:
    return len(batch) < BATCH_ROWS // 16 and batch.get_total_buffer_size() < _SMALL_CHUNK_BYTES
