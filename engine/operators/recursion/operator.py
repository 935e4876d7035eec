"""A recursive CTE: a loop that runs its step on the rows of the last round, until there are none."""

from contextlib import closing
from functools import partial

from pelton.execution.buffering import BufferedResult
from pelton.execution.chunks import Chunk, as_one, keep, keep_rows
from pelton.execution.materialize import Materialize, read_rows
from pelton.execution.protocols import Repeat
from pelton.operators.recursion.feedback import FedRows, Feedback, is_small
from pelton.operators.table import implements
from pelton.planner.errors import DataError
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import Output, OutputStream
from pelton.scheduler.scheduler import Scheduler

# A limit may want only the first few rounds, so a task runs few at first.
_GROWTH, _MOST_ROUNDS_AT_ONCE = 16, 4096
_SMALL_BYTES = 1 << 19
_MOST_SMALL_CHUNKS = 8


@implements(p.Loop)
class Loop(Materialize):
    node: p.Loop

    def iterate(self, scheduler: Scheduler, outputs: OutputStream, repeat: Repeat) -> OutputStream:
        loop, rounds = self.node, _Rounds(scheduler, self.node)
        at_once, most_at_once = 1, _MOST_ROUNDS_AT_ONCE
        yield from rounds.noting(outputs)
        while rounds.latest:
            scheduler.check_interrupt()
            last, history = rounds.latest, rounds.history()
            if loop.feedback and at_once > 1 and is_small(scheduler, last, history):
                sink = Feedback(loop, at_once)
                try:
                    made = sink.outputs(scheduler, repeat, last, history)
                except DataError:
                    # The rounds before the one that failed may be all that a limit wants.
                    at_once = most_at_once = at_once // 2
                    continue
                if sink.has_run_a_round:
                    at_once, rounds.latest = min(_GROWTH * at_once, most_at_once), []
                    yield rounds.noted(made)
                    continue
                most_at_once //= 2
            read = partial(read_rows, scheduler)
            given = {loop.last: BufferedResult(last, read), loop.history: BufferedResult(history, read)}
            at_once, rounds.latest = min(_GROWTH, most_at_once), []
            del last, history
            yield from filter(None, rounds.noting(repeat(loop.step, given, None)))


class _Rounds:
    """What a loop has given so far. Its step has yet to read the `latest` rows."""

    def __init__(self, scheduler: Scheduler, loop: p.Loop) -> None:
        self._scheduler, self._loop = scheduler, loop
        self.latest: list[Chunk] = []
        self._large: list[Chunk] = []
        self._small: list[Chunk] = []

    def noting(self, stream: OutputStream) -> OutputStream:
        with closing(stream):
            yield from map(self.noted, stream)

    def noted(self, outputs: list[Output]) -> list[Output]:
        for chunk in keep(self._scheduler, list(outputs)):
            if not isinstance(chunk.value, FedRows):
                self.latest.append(chunk)
            if self._loop.reads_history:
                self._add(chunk)
        return outputs

    def history(self) -> list[Chunk]:
        """Return all the rows, in few chunks however many rounds there were, if the step reads them."""
        if len(self._small) > _MOST_SMALL_CHUNKS:
            small, self._small = self._small, []
            self._add(keep_rows(self._scheduler, *as_one(self._scheduler, small, self._loop.columns)))
        return self._large + self._small

    def _add(self, chunk: Chunk) -> None:
        (self._small if chunk.value.block.size < _SMALL_BYTES else self._large).append(chunk)
