"""Arrow IPC files, in the file format (also called Feather) or the stream format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.arrow.sizes import size_of
from pelton.io.arrow.table import batch_of, fields_of
from pelton.io.filesystem.formats import ARROW
from pelton.io.filesystem.opening import FileIdentity, OpenFile, open_file
from pelton.io.filesystem.stores import failure
from pelton.io.folders.table import FileScan, FilesTable
from pelton.kernels.vectors.vector import Batch
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.tables import Field
from pelton.scheduler.task import Task

_SPLIT_BYTES = 8 << 20


class _Contents(NamedTuple):
    """A file's fields and its number of `batches`, which a stream doesn't tell."""

    fields: Sequence[Field]
    batches: int | None


@contextmanager
def _opened(file: OpenFile, positions: Sequence[int] = ()) -> Iterator[Any]:
    identity = file.identity
    is_stream = file.bytes_at(0, min(identity.size, 6)) != b"ARROW1"
    options = pa.ipc.IpcReadOptions(included_fields=list(positions), use_threads=False)
    try:
        with file.as_arrow() as source:
            yield (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(source, options=options)
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise failure("read", identity.path, error) from None
        raise InvalidDataError(
            f'"{identity.path}" is damaged, or is not an Arrow IPC file: {error}'
        ) from None


class ArrowFilesTable(FilesTable):
    format = ARROW

    def _look_at_files(self) -> None:
        self._contents = self.for_each_file(range(len(self.files)), self._contents_of)
        self._blanks: dict[tuple[int, int], bool] = {}

    def _contents_of(self, number: int) -> _Contents:
        with _opened(open_file(self.files[number].file)) as reader:
            if not reader.schema.names:
                raise ValueError("it has no columns")
            return _Contents(fields_of(reader.schema), getattr(reader, "num_record_batches", None))

    def _fields_of(self, number: int) -> Sequence[Field]:
        return self._contents[number].fields

    def _is_blank(self, number: int, position: int) -> bool:
        if (number, position) not in self._blanks:
            self._blanks[number, position] = self._holds_for_each(
                number, position, lambda c: c.null_count == len(c)
            )
        return self._blanks[number, position]

    def _is_empty(self, number: int) -> bool:
        return self._holds_for_each(number, 0, lambda column: not len(column))

    def _holds_for_each(self, number: int, position: int, test: Callable[[pa.Array], bool]) -> bool:
        """Tell whether `test` holds for every batch of a column. The first usually shows that it doesn't."""
        count = self._contents[number].batches
        with _opened(open_file(self.files[number].file), [position]) as reader:
            batches = reader if count is None else map(reader.get_batch, range(count))
            return all(test(batch.column(0)) for batch in batches)

    def estimated_rows(self) -> float:
        return sum(map(self._rows_of, range(len(self.files))))

    def _rows_of(self, number: int) -> float:
        return self.files[number].file.size / max(
            sum(field.type.width for field in self._fields_of(number)), 1
        )

    def _readers_of(self, scan: FileScan, request: ScanRequest, stats: Tally) -> Reader:
        reader = self._reader(scan)
        stats.record(splits_total=reader.splits)
        return reader

    def _split_rows(self, scan: FileScan, workers: int) -> Sequence[float]:
        reader = self._reader(scan)
        return [reader.rows / reader.splits] * reader.splits

    def _reader(self, scan: FileScan) -> Reader:
        file, batches = self.files[scan.number].file, self._contents[scan.number].batches
        return _FileReader(file, scan._replace(conditions=()), batches, self._rows_of(scan.number))


@dataclass
class _FileReader(Reader):
    file: FileIdentity
    scan: FileScan
    batches: int | None
    rows: float

    def __post_init__(self) -> None:
        self.splits = min(self.batches or 1, self.file.size // _SPLIT_BYTES + 1)
        self.is_local = not self.file.is_sendable

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        # Asking for no column would give them all.
        included, file = sorted(self.scan.positions) or [0], open_file(self.file)
        with file.staying_unchanged(), _opened(file, included) as reader:
            if self.batches is not None:
                first, end = (self.batches * at // self.splits for at in (split, split + 1))
                reader = map(reader.get_batch, range(first, end))
            for batch in reader:
                file.check_unchanged()
                batch.validate(full=True)
                task.stats.record(bytes_scanned=size_of(batch), rows_scanned=len(batch))
                batch = batch.select([included.index(position) for position in self.scan.positions])
                for start, rows in spans(len(batch), task):
                    yield batch_of(self.scan.columns, batch.slice(start, rows))

    def origin(self, split: int) -> str:
        return f'"{self.file.path}"'
