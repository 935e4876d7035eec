"""Decides which rows below a sheet's header are the table's. As in CSV, one is left out only on proof."""

from collections.abc import Sequence
from itertools import compress, pairwise
from operator import not_

from pelton.io.csv import totals
from pelton.io.csv.looks import TOTAL, Column
from pelton.io.excel.areas import cell_name
from pelton.io.excel.cells import Row, Unknown, is_empty, text_of
from pelton.io.excel.heading import Heading, as_for_csv, trial_of
from pelton.io.excel.options import ExcelOptions
from pelton.io.excel.workbook import Sheet
from pelton.io.text.faults import shown
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Vector
from pelton.planner.types import VARCHAR

_MOST_NOTES = 12


def rows_of(sheet: Sheet, heading: Heading, options: ExcelOptions) -> list[int]:
    """Return the numbers of the table's rows."""
    _spread_merged(sheet, heading.start, options.fill_merged)
    every, are_empty = range(heading.start, len(sheet.rows)), list(map(is_empty, sheet.rows[heading.start :]))
    if options.stop_at_empty and True in are_empty:
        del are_empty[are_empty.index(True) :]
    filled = list(compress(every, map(not_, are_empty)))
    if not filled:
        return []
    is_literal = as_for_csv(options).keeps_every_row or bool(
        options.range and options.range.bottom is not None
    )
    skips_totals = False if options.skip_totals is None and is_literal else options.skip_totals
    left_out = None if skips_totals is False else _totals(sheet, filled, skips_totals, options)
    if left_out is not None:
        filled.remove(left_out)
    skips_empty = options.skip_empty_rows
    if skips_empty is None:  # In one column, an empty cell is a NULL.
        skips_empty = sheet.width > 1 and not is_literal and options.stop_at_empty is None
    if options.stop_at_empty is None and not is_literal and sheet.width > 1:
        _mind_gaps(sheet, filled, heading.columns, options)
    if skips_empty or not filled:
        return filled
    return [row for row in range(heading.start, filled[-1] + 1) if row != left_out]


def _spread_merged(sheet: Sheet, start: int, fills: bool | None) -> None:
    """Repeat merged values if that is asked for. It isn't done otherwise, since sums would then grow."""
    for (top, left), (bottom, right) in sheet.merges if fills is not False else ():
        rows = range(max(top, start), min(bottom + 1, len(sheet.rows)))
        columns = range(max(left, sheet.left), min(right + 1, sheet.left + sheet.width))
        if (value := sheet.at(top, left)) is None or top < start or len(rows) * len(columns) < 2:
            continue
        if not fills:
            sheet.warnings.append(
                f"{sheet.place}: of merged cells such as {cell_name(top, left)}:{cell_name(bottom, right)}, "
                "only the first has the value. Set fill_merged = true to repeat it, or else false"
            )
            return
        for row in rows:
            for column in columns:
                sheet.put(row, column, value)


def _totals(sheet: Sheet, filled: Sequence[int], is_told: bool | None, options: ExcelOptions) -> int | None:
    """Return the row of totals that is to be left out. It is the last, or has only notes below it."""
    last = next((row for row in filled[: -_MOST_NOTES - 1 : -1] if not _is_note(sheet.rows[row])), None)
    if last is None:
        return None
    cells = sheet.rows[last]
    line = trial_of([cells], as_for_csv(options)).lines[0]
    is_unknown = Unknown in map(type, cells) and any(map(TOTAL.match, line.filled))
    if not totals.is_labelled(line) and not is_unknown:
        return None
    if is_told:
        return last

    def texts(position: int) -> Vector:
        return vector_of([text_of(sheet.rows[row][position]) for row in filled if row < last], VARCHAR)

    place = f"{sheet.place}: row {last + 1}, {shown(', '.join(line.filled))},"
    adds_up = None if is_unknown else last > filled[0] and totals.adds_up(line, [texts])
    sheet.warnings.append(totals.verdict(place, adds_up))
    return last if adds_up else None


def _is_note(row: Row) -> bool:
    return row.count(None) == len(row) - 1 and str in map(type, row)


def _mind_gaps(sheet: Sheet, filled: Sequence[int], columns: Sequence[Column], options: ExcelOptions) -> None:
    """Warn if what follows an empty row may be a note or another table. It stays, since that is unproven."""
    after_gaps = [row for above, row in pairwise(filled) if row > above + 1 and is_empty(sheet.rows[row - 1])]
    sampled = sorted({*after_gaps[:_MOST_NOTES], *after_gaps[-_MOST_NOTES:]})
    lines = trial_of([sheet.rows[row] for row in sampled], as_for_csv(options)).lines if sampled else ()
    for row, line in zip(sampled, lines, strict=True):
        figures = [pair for pair in zip(columns, line.cells, strict=False) if pair[0].look]
        if _is_note(sheet.rows[row]) or not all(column.admits(cell) for column, cell in figures):
            sheet.warnings.append(
                f"{sheet.place}: row {row + 1}, {shown(', '.join(line.filled))}, is kept, though it may be a "
                "note or another table. To leave it out, set stop_at_empty = true or a range"
            )
            return
