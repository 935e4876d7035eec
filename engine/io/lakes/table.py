"""A snapshot as a table. Its log says what the columns are, and which files a scan can skip unopened."""

import contextvars
import copy
import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np

from pelton.io.filesystem.listing import Listed
from pelton.io.filesystem.opening import local_identity, stored_identity
from pelton.io.filesystem.stores import failing_as
from pelton.io.folders.path_columns import cast_values
from pelton.io.folders.table import FileScan
from pelton.io.lakes.renaming import renamed
from pelton.io.lakes.snapshot import Positions, Snapshot
from pelton.io.parquet.annotations import Typing
from pelton.io.parquet.footer import Footer, footer_of
from pelton.io.parquet.reader import Edit
from pelton.io.parquet.table import ParquetTable
from pelton.io.pruning import may_pass
from pelton.io.table import FileSet
from pelton.kernels.vectors.vector import Batch, Selection
from pelton.planner.errors import InvalidDataError, IOException, NotImplementedException
from pelton.planner.logical.expressions import And, Column, Expr
from pelton.planner.logical.tables import ROW_ID, ColumnStatistics, Extent, Field
from pelton.planner.types import BLOB, DOUBLE

_NUMBERING = Field("\0rowid", ROW_ID.type)
_MOST_ESTIMATED_FILES = 16


class _Files(Sequence[Listed]):
    """Looks at a file only when it is wanted, since a table may have very many."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._known = snapshot, dict[int, Listed]()

    def __len__(self) -> int:
        return len(self._snapshot.files)

    def __getitem__(self, number: Any) -> Any:
        if number not in self._known:
            path, store = self._snapshot.files[number].path, self._snapshot.store
            with failing_as("open", path):
                if not store:
                    file = local_identity(path, os.stat(path))
                elif (info := store.info(path)).is_file:
                    file = stored_identity(path, info.size, info.mtime_ns, store)
                else:
                    raise IOException(f'"{path}" is missing, though the table\'s log lists it')
            self._known[number] = Listed(path, file)
        return self._known[number]


@dataclass
class _Deleting:
    positions: Positions

    def __call__(self, batch: Batch, first: int) -> Batch:
        low, high = np.searchsorted(self.positions, [first, first + batch.rows])
        return without_rows(batch, self.positions[low:high] - first)


def without_rows(batch: Batch, positions: Positions) -> Batch:
    if not len(positions):
        return batch
    flags = np.ones(batch.rows, bool)
    flags[positions] = False
    return batch.take(Selection.where(flags.ctypes.data, 0, batch.rows))


class LakeTable(ParquetTable):
    """The table's `fields` may have other types than the snapshot's, to which those are then cast."""

    is_provisional = has_pattern = False

    def __init__(self, name: str, snapshot: Snapshot, fields: Sequence[Field] = ()) -> None:
        self.name, self.snapshot, self.files = name, snapshot, _Files(snapshot)
        self.fields = fields or [Field(each.name, each.type) for each in snapshot.fields]
        self.options = self.options_type(union_by_name=True)
        self._context, self._within = contextvars.copy_context(), {}
        self._footers, self._statistics, self._numbered = {}, {}, {}
        self._id_position: int | None = None
        self._chosen = range(len(snapshot.files))
        keys = {
            each.name.lower(): each.type for each in snapshot.fields if each.name in snapshot.partition_keys
        }
        self._from_path = {
            at: cast_values([file.partition.get(name) for file in snapshot.files], keys[name], field.type)
            for at, field in enumerate(self.fields)
            if (name := field.name.lower()) in keys
        }

    def rebound(self) -> Self:
        """Return the same table for another statement, which has kernels and a time zone of its own."""
        twin = copy.copy(self)
        twin._context = contextvars.copy_context()
        return twin

    def with_row_ids(self) -> Self:
        """Return the same rows, with their ids as a last column. Ids count through the files in turn."""
        twin = self.rebound()
        twin.first_ids = self.first_ids
        twin.fields, twin._id_position = [*self.fields, ROW_ID], len(self.fields)
        return twin

    def only(self, numbers: Sequence[int]) -> Self:
        twin = super().only(numbers)
        twin._statistics, twin.first_ids = {}, self.first_ids
        return twin

    def interpretation(self, number: int) -> tuple[object, ...]:
        deleted = self.snapshot.files[number].deleted
        return *super().interpretation(number), self.snapshot.fields, deleted and deleted()

    @cached_property
    def first_ids(self) -> list[int]:
        """The id of each file's first row, and then the count of all."""
        return list(accumulate(map(self._rows_of, range(len(self.files))), initial=0))

    def estimated_rows(self) -> float:
        return self._rows

    def statistics(self, position: int) -> ColumnStatistics:
        if not self._rows or position == self._id_position:
            return ColumnStatistics()
        return super().statistics(position)

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        return super().selectivity(predicate, positions) if self._rows else None

    def offers_fields(self, position: int) -> bool:
        return position not in self._from_path

    def place_of(self, position: int) -> tuple[Field, Sequence[str]]:
        return (_NUMBERING, ()) if position == self._id_position else super().place_of(position)

    def file_set(self) -> FileSet:
        return FileSet((), [self.files[number].file for number in self._chosen])

    @property
    def origins(self) -> Set[object]:
        return {self.snapshot.location}

    @property
    def is_portable(self) -> bool:
        return self.snapshot.store is None or self.snapshot.store.is_portable

    def fingerprint(self) -> str:
        files = [
            (file.path, file.size, file.deleted and file.deleted().tolist()) for file in self.snapshot.files
        ]
        return repr((self.snapshot.fields, files))

    def is_stale(self) -> bool:
        return self.snapshot.is_outdated()

    def _prepare(self, numbers: Sequence[int]) -> None:
        missing = [number for number in numbers if number not in self._footers]
        self._footers.update(zip(missing, self.for_each_file(missing, self._footer), strict=True))

    def _footer(self, number: int) -> Footer:
        file, known = self.files[number].file, self.snapshot.kept
        if not isinstance(footer := known.get(file), Footer):
            footer = renamed(footer_of(file, Typing(DOUBLE, BLOB), "us"), self.snapshot.fields)
            self._check_partition(number, footer)
            if file.is_settled:
                known[file] = footer
        return footer

    def _check_partition(self, number: int, footer: Footer) -> None:
        """A file must store the keys that only some files are partitioned by."""
        path, _, _, partition, *_ = self.snapshot.files[number]
        known = {
            name.lower() for name in (*self.snapshot.partition_keys, *(each.name for each in footer.fields))
        }
        for name in partition.keys() - known:
            raise NotImplementedException(
                f'"{path}" has "{name}" only as its partition, which is not supported'
            )

    def _fields_of(self, number: int) -> Sequence[Field]:
        own = tuple(self._footers[number].fields)
        return self._numbered.setdefault(own, [*own, _NUMBERING])

    def _first_number(self, scan: FileScan) -> int:
        if sum(self._footers[scan.number].group_rows) != self._rows_of(scan.number):
            raise InvalidDataError(f'The table\'s log miscounts the rows of "{self.files[scan.number].name}"')
        return self.first_ids[scan.number]

    def _edits(self, scan: FileScan) -> list[Edit]:
        deleted = self.snapshot.files[scan.number].deleted
        return [*super()._edits(scan), *([_Deleting(deleted())] if deleted else [])]

    def _passing(self, positions: Mapping[Column, int], conditions: Sequence[Expr]) -> Sequence[int]:
        numbers = list(super()._passing(positions, conditions))
        return may_pass(And(tuple(conditions)), numbers, lambda column: self._extents(column, positions))

    def _extents(self, column: Column, positions: Mapping[Column, int]) -> list[Extent]:
        at, unknown = positions.get(column), Extent()
        name = self.fields[at].name.lower() if at is not None and at not in self._within else ""
        is_as_stored = any(
            (each.name.lower(), each.type) == (name, column.type) for each in self.snapshot.fields
        )
        if not is_as_stored or at == self._id_position:
            return [unknown] * len(self.files)
        return [file.extents.get(name, unknown) for file in self.snapshot.files]

    def _rows_of(self, number: int) -> int:
        if (rows := self.snapshot.files[number].rows) is not None:
            return rows
        self._prepare([number])
        return sum(self._footers[number].group_rows)

    @cached_property
    def _known(self) -> list[Footer]:
        """Estimates go by the footers of some files, from the first to the last."""
        count = len(self.files)
        wanted = min(count, _MOST_ESTIMATED_FILES if not self._from_path else 1)
        numbers = sorted({at * (count - 1) // max(wanted - 1, 1) for at in range(wanted)})
        self._prepare(numbers)
        return [self._footers[number] for number in numbers]

    @property
    def _rows(self) -> float:
        return sum(map(self._rows_of, self._chosen))

    def _kept_statistics(self) -> dict[object, Any]:
        return self.snapshot.kept if len(self._chosen) == len(self.files) else {}
