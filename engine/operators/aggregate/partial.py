"""The first half of an aggregation: each task turns its rows into runs, reduced as far as that pays."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pelton.execution.protocols import LocalSink
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import comparable
from pelton.kernels.operators.aggregate import runs
from pelton.kernels.operators.aggregate.codes import RecentRepeats
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.known import KnownGroups
from pelton.kernels.operators.aggregate.sections import Runs
from pelton.kernels.operators.aggregate.sketch import KeySketch
from pelton.kernels.operators.aggregate.states import States, Updater
from pelton.kernels.operators.aggregate.strategy import Mode, Policy, Strategy
from pelton.kernels.operators.aggregate.table import GroupTable, RowShape
from pelton.kernels.vectors.buffers import zeros
from pelton.kernels.vectors.vector import AnyVector, Batch, DictionaryVector, Selection
from pelton.memory.mapping import Block
from pelton.planner.logical.expressions import AggregateCall
from pelton.planner.physical.pipelines import Aggregation, Group
from pelton.scheduler.task import Task

# Wide keys are packed a slice of a batch at a time, which stays in the CPU's cache until it is looked up.
_MOST_PACKED_WORDS = 1 << 20
# Of a task's working memory, the most that remembers groups by their codes.
_KNOWN_SHARE = 1 / 16


class StoredRun(NamedTuple):
    block: Block
    rows: int
    is_distinct: bool
    part: int


def open_runs(blocks: Sequence[Block], layout: RowShape, task: Task) -> Runs:
    places = [~block.offset if block.is_on_disk else task.address(block) for block in blocks]
    return Runs(places, layout, task.spill_file() if min(places, default=0) < 0 else None)


def states_of(sink: Group) -> States:
    return States(GroupKeys([comparable(key).type for key in sink.keys], sink.nullable), sink.aggregates)


def follows_source_order(call: AggregateCall) -> bool:
    """Tell whether splits must be merged in order. A user's aggregate and any_value aren't promised one."""
    return call.properties.depends_on_order and not call.properties.accepts_any_order


def add_only_group(table: GroupTable) -> None:
    table.find(zeros(8), 0, zeros(8), 0, 1)


def emit_run(table: GroupTable, first: int, part: int, task: Task) -> int:
    """Hand over the table's rows from `first` on, and return the run's address."""
    layout, count = table.layout, table.count - first
    rows = table.rows + first * layout.stride
    block = task.output_block(runs.run_bytes(layout, rows, count))
    runs.write_run(layout, rows, count, task.address(block))
    task.emit(StoredRun(block, count, table.is_distinct, part), count, block)
    task.stats.record(exchanged_bytes=block.size)
    return task.address(block)


class LocalAggregate(LocalSink):
    def __init__(
        self, sink: Aggregation, policy: Policy, expected_rows: float, task: Task, eager: bool
    ) -> None:
        def work_left() -> float:
            return expected_rows / task.step_rows[0] - 1

        self._parts = [
            _FromStates(group, part, task)
            if group.takes_states
            else _Grouped(group, part, Strategy(policy, work_left), task, eager=eager)
            if group.keys
            else _Ungrouped(group, part, task)
            for part, group in enumerate(sink.parts)
        ]
        # Runs are merged in the order of their splits, so these end a run with each.
        self._in_order = [
            part
            for part, group in zip(self._parts, sink.parts, strict=True)
            if any(map(follows_source_order, group.aggregates))
        ]

    def consume(self, batch: Batch) -> None:
        for part in self._parts:
            part.consume(batch)

    def end_split(self) -> None:
        for part in self._in_order:
            part.end_split()

    def finish(self) -> None:
        for part in self._parts:
            part.finish()


class _Ungrouped(LocalSink):
    """With no keys there is one group, and nothing to decide."""

    def __init__(self, sink: Group, part: int, task: Task) -> None:
        states, self._part, self._task = states_of(sink), part, task
        self._updater, self._table = Updater(states, grouped=False), GroupTable(states.layout)
        add_only_group(self._table)

    def consume(self, batch: Batch) -> None:
        only = Selection(zeros(4), 1)
        texts = self._updater.update(batch, self._table, only)
        self._table.adopt_texts(only)
        del texts

    def end_split(self) -> None:
        emit_run(self._table, 0, self._part, self._task)
        self._table.clear()
        add_only_group(self._table)

    def finish(self) -> None:
        emit_run(self._table, 0, self._part, self._task)


class _FromStates(LocalSink):
    """Stored states become runs as they are, a batch at a time, so the merge takes them in their order."""

    def __init__(self, sink: Group, part: int, task: Task) -> None:
        states, self._part, self._task = states_of(sink), part, task
        self._keys = Projection([comparable(key) for key in sink.keys])
        self._updater, self._table = Updater(states, grouped=True), GroupTable(states.layout)

    def consume(self, batch: Batch) -> None:
        table, keys = self._table, [key.flat() for key in self._keys(batch)]
        packed, hashes = (
            table.layout.keys.pack(keys, batch.rows) if keys else (zeros(8), zeros(8 * batch.rows))
        )
        texts = self._updater.update(batch, table, table.append(packed, hashes, batch.rows))
        emit_run(table, 0, self._part, self._task)
        del texts
        table.clear()


class _Grouped(LocalSink):
    """Aggregates by key. If `eager`, it has no states, and hands over each batch's new keys at once."""

    def __init__(self, sink: Group, part: int, strategy: Strategy, task: Task, *, eager: bool) -> None:
        assert not (eager and sink.aggregates)
        states, self._part = states_of(sink), part
        self._keys = Projection([comparable(key) for key in sink.keys])
        self._updater, self._table = Updater(states, grouped=True), GroupTable(states.layout)
        self._strategy, self._task, self._is_eager = strategy, task, eager
        self._sketch: KeySketch | None = None
        self._known, self._repeats = KnownGroups(int(task.share * _KNOWN_SHARE)), RecentRepeats()
        self._handed_over = 0
        task.histories[part] = strategy.history

    def consume(self, batch: Batch) -> None:
        most_rows = _MOST_PACKED_WORDS // max(self._table.layout.keys.words, 1) + 1
        while (rows := min(self._strategy.rows_at_once(), most_rows)) < batch.rows:
            head, batch = batch.split(int(rows))
            self._add(head)
        self._add(batch)

    def end_split(self) -> None:
        if self._table.count:
            self._empty()

    def finish(self) -> None:
        self._hand_over()

    def _add(self, batch: Batch) -> None:
        table, strategy, keys = self._table, self._strategy, self._keys(batch)
        before, is_skipping = table.count, strategy.mode is Mode.SKIPPING
        # These hold the new keys' texts until the table has adopted them.
        held: list[object] = []
        find = partial(self._groups_of, keys, held)
        groups = None if is_skipping else self._known(keys, batch.rows, find)
        if groups is None:
            repeats = None if is_skipping else self._repeats(keys, batch.rows)
            groups = repeats.spread(find(repeats.firsts)) if repeats else find(None)
        texts = self._updater.update(batch, table, groups)
        # Texts that go straight into a run are copied only once.
        if not (is_skipping and strategy.fills_a_run(table)):
            table.adopt_texts(groups)
        flushes = strategy.history.flushes
        if strategy.should_emit(table, batch.rows, table.count - before, is_by_codes=self._known.is_lasting):
            self._empty()
        elif self._is_eager:
            self._hand_over()
        del texts
        self._task.stats.record(
            partial_aggregation_flushes=strategy.history.flushes - flushes,
            partial_aggregation_skipped=is_skipping or strategy.mode is Mode.SKIPPING,
        )

    def _groups_of(self, keys: Sequence[AnyVector], held: list[object], only: Selection | None) -> Selection:
        """Find the groups of `only` some rows, or of all."""
        vectors = [(DictionaryVector(key, only) if only else key).flat() for key in keys]
        table, layout, rows = self._table, self._table.layout.keys, vectors[0].rows
        held += vectors
        packed, hashes = layout.pack(vectors, rows)
        if self._strategy.mode is Mode.SKIPPING:
            return table.append(packed, hashes, rows)
        return table.find(packed, 8 * layout.words, hashes, 8, rows)

    def _hand_over(self) -> int | None:
        first, self._handed_over = self._handed_over, self._table.count
        self._strategy.history.emitted += self._table.count - first
        return emit_run(self._table, first, self._part, self._task) if first < self._table.count else None

    def _empty(self) -> None:
        table, strategy, run = self._table, self._strategy, self._hand_over()
        was_passed, group_bytes = not table.is_distinct, table.bytes_in_use / table.count
        table.clear()
        self._known.forget()
        self._handed_over = 0
        if run and strategy.is_adaptive:
            self._sketch = self._sketch or KeySketch()
            strategy.emptied(
                self._sketch.observe(run, table.layout.stride), group_bytes, was_passed=was_passed
            )
