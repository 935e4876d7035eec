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
    ROWS_PER_SPLIT,
    Bounds,
    Built,
    ClearIndex,
    FillIndex,
    FillRanges,
    Filters,
)
from pelton.planner.common.errors import DataError
from pelton.planner.physical.pipelines import Build
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import complete

# Where more build rows than this share each key, searching them by the join's inequalities is faster.
_LONGEST_CHAIN_WALKED = 24


def bounds_in(chunks: Sequence[Chunk], key: int) -> Bounds:
    """Any range will do where there is no value."""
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
    """The memory that the chunks would take, with their index."""
    shape = _shape(sink, chunks)
    ranges = index_bytes(shape.rows) + SORTING_BYTES_PER_ROW * shape.rows if sink.bounds else 0
    return bytes_of(chunks) + shape.offsets()[-1] + ranges if shape.rows <= MAX_ROWS else float("inf")


class Indexed:
    """It empties `chunks`, to free them before the index needs its memory. `held` has the filters."""

    def __init__(
        self,
        scheduler: Scheduler,
        sink: Build,
        chunks: list[Chunk],
        filters: Filters,
        held: Sequence[Reservation],
    ) -> None:
        shape, has_null_key = _shape(sink, chunks), any(chunk.value.has_null_key for chunk in chunks)
        (stored, reservation), rows = as_one(scheduler, chunks, sink.columns), shape.rows
        chunks.clear()
        reservations = [reservation, scheduler.reserve(shape.offsets()[-1])]
        built = Built(sink, stored, shape, reservations[1].block, rows > 0, has_null_key)
        filling = FillIndex(built, filters, clears=0 < rows <= ROWS_PER_SPLIT)
        if not filling.clears:
            clearing = ClearIndex(built, filters, scheduler.settings.workers)
            complete(scheduler, clearing, shape.slots * COPY_SHARE / 16, [*reservations, *held])
        complete(scheduler, filling, rows / 2, [*reservations, *held])
        if sink.bounds and rows > _LONGEST_CHAIN_WALKED * Index.view(reservations[1].address).slots_used > 0:
            ranged = [*reservations, scheduler.reserve(index_bytes(rows))]
            with suppress(DataError):  # A bounded value fails for some row, which a pair might never reach.
                complete(scheduler, FillRanges(replace(built, ranges=ranged[2].block)), rows, ranged)
                reservations = ranged
        self._scheduler, self._built = scheduler, built
        self._homes = [offered(scheduler, reservation) for reservation in reservations]
        self.size = sum(home.size for home in self._homes)

    def load(self) -> tuple[Built, list[Reservation]]:
        """It may be spilled again once the reservations have gone."""
        reservations: list[Reservation] = [
            home.pin() for home in self._homes
        ]  # So that loading one spills no other.
        reservations = [home.load(self._scheduler.reserve) for home in self._homes]
        stored = self._built.stored._replace(block=reservations[0].locate(self._built.stored.block))
        ranges = reservations[2].block if len(reservations) > 2 else None
        return replace(self._built, stored=stored, index=reservations[1].block, ranges=ranges), reservations
