"""Tables that SQL has created. A change makes a new version, so a query that is running sees none of it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.table import parallelism_factor
from pelton.kernels.formats.chunks.statistics import has_null
from pelton.kernels.libraries import np
from pelton.kernels.vectors.assembling import validity_of
from pelton.kernels.vectors.vector import AnyVector
from pelton.memory.table_store import TableStore
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import ROW_ID, ColumnStatistics, Field, ScanSize
from pelton.tables.chunks import Chunk
from pelton.tables.defined import DefinedTable
from pelton.tables.ids import Ids, no_ids
from pelton.tables.picked import PickedRows

if TYPE_CHECKING:
    from pelton.tables.keys import Key, KeyIndex
    from pelton.tables.rows import TableRows

# Beyond this many chunks to a worker, more change little in how busy the workers are.
_CHUNKS_SIZED_PER_WORKER = 100
# A new index has room for this share of its table's rows again.
_FEW_SHARE = 1 / 4


class _Indexed(NamedTuple):
    """A key's index, and the ids of the rows whose keys have yet to be put in it."""

    hints: KeyIndex
    pending: tuple[Ids, ...] = ()


class CreatedTable(DefinedTable):
    """One version of a table in memory."""

    def __init__(
        self, name: str, fields: Sequence[Field], rows: TableRows, constraints: Constraints | None = None
    ) -> None:
        self.name, self.fields, self.rows, self.constraints = name, fields, rows, constraints or Constraints()
        self.lineage, self.has_row_ids = object(), True
        from pelton.tables.statistics import TableStatistics

        self._statistics = TableStatistics(rows)
        self._indexes: dict[Key, _Indexed] = {}

    @property
    def origins(self) -> Set[object]:
        return {self._statistics}  # Which is this version's own, with its row ids or without.

    def with_row_ids(self) -> CreatedTable:
        """Return the same rows, with their ids as a last column."""
        twin = self._copy()
        twin.fields = [*self.fields, ROW_ID]
        return twin

    def estimated_rows(self) -> float:
        return self.rows.count

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        sizes = [chunk.live_rows for chunk in self._statistics.worth_reading(positions, conditions)]
        return ScanSize(sum(sizes), parallelism_factor(sizes[: _CHUNKS_SIZED_PER_WORKER * workers], workers))

    def statistics(self, position: int) -> ColumnStatistics:
        return self._statistics.of_column(position)

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        return self._statistics.selectivity(predicate, positions)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        positions, total = dict(zip(request.columns, request.positions, strict=True)), len(self.rows.chunks)
        if lookup := self._lookup(request):
            stats.record(splits_total=total, splits_pruned=total)
            return [lookup]
        stored = {column: at for column, at in positions.items() if at < len(self.rows.types)}
        row_ids, places = [column for column in positions if column not in stored], list(stored.values())
        chunks = [
            Chunk(tuple([columns[at] for at in places]), rows, first_id, ids, deleted)
            for columns, rows, first_id, ids, deleted in self._statistics.worth_reading(
                positions, request.conditions
            )
        ]
        stats.record(splits_total=total, splits_pruned=total - len(chunks))
        from pelton.tables.reader import TableReader

        return [TableReader(list(stored), row_ids, chunks)]

    def picked(self, ids: Ids) -> PickedRows:
        return PickedRows(self.name, self.fields, self.rows.picks(ids))

    def followed_by(self, added: TableRows, store: TableStore) -> CreatedTable:
        rows = self.rows.followed_by(added, store)
        ids = np.arange(self.rows.id_count, rows.id_count) if self._indexes else no_ids()
        return self._holding(rows, self._indexes, ids)

    def without(self, ids: Ids, store: TableStore) -> CreatedTable:
        return self._holding(self.rows.without(ids, store), (), no_ids())

    def updated(self, ids: Ids, values: Mapping[int, AnyVector], store: TableStore) -> CreatedTable:
        changed = [key for key in self._indexes if not values.keys().isdisjoint(key)]
        return self._holding(self.rows.updated(ids, values, store), changed, ids)

    def altered(
        self,
        name: str,
        fields: Sequence[Field],
        rows: TableRows,
        constraints: Constraints,
        sources: Sequence[int | None],
    ) -> CreatedTable:
        """Make another table of the same rows, whose columns were at the positions `sources`."""
        table, unmoved = (
            CreatedTable(name, fields, rows, constraints),
            {at for at, old in enumerate(sources) if at == old},
        )
        table.has_row_ids = self.has_row_ids
        table._indexes = {key: indexed for key, indexed in self._indexes.items() if unmoved.issuperset(key)}
        return table

    def keep_indexes(self, keys: Collection[Key]) -> None:
        """Let go of the indexes of keys that it no longer has."""
        self._indexes = {key: indexed for key, indexed in self._indexes.items() if key in keys}

    def repeated(self, key: Key, store: TableStore, *, is_tolerated: bool = False) -> int | None:
        """Bring a key's index up to date, or stop and return the id of a row whose key another has too."""
        known, rows = self._indexes.get(key), self.rows
        if known and not known.pending:
            return None
        if known and known.hints.claim(sum(map(len, known.pending))):
            live = (ids[rows.holds(ids)] for ids in known.pending)
            batches = (batch for ids in live for batch in rows.batched(ids))
            return self._index(known.hints, batches, is_tolerated=is_tolerated)
        return self._index(self._new_index(key, store), rows.id_batches(), is_tolerated=is_tolerated)

    def make_room(self, positions: Collection[int], rows: int, store: TableStore) -> None:
        """Renew the indexes that are too full for a few more rows with values at these positions.

        If that were left to the next version, each change that fails or is rolled back would do it again.
        """
        for key, (index, pending) in self._indexes.items() if rows <= self.rows.count * _FEW_SHARE else ():
            if not pending and not index.can_take(rows) and any(at in positions for at in key):
                self._index(self._new_index(key, store), self.rows.id_batches(), is_tolerated=True)

    def found(self, key: Key, values: Sequence[AnyVector], rows: int) -> tuple[Ids, Ids]:
        """Return the positions of those values that a row has as its key, and those rows' ids.

        The key's index must be up to date.
        """
        return self._indexes[key].hints.found(self.rows, values, rows)

    def has_null(self, position: int, batches: Iterable[Ids]) -> bool:
        """Tell whether a column has a NULL in any of the rows with these ids."""
        if not any(extent.may_have_null for extent in self._statistics.extents(position)):
            return False
        columns = ((self.rows.column_of(ids, position), len(ids)) for ids in batches)
        return any(has_null(validity_of(column), rows) for column, rows in columns)

    def _new_index(self, key: Key, store: TableStore) -> KeyIndex:
        from pelton.tables.keys import KeyIndex

        index = KeyIndex(key, [self.rows.types[at] for at in key], self.rows.count, store)
        index.claim(self.rows.count)
        return index

    def _index(self, index: KeyIndex, batches: Iterable[Ids], *, is_tolerated: bool) -> int | None:
        for ids in batches:
            for _, others in index.matches(self.rows, self.rows.taken(ids, index.key), len(ids), ids):
                if not is_tolerated:
                    return int(others[0])
        self._indexes = {**self._indexes, index.key: _Indexed(index)}
        return None

    def _lookup(self, request: ScanRequest) -> Reader | None:
        """Make a reader of just the rows that may pass, if the conditions name a few values of a key."""
        usable = [key for key, indexed in self._indexes.items() if not indexed.pending]
        from pelton.tables.lookups import LookupReader, keys_among, wanted_values

        values = wanted_values(request) if usable else {}
        for key in usable:
            if keys := keys_among(values, key):
                return LookupReader(request, self.rows, self._indexes[key].hints, keys)
        return None

    def _copy(self) -> CreatedTable:
        twin = object.__new__(CreatedTable)
        vars(twin).update(vars(self))
        return twin

    def _holding(self, rows: TableRows, changed: Collection[Key], ids: Ids) -> CreatedTable:
        """Make the next version, in which the rows with `ids` have new values for the `changed` keys."""
        version = self._copy()
        from pelton.tables.statistics import TableStatistics

        version.rows, version._statistics = rows, TableStatistics(rows)
        version._indexes = {
            key: _Indexed(index, (*pending, ids) if key in changed else pending)
            for key, (index, pending) in self._indexes.items()
        }
        return version
