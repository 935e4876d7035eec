"""What a pipeline reads from, and what a table must offer to be scanned."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pelton.executors.task import Task
from pelton.kernels.vectors.vector import Batch
from pelton.planner.catalog import ColumnStatistics, Field
from pelton.planner.expressions import Column, Expr
from pelton.stats import Tally


class Reader:
    """Numbered splits, of about `rows` rows in all. One that `is_local` can't be sent to a process."""

    splits: int
    rows: float
    is_local = False
    columns: Sequence[Column] = ()  # Those that a local reader yields.

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        """The split's rows in order, at most `task.batch_rows` at a time."""
        raise NotImplementedError

    def origin(self, split: int) -> str | None:
        """What an error should name as the rows' source."""
        return None


def spans(rows: int, task: Task) -> Iterator[tuple[int, int]]:
    """The start and length of each batch. They are of even size, so that none is left tiny."""
    start = 0
    while start < rows:
        batches = -(-(rows - start) // task.batch_rows)
        length = -(-(rows - start) // batches)
        yield start, length
        start += length


class ScanRequest(NamedTuple):
    """Rows that fail `conditions` aren't wanted, but may be read all the same."""

    columns: Sequence[Column]
    positions: Sequence[int]
    conditions: Sequence[Expr]


class BaseTable:
    """A table with no statistics but its size."""

    name: str
    fields: Sequence[Field]

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        """Readers that give the table's rows in turn. A stream has one for each stretch that it buffers."""
        raise NotImplementedError

    def estimated_rows(self) -> float:
        raise NotImplementedError

    def statistics(self, position: int) -> ColumnStatistics:
        return ColumnStatistics()

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        return None

    def is_stale(self) -> bool:
        """Whether a query that was bound to this table must be bound again before it runs."""
        return False

    def shared_by(self, scans: int) -> "BaseTable":
        """The table to use in a query that scans it this many times."""
        return self


def unique_names(names: Iterable[str]) -> list[str]:
    """Names that differ by more than case, made so as DuckDB makes them.

    >>> unique_names(["a", "A", "a"])
    ['a', 'A_1', 'a_2']
    """
    taken: dict[str, str] = {}
    for name in names:
        candidate, number = name, 0
        while candidate.lower() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken[candidate.lower()] = candidate
    return list(taken.values())
