"""What a transaction has done to one table's rows, and how that joins what others have committed since.

A row's id is the same in every transaction, but for the rows that one has added and not yet committed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pelton.kernels.libraries import np
from pelton.memory.table_store import TableStore
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids, joined, no_ids, union
from pelton.tables.rows import TableRows

# A DELETE claims this in place of a column, and so does an UPDATE of a key.
EXISTENCE = -1

# The ascending ids of rows, by the position of a column.
Cells = Mapping[int, Ids]


class Rebased(NamedTuple):
    """The latest commit with a transaction's updates and deletions, and the ids of the updated rows."""

    table: CreatedTable
    updated: Ids


@dataclass(frozen=True)
class RowChanges:
    """The cells that a transaction has `claimed` in `base`, which is the table in its snapshot."""

    base: CreatedTable
    claimed: Cells = field(default_factory=dict)

    def claiming(self, cells: Cells) -> RowChanges:
        return RowChanges(self.base, united(self.claimed, cells))

    def shared(self, cells: Cells) -> Cells:
        """Leave out the rows that the transaction itself has added, which no other can see."""
        return {at: ids[: np.searchsorted(ids, self.base.rows.id_count)] for at, ids in cells.items()}

    def rebased(self, own: CreatedTable, latest: CreatedTable, store: TableStore) -> Rebased:
        """Apply to `latest` the updates and deletions that made `own` of the base."""
        table, updated = latest, no_ids()
        for at, claimed in self.claimed.items():
            ids = claimed[table.rows.holds(claimed)]
            is_kept = own.rows.holds(ids)
            if at == EXISTENCE:
                table = table.without(ids[~is_kept], store)
                continue
            for batch in own.rows.batched(ids[is_kept]):
                table = table.updated(batch, {at: own.rows.column_of(batch, at)}, store)
            updated = union(updated, ids[is_kept])
        return Rebased(table, updated[table.rows.holds(updated)])

    def added(self, own: CreatedTable, store: TableStore) -> TableRows:
        """Copy the rows that `own` has gained since the base."""
        new_ids = joined(list(own.rows.id_batches(self.base.rows.id_count)))
        return own.rows.selected(new_ids, range(len(own.fields)), store)


def united(ours: Cells, theirs: Cells) -> Cells:
    return {**ours, **{at: union(ours.get(at, no_ids()), ids) for at, ids in theirs.items()}}


def overlap(ours: Cells, theirs: Cells) -> bool:
    # Each of the shorter list is sought in the longer, so a large claim doesn't slow every small change.
    pairs = (sorted((ids, theirs[at]), key=len) for at, ids in ours.items() if at in theirs)
    return any((many.take(np.searchsorted(many, few), mode="clip") == few).any() for few, many in pairs)
