"""Row groups as batches of lazy vectors, so that a chunk is read only if some row needs it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, spans
from pelton.io.filesystem.opening import open_file
from pelton.io.parquet.decoder import ChunkDecoder
from pelton.io.parquet.layout import FileColumns, RowGroup
from pelton.io.parquet.pages import ChecksumError, DamagedError, Pages, UnfamiliarError
from pelton.io.parquet.whole import whole_chunk
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector
from pelton.planner.errors import DataError
from pelton.scheduler.task import Task


class _Chunk(Protocol):
    def read(self, start: int, rows: int) -> AnyVector: ...


class GroupReader:
    """Reads one row group. `unusual` collects the columns whose chunks haven't suited the shortcut."""

    def __init__(self, group: RowGroup, stats: Tally, unusual: set[int]) -> None:
        self._unusual = unusual
        self._group, self._file, self._stats = group, open_file(group.file), stats
        self._chunks: dict[int, _Chunk] = {}

    def batch(self, ids: Sequence[int], start: int, rows: int) -> Batch:
        return Batch(
            rows, {id: LazyVector(partial(self._read, at, start, rows)) for at, id in enumerate(ids)}
        )

    def _read(self, position: int, start: int, rows: int) -> AnyVector:
        try:
            if position not in self._chunks:
                group = self._group
                chunk = group.chunks[position]
                self._stats.record(bytes_scanned=chunk.stored_size)
                if rows == group.rows and position not in self._unusual:
                    if column := whole_chunk(self._file, group.leaves[position], chunk, rows):
                        return column
                    self._unusual.add(position)
                self._chunks[position] = self._open(position)
            return self._chunks[position].read(start, rows)
        except DamagedError as error:
            group = self._group
            self._file.check_unchanged()
            fault = "fails its checksum" if isinstance(error, ChecksumError) else "can't be decoded"
            raise DataError(
                f'"{group.file.path}" is damaged: a page of column "{group.leaves[position].name}" '
                f"in row group {group.number} {fault}"
            ) from None

    def _open(self, position: int) -> _Chunk:
        group = self._group
        leaf, chunk = group.leaves[position], group.chunks[position]
        if leaf.form is not None:
            try:
                return ChunkDecoder(leaf, Pages(self._file, chunk, group.rows))
            except UnfamiliarError:
                pass
        from pelton.io.parquet.fallback import ArrowChunk

        return ArrowChunk(self._file, group, leaf)


class ParquetReader(Reader):
    """Reads the numbered row groups of a file."""

    def __init__(self, ids: Sequence[int], columns: FileColumns, numbers: Sequence[int]) -> None:
        self._ids, self._columns, self._numbers = ids, columns, numbers
        self.splits, self.rows = len(numbers), sum(columns.group_rows[number] for number in numbers)
        self.is_local = not columns.file.is_sendable
        if numbers:
            largest = columns.row_group(max(numbers, key=columns.group_rows.__getitem__))
            self.split_bytes = sum(chunk.stored_size for chunk in largest.chunks)
            self.row_bytes = sum(chunk.size for chunk in largest.chunks) // largest.rows

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        group = self._columns.row_group(self._numbers[split])
        reader = GroupReader(group, task.stats, task.remembered(self, set))
        for start, rows in spans(group.rows, task):
            task.stats.record(rows_scanned=rows)
            yield reader.batch(self._ids, start, rows)

    def origin(self, split: int) -> str:
        return f'"{self._columns.file.path}"'
