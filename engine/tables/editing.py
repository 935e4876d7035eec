"""Makes chunks: from vectors, from smaller ones, and as new versions of old ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from pelton.kernels.formats.chunks.columns import ChunkWriter
from pelton.kernels.libraries import np
from pelton.kernels.vectors.assembling import appended
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, DictionaryVector
from pelton.memory.table_store import TableStore
from pelton.planner.logical.tables import Extent
from pelton.planner.types import BIGINT, UINTEGER, SqlType
from pelton.scheduler.reorder import Output
from pelton.tables.chunks import Chunk, Patch, StoredColumn, overwritten
from pelton.tables.ids import (
    Ids,
    Mask,
    firsts_of_runs,
    joined,
    listed,
    numbers_in,
    selection_of,
    union,
    vector_from,
    viewed,
)

# Chunks with fewer rows than the first are gathered, until they have the second.
_SMALL_ROWS, _GATHERED_ROWS = BATCH_ROWS // 2, BATCH_ROWS * 3 // 4
_MOST_GATHERED_BYTES, _GATHERED_SHARE = 16 << 20, 1 / 64
_MOST_SMALL_CHUNKS = 8
# A column is written afresh once more than this share of its rows is patched.
_PATCHED_SHARE = 1 / 64


class ChunkEditor:
    """Makes chunks whose columns have these `types`, and keeps them in `store`."""

    def __init__(self, types: Sequence[SqlType], store: TableStore) -> None:
        self._types, self._store = types, store
        self._gathered_bytes = min(_MOST_GATHERED_BYTES, store.limit * _GATHERED_SHARE)

    def written(self, vectors: Sequence[AnyVector], rows: int) -> Chunk:
        return Chunk(self._stored(vectors), rows)

    def adopted(self, output: Output) -> Chunk:
        """Make a chunk of what a task has written, of which a limit may have left only some rows."""
        block, columns, rows = output.value
        memory = self._store.adopt(output.reservation, block)
        chunk = Chunk(tuple(StoredColumn.of(memory, column) for column in columns), rows)
        if output.rows == rows:
            return chunk
        vectors = [vector.slice(output.start, output.rows) for vector in self._live_vectors(chunk)]
        return self.written(vectors, output.rows)

    def add(self, chunks: list[Chunk], chunk: Chunk, most_small: int = _MOST_SMALL_CHUNKS) -> None:
        """Put a chunk after the others, and gather the small ones at the end if there are enough of them."""
        if not self._is_small(chunk):
            self.gather(chunks)
        chunks.append(chunk)
        small = chunks[self._first_small(chunks) :]
        rows, size = sum(each.live_rows for each in small), sum(each.size for each in small)
        if rows >= _GATHERED_ROWS or size >= 2 * self._gathered_bytes:
            self.gather(chunks)
        elif len(small) >= most_small:
            # Only a chunk that grows by half is copied again, so a row's copies are logarithmic in number.
            count, rows = 2, small[-1].live_rows + small[-2].live_rows
            while count < len(small) and small[-count - 1].live_rows <= 2 * rows:
                count, rows = count + 1, rows + small[-count - 1].live_rows
            chunks[-count:] = [self._merged(chunks[-count:])]

    def gather(self, chunks: list[Chunk]) -> None:
        """Make one chunk of the small ones at the end."""
        start = self._first_small(chunks)
        if len(chunks) - start > 1:
            chunks[start:] = [self._merged(chunks[start:])]

    def compacted(self, chunk: Chunk) -> Chunk:
        """Return the chunk with no deleted rows in it."""
        return self._merged([chunk]) if chunk.deleted else chunk

    def without(self, chunk: Chunk, positions: Ids) -> Chunk | None:
        """Delete rows. They stay in memory until they are half of the chunk."""
        if len(positions) == chunk.live_rows:
            return None
        deleted = union(listed(chunk.deleted.selection()), positions) if chunk.deleted else positions
        chunk = chunk._replace(deleted=self._stored([vector_from(deleted, UINTEGER)])[0])
        return self.compacted(chunk) if 2 * len(deleted) >= chunk.rows else chunk

    def updated(self, chunk: Chunk, positions: Ids, values: Mapping[int, AnyVector]) -> Chunk:
        """Put new values at ascending positions. Other columns are shared with the old chunk."""
        columns = list(chunk.columns)
        for at, new in values.items():
            columns[at] = self._updated(columns[at], self._types[at], positions, new)
        return chunk._replace(columns=tuple(columns))

    def _updated(
        self, column: StoredColumn, type: SqlType, positions: Ids, values: AnyVector
    ) -> StoredColumn:
        if len(positions) == column.rows:
            return self._stored([values])[0]
        patched = len(positions) + (column.patch.positions.rows if column.patch else 0)
        if patched > column.rows * _PATCHED_SHARE:
            return self._stored([overwritten(column.vector(type), selection_of(positions), values)])[0]
        if column.patch:
            # Of two values for one row, the first is the new one.
            every = np.concatenate([positions, listed(column.patch.positions.selection())])
            order = every.argsort(kind="stable")
            picks = order[firsts_of_runs(every[order])]
            both = appended(type, [values, column.patch.values.vector(type)])
            positions, values = every[picks], DictionaryVector(both, selection_of(picks))
        patch = Patch(*self._stored([vector_from(positions, UINTEGER), values]))
        extent = _covering(column.extent, patch.values.extent)
        version = StoredColumn(column.memory, column.layout, column.size, extent, patch)
        version.sketch = column.sketch
        return version

    def _merged(self, chunks: Sequence[Chunk]) -> Chunk:
        """Make one chunk of the rows that aren't deleted. They keep their ids."""
        parts = zip(*map(self._live_vectors, chunks), strict=True)
        vectors = [appended(type, own) for type, own in zip(self._types, parts, strict=True)]
        rows, first, last = sum(each.live_rows for each in chunks), chunks[0], chunks[-1]
        is_numbered = not any(each.ids or each.deleted for each in chunks)
        if is_numbered and last.first_id + last.rows - first.first_id <= rows:
            return Chunk(self._stored(vectors), rows, first.first_id)
        *columns, ids = self._stored([*vectors, vector_from(joined(list(map(live_ids, chunks))))])
        return Chunk(tuple(columns), rows, ids.extent.least, ids)

    def _live_vectors(self, chunk: Chunk) -> list[AnyVector]:
        vectors = [column.vector(type) for column, type in zip(chunk.columns, self._types, strict=True)]
        live = chunk.live()
        return [DictionaryVector(vector, live) for vector in vectors] if live else vectors

    def _stored(self, vectors: Iterable[AnyVector]) -> tuple[StoredColumn, ...]:
        writer = ChunkWriter(list(vectors))
        memory = self._store.written(writer.size, writer.write)
        return tuple(StoredColumn.of(memory, column) for column in writer.columns)

    def _is_small(self, chunk: Chunk) -> bool:
        return chunk.live_rows < _SMALL_ROWS and chunk.size < self._gathered_bytes

    def _first_small(self, chunks: Sequence[Chunk]) -> int:
        """Find where the small chunks at the end start, but no more of them than make up one that isn't."""
        start, rows = len(chunks), 0
        while start and rows < _GATHERED_ROWS and self._is_small(chunks[start - 1]):
            start, rows = start - 1, rows + chunks[start - 1].live_rows
        return start


def live_ids(chunk: Chunk) -> Ids:
    ids, live = chunk.row_ids(), chunk.live()
    return numbers_in(ids.gather(live) if live else ids)


def spread(chunk: Chunk, values: AnyVector) -> AnyVector:
    """Put a value for each live row at its position. Deleted rows are given the first."""
    if (live := chunk.live()) is None:
        return values
    picks = np.zeros(chunk.rows, np.int64)
    picks[listed(live)] = np.arange(live.rows)
    return DictionaryVector(values, selection_of(picks))


def positions_in(chunk: Chunk, ids: Ids) -> tuple[Ids, Mask]:
    """Find the positions of ids that are at least the chunk's first, and tell which of them are in it."""
    if chunk.ids:
        own = chunk.ids.vector(BIGINT).flat()
        positions = np.searchsorted(viewed(own), ids)
        is_there = viewed(own).take(positions, mode="clip") == ids
    else:
        positions = ids - chunk.first_id
        is_there = positions < chunk.rows
    if chunk.deleted:
        stored = chunk.deleted.vector(UINTEGER).flat()
        deleted, wanted = viewed(stored), np.minimum(positions, chunk.rows).astype(np.uint32)
        is_there &= deleted.take(np.searchsorted(deleted, wanted), mode="clip") != wanted
    return positions, is_there


def _covering(one: Extent, other: Extent) -> Extent:
    known = [each for each in (one, other) if each.may_have_value]
    is_bounded = known and all(each.least is not None for each in known)
    return Extent(
        min(each.least for each in known) if is_bounded else None,
        max(each.greatest for each in known) if is_bounded else None,
        one.may_have_null or other.may_have_null,
        bool(known),
    )
