"""A join whose build doesn't fit. Both sides are divided by their keys' hash, and joined part by part.

A part that is still too large is divided again. If that is because many rows share a key, it can't be, so its
rows are indexed a piece at a time, and its probe rows pass over each piece in turn.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pelton.execution.chunks import PART_SHARE, Chunk, Reading, collected, drained
from pelton.io.table import Reader
from pelton.kernels.operators.aggregate.runs import PARTITIONS
from pelton.memory.reservation import Reservation
from pelton.operators.join.hash_table import Built, Turn
from pelton.operators.join.indexing import Indexed, footprint
from pelton.operators.partition.partitioned import Partitioned
from pelton.operators.partition.rules import ByHash
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.joins import DROPS_UNMATCHED
from pelton.planner.physical.pipelines import Build, Collect, Columns, Probe, Yields
from pelton.planner.types import BIGINT
from pelton.scheduler.scheduler import Scheduler

_MOST_LEVELS = 3
# A partition with this many times its share of the rows has a key that is very common.
_SKEW = 4
# A hashed index takes up to this much for each row, beside its keys. Parts are planned a little short.
_INDEX_BYTES_PER_ROW, _PLANNED_SHARE = 29, 0.9


class Meeting(NamedTuple):
    """Probe rows, and the only build rows that they could match."""

    reader: Reader
    reservations: list[Reservation]
    built: Built


class _Piece:
    """It is indexed when first needed, and stays so only to remember its matches."""

    def __init__(self, scheduler: Scheduler, sink: Build, chunks: list[Chunk]) -> None:
        self._scheduler, self._sink, self._chunks = scheduler, sink, chunks
        self._indexed: Indexed | None = None

    def indexed(self) -> Indexed:
        indexed = self._indexed or Indexed(self._scheduler, self._sink, self._chunks, {}, ())
        self._indexed = indexed if self._sink.tracks_matches else None
        return indexed


class DividedBuild:
    """It empties `chunks`. `size` is the most that a part takes."""

    def __init__(
        self, scheduler: Scheduler, sink: Build, chunks: list[Chunk], has_null_key: bool, level: int = 0
    ) -> None:
        self._scheduler, self._sink, self._has_null_key, self._level = scheduler, sink, has_null_key, level
        self._rows = self.dividing(sink.columns, sink.keys).read(collected(scheduler, chunks, sink.columns))
        chunks.clear()
        self.size = int(scheduler.free_bytes() * PART_SHARE)
        key_bytes = sum(max(key.type.width, 8) for key in sink.keys)
        self._ranges = self._rows.ranges(self.size * _PLANNED_SHARE, _INDEX_BYTES_PER_ROW + key_bytes)
        self._parts: dict[range, DividedBuild | list[_Piece]] = {}

    def dividing(self, columns: Columns, keys: Columns) -> Partitioned:
        """A place for rows to be divided as the build's are."""
        return Partitioned(self._scheduler, columns, ByHash(keys, self._sink.nulls_match, self._level))

    def meetings(self, probe: Probe, probed: Partitioned) -> Iterator[Meeting]:
        for partitions in self._ranges:
            is_futile = probe.yields in DROPS_UNMATCHED and not self._rows.rows_in(partitions)
            if is_futile or not probed.rows_in(partitions):
                continue
            part = self._part(partitions)
            if isinstance(part, DividedBuild):
                finer = part.dividing(probed.sink.columns, probe.keys).read(probed.reading(partitions))
                yield from part.meetings(probe, finer)
            elif len(part) == 1 or probe.yields in (Yields.PAIRS, Yields.NOTHING):
                for piece in part:
                    yield self._meeting(piece.indexed().load(), probed.reading(partitions))
            else:
                yield from self._in_turns(part, probed, partitions)

    def indexes(self) -> Iterator[Indexed]:
        for part in map(self._part, filter(self._rows.rows_in, self._ranges)):
            yield from part.indexes() if isinstance(part, DividedBuild) else map(_Piece.indexed, part)

    def _in_turns(self, pieces: list[_Piece], probed: Partitioned, partitions: range) -> Iterator[Meeting]:
        scheduler, columns, numbers = self._scheduler, probed.sink.columns, Column.new("row", BIGINT)
        rows = drained(scheduler, probed.reading(partitions), Collect(columns))
        flags = scheduler.reserve(probed.rows_in(partitions))
        for piece in pieces:
            turn = Turn(numbers, flags.block, piece is pieces[0], piece is pieces[-1])
            yield self._meeting(
                piece.indexed().load(), collected(scheduler, rows, columns, numbers=numbers), turn, flags
            )

    def _meeting(
        self,
        loaded: tuple[Built, list[Reservation]],
        reading: Reading,
        turn: Turn | None = None,
        *held: Reservation,
    ) -> Meeting:
        built = replace(loaded[0], has_rows=True, has_null_key=self._has_null_key, turn=turn)
        return Meeting(reading[0], [*reading[1], *loaded[1], *held], built)

    def _part(self, partitions: range) -> "DividedBuild | list[_Piece]":
        if partitions in self._parts:
            return self._parts[partitions]
        scheduler, sink, rows = self._scheduler, self._sink, self._rows.rows_in(partitions)
        chunks = drained(scheduler, self._rows.reading(partitions), sink)
        is_skewed = rows * PARTITIONS > _SKEW * len(partitions) * self._rows.rows_in(range(PARTITIONS))
        part: DividedBuild | list[_Piece]
        if footprint(sink, chunks) <= self.size or is_skewed or self._level + 1 == _MOST_LEVELS:
            part = [_Piece(scheduler, sink, own) for own in self._pieces(chunks)]
        else:
            part = DividedBuild(scheduler, sink, chunks, self._has_null_key, self._level + 1)
        if sink.tracks_matches:
            self._parts[partitions] = part
        return part

    def _pieces(self, chunks: list[Chunk]) -> list[list[Chunk]]:
        if len(chunks) < 2 or footprint(self._sink, chunks) <= self.size:
            return [chunks]
        return self._pieces(chunks[: len(chunks) // 2]) + self._pieces(chunks[len(chunks) // 2 :])
