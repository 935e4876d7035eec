"""A recursive CTE: a loop that runs its step on the rows of the last round, until there are none."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial

from pelton.execution.buffering import BufferedResult
from pelton.execution.chunks import Chunk, as_one, keep, keep_rows
from pelton.execution.materialize import Materialize, read_rows
from pelton.execution.protocols import Repeat
from pelton.operators.table import implements
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler

_SMALL_BYTES = 1 << 19
_MOST_SMALL_CHUNKS = 8


@implements(p.Loop)
class Loop(Materialize):
    node: p.Loop

    def iterate(self, scheduler: Scheduler, outputs: OutputStream, repeat: Repeat) -> OutputStream:
        loop, latest, read = self.node, list[Chunk](), partial(read_rows, scheduler)
        history = _History(scheduler, loop.columns)
        yield from _noting(scheduler, outputs, latest)
        while latest:
            scheduler.check_interrupt()
            given = {
                loop.last: BufferedResult(latest, read),
                loop.history: BufferedResult(history.extended(latest) if loop.reads_history else [], read),
            }
            latest = []
            yield from filter(None, _noting(scheduler, repeat(loop.step, given), latest))


def _noting(scheduler: Scheduler, stream: OutputStream, noted: list[Chunk]) -> OutputStream:
    with closing(stream):
        for outputs in stream:
            noted += keep(scheduler, list(outputs))
            yield outputs


class _History:
    """All the rows that a loop has given so far, in few chunks however many rounds there were."""

    def __init__(self, scheduler: Scheduler, columns: p.Columns) -> None:
        self._scheduler, self._columns = scheduler, columns
        self._large: list[Chunk] = []
        self._small: list[Chunk] = []

    def extended(self, chunks: Iterable[Chunk]) -> list[Chunk]:
        for chunk in chunks:
            self._add(chunk)
        if len(self._small) > _MOST_SMALL_CHUNKS:
            small, self._small = self._small, []
            self._add(keep_rows(self._scheduler, *as_one(self._scheduler, small, self._columns)))
        return self._large + self._small

    def _add(self, chunk: Chunk) -> None:
        (self._small if chunk.value.block.size < _SMALL_BYTES else self._large).append(chunk)
