"""Turns a value's text into the number that a cell would hold, where that is the very same value."""

import datetime as dt
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from pelton.planner.types import UHUGEINT, Family, SqlType

_MOST_DIGITS = 15
# Excel counts a 29 February 1900 and other programs don't, so they agree only on the days after it.
_DAY_ZERO, _FIRST_DAY = dt.datetime(1899, 12, 30), "1900-03-01"
_DAY = dt.timedelta(days=1)
_CLOCK = r"(\d{2,7}):(\d\d):(\d\d(?:\.\d{1,3})?)"
_MOMENT = re.compile(rf"\d{{4}}-\d\d-\d\d(?: {_CLOCK})?")
_DURATION = re.compile(rf"(?:(\d{{1,6}}) days? ?)?(?:{_CLOCK})?")


class Number(float):
    """A float that is written with every digit, where XlsxWriter would round it to 16."""

    def __format__(self, specification: str) -> str:
        return repr(self).removesuffix(".0").upper()


class Numbering(NamedTuple):
    """How a type is held in cells. `number_of` gives None for a value that is beyond the `limit`."""

    number_of: Callable[[str], float | None]
    limit: str
    format: str = "General"
    width: int = 0


def _exact(text: str) -> float | None:
    digits = text.rstrip("0").replace(".", "") if "." in text else text
    return float(text) if len(digits.lstrip("-0")) <= _MOST_DIGITS else None


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _moment(text: str) -> float | None:
    is_held = _MOMENT.fullmatch(text) and text >= _FIRST_DAY
    return (dt.datetime.fromisoformat(text) - _DAY_ZERO) / _DAY if is_held else None


def _duration(text: str) -> float | None:
    if not (found := _DURATION.fullmatch(text)):
        return None
    days, hours, minutes, seconds = map(float, found.groups("0"))
    return dt.timedelta(days, seconds, hours=hours, minutes=minutes) / _DAY


def _time(text: str) -> float | None:
    return _duration(text) if text < "24" else None


_DIGITS = f"a cell's number has {_MOST_DIGITS} digits"
_DAYS = f"a cell's dates go from {_FIRST_DAY} to the year 9999"
_NUMBERINGS = {
    Family.INTEGER: Numbering(_exact, _DIGITS, "0"),
    Family.DECIMAL: Numbering(_exact, _DIGITS),
    Family.FLOAT: Numbering(_finite, "a cell's number is finite"),
    Family.DATE: Numbering(_moment, _DAYS, "yyyy-mm-dd", 11),
    Family.TIMESTAMP: Numbering(_moment, f"{_DAYS}, in whole milliseconds", "yyyy-mm-dd hh:mm:ss", 19),
    Family.TIME: Numbering(_time, "a cell's time is in whole milliseconds, before 24:00", "hh:mm:ss"),
    Family.INTERVAL: Numbering(
        _duration, "a cell's duration is in whole milliseconds, with no months and no sign", "[h]:mm:ss", 11
    ),
}


def numbering_of(type: SqlType) -> Numbering | None:
    """Return how a type's values become numbers, or None if they never do."""
    return _NUMBERINGS.get(Family.INTEGER if type is UHUGEINT else type.family)
