"""Reads many files in turn, and gives each one's rows the table's columns."""

import copy
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from pelton.execution.reader import Reader
from pelton.kernels.evaluator.predicate import Predicate
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.assembling import appended
from pelton.kernels.vectors.parts import loaded
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import (
    AnyVector,
    Batch,
    DictionaryVector,
    LazyVector,
    Vector,
    repeated,
)
from pelton.planner.errors import DataError, Error, InvalidDataError
from pelton.planner.logical.expressions import Cast, Column, Compare, Comparison
from pelton.planner.types import Raw
from pelton.scheduler.task import Task

# Among many files, small ones share a split and a batch, so that the steps after the scan run once for all.
_MANY_FILES = 64
_MOST_BUNDLED_FILES = 64
_SMALL_FILE_ROWS = 2048


class Conversion(NamedTuple):
    """A cast from a file's type to the table's. One that `is_checked` is an error if it changes a value."""

    stored: Column
    column: Column
    is_checked: bool

    def of(self, batch: Batch, origin: str | None) -> Vector | DictionaryVector:
        stored, column = self.stored, self.column
        converted = Cast(stored, column.type)
        try:
            is_changed = Compare(Comparison.DISTINCT, Cast(converted, stored.type, lenient=True), stored)
            if self.is_checked and ((changed := Predicate(is_changed).select(batch)) is None or changed.rows):
                raise InvalidDataError(
                    f"{origin} has an integer that would be rounded as a {column.type}, which other files "
                    "have. Rounding it needs union_by_name"
                )
            return Projection([converted])(batch)[0].flat()
        except DataError as error:
            raise type(error)(f'{error}, in column "{column.name}"') from None


class Part(NamedTuple):
    """A file's reader, the columns that it lacks, and those that it has in another type than the table."""

    reader: Reader
    constants: tuple[tuple[Column, Raw], ...] = ()
    casts: tuple[Conversion, ...] = ()

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        constants = {column.id: vector_of([value], column.type) for column, value in self.constants}
        for batch in self.reader.read(split, task):
            if batch.rows:
                own = Batch(batch.rows, dict(batch.columns))
                batch.columns.update({id: repeated(value, batch.rows) for id, value in constants.items()})
                for cast in self.casts:
                    batch.columns[cast.column.id] = LazyVector(
                        partial(cast.of, own, self.reader.origin(split))
                    )
            yield batch


def reader_of(parts: Sequence[Part], columns: Sequence[Column]) -> Reader:
    if len(parts) == 1 and not parts[0].constants and not parts[0].casts:
        return parts[0].reader
    return _FilesReader(parts, columns)


class _FilesReader(Reader):
    def __init__(self, parts: Sequence[Part], columns: Sequence[Column]) -> None:
        self._columns = columns
        self._bundles: list[list[Part]] = []
        most, is_open = min(len(parts) // _MANY_FILES + 1, _MOST_BUNDLED_FILES), False
        for part in parts:
            is_small = part.reader.splits == 1 and part.reader.rows <= _SMALL_FILE_ROWS
            if is_small and is_open and len(self._bundles[-1]) < most:
                self._bundles[-1].append(part)
            else:
                self._bundles.append([part])
            is_open = is_small
        self._starts = list(accumulate((bundle[0].reader.splits for bundle in self._bundles), initial=0))
        self.splits, self.rows = self._starts[-1], sum(part.reader.rows for part in parts)
        if len(parts) > _MANY_FILES:  # Opening them takes Python's time, which is worth processes.
            self.rows = max(self.rows, len(parts) * _SMALL_FILE_ROWS)
        self.split_bytes = max((part.reader.split_bytes for part in parts), default=0)
        self.row_bytes = max((part.reader.row_bytes for part in parts), default=0)
        self.only_counts = not columns and all(part.reader.only_counts for part in parts)
        self.is_local = any(part.reader.is_local for part in parts)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        bundle, own = self._place(split)
        return self._together(bundle, task) if bundle[1:] else bundle[0].read(own, task)

    def origin(self, split: int) -> str | None:
        bundle, own = self._place(split)
        first, last = (bundle[at].reader.origin(own) for at in (0, -1))
        return f"the files from {first} to {last}" if bundle[1:] else first

    def share(self, splits: range) -> Reader:
        """Return a reader of these splits that names only their files, since it is sent to a task."""
        first = bisect(self._starts, splits.start) - 1
        end = bisect(self._starts, splits.stop - 1) if splits else first
        own, skipped = copy.copy(self), self._starts[first]
        own._bundles = self._bundles[first:end]
        own._starts = [start - skipped for start in self._starts[first : end + 1]]
        return Reader.share(own, range(splits.start - skipped, splits.stop - skipped))

    def _place(self, split: int) -> tuple[list[Part], int]:
        at = bisect(self._starts, split) - 1
        return self._bundles[at], split - self._starts[at]

    def _together(self, bundle: Sequence[Part], task: Task) -> Iterator[Batch]:
        """Read small files as one, with only one open at a time. The rows before a bad one still go on."""
        held: list[list[AnyVector]] = []
        rows = 0
        try:
            for batch in (batch for part in bundle for batch in part.read(0, task) if batch.rows):
                if rows + batch.rows > task.most_batch_rows:
                    yield self._joined(held, rows)
                    held, rows = [], 0
                held.append([loaded(batch.columns[column.id], column.type) for column in self._columns])
                rows += batch.rows
        except Error:
            yield self._joined(held, rows)
            raise
        yield self._joined(held, rows)

    def _joined(self, held: Sequence[Sequence[AnyVector]], rows: int) -> Batch:
        pairs = zip(self._columns, zip(*held, strict=True), strict=False)
        return Batch(rows, {column.id: appended(column.type, vectors) for column, vectors in pairs})
