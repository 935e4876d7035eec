"""Writes a workbook of one sheet. The query spells each value, and its type says what kind of cell it gets.

A value that no cell of that kind would hold exactly stays text, so nothing is rounded.
"""

import os
import re
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pelton.common.extras import imported
from pelton.common.log import warn
from pelton.io.excel.areas import MOST_COLUMNS, MOST_ROWS, cell_name
from pelton.io.excel.numbers import Number, Numbering, numbering_of
from pelton.io.filesystem.formats import WORKBOOKS, suffixes
from pelton.io.filesystem.staging import Staging
from pelton.io.output.encoding import Assembly, Chunk, Encoding
from pelton.io.output.options import ExcelOptions
from pelton.io.text.faults import shown
from pelton.planner.errors import NotImplementedException, OutOfRangeException
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.types import BOOLEAN, VARCHAR

_MOST_CHARACTERS = 32_767
_CHUNK_CELLS = 1 << 15
_BLOCK_BYTES = 1 << 20
# A workbook spells a control character as `_x000D_`. XlsxWriter fails to escape such a code where the `_`
# that starts it ends another, or where the `_` that ends it is the start of a control character's.
_UNESCAPED = re.compile(r"_x[\da-fA-F]{4}(?:_x[\da-fA-F]{4}_|[\x00-\x08\x0b-\x1f\ufffe\uffff])")


@dataclass
class WorkbookEncoding(Encoding):
    """Passes the rows on as they are, since a sheet can only be written in order."""

    names: Sequence[str]
    numberings: Sequence[Numbering | None]
    sheet: str
    has_header: bool
    temp_directory: str
    extension = ".xlsx"
    is_serial = True

    def __post_init__(self) -> None:
        self.chunk_rows = _CHUNK_CELLS // len(self.names)

    def encode(self, table: pa.Table, *, is_first: bool) -> Chunk:
        # Chunks may wait their turn, so they become Python's larger objects only as they are written.
        return Chunk((), [pa.concat_arrays(column.chunks) for column in table.columns] if table else [])

    def assembly(self) -> Assembly:
        return _Workbook(self)


def as_workbook(
    names: Sequence[str], columns: Sequence[Column], options: ExcelOptions, path: str, temp_directory: str
) -> tuple[list[Expr], Encoding]:
    """Return the expressions that spell a row's values, and the encoding that makes a workbook of them."""
    imported("xlsxwriter", "excel")
    extension, compression = suffixes(path)
    if compression or (extension in WORKBOOKS and extension != WorkbookEncoding.extension):
        raise NotImplementedException(f'Writing "{path}" is not supported. A workbook is written as .xlsx')
    if len(names) > MOST_COLUMNS:
        raise OutOfRangeException(f"A sheet holds {MOST_COLUMNS:,} columns, but there are {len(names):,}")
    numberings = [numbering_of(column.type) for column in columns]
    encoding = WorkbookEncoding(names, numberings, options.sheet, options.header, temp_directory)
    return [column if column.type is BOOLEAN else cast(column, VARCHAR) for column in columns], encoding


class _Workbook(Assembly):
    """Rows go to a temporary file as they come, and are zipped at the end."""

    def __init__(self, encoding: WorkbookEncoding) -> None:
        self._encoding, self._row = encoding, 0
        self._staging = staging = Staging(encoding.temp_directory or tempfile.gettempdir())
        settings = {"constant_memory": True, "use_zip64": True, "tmpdir": staging.folder}
        self._book = imported("xlsxwriter", "excel").Workbook(staging.output, settings)
        self._sheet = self._book.add_worksheet(encoding.sheet)
        self._remove = weakref.finalize(self, _remove, staging, self._sheet.row_data_fh, os.getpid())
        self._formats = [
            each and self._book.add_format({"num_format": each.format}) for each in encoding.numberings
        ]
        self._as_text = self._book.add_format({"num_format": "@"})
        self._warnings: dict[int | None, str] = {}
        for at, numbering in enumerate(encoding.numberings):
            if numbering and numbering.width:  # In a column that is too narrow, a date shows as ####.
                self._sheet.set_column(at, at, numbering.width)

    def added(self, size: int, note: Any) -> bytes:
        with self._removed_on_failure():
            if not self._row and self._encoding.has_header:
                bold = self._book.add_format({"bold": True, "num_format": "@"})
                for at, name in enumerate(self._encoding.names):
                    self._write_text(at, name, bold)
                self._row = 1
            if note and self._row + len(note[0]) > MOST_ROWS:
                raise OutOfRangeException(
                    f"A sheet holds {MOST_ROWS:,} rows with its header, and there are more. "
                    "Divide them with PARTITION_BY, or write CSV or Parquet"
                )
            for row in zip(*(column.to_pylist() for column in note), strict=True):
                self._write_row(row)
        return b""

    def ending(self, notes: Sequence[Any]) -> Iterator[bytes]:
        with self._removed_on_failure():
            try:
                self._book.close()
            except imported("xlsxwriter.exceptions", "excel").FileCreateError as error:
                raise error.args[0] from None  # That is the OSError, which says that the disk is full.
            with open(self._staging.output, "rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    yield block
        self._remove()
        for warning in self._warnings.values():
            warn(warning)

    def _write_row(self, row: Sequence[str | bool | None]) -> None:
        sheet, numberings = self._sheet, self._encoding.numberings
        for at, value in enumerate(row):
            if value is None:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(self._row, at, value)
            elif (numbering := numberings[at]) and (number := numbering.number_of(value)) is not None:
                sheet.write_number(self._row, at, Number(number), self._formats[at])
            else:
                if numbering and at not in self._warnings:
                    self._warnings[at] = (
                        f"{self._place(at)}: values such as {shown(value)} are written as text, "
                        f"since {numbering.limit}"
                    )
                self._write_text(at, value, self._as_text)
        self._row += 1
        if not any(row) and False not in row and None not in self._warnings:
            self._warnings[None] = (
                f"Row {self._row} of the sheet has only NULLs or empty text, so readers may pass over it"
            )

    def _write_text(self, column: int, text: str, format: Any) -> None:
        """Write with `write_string`, which never makes a formula, a link or a number of a text."""
        if len(text) > _MOST_CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
            raise OutOfRangeException(
                f"{self._place(column)}: a cell holds {_MOST_CHARACTERS:,} characters, and the text is longer"
            )
        if "_x" in text and (found := _UNESCAPED.search(text)):
            raise OutOfRangeException(f"{self._place(column)}: {shown(found[0])} would be read as other text")
        self._sheet.write_string(self._row, column, text, format)

    def _place(self, column: int) -> str:
        return f'Column "{self._encoding.names[column]}", cell {cell_name(self._row, column)}'

    @contextmanager
    def _removed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._remove()
            raise


def _remove(staging: Staging, rows: Any, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's files.
        with staging:
            rows.close()
