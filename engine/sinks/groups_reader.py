"""The second half of an aggregation: merging the tasks' runs, a range of partitions at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pelton.executors.task import Task
from pelton.kernels.aggregates.declare import is_rearranging
from pelton.kernels.grouping import runs
from pelton.kernels.grouping.keys import HASH_BYTES
from pelton.kernels.grouping.states import States
from pelton.kernels.grouping.table import GroupTable
from pelton.kernels.vectors.vector import BATCH_ROWS, NO_ROWS, Batch, Deferred, Vector
from pelton.planner.physical.pipelines import Group, ReadStage
from pelton.sinks.group import StoredRun, add_only_group, states_of
from pelton.sources.reader import Reader, spans

# A merge's table should stay in the CPU's cache.
_BYTES_PER_MERGE = 2 << 20
_LEAST_ROWS_PER_MERGE = 8192
# So that a few thousand sketches are worth several workers.
_BYTES_AS_COSTLY_AS_A_ROW = 256


@dataclass
class GroupsReader(Reader):
    """Each split is a range of partitions. Keys in the first `known` runs are left out, as already read."""

    source: ReadStage
    sink: Group
    stored: Sequence[StoredRun]
    known: int
    workers: int

    def __post_init__(self) -> None:
        size = sum(run.block.size for run in self.stored)
        self.rows = max(sum(run.rows for run in self.stored), size // _BYTES_AS_COSTLY_AS_A_ROW)
        self.definitions = [call.definition for call in self.sink.aggregates if call.definition]
        by_size = size // _BYTES_PER_MERGE
        shares = min(self.workers, int(self.rows) // _LEAST_ROWS_PER_MERGE) or 1
        self.splits = min(-(-max(by_size, 1) // shares) * shares, runs.PARTITIONS) if self.sink.keys else 1
        if self.sink.keys and not self.stored:
            self.splits = 0

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        states, stored = task.remembered(self, partial(self._open, task))
        first, end = (runs.PARTITIONS * bound // self.splits for bound in (split, split + 1))
        everything, skipped = range(len(self.stored)), 0
        count = stored.rows_in(first, end, everything)
        owner: object
        # Others may be reading the run, so a state that rearranges itself to finalize needs a copy.
        is_read_only = not any(map(is_rearranging, states.calls))
        if len(self.stored) == 1 and self.stored[0].is_distinct and is_read_only:
            owner = rows = stored.copy(first, end, everything, count)
        else:
            table = GroupTable(states.layout, min(count + 1, BATCH_ROWS))
            if not self.sink.keys:
                add_only_group(table)
            step = max(len(everything) * BATCH_ROWS // max(count, 1), 1)
            for part in (everything[: self.known], everything[self.known :]):
                skipped = table.count if self.known else 0
                for start in range(0, len(part), step):
                    _merge(table, states, stored, first, end, part[start : start + step])
                    yield NO_ROWS
            rows, count, owner = table.rows, table.count, table
        for start, length in spans(count - skipped, task):
            place = rows + (skipped + start) * states.layout.stride
            pairs = zip(self.source.columns, self.source.positions, strict=True)
            yield Batch(
                length,
                {c.id: Deferred(partial(self._column, states, at, place, length, owner)) for c, at in pairs},
            )

    def _column(self, states: States, position: int, rows: int, count: int, owner: object) -> Vector:
        keys = states.layout.keys
        if position < keys.count:
            return keys.unpack(position, rows, states.layout.stride, count, owner)
        if (index := position - keys.count) < len(states.calls):
            return states.finalize(index, rows, count, owner)
        return states.field(*self.sink.fields[index - len(states.calls)], rows, count, owner)

    def _open(self, task: Task) -> tuple[States, runs.Runs]:
        states = states_of(self.sink)
        return states, runs.Runs([task.address(run.block) for run in self.stored], states.layout)


def _merge(table: GroupTable, states: States, stored: runs.Runs, first: int, end: int, which: range) -> None:
    # Texts stay in the runs, which outlive this stage.
    count, stride = stored.rows_in(first, end, which), states.layout.stride
    others = stored.copy(first, end, which, count)
    states.merge(table, table.find(others + HASH_BYTES, stride, others, stride, count), others)
