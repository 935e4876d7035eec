"""A pipeline as a job: claim a split, read its batches, and push each through the operators to the sink."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from functools import partial
from typing import cast

from pelton.cluster.sending import Sending, SendRows
from pelton.execution.counting import Counting
from pelton.execution.materialize import Collecting, Consumer, Delivering
from pelton.execution.morsels import MorselReader, pieces_of
from pelton.execution.pacing import Pace, paced
from pelton.execution.serial import in_pieces
from pelton.io.table import Reader
from pelton.kernels.operators.aggregate.strategy import Policy
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.vectors.vector import BATCH_ROWS, NO_ROWS, Batch
from pelton.operators.aggregate.partial import Aggregating
from pelton.operators.filter import Selecting
from pelton.operators.join.hash_table import Building, Built, Filters
from pelton.operators.join.probe import Probing
from pelton.operators.partition.sink import Partition, Partitioning
from pelton.operators.project import Computing, ComputingInTurn, takes_turns
from pelton.operators.sort.top_n import KeepingBest, KeepingBestPerGroup
from pelton.operators.unnest import Unnesting
from pelton.planner.common.errors import DataError, FunctionError, InternalError
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import references, serial_calls
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.thresholds import ranked_source_column
from pelton.scheduler.task import Task

Operator = Callable[[Batch], Iterable[Batch]]

# Guesses: a text's length, how many copies of a value exist at once, and a row's hashes and row numbers.
_TEXT_BYTES, _COPIES, _WORKING_BYTES = 24, 3, 64
_LEAST_BATCH_ROWS = 64


@frozen
class PipelineJob:
    """With a `quota`, rows count towards a limit. A job `on_demand` reports after each batch of output.

    Where it `may_stop`, the rows before one that fails still go through. With `piece_bytes`, its sink gets
    about that much at a time.
    """

    reader: Reader
    operators: tuple[p.Operator, ...]
    sink: p.Sink
    builds: Mapping[int, Built] = field(default_factory=dict)
    filters: Mapping[int, Filters] = field(default_factory=dict)
    aggregation: Policy | None = None
    rows_per_task: float = 0
    first_batch_rows: int = BATCH_ROWS
    most_batch_rows: int = BATCH_ROWS
    quota: int | None = None
    on_demand: bool = False
    may_stop: bool = False
    has_user_code: bool = False
    piece_bytes: int | None = None

    @property
    def splits(self) -> int:
        return self.reader.splits

    def run(self, task: Task) -> Iterator[None]:
        task.most_batch_rows = self._batch_rows(task.share)
        counts = task.step_rows = [0] * (len(self.operators) + 1)
        consumer = self._consumer(task, lambda: self.rows_per_task / counts[0] - 1)
        counting = None if self.quota is None else Counting(consumer, self.quota, task)
        consumer = counting or consumer

        most_bytes = self.piece_bytes
        # Texts may be of any length, and take their full size only once they are stored.
        if isinstance(self.sink, p.Collect | p.Sort | p.Build) and any(
            c.type.is_text for c in self.sink.columns
        ):
            most_bytes = most_bytes or task.share // 2

        def consume(batch: Batch) -> Iterable[Batch]:
            for piece in pieces_of(batch, p.expressions_of(self.sink), most_bytes) if most_bytes else [batch]:
                consumer.consume(piece)
                task.wants_pause |= self.on_demand
                yield NO_ROWS

        steps = [*(self._operator(operator, task) for operator in self.operators), consume]
        screen = self._screen(steps)
        rows_wanted = (lambda: counting.rows_left) if counting else None
        steps = [self._prepared(step, at, rows_wanted) for at, step in enumerate(steps)]

        def push(first: Batch) -> Iterator[None]:
            """Without recursion, since there may be any number of steps."""
            pending = [iter([first])]
            while pending:
                if (batch := next(pending[-1], None)) is None:
                    pending.pop()
                elif batch.rows:
                    counts[len(pending) - 1] += batch.rows
                    pending.append(iter(steps[len(pending) - 1](batch)))
                else:
                    yield

        task.batch_rows = min(self.first_batch_rows, task.most_batch_rows)
        for split in task.dealt_splits() if isinstance(self.reader, MorselReader) else task.splits():
            if split is None:
                yield
                continue
            for batch in self.reader.read(split, task):
                try:
                    screened = screen(batch) if screen else batch
                    counts[0] += batch.rows - screened.rows
                    yield from push(screened)
                except DataError as error:
                    raise _located(error, self.reader.origin_of_rows(task)) from None
                task.batch_rows = min(2 * task.batch_rows, task.most_batch_rows)
                yield
            consumer.end_split()
            if counting:
                yield
        consumer.finish()

    def _screen(self, steps: list[Operator]) -> Callable[[Batch], Batch] | None:
        """Drops the rows that a top-N further on has no more use for, before their other columns are read."""
        if any(built.turn for built in self.builds.values()):
            return None
        found = ranked_source_column(self.operators, {at: built.sink for at, built in self.builds.items()})
        return cast(KeepingBest, steps[found[0]]).early_test(found[1]) if found else None

    def _batch_rows(self, share: int) -> int:
        """As many as the task's share of memory has room for, going by the columns that the steps name."""
        steps = [*self.operators, self.sink]
        columns = references(value for step in steps for value in p.expressions_of(step))
        row_bytes = sum(column.type.width + _TEXT_BYTES * column.type.is_text for column in columns)
        rows = share // (_COPIES * max(row_bytes, self.reader.row_bytes) + _WORKING_BYTES)
        return min(max(rows, _LEAST_BATCH_ROWS), self.most_batch_rows)

    def _prepared(self, step: Operator, at: int, rows_wanted: Callable[[], int] | None) -> Operator:
        planned = self.operators[at] if at < len(self.operators) else self.sink
        definitions = p.definitions_of([planned]) if self.has_user_code else ()
        if self.may_stop and (not definitions or _can_be_repeated(planned)):
            step = partial(_up_to_failure, step)
        if any(definition.is_serial for definition in definitions):
            step = in_pieces(step, [*self.operators[at:], self.sink], rows_wanted)
        if any(definition.is_unbounded for definition in definitions):
            step = partial(paced, Pace(definitions, may_stop=self.may_stop), step)
        return step

    def _operator(self, operator: p.Operator, task: Task) -> Operator:
        match operator:
            case p.Filter():
                return Selecting(operator, self.filters, task)
            case p.Project():
                return (ComputingInTurn if self.has_user_code and takes_turns(operator) else Computing)(
                    operator
                )
            case p.TopN():
                return KeepingBest(operator)
            case p.TopNPerGroup():
                return KeepingBestPerGroup(operator)
            case p.Unnest():
                return Unnesting(operator, task.most_batch_rows)
            case p.Probe():
                return Probing(operator, self.builds[operator.stage], task)
        raise InternalError(f"No task can run a {type(operator).__name__}")

    def _consumer(self, task: Task, work_left: Callable[[], float]) -> Consumer:
        match self.sink:
            case Partition():
                return Partitioning(self.sink, task)
            case SendRows():
                return Sending(self.sink, task)
            case p.Deliver():
                return Delivering(self.sink.columns, task)
            case p.Collect() | p.Sort():
                return Collecting(self.sink.columns, task)
            case p.Build():
                return Building(self.sink, task)
            case p.Graph():
                from pelton.operators.graph.edges import StoringEdges

                return StoringEdges(self.sink, self.rows_per_task, task)
            case p.Group() | p.GroupEach():
                assert self.aggregation
                return Aggregating(self.sink, self.aggregation, work_left, task, eager=self.on_demand)


def _can_be_repeated(step: p.Operator | p.Sink) -> bool:
    """A call that is remote or has state must not be made again, but a projection can replay its results."""
    noticed = [each for each in p.definitions_of([step]) if each.is_remote or each.is_serial]
    is_replayed = isinstance(step, p.Project) and len(serial_calls(p.expressions_of(step))) < 2
    return all(is_replayed and isinstance(each, ScalarFunction) and not each.arrays for each in noticed)


def _up_to_failure(step: Operator, batch: Batch) -> Iterator[Batch]:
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
