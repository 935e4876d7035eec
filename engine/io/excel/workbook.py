"""Opens a workbook, and takes the cells of one sheet out of it."""

import datetime as dt
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pelton.common.extras import imported
from pelton.io.excel.areas import Area
from pelton.io.excel.cells import Row, Unknown
from pelton.io.excel.markup import Markup, has_markup
from pelton.io.filesystem.opening import FileIdentity, open_file
from pelton.planner.errors import BinderException, Error, InvalidDataError, suggestion

_UNCALCULATED = Unknown("has a formula that was never calculated. Save the workbook from a spreadsheet")
_NEGATIVE = Unknown("has a date before 1900 or a negative time. Save it as text")

# The first and the last cell of a merged area, each as a row and a column.
Merge = tuple[tuple[int, int], tuple[int, int]]


@dataclass
class Sheet:
    """A sheet's `rows` from its first on, all as wide, and starting at the column `left`.

    `place` names it in messages. `warnings` say what a query of it leaves out, or may be misled by.
    """

    place: str
    rows: list[Row]
    left: int
    merges: Sequence[Merge]
    warnings: list[str]

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    def at(self, row: int, column: int) -> Any:
        is_within = row < len(self.rows) and 0 <= column - self.left < self.width
        return self.rows[row][column - self.left] if is_within else None

    def put(self, row: int, column: int, cell: Any) -> None:
        if not 0 <= column - self.left < self.width:
            self.keep_columns(min(column, self.left), max(column + 1, self.left + self.width))
        width = self.width or 1
        self.rows += ([None] * width for _ in range(len(self.rows), row + 1))
        self.rows[row][column - self.left] = cell

    def keep_columns(self, left: int, end: int) -> None:
        """Cut or pad the rows, so that they go from the column `left` up to `end`."""
        if (left, end) != (self.left, self.left + self.width):
            before, width = [None] * max(self.left - left, 0), max(end - left, 0)
            start, after = max(left - self.left, 0), [None] * width
            self.rows = [(before + row[start:] + after)[:width] for row in self.rows or [[]]]
            self.left = left

    def crop(self, area: Area) -> None:
        if area.bottom is not None:
            del self.rows[area.bottom + 1 :]
        end = self.left + self.width if area.right is None else area.right + 1
        self.keep_columns(self.left if area.left is None else area.left, end)


def sheet_of(file: FileIdentity, wanted: str | None) -> Sheet:
    """Read the sheet of this name, or else the first that is visible and has cells."""
    calamine = imported("python_calamine", "excel")
    content = open_file(file).bytes_at(0, file.size)
    with (
        _explained(file.path),
        calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book,
    ):
        names = _candidates(book, wanted, file.path, calamine)
        sheets = (_loaded(book, name, calamine) for name in names)
        filled = ((cells, merges) for cells, merges in sheets if cells.start is not None)
        cells, merges = next(filled, None) or _loaded(book, names[0], calamine)
        sheet = Sheet(f'"{file.path}", sheet "{cells.name}"', [], 0, merges, [])
        if cells.start is not None:
            sheet.rows = cells.to_python(preserve_errors=True, empty_as_none=True)
            top, sheet.left = cells.start
            sheet.rows[:0] = ([None] * cells.width for _ in range(top))
        if other := next(filled, None):
            sheet.warnings.append(
                f'{sheet.place} is read, but "{other[0].name}" has cells too. Choose with the option sheet'
            )
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            # python-calamine does without a part that it can't find, and would then take dates for numbers.
            if part := archive.testzip():
                raise ValueError(f"its part {part} is not as it was written")
            if has_markup(archive):
                _mark_unknown(sheet, Markup(archive, cells.name))
    return sheet


def _candidates(book: Any, wanted: str | None, path: str, calamine: Any) -> list[str]:
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is None:
        found = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
    else:
        found = [wanted] if wanted in names else [name for name in names if name.lower() == wanted.lower()]
    if not found:
        lacking = "visible sheet." if wanted is None else f'sheet "{wanted}".{suggestion(wanted, names)}'
        raise BinderException(f'"{path}" has no {lacking} The option sheet takes one of {names}')
    return found


def _loaded(book: Any, name: str, calamine: Any) -> tuple[Any, Sequence[Merge]]:
    try:
        cells = book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), ()
    return cells, cells.merged_cell_ranges


def _mark_unknown(sheet: Sheet, markup: Markup) -> None:
    for row, column in markup.uncalculated():
        sheet.put(row, column, _UNCALCULATED)
    if dt.time in map(type, chain.from_iterable(sheet.rows)):
        for row, column in markup.negative():
            if isinstance(sheet.at(row, column), dt.time):
                sheet.put(row, column, _NEGATIVE)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (Error, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust arrives as no Exception.
        raise InvalidDataError(
            f'"{path}" is damaged, encrypted or not a workbook: {error}. '
            "Save it again without a password, or if it is text, use read_csv"
        ) from None
