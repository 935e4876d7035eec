"""The second half of an aggregation: merging the tasks' runs, a range of partitions at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pelton.execution.reader import Reader, spans
from pelton.kernels.functions.aggregate.declare import is_rearranging
from pelton.kernels.operators.aggregate import runs
from pelton.kernels.operators.aggregate.keys import HASH_BYTES
from pelton.kernels.operators.aggregate.sections import Runs, Section
from pelton.kernels.operators.aggregate.states import States
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.vectors.vector import NO_ROWS, Batch, LazyVector, Vector
from pelton.operators.aggregate.partial import StoredRun, add_only_group, open_runs, states_of
from pelton.planner.physical.pipelines import Group, ReadStage
from pelton.scheduler.task import Task

# A merge's table should stay in the CPU's cache, but reads from disk should be long.
_BYTES_PER_MERGE, _BYTES_PER_SPILLED_MERGE = 2 << 20, 8 << 20
# A merge's table, with the smaller ones that it replaced and the rows on their way in, over its input.
_MERGE_FOOTPRINT = 4
_LEAST_ROWS_PER_MERGE = 8192
# So that a few thousand sketches are worth several workers.
_BYTES_AS_COSTLY_AS_A_ROW = 256
EVERY_PARTITION = range(runs.PARTITIONS)


class _Merged(NamedTuple):
    """A merge's table, whose first rows are those of the `known` keys."""

    table: GroupTable
    known: int
    texts: list[object]


_MERGING_NANOSECONDS = 20.0


@dataclass
class GroupsReader(Reader):
    """Merges a range of partitions for each split. Keys in the first `known` runs have been read before."""

    source: ReadStage
    sink: Group
    stored: Sequence[StoredRun]
    known: int
    workers: int
    task_bytes: int
    partitions: range = EVERY_PARTITION

    def __post_init__(self) -> None:
        if all(call.properties.rollup for call in self.sink.aggregates):  # Such states are small.
            self.row_nanoseconds = _MERGING_NANOSECONDS
        size = sum(run.block.size for run in self.stored)
        self.rows = max(sum(run.rows for run in self.stored), size // _BYTES_AS_COSTLY_AS_A_ROW)
        self.definitions = [call.definition for call in self.sink.aggregates if call.definition]
        self._is_spilled = any(run.block.is_on_disk for run in self.stored)
        wanted = _BYTES_PER_SPILLED_MERGE if self._is_spilled else _BYTES_PER_MERGE
        by_size = size // max(min(wanted, self.task_bytes // _MERGE_FOOTPRINT), 1)
        self._row_bytes = size // max(sum(run.rows for run in self.stored), 1) + 1
        shares = min(self.workers, int(self.rows) // _LEAST_ROWS_PER_MERGE) or 1
        self.splits = (
            min(-(-max(by_size, 1) // shares) * shares, len(self.partitions)) if self.sink.keys else 1
        )
        if self.sink.keys and not self.stored:
            self.splits = 0
        self.split_bytes = _MERGE_FOOTPRINT * size // max(self.splits, 1)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        states, section = self._section(split, task)
        owner: object
        # Others may be reading the run, so a state that rearranges itself to finalize needs a copy.
        is_read_only = not any(map(is_rearranging, states.calls))
        if len(self.stored) == 1 and self.stored[0].is_distinct and is_read_only:
            rows, count, _ = owner = section.copy(range(1))
            skipped = 0
        else:
            table, skipped, _ = owner = yield from self._merged(states, section, task)
            rows, count = table.rows, table.count
        for start, length in spans(count - skipped, task):
            place = rows + (skipped + start) * states.layout.stride
            pairs = zip(self.source.columns, self.source.positions, strict=True)
            yield Batch(
                length,
                {
                    c.id: LazyVector(partial(self._column, states, at, place, length, owner))
                    for c, at in pairs
                },
            )

    def merged(self, split: int, task: Task) -> Generator[Batch, None, _Merged]:
        """Merge a split's states, and finalize none."""
        return self._merged(*self._section(split, task), task)

    def _section(self, split: int, task: Task) -> tuple[States, Section]:
        states, stored = task.remembered(self, partial(self._open, task))
        first, end = (len(self.partitions) * bound // self.splits for bound in (split, split + 1))
        return states, Section(stored, self.partitions[first:end])

    def _merged(self, states: States, section: Section, task: Task) -> Generator[Batch, None, _Merged]:
        most_rows = min(task.most_batch_rows, self.task_bytes // _MERGE_FOOTPRINT // self._row_bytes + 1)
        table = GroupTable(states.layout, min(section.before[-1], most_rows) + 1)
        if not self.sink.keys:
            add_only_group(table)
        texts = yield from self._merge(table, states, section, range(self.known), most_rows)
        known = table.count if self.known else 0
        texts += yield from self._merge(
            table, states, section, range(self.known, len(self.stored)), most_rows
        )
        return _Merged(table, known, texts)

    def _column(self, states: States, position: int, rows: int, count: int, owner: object) -> Vector:
        keys = states.layout.keys
        if position < keys.count:
            return keys.unpack(position, rows, states.layout.stride, count, owner)
        if (index := position - keys.count) < len(states.calls):
            return states.finalize(index, rows, count, owner)
        return states.field(*self.sink.fields[index - len(states.calls)], rows, count, owner)

    def _open(self, task: Task) -> tuple[States, Runs]:
        states = states_of(self.sink)
        return states, open_runs([run.block for run in self.stored], states.layout, task)

    def _merge(
        self, table: GroupTable, states: States, section: Section, which: range, most_rows: int
    ) -> Generator[Batch, None, list[object]]:
        """Merge some runs into `table`, and return what holds its texts, but for those left in the runs."""
        stride, texts = states.layout.stride, []
        for step in section.steps(which, most_rows):
            others, count, heap = section.copy(step)
            groups = table.find(others + HASH_BYTES, stride, others, stride, count)
            texts.append(states.merge(table, groups, others))
            if self._is_spilled:
                table.adopt_texts(groups)
                texts.clear()
            del others, heap, groups
            yield NO_ROWS
        return texts
