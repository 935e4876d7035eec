"""The rows that an exchange deals to a task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pelton.execution.materialize import Piece
from pelton.execution.rows import heap_bytes_of
from pelton.io.table import Reader, spans
from pelton.kernels.vectors.vector import Batch, concatenated
from pelton.planner.logical.expressions import Expr, references
from pelton.planner.physical.pipelines import Columns
from pelton.scheduler.task import Task


class Contents(NamedTuple):
    """At most a batch of rows. `origin` is what an error should name as their source."""

    pieces: Sequence[Piece]
    origin: str | None


@dataclass
class MorselReader(Reader):
    """Its splits are the task's morsels, of which there may be any number."""

    columns: Columns
    splits = 1 << 62

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        pieces, vectors = _contents(task).pieces, {}
        for at, column in enumerate(self.columns):
            parts = [
                stored.vector(at, column.type, task).slice(start, rows) for stored, start, rows in pieces
            ]
            vectors[column.id] = (
                parts[0] if len(parts) == 1 else concatenated([part.flat() for part in parts])
            )
        batch = Batch(sum(piece.rows for piece in pieces), dict(vectors))
        for start, rows in spans(batch.rows, task):
            yield batch.slice(start, rows)

    def origin_of_rows(self, task: Task) -> str | None:
        return _contents(task).origin


def pieces_of(batch: Batch, stored: Sequence[Expr], most_bytes: int) -> Iterator[Batch]:
    """Even slices, in each of which the `stored` columns take about `most_bytes` or fewer."""
    flat = {column.id: batch.columns[column.id].flat() for column in references(stored)}
    batch, vectors = Batch(batch.rows, dict(flat)), list(flat.values())
    size = batch.rows * sum(vector.type.width for vector in vectors) + heap_bytes_of(vectors, batch.rows)
    step = max(batch.rows * most_bytes // max(size, 1), 1)
    for start in range(0, batch.rows, step):
        yield batch if step >= batch.rows else batch.slice(start, min(step, batch.rows - start))


def _contents(task: Task) -> Contents:
    assert task.morsel
    contents: Contents = task.morsel.contents
    return contents
