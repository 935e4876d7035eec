"""The rows of one version of a table, found and changed by their ids.

A row is given its id when it is added, and keeps it. Ids ascend in the order of the rows, and that of a
deleted row is never used again.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter

from pelton.kernels.libraries import np
from pelton.kernels.vectors.assembling import appended
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector
from pelton.memory.table_store import TableStore
from pelton.planner.common.lazy import cached_property
from pelton.planner.types import SqlType
from pelton.tables.chunks import Chunk, StoredColumn
from pelton.tables.editing import ChunkEditor, live_ids, positions_in, spread
from pelton.tables.ids import Ids, Mask, selection_of, vector_from
from pelton.tables.picked import Picks

_FIRST_ID = attrgetter("first_id")


class TableRows:
    """Chunks whose columns have these `types`. `id_count` is the id that the next row will get."""

    def __init__(self, types: Sequence[SqlType], chunks: Sequence[Chunk] = (), id_count: int = 0) -> None:
        self.types, self.chunks, self.id_count = types, chunks, id_count

    @staticmethod
    def of(types: Sequence[SqlType], chunks: Iterable[Chunk]) -> TableRows:
        """Number the rows of new chunks."""
        numbered, count = [], 0
        for chunk in chunks:
            numbered.append(chunk._replace(first_id=count))
            count += chunk.rows
        return TableRows(types, numbered, count)

    @cached_property
    def count(self) -> int:
        return sum(chunk.live_rows for chunk in self.chunks)

    def id_batches(self, start: int = 0) -> Iterator[Ids]:
        """Yield the ids from `start` on, a chunk at a time."""
        first = max(bisect_right(self.chunks, start, key=_FIRST_ID) - 1, 0)
        for ids in map(live_ids, self.chunks[first:]):
            if ids[-1] >= start:
                yield ids[np.searchsorted(ids, start) :]

    def holds(self, ids: Ids) -> Mask:
        """Tell which of the ids are those of its rows."""
        order = _ascending_order(ids)
        is_there = np.zeros(len(ids), bool)
        for number, part in self._by_chunk(ids if order is None else ids[order]):
            places = part if order is None else order[part]
            is_there[places] = positions_in(self.chunks[number], ids[places])[1]
        return is_there

    def taken(self, ids: Ids, positions: Sequence[int]) -> list[AnyVector]:
        """Gather some columns of at least one row. The position past the last column is that of the ids."""
        order = _ascending_order(ids)
        ascending, sources = ids if order is None else ids[order], []
        for number, part in self._by_chunk(ascending):
            chunk = self.chunks[number]
            is_whole = part.stop - part.start == chunk.rows and (np.diff(ascending[part]) > 0).all()
            sources.append(
                (chunk, None if is_whole else selection_of(positions_in(chunk, ascending[part])[0]))
            )
        back = None if order is None else selection_of(_inverse(order))

        def column(at: int) -> AnyVector:
            if at == len(self.types):
                return vector_from(ids)
            stored = [(chunk.columns[at].vector(self.types[at]), picks) for chunk, picks in sources]
            parts = [DictionaryVector(vector, picks) if picks else vector for vector, picks in stored]
            whole = appended(self.types[at], parts)
            return DictionaryVector(whole, back) if back else whole

        return list(map(column, positions))

    def picks(self, ids: Ids) -> list[Picks]:
        """Describe the rows with these ids, a batch at a time."""
        return [Picks(len(own), partial(self.column_of, own)) for own in self.batched(ids)]

    def batched(self, ids: Ids) -> list[Ids]:
        """Cut ids into batches, which are as long as its longest chunk."""
        step = self._batch_rows if len(ids) > 1 else 1
        return [ids[start : start + step] for start in range(0, len(ids), step)]

    def column_of(self, ids: Ids, position: int) -> AnyVector:
        return self.taken(ids, [position])[0]

    def followed_by(self, added: TableRows, store: TableStore) -> TableRows:
        """Add rows, which are given the next ids."""
        editor, chunks, count = ChunkEditor(self.types, store), list(self.chunks), self.id_count
        for chunk in added.chunks:
            own = editor.compacted(chunk)
            editor.add(chunks, Chunk(own.columns, own.rows, count))
            count += own.rows
        return TableRows(self.types, chunks, count)

    def without(self, ids: Ids, store: TableStore) -> TableRows:
        """Delete the rows with these ascending ids."""
        editor = ChunkEditor(self.types, store)
        chunks: list[Chunk | None] = list(self.chunks)
        for number, part in self._by_chunk(ids):
            chunk = self.chunks[number]
            chunks[number] = editor.without(chunk, positions_in(chunk, ids[part])[0])
        return TableRows(self.types, list(filter(None, chunks)), self.id_count)

    def updated(self, ids: Ids, values: Mapping[int, AnyVector], store: TableStore) -> TableRows:
        """Give the rows with these ascending ids new values, in the columns at the mapping's keys."""
        editor, chunks = ChunkEditor(self.types, store), list(self.chunks)
        for number, part in self._by_chunk(ids):
            chunk, count = chunks[number], part.stop - part.start
            own = {at: vector.slice(part.start, count) for at, vector in values.items()}
            chunks[number] = editor.updated(chunk, positions_in(chunk, ids[part])[0], own)
            chunk.let_go()
        return TableRows(self.types, chunks, self.id_count)

    def rearranged(
        self, sources: Sequence[int | None], computed: TableRows | None, store: TableStore
    ) -> TableRows:
        """Keep the columns at the positions `sources`. For None, take the one column of `computed`."""
        types = [self.types[at] if at is not None else (computed or self).types[0] for at in sources]
        editor, chunks, start = ChunkEditor(types, store), [], 0
        for chunk in self.chunks:
            added: tuple[StoredColumn, ...] = ()
            if computed:
                values = computed.column_of(np.arange(start, start := start + chunk.live_rows), 0)
                added = editor.written([spread(chunk, values)], chunk.rows).columns
            columns = tuple(added[0] if at is None else chunk.columns[at] for at in sources)
            chunks.append(chunk._replace(columns=columns))
        return TableRows(types, chunks, self.id_count)

    def selected(self, ids: Ids, positions: Sequence[int], store: TableStore) -> TableRows:
        """Copy some columns of some rows, and number the copies afresh."""
        types = [self.types[at] for at in positions]
        editor = ChunkEditor(types, store)
        copies = (editor.written(self.taken(own, positions), len(own)) for own in self.batched(ids))
        return TableRows.of(types, copies)

    @cached_property
    def _batch_rows(self) -> int:
        return max((chunk.rows for chunk in self.chunks), default=1)

    def _by_chunk(self, ascending: Ids) -> Iterator[tuple[int, slice]]:
        """Yield the number of each chunk that may have some of the ids, and the range of those."""
        if not len(ascending):
            return
        low, high = (bisect_right(self.chunks, int(ascending[at]), key=_FIRST_ID) for at in (0, -1))
        if low == high > 0:
            yield low - 1, slice(0, len(ascending))
            return
        first = max(low - 1, 0)
        starts = np.searchsorted(ascending, list(map(_FIRST_ID, self.chunks[first:high]))).tolist()
        for number, (start, end) in enumerate(pairwise([*starts, len(ascending)]), first):
            if start < end:
                yield number, slice(start, end)


def _ascending_order(ids: Ids) -> Ids | None:
    """Return the order that sorts the ids, or None if they are sorted."""
    return None if len(ids) < 2 or (ids[1:] >= ids[:-1]).all() else np.argsort(ids)


def _inverse(order: Ids) -> Ids:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
