"""What a transaction has done to one table's rows, and how that joins what others have committed since.

A row's *id* is its position among all the rows that the table has had, deleted ones included. So it is the
same in every transaction, but for the rows that one has added and not yet committed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from pelton.memory.table_store import StoredBatch, TableStore
from pelton.tables.created import NO_IDS, CreatedTable, Ids, Mask

# A DELETE claims this in place of a column, and so does an UPDATE of a key.
EXISTENCE = -1

# The ids of rows, by the position of a column.
Cells = Mapping[int, Ids]


@dataclass(frozen=True)
class RowChanges:
    """The cells that a transaction has `claimed` in `base`, which is the table in its snapshot."""

    base: CreatedTable
    claimed: Cells = field(default_factory=dict)

    def claiming(self, cells: Cells) -> "RowChanges":
        added = {
            at: np.union1d(self.claimed[at], ids) if at in self.claimed else ids for at, ids in cells.items()
        }
        return RowChanges(self.base, {**self.claimed, **added})

    def shared(self, cells: Cells) -> Cells:
        """Leave out the rows that the transaction itself has added, which no other can see."""
        return {at: ids[ids < self.base.id_count] for at, ids in cells.items()}

    def replayed(self, own: CreatedTable, latest: CreatedTable, table_store: TableStore) -> CreatedTable:
        """Apply to `latest` the updates and deletions that made `own` of the base."""
        deleted = np.setdiff1d(own.deleted_ids[own.deleted_ids < self.base.id_count], latest.deleted_ids)
        gone = np.union1d(deleted, latest.deleted_ids)
        updated = {at: np.setdiff1d(ids, gone) for at, ids in self.claimed.items() if at != EXISTENCE}
        merged = latest
        if updated := {at: ids for at, ids in updated.items() if len(ids)}:
            merged = merged.holding(table_store.keep(_overwritten(latest, own, updated)))
        if len(deleted):
            is_deleted = np.zeros(merged.row_count, bool)
            is_deleted[merged.positions_of(deleted)] = True
            merged = merged.without(is_deleted, table_store)
        return merged

    def added(self, own: CreatedTable) -> list[StoredBatch]:
        return own.rows_from(int(own.positions_of(np.array([self.base.id_count]))[0]))


def overlap(ours: Cells, theirs: Cells) -> bool:
    return any(
        len(np.intersect1d(ids, theirs.get(at, NO_IDS), assume_unique=True)) for at, ids in ours.items()
    )


def differing(before: pa.ChunkedArray, after: pa.ChunkedArray, is_chosen: Mask) -> Any:
    """Tell for each chosen row whether its value differs. It does if Arrow can't compare the type."""
    import pyarrow.compute as pc

    old, new = before.filter(is_chosen), after.filter(is_chosen)
    try:
        are_same = pc.equal(old, new)
    except pa.ArrowNotImplementedError:
        return np.ones(len(old), bool)
    if pa.types.is_floating(old.type):  # The two zeros are equal, but aren't the same.
        are_same = pc.and_(are_same, np.signbit(old.to_numpy()) == np.signbit(new.to_numpy()))
    return ~pc.coalesce(are_same, pc.and_(old.is_null(), new.is_null())).to_numpy()


def _overwritten(latest: CreatedTable, own: CreatedTable, cells: Cells) -> Iterator[pa.RecordBatch]:
    """Yield the batches of `latest`, with the values that `own` has in these cells."""
    places = {at: (latest.positions_of(ids), own.positions_of(ids)) for at, ids in cells.items()}
    start = 0
    for batch in latest.batches():
        for at, (targets, sources) in places.items():
            first, last = np.searchsorted(targets, [start, start + len(batch)])
            if first < last:
                # Slicing first keeps Arrow from joining all the column's chunks.
                near = own.column(at).slice(sources[first], sources[last - 1] + 1 - sources[first])
                values = near.take(sources[first:last] - sources[first])
                picks = np.arange(len(batch))
                picks[targets[first:last] - start] = len(batch) + np.arange(last - first)
                column = pa.concat_arrays([batch.column(at), *values.chunks]).take(picks)
                batch = batch.set_column(at, batch.schema.field(at), column)
        start += len(batch)
        yield batch
