"""Rows that have been divided into partitions, and the ranges of those that fit in memory."""

import numpy as np

from pelton.execution.chunks import Chunk, keep, readable
from pelton.execution.reader import Reading
from pelton.execution.task import copy_into
from pelton.kernels.compiler.memory import window
from pelton.kernels.operators.aggregate.runs import HEADER_BYTES, PARTITIONS
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.operators.partition.sink import Partition, PartitionsReader, Rule
from pelton.planner.physical.pipelines import Columns
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler

# Of free memory, the most that the runs keep while a range is read from them.
_READ_SHARE = 0.25
_SPLITS_IN_A_TASKS_MEMORY = 6


class Partitioned:
    """Partitioned rows. The partitions' sizes are guesses, which take a run's rows to be equally long."""

    def __init__(self, scheduler: Scheduler, columns: Columns, rule: Rule) -> None:
        self._scheduler, self.sink = scheduler, Partition(columns, rule)
        self.columns = columns
        self._runs: list[Chunk] = []
        self._rows, self._bytes = np.zeros(PARTITIONS, np.int64), np.zeros(PARTITIONS)

    def take(self, stream: OutputStream) -> "Partitioned":
        """Keep what a job with this `sink` emits."""
        for outputs in stream:
            for output in outputs:
                header = window(output.address, HEADER_BYTES)
                starts = np.frombuffer(header, np.uint32, PARTITIONS + 1)
                counts = starts[1:] - starts[:-1]
                self._rows += counts
                self._bytes += counts * ((output.value.block.size - HEADER_BYTES) / output.rows)
            self._runs += keep(self._scheduler, outputs)
        return self

    def read(self, reading: Reading) -> "Partitioned":
        return self.take(copy_into(self._scheduler, reading, self.sink))

    def rows_in(self, partitions: range) -> int:
        return int(self._rows[partitions.start : partitions.stop].sum())

    def ranges(self, most_bytes: float, extra_row_bytes: float) -> list[range]:
        """Divide all the partitions into ranges that fit. One that is too large is a range by itself."""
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
        return PartitionsReader(self.columns, blocks, partitions, rows, split_rows), reservations
