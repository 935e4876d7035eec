"""Finds a sheet's title, header and units, by showing its first rows to the rules for CSV."""

import csv
import io
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from pelton.io.csv import dialect
from pelton.io.csv.header import are_units, is_header
from pelton.io.csv.looks import Column, columns_of, look_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.syntax import Line
from pelton.io.csv.title import DOUBT, PROOF, likeliest_title
from pelton.io.excel.areas import cell_name, letters_of
from pelton.io.excel.cells import Row, Unknown, is_empty, text_of
from pelton.io.excel.options import ExcelOptions
from pelton.io.excel.workbook import Sheet
from pelton.io.text.chunks import Chunk
from pelton.io.text.faults import shown
from pelton.planner.errors import DataError, InvalidDataError

_SAMPLED_ROWS = 200
_SAMPLED_CHARACTERS = 200


class Heading(NamedTuple):
    """The header's `names`, the row at which the values `start`, and what its `columns` look like."""

    names: Sequence[str]
    start: int
    columns: Sequence[Column]


def as_for_csv(options: ExcelOptions) -> CsvOptions:
    return CsvOptions(
        quote='"',
        escape='"',
        header=options.header,
        all_varchar=options.all_varchar,
        nullstr=("", *options.nullstr),
    )


def trial_of(rows: Sequence[Row], options: CsvOptions) -> dialect.Trial:
    """Return rows as the CSV reader would see them if they were exported, with one line for each."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [" ".join((text_of(cell) or "")[:_SAMPLED_CHARACTERS].split()) for cell in row] for row in rows
    )
    return dialect.quoted(Chunk.of(text.getvalue().encode(), is_last=True), ",", options)


def heading_of(sheet: Sheet, options: ExcelOptions) -> Heading:
    rules, top = as_for_csv(options), options.range.top if options.range else 0
    filled = (at for at in range(top, len(sheet.rows)) if any(map(_shows, sheet.rows[at])))
    if (first := next(filled, None)) is None:
        return Heading((), len(sheet.rows), ())
    if not options.range:
        first += _title_rows(sheet, first, rules)
    # Cells that are merged downwards make one header of several rows.
    last = max((end[0] for start, end in sheet.merges if start[0] == first), default=first)
    if not all(isinstance(cell, str | None) for row in sheet.rows[first + 1 : last + 1] for cell in row):
        last = first
    below = list(islice((row for row in sheet.rows[last + 1 :] if not is_empty(row)), _SAMPLED_ROWS))
    line, *rows = trial_of([sheet.rows[first], *below], rules).lines
    columns = columns_of([row for row in rows if row.cells != line.cells] or rows, sheet.width, rules.nullstr)
    has_header = options.header
    if has_header is None:
        has_header = _names_numbers(sheet.rows[first], below) or is_header(line, rows, columns, rules)
    if has_header is None:
        raise _doubt(sheet, first, line, "may be the header or a row", "header = true or header = false")
    if not has_header:
        return Heading((), top if options.range else first, columns)
    for row in range(first, min(last + 1, len(sheet.rows))):
        _refuse_unknown(sheet, row, options)
    names, start = _names(sheet, first, last), last + 1
    may_have_units = not options.range and not rules.keeps_every_row and rows[1:]
    if may_have_units and sheet.rows[start] is below[0] and are_units(rows[0], columns):
        start += 1
        sheet.warnings.append(f"{sheet.place}, row {start}: a row of units is left out")
    return Heading(names, start, columns)


def _refuse_unknown(sheet: Sheet, row: int, options: ExcelOptions) -> None:
    """Raise for a name that can't be had, or with `ignore_errors` leave its column without one."""
    for column, cell in enumerate(sheet.rows[row], sheet.left):
        if isinstance(cell, Unknown):
            if not options.ignore_errors:
                raise InvalidDataError(f"{sheet.place}: {cell.fault(cell_name(row, column))}")
            sheet.put(row, column, None)


def _shows(cell: object) -> bool:
    return bool((text_of(cell) or "").strip())


def _title_rows(sheet: Sheet, first: int, rules: CsvOptions) -> int:
    """Count the rows of the title that starts at the row `first`, if there is proof of one."""
    window = sheet.rows[first : first + dialect.MOST_LINES]
    *_, last = islice((at for at, row in enumerate(window) if not is_empty(row)), _SAMPLED_ROWS)
    trial = trial_of(window[: last + 1], rules)
    if not trial.lines[0].filled:
        return 0
    count, signs = likeliest_title(trial, 0, rules)
    banners = {start[0] - first for start, end in sheet.merges if end[1] > start[1]}
    is_merged = all(
        at in banners and len(line.filled) == 1 for at, line in enumerate(trial.lines[:count]) if line.filled
    )
    if signs == PROOF or (signs and is_merged):
        return count
    if signs == DOUBT and not rules.header:
        left, right = letters_of(sheet.left), letters_of(sheet.left + sheet.width - 1)
        ranges = (f"range = '{left}{first + at + 1}:{right}'" for at in (count, 0))
        raise _doubt(
            sheet, first, trial.lines[0], "may be a title", "{} if it is, or else {}".format(*ranges)
        )
    return 0


def _names_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row of texts has digits above real numbers or dates, a sign that CSV can't give."""
    return all(isinstance(cell, str) for cell in row) and any(
        look_of(cell) and any(cells) and str not in map(type, cells)
        for cell, cells in zip(row, zip(*below, strict=True), strict=False)
    )


def _names(sheet: Sheet, first: int, last: int) -> list[str]:
    """Join each column's cells in the header's rows. A cell that is merged across names all its columns."""
    parts = [[(text_of(cell) or "").strip() for cell in row] for row in sheet.rows[first : last + 1]]
    for (row, left), (_, right) in sheet.merges:
        if first <= row <= last and row - first < len(parts):
            for at in range(max(left - sheet.left, 0), min(right + 1 - sheet.left, sheet.width)):
                parts[row - first][at] = (text_of(sheet.at(row, left)) or "").strip()
    return [" ".join(filter(None, own)) for own in zip(*parts, strict=True)]


def _doubt(sheet: Sheet, row: int, line: Line, problem: str, choices: str) -> DataError:
    return InvalidDataError(
        f"{sheet.place}, row {row + 1}: {shown(', '.join(line.filled))} {problem}. Set {choices}"
    )
