"""A join's build side. Tasks store its rows; then, once their number is known, all workers index them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pelton.execution.materialize import CollectedReader, Collecting
from pelton.execution.rows import Rows, Shape
from pelton.io.table import Reader
from pelton.kernels.operators.join.index import IndexShape, JoinIndex
from pelton.kernels.operators.join.keys import JoinKeys, as_words, is_one_word, key_layout
from pelton.kernels.operators.join.ranges import RangeIndex
from pelton.kernels.operators.join.runtime_filter import KeySet, bounds_of
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, DictionaryVector, Selection, Vector, nulls
from pelton.memory.mapping import Block
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.pipelines import Build, ReadBuild
from pelton.scheduler.task import Task

Bounds = tuple[int, int]
Filters = Mapping[int, tuple[KeySet, Block]]

# Small enough that a build of modest size still spreads over the workers.
ROWS_PER_SPLIT = BATCH_ROWS // 2


class BuildChunk(NamedTuple):
    """`bounds` has the least and greatest value of the integer keys that need them, where there are any."""

    block: Block
    shape: Shape
    bounds: dict[int, Bounds]
    has_null_key: bool


class Building(Collecting):
    def __init__(self, sink: Build, task: Task) -> None:
        super().__init__(sink.columns, task)
        self._keys = sink.keys
        self._bounded = {0} if is_one_word(sink.keys, sink.nulls_match) else {key for key, _ in sink.filters}

    def consume(self, batch: Batch) -> None:
        stored = Rows.store(self._vectors(batch), batch.rows, self._task)
        keys = [batch.columns[column.id].flat() for column in self._keys]
        bounds = {key: found for key in self._bounded if (found := bounds_of(as_words(keys[key])))}
        has_null = any(Selection.where(key.valid, 0, key.rows).rows < key.rows for key in keys if key.valid)
        self._task.emit(BuildChunk(*stored, bounds, has_null), batch.rows, stored.block)


class Turn(NamedTuple):
    """One of several passes of the same probe rows, each over some of the build's.

    `flags` has a byte for each probe row, by its number in `numbers`, for what the passes so far have found.
    """

    numbers: Column
    flags: Block
    is_first: bool
    is_last: bool


@frozen
class Built:
    """An index of a build's rows, or of some of them. `has_rows` and `has_null_key` are said of them all."""

    sink: Build
    stored: Rows
    shape: IndexShape
    index: Block
    has_rows: bool
    has_null_key: bool
    ranges: Block | None = None
    turn: Turn | None = None

    def open_ranges(self, task: Task) -> RangeIndex | None:
        return self.ranges and RangeIndex(self.sink, self.shape.rows, task.address(self.ranges))

    def open_index(self, task: Task) -> JoinIndex:
        layout = key_layout(self.sink.keys, self.sink.nulls_match)
        return JoinIndex(self.shape, task.address(self.index), layout, task.address(self.stored.block))

    def vector(self, column: Column, task: Task) -> Vector:
        return self.stored.vector(self.sink.columns.index(column), column.type, task)

    def batch(self, task: Task) -> Batch:
        """All the rows, however many."""
        columns = enumerate(self.sink.columns)
        return Batch(self.shape.rows, {c.id: self.stored.vector(at, c.type, task) for at, c in columns})


@frozen
class ClearIndex:
    built: Built
    filters: Filters
    splits: int

    def run(self, task: Task) -> Iterator[None]:
        for split in task.splits():
            self.clear(split, task)
            yield

    def clear(self, split: int, task: Task) -> None:
        self.built.open_index(task).clear(split, self.splits)
        for key_set, block in list(self.filters.values())[split :: self.splits]:
            key_set.clear(task.address(block))


@frozen
class FillIndex:
    """One that has a single split `clears` the index first, which saves a job."""

    built: Built
    filters: Filters
    clears: bool

    @property
    def splits(self) -> int:
        return -(-self.built.shape.rows // ROWS_PER_SPLIT)

    def run(self, task: Task) -> Iterator[None]:
        built, sink = self.built, self.built.sink
        index, keys = built.open_index(task), JoinKeys(sink.keys, sink.nulls_match)
        for split in task.splits():
            if self.clears:
                ClearIndex(built, self.filters, 1).clear(0, task)
            start = split * ROWS_PER_SPLIT
            rows = min(ROWS_PER_SPLIT, built.shape.rows - start)
            vectors = {column.id: built.vector(column, task).slice(start, rows) for column in sink.keys}
            index.insert(start, rows, *keys.of(Batch(rows, dict(vectors)), keep_base=True))
            for key, (key_set, block) in self.filters.items():
                key_set.add(task.address(block), as_words(vectors[sink.keys[key].id]))
            yield


@dataclass
class FillFilters:
    """For a build that is never indexed as a whole. The reader's columns are the filters' keys."""

    reader: CollectedReader
    filters: Filters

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
    built: Built
    splits: int = 1

    def run(self, task: Task) -> Iterator[None]:
        for _ in task.splits():
            if ranges := self.built.open_ranges(task):
                yield from ranges.fill(self.built.batch(task))


@dataclass
class BuildReader(Reader):
    source: ReadBuild
    built: Built

    def __post_init__(self) -> None:
        self.rows = self.built.shape.rows
        self.splits = -(-self.built.shape.rows // ROWS_PER_SPLIT)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        source, start = self.source, split * ROWS_PER_SPLIT
        rows = min(ROWS_PER_SPLIT, self.built.shape.rows - start)
        chosen = Selection.where(self.built.open_index(task).matched + start, 0, rows, wanted=source.matched)
        batch = Batch(chosen.rows, {column.id: nulls(column.type, chosen.rows) for column in source.padding})
        for column, position in zip(source.columns, source.positions, strict=True):
            batch.columns[column.id] = DictionaryVector(
                self.built.stored.vector(position, column.type, task).slice(start, rows), chosen
            )
        yield batch
