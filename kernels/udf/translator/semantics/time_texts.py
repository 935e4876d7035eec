"""Times as text: `strftime`, `isoformat` and `str`. Names are those of an English locale."""

import calendar
import datetime as dt
import operator
import re
from collections.abc import Callable, Iterator
from time import struct_time
from typing import Any

from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime.texts import numerals, time_writing
from pelton.kernels.udf.runtime.texts.time_writing import NAME_BYTES
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.arguments import named
from pelton.kernels.udf.translator.semantics.numbers import is_within
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    Outcome,
    applied,
    constant,
    delegated,
    operand,
    rule,
)
from pelton.kernels.udf.translator.semantics.texts import built, stored, total, utf_8
from pelton.kernels.udf.translator.semantics.times import TICKS
from pelton.kernels.udf.translator.values import (
    Abstract,
    Items,
    Known,
    RaisesError,
    UnsupportedError,
    Value,
    items_of,
)

_MONTHS = [
    *("", "January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
]
_DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
# For each name: the directive of the number that it stands for, and the name of each number.
NAMES = {
    "B": ("m", _MONTHS),
    "b": ("m", [month[:3] for month in _MONTHS]),
    "A": ("w", _DAYS),
    "a": ("w", [day[:3] for day in _DAYS]),
    "p": ("p", ["AM", "PM"]),
}
_COMPOSITES = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "h": "%b",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
    "z": "",
    "Z": "",
}
_DIGITS = {**dict.fromkeys("mdCyUWgVHMSI", 2), "Y": 4, "G": 4, "j": 3, "w": 1, "u": 1, "f": 6}
_SPACED = {"e": "d", "k": "H", "l": "I"}
_SAMPLE = dt.datetime(2001, 2, 3, 4, 5, 6)
# On Windows, Python refuses %y for an earlier year.
_FIRST_SHORT_YEAR = 1900
# Not a directive of Python's: the fraction of a second with its point, unless it is 0.
_FRACTION = "%."
_ISO_DATE = ["%Y", "-", "%m", "-", "%d"]
_ISO_TIME = ["%H", ":", "%M", ":", "%S"]
_ISO_TIMES = {
    "auto": [*_ISO_TIME, _FRACTION],
    "hours": _ISO_TIME[:1],
    "minutes": _ISO_TIME[:3],
    "seconds": _ISO_TIME,
    "milliseconds": [*_ISO_TIME, ".", "%f"],
    "microseconds": [*_ISO_TIME, ".", "%f"],
}
_TIMES = (dt.date, dt.datetime, dt.time)
_TUPLE_FIELDS = [getattr(struct_time, name) for name in vars(struct_time)["__match_args__"]]


def _shown(directive: str, moment: dt.datetime = _SAMPLE) -> str:
    try:
        return moment.strftime(directive)
    except ValueError:
        return directive


def _check(directive: str, is_as_assumed: bool) -> None:
    if not is_as_assumed:
        raise UnsupportedError(f"{directive} in a time's format, on this system and in this locale")


def pieces_of(layout: str) -> Iterator[str]:
    """A format's directives, with those that stand for several spelled out, and the texts between them."""
    for piece in re.findall(r"%-?.?|[^%]+", layout, re.DOTALL):
        if piece.startswith("%") and piece[1:] in _COMPOSITES:
            _check(piece, _shown(piece) == _shown(_COMPOSITES[piece[1:]]))
            yield from pieces_of(_COMPOSITES[piece[1:]])
        else:
            yield piece


def names_table(builder: Builder, letter: str) -> int:
    """The offset of the names that a directive shows, in the order of their numbers."""
    names = NAMES[letter][1]
    # These days are of every month and every weekday, in the morning and after noon.
    moments = [dt.datetime(2001, month, 1, 2 * month - 1) for month in range(1, 13)]
    _check(f"%{letter}", {_shown(f"%{letter}", moment) for moment in moments} == set(filter(None, names)))
    return builder.data.offset(b"".join(n.encode().ljust(NAME_BYTES - 1) + bytes([len(n)]) for n in names))


def _numbers(builder: Builder, time: Abstract) -> dict[str, Operand]:
    """What each numeric directive shows."""
    days: Operand = operand(builder, time)
    ticks: Operand = 0
    if time.type is dt.datetime:
        days, ticks = builder.call_all(time_writing.days_and_ticks, days)
    elif time.type is dt.time:
        days, ticks = TICKS[dt.date](dt.date(1900, 1, 1)), days
    return {
        **dict(zip(time_writing.OF_DATE, builder.call_all(time_writing.of_date, days), strict=True)),
        **dict(zip(time_writing.OF_WEEKS, builder.call_all(time_writing.of_weeks, days), strict=True)),
        **dict(zip(time_writing.OF_CLOCK, builder.call_all(time_writing.of_clock, ticks), strict=True)),
    }


def _steps(builder: Builder, piece: str, numbers: dict[str, Operand]) -> list[tuple[Any, ...]]:
    """The helpers that write a piece, each with its operands. None writes more than `NAME_BYTES`."""
    letter = piece[-1]
    if piece == "%%" or not piece.startswith("%"):
        content = b"%" if piece == "%%" else utf_8(piece)
        words = [content[at : at + 8] for at in range(0, len(content), 8)]
        return [(time_writing.put_word, stored(builder, word), len(word)) for word in words]
    if piece == _FRACTION:
        return [(time_writing.put_fraction, numbers["f"])]
    if piece[1:] in NAMES:
        return [
            (time_writing.put_name, builder.address(names_table(builder, letter)), numbers[NAMES[letter][0]])
        ]
    if piece[1:] in _SPACED:
        _check(piece, _shown(piece) == " " + _shown(f"%{_SPACED[letter]}")[1:])
        return [(time_writing.put_spaced, numbers[_SPACED[letter]])]
    _check(piece, letter in _DIGITS and piece != "%-f")
    if piece[1] == "-":
        _check(piece, _shown(piece) == str(int(_shown(f"%{letter}"))))
        return [(numerals.put_digits, numbers[letter], 1)]
    writers: dict[int, Callable[..., int]] = {2: time_writing.put_two, 4: time_writing.put_four}
    if _DIGITS[letter] in writers:
        return [(writers[_DIGITS[letter]], numbers[letter])]
    return [(numerals.put_digits, numbers[letter], _DIGITS[letter])]


def _written(builder: Builder, pieces: list[str], numbers: dict[str, Operand]) -> Value:
    steps = [step for piece in pieces for step in _steps(builder, piece, numbers)]
    end = builder.checked(time_writing.room, NAME_BYTES * len(steps))
    for write, *operands in steps:
        end = builder.call(write, end, *operands)
    return built(builder, str, numerals.kept, end)


@rule([kind.strftime for kind in _TIMES], _TIMES, str)
def _strftime(builder: Builder, method: Any, time: Abstract, layout: Abstract) -> Outcome:
    pieces, numbers = list(pieces_of(constant(layout, "a format"))), _numbers(builder, time)
    if _FRACTION in pieces or any("\0" in piece for piece in pieces):
        raise UnsupportedError("this kind of format")
    if not issubclass(time.type, method.__objclass__):
        return None
    if any(piece.startswith("%") and piece[-1] in "YGC" for piece in pieces):
        # Systems and versions of Python differ in how they pad an early year.
        builder.guard(builder.call(is_within, numbers["Y"], 1001, dt.MAXYEAR))
    if "%y" in pieces and _shown("%y", _SAMPLE.replace(_FIRST_SHORT_YEAR - 1)) == "%y":
        builder.guard(builder.call(is_within, numbers["Y"], _FIRST_SHORT_YEAR, dt.MAXYEAR))
    return _written(builder, pieces, numbers)


@rule(dt.date.isoformat, (dt.date, dt.datetime))
@rule(str, dt.date)
def _iso_date(builder: Builder, day: Abstract) -> Outcome:
    return _written(builder, _ISO_DATE, _numbers(builder, day))


@rule([dt.datetime.isoformat], dt.datetime, ...)
@rule([dt.time.isoformat], dt.time, ...)
def _iso_time(
    builder: Builder, method: Any, time: Abstract, /, *given: Abstract, **keywords: Abstract
) -> Outcome:
    has_date = time.type is dt.datetime
    options = named(("sep", "timespec")[not has_date :], given, keywords)
    separator = constant(options.get("sep", Known("T")), "a separator")
    finest = constant(options.get("timespec", Known("auto")), "a timespec")
    if type(separator) is not str or len(separator) != 1 or finest not in _ISO_TIMES:
        raise RaisesError
    pieces = [*_ISO_DATE, separator.replace("%", "%%")] * has_date + _ISO_TIMES[finest]
    text = _written(builder, pieces, _numbers(builder, time))
    return applied(builder, operator.getitem, text, Known(slice(-3))) if finest == "milliseconds" else text


@rule(str, (dt.datetime, dt.time))
def _text(builder: Builder, time: Abstract) -> Outcome:
    return applied(builder, time.type.isoformat, time, *[Known(" ")] * (time.type is dt.datetime))


@rule(operator.getitem, (type(calendar.month_name), type(calendar.day_name)), INTEGERS)
def _name(builder: Builder, names: Abstract, number: Abstract) -> Outcome:
    return delegated(operator.getitem, Known(tuple(constant(names, "a list of names"))), number)


@rule([dt.date.timetuple, dt.datetime.timetuple], (dt.date, dt.datetime))
def _time_tuple(builder: Builder, method: Any, moment: Abstract) -> Outcome:
    numbers = _numbers(builder, moment)
    numbers["u"] = total(builder, [numbers["u"], -1])
    fields: list[Abstract] = [Value(int, numbers[letter]) for letter in "YmdHMSuj"]
    return Items(struct_time, [*fields, Known(-1)]) if moment.type is method.__objclass__ else None


@rule(_TUPLE_FIELDS, struct_time)
def _field_of_tuple(builder: Builder, descriptor: Any, fields: Abstract) -> Outcome:
    items = items_of(fields)
    return items[_TUPLE_FIELDS.index(descriptor)] if items else None


@rule(str, dt.timedelta)
def _span(builder: Builder, span: Abstract) -> Outcome:
    return built(builder, str, time_writing.span_text, operand(builder, span))


@rule(format, tuple(TICKS))
@rule(format, tuple(TICKS), str)
def _format(builder: Builder, time: Abstract, *given: Abstract) -> Outcome:
    if not given or not constant(given[0], "a format"):
        return applied(builder, str, time)
    return applied(builder, time.type.strftime, time, given[0]) if time.type in _TIMES else None
