"""Times from text: `strptime` with a constant format, and `fromisoformat`."""

import datetime as dt
import re
import struct
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from pelton.kernels.functions.scalar.casts.scanning import LOWER_CASE
from pelton.kernels.udf.runtime.texts import time_parsing as p
from pelton.kernels.udf.translator.builder import DATA, Builder
from pelton.kernels.udf.translator.semantics.rules import Outcome, applied, constant, rule
from pelton.kernels.udf.translator.semantics.texts import spans, stored, utf_8
from pelton.kernels.udf.translator.semantics.time_texts import NAMES, names_table, pieces_of
from pelton.kernels.udf.translator.values import Abstract, UnsupportedError, Value

# Each number's field, its least and greatest value, and its fewest and most digits.
_NUMBERS = {
    "Y": (p.YEAR, 0, 9999, 4, 4),
    "y": (p.SHORT_YEAR, 0, 99, 2, 2),
    "m": (p.MONTH, 1, 12, 1, 2),
    "d": (p.DAY, 1, 31, 1, 2),
    "j": (p.YEAR_DAY, 1, 366, 1, 3),
    "H": (p.HOUR, 0, 23, 1, 2),
    "I": (p.HOUR_OF_12, 1, 12, 1, 2),
    "M": (p.MINUTE, 0, 59, 1, 2),
    "S": (p.SECOND, 0, 61, 1, 2),
    "f": (p.FRACTION, 0, 999_999, 1, 6),
    "w": (p.UNUSED, 0, 6, 1, 1),
    "u": (p.UNUSED, 1, 7, 1, 1),
}
_DIRECTIVES = {*_NUMBERS, *NAMES, *"%xXc"}
# A format may have only one directive from each of these, or else their order would matter.
_RIVALS = ["Yy", "mbBj", "dj", "HI", *_NUMBERS, *NAMES]


@cache
def _may_be_spaced(letter: str) -> bool:
    """Whether a space may stand for a number's leading zero, which varies with the version of Python."""
    try:
        return letter in "dHI" and bool(dt.datetime.strptime("2000- 1", f"%Y-%{letter}"))
    except ValueError:
        return False


def _step(kind: int, field: int = p.UNUSED, *numbers: int, names: int = 0) -> bytes:
    words = [kind, field, *numbers]
    count = len(p.Step.fields)
    return struct.pack(f"{count}q", *words, *[0] * (count - 1 - len(words)), names)


def _literal_steps(text: str) -> Iterator[bytes]:
    for run in re.findall(r"\s+|.", text):
        if run.isspace():
            yield _step(p.SPACES)
        elif run.isascii() and run.isalpha():
            yield _step(p.BYTE, p.UNUSED, ord(run.lower()), LOWER_CASE)
        elif run.lower() == run.upper():
            yield from (_step(p.BYTE, p.UNUSED, byte) for byte in utf_8(run))
        else:
            raise UnsupportedError("strptime with a format that has a cased letter beyond ASCII")


def _steps(builder: Builder, layout: str) -> Iterator[bytes]:
    if not {*re.findall(r"%(.?)", layout, re.DOTALL)} <= _DIRECTIVES:
        raise UnsupportedError(f"strptime with a directive other than {', '.join(sorted(_DIRECTIVES))}")
    pieces = ["%d" if piece == "%e" else piece for piece in pieces_of(layout)]
    letters = [piece[1] for piece in pieces if piece.startswith("%")]
    if any(sum(letter in rivals for letter in letters) > 1 for rivals in _RIVALS):
        raise UnsupportedError("strptime with a format that gives a field twice")
    if sys.version_info >= (3, 13) and "d" in letters and not {"Y", "y"} & {*letters}:
        raise UnsupportedError("strptime with a day but no year, which Python warns of")
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
        if piece == "%%" or not piece.startswith("%"):
            yield from _literal_steps(piece.replace("%%", "%"))
        elif (letter := piece[1]) in _NUMBERS:
            may_yield = following[:1] == "%" or following[:1].isdigit()
            yield _step(p.NUMBER, *_NUMBERS[letter], _may_be_spaced(letter), may_yield)
        else:
            number, names = NAMES[letter]
            field = (
                p.MONTH if number == "m" else p.AFTERNOON if number == "p" and "I" in letters else p.UNUSED
            )
            yield _step(p.NAME, field, int(not names[0]), len(names) - 1, names=names_table(builder, letter))


@rule(dt.datetime.strptime, str, str)
def _strptime(builder: Builder, text: Abstract, layout: Abstract) -> Outcome:
    steps = list(_steps(builder, constant(layout, "a format")))
    program = stored(builder, b"".join(steps)), len(steps), DATA
    ticks, is_valid = builder.checked_all(p.by_steps, *spans(builder, text), *program)
    builder.require(is_valid, ValueError)
    return Value(dt.datetime, ticks)


@rule([dt.date.fromisoformat, dt.datetime.fromisoformat], str)
def _from_iso(builder: Builder, method: Any, text: Abstract) -> Outcome:
    has_time = method.__self__ is dt.datetime
    ticks, is_valid = builder.checked_all(p.from_iso, *spans(builder, text), has_time)
    builder.require(is_valid, ValueError)
    moment = Value(dt.datetime, ticks)
    return moment if has_time else applied(builder, dt.datetime.date, moment)
