"""Ranks the ways to cut a file's first lines into fields: by how even the rows are, then by the cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pelton.io.csv.looks import NUMBER, columns_of, look_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.syntax import Fields, Line, RowShape, Syntax
from pelton.io.text.chunks import Chunk

# The file's own delimiter, where it has one column whose values hold all the usual ones.
NO_DELIMITER = "\x1f"
_DELIMITERS = "\t,;|"
_ROWS, MOST_LINES = 200, 5000
_BARE_COMMA = re.compile(", *$|,[^ ]")
_DIGITS_ONLY = re.compile(r"[-\d,;|]*")


class Trial(NamedTuple):
    """One way to cut `lines`. `rows` are those with values, of which the `share` has the usual `width`."""

    fields: Fields
    lines: Sequence[Line]
    rows: Sequence[Line]
    width: int
    share: float

    @property
    def syntax(self) -> Syntax:
        return self.fields.syntax

    def is_spaced(self, lines: Sequence[Line]) -> bool:
        """Whether a space follows every delimiter in these lines, unless a quote does."""
        delimiter, quote = re.escape(self.syntax.delimiter), self.syntax.quote
        texts = ["".join(line.text.split(quote)[::2]) if quote else line.text for line in lines]
        bare = re.compile(f"{delimiter}[^ {delimiter}]")
        return bool(texts) and f"{self.syntax.delimiter} " in texts[0] and not any(map(bare.search, texts))


def has_width(line: Line, width: int) -> bool:
    """Tell whether a line has `width` cells, apart from any empty ones that follow."""
    return len(line.cells) >= width and not any(line.cells[width:])


def is_note(line: Line) -> bool:
    """Tell whether a line looks like a comment or a code fence, whatever its width."""
    return line.text.startswith(("# ", "##", "```")) or (line.text[:1] == "#" and len(line.cells) == 1)


def trials_of(chunk: Chunk, options: CsvOptions, delimiter: str | None) -> list[Trial]:
    """Try each delimiter, and list the likeliest first. Tab and then comma win ties: values hold the rest."""
    text, taken = chunk.text(), (options.quote, options.escape, options.comment)
    present = [each for each in _DELIMITERS if each == "," or (each.encode() in text and each not in taken)]
    trials = [quoted(chunk, each, options) for each in delimiter or (present if options.auto_detect else ",")]
    return sorted(trials, key=lambda trial: _merit(trial, options), reverse=True)


def _merit(trial: Trial, options: CsvOptions) -> tuple[object, ...]:
    is_wanted = trial.width == len(options.columns)
    return is_wanted, trial.width > 1, trial.share, -_strays(trial.fields), len(trial.rows)


def tie_winner(comma: Trial, rival: Trial, options: CsvOptions) -> Trial | None:
    """Choose between the comma and a delimiter that cuts as evenly, or give None if the cells don't tell."""
    if _merit(comma, options) != _merit(rival, options) or not has_width(rival.rows[0], rival.width):
        return comma
    if all(_DIGITS_ONLY.fullmatch(line.text) for line in comma.rows):
        return None
    own, other = (any(c.look for c in columns_of(t.rows[1:] or t.rows, t.width, ())) for t in (comma, rival))
    cells = (cell for line in rival.rows for cell in line.cells)
    if all(look_of(cell) == NUMBER or not _BARE_COMMA.search(cell) for cell in cells):  # They are in values.
        return comma if own and not other else rival
    return None if other and not own else comma


def quoted(chunk: Chunk, delimiter: str, options: CsvOptions) -> Trial:
    """Try a delimiter with the usual quoting, unless the bytes break its rules or plainly follow others."""
    quote, text = '"' if options.quote is None else options.quote, chunk.text()
    syntax = Syntax(delimiter, quote, options.escape or quote, options.comment or "")
    usual, others = _tried(chunk, syntax), []
    if not options.auto_detect or not quote:
        return usual
    if options.escape is None and f"\\{quote}".encode() in text:
        others.append(_tried(chunk, replace(syntax, escape="\\")))
    if options.quote is None and delimiter == "\t" and usual.fields.scan.quoted_fields:
        # Tab-separated files often have no quoting. In others, a quote that isn't closed is damage.
        others.append(_tried(chunk, replace(syntax, quote="", escape="")))
    may_be_single = options.quote is None and b"'" in text
    if may_be_single and ((faults := _faults(usual)) or not usual.fields.scan.quoted_fields):
        escapes = options.escape or ("'\\" if b"\\'" in text else "'")
        single = min((_tried(chunk, replace(syntax, quote="'", escape=e)) for e in escapes), key=_faults)
        # Apostrophes are quotes if they mend the rows, or if every word has them.
        words = [cell for line in usual.rows for cell in line.filled if not look_of(cell)]
        is_telling = faults or (words[1:] and all(word[0] == word[-1] == "'" for word in words))
        if is_telling and single.rows and not _faults(single):
            return single
    return min([usual, *others], key=_faults) if others else usual


def _strays(fields: Fields) -> int:
    return fields.scan.strays + (fields.chunk.is_last and fields.end < fields.chunk.size)


def _faults(trial: Trial) -> int:
    """Count stray quotes and uneven rows in all of a trial's bytes, except the lines above the table."""
    first = next((line.start for line in trial.rows if has_width(line, trial.width)), 0)
    misfits = trial.fields.choose(RowShape(trial.width, trial.width, skips_notes=True))[2]
    return _strays(trial.fields) + sum(trial.fields.start_of(row) >= first for row in misfits)


def _tried(chunk: Chunk, syntax: Syntax) -> Trial:
    fields, lines, rows = Fields(chunk, syntax), list[Line](), list[Line]()
    for line in fields.lines():
        if len(rows) == _ROWS or len(lines) == MOST_LINES or (line.end >= chunk.size and not chunk.is_last):
            break
        lines.append(line)
        rows += [line] * (bool(line.filled) and not is_note(line))
    rows = rows or [line for line in lines if line.filled]
    widths = Counter(len(line.cells) for line in rows)
    # On a tie, a title gives way to the table below it, and otherwise the header prevails.
    width = max(widths, key=lambda width: (widths[width], width > 1), default=1)
    if width > 2 and len(rows[0].cells) == width - 1 and not any(any(row.cells[width - 1 :]) for row in rows):
        width -= 1  # A delimiter ends each row, but not the header.
    # What starts like a comment may be a row, if it has the width.
    rows = [line for line in lines if line.filled and (not is_note(line) or has_width(line, width))] or rows
    return Trial(fields, lines, rows, width, sum(has_width(row, width) for row in rows) / max(len(rows), 1))
