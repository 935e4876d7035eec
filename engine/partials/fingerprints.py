"""Tells whether two parts have read the same rows of a table."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa

from pelton.io.arrow.streams import StreamTable
from pelton.io.arrow.table import ArrowTable
from pelton.io.table import BaseTable
from pelton.kernels.arrow.arrays import from_arrow
from pelton.kernels.compiler.memory import window
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.functions.scalar.hashing import hash_of
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Batch
from pelton.planner.errors import DataError, NotSupportedError
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.tables import Table
from pelton.planner.types import Family, SqlType
from pelton.session.session import Session
from pelton.tables.created import CreatedTable

_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def unique() -> str:
    return os.urandom(16).hex()


class Fingerprints:
    """Fingerprints tables. A frame or a stream is known by its rows, whatever their order and batches."""

    def __init__(self, session: Session, compiles: CompileTally) -> None:
        self._planning = partial(session.planning, compiles)
        self._known: dict[Table, str | None] = {}

    @contextmanager
    def watching(self, tables: Iterable[Table]) -> Iterator[None]:
        """Hash the streams while the query reads them, since they may not be read again."""
        streams = [table for table in tables if isinstance(table, StreamTable)]
        for stream in streams:
            stream.watch = partial(self._hashed, stream)
        try:
            yield
        finally:
            for stream in streams:
                stream.watch = None

    def of(self, table: Table) -> str | None:
        """Return a table's fingerprint, or None if unknown. Empty ones differ: no row counts twice."""
        assert isinstance(table, BaseTable)
        if table not in self._known:
            self._known[table] = table.fingerprint()
            if isinstance(table, ArrowTable):
                for _ in self._hashed(table, _batches(table)):
                    pass
            elif isinstance(table, CreatedTable):
                hasher = _Hasher(table.rows.types)
                for ids in table.rows.id_batches():
                    self._planning(partial(hasher.add, len(ids), partial(table.rows.column_of, ids)))
                self._known[table] = hasher.fingerprint
        return self._known[table]

    def _hashed(self, table: BaseTable, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Passes on the batches, which have all the table's columns."""
        usable = [at for at, field in enumerate(table.fields) if field.type.family is not Family.UNSUPPORTED]
        hasher = _Hasher([table.fields[at].type for at in usable])
        for batch in batches:
            self._planning(partial(hasher.add_batch, batch.select(usable)))
            yield batch
        self._known[table] = hasher.fingerprint


def _batches(table: ArrowTable) -> Iterator[pa.RecordBatch]:
    """Yield a table's batches. A column that can't be converted wasn't read, and is taken for NULLs."""
    columns = []
    for position in range(len(table.fields)):
        try:
            columns.append(table.selected([position]).column(0))
        except DataError:
            columns.append(pa.nulls(int(table.estimated_rows())))
    yield from pa.table(columns, names=[""] * len(columns)).to_batches()


class _Hasher:
    def __init__(self, types: Sequence[SqlType]) -> None:
        self._rows = self._total = 0
        self._columns = [Column.new("", type) for type in types]
        self._projections: dict[int, Projection | None] = {}

    @property
    def fingerprint(self) -> str:
        return f"{self._rows} {self._total % 2**64:x}" if self._rows else unique()

    def add_batch(self, batch: pa.RecordBatch) -> None:
        for start in range(0, len(batch), BATCH_ROWS):
            rows = batch.slice(start, BATCH_ROWS)
            self.add(len(rows), partial(self._converted, rows))

    def add(self, rows: int, read: Callable[[int], AnyVector]) -> None:
        hashes = np.zeros(rows, np.uint64)
        for position in range(len(self._columns)):
            hashes = (hashes ^ self._column_hashes(position, rows, read)) * _ODD_FACTOR
            hashes ^= hashes >> np.uint64(32)
        self._rows, self._total = self._rows + rows, self._total + int(hashes.sum())

    def _converted(self, batch: pa.RecordBatch, position: int) -> AnyVector:
        return from_arrow(batch.column(position), self._columns[position].type)

    def _column_hashes(
        self, position: int, rows: int, read: Callable[[int], AnyVector]
    ) -> np.ndarray | np.uint64:
        """Hash a column, but not values that can't be read or hashed, which the query can't have needed."""
        column = self._columns[position]
        try:
            if position not in self._projections:
                self._projections[position] = None
                self._projections[position] = Projection([hash_of(column)])
            if (projection := self._projections[position]) is None:
                return np.uint64(0)
            hashes = projection(Batch(rows, {column.id: read(position)}))[0].flat()
        except (DataError, NotSupportedError):
            return np.uint64(0)
        return np.frombuffer(window(hashes.data, 8 * rows), np.uint64).copy()
