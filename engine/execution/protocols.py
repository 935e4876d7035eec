"""All that the executor knows of operators: a `Source`, an `Operator` or a `Sink` for each physical node.

These objects are a step's *global* state, which the parent makes and tasks only read. Operators and sinks
travel to workers by pickle. There `start` makes each task's own *local* state.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pelton.execution.reader import Reader, Reading, Scannable
from pelton.kernels.vectors.vector import Batch
from pelton.memory.reservation import Reservation
from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task

Read = TypeVar("Read", bound=p.ReadStage, contravariant=True)
# An operator's part in one task. An empty batch among its output is a chance to pause.
LocalOperator = Callable[[Batch], Iterable[Batch]]


class StageResult(Generic[Read]):
    """What a sink leaves for later stages. `size` is the most memory that reading it holds at a time."""

    size = 0
    # A line for EXPLAIN ANALYZE.
    note: str | None = None

    def readings(self, source: Read) -> Iterator[Reading]:
        """Yield readers that give the rows in turn. Each is dropped before the next is asked for."""
        raise NotImplementedError

    def flush(self) -> bool:
        """Hand over soon what a stage on demand has made so far, and tell whether it has made any rows."""
        return False

    def expect_readers(self, count: int) -> None:
        """Learn how many pipelines are still to finish reading it."""

    def close(self) -> None:
        """Stop any work that is paused, since nothing will read it again."""


class Inputs(NamedTuple):
    """What a pipeline can read: the plan's tables, and the results of earlier stages by their numbers."""

    scheduler: Scheduler
    tables: Sequence[Scannable]
    results: Mapping[int, StageResult[Any]]


class Source(Protocol):
    """The start of a pipeline. It stays in the parent, and only its readers go to workers."""

    node: p.Source

    def __init__(self, node: p.Source) -> None:
        self.node = node

    def readings(self, inputs: Inputs) -> Iterator[Reading]:
        """Yield readers that give the rows in turn. Each is dropped before the next is asked for."""

    def held_bytes(self, inputs: Inputs) -> int:
        """Return the most memory that it holds while it is read."""
        return 0


class Input(NamedTuple):
    """Some of a pipeline's rows. `first` takes the place of the first operator, for these rows alone."""

    reader: Reader
    reservations: list[Reservation]
    first: "Operator | None" = None


class Breakable(Protocol):
    """A pipeline that has not started, and that an operator may break into passes to save memory."""

    inputs: Inputs
    # The memory that the next pass holds so far, and what was free before the first.
    held_bytes: int
    free_bytes: int
    # Whether the order of the rows shows in the answer, and whether it comes from an ORDER BY.
    shows_order: bool
    is_sorted: bool

    def columns_at(self, at: int) -> p.Columns:
        """List the columns that must be stored in front of operator number `at`."""

    def run_until(self, at: int, sink: "Sink") -> OutputStream:
        """Run the operators that are left in front of number `at`, and put their rows in `sink`."""

    def resume_at(self, at: int, columns: p.Columns, rows: Iterable[Input], held_bytes: int) -> None:
        """Have the next pass give these rows to operator number `at`."""

    def resume_from(self, at: int, columns: p.Columns, stored: StageResult[p.ReadStage]) -> None:
        """Do as `resume_at`, with all the rows of a result whose first columns are these."""


class Step(Protocol):
    """What operators and sinks have in common."""

    node: p.Node
    # Whether it remembers the results of users' functions, so that a batch can be given to it again.
    replays_calls: bool = False

    def __init__(self, node: p.Node) -> None:
        self.node = node

    def interleaved_calls(self) -> int:
        """Count the calls with state that it makes in one loop over the rows."""
        return 0


class Operator(Step, Protocol):
    """A streaming step, which turns each batch into any number of batches."""

    node: p.Operator
    # Columns that it needs from its pass's source, but that the plan doesn't name.
    hidden_columns: p.Columns = ()

    def start(self, task: Task) -> LocalOperator: ...

    def drops_every_row(self, inputs: Inputs) -> bool:
        """Tell whether no row can pass, so that the source need not be read."""
        return False

    def may_multiply_rows(self, scheduler: Scheduler) -> bool:
        """Tell whether a row may become several, once the operator is loaded."""
        return self.node.multiplies_rows

    def fit(self, pipeline: Breakable, at: int) -> None:
        """Break the pipeline in front of this operator, if what it needs doesn't fit in memory."""
        return

    def load(self, inputs: Inputs) -> tuple["Operator", list[Reservation]]:
        """Return the operator that tasks get, with what it needs of earlier stages held in memory."""
        return self, []

    def input_column(self, column: Column) -> Column | None:
        """Find the input that `column` copies, if rows may be dropped by it without this step noticing."""
        return None

    def source_filter(
        self, operators: Sequence["Operator"], at: int, local: LocalOperator
    ) -> Callable[[Batch], Batch] | None:
        """Make a filter that drops rows which this step would, as soon as they are read."""
        return None


class LocalSink:
    """A sink's part in one task. It hands what it makes to the parent with `Task.emit`."""

    def consume(self, batch: Batch) -> None:
        raise NotImplementedError

    def end_split(self) -> None:
        """Learn that the task has no more rows of its current split."""

    def finish(self) -> None:
        """Learn that the task has no more rows."""


# Runs a sink's repeated stages up to the one with this number, with some of their results given, and
# into this sink in place of its own.
Repeat = Callable[[int, Mapping[int, StageResult[Any]], "Sink | None"], OutputStream]


class Sink(Step, Protocol):
    """The end of a stage's pipelines."""

    node: p.Sink

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        """Make one task's part. `expected_rows` is a guess of how many the task will read from the source."""

    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        """Turn all that the tasks emit into the stage's result. Reading `outputs` is what runs them."""

    def load(self, scheduler: Scheduler, stage: p.Stage) -> "Sink":
        """Return the sink that the next job's tasks get, sized for the memory that is free now."""
        return self

    def iterate(self, scheduler: Scheduler, outputs: OutputStream, repeat: Repeat) -> OutputStream:
        """Follow the outputs of its own pipelines with those of its node's repeated stages."""
        return outputs

    def shows_order(self) -> bool:
        """Tell whether the order of its input shows in its result."""
        return True

    def stores_texts(self) -> bool:
        """Tell whether it copies whole batches that have texts, whose size nothing bounds."""
        return False


# Gives the source, operator or sink that runs a physical node.
Implement = Callable[[p.Node], Any]
