"""The Grace hash join, for a build that doesn't fit. Both sides are partitioned, and joined part by part.

A partition that is still too large is partitioned again. If that is because many rows share a key, it can't
be, so its rows are indexed a block at a time, and its probe rows pass over each block in turn.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from pelton.execution.chunks import PART_SHARE, Chunk, keep_all, read_chunks
from pelton.execution.materialize import storing
from pelton.execution.protocols import Breakable, Input, Operator
from pelton.execution.reader import Reading
from pelton.execution.task import chunks_of
from pelton.kernels.operators.aggregate.runs import PARTITIONS
from pelton.memory.reservation import Reservation
from pelton.operators.join.hash_table import BuildRows, HashTable, ProbePass
from pelton.operators.join.indexing import HashIndex, footprint
from pelton.operators.partition.partitioned import Partitioned
from pelton.operators.partition.rules import ByHash
from pelton.operators.sort.operator import Sort
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Direction
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.joins import DROPS_UNMATCHED
from pelton.planner.physical.pipelines import Build, Columns, Probe, Yields
from pelton.planner.types import BIGINT
from pelton.scheduler.scheduler import Scheduler

_MOST_LEVELS = 3
# A partition with this many times its share of the rows has a key that is very common.
_SKEW = 4
# A hashed index takes up to this much for each row, beside its keys. Parts are planned a little short.
_INDEX_BYTES_PER_ROW, _PLANNED_SHARE = 29, 0.9

# Makes the operator that probes one hash table.
ProbeOf = Callable[[HashTable], Operator]


class _BuildBlock:
    """Build rows that fit in memory. They are indexed when needed, and stay so only to remember matches."""

    def __init__(self, scheduler: Scheduler, sink: Build, chunks: list[Chunk]) -> None:
        self._scheduler, self._sink, self._chunks = scheduler, sink, chunks
        self._index: HashIndex | None = None

    def index(self) -> HashIndex:
        index = self._index or HashIndex(self._scheduler, self._sink, self._chunks, {}, ())
        self._index = index if self._sink.tracks_matches else None
        return index


class GraceBuild:
    """A partitioned build. Making it empties `chunks`. `size` is the most memory that a part takes."""

    def __init__(
        self, scheduler: Scheduler, sink: Build, chunks: list[Chunk], has_null_key: bool, level: int = 0
    ) -> None:
        self._scheduler, self._sink, self._has_null_key, self._level = scheduler, sink, has_null_key, level
        self._rows = self._alike(sink.columns, sink.keys).read(read_chunks(scheduler, chunks, sink.columns))
        chunks.clear()
        self.size = int(scheduler.free_bytes() * PART_SHARE)
        key_bytes = sum(max(key.type.width, 8) for key in sink.keys)
        self._ranges = self._rows.ranges(self.size * _PLANNED_SHARE, _INDEX_BYTES_PER_ROW + key_bytes)
        self._parts: dict[range, GraceBuild | list[_BuildBlock]] = {}

    def take_over(
        self, pipeline: Breakable, at: int, probe: Probe, operator: Callable[[Probe, HashTable], Operator]
    ) -> None:
        """Partition the rows that reach the probe, and have the next pass join them part by part."""
        scheduler, columns = self._scheduler, pipeline.columns_at(at)
        # To a user, a mark or a scalar subquery is only a value in a projection.
        is_value = probe.yields in (Yields.MARKED, Yields.PAIR_OR_UNMATCHED)
        place = (
            Column.new("place", BIGINT) if pipeline.shows_order and (pipeline.is_sorted or is_value) else None
        )
        if place:
            rows = keep_all(scheduler, pipeline.run_until(at, storing(columns)))
            probed = self._alike((*columns, place), probe.keys)
            probed.read(read_chunks(scheduler, rows, columns, numbers=place))
            probe = replace(probe, kept=(*probe.kept, place))
            del rows
        else:
            probed = self._alike(columns, probe.keys)
            probed.take(pipeline.run_until(at, probed.sink))
        pipeline.resume_at(
            at, probed.columns, self._inputs(probe, probed, partial(operator, probe)), self.size
        )
        del probed
        if place:
            _restore_order(pipeline, at + 1, place)

    def indexes(self) -> Iterator[HashIndex]:
        """Yield indexes that together have all the rows, and know which have been matched."""
        for part in map(self._part, filter(self._rows.rows_in, self._ranges)):
            yield from part.indexes() if isinstance(part, GraceBuild) else map(_BuildBlock.index, part)

    def _alike(self, columns: Columns, keys: Columns) -> Partitioned:
        """Make a place for rows to be partitioned as the build's are."""
        return Partitioned(self._scheduler, columns, ByHash(keys, self._sink.nulls_match, self._level))

    def _inputs(self, probe: Probe, probed: Partitioned, probe_of: ProbeOf) -> Iterator[Input]:
        """Yield the probe rows of each part, with the only build rows that they could match."""
        for partitions in self._ranges:
            is_futile = probe.yields in DROPS_UNMATCHED and not self._rows.rows_in(partitions)
            if is_futile or not probed.rows_in(partitions):
                continue
            part = self._part(partitions)
            if isinstance(part, GraceBuild):
                finer = part._alike(probed.columns, probe.keys).read(probed.reading(partitions))
                yield from part._inputs(probe, finer, probe_of)
            elif len(part) == 1 or probe.yields in (Yields.PAIRS, Yields.NOTHING):
                for block in part:
                    yield self._input(probe_of, block.index().load(), probed.reading(partitions))
            else:
                yield from self._in_passes(part, probed, partitions, probe_of)

    def _in_passes(
        self, blocks: list[_BuildBlock], probed: Partitioned, partitions: range, probe_of: ProbeOf
    ) -> Iterator[Input]:
        scheduler, columns, numbers = self._scheduler, probed.columns, Column.new("row", BIGINT)
        rows = chunks_of(scheduler, probed.reading(partitions), storing(columns))
        flags = scheduler.reserve(probed.rows_in(partitions))
        read = partial(read_chunks, scheduler, rows, columns, numbers=numbers)
        for block in blocks:
            probe_pass = ProbePass(numbers, flags.block, block is blocks[0], block is blocks[-1])
            yield self._input(probe_of, block.index().load(), read(), probe_pass, flags)

    def _input(
        self,
        probe_of: ProbeOf,
        loaded: tuple[HashTable, list[Reservation]],
        reading: Reading,
        probe_pass: ProbePass | None = None,
        *held: Reservation,
    ) -> Input:
        table = replace(loaded[0], has_rows=True, has_null_key=self._has_null_key, probe_pass=probe_pass)
        return Input(reading[0], [*reading[1], *loaded[1], *held], probe_of(table))

    def _part(self, partitions: range) -> "GraceBuild | list[_BuildBlock]":
        if partitions in self._parts:
            return self._parts[partitions]
        scheduler, sink, rows = self._scheduler, self._sink, self._rows.rows_in(partitions)
        chunks = chunks_of(scheduler, self._rows.reading(partitions), BuildRows(sink))
        is_skewed = rows * PARTITIONS > _SKEW * len(partitions) * self._rows.rows_in(range(PARTITIONS))
        part: GraceBuild | list[_BuildBlock]
        if footprint(sink, chunks) <= self.size or is_skewed or self._level + 1 == _MOST_LEVELS:
            part = [_BuildBlock(scheduler, sink, own) for own in self._blocks(chunks)]
        else:
            part = GraceBuild(scheduler, sink, chunks, self._has_null_key, self._level + 1)
        if sink.tracks_matches:
            self._parts[partitions] = part
        return part

    def _blocks(self, chunks: list[Chunk]) -> list[list[Chunk]]:
        if len(chunks) < 2 or footprint(self._sink, chunks) <= self.size:
            return [chunks]
        return self._blocks(chunks[: len(chunks) // 2]) + self._blocks(chunks[len(chunks) // 2 :])


def _restore_order(pipeline: Breakable, at: int, place: Column) -> None:
    """Run the join to its end, and sort its rows back by the `place` that each had before."""
    scheduler, columns = pipeline.inputs.scheduler, pipeline.columns_at(at)
    sink = Sort(p.Sort((*columns, place), ((place, Direction()),)))
    rows = sink.finalize(scheduler, p.Stage((), sink.node), pipeline.run_until(at, sink))
    pipeline.resume_from(at, columns, rows)
