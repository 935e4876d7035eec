"""Detects a file's delimiter and quoting: those that cut its first lines into the most even rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from pelton.sources.csv.options import CsvOptions
from pelton.sources.csv.syntax import Fields, Line, Syntax
from pelton.sources.text.pieces import Piece

# On a tie the first wins, since the later ones turn up more often within values.
_DELIMITERS = "\t;|,"
_LINES = 200


class Trial(NamedTuple):
    """`width` is the one that most rows have, and `share` the part of them that has it."""

    fields: Fields
    lines: Sequence[Line]
    width: int
    share: float

    @property
    def syntax(self) -> Syntax:
        return self.fields.syntax

    @property
    def quoting_faults(self) -> int:
        is_unclosed = self.fields.piece.is_last and self.fields.end < self.fields.piece.size
        return self.fields.scan.strays + is_unclosed


def has_width(line: Line, width: int) -> bool:
    """Empty cells may follow."""
    return len(line.cells) >= width and not any(line.cells[width:])


def detect_syntax(text: bytes, is_whole: bool, options: CsvOptions, delimiter: str | None) -> Trial:
    piece = Piece.of(text, is_last=is_whole)
    if not options.auto_detect:
        delimiter = delimiter or ","
    delimiters = delimiter or [
        each for each in _DELIMITERS if each.encode() in text and each != options.quote
    ]
    trials = [_best_quoting(piece, text, each, options) for each in delimiters or ","]
    best = max(trials, key=lambda trial: _merit(trial, len(options.columns)))
    return best if delimiter or best.width > 1 else _best_quoting(piece, text, ",", options)


def _merit(trial: Trial, wanted_width: int) -> tuple[object, ...]:
    return trial.width == wanted_width, trial.width > 1, trial.share, -trial.quoting_faults


def unsplit(trial: Trial, options: CsvOptions) -> Trial:
    """The same bytes as one column, by a delimiter that they lack."""
    piece = trial.fields.piece
    return _best_quoting(piece, piece.text(), "\x1f", options)


def _best_quoting(piece: Piece, text: bytes, delimiter: str, options: CsvOptions) -> Trial:
    quote = '"' if options.quote is None else options.quote
    usual = _tried(piece, Syntax(delimiter, quote, options.escape or quote))
    if not options.auto_detect or not quote:
        return usual
    others = []
    if options.escape is None and f"\\{quote}".encode() in text:
        others.append(_tried(piece, Syntax(delimiter, quote, "\\")))
    if options.quote is None and b"'" in text:
        single = _tried(piece, Syntax(delimiter, "'", options.escape or "'"))
        is_alone = single.fields.scan.quoted_fields > 1 and not usual.fields.scan.quoted_fields
        is_telling = is_alone or single.share > usual.share
        is_sound = not single.quoting_faults and (
            len(single.lines) == len(usual.lines) or single.share > usual.share
        )
        if is_telling and is_sound and single.share >= usual.share:
            return single
    # Tab-separated files often have no quoting. In others, a quote that isn't closed is damage.
    if options.quote is None and delimiter == "\t" and usual.quoting_faults:
        others.append(_tried(piece, Syntax(delimiter, "", "")))
    return max([usual, *others], key=lambda trial: (trial.share, -trial.quoting_faults))


def _tried(piece: Piece, syntax: Syntax) -> Trial:
    fields = Fields(piece, syntax)
    lines = list(islice(fields.lines(), _LINES))
    if not piece.is_last and lines and lines[-1].end >= piece.size:
        lines.pop()
    filled = [line for line in lines if line.filled]
    widths = Counter(len(line.cells) for line in filled)
    # On a tie, a title gives way to the table below it, and otherwise the header prevails.
    width = max(widths, key=lambda width: (widths[width], width > 1), default=1)
    share = sum(has_width(line, width) for line in filled) / max(len(filled), 1)
    if width > 1 and any(len(line.cells) == width - 1 for line in filled[:1]):
        share = max(share, sum(has_width(line, width - 1) for line in filled) / len(filled))
    return Trial(fields, lines, width, share)
