"""Results that are read as the tasks emitted them: whole, or on demand, only as far as their readers get."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap

from pelton.execution.chunks import Chunk, keep, keep_all
from pelton.execution.protocols import StageResult
from pelton.execution.reader import Reading
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.errors import Error
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler

# Each increment costs a job, and a DISTINCT merges all that came before it. So they grow by this factor.
_GROWTH = 3
_MOST_ROWS_PASSING = 8 * BATCH_ROWS

# Makes a reader of the new chunks, given those that have been read before and then those.
ReadChunks = Callable[[p.ReadStage, list[Chunk], list[Chunk]], Reading]


def buffered(
    scheduler: Scheduler, stage: p.Stage, outputs: OutputStream, read: ReadChunks, *, rereads: bool
) -> "BufferedResult | OnDemandResult":
    """Make a stage's result. If reading `rereads` the earlier chunks, they are all kept."""
    if stage.on_demand:
        return OnDemandResult(scheduler, outputs, read, rereads)
    return BufferedResult(keep_all(scheduler, outputs), read)


class BufferedResult(StageResult[p.ReadStage]):
    def __init__(self, chunks: list[Chunk], read: ReadChunks) -> None:
        self._chunks, self._read = chunks, read

    def readings(self, source: p.ReadStage) -> Iterator[Reading]:
        yield self._read(source, [], self._chunks)

    def increments(self) -> Iterator[tuple[list[Chunk], list[Chunk]]]:
        yield [], self._chunks


class OnDemandResult(StageResult[p.ReadStage]):
    """Runs its stage an increment at a time. Rows only pass through it once a single reader is left."""

    def __init__(self, scheduler: Scheduler, outputs: OutputStream, read: ReadChunks, rereads: bool) -> None:
        self._scheduler, self._outputs, self._read, self._rereads = scheduler, outputs, read, rereads
        self._chunks: list[Chunk] = []
        self._rows, self._seconds, self._deadline = 0, 0.0, 0.0
        self._rows_handed_over, self._has_ended, self._is_passing = 0, False, False
        self._failure: Error | None = None

    def readings(self, source: p.ReadStage) -> Iterator[Reading]:
        return starmap(partial(self._read, source), self.increments())

    def increments(self) -> Iterator[tuple[list[Chunk], list[Chunk]]]:
        """Yield the earlier chunks and the new. An error is raised only if the rows from it on are wanted.

        An increment may be empty. That lets a reader that is itself on demand hand over what it has.
        """
        read = 0
        while read < len(self._chunks) or not self._has_ended:
            if read == len(self._chunks):
                self._produce()
            new = self._chunks[read:]
            earlier = self._chunks[:read] if new else []
            if self._is_passing:
                self._chunks.clear()
            read = len(self._chunks)
            yield earlier, new
            del earlier, new
        if self._failure:
            raise self._failure

    def flush(self) -> bool:
        self._deadline = 0.0
        return self._rows > self._rows_handed_over

    def expect_readers(self, count: int) -> None:
        self._is_passing = count == 1 and not self._rereads

    def close(self) -> None:
        self._outputs.close()
        self._chunks.clear()

    def _produce(self) -> None:
        """Run the stage for one increment. Time ends that too, since the next row may never come."""
        started, before = time.perf_counter(), self._rows
        wanted = min(_GROWTH * before, _MOST_ROWS_PASSING) if self._is_passing else _GROWTH * before
        self._deadline = started + self._seconds
        try:
            for outputs in self._outputs:
                self._rows += sum(output.rows for output in outputs)
                self._chunks += keep(self._scheduler, outputs)
                if not 0 < self._rows - before < wanted or time.perf_counter() >= self._deadline:
                    break
            else:
                self._has_ended = True
        except Error as error:
            self._failure, self._has_ended = error, True
        self._rows_handed_over = self._rows
        self._seconds += time.perf_counter() - started
