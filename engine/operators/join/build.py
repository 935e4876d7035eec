"""What a Build stage leaves: one index, or if that wouldn't fit, rows to be indexed a part at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pelton.execution.chunks import COPY_SHARE, WHOLE_SHARE, Chunk, collected
from pelton.kernels.operators.join.runtime_filter import KeySet
from pelton.memory.reservation import Reservation
from pelton.operators.join.hash_table import FillFilters, Filters
from pelton.operators.join.indexing import Indexed, bounds_in, footprint
from pelton.planner.physical.pipelines import Build
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import complete

if TYPE_CHECKING:
    from pelton.operators.join.grace import DividedBuild

# Filters are never spilled.
_FILTER_SHARE = 1 / 16


class Hashed:
    """It empties `chunks`. `reservations` hold its filters."""

    def __init__(self, scheduler: Scheduler, sink: Build, chunks: list[Chunk]) -> None:
        self.rows, free = sum(chunk.rows for chunk in chunks), scheduler.free_bytes()
        self.reservations: list[Reservation] = []
        self.filters: Filters = {}
        for key, most_rows in sink.filters:
            chosen = KeySet.choose(self.rows, bounds_in(chunks, key), free * _FILTER_SHARE)
            if self.rows < most_rows and chosen.size <= free * _FILTER_SHARE:
                self.reservations.append(scheduler.reserve(chosen.size))
                self.filters = {**self.filters, key: (chosen, self.reservations[-1].block)}
        self.table: Indexed | DividedBuild
        if not chunks or footprint(sink, chunks) <= free * WHOLE_SHARE:
            self.table = Indexed(scheduler, sink, chunks, self.filters, self.reservations)
        else:
            from pelton.operators.join import grace

            self._fill_filters(scheduler, sink, chunks)
            has_null_key = any(chunk.value.has_null_key for chunk in chunks)
            self.table = grace.DividedBuild(scheduler, sink, chunks, has_null_key)

    def indexes(self) -> Iterator[Indexed]:
        """Together they have all the rows, and know which have been matched."""
        return iter([self.table]) if isinstance(self.table, Indexed) else self.table.indexes()

    def _fill_filters(self, scheduler: Scheduler, sink: Build, chunks: list[Chunk]) -> None:
        if not self.filters:
            return
        for (key_set, _), reservation in zip(self.filters.values(), self.reservations, strict=True):
            key_set.clear(reservation.address)
        keys = tuple(sink.keys[key] for key in self.filters)
        reader, reservations = collected(scheduler, chunks, keys, list(map(sink.columns.index, keys)))
        complete(
            scheduler,
            FillFilters(reader, self.filters),
            self.rows * COPY_SHARE,
            reservations + self.reservations,
        )
