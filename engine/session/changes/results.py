"""The rows of a change's query, taken apart as `Change` lays them out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pelton.kernels.libraries import np
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection
from pelton.memory.table_store import TableStore
from pelton.session.changes.draft import Updates
from pelton.tables.chunks import Chunk
from pelton.tables.editing import ChunkEditor
from pelton.tables.ids import Ids, joined, numbers_in, selection_of
from pelton.tables.rows import TableRows

# The columns that follow the values.
_ID, _ACTION, _MESSAGE = range(3)


class ChangedRows:
    """Rows with values for the table's columns at `positions`. Of a MERGE's, it is those of one `action`."""

    def __init__(self, rows: TableRows, positions: Sequence[int], action: int | None = None) -> None:
        self._rows, self._positions = rows, positions
        self._parts: list[tuple[Chunk, Selection | None]] = []
        for chunk in rows.chunks:
            own = None if action is None else np.flatnonzero(self._numbers(chunk, None, _ACTION) == action)
            if own is None or len(own):
                self._parts.append(
                    (chunk, None if own is None or len(own) == chunk.rows else selection_of(own))
                )
        self.count = sum((picks or chunk).rows for chunk, picks in self._parts)

    def ids(self) -> Ids:
        return joined([self._numbers(*part, _ID) for part in self._parts])

    def updates(self, positions: Sequence[int]) -> Iterator[Updates]:
        for chunk, picks in self._parts:
            values = {at: self._column(chunk, picks, self._positions.index(at)) for at in positions}
            yield self._numbers(chunk, picks, _ID), values
            chunk.let_go()

    def new_rows(self, store: TableStore) -> TableRows:
        places = range(len(self._positions))
        types = [self._rows.types[at] for at in places]
        editor = ChunkEditor(types, store)
        chunks = (
            editor.written([self._column(chunk, picks, at) for at in places], picks.rows)
            if picks
            else Chunk(chunk.columns[: len(places)], chunk.rows)
            for chunk, picks in self._parts
        )
        return TableRows.of(types, chunks)

    def first_message(self) -> object:
        return value_at(self._column(*self._parts[0], len(self._positions) + _MESSAGE).slice(0, 1).flat(), 0)

    def _numbers(self, chunk: Chunk, picks: Selection | None, which: int) -> Ids:
        return numbers_in(self._column(chunk, picks, len(self._positions) + which))

    def _column(self, chunk: Chunk, picks: Selection | None, at: int) -> AnyVector:
        vector = chunk.columns[at].vector(self._rows.types[at])
        return DictionaryVector(vector, picks) if picks else vector
