"""The formats that a column of dates or times is written in, where that isn't ISO 8601."""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

_MONTHS = "January February March April May June July August September October November December"
_PATTERNS = {
    "d": r"(?:0?[1-9]|[12]\d|3[01])",
    "m": r"(?:0?[1-9]|1[0-2])",
    "Y": r"[12]\d{3}|9999",
    "y": r"\d\d",
    "b": "|".join(month[:3] for month in _MONTHS.split()),
    "B": "|".join(_MONTHS.split()),
    "H": r"[01]?\d|2[0-3]",
    "I": r"0?[1-9]|1[0-2]",
    "M": r"[0-5]\d",
    "S": r"[0-5]\d",
    "f": r"\d{1,6}",
    "p": "AM|PM",
}
# Nobody puts the month first with dots. Two digits with dashes may be the year at either end.
_DATES = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"{a}{mark}{b}{mark}%{y}" for y in "Yy" for mark in "/-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *("%d.%m.%Y", "%d.%m.%y", "%y-%m-%d"),
    *(f"%d{mark}%{name}{mark}%{year}" for name in "bB" for mark in " -/" for year in "Yy"),
    *(f"%{name} %d{comma} %Y" for name in "bB" for comma in (",", "")),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M:%S.%f %p")
_AFTER_DATE = ("", *(f"{gap}{clock}" for gap in (" ", "T", ", ") for clock in _CLOCKS))
# `1.2.10` is more likely a version.
_PADDED = {"%d.%m.%y": r"(?=\d\d\.\d\d\.)", "%y-%m-%d": r"(?=\d\d-\d\d-\d\d)"}
_MAY_BE_A_DATE = re.compile(r"\d{1,4}[-/. :]\w|[A-Za-z]{3,9} \d")


class Formats(NamedTuple):
    """Formats that fit every text: each of the `dates`, then one of the `clocks`. A time has the date ''."""

    dates: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()

    def whole(self, date: str) -> tuple[str, ...]:
        return tuple(date + clock for clock in self.clocks)


def may_be_a_date(text: str) -> bool:
    return bool(_MAY_BE_A_DATE.match(text))


def formats_of(texts: Collection[str]) -> Formats:
    """Find a format for each order of day, month and year that fits all the texts.

    >>> formats_of(["3/4/2026", "13/4/2026 9:30"]), formats_of(["3/4/2026"]).dates
    (Formats(dates=('%d/%m/%Y',), clocks=('', ' %H:%M')), ('%d/%m/%Y', '%m/%d/%Y'))
    """
    by_order: dict[str, str] = {}
    rests: set[str] = set()
    for date in _DATES:
        pattern = _pattern(date)
        if order_of(date) not in by_order and all(map(pattern.match, texts)):
            by_order[order_of(date)], rests = date, {pattern.sub("", text, 1) for text in texts}
    clocks, left = [], rests or set(texts)
    for clock in _AFTER_DATE if by_order else _CLOCKS:
        if fitting := set(filter(_pattern(clock).fullmatch, left)):
            clocks.append(clock)
            left -= fitting
    return Formats() if left else Formats(tuple(by_order.values()) or ("",), tuple(clocks))


def order_of(format: str) -> str:
    """
    >>> order_of("%d %b %Y %H:%M"), order_of("%-m/%-d/%y")
    ('dmy', 'mdy')
    """
    return "".join(re.findall("%-?([dmbByY])", format)).lower().replace("b", "m")


@cache
def _pattern(format: str) -> re.Pattern[str]:
    body = re.sub("%(.)", lambda found: f"(?:{_PATTERNS[found[1]]})", format.replace(".", r"\."))
    return re.compile(rf"{_PADDED.get(format, '')}{body}(?!\d)", re.IGNORECASE | re.ASCII)
