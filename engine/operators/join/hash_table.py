"""A join's build side. Tasks store its rows; then, once their number is known, all workers index them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pelton.execution.chunks import ChunkReader
from pelton.execution.materialize import LocalMaterialize, Materialize
from pelton.execution.protocols import LocalSink
from pelton.execution.reader import Reader
from pelton.execution.rows import Rows, RowsLayout
from pelton.kernels.operators.join.index import Index, IndexShape, JoinIndex
from pelton.kernels.operators.join.keys import JoinKeys, as_words, is_one_word, key_layout
from pelton.kernels.operators.join.ranges import RangeIndex
from pelton.kernels.operators.join.runtime_filter import KeySet
from pelton.kernels.vectors.bounds import bounds_of
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, DictionaryVector, Selection, Vector, nulls
from pelton.memory import mapping as memory
from pelton.memory.mapping import Block
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.pipelines import Build, ReadBuild
from pelton.scheduler.task import Task

Bounds = tuple[int, int]
KeySets = Mapping[int, tuple[KeySet, Block]]

# Small enough that a build of modest size still spreads over the workers.
ROWS_PER_SPLIT = BATCH_ROWS // 2


class BuildChunk(NamedTuple):
    """Stored build rows. `bounds` has the least and greatest value of each integer key that needs them."""

    block: Block
    shape: RowsLayout
    bounds: dict[int, Bounds]
    has_null_key: bool


class BuildRows(Materialize):
    """Stores a build's rows, with what an index must know of their keys."""

    node: Build

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return _LocalBuild(self.node, task)


class _LocalBuild(LocalMaterialize):
    def __init__(self, sink: Build, task: Task) -> None:
        super().__init__(sink.columns, task)
        self._keys = sink.keys
        self._bounded = {0} if is_one_word(sink.keys, sink.nulls_match) else {key for key, _ in sink.filters}

    def consume(self, batch: Batch) -> None:
        stored = Rows.store(self._vectors(batch), batch.rows, self._task)
        keys = [batch.columns[column.id].flat() for column in self._keys]
        bounds = {key: found for key in self._bounded if (found := bounds_of(keys[key]))}
        has_null = any(Selection.where(key.valid, 0, key.rows).rows < key.rows for key in keys if key.valid)
        self._task.emit(BuildChunk(*stored, bounds, has_null), batch.rows, stored.block)


class ProbePass(NamedTuple):
    """One of several passes of the same probe rows, each over some of the build's.

    `flags` has a byte for each probe row, by its number in `numbers`, for what the passes so far have found.
    """

    numbers: Column
    flags: Block
    is_first: bool
    is_last: bool


@frozen
class HashTable:
    """An index of a build's rows, or of some of them. `has_rows` and `has_null_key` are said of them all."""

    sink: Build
    stored: Rows
    shape: IndexShape
    index: Block
    has_rows: bool
    has_null_key: bool
    ranges: Block | None = None
    probe_pass: ProbePass | None = None

    @property
    def splits(self) -> int:
        return -(-self.shape.rows // ROWS_PER_SPLIT)

    def keys_in(self, split: int, task: Task) -> Batch:
        start = split * ROWS_PER_SPLIT
        rows = min(ROWS_PER_SPLIT, self.shape.rows - start)
        return Batch(rows, {key.id: self.vector(key, task).slice(start, rows) for key in self.sink.keys})

    def open_ranges(self, task: Task) -> RangeIndex | None:
        return self.ranges and RangeIndex(self.sink, self.batch(task), task.address(self.ranges))

    def open_index(self, task: Task) -> JoinIndex:
        layout = key_layout(self.sink.keys, self.sink.nulls_match)
        return JoinIndex(self.shape, task.address(self.index), layout, task.address(self.stored.block))

    def has_chains(self, mapping: memory.Mapping) -> bool:
        """Tell the parent whether a key may have several rows."""
        return bool(self.ranges) or bool(Index.view(mapping.address(self.index)).has_chains)

    def vector(self, column: Column, task: Task) -> Vector:
        return self.stored.vector(self.sink.columns.index(column), column.type, task)

    def batch(self, task: Task) -> Batch:
        """Return all the rows as one batch, however many they are."""
        columns = enumerate(self.sink.columns)
        return Batch(self.shape.rows, {c.id: self.stored.vector(at, c.type, task) for at, c in columns})


@frozen
class ClearIndex:
    table: HashTable
    filters: KeySets
    splits: int

    def run(self, task: Task) -> Iterator[None]:
        for split in task.splits():
            self.clear(split, task)
            yield

    def clear(self, split: int, task: Task) -> None:
        self.table.open_index(task).clear(split, self.splits)
        for key_set, block in list(self.filters.values())[split :: self.splits]:
            key_set.clear(task.address(block))


@frozen
class MarkKeys:
    """Marks the keys of a ranked index."""

    table: HashTable

    @property
    def splits(self) -> int:
        return self.table.splits

    def run(self, task: Task) -> Iterator[None]:
        index = self.table.open_index(task)
        for split in task.splits():
            (key,) = self.table.keys_in(split, task).columns.values()
            index.mark(words := as_words(key.flat()), words.valid)
            yield


@frozen
class CountKeys:
    table: HashTable
    splits: int = 1

    def run(self, task: Task) -> Iterator[None]:
        for _ in task.splits():
            self.table.open_index(task).count_marked()
            yield


@frozen
class FillIndex:
    """Inserts the rows. With a single split it `prepares` the index first, which saves jobs."""

    table: HashTable
    filters: KeySets

    @property
    def prepares(self) -> bool:
        return self.splits == 1

    @property
    def splits(self) -> int:
        return self.table.splits

    def run(self, task: Task) -> Iterator[None]:
        table, sink = self.table, self.table.sink
        index, keys = table.open_index(task), JoinKeys(sink.keys, sink.nulls_match)
        for split in task.splits():
            batch = table.keys_in(split, task)
            vectors, usable = keys.of(batch, keep_base=True)
            if self.prepares:
                ClearIndex(table, self.filters, 1).clear(0, task)
                if table.shape.rank_words:
                    index.mark(vectors[0], usable)
                    index.count_marked()
            index.insert(split * ROWS_PER_SPLIT, batch.rows, vectors, usable)
            for key, (key_set, block) in self.filters.items():
                key_set.add(task.address(block), as_words(vectors[key]))
            yield


@dataclass
class FillFilters:
    """Fills the runtime filters of a Grace join. The reader's columns are their keys."""

    reader: ChunkReader
    filters: KeySets

    def __post_init__(self) -> None:
        self.splits = self.reader.splits

    def run(self, task: Task) -> Iterator[None]:
        for split in task.splits():
            keys = self.reader.whole(split, task).columns
            for column, (key_set, block) in zip(self.reader.columns, self.filters.values(), strict=True):
                key_set.add(task.address(block), as_words(keys[column.id].flat()))
            yield


@frozen
class FillRanges:
    table: HashTable
    splits: int = 1

    def run(self, task: Task) -> Iterator[None]:
        for _ in task.splits():
            if ranges := self.table.open_ranges(task):
                yield from ranges.fill()


@dataclass
class BuildReader(Reader):
    source: ReadBuild
    table: HashTable

    def __post_init__(self) -> None:
        self.rows = self.table.shape.rows
        self.splits = self.table.splits

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        source, start = self.source, split * ROWS_PER_SPLIT
        rows = min(ROWS_PER_SPLIT, self.table.shape.rows - start)
        chosen = Selection.where(self.table.open_index(task).matched + start, 0, rows, wanted=source.matched)
        batch = Batch(chosen.rows, {column.id: nulls(column.type, chosen.rows) for column in source.padding})
        for column, position in zip(source.columns, source.positions, strict=True):
            batch.columns[column.id] = DictionaryVector(
                self.table.stored.vector(position, column.type, task).slice(start, rows), chosen
            )
        yield batch
