"""The rows that an exchange deals to a task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pelton.execution.reader import Reader, spans
from pelton.execution.rows import RowRange
from pelton.kernels.vectors.parts import bytes_of
from pelton.kernels.vectors.vector import Batch, concatenated, gathered
from pelton.planner.logical.expressions import Expr, references
from pelton.planner.physical.pipelines import Columns
from pelton.scheduler.task import Task


class MorselRows(NamedTuple):
    """At most a batch of rows. `origin` is what an error should name as their source."""

    ranges: Sequence[RowRange]
    origin: str | None


@dataclass
class MorselReader(Reader):
    """Reads the task's morsels as its splits, of which there may be any number."""

    columns: Columns
    splits, is_dealt = 1 << 62, True

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        ranges, vectors = _contents(task).ranges, {}
        for at, column in enumerate(self.columns):
            parts = [
                stored.vector(at, column.type, task).slice(start, rows) for stored, start, rows in ranges
            ]
            vectors[column.id] = (
                parts[0] if len(parts) == 1 else concatenated([part.flat() for part in parts])
            )
        batch = Batch(sum(each.rows for each in ranges), dict(vectors))
        for start, rows in spans(batch.rows, task):
            yield batch.slice(start, rows)

    def origin_of_rows(self, task: Task) -> str | None:
        return _contents(task).origin


def slices_of(batch: Batch, stored: Sequence[Expr], most_bytes: int) -> Iterator[Batch]:
    """Cut a batch into even slices, in each of which the `stored` columns take about `most_bytes`."""
    batch = Batch(
        batch.rows, {column.id: gathered(batch.columns[column.id]) for column in references(stored)}
    )
    size = sum(map(bytes_of, batch.columns.values()))
    step = max(batch.rows * most_bytes // max(size, 1), 1)
    for start in range(0, batch.rows, step):
        yield batch if step >= batch.rows else batch.slice(start, min(step, batch.rows - start))


def _contents(task: Task) -> MorselRows:
    assert task.morsel
    contents: MorselRows = task.morsel.contents
    return contents
