"""Indexes as many of a join's build rows as fit in memory."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pelton.execution.chunks import COPY_SHARE, Chunk, as_one, bytes_of, offered
from pelton.execution.concatenate import MAX_ROWS
from pelton.kernels.keys.sorter import SORTING_BYTES_PER_ROW
from pelton.kernels.operators.join.index import Index, IndexShape
from pelton.kernels.operators.join.keys import is_one_word, key_layout
from pelton.kernels.operators.join.ranges import index_bytes
from pelton.memory.reservation import Reservation
from pelton.operators.join.hash_table import (
    Bounds,
    ClearIndex,
    CountKeys,
    FillIndex,
    FillRanges,
    HashTable,
    KeySets,
    MarkKeys,
)
from pelton.planner.errors import DataError
from pelton.planner.physical.pipelines import Build
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import complete

# Where more build rows than this share each key, searching them by the join's inequalities is faster.
_LONGEST_CHAIN_WALKED = 24
# What each step costs for a row, beside a pipeline's usual work.
_MARKING_SHARE, _PLACING_SHARE, _HASHING_SHARE = 1 / 16, 1 / 8, 1 / 4


def bounds_in(chunks: Sequence[Chunk], key: int) -> Bounds:
    """Find a key's least and greatest value. Any range will do where it has none."""
    known = [chunk.value.bounds[key] for chunk in chunks if key in chunk.value.bounds] or [(0, 0)]
    return min(least for least, _ in known), max(greatest for _, greatest in known)


def _shape(sink: Build, chunks: Sequence[Chunk]) -> IndexShape:
    return IndexShape.choose(
        sum(chunk.rows for chunk in chunks),
        key_layout(sink.keys, sink.nulls_match),
        bounds_in(chunks, 0) if is_one_word(sink.keys, sink.nulls_match) else None,
        tracks_matches=sink.tracks_matches,
    )


def footprint(sink: Build, chunks: Sequence[Chunk]) -> float:
    """Return the memory that the chunks would take, with their index."""
    shape = _shape(sink, chunks)
    ranges = index_bytes(shape.rows) + SORTING_BYTES_PER_ROW * shape.rows if sink.bounds else 0
    return bytes_of(chunks) + shape.offsets()[-1] + ranges if shape.rows <= MAX_ROWS else float("inf")


class HashIndex:
    """A hash table that may be spilled. Making it empties `chunks`, and fills the filters in `held`."""

    def __init__(
        self,
        scheduler: Scheduler,
        sink: Build,
        chunks: list[Chunk],
        filters: KeySets,
        held: Sequence[Reservation],
    ) -> None:
        shape, has_null_key = _shape(sink, chunks), any(chunk.value.has_null_key for chunk in chunks)
        (stored, reservation), rows = as_one(scheduler, chunks, sink.columns), shape.rows
        chunks.clear()
        reservations = [reservation, scheduler.reserve(shape.offsets()[-1])]
        table = HashTable(sink, stored, shape, reservations[1].block, rows > 0, has_null_key)
        filling = FillIndex(table, filters)
        held = [*reservations, *held]
        if not filling.prepares:
            clearing = ClearIndex(table, filters, scheduler.settings.workers)
            complete(scheduler, clearing, (shape.slots + 2 * shape.rank_words) * COPY_SHARE / 16, held)
            if shape.rank_words:
                complete(scheduler, MarkKeys(table), rows * _MARKING_SHARE, held)
                complete(scheduler, CountKeys(table), 0, held)
        complete(scheduler, filling, rows * (_HASHING_SHARE if shape.words else _PLACING_SHARE), held)
        if sink.bounds and rows > _LONGEST_CHAIN_WALKED * Index.view(reservations[1].address).slots_used > 0:
            ranged = [*reservations, scheduler.reserve(index_bytes(rows))]
            with suppress(DataError):  # A bounded value fails for some row, which a pair might never reach.
                complete(scheduler, FillRanges(replace(table, ranges=ranged[2].block)), rows, ranged)
                reservations = ranged
        self._scheduler, self._table = scheduler, table
        self._spillables = [offered(scheduler, reservation) for reservation in reservations]
        self.size = sum(spillable.size for spillable in self._spillables)

    def load(self) -> tuple[HashTable, list[Reservation]]:
        """Bring it into memory. It may be spilled again once the reservations have gone."""
        reservations: list[Reservation] = [
            spillable.pin() for spillable in self._spillables
        ]  # So that loading one spills no other.
        reservations = [spillable.load(self._scheduler.reserve) for spillable in self._spillables]
        stored = self._table.stored._replace(block=reservations[0].locate(self._table.stored.block))
        ranges = reservations[2].block if len(reservations) > 2 else None
        return replace(self._table, stored=stored, index=reservations[1].block, ranges=ranges), reservations
