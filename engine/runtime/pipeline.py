"""A pipeline as a job: claim a split, read its batches, and push each through the operators to the sink."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pelton.executors.task import Task
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.operators.compute import Computing, Repeating
from pelton.operators.keep_best import KeepingBest
from pelton.operators.probe import Probing
from pelton.operators.select import Selecting
from pelton.planner.errors import DataError
from pelton.planner.physical import pipelines as p
from pelton.sinks.build import Building, Built
from pelton.sinks.collect import Collecting, Consumer, Delivering
from pelton.sinks.group import Grouping
from pelton.sources.reader import Reader

# Where a LIMIT may need only a few rows, batches start at this size and double.
_FIRST_EAGER_BATCH_ROWS = 2048

Operator = Callable[[Batch], Iterable[Batch]]


@dataclass(frozen=True)
class PipelineJob:
    """An `eager` job reports after every batch that gives output, since that might be the last one needed."""

    reader: Reader
    operators: tuple[p.Operator, ...]
    sink: p.Sink
    builds: Mapping[int, Built]
    max_table_bytes: int = 0
    is_eager: bool = False

    @property
    def splits(self) -> int:
        return self.reader.splits

    def run(self, task: Task) -> Iterator[None]:
        operators = [self._operator(operator, task) for operator in self.operators]
        consumer = self._consumer(task)
        counts = task.step_rows = [0] * (len(operators) + 1)

        def push(batch: Batch, depth: int) -> Iterator[None]:
            counts[depth] += batch.rows
            if batch.rows and depth < len(operators):
                for output in operators[depth](batch):
                    yield from push(output, depth + 1)
                return
            if batch.rows:
                consumer.consume(batch)
                task.wants_pause |= self.is_eager
            yield

        if self.is_eager:
            task.batch_rows = _FIRST_EAGER_BATCH_ROWS
        for split in task.splits():
            task.wants_pause |= self.is_eager and counts[0] > 0
            for batch in self.reader.read(split, task):
                try:
                    yield from push(batch, 0)
                except DataError as error:
                    raise _located(error, self.reader.origin(split)) from None
                task.batch_rows = min(2 * task.batch_rows, BATCH_ROWS)
                yield
        consumer.finish()

    def _operator(self, operator: p.Operator, task: Task) -> Operator:
        match operator:
            case p.Select():
                return Selecting(operator, self.builds, task)
            case p.Compute():
                return Computing(operator)
            case p.Repeat():
                return Repeating(operator)
            case p.KeepBest():
                return KeepingBest(operator)
            case p.Probe():
                return Probing(operator, self.builds[operator.stage], task)

    def _consumer(self, task: Task) -> Consumer:
        match self.sink:
            case p.Deliver():
                return Delivering(self.sink.columns, task)
            case p.Collect() | p.Order():
                return Collecting(self.sink.columns, task)
            case p.Build():
                return Building(self.sink, task)
            case p.Group():
                return Grouping(self.sink, self.max_table_bytes, task)


def _located(error: DataError, origin: str | None) -> DataError:
    return DataError(f"{error}, while reading {origin}") if origin and origin not in str(error) else error
