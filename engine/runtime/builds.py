"""What a Build stage leaves: one index, or if that wouldn't fit, rows to be indexed a part at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pelton.kernels.joining.key_filter import KeyFilter
from pelton.memory.lease import Lease
from pelton.planner.physical.pipelines import Build
from pelton.runtime.indexing import Indexed, bounds_in, footprint
from pelton.runtime.job_run import complete
from pelton.runtime.kept import COPY_SHARE, WHOLE_SHARE, Kept, collected
from pelton.runtime.scheduler import Scheduler
from pelton.sinks.build import FillFilters, Filters

if TYPE_CHECKING:
    from pelton.runtime.divided_build import DividedBuild

# Filters are never spilled.
_FILTER_SHARE = 1 / 16


class Hashed:
    """It empties `chunks`. `leases` hold its filters."""

    def __init__(self, scheduler: Scheduler, sink: Build, chunks: list[Kept]) -> None:
        self.rows, free = sum(chunk.rows for chunk in chunks), scheduler.free_bytes()
        self.leases: list[Lease] = []
        self.filters: Filters = {}
        for key, most_rows in sink.filters:
            chosen = KeyFilter.choose(self.rows, bounds_in(chunks, key), free * _FILTER_SHARE)
            if self.rows < most_rows and chosen.size <= free * _FILTER_SHARE:
                self.leases.append(scheduler.lease(chosen.size))
                self.filters = {**self.filters, key: (chosen, self.leases[-1].block)}
        self.table: Indexed | DividedBuild
        if not chunks or footprint(sink, chunks) <= free * WHOLE_SHARE:
            self.table = Indexed(scheduler, sink, chunks, self.filters, self.leases)
        else:
            from pelton.runtime import divided_build

            self._fill_filters(scheduler, sink, chunks)
            has_null_key = any(chunk.value.has_null_key for chunk in chunks)
            self.table = divided_build.DividedBuild(scheduler, sink, chunks, has_null_key)

    def indexes(self) -> Iterator[Indexed]:
        """Together they have all the rows, and know which have been matched."""
        return iter([self.table]) if isinstance(self.table, Indexed) else self.table.indexes()

    def _fill_filters(self, scheduler: Scheduler, sink: Build, chunks: list[Kept]) -> None:
        if not self.filters:
            return
        for (key_filter, _), lease in zip(self.filters.values(), self.leases, strict=True):
            key_filter.clear(lease.address)
        keys = tuple(sink.keys[key] for key in self.filters)
        reader, leases = collected(scheduler, chunks, keys, list(map(sink.columns.index, keys)))
        complete(scheduler, FillFilters(reader, self.filters), self.rows * COPY_SHARE, leases + self.leases)
