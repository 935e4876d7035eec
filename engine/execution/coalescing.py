"""Gathers the few rows that a filter leaves of each batch, so that the later steps run once for many.

Rows then pass those steps in another split than their own, so this is only for a sink that hides their order.
"""

from collections.abc import Iterable, Iterator

from pelton.execution.protocols import LocalOperator
from pelton.execution.rows import heap_bytes_of
from pelton.kernels.compiler.memory import VIEW_BYTES
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import (
    NO_ROWS,
    AnyVector,
    Batch,
    DictionaryVector,
    LazyVector,
    Vector,
    concatenated,
)
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Column

# With more, a batch's own work outweighs Python's, and its dictionaries are worth keeping.
_FEW_ROWS = 1 << 14
_MOST_ROWS, _MOST_BYTES = 1 << 16, 4 << 20


class Coalescer:
    """Follows the step `select`. Later steps read only the `wanted` columns of its output."""

    def __init__(
        self, select: LocalOperator, wanted: Iterable[Column], most_rows: int, most_bytes: int
    ) -> None:
        self._select, self._wanted = select, list(wanted)
        self._most_rows, self._most_bytes = min(most_rows, _MOST_ROWS), min(most_bytes, _MOST_BYTES)
        self._held: list[dict[int, Vector]] = []
        self._rows = self._bytes = 0
        # Holding a column reads it. So that waits until later steps have mostly read them all anyway.
        self._votes = 0

    def __call__(self, source: Batch) -> Iterator[Batch]:
        for batch in self._select(source):
            if not batch.rows:
                yield batch
                continue
            is_few = batch.rows <= _FEW_ROWS and batch.rows < source.rows
            if self._rows and self._rows + batch.rows > self._most_rows:
                yield self.flush()
            if not (is_few and self._votes > 0 and self._hold(batch)):
                if self._rows:
                    yield self.flush()
                yield batch
                if is_few:
                    self._votes += 1 if all(_is_read(source.columns.get(c.id)) for c in self._wanted) else -1
            elif self._bytes > self._most_bytes:
                yield self.flush()

    def flush(self) -> Batch:
        """Return the rows that are held, in their order."""
        held, rows = self._held, self._rows
        self._held, self._rows, self._bytes = [], 0, 0
        if not held:
            return NO_ROWS
        return Batch(rows, {id: concatenated([part[id] for part in held]) for id in held[0]})

    def _hold(self, batch: Batch) -> bool:
        """Copy a batch's rows, so that they hold none of its pages. Returns False if it should go on."""
        part, size = {}, 0
        for column in self._wanted:
            if (own := batch.columns.get(column.id)) is None:  # A later step makes it.
                continue
            if column.type.is_nested or not isinstance(own, DictionaryVector):
                return False
            try:
                part[column.id] = vector = own.flat()
            except DataError:  # It is an error only if a later step needs the rows.
                return False
            size += vector.rows * vector.type.width
            if column.type.is_text:
                text_bytes = heap_bytes_of([vector], vector.rows)
                if (size := size + text_bytes) > self._most_bytes:
                    return False
                heap = allocate(text_bytes)
                moves.copy_texts(vector.data, VIEW_BYTES, vector.rows, 0, heap, 0)
                vector.owner = heap
        self._held.append(part)
        self._rows, self._bytes = self._rows + batch.rows, self._bytes + size
        return True


def _is_read(column: AnyVector | None) -> bool:
    return not isinstance(column, LazyVector) or column.is_loaded
