"""A time zone as POSIX writes one, in the variable TZ or on the last line of a zone's file.

In `CET-1CEST,M3.5.0,M10.5.0/3`, each name is followed by how far *behind* UTC it is. Daylight saving is an
hour ahead of standard time unless it says otherwise. The dates of its start and its end come last.
"""

import re
from collections.abc import Iterable

from pelton.kernels.functions.clock import POSIX_NAME
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND, days_of, month_length

# When it starts in UTC, and how far its clock is ahead, in seconds.
Period = tuple[int, int]

_MINUTES = "(?::[0-5]?[0-9]){0,2}"
_OFFSET = f"([+-]?(?:[01]?[0-9]|2[0-4]){_MINUTES})"
_DATE = r"J?[0-9]{1,3}|M(?:0?[1-9]|1[0-2])\.[1-5]\.[0-6]"
_CHANGE = f",({_DATE})(?:/([+-]?[0-9]{{1,3}}{_MINUTES}))?"
_RULE = re.compile(f"{POSIX_NAME}{_OFFSET}(?:({POSIX_NAME}){_OFFSET}?(?:{_CHANGE}{_CHANGE})?)?")
# POSIX leaves missing dates to the system, and C libraries take those of the United States.
_USUAL_START, _USUAL_END, _USUAL_TIME = "M3.2.0", "M11.1.0", "2"
_FIRST_OF_MARCH = 60


def posix_periods(rule: str, years: Iterable[int]) -> list[Period]:
    """List standard time, whose start means nothing, and then the changes in `years`. A bad rule has none.

    >>> posix_periods("UTC+3", [1970]), posix_periods("A-1", [1970])
    ([(0, -10800)], [])
    >>> posix_periods("AAA0BBB,J2/0,J3/1", [1970])
    [(0, 0), (86400, 3600), (172800, 0)]
    """
    if not (match := _RULE.fullmatch(rule)):
        return []
    behind, saving_name, saving_behind, start, start_time, end, end_time = match.groups()
    standard = -_seconds(behind)
    saving = -_seconds(saving_behind) if saving_behind else standard + 3600
    # Each is timed by the clock that it ends.
    changes = (
        (start or _USUAL_START, _seconds(start_time or _USUAL_TIME) - standard, saving),
        (end or _USUAL_END, _seconds(end_time or _USUAL_TIME) - saving, standard),
    )
    # Where daylight saving lasts all year, the next year's start replaces this one's end.
    offsets = {
        _day(date, year) * (DAY // SECOND) + time: offset
        for year in (years if saving_name else ())
        for date, time, offset in changes
    }
    return [(0, standard), *sorted(offsets.items())]


def _seconds(time: str) -> int:
    fields = zip(time.lstrip("+-").split(":"), (3600, 60, 1), strict=False)
    return sum(int(field) * unit for field, unit in fields) * (-1 if time[0] == "-" else 1)


def _day(date: str, year: int) -> int:
    """A rule's date. `Mm.w.d` is a weekday, where week 5 is the last. `Jn` is from 1, without leap days."""
    if date[0] == "M":
        month, week, weekday = map(int, date[1:].split("."))
        first = days_of(year, month, 1)
        later = (weekday - first - 4) % 7 + 7 * (week - 1)
        return first + later - 7 * (later >= month_length(year, month))
    if date[0] == "J":
        number = int(date[1:])
        return days_of(year, 1, number) + (number >= _FIRST_OF_MARCH and month_length(year, 2) == 29)
    return days_of(year, 1, 1) + int(date)
