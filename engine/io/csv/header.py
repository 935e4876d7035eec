"""Weighs whether a line names the columns below it, or gives their units."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pelton.io.csv.looks import MOMENT, NUMBER, UNIT, Column, votes_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.syntax import Line
from pelton.io.text.guessing import is_moment

_YEAR, _NEAR_YEAR = re.compile(r"(19|20)\d\d"), re.compile(r"[123]\d{3}")
_NO_UNIT = "-\u2013\u2014/#"


def is_header(
    line: Line, rows: Sequence[Line], columns: Sequence[Column], options: CsvOptions
) -> bool | None:
    """Tell whether a line is the header, or None in doubt. As in DuckDB, a table of only text has one."""
    if not options.auto_detect or not line.filled:
        return False
    if [cell.lower() for cell in line.cells] == [name.lower() for name, _ in options.columns]:
        return True
    given = [NUMBER if type.is_numeric else MOMENT if is_moment(type) else "" for _, type in options.columns]
    if any(given):
        columns = [Column((), [look], look, bool(look)) for look in given]
    names, figures, gaps = votes_of(line, columns, options.nullstr)
    # pandas leaves its index without a name, and numbers the columns that have none.
    is_indexed = not line.cells[0] and len(line.filled) == len(columns) - 1 and all(columns[0].cells)
    is_numbered = bool(columns[0].cells) and line.filled == [str(at) for at in range(len(line.filled))]
    if is_indexed and (is_numbered or not figures):
        return True
    if figures:
        # R puts all names in quotes, and no numbers.
        is_quoted = is_indexed and rows and rows[0].text.count('"') < line.text.count('"') == 2 * len(columns)
        return bool(is_quoted) or _figures_are_names(line, figures, columns, len(names))
    if names:
        return True
    if gaps:  # `NA` or `None` may be a name, unless it stands below too.
        cells = [(line.cells[at], columns[at].cells) for at in gaps]
        may_be_names = all(
            cell[:1].isalpha() and cell not in (*below, *options.nullstr) for cell, below in cells
        )
        return None if may_be_names else False
    recurring = sum(cell in column.cells for cell, column in zip(line.cells, columns, strict=False) if cell)
    if recurring == len(line.filled) > 1:
        return False
    return None if 2 * recurring > len(line.filled) else True


def _figures_are_names(
    line: Line, figures: Sequence[int], columns: Sequence[Column], names: int
) -> bool | None:
    """Tell whether figures are names, as in `land,2020,2021`: beside other names, or as a series of years."""
    cells = [line.cells[at] for at in figures]
    under = [value for at in figures for value in columns[at].values]
    steps = {int(b) - int(a) for a, b in pairwise(cells)} if all(map(str.isdecimal, cells)) else set()
    is_series = len(steps) == 1 and steps != {0} and (len(cells) > 2 or not all(map(str.isdecimal, under)))
    are_years = bool(under) and all(map(_YEAR.fullmatch, cells)) and not any(map(_NEAR_YEAR.fullmatch, under))
    if names:
        return names > len(figures) or are_years or is_series or None
    if are_years and (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return (is_series and len(cells) < len(line.cells)) or None
    return False


def are_units(line: Line, columns: Sequence[Column]) -> bool:
    """Tell whether a line has nothing but known units, each above a column of numbers."""
    pairs = [pair for pair in zip(line.cells, columns, strict=False) if pair[0].strip(_NO_UNIT)]
    return (
        len(columns) > 1
        and bool(pairs)
        and all(c.is_pure and c.look == NUMBER and UNIT.fullmatch(cell) for cell, c in pairs)
    )
