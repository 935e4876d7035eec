"""Row groups as batches of deferred columns, so that a chunk is read only if some row needs it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pelton.executors.task import Task
from pelton.kernels.vectors.vector import Batch, Deferred, Taken, Vector
from pelton.planner.errors import DataError
from pelton.sources.parquet.decoder import ChunkDecoder
from pelton.sources.parquet.files import OpenFile
from pelton.sources.parquet.layout import RowGroup
from pelton.sources.parquet.pages import DamagedError, Pages, UnfamiliarError
from pelton.sources.reader import Reader, spans
from pelton.stats import Tally


class _Chunk(Protocol):
    def read(self, start: int, rows: int) -> Vector | Taken: ...


class GroupReader:
    def __init__(self, group: RowGroup, stats: Tally) -> None:
        self._group, self._file, self._stats = group, OpenFile(group.file), stats
        self._chunks: dict[int, _Chunk] = {}

    def batch(self, ids: Sequence[int], start: int, rows: int) -> Batch:
        return Batch(rows, {id: Deferred(partial(self._read, at, start, rows)) for at, id in enumerate(ids)})

    def _read(self, position: int, start: int, rows: int) -> Vector | Taken:
        try:
            if position not in self._chunks:
                self._chunks[position] = self._open(position)
            return self._chunks[position].read(start, rows)
        except DamagedError:
            group = self._group
            self._file.check_unchanged()
            raise DataError(
                f'"{group.file.path}" is damaged: a page of column "{group.leaves[position].name}" '
                f"in row group {group.number} can't be decoded"
            ) from None

    def _open(self, position: int) -> _Chunk:
        group = self._group
        leaf, chunk = group.leaves[position], group.chunks[position]
        self._stats.record(bytes_scanned=chunk.stored_size)
        if leaf.form is not None:
            try:
                return ChunkDecoder(leaf, Pages(self._file, chunk, group.rows))
            except UnfamiliarError:
                pass
        from pelton.sources.parquet.fallback import ArrowChunk

        return ArrowChunk(self._file, group, leaf)


@dataclass
class ParquetReader(Reader):
    ids: Sequence[int]
    groups: Sequence[RowGroup]

    def __post_init__(self) -> None:
        self.splits, self.rows = len(self.groups), sum(group.rows for group in self.groups)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        reader = GroupReader(self.groups[split], task.stats)
        for start, rows in spans(self.groups[split].rows, task):
            task.stats.record(rows_scanned=rows)
            yield reader.batch(self.ids, start, rows)

    def origin(self, split: int) -> str:
        return f'"{self.groups[split].file.path}"'
