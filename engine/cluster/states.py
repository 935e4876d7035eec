"""Partial states on their way between tasks. Each run travels whole, as the one binary value of a batch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pelton.cluster.outcomes import Outcome
from pelton.execution.protocols import StageResult
from pelton.execution.reader import Reading
from pelton.kernels.operators.aggregate import runs
from pelton.kernels.operators.aggregate.sections import Runs, Section
from pelton.kernels.vectors.buffers import PADDING, Buffer, allocator
from pelton.memory.mapping import IN_PROCESS, Block
from pelton.memory.reservation import Reservation
from pelton.operators.aggregate.merge import EVERY_PARTITION, GroupsReader
from pelton.operators.aggregate.partial import StoredRun, emit_run, states_of
from pelton.planner.common.frozen import frozen
from pelton.planner.physical import pipelines as p
from pelton.scheduler.host import as_pelton_error
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task
from pelton.scheduler.task_group import TaskGroup

# Runs are cut this much at a time, so that a task's share isn't mostly its header.
_BYTES_CUT_PER_TASK, _MOST_BYTES_CUT = 1 << 20, 32 << 20


def partitions_for(task: int, tasks: int) -> range:
    return range(runs.PARTITIONS * task // tasks, runs.PARTITIONS * (task + 1) // tasks)


def divided(outputs: Iterable[Output], sink: p.Aggregation, tasks: int) -> dict[int, list[pa.RecordBatch]]:
    """Divide runs by the task that they are for. States of one key stay in their order."""
    batches: defaultdict[int, list[pa.RecordBatch]] = defaultdict(list)
    held: defaultdict[int, list[Output]] = defaultdict(list)

    def cut(part: int) -> None:
        layout, own = states_of(sink.parts[part]).layout, held.pop(part)
        places = [output.address for output in own]
        for task in range(tasks):
            rows = Section(Runs(places, layout, None), partitions_for(task, tasks)).copy(range(len(own)))
            if rows.total:
                run = pa.allocate_buffer(runs.run_bytes(layout, rows.rows, rows.total))
                runs.write_run(layout, rows.rows, rows.total, run.address)
                batches[task].append(_batch(run, rows.total, part))

    token = allocator.set(_allocate)
    try:
        for output in outputs:
            own = held[output.value.part]
            own.append(output)
            if sum(each.bytes for each in own) >= min(_BYTES_CUT_PER_TASK * tasks, _MOST_BYTES_CUT):
                cut(output.value.part)
        for part in list(held):
            cut(part)
    finally:
        allocator.reset(token)
    return batches


def _allocate(size: int) -> int:
    """Allocate from Arrow's pool, which reuses its pages, and leaves them as they are."""
    memory = pa.allocate_buffer(size + PADDING)
    buffer = Buffer(memory.address)
    buffer.give_back = lambda: memory
    return buffer


def _batch(run: pa.Buffer, rows: int, part: int) -> pa.RecordBatch:
    offsets = pa.array([0, run.size], pa.int64()).buffers()[1]
    value = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, run])
    return pa.record_batch({"part": [part], "rows": [rows], "run": value})


class _Held(Reservation):
    def __init__(self, run: pa.Buffer) -> None:
        super().__init__(Block(IN_PROCESS, 0, run.address, run.address, run.size), run.address)
        self._run = run


@dataclass
class ReceivedStates(StageResult[p.ReadStage]):
    arrivals: Callable[[], Iterable[Sequence[Outcome]]]
    sink: p.Aggregation
    scheduler: Scheduler
    partitions: range = EVERY_PARTITION

    def readings(self, source: p.ReadStage) -> Iterator[Reading]:
        yield self._reading(source, source.part)

    def merged(self) -> Iterator[Output]:
        """Merge the states into runs again, and finalize none."""
        for part in range(len(self.sink.parts)):
            reader, reservations = self._reading(p.ReadStage(0, (), ()), part)
            runners = self.scheduler.runners(reader.splits, reader.rows)
            for outputs in TaskGroup(
                self.scheduler, _MergeOnly(reader, part), runners, reservations
            ).stream():
                yield from outputs

    def _reading(self, source: p.ReadStage, part: int) -> tuple[GroupsReader, list[Reservation]]:
        stored, reservations, scheduler = [], list[Reservation](), self.scheduler
        for outcome in (outcome for outcomes in self.arrivals() for outcome in outcomes):
            if outcome.error:
                raise as_pelton_error(outcome.error)
            for batch in outcome.batches:
                if batch["part"][0].as_py() == part:
                    reservations.append(_Held(batch["run"].buffers()[2]))
                    stored.append(StoredRun(reservations[-1].block, batch["rows"][0].as_py(), False, part))
        room = scheduler.settings.workers, scheduler.task_bytes()
        reader = GroupsReader(source, self.sink.parts[part], stored, 0, *room, self.partitions)
        reader.is_local = True
        return reader, reservations


@frozen
class _MergeOnly:
    reader: GroupsReader
    part: int

    @property
    def splits(self) -> int:
        return self.reader.splits

    def run(self, task: Task) -> Iterator[object]:
        for split in task.splits():
            merged = yield from self.reader.merged(split, task)
            if merged.table.count:
                emit_run(merged.table, 0, self.part, task)
