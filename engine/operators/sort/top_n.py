"""Top-N: drops rows that can't reach the front of the sort above, before their other columns are read."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import comparable
from pelton.kernels.keys.sort_words import LEAST, sortable
from pelton.kernels.keys.sorter import first_words, flags_between, sorted_by
from pelton.kernels.operators.aggregate.keys import HASH_BYTES, GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.operators.sort.top_n import admit, state_bytes
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Bounded, DictionaryVector, LazyVector, Selection, Vector
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Direction
from pelton.planner.physical.pipelines import TopN, TopNPerGroup
from pelton.planner.types import BOOLEAN

_MOST_TABLE_BYTES = 32 << 20
_MOST_WORDS_REMEMBERED = 4096


class LocalTopN:
    """Once it has seen `count` rows, the last of their best bounds all that come later."""

    def __init__(self, best: TopN) -> None:
        self._keys = [(Projection([sortable(column)]), direction) for column, direction in best.keys]
        self._count = best.count
        self._best_words: list[int] = []
        self._bound: int | None = None

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        if not self._keys or self._count == 0:
            return [batch]
        batch = self._within_bound(self._keys[0][0], batch)
        is_full = batch.rows > self._count
        if is_full:
            keys = ((key(batch)[0].flat(), own) for key, own in self._keys)
            batch = batch.take(sorted_by(batch.rows, keys, self._count).order.slice(0, self._count))
        if batch.rows and self._count <= _MOST_WORDS_REMEMBERED:
            self._best_words = sorted(self._best_words + self._words(batch, 0))[: self._count]
            self._bound = self._best_words[-1] if len(self._best_words) == self._count else None
        elif is_full:
            (self._bound,) = self._words(batch, self._count - 1)
        return [batch]

    def early_test(self, column: Column) -> Callable[[Batch], Batch]:
        """Make a test of the same bound for an earlier step's rows, in which `column` is the first key."""
        return partial(self._within_bound, Projection([sortable(column)]))

    def _within_bound(self, key: Projection, batch: Batch) -> Batch:
        if self._bound is None or not batch.rows:
            return batch
        column, direction = key(batch)[0], self._keys[0][1]
        if (
            isinstance(column, LazyVector)
            and column.bounds
            and _best_word(column.bounds, direction) > self._bound
        ):
            return batch.slice(0, 0)
        values, codes = column.encoded()
        if codes is None or values.rows > batch.rows:
            values, codes = column.flat(), None
        flat = values.flat()
        flags = flags_between(flat, direction, LEAST, self._bound, Selection.span(0, flat.rows))
        mask = Vector(BOOLEAN, flat.rows, flags)
        return batch.keep(Selection.where_true(DictionaryVector(mask, codes) if codes else mask))

    def _words(self, batch: Batch, start: int) -> list[int]:
        (key, direction), rows = self._keys[0], Selection.span(start, batch.rows - start)
        words = first_words(key(batch)[0].flat(), direction, rows)
        return window(words, 8 * rows.rows).cast("q").tolist()


def _best_word(bounds: Bounded, direction: Direction) -> int:
    """Return a word that no row's first sort word is less than."""
    if bounds.least > bounds.greatest or (bounds.may_have_null and direction.nulls_first):
        return LEAST
    return ~bounds.greatest if direction.descending else bounds.least


class LocalTopNPerGroup:
    """Bounds each group. It gives up once its table is large, since small groups leave little to drop."""

    def __init__(self, best: TopNPerGroup) -> None:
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
