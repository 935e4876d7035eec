"""Which partition a row belongs in: by a join's keys, or by its place among a sort's."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pelton.execution.chunks import ChunkReader
from pelton.execution.rows import Rows
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.keys.sorter import Sorter, sorted_by
from pelton.kernels.operators.aggregate import partitioning
from pelton.kernels.operators.aggregate.runs import PARTITIONS
from pelton.kernels.operators.join.keys import JoinKeys, key_layout
from pelton.kernels.vectors.buffers import allocate, zeros
from pelton.kernels.vectors.vector import Batch, Selection, Vector, concatenated
from pelton.planner.common.frozen import frozen
from pelton.planner.physical.pipelines import Columns, OrderKeys
from pelton.scheduler.task import Task

_MOST_SPLITTERS = PARTITIONS // 2 - 1
_SAMPLE_ROWS = 16 * _MOST_SPLITTERS


@frozen
class ByHash:
    """Partitions by hash. Each `level` divides the rows in another way, and none as an index does."""

    keys: Columns
    nulls_match: tuple[bool, ...]
    level: int

    def hashes(self, batch: Batch, task: Task) -> int:
        if not self.keys:
            return zeros(8 * batch.rows)
        vectors, _ = task.remembered(self, partial(JoinKeys, self.keys, self.nulls_match)).of(batch)
        layout = key_layout(self.keys, self.nulls_match)
        hashes = layout.hashes(layout.pack(vectors, batch.rows, zero_nulls=True), batch.rows)
        partitioning.rehash(hashes, batch.rows, self.level)
        return hashes


@frozen
class ByRange:
    """Partitions by distinct, ordered `splitters`. Odd partitions equal one, and even ones lie between."""

    keys: OrderKeys
    splitters: Rows

    def hashes(self, batch: Batch, task: Task) -> int:
        values = [key.flat() for key in task.remembered(self, partial(sortable_keys, self.keys))(batch)]
        splitters = [self.splitters.vector(at, key.type, task).flat() for at, key in enumerate(values)]
        return places_among(splitters, values, self.keys)


def places_among(splitters: Sequence[Vector], values: Sequence[Vector], keys: OrderKeys) -> int:
    """Find each row's partition. A stable sort puts it between two copies of a splitter that it equals."""
    vectors = [concatenated([own, key, own]) for own, key in zip(splitters, values, strict=True)]
    hashes, order = allocate(8 * values[0].rows), _sorted(vectors, keys).order
    partitioning.count_passed(order.data, order.rows, splitters[0].rows, values[0].rows, hashes)
    return hashes


def is_one_key(partitions: range) -> bool:
    return len(partitions) == 1 and partitions.start % 2 == 1


@dataclass
class Sample:
    """Emits evenly spaced keys of each of its reader's splits."""

    reader: ChunkReader
    keys: OrderKeys
    most_rows: float

    def __post_init__(self) -> None:
        self.splits = self.reader.splits

    def run(self, task: Task) -> Iterator[None]:
        keys, step = (
            sortable_keys(self.keys),
            int(self.reader.rows // min(_SAMPLE_ROWS, self.most_rows + 1)) or 1,
        )
        for split in task.splits():
            rows = self.reader.ranges[split].rows
            # A short split has as good a chance as its rows deserve, and a period in the keys finds no echo.
            numbers = range(hash((split, rows)) % step if split else 0, rows, step)
            if numbers:
                chosen = _selection([min(at + hash((at, split)) % step, rows - 1) for at in numbers])
                vectors = [key.flat() for key in keys(self.reader.whole(split, task).take(chosen))]
                stored = Rows.store(vectors, chosen.rows, task)
                task.emit(stored, chosen.rows, stored.block)
                del vectors
            yield


@frozen
class ChooseSplitters:
    sample: Rows
    keys: OrderKeys
    splits: int = 1

    def run(self, task: Task) -> Iterator[None]:
        for _ in task.splits():
            rows, types = self.sample.shape.rows, [sortable(column).type for column, _ in self.keys]
            vectors = [self.sample.vector(at, type, task) for at, type in enumerate(types)]
            order = _sorted(vectors, self.keys).order
            count = min(_MOST_SPLITTERS, rows)
            spaced = _selection([(2 * at + 1) * rows // (2 * count) for at in range(count)]).of(order)
            vectors = [vector.gather(spaced) for vector in vectors]
            distinct = Selection.where(_sorted(vectors, self.keys).first_of_ties(), 0, count)
            stored = Rows.store([vector.gather(distinct) for vector in vectors], distinct.rows, task)
            task.emit(stored, distinct.rows, stored.block)
            yield


def sortable_keys(keys: OrderKeys) -> Projection:
    return Projection([sortable(column) for column, _ in keys])


def _sorted(vectors: Sequence[Vector], keys: OrderKeys) -> Sorter:
    return sorted_by(vectors[0].rows, zip(vectors, (direction for _, direction in keys), strict=True))


def _selection(numbers: Sequence[int]) -> Selection:
    data = allocate(4 * len(numbers))
    struct.pack_into(f"{len(numbers)}I", window(data, 4 * len(numbers)), 0, *numbers)
    return Selection(data, len(numbers))
