"""A key's index, which finds a table's rows by their values.

All the versions of a table share one index, which only grows. It holds an id for each row that any of them
has had, rolled back or not, so it gives *candidates*, and each version checks those against its own rows.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence

from pelton.kernels.compiler.memory import read_integer, window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.hints import probe, same_keys
from pelton.kernels.keys.packing import KeyLayout, comparable
from pelton.kernels.libraries import np
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, ones
from pelton.kernels.vectors.vector import AnyVector, Batch, Vector
from pelton.memory.table_store import TableStore
from pelton.planner.logical.expressions import Column
from pelton.planner.types import SqlType
from pelton.tables.ids import Ids, joined, listed, selection_of, vector_from
from pelton.tables.rows import TableRows

Key = tuple[int, ...]

_LEAST_SLOTS, _SLOTS_PER_ROW, _FULLEST = 512, 1.8, 0.7
_LEAST_PAIRS = 64


class KeyIndex:
    """An index of the columns at `key`, which have these `types`, with room for `rows` and then some."""

    def __init__(self, key: Key, types: Sequence[SqlType], rows: int, store: TableStore) -> None:
        self.key, self._columns = key, [Column(at, type, "") for at, type in enumerate(types)]
        self._slots = 1 << (max(int(rows * _SLOTS_PER_ROW), _LEAST_SLOTS) - 1).bit_length()
        self._memory, self._lock = store.zeroed(8 * self._slots), threading.Lock()
        self._used = self._stale_candidates = 0

    def can_take(self, rows: int) -> bool:
        """Tell whether more rows should go in this index, and not in a new one.

        Not once it is full, or once the ids of rows that have gone have cost as much as making one.
        """
        is_spent = self._used + rows > self._slots * _FULLEST or self._stale_candidates > self._slots
        return not is_spent and not self._memory.is_inherited

    def claim(self, rows: int) -> bool:
        """Set aside slots for more rows, if it can take them."""
        if self._memory.is_inherited:  # Its lock may have been held at the fork.
            return False
        with self._lock:
            if not self.can_take(rows):
                return False
            self._used += rows
            return True

    def matches(
        self, table: TableRows, keys: Sequence[AnyVector], rows: int, ids: Ids | None = None
    ) -> Iterator[tuple[Ids, Ids]]:
        """Yield ascending positions among `keys`, beside the ids of the rows that have the same values.

        A key with a NULL matches nothing. With `ids`, the keys are those of these rows of the table, which
        are added in slots that were claimed. Each then matches only other rows.
        """
        wanted = self._comparable(keys, rows)
        for positions, candidates in self._candidates(wanted, rows, ids):
            is_live = table.holds(candidates)
            count, positions, candidates = len(candidates), positions[is_live], candidates[is_live]
            if len(candidates):
                picks = selection_of(positions)
                stored = self._comparable(table.taken(candidates, self.key), len(candidates))
                same = listed(same_keys([vector.gather(picks) for vector in wanted], stored))
                positions, candidates = positions[same], candidates[same]
            self._stale_candidates += count - len(candidates)
            if len(candidates):
                yield positions, candidates
        if self._memory.let_go:
            self._memory.let_go()

    def found(self, table: TableRows, keys: Sequence[AnyVector], rows: int) -> tuple[Ids, Ids]:
        """Return all the `matches` at once."""
        matches = list(self.matches(table, keys, rows))
        return joined([positions for positions, _ in matches]), joined([ids for _, ids in matches])

    def _candidates(self, keys: Sequence[Vector], rows: int, ids: Ids | None) -> Iterator[tuple[Ids, Ids]]:
        layout, valid = KeyLayout([vector.type for vector in keys], [False] * len(keys)), 0
        for vector in keys:
            valid = both_valid(valid, vector.valid, rows)
        packed = layout.pack(keys, rows, zero_nulls=True)
        hashes, added = layout.hashes(packed, rows), 0 if ids is None else vector_from(ids).data
        place, room, slots = HeapBuffer.of(8), rows + _LEAST_PAIRS, (self._memory.address, self._slots - 1)
        while read_integer(place) < rows:
            found = allocate(16 * room)
            with self._lock:
                count = probe(*slots, hashes, valid or ones(rows), added, rows, room, found, place)
            if count:
                pairs = np.frombuffer(window(found, 16 * count), np.int64)
                yield pairs[::2].copy(), pairs[1::2].copy()
            else:
                room *= 2

    def _comparable(self, vectors: Sequence[AnyVector], rows: int) -> list[Vector]:
        keys = list(map(comparable, self._columns))
        if keys != self._columns:
            vectors = Projection(keys)(Batch(rows, dict(enumerate(vectors))))
        return [vector.flat() for vector in vectors]
