"""Workbooks as one table. A sheet is read whole when the query is bound, since every cell bears on a type."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from pelton.common.log import log, warn
from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.arrow.table import ArrowReader, fields_of
from pelton.io.csv.family import normalized
from pelton.io.excel.areas import cell_name, letters_of
from pelton.io.excel.body import rows_of
from pelton.io.excel.cells import is_empty
from pelton.io.excel.columns import TEXT, Values, as_type, holding, values_of
from pelton.io.excel.heading import heading_of
from pelton.io.excel.options import ExcelOptions
from pelton.io.excel.workbook import sheet_of
from pelton.io.filesystem.formats import XLSX
from pelton.io.folders.table import FileScan, FilesTable
from pelton.planner.common import limits
from pelton.planner.common.naming import unique_names_in_file
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import printable

_MOST_WARNINGS = 8


class _Contents(NamedTuple):
    place: str
    columns: dict[str, Values]
    warnings: Sequence[str]


class ExcelTable(FilesTable):
    format, options_type = XLSX, ExcelOptions
    options: ExcelOptions

    def _look_at_files(self) -> None:
        self.is_lazy = False
        self._contents = [self._contents_of(number) for number in range(len(self.files))]
        # As in CSV, a column has one type in all the files.
        found: defaultdict[str, set[pa.DataType]] = defaultdict(set)
        for contents in self._contents:
            for name, values in contents.columns.items():
                found[name.lower()].add(values.array.type)
        empty = TEXT if self.options.empty_as_varchar or self.options.all_varchar else pa.float64()
        types = {name: empty if own == {pa.null()} else holding(own) for name, own in found.items()}
        tables = [
            pa.table({name: as_type(own.array, types[name.lower()]) for name, own in each.columns.items()})
            for each in self._contents
        ]
        # An empty sheet has no say in the columns.
        model = next((table for table in tables if table.num_columns), pa.table({"A": pa.array([], empty)}))
        self._tables = [table if table.num_columns else model.slice(0, 0) for table in tables]
        self._fields = [fields_of(table.schema) for table in self._tables]

    def _contents_of(self, number: int) -> _Contents:
        options, file = self.options, self.files[number].file
        sheet = sheet_of(file, options.sheet)
        if options.range:
            sheet.crop(options.range)
        limits.COLUMNS.check_file(sheet.width, file.path)
        heading = heading_of(sheet, options)
        rows = rows_of(sheet, heading, options)
        names = list(heading.names) or [""] * sheet.width
        cells = list(zip(*map(sheet.rows.__getitem__, rows), strict=True)) or [()] * sheet.width
        used = [at for at, name in enumerate(names) if name or not is_empty(cells[at])]
        is_given = options.range and options.range.right is not None
        kept = range(sheet.width) if is_given else range(used[0], used[-1] + 1) if used else range(0)
        if options.normalize_names:
            names = [name and normalized(name) for name in names]
        # The header's own names go first, so that a column's letter never takes one of them.
        order = sorted(kept, key=lambda at: not names[at])
        unique = unique_names_in_file(names[at] or letters_of(sheet.left + at) for at in order)
        names = [name for _, name in sorted(zip(order, unique, strict=True))]
        header = "a header" if heading.names else "no header"
        log.info("%s: %s, and %d rows from row %d", sheet.place, header, len(rows), heading.start + 1)

        def name_of(column: int, position: int) -> str:
            return cell_name(rows[position], sheet.left + column)

        columns = {
            name: values_of(name, cells[at], partial(name_of, at), options)
            for name, at in zip(names, kept, strict=True)
        }
        return _Contents(sheet.place, columns, sheet.warnings)

    @property
    def is_portable(self) -> bool:
        return False

    def fingerprint(self) -> str:
        """Identify the rows themselves, since the options choose the sheet and its cells."""
        digest = hashlib.sha256()
        for listed, table in zip(self.files, self._tables, strict=True):
            digest.update(repr((listed.file.path, table.column_names, table.schema.types)).encode())
            for batch in table.to_batches():
                digest.update(batch.serialize())
        return digest.hexdigest()

    def _fields_of(self, number: int) -> Sequence[Field]:
        return self._fields[number]

    def _is_empty(self, number: int) -> bool:
        return not self._tables[number].num_rows

    def estimated_rows(self) -> float:
        return sum(map(len, self._tables))

    def _announce(self, scans: Sequence[FileScan]) -> None:
        warnings: list[str] = []
        for scan in scans:
            contents = self._contents[scan.number]
            columns = list(contents.columns.items())
            warnings += contents.warnings
            for name, values in (columns[at] for at in scan.positions if columns):
                place = f'{contents.place}, column "{printable(name)}": '
                if values.fault:
                    raise InvalidDataError(place + values.fault)
                warnings += [place + values.caution] * bool(values.caution)
        for warning in warnings[:_MOST_WARNINGS]:
            warn(warning)

    def _readers_of(self, scan: FileScan, request: ScanRequest, stats: Tally) -> Reader:
        table = self._tables[scan.number]
        reader = ArrowReader(scan.columns, table.select(scan.positions), len(table))
        stats.record(splits_total=reader.splits)
        return reader

    def _split_rows(self, scan: FileScan, workers: int) -> Sequence[float]:
        return [len(self._tables[scan.number])]
