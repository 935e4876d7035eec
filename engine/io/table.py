"""What a pipeline reads from, and what a table must offer to be scanned."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from pelton.common.stats import Tally
from pelton.io.filesystem.opening import FileIdentity
from pelton.kernels.udf.python.shipping import Shipment
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.planner.logical.expressions import Column, Definition, Expr
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.tables import ColumnStatistics, Field, ScanSize
from pelton.scheduler.task import Task

if TYPE_CHECKING:
    from pelton.memory.table_store import TableStore

UNKNOWN_ROWS = 1_000_000


class Reader:
    """Numbered splits, of about `rows` rows in all. One that `is_local` can't be sent to a process."""

    splits: int
    rows: float
    is_local = False
    # Where it is known, the working memory that reading a split takes, and the size of a row.
    split_bytes = row_bytes = 0
    # What reading runs of users': aggregates that it finishes, and the object that it asks for rows.
    definitions: Sequence[Definition] = ()
    user_code: Shipment | None = None

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        """The split's rows in order, at most `task.batch_rows` at a time."""
        raise NotImplementedError

    def origin(self, split: int) -> str | None:
        """What an error should name as the rows' source."""
        return None

    def origin_of_rows(self, task: Task) -> str | None:
        return self.origin(task.split)

    def share(self, splits: range) -> "Reader":
        """A reader of just these."""
        return _Share(self, splits)


class _Share(Reader):
    def __init__(self, whole: Reader, splits: range) -> None:
        self._whole, self._first, self.splits = whole, splits.start, len(splits)
        self.rows = whole.rows * len(splits) / max(whole.splits, 1)
        self.split_bytes, self.row_bytes, self.user_code = whole.split_bytes, whole.row_bytes, whole.user_code

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        return self._whole.read(self._first + split, task)

    def origin(self, split: int) -> str | None:
        return self._whole.origin(self._first + split)


def parallelism_factor(sizes: Sequence[float], workers: int) -> float:
    """The share of the workers' time that is used, if each takes the next split whenever it is free.

    >>> parallelism_factor([5], 4), parallelism_factor([1, 1, 6], 2), parallelism_factor([], 2)
    (0.25, 0.5714285714285714, 1.0)
    """
    ends = [0.0] * workers
    for size in sizes:
        heapq.heapreplace(ends, ends[0] + size)
    return sum(ends) / (workers * max(ends)) if max(ends) else 1.0


def size_in_batches(rows: int, workers: int) -> ScanSize:
    """Of a table whose splits are a batch each. Beyond a hundred to a worker, more change little."""
    whole, rest = divmod(rows, BATCH_ROWS)
    return ScanSize(rows, parallelism_factor([*[BATCH_ROWS] * min(whole, 100 * workers), rest], workers))


def spans(rows: int, task: Task) -> Iterator[tuple[int, int]]:
    """The start and length of each batch. They are of even size, so that none is left tiny."""
    start = 0
    while start < rows:
        batches = -(-(rows - start) // task.batch_rows)
        length = -(-(rows - start) // batches)
        yield start, length
        start += length


class ScanRequest(NamedTuple):
    """Rows that fail `conditions` aren't wanted, but may be read all the same.

    A source that must be read in turn keeps no more than about `ahead_bytes` ready.
    """

    columns: Sequence[Column]
    positions: Sequence[int]
    conditions: Sequence[Expr]
    workers: int
    ahead_bytes: int = 0


class FileSet(NamedTuple):
    """Files, and the patterns that found them, which mean the same from any working folder."""

    patterns: Sequence[str]
    files: Sequence[FileIdentity]


class BaseTable:
    """A table with no statistics but its size."""

    name: str
    fields: Sequence[Field]
    parsed_positions: Set[int] = frozenset()
    # Whether a later query may take it over unless it `is_stale`, because it holds nothing that was read.
    is_reusable = False
    source_id: int | None = None  # Of the caller's object, which each statement makes a new table of.

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        """Readers that give the table's rows in turn. A stream has one for each stretch that it buffers."""
        raise NotImplementedError

    def estimated_rows(self) -> float:
        raise NotImplementedError

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        return ScanSize(self.estimated_rows(), None)

    def statistics(self, position: int) -> ColumnStatistics:
        return ColumnStatistics()

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        return None

    def file_set(self) -> FileSet:
        return FileSet((), ())

    @property
    def origins(self) -> Set[object]:
        return {file.path for file in self.file_set().files} or {self.source_id or self}

    @property
    def is_portable(self) -> bool:
        """If so, it gives one reader, which isn't local, for a request that reads nothing ahead."""
        return False

    def definition(self) -> Plan | None:
        return None

    def fingerprint(self) -> str | None:
        """The same for the same rows, in any process. None where only reading the rows could tell."""
        return repr([file[:3] for file in files]) if (files := self.file_set().files) else None

    def is_stale(self) -> bool:
        """Whether a query that was bound to this table must be bound again before it runs."""
        return False

    def shared_by(self, scans: int, table_store: "TableStore") -> "BaseTable":
        """The table to use in a query that scans it this many times."""
        return self
