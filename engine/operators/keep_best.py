"""Top-N: drops rows that can't reach the front of the sort above, before their other columns are read."""

from collections.abc import Iterable, Iterator

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.grouping.keys import HASH_BYTES, GroupKeys
from pelton.kernels.grouping.table import GroupTable, RowLayout
from pelton.kernels.keys import comparable
from pelton.kernels.native.memory import read_integer
from pelton.kernels.sorting.best import admit, state_bytes
from pelton.kernels.sorting.sorter import first_words, rows_between, sorted_by
from pelton.kernels.sorting.words import LEAST, sortable
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Selection
from pelton.planner.physical.pipelines import KeepBest, KeepBestPerGroup

_MOST_TABLE_BYTES = 32 << 20


class KeepingBest:
    """Once a batch has had `count` rows, the last of its best bounds all that come later."""

    def __init__(self, best: KeepBest) -> None:
        self._keys = [(Projection([sortable(column)]), direction) for column, direction in best.keys]
        self._count = best.count
        self._bound: int | None = None

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        if not self._keys or self._count == 0:
            return [batch]
        first, direction = self._keys[0]
        if self._bound is not None:
            batch = batch.keep(rows_between(first(batch)[0].flat(), direction, LEAST, self._bound))
        if batch.rows <= self._count:
            return [batch]
        keys = ((key(batch)[0].flat(), own) for key, own in self._keys)
        sorter = sorted_by(batch.rows, keys, self._count)
        batch = batch.take(sorter.order.slice(0, self._count))
        last = first_words(first(batch)[0].flat(), direction, Selection.span(self._count - 1, 1))
        self._bound = read_integer(last)
        return [batch]


class KeepingBestPerGroup:
    """It gives up once its table is large, since groups of a few rows leave little to drop."""

    def __init__(self, best: KeepBestPerGroup) -> None:
        groups = [comparable(column) for column in best.groups]
        self._best, self._values = best, Projection([*groups, sortable(best.key)])
        self._keys = GroupKeys([group.type for group in groups], [True] * len(groups))
        self._table: GroupTable | None = GroupTable(RowLayout(self._keys, state_bytes(best.count), (), ()))

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        # Each row may add a group, so a slice is no more than the table has room for.
        step = _MOST_TABLE_BYTES // state_bytes(self._best.count)
        for start in range(0, batch.rows, step):
            rows = batch.slice(start, min(step, batch.rows - start)) if step < batch.rows else batch
            yield self._kept(rows, self._table) if self._table else rows

    def _kept(self, batch: Batch, table: GroupTable) -> Batch:
        rows, layout = batch.rows, table.layout
        *vectors, key = (value.flat() for value in self._values(batch))
        keys, hashes = self._keys.pack(vectors, rows)
        groups = table.find(keys, 8 * self._keys.words, hashes, HASH_BYTES, rows)
        table.adopt_texts(groups)
        words, flags = first_words(key, self._best.direction, Selection.span(0, rows)), allocate(rows)
        admit(table.rows + layout.states, layout.stride, self._best.count, groups.data, words, rows, flags)
        if table.bytes_in_use > _MOST_TABLE_BYTES:
            self._table = None
        return batch.keep(Selection.where(flags, 0, rows))
