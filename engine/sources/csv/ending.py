"""Finds where the table ends in a CSV file: above empty rows, or a row of totals."""

import re
from typing import NamedTuple

from pelton.sources.csv.dialect import has_width
from pelton.sources.csv.layout import Layout
from pelton.sources.csv.looks import look_of, stands_out
from pelton.sources.csv.options import CsvOptions
from pelton.sources.csv.syntax import Fields
from pelton.sources.text.pieces import Piece

_LINES = 200
_FENCE = "```"
_TOTAL = re.compile(r"(grand )?(totals?|summe|gesamt(summe)?|totale|somme|totaal|suma?):?", re.IGNORECASE)


class Ending(NamedTuple):
    """What follows the rows, from `start` on in the bytes looked at. `totals` is such a row's label."""

    start: int
    empty_rows: int = 0
    totals: str = ""
    is_surely_totals: bool = False


def detect_ending(tail: bytes, layout: Layout, options: CsvOptions) -> Ending | None:
    """Of some whole rows that end a file. Most files are settled by a glance at their last line."""
    last = tail[-4096:].rstrip(b"\r\n").replace(b"\r", b"\n").rpartition(b"\n")[2].decode(errors="replace")
    is_plain = last.strip(f"{layout.syntax.delimiter}\t \x1a`") and not _TOTAL.search(last)
    if layout.width < 2 or is_plain or not options.auto_detect:
        return None
    fields = Fields(Piece.of(tail), layout.syntax)
    if fields.end < len(tail):
        return None
    lines, ending = list(fields.lines(max(fields.rows - _LINES, 0))), Ending(len(tail))
    while lines and (
        not lines[-1].filled or (lines[-1].cells == [_FENCE] and _FENCE.encode() in layout.lead)
    ):
        line = lines.pop()
        ending = Ending(line.start, ending.empty_rows + (len(line.cells) > 1))
    if len(lines) < 2 or options.skip_totals is False:
        return ending
    *others, line = lines
    label, *figures = line.filled
    if not _TOTAL.fullmatch(label) or not figures or not all(map(look_of, figures)):
        return ending
    # Its label stands among numbers or dates, or it lacks what every other row has.
    rows = [each.cells for each in others if has_width(each, layout.width) and each.filled]
    lacks = any(
        not cell and all(row[at] for row in rows) for at, cell in enumerate(line.cells[: layout.width])
    )
    is_sure = bool(options.skip_totals) or lacks or stands_out(line, layout.looks, options.nullstr)
    return Ending(line.start if is_sure else ending.start, ending.empty_rows, label, is_sure)
