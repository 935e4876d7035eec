"""Weighs whether a file's first lines are a title, or else its header and some sparse rows.

No one sign settles that, so they are counted. Each word that the next line has above a column of figures is a
sign, since it shows that line to be the header. So is an empty line between the two, a title that is prose,
and one that has too few fields to be a row.
"""

from pelton.io.csv.dialect import Trial, has_width, is_note
from pelton.io.csv.header import is_header
from pelton.io.csv.looks import Column, columns_of, votes_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.syntax import Line

# So many signs prove a title. Fewer leave it in doubt, and with none the lines belong to the table.
PROOF, DOUBT = 2, 1
_MOST_LINES = 12


def likeliest_title(trial: Trial, first: int, options: CsvOptions) -> tuple[int, int]:
    """The line below the title that starts at the line `first`, and the signs that there is such a title."""
    lines, width = trial.lines, trial.width
    full = [
        at for at, line in enumerate(lines) if line.filled and has_width(line, width) and not is_note(line)
    ]
    if width == 1:
        full = [at for at in full if at and (not lines[at - 1].filled or is_note(lines[at - 1]))]
    # The header would be the first line that is over half as full as any, or else the first of the fullest.
    most = max((len(lines[at].filled) for at in full), default=0)
    tops = dict.fromkeys(
        next((at for at in full if len(lines[at].filled) >= n), 0) for n in (most // 2 + 1, most)
    )
    signs = {top: min(_Title(trial, first, top, options).signs(), PROOF) for top in tops if top > first}
    return max(signs.items(), key=lambda pair: pair[1], default=(first, 0))


class _Title:
    """The lines from `first` up to `top`, taken for a title."""

    def __init__(self, trial: Trial, first: int, top: int, options: CsvOptions) -> None:
        self._trial, self._options, self._top = trial, options, trial.lines[top]
        self._lines = [line for line in trial.lines[first:top] if line.filled]
        self._gap = None if trial.lines[top - 1].filled else trial.lines[top - 1]
        self._rows = [line for line in trial.rows if line.start > self._top.start]
        self._columns = columns = columns_of(self._rows, trial.width, options.nullstr)
        self._is_headless = (
            options.header is False or is_header(self._top, self._rows, columns, options) is False
        )
        names, figures, _ = votes_of(self._top, columns, options.nullstr)
        self._names = 0 if self._is_headless else sum(columns[at].is_pure for at in names) or bool(figures)
        self._is_prose = " " in self._lines[0].filled[0]

    def signs(self) -> int:
        lines, options, width = self._lines, self._options, self._trial.width
        is_narrow = all(len(line.cells) < width for line in lines) and not options.null_padding
        if options.keeps_every_row and not is_narrow:
            return 0
        if options.comment is None and all(map(is_note, lines)):
            return self._of_notes()
        if width == 1:
            return DOUBT * (self._names > 0 and self._is_prose)
        if len(lines[0].cells) == width and all(lines[0].cells[1:]) and not self._gap:
            return 0  # It is a header that leaves an index without a name.
        are_captions = all(map(_is_caption, lines))
        if are_captions and is_narrow:
            signs = self._of_narrow_captions()
        elif self._is_headless:
            signs = DOUBT * bool(are_captions and self._is_prose and self._gap)
        else:
            signs = self._of_padded_captions() if are_captions else self._of_cells()
        are_like_rows = len(lines) > 1 + bool(self._gap) and all(map(self._is_like_a_row, lines[1:]))
        if are_like_rows or len(lines) > _MOST_LINES:
            return DOUBT * bool(signs and (self._gap or self._names))
        return signs

    def _of_notes(self) -> int:
        """Count the signs for `#` lines of the table's width. The last may be a header, as NumPy's is."""
        if self._trial.width == 1 and not self._lines[0].text.startswith("```"):
            return min(self._names, 1) + (len(self._lines) > 1)
        last = self._lines[-1]
        return PROOF if len(last.filled) == 1 else self._names + bool(self._names and _is_caption(last))

    def _of_narrow_captions(self) -> int:
        """Count the signs for captions too narrow to be rows, unless all is one column with delimiters."""
        trial, has_gap = self._trial, self._gap is not None and '"' not in self._gap.text
        if self._names:
            return self._names + 1
        are_pairs = self._is_headless and trial.width == 2 and not self._is_prose
        are_values = not has_gap and (are_pairs or trial.is_spaced([self._top, *self._rows]))
        is_even = all(has_width(row, trial.width) for row in self._rows[:-1])
        if are_values or not is_even or not (self._rows or self._is_prose):
            return 0
        # Writers put a value in quotes if it has a comma, but not for a semicolon or a bar.
        is_no_column = trial.syntax.delimiter in ",\t" or (has_gap and not self._is_headless)
        return has_gap + self._is_prose + is_no_column

    def _of_padded_captions(self) -> int:
        """Count the signs for a title that a spreadsheet has padded, so that it looks like a sparse row."""
        stands_out = self._is_prose or (self._names > 0 and not any(map(self._is_like_a_row, self._lines)))
        signs = self._names + stands_out
        if len(self._lines) == 1:
            return max(signs + PROOF * bool(self._gap), DOUBT * (len(self._top.filled) == self._trial.width))
        return signs + 1 if self._gap else max(signs - 1, min(self._names, DOUBT))

    def _of_cells(self) -> int:
        """Count the signs for an export's details above an empty line, or one line of column groups."""
        first, *others = self._lines
        if self._gap:
            is_a_table = len(others) > 1 and any(
                each.is_pure for each in columns_of(others, len(first.cells), ())
            )
            return DOUBT if is_a_table else 1 + self._names
        is_as_wide = len(first.cells) == self._trial.width
        loses_a_name = any(cell and not own for cell, own in zip(first.cells, self._top.cells, strict=False))
        if others or loses_a_name:
            return 0
        return min(self._names, PROOF if is_as_wide and 2 * len(first.filled) <= len(first.cells) else DOUBT)

    def _is_like_a_row(self, line: Line) -> bool:
        return all(map(Column.admits, self._columns, line.cells))


def _is_caption(line: Line) -> bool:
    """Tell whether a line is one phrase, which may have commas, or a label with its value."""
    is_phrase = ", ".join(line.filled) == line.text.rstrip(", ")
    return len(line.filled) == 1 or is_phrase or line.filled[0].endswith(":")
