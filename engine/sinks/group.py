"""Aggregation. Each task fills a small table and emits it as runs; readers merge those by partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pelton.executors.task import Task
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.grouping import runs
from pelton.kernels.grouping.codes import CodedKeys
from pelton.kernels.grouping.states import States, Updater
from pelton.kernels.grouping.table import HASH_BYTES, GroupTable
from pelton.kernels.keys import KeyLayout, comparable
from pelton.kernels.vectors.buffers import zeros
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, Deferred, Selection, Taken, Vector
from pelton.memory.mapping import Block
from pelton.planner.physical.pipelines import Group, ReadStage
from pelton.sinks.collect import Consumer
from pelton.sources.reader import Reader, spans

# A merge's table should stay in the CPU's cache.
_BYTES_PER_MERGE = 2 << 20
_LEAST_ROWS_PER_MERGE = 8192


def _states(sink: Group) -> States:
    return States(KeyLayout([comparable(key).type for key in sink.keys], sink.nullable), sink.aggregates)


def _only_group(table: GroupTable) -> None:
    table.find(zeros(8), 0, zeros(8), 0, 1)


class Grouping(Consumer):
    def __init__(self, sink: Group, max_table_bytes: int, task: Task) -> None:
        self._is_grouped, self._max_table_bytes, self._task = bool(sink.keys), max_table_bytes, task
        states = _states(sink)
        self._keys = Projection([comparable(key) for key in sink.keys])
        self._updater = Updater(states, grouped=self._is_grouped)
        self._table = GroupTable(states.layout)
        if not self._is_grouped:
            _only_group(self._table)

    def consume(self, batch: Batch) -> None:
        if not self._is_grouped:
            self._updater.update(batch, self._table, Selection(zeros(4), 1))
            return
        keys = self._keys(batch)
        if coded := CodedKeys.of(keys, batch.rows):
            keys = [Taken(key, coded.firsts) for key in keys]
        vectors = [key.flat() for key in keys]
        layout, rows = self._table.layout.keys, vectors[0].rows
        packed = layout.pack(vectors, rows)
        groups = self._table.find(packed, 8 * layout.words, layout.hashes(packed, rows), 8, rows)
        self._updater.update(batch, self._table, coded.spread(groups) if coded else groups)
        if 0 < self._max_table_bytes < self._table.bytes_in_use:
            self.finish()
            self._table.clear()
            self._task.stats.record(partial_aggregation_flushes=1)

    def finish(self) -> None:
        if self._table.count:
            block = self._task.output_block(runs.run_bytes(self._table))
            runs.write_run(self._table, self._task.address(block))
            self._task.emit(block, self._table.count, block)
            self._task.stats.record(exchanged_bytes=block.size)


@dataclass
class GroupsReader(Reader):
    """Each split is a range of partitions."""

    source: ReadStage
    sink: Group
    blocks: Sequence[Block]
    rows: float
    workers: int

    def __post_init__(self) -> None:
        by_size = sum(block.size for block in self.blocks) // _BYTES_PER_MERGE
        shares = min(self.workers, int(self.rows) // _LEAST_ROWS_PER_MERGE) or 1
        self.splits = min(-(-max(by_size, 1) // shares) * shares, runs.PARTITIONS) if self.sink.keys else 1

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        states, stored = task.remembered(self, partial(self._open, task))
        first, end = (runs.PARTITIONS * bound // self.splits for bound in (split, split + 1))
        everything = range(len(self.blocks))
        count = stored.rows_in(first, end, everything)
        if len(self.blocks) == 1:
            rows = stored.copy(first, end, everything, count)
        else:
            table = GroupTable(states.layout, min(count + 1, BATCH_ROWS))
            if not self.sink.keys:
                _only_group(table)
            step = max(len(everything) * BATCH_ROWS // max(count, 1), 1)
            for start in everything[::step]:
                _merge(table, states, stored, first, end, everything[start : start + step])
                yield Batch(0, {})
            rows, count = table.rows, table.count
        for start, length in spans(count, task):
            place = rows + start * states.layout.stride
            pairs = zip(self.source.columns, self.source.positions, strict=True)
            yield Batch(
                length, {c.id: Deferred(partial(_column, states, at, place, length, rows)) for c, at in pairs}
            )

    def _open(self, task: Task) -> tuple[States, runs.Runs]:
        states = _states(self.sink)
        return states, runs.Runs([task.address(block) for block in self.blocks], states.layout)


def _merge(table: GroupTable, states: States, stored: runs.Runs, first: int, end: int, which: range) -> None:
    # Texts stay in the runs, which outlive this stage.
    count, stride = stored.rows_in(first, end, which), states.layout.stride
    others = stored.copy(first, end, which, count)
    states.merge(table, table.find(others + HASH_BYTES, stride, others, stride, count), others)


def _column(states: States, position: int, rows: int, count: int, owner: object) -> Vector:
    keys = states.layout.keys
    if position < len(keys.types):
        return keys.unpack(position, rows + HASH_BYTES, states.layout.stride, count, owner)
    return states.finalize(position - len(keys.types), rows, count, owner)
