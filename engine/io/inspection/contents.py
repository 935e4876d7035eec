"""`read_text` and `read_blob`: a row for each file, which is opened only if its content is wanted."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.filesystem.listing import Listed
from pelton.io.filesystem.opening import open_file
from pelton.io.inspection.facts import column_of, files_of, has_changed
from pelton.io.table import BaseTable, FileSet
from pelton.kernels.arrow.arrays import from_arrow
from pelton.kernels.compiler.memory import MAX_TEXT_BYTES, window
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector, Selection, Vector
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.tables import Field
from pelton.planner.types import BIGINT, BLOB, TIMESTAMPTZ, UINTEGER, VARCHAR, SqlType
from pelton.scheduler.task import Task

_SPLIT_BYTES, _SPLIT_FILES = 4 << 20, 1024


class ContentsTable(BaseTable):
    def __init__(self, name: str, patterns: Sequence[str], options: Mapping[str, object]) -> None:
        self.name, self._source = name, files_of(name, patterns, options)
        self._files, content = self._source.matched(), VARCHAR if name == "read_text" else BLOB
        columns = {"filename": VARCHAR, "content": content, "size": BIGINT, "last_modified": TIMESTAMPTZ}
        self.fields = [Field(title, type, nullable=False) for title, type in columns.items()]

    def estimated_rows(self) -> float:
        return len(self._files)

    def file_set(self) -> FileSet:
        return FileSet(self._source.patterns, [listed.file for listed in self._files])

    def is_stale(self) -> bool:
        return has_changed(self._source.matched, self._files)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        groups: list[list[Listed]] = []
        size = _SPLIT_BYTES
        for listed in self._files:
            if size + listed.file.size >= _SPLIT_BYTES or len(groups[-1]) == _SPLIT_FILES:
                groups.append([])
                size = 0
            groups[-1].append(listed)
            size += listed.file.size
        stats.record(splits_total=len(groups))
        titles = [self.fields[position].name for position in request.positions]
        return [_ContentsReader(list(zip(request.columns, titles, strict=True)), groups)]


@dataclass
class _ContentsReader(Reader):
    outputs: Sequence[tuple[Column, str]]
    groups: Sequence[Sequence[Listed]]

    def __post_init__(self) -> None:
        self.rows, self.splits = sum(map(len, self.groups)), len(self.groups)
        self.is_local = not all(listed.file.is_sendable for group in self.groups for listed in group)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        for start, rows in spans(len(self.groups[split]), task):
            files = self.groups[split][start : start + rows]
            task.stats.record(rows_scanned=rows)
            yield Batch(
                rows, {column.id: _column(files, title, column.type, task) for column, title in self.outputs}
            )


def _column(files: Sequence[Listed], title: str, type: SqlType, task: Task) -> AnyVector:
    if title == "filename":
        return from_arrow(column_of([listed.name for listed in files], type), type)
    if title == "content":
        return LazyVector(partial(_contents, files, type, task), partial(_some_contents, files, type, task))
    return vector_of([file.size if title == "size" else file.modified_ns // 1000 for _, file in files], type)


def _some_contents(
    files: Sequence[Listed], type: SqlType, task: Task, rows: Selection
) -> tuple[Vector, Selection]:
    """Read only the files that a filter has left, since another may not even be text."""
    numbers = window(rows.data, 4 * rows.rows).cast("I").tolist()
    places = {number: at for at, number in enumerate(dict.fromkeys(numbers))}
    codes = vector_of([places[number] for number in numbers], UINTEGER)
    return _contents([files[number] for number in places], type, task), Selection(
        codes.data, rows.rows, codes
    )


def _contents(files: Sequence[Listed], type: SqlType, task: Task) -> Vector:
    for name, file in files:
        if file.size > MAX_TEXT_BYTES:
            raise InvalidDataError(
                f'"{name}" has {file.size:,} bytes, and a value holds at most {MAX_TEXT_BYTES:,}'
            )
    ends = [0, *accumulate(file.size for _, file in files)]
    data = allocate(ends[-1])
    for (_, file), (start, end) in zip(files, pairwise(ends), strict=True):
        open_file(file).read_into(window(data + start, end - start), 0)
    task.stats.record(bytes_scanned=ends[-1])
    buffers = [None, pa.py_buffer(array("q", ends)), pa.foreign_buffer(data, ends[-1], data)]
    texts = pa.Array.from_buffers(pa.large_string(), len(files), buffers)
    for at, (name, _) in enumerate(files if type is VARCHAR else ()):
        try:
            texts.slice(at, 1).validate(full=True)
        except pa.ArrowInvalid:
            raise InvalidDataError(f'"{name}" is not valid UTF-8 text. Read it with read_blob') from None
    return from_arrow(texts, type).flat()
