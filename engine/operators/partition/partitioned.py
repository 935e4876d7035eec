"""Rows that have been divided into partitions, and the ranges of those that fit in memory."""

from collections.abc import Iterable

import numpy as np

from pelton.execution.chunks import Chunk, Reading, keep, pouring, readable
from pelton.kernels.compiler.memory import window
from pelton.kernels.operators.aggregate.runs import HEADER_BYTES, PARTITIONS
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.operators.partition.sink import Partition, PartitionsReader, Rule
from pelton.planner.physical.pipelines import Columns
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler

# Of free memory, the most that the runs keep while a range is read from them.
_READ_SHARE = 0.25
_SPLITS_IN_A_TASKS_MEMORY = 6


class Partitioned:
    """The sizes of partitions are guesses, since they count all of a run's rows as equally long."""

    def __init__(self, scheduler: Scheduler, columns: Columns, rule: Rule) -> None:
        self._scheduler, self.sink = scheduler, Partition(columns, rule=rule)
        self._runs: list[Chunk] = []
        self._rows, self._bytes = np.zeros(PARTITIONS, np.int64), np.zeros(PARTITIONS)

    def take(self, rounds: Iterable[list[Output]]) -> "Partitioned":
        """What a job with this `sink` emits."""
        for outputs in rounds:
            for run, rows, reservation, *_ in outputs:
                header = window(
                    reservation.address + run.block.offset - reservation.block.offset, HEADER_BYTES
                )
                starts = np.frombuffer(header, np.uint32, PARTITIONS + 1)
                counts = starts[1:] - starts[:-1]
                self._rows += counts
                self._bytes += counts * ((run.block.size - HEADER_BYTES) / rows)
            self._runs += keep(self._scheduler, outputs)
        return self

    def read(self, reading: Reading) -> "Partitioned":
        return self.take(pouring(self._scheduler, reading, self.sink))

    def rows_in(self, partitions: range) -> int:
        return int(self._rows[partitions.start : partitions.stop].sum())

    def ranges(self, most_bytes: float, extra_row_bytes: float) -> list[range]:
        """They cover all partitions. One that is too large by itself is a range of its own."""
        starts, size = [0], 0.0
        for partition, own in enumerate((self._bytes + extra_row_bytes * self._rows).tolist()):
            if partition and size + own > most_bytes:
                starts, size = [*starts, partition], 0.0
            size += own
        return list(map(range, starts, [*starts[1:], PARTITIONS]))

    def reading(self, partitions: range) -> Reading:
        runs, reservations = readable(self._scheduler, self._runs, _READ_SHARE)
        rows, size = self.rows_in(partitions), self._bytes[partitions.start : partitions.stop].sum()
        fitting = int(self._scheduler.task_bytes() / _SPLITS_IN_A_TASKS_MEMORY * rows / max(size, 1))
        blocks, split_rows = [run.block for run in runs], min(max(fitting, 1), BATCH_ROWS)
        return PartitionsReader(self.sink.columns, blocks, partitions, rows, split_rows), reservations
