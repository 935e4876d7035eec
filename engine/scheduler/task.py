"""What a job sees of the worker that runs it, and what it reports to the parent."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

from pelton.common.meter import Meter
from pelton.common.stats import Tally
from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, Record
from pelton.kernels.compiler.primitives import atomic_add
from pelton.kernels.operators.aggregate.strategy import History
from pelton.kernels.vectors.buffers import aligned
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.mapping import Block, Mapping
from pelton.platform import resources

Value = TypeVar("Value")

FIRST_SLAB_BYTES = 256 << 10
_UNREPORTED_SHARE = 1 / 4


class Job(Protocol):
    """Work that several tasks share by claiming its splits. It travels to workers by pickle."""

    @property
    def splits(self) -> int: ...

    def run(self, task: "Task") -> Iterator[object]:
        """Run one task, yielding wherever it can pause. A task never waits: it frees its worker instead."""


class Control(Record):
    """What a job's tasks share in memory. Its limit's counter follows it.

    They take splits up to `end_split` by an atomic add. `stop` is only ever set: by the parent, or by the
    task that fires the counter.

    `takes_turns` is set once short slices are wanted, and `has_workers` once a worker process has begun.
    `split_nanoseconds` is how long the latest split took, in a job that may gain tasks.

    The add both acquires and releases. The others are plain words on ARM too: they vouch for no other memory,
    and seeing one late only costs time. All else passes between the parent and a task through a pipe or a
    lock, which orders it.
    """

    next_split: int
    end_split: int
    stop: int
    takes_turns: int
    has_workers: int
    split_nanoseconds: int


class Parent(Protocol):
    """What a task may ask for."""

    def reserve(self, size: int, is_scratch: bool) -> Block:
        """Reserve working memory, or else memory for output."""

    def give_back(self, blocks: list[Block]) -> None:
        """Return working memory that the task is done with."""

    def spill_file(self) -> int:
        """Return the descriptor of the file that the job's blocks on disk are in."""


class Start(NamedTuple):
    """All that a task begins with. `scratch` is its first slab, if any, and later ones grow to `slab_bytes`.

    `share` is the working memory that it should keep to. A task that `stands_in` claims splits only until a
    worker process has begun.
    """

    job: Job
    control: Block
    scratch: Block | None
    slab_bytes: int
    share: int
    cache_directory: str
    fusion: str
    time_zone: str = ""
    stands_in: bool = False
    times_splits: bool = False


class Morsel(NamedTuple):
    """A split that the parent deals to a task, which then claims none itself."""

    split: int
    contents: Any


class Emitted(NamedTuple):
    split: int
    rows: int
    block: Block
    value: Any


class Report(NamedTuple):
    """What a task did since it last paused. It keeps only the `open_slab` of its output memory."""

    emitted: list[Emitted]
    finished_splits: list[int]
    split: int
    open_slab: int | None
    stats: Tally
    step_rows: list[int]
    step_seconds: list[float]
    histories: dict[int, History]
    rejects: list[Any]
    is_done: bool
    error: BaseException | None


class Task:
    def __init__(self, start: Start, mapping: Mapping, parent: Parent) -> None:
        self.address = mapping.address
        self.stats = Tally()
        self.step_rows: list[int] = []
        # It runs for the step that has the thread. The last is the sink, which has no `step_rows`.
        self.meter = Meter[int]()
        self.histories: dict[int, History] = {}
        self.batch_rows = self.most_batch_rows = BATCH_ROWS
        self.wants_pause = self.has_ended = False
        self._control_address = mapping.address(start.control)
        self.control = Control.view(self._control_address)
        self.counter_address = self._control_address + Control.size
        self.stop_address = self._control_address + Control.offset_of("stop")
        self.split, self._stands_in, self._times_splits = -1, start.stands_in, start.times_splits
        self.morsel: Morsel | None = None
        self._reserve, self._slab_bytes, self.share = parent.reserve, start.slab_bytes, start.share
        self.spill_file = parent.spill_file
        self._output: Block | None = None
        self._output_used = self._unreported_bytes = 0
        self._emitted: list[Emitted] = []
        self._finished: list[int] = []
        self._rejects: list[Any] = []
        self.rejects_kept = 0
        self._remembered: dict[int, Any] = {}

    def splits(self) -> Iterator[int]:
        """Claims splits, in order, until none is left."""
        while (split := _claim(self._control_address)) < self.control.end_split:
            self.split, started = split, self._times_splits and _own_clock()
            yield split
            if started:
                self.control.split_nanoseconds = _own_clock() - started
            self._finished.append(split)
            if self._stands_in and self.control.has_workers:
                return

    def dealt_splits(self) -> Iterator[int | None]:
        """Yield the splits of its morsels. At each None the job must yield, to be given the next if any."""
        while self.morsel:
            self.split = self.morsel.split
            yield self.split
            self._finished.append(self.split)
            self.wants_pause = True
            yield None

    def remembered(self, owner: object, make: Callable[[], Value]) -> Value:
        """Call `make` once for each task and owner, since the job itself may be shared between threads."""
        if id(owner) not in self._remembered:
            self._remembered[id(owner)] = make()
        value: Value = self._remembered[id(owner)]
        return value

    def emit(self, value: Any, rows: int, block: Block) -> None:
        """Hand the parent `value`, which lives in `block`. It can't be spilled before it is reported."""
        self._emitted.append(Emitted(self.split, rows, block, value))
        self._unreported_bytes += block.size
        self.wants_pause |= self._unreported_bytes >= self.share * _UNREPORTED_SHARE

    def reject(self, rows: int, faults: list[Any]) -> None:
        """Count rows of a file that are left out, and tell the parent of some."""
        self.stats.record(rows_rejected=rows)
        self._rejects += faults
        self.rejects_kept += len(faults)

    def output_block(self, size: int, *, alone: bool = False) -> Block:
        """Get memory that outlives the task once it is emitted. If `alone`, it has its own reservation."""
        size, slab = aligned(size), self._output
        if alone or size > self._slab_bytes // 4:
            return self._reserve(size, False).part(0, size)
        if slab is None or self._output_used + size > slab.size:
            slab = self._output = self._reserve(next_slab_bytes(slab, size, self._slab_bytes), False)
            self._output_used = 0
        self._output_used += size
        return slab.part(self._output_used - size, size)

    def report(self, *, is_done: bool, error: BaseException | None = None) -> Report:
        slab = self._output and self._output.reservation
        report = Report(
            self._emitted,
            self._finished,
            self.split,
            slab,
            Tally(self.stats),
            self.step_rows[:],
            [self.meter.seconds[step] for step in range(len(self.step_rows) + 1)] if self.step_rows else [],
            self.histories,
            self._rejects,
            is_done,
            error,
        )
        self._emitted, self._finished, self._rejects, self.wants_pause = [], [], [], False
        self._unreported_bytes = 0
        self.stats.clear()
        return report


def _own_clock() -> int:
    """Tell the time, less what went on waiting for a CPU, which more tasks would only add to."""
    return time.monotonic_ns() - resources.nanoseconds_kept_waiting()


def next_slab_bytes(last: Block | None, size: int, most: int) -> int:
    """Size the next slab. Slabs grow fourfold, and have room for `size` twice."""
    return min(max(4 * last.size if last else FIRST_SLAB_BYTES, 2 * size), most)


@kernel
def _claim(next_split: I64) -> int:
    return atomic_add(next_split, 1)
