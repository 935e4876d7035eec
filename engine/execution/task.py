"""A pipeline's task claims splits, and pushes each of their batches through the operators to the sink."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial

from pelton.execution.chunks import Chunk, keep_all
from pelton.execution.coalescing import Coalescer
from pelton.execution.limits import CountingSink
from pelton.execution.morsels import slices_of
from pelton.execution.pacing import Pace, paced
from pelton.execution.protocols import LocalOperator, Operator, Sink, Step
from pelton.execution.reader import Reader, Reading
from pelton.execution.serial import in_slices
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.vectors.vector import BATCH_ROWS, NO_ROWS, Batch
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError, FunctionError
from pelton.planner.logical.expressions import references, serial_calls
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task
from pelton.scheduler.task_group import TaskGroup

# Guesses: a text's length, how many copies of a value exist at once, and a row's hashes and row numbers.
_TEXT_BYTES, _COPIES, _WORKING_BYTES = 24, 3, 64
_LEAST_BATCH_ROWS = 64
_SOURCE = 0
_LEAST_SPLITS_COALESCED = 4


@frozen
class PipelineTask:
    """The job that all the tasks of a pipeline's segment run.

    With a `quota`, rows count towards a limit. A job `on_demand` reports after each batch of output. Where it
    `may_stop`, the rows before one that fails still go through. With `slice_bytes`, its sink gets about that
    much at a time.
    """

    reader: Reader
    operators: tuple[Operator, ...]
    sink: Sink
    rows_per_task: float = 0
    first_batch_rows: int = BATCH_ROWS
    most_batch_rows: int = BATCH_ROWS
    quota: int | None = None
    on_demand: bool = False
    may_stop: bool = False
    has_user_code: bool = False
    slice_bytes: int | None = None

    @property
    def splits(self) -> int:
        return self.reader.splits

    def run(self, task: Task) -> Iterator[None]:
        with closing(self._run(task)) as pauses:
            yield from task.meter.making(_SOURCE, pauses)

    def _run(self, task: Task) -> Generator[None, None, None]:
        meter, last = task.meter, len(self.operators) + 1
        task.most_batch_rows = self._batch_rows(task.share)
        counts = task.step_rows = [0] * (len(self.operators) + 1)
        sink = meter.call(last, self.sink.start, task, self.rows_per_task)
        counting = None if self.quota is None else CountingSink(sink, self.quota, task)
        sink = counting or sink
        # Texts may be of any length, and take their full size only once they are stored.
        most_bytes = self.slice_bytes or task.share // 2 * self.sink.stores_texts()

        def consume(batch: Batch) -> Iterable[Batch]:
            for rows in slices_of(batch, self.sink.node.expressions(), most_bytes) if most_bytes else [batch]:
                sink.consume(rows)
                task.wants_pause |= self.on_demand
                yield NO_ROWS

        steps = [*(meter.call(at, each.start, task) for at, each in enumerate(self.operators, 1)), consume]
        offers = (each.source_filter(self.operators, at, steps[at]) for at, each in enumerate(self.operators))
        screen = next((partial(meter.call, at, offer) for at, offer in enumerate(offers, 1) if offer), None)
        rows_wanted = (lambda: counting.rows_left) if counting else None
        steps = [self._guarded(step, at, rows_wanted) for at, step in enumerate(steps)]

        if coalescer := self._coalescer(steps[0], task):
            steps[0] = coalescer

        def push(first: Batch, done: int = 0) -> Iterator[None]:
            """Push a batch through the steps but those `done`, of which there are too many for recursion."""
            pending = [*[iter(())] * done, iter([first])]
            while pending:
                meter.switch(len(pending) - 1)
                if (batch := next(pending[-1], None)) is None:
                    pending.pop()
                elif batch.rows:
                    counts[len(pending) - 1] += batch.rows
                    meter.switch(len(pending))
                    pending.append(iter(steps[len(pending) - 1](batch)))
                else:
                    yield

        def flush(origin: str | None) -> Iterator[None]:
            try:
                yield from push(coalescer.flush(), 1) if coalescer else ()
            except DataError as error:
                raise _located(error, origin) from None

        # A column is decoded when a later step first needs it, but that is still the source's work.
        as_source = partial(meter.call, _SOURCE)
        task.batch_rows = min(self.first_batch_rows, task.most_batch_rows)
        origin = None
        for split in task.dealt_splits() if self.reader.is_dealt else task.splits():
            if split is None:
                yield
                continue
            if coalescer and (own := self.reader.origin_of_rows(task)) != origin:
                yield from flush(origin)  # An error names the file that its row is from.
                origin = own
            for batch in self.reader.read(split, task):
                batch.load_through(as_source)
                try:
                    screened = screen(batch) if screen else batch
                    counts[0] += batch.rows - screened.rows
                    yield from push(screened)
                except DataError as error:
                    raise _located(error, self.reader.origin_of_rows(task)) from None
                task.batch_rows = min(2 * task.batch_rows, task.most_batch_rows)
                yield
            meter.call(last, sink.end_split)
            if counting:
                yield
        yield from flush(origin)
        meter.call(last, sink.finish)

    def _coalescer(self, first: LocalOperator, task: Task) -> Coalescer | None:
        """Make what gathers the rows that the first step leaves, if no later one could tell."""
        if not self.operators or self.splits < _LEAST_SPLITS_COALESCED or self.may_stop or self.has_user_code:
            return None
        node, sink = self.operators[0].node, self.sink
        if node.keeps_every_row or node.multiplies_rows or not sink.node.hides_order:
            return None
        values = [value for step in (*self.operators[1:], sink) for value in step.node.expressions()]
        if any(value.is_volatile for value in values) or any(each.hidden_columns for each in self.operators):
            return None
        return Coalescer(first, references(values), task.most_batch_rows, task.share // _COPIES**2)

    def _batch_rows(self, share: int) -> int:
        """Size batches for the task's share of memory, going by the columns that the steps name."""
        steps = [*self.operators, self.sink]
        columns = references(value for step in steps for value in step.node.expressions())
        row_bytes = sum(column.type.width + _TEXT_BYTES * column.type.is_text for column in columns)
        rows = share // (_COPIES * max(row_bytes, self.reader.row_bytes) + _WORKING_BYTES)
        return min(max(rows, _LEAST_BATCH_ROWS), self.most_batch_rows)

    def _guarded(self, local: LocalOperator, at: int, rows_wanted: Callable[[], int] | None) -> LocalOperator:
        """Wrap a step in what a limit and users' functions need around it."""
        step = self.operators[at] if at < len(self.operators) else self.sink
        definitions = p.definitions_of([step.node]) if self.has_user_code else ()
        if self.may_stop and (not definitions or _can_be_repeated(step)):
            local = partial(_up_to_failure, local)
        if any(definition.is_serial for definition in definitions):
            local = in_slices(local, [*self.operators[at:], self.sink], rows_wanted)
        if any(definition.is_unbounded for definition in definitions):
            local = partial(paced, Pace(definitions, may_stop=self.may_stop), local)
        return local


def copy_into(scheduler: Scheduler, reading: Reading, sink: Sink) -> OutputStream:
    """Give a sink a reader's rows, in their order, as an auxiliary job."""
    reader, reservations = reading
    runners = scheduler.runners(reader.splits, reader.rows, is_auxiliary=True)
    return TaskGroup(scheduler, PipelineTask(reader, (), sink), runners, reservations).stream()


def chunks_of(scheduler: Scheduler, reading: Reading, sink: Sink) -> list[Chunk]:
    return keep_all(scheduler, copy_into(scheduler, reading, sink))


def _can_be_repeated(step: Step) -> bool:
    """Tell whether a step may get a batch again without making a remote call, or one with state, twice."""
    noticed = [each for each in p.definitions_of([step.node]) if each.is_remote or each.is_serial]
    is_replayed = step.replays_calls and len(serial_calls(step.node.expressions())) < 2
    return all(is_replayed and isinstance(each, ScalarFunction) and not each.arrays for each in noticed)


def _up_to_failure(step: LocalOperator, batch: Batch) -> Iterator[Batch]:
    """Where a row fails, the rows before it still go on, since they may be all that a limit wants."""
    has_output = False
    try:
        for output in step(batch):
            has_output |= output.rows > 0
            yield output
    except (DataError, FunctionError):
        if batch.rows > 1 and not has_output:
            for half in batch.split(batch.rows // 2):
                yield from _up_to_failure(step, half)
        raise


def _located(error: DataError, origin: str | None) -> DataError:
    return type(error)(f"{error}, while reading {origin}") if origin and origin not in str(error) else error
