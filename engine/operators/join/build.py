"""What a join's build leaves: one hash table, or if that wouldn't fit, the partitions of a Grace join."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from pelton.execution.chunks import COPY_SHARE, WHOLE_SHARE, Chunk, read_chunks
from pelton.execution.protocols import StageResult
from pelton.execution.reader import Reading
from pelton.kernels.operators.join.runtime_filter import KeySet
from pelton.memory.reservation import Reservation
from pelton.operators.join.hash_table import BuildReader, FillFilters, KeySets
from pelton.operators.join.indexing import HashIndex, bounds_in, footprint
from pelton.planner.logical.expressions import Compare, Comparison, Expr, Literal
from pelton.planner.physical.pipelines import Build, ReadBuild, RuntimeFilter
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import complete

if TYPE_CHECKING:
    from pelton.operators.join.grace import GraceBuild

# KeySets are never spilled.
_FILTER_SHARE = 1 / 16


class JoinBuild(StageResult[ReadBuild]):
    """The build side, with its runtime filters, which `reservations` hold. Making it empties `chunks`."""

    def __init__(self, scheduler: Scheduler, sink: Build, chunks: list[Chunk]) -> None:
        self.rows, free = sum(chunk.rows for chunk in chunks), scheduler.free_bytes()
        self.reservations: list[Reservation] = []
        self.filters: KeySets = {}
        for key, most_rows in sink.filters:
            chosen = KeySet.choose(self.rows, bounds_in(chunks, key), free * _FILTER_SHARE)
            if self.rows < most_rows and chosen.size <= free * _FILTER_SHARE:
                self.reservations.append(scheduler.reserve(chosen.size))
                self.filters = {**self.filters, key: (chosen, self.reservations[-1].block)}
        self.table: HashIndex | GraceBuild
        if not chunks or footprint(sink, chunks) <= free * WHOLE_SHARE:
            self.table = HashIndex(scheduler, sink, chunks, self.filters, self.reservations)
        else:
            from pelton.operators.join import grace

            self._fill_filters(scheduler, sink, chunks)
            has_null_key = any(chunk.value.has_null_key for chunk in chunks)
            self.table = grace.GraceBuild(scheduler, sink, chunks, has_null_key)
        self.size = self.table.size

    def readings(self, source: ReadBuild) -> Iterator[Reading]:
        """Read the rows that were matched, or those that weren't, one index at a time."""
        indexes = [self.table] if isinstance(self.table, HashIndex) else self.table.indexes()
        yield from map(partial(_rows_of, source), indexes)

    def bounds_on(self, test: RuntimeFilter) -> list[Expr]:
        """Make conditions of the keys' range, which a table's statistics can be held against."""
        if test.key not in self.filters:
            return []
        key_set, column = self.filters[test.key][0], test.column
        return [
            Compare(Comparison.GREATER_OR_EQUAL, column, Literal(key_set.least, column.type)),
            Compare(Comparison.LESS_OR_EQUAL, column, Literal(key_set.greatest, column.type)),
        ]

    def _fill_filters(self, scheduler: Scheduler, sink: Build, chunks: list[Chunk]) -> None:
        if not self.filters:
            return
        for (key_set, _), reservation in zip(self.filters.values(), self.reservations, strict=True):
            key_set.clear(reservation.address)
        keys = tuple(sink.keys[key] for key in self.filters)
        reader, reservations = read_chunks(scheduler, chunks, keys, list(map(sink.columns.index, keys)))
        complete(
            scheduler,
            FillFilters(reader, self.filters),
            self.rows * COPY_SHARE,
            reservations + self.reservations,
        )


def _rows_of(source: ReadBuild, index: HashIndex) -> Reading:
    table, held = index.load()
    return BuildReader(source, table), held
