"""The names of the parts of a date, and the lengths of those that are units of time."""

from pelton.kernels.functions.scalar.times.calendar import HOUR, MILLISECOND, MINUTE, SECOND
from pelton.planner.errors import ConversionException, suggestion

# In months, days and microseconds.
LENGTHS = {
    "millennium": (12_000, 0, 0),
    "century": (1_200, 0, 0),
    "decade": (120, 0, 0),
    "year": (12, 0, 0),
    "quarter": (3, 0, 0),
    "month": (1, 0, 0),
    "week": (0, 7, 0),
    "day": (0, 1, 0),
    "hour": (0, 0, HOUR),
    "minute": (0, 0, MINUTE),
    "second": (0, 0, SECOND),
    "millisecond": (0, 0, MILLISECOND),
    "microsecond": (0, 0, 1),
}

_SPELLINGS = (
    "millennium millennia millenniums millenium mil mils",
    "century centuries cent c",
    "decade decades dec decs",
    "year years yr yrs y",
    "quarter quarters",
    "month months mon mons",
    "week weeks w weekofyear",
    "day days d dayofmonth",
    "hour hours hr hrs h",
    "minute minutes min mins m",
    "second seconds sec secs s",
    "millisecond milliseconds msecond mseconds msec msecs ms",
    "microsecond microseconds usecond useconds usec usecs us",
    "dayofweek weekday dow",
    "dayofyear doy",
    "julian jd",
    *("isodow", "isoyear", "yearweek", "era", "epoch", "timezone", "timezone_hour", "timezone_minute"),
)
PARTS = {word: spellings.split()[0] for spellings in _SPELLINGS for word in spellings.split()}

# Where a unit is wanted, a part stands for the unit that it counts.
_COUNTED = {
    **dict.fromkeys(("dayofweek", "dayofyear", "isodow", "julian"), "day"),
    "yearweek": "week",
    "epoch": "second",
}


def part_named(spelling: str) -> str:
    if spelling.lower() not in PARTS:
        raise ConversionException(f'"{spelling}" is not a part of a date.{suggestion(spelling, PARTS)}')
    return PARTS[spelling.lower()]


def unit_named(spelling: str) -> str:
    """The unit of time that a name stands for: a key of LENGTHS, or "isoyear"."""
    part = part_named(spelling)
    unit = _COUNTED.get(part, part)
    if unit not in LENGTHS and unit != "isoyear":
        raise ConversionException(f'"{spelling}" is not a unit of time')
    return unit
