"""What a pipeline reads from, and what a table must offer to be scanned."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from pelton.common.stats import Tally
from pelton.kernels.udf.python.shipping import Shipment
from pelton.kernels.vectors.vector import MOST_BATCH_ROWS, Batch
from pelton.memory.reservation import Reservation
from pelton.planner.logical.expressions import Column, Definition, Expr
from pelton.scheduler.task import Task

if TYPE_CHECKING:
    from pelton.memory.table_store import TableStore


class Reader:
    """Reads numbered splits, of about `rows` rows in all. If it `is_local`, it can't be sent to a process."""

    splits: int
    rows: float
    is_local = False
    # Whether the parent deals its splits to the tasks, which otherwise claim them.
    is_dealt = False
    # Whether its batches have no columns, and take no work to make.
    only_counts = False
    # Whether its columns lie ready in memory, so that reading them costs next to nothing.
    is_in_place = False
    # A guess at what reading a row takes, for those that read in kernels at a known pace.
    row_nanoseconds: float | None = None
    # Where it is known, the working memory that reading a split takes, and the size of a row.
    split_bytes = row_bytes = 0
    # The users' code that it runs: aggregates that it finishes, and the object that it asks for rows.
    definitions: Sequence[Definition] = ()
    user_code: Shipment | None = None

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        """Yield the split's rows in order, at most `task.batch_rows` at a time."""
        raise NotImplementedError

    def origin(self, split: int) -> str | None:
        """Say what an error should name as the source of the split's rows."""
        return None

    def origin_of_rows(self, task: Task) -> str | None:
        return self.origin(task.split)

    def share(self, splits: range) -> "Reader":
        """Make a reader of only these splits."""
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


# A reader, and the memory that its tasks may touch.
Reading = tuple[Reader, list[Reservation]]


def spans(rows: int, task: Task, most_rows: int = MOST_BATCH_ROWS) -> Iterator[tuple[int, int]]:
    """Yield the start and length of each batch. They are of even size, so that none is left tiny."""
    start = 0
    while start < rows:
        batches = -(-(rows - start) // min(task.batch_rows, most_rows))
        length = -(-(rows - start) // batches)
        yield start, length
        start += length


class ScanRequest(NamedTuple):
    """What a scan asks of a table. Rows that fail `conditions` aren't wanted, but may be read all the same.

    A source that must be read in turn keeps no more than about `ahead_bytes` ready. With a `limit`, only
    so many of the rows that pass are wanted.
    """

    columns: Sequence[Column]
    positions: Sequence[int]
    conditions: Sequence[Expr]
    workers: int
    ahead_bytes: int = 0
    limit: int | None = None


class Scannable(Protocol):
    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        """Make readers that give the table's rows in turn. A stream has one for each part that it buffers."""

    def shared_by(self, scans: int, table_store: "TableStore") -> "Scannable":
        """Return the table to use in a query that scans it this many times."""
