"""What every table tells the planner, and gives the executor."""

import heapq
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.filesystem.opening import FileIdentity
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.tables import ColumnStatistics, Field, FieldPath, ScanSize

if TYPE_CHECKING:
    from pelton.memory.table_store import TableStore

UNKNOWN_ROWS = 1_000_000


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
    """Size a scan whose splits are a batch each. Beyond a hundred to a worker, more change little."""
    whole, rest = divmod(rows, BATCH_ROWS)
    return ScanSize(rows, parallelism_factor([*[BATCH_ROWS] * min(whole, 100 * workers), rest], workers))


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

    def offers_fields(self, position: int) -> bool:
        return False

    def with_fields(self, paths: Sequence[tuple[int, FieldPath]]) -> "BaseTable":
        raise NotImplementedError

    def file_set(self) -> FileSet:
        return FileSet((), ())

    @property
    def origins(self) -> Set[object]:
        return {file.path for file in self.file_set().files} or {self.source_id or self}

    @property
    def is_portable(self) -> bool:
        """Whether it gives one reader, which isn't local, for a request that reads nothing ahead."""
        return False

    def definition(self) -> Plan | None:
        return None

    def fingerprint(self) -> str | None:
        """Return a text that is the same for the same rows in any process, or None if only reading tells."""
        return repr([file[:3] for file in files]) if (files := self.file_set().files) else None

    def is_stale(self) -> bool:
        """Whether a query that was bound to this table must be bound again before it runs."""
        return False

    def shared_by(self, scans: int, table_store: "TableStore") -> "BaseTable":
        return self
