"""What every table of files does: match their columns, add those of their paths, and skip partitions."""

import contextvars
import copy
import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress
from operator import itemgetter
from typing import ClassVar, NamedTuple, Self, TypeVar

from pelton.common.log import log
from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.filesystem.listing import Files, Listed
from pelton.io.filesystem.requests import side_by_side
from pelton.io.folders.matching import (
    Alike,
    can_round,
    common_fields,
    disagreement,
    field_in,
    has_structs_of,
    holders,
    lossless,
    union_of,
)
from pelton.io.folders.options import FileOptions
from pelton.io.folders.path_columns import PathColumn, partition_columns, partitions_of, storable
from pelton.io.folders.reader import Conversion, Part, reader_of
from pelton.io.table import BaseTable, FileSet, parallelism_factor
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator import fusion
from pelton.kernels.evaluator.predicate import Predicate
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Batch
from pelton.planner.errors import BinderException, DataError, Error
from pelton.planner.logical.catalog import Reading
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import ColumnStatistics, Field, FieldPath, ScanSize
from pelton.planner.types import NULL, VARCHAR, Family, Raw, SqlType

Outcome = TypeVar("Outcome")


class FileScan(NamedTuple):
    """What is wanted of one file: `columns` in its own types, at its own `positions`.

    Where a column is a field of a struct, its one of `paths` leads there from the position.
    """

    number: int
    columns: Sequence[Column]
    positions: Sequence[int]
    conditions: Sequence[Expr]
    paths: Sequence[FieldPath]


class _Match(NamedTuple):
    columns: list[Column]
    positions: list[int]
    absent: list[tuple[Column, Raw]]
    casts: list[Conversion]
    paths: list[FieldPath]


class FilesTable(BaseTable):
    """A table of files, whose format says their columns and reads them. Each goes by its `number`."""

    format: ClassVar[str]
    options_type: ClassVar[type[FileOptions]] = FileOptions
    reads_fields: ClassVar[bool] = False

    def __init__(self, name: str, source: Files, files: Sequence[Listed], options: FileOptions) -> None:
        self.name, self._source, self.files, self.options = name, source, files, options
        self._context = contextvars.copy_context()
        self._chosen: Sequence[int] = range(len(files))
        # For each column that `with_fields` has added, its struct's position and the labels that lead to it.
        self._within: Mapping[int, tuple[int, Sequence[str]]] = {}
        partitions = partitions_of(files, options)
        # A partition that a query skips is then never opened, if the format can do without.
        self.is_lazy = bool(partitions) and not options.union_by_name
        self._look_at_files()
        # The files whose columns are the table's, and all those whose columns are known.
        self._read = self._seen = frozenset(range(1 if self.is_lazy else len(files)))
        self._prepare(sorted(self._seen))
        self._path_columns = self._file_names()
        self._path_columns += partition_columns(
            partitions, options, self._partition_types() if partitions else {}
        )
        self._is_settled = False  # Until then, the first file only stands in for those that are read.
        self._take_fields()

    def _look_at_files(self) -> None:
        """Learn what `_fields_of` needs."""

    def _fields_of(self, number: int) -> Sequence[Field]:
        """Return a file's own fields. Files that are alike should give the same object."""
        raise NotImplementedError

    def _is_blank(self, number: int, position: int) -> bool:
        """Whether a file's column is known to hold nothing but NULLs."""
        return False

    def _is_empty(self, number: int) -> bool:
        """Whether a file is known to have no rows."""
        return False

    def _readers_of(self, scan: FileScan, request: ScanRequest, stats: Tally) -> Reader | Iterator[Reader]:
        """Return a file's reader, or an iterator of readers that are made as needed and each run alone."""
        raise NotImplementedError

    def _split_rows(self, scan: FileScan, workers: int) -> Sequence[float]:
        raise NotImplementedError

    def _partition_types(self) -> Mapping[str, SqlType]:
        return {}

    def _prepare(self, numbers: Sequence[int]) -> None:
        """Get ready for these files, which are about to be read."""

    def _announce(self, scans: Sequence[FileScan]) -> None:
        """Raise or warn, if there is cause to before these are read."""

    def for_each_file(self, numbers: Sequence[int], look: Callable[[int], Outcome]) -> list[Outcome]:
        """Call `look` for each file, side by side where each call waits on a network."""
        if not numbers or not self.files[numbers[0]].file.store:
            return list(map(look, numbers))
        return side_by_side(lambda number: self._context.copy().run(look, number), numbers)

    def only(self, numbers: Sequence[int]) -> Self:
        """Return the rows of some files, each read just as it is among all."""
        twin = copy.copy(self)
        twin._chosen = numbers
        return twin

    def interpretation(self, number: int) -> tuple[object, ...]:
        """Return all that decides a file's rows, other than its bytes, the options and the table's types."""
        return tuple([values[number] for values in self._from_path.values()])

    @property
    def has_pattern(self) -> bool:
        """Whether a glob or a folder has found its files."""
        return not self._source.names_only(self.files)

    def file_set(self) -> FileSet:
        return FileSet(self._source.patterns, [self.files[number].file for number in self._chosen])

    @property
    def is_portable(self) -> bool:
        return all(listed.file.is_portable for listed in self.files)

    def is_stale(self) -> bool:
        try:
            return self._source.listed(self.format) != self.files
        except Error:
            return True

    @cached_property
    def is_provisional(self) -> bool:
        """Whether the files may differ, so that the table's columns depend on which a query reads."""
        if self.options.union_by_name or len(self.files) == 1:
            return False
        return self.is_lazy or len({tuple(files.fields) for files in self._alike(self._seen)}) > 1

    def settle(self, readings: Sequence[Reading]) -> bool:
        passing = [self._passing(*reading) for reading in readings]
        if self.is_lazy:
            before, wanted = self.fields, self._readable(set().union(*passing))
            self._read = wanted | self._read if self._is_settled else wanted or self._read
            self._is_settled = self._is_settled or bool(wanted)
            self._take_fields()
            self._look_for_types()
            if self.fields != before:
                return True
        for reading, numbers in zip(readings, passing, strict=True):
            self._matches(reading.positions, [number for number in numbers if number in self._seen])
        return False

    def settle_wholly(self) -> bool:
        before = self.fields
        self._read, self._is_settled = self._readable(range(len(self.files))), True
        self._take_fields()
        return self.fields != before

    def offers_fields(self, position: int) -> bool:
        """Only with `union_by_name` can a file have something else where the table has a struct."""
        if not self.reads_fields or position in self._from_path:
            return False
        wanted = self.fields[position]
        files = self._alike(self._seen) if self.options.union_by_name else ()
        own = (field for each in files for field in each.fields if field.name.lower() == wanted.name.lower())
        return all(has_structs_of(field.type, wanted.type) for field in own)

    def with_fields(self, paths: Sequence[tuple[int, FieldPath]]) -> BaseTable:
        fields, within = list(self.fields), dict(self._within)
        for position, path in paths:
            type, labels = fields[position].type, []
            for at in path:
                labels.append((type.labels or ())[at])
                type = type.children[at]
            within[len(fields)] = position, labels
            fields.append(Field(".".join([fields[position].name, *labels]), type))
        extended = copy.copy(self)
        extended.fields, extended._within = fields, within
        return extended

    def place_of(self, position: int) -> tuple[Field, Sequence[str]]:
        """Return the top-level column that a position is or lies in, and the labels that lead from there."""
        outer, labels = self._within.get(position, (position, ()))
        return self.fields[outer], labels

    def is_from_path(self, position: int) -> bool:
        return position in self._from_path

    def statistics(self, position: int) -> ColumnStatistics:
        return ColumnStatistics(len(set(self._from_path[position])) if position in self._from_path else None)

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        request = ScanRequest(list(positions), list(positions.values()), conditions, workers)
        sizes = [rows for scan, _ in self._scans(request) for rows in self._split_rows(scan, workers)]
        return ScanSize(sum(sizes), parallelism_factor(sizes, workers))

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        # With the kernels and the time zone that it was bound with.
        scans = self._context.copy().run(self._scans, request)
        if skipped := len(self._chosen) - len(scans):
            stats.record(splits_total=skipped, splits_pruned=skipped)
            log.info("%s: %d of %d files are skipped by their paths", self.name, skipped, len(self._chosen))
        self._announce([scan for scan, _ in scans])
        if scans:
            oldest = min(self.files[scan.number].file.modified_ns for scan, _ in scans)
            stats.record(freshness=dt.datetime.fromtimestamp(oldest / 1e9, dt.UTC))
        from_path = [
            (column, self._from_path[position])
            for column, position in zip(request.columns, request.positions, strict=True)
            if position in self._from_path
        ]
        parts: list[Part] = []
        for scan, match in scans:
            constants = (*match.absent, *((column, values[scan.number]) for column, values in from_path))
            readers = self._readers_of(scan, request, stats)
            if isinstance(readers, Reader):
                parts += [Part(readers, constants, tuple(match.casts))] * bool(readers.splits)
                continue
            if parts:
                yield reader_of(parts, request.columns)
                parts = []
            for reader in readers:
                yield reader_of([Part(reader, constants, tuple(match.casts))], request.columns)
        yield reader_of(parts, request.columns)

    def _file_names(self) -> list[PathColumn]:
        name = self.options.filename
        names = [storable(listed.name) for listed in self.files] if name else []
        return [PathColumn(Field(name, VARCHAR, nullable=False), names)] * bool(name)

    def _take_fields(self) -> None:
        """Set the table's fields. A partition's key replaces a column of that name, as in DuckDB."""
        fields, name = self._stored_fields(), self.options.filename
        if name and any(field.name.lower() == name.lower() for field in fields):
            raise BinderException(
                f'"{self.files[0].name}" has a column "{name}" of its own. '
                "Give the path another name, as in filename = 'path'"
            )
        places = {field.name.lower(): at for at, field in enumerate(fields)}
        self._from_path: dict[int, Sequence[Raw]] = {}
        for field, values in self._path_columns:
            position = places.setdefault(field.name.lower(), len(fields))
            fields[position : position + 1] = [field]
            self._from_path[position] = values
        self.fields = fields

    def _stored_fields(self) -> list[Field]:
        read = self._alike(self._read)
        if self.options.union_by_name:
            return union_of(files.fields for files in read)
        fields = common_fields(read, self._alike(self._seen - self._read), self._is_blank)
        return [Field(field.name, field.type) for field in fields] if self.is_lazy else fields

    def _look_for_types(self) -> None:
        """Open more files while a column's type is NULL, which the binder would fold away unopened."""
        unseen = [number for number in range(len(self.files)) if number not in self._seen]
        count = 1
        while unseen and any(field.type.holds(Family.NULL) for field in self.fields):
            self._readable(unseen[-count:])
            unseen, count = unseen[:-count], 2 * count
            self._take_fields()

    def _readable(self, numbers: Iterable[int]) -> frozenset[int]:
        """Return the files whose columns can be read. Damage is an error only for a run that comes to it."""

        def is_readable(number: int) -> bool:
            with suppress(Error):
                self._prepare([number])
                return True
            return False

        wanted = frozenset(numbers)
        unseen = sorted(wanted - self._seen)
        self._seen |= frozenset(compress(unseen, self.for_each_file(unseen, is_readable)))
        return wanted & self._seen

    def _alike(self, numbers: Iterable[int]) -> list[Alike]:
        found: dict[int, Alike] = {}
        for number in sorted(numbers):
            fields = self._fields_of(number)
            found.setdefault(id(fields), Alike(fields, [])).numbers.append(number)
        return list(found.values())

    def _scans(self, request: ScanRequest) -> list[tuple[FileScan, _Match]]:
        positions = dict(zip(request.columns, request.positions, strict=True))
        numbers = self._passing(positions, request.conditions)
        self._prepare(numbers)
        matches = self._matches(positions, numbers)
        return [
            (FileScan(number, match.columns, match.positions, request.conditions, match.paths), match)
            for number, match in sorted(matches.items())
        ]

    def _matches(self, positions: Mapping[Column, int], numbers: Sequence[int]) -> dict[int, _Match]:
        wanted = {c: at for c, at in positions.items() if at not in self._from_path}
        matches = {}
        for files in self._alike(numbers):
            places = {field.name.lower(): at for at, field in enumerate(files.fields)}
            match = _Match([], [], [], [], [])
            for column, position in wanted.items():
                field, labels = self.place_of(position)
                own = places.get(field.name.lower())
                if own is None or not self._converts(files.fields[own].type, field.type):
                    self._check_null(field.name, files, own)
                    match.absent.append((column, None))
                    continue
                if (found := field_in(files.fields[own].type, labels)) is None:
                    match.absent.append((column, None))
                    continue
                type, path = found
                # A column of another type than its field asks for the text that it is parsed from.
                is_as_stored = type is column.type or column.type is not self.fields[position].type
                stored = column if is_as_stored else Column.new(column.name, type)
                if stored is not column:
                    is_checked = can_round(type, column.type) and not self.options.union_by_name
                    match.casts.append(Conversion(stored, column, is_checked))
                match.columns.append(stored)
                match.positions.append(own)
                match.paths.append(path)
            matches.update(dict.fromkeys(files.numbers, match))
        return matches

    def _converts(self, stored: SqlType, wanted: SqlType) -> bool:
        return self.options.union_by_name or lossless(wanted, stored) is wanted

    def _check_null(self, name: str, files: Alike, position: int | None) -> None:
        """Raise, unless NULL is all there is to a column that these files lack, or have in another type."""
        if self.options.union_by_name:
            return
        if position is None:
            odd, type = next((n for n in files.numbers if not self._is_empty(n)), None), None
        else:
            odd = next((n for n in files.numbers if not self._is_blank(n, position)), None)
            type = files.fields[position].type
        if odd is None:
            return
        filled = [(n, field.type) for n, field in holders(name, self._alike(self._seen), self._is_blank)]
        others = [(n, own) for n, own in filled if n != odd and own is not type]
        if type is None and not others:
            return
        others.sort(key=lambda other: bool(type and lossless(type, other[1])))
        pair = sorted([(odd, type), others[0] if others else (min(self._seen), NULL)], key=itemgetter(0))
        raise disagreement(name, *((self.files[number].name, own) for number, own in pair))

    def _passing(self, positions: Mapping[Column, int], conditions: Sequence[Expr]) -> Sequence[int]:
        """The files whose paths pass the conditions that read nothing else."""
        numbers = self._chosen
        for condition in conditions if self._from_path else ():
            if condition.is_volatile or condition.definitions or condition.has_placeholder or not numbers:
                continue
            if all(positions.get(column) in self._from_path for column in condition.references):
                columns = {
                    c.id: vector_of([self._from_path[positions[c]][n] for n in numbers], c.type)
                    for c in condition.references
                }
                with suppress(DataError):  # It is an error only if a row gets that far.
                    kept = contextvars.copy_context().run(
                        _kept, condition, Batch(len(numbers), dict(columns))
                    )
                    numbers = [numbers[at] for at in kept]
        return numbers


def _kept(condition: Expr, batch: Batch) -> Sequence[int]:
    fusion.mode.set("never")
    kept = Predicate(condition).select(batch)
    return window(kept.data, 4 * kept.rows).cast("I").tolist() if kept else range(batch.rows)
