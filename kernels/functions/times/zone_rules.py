"""A time zone's rules, as a blob that kernels search.

It is three arrays of as many 64-bit words, all in microseconds: when each period starts in UTC, when it
starts on its own clock, and its offset. The first period has always been. Later than `LAST_LISTED`, the
periods repeat those of 400 years before, as the calendar does.
"""

import datetime as dt
import os
import re
import struct
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from pelton.kernels.functions.times.calendar import DAY, SECOND, days_of
from pelton.planner.errors import DataError
from pelton.planner.types import BIGINT_MAX

LAST_LISTED = days_of(2500, 1, 1) * DAY

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_EARLIEST_SECOND = days_of(2, 1, 1) * DAY // SECOND
# No rule that repeats each year has a period shorter than this.
_STEP_SECONDS = 60 * DAY // SECOND
_FIXED = re.compile(r"(?:UTC|GMT)([+-])([0-9]{1,2})(?::?([0-9]{2}))?", re.IGNORECASE)
_ABBREVIATIONS = {
    "AST": "America/Anchorage",
    "CST": "America/Chicago",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "PST": "America/Los_Angeles",
}
_HEADER = struct.Struct(">20x6I")


class Rules(bytes):
    """Shown and pickled as the zone's name."""

    name: str

    def __str__(self) -> str:
        return repr(self.name)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return rules_of, (self.name,)


@cache
def zone_names() -> dict[str, str]:
    """By their lower case."""
    import zoneinfo

    return {name.lower(): name for name in zoneinfo.available_timezones()}


@lru_cache(maxsize=1024)
def rules_of(name: str) -> Rules:
    if fixed := _FIXED.fullmatch(f"{name}+0" if name.upper() == "UTC" else name):
        sign, hours, minutes = fixed.groups()
        periods = [(0, int(f"{sign}1") * (int(hours) * 3600 + int(minutes or 0) * 60))]
    else:
        periods = list(_periods(_zone_file(_ABBREVIATIONS.get(name.upper(), name))))
    offsets = [offset * SECOND for _, offset in periods]
    starts = [-BIGINT_MAX, *(start * SECOND for start, _ in periods[1:])]
    local_starts = [-BIGINT_MAX, *((start + offset) * SECOND for start, offset in periods[1:])]
    rules = Rules(struct.pack(f"{3 * len(periods)}q", *starts, *local_starts, *offsets))
    rules.name = name
    return rules


def _zone_file(name: str) -> bytes:
    import zoneinfo
    from importlib import resources
    from pathlib import Path

    from pelton.kernels.clock import system_zone

    known = zone_names().get(name.lower())
    if known is None:
        if os.path.isabs(name) and name == system_zone():
            return Path(name).read_bytes()
        raise DataError(f'There is no time zone "{name}"')
    for folder in zoneinfo.TZPATH:
        if Path(folder, known).is_file():
            return Path(folder, known).read_bytes()
    return resources.files("tzdata.zoneinfo").joinpath(known).read_bytes()


def _periods(content: bytes) -> Iterator[tuple[int, int]]:
    """Each start and offset, in seconds. `zoneinfo` gives offsets, but doesn't tell when they change."""
    import io
    import zoneinfo

    zone = zoneinfo.ZoneInfo.from_file(io.BytesIO(content))

    def offset_at(second: int) -> int:
        offset = (_EPOCH + dt.timedelta(seconds=second)).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    listed = [_EARLIEST_SECOND, *(second for second in _listed_changes(content) if second > _EARLIEST_SECOND)]
    # The file's last line is its rule for later years, in which commas part the dates of daylight saving.
    repeats = b"," in content.splitlines()[-1]
    for second in [*listed, *(_later_changes(offset_at, listed[-1]) if repeats else ())]:
        yield second, offset_at(second)


def _listed_changes(content: bytes) -> tuple[int, ...]:
    """From the second, 64-bit, part of a TZif file (RFC 8536)."""
    universal, standard, leaps, changes, kinds, letters = _HEADER.unpack_from(content)
    second_part = _HEADER.size + 5 * changes + 6 * kinds + letters + 8 * leaps + standard + universal
    changes = _HEADER.unpack_from(content, second_part)[3]
    return struct.unpack_from(f">{changes}q", content, second_part + _HEADER.size)


def _later_changes(offset_at: Callable[[int], int], first: int) -> Iterator[int]:
    from bisect import bisect_left

    for start in range(first, LAST_LISTED // SECOND + _STEP_SECONDS, _STEP_SECONDS):
        before, seconds = offset_at(start), range(start, start + _STEP_SECONDS + 1)
        if offset_at(seconds[-1]) != before:
            yield start + bisect_left(seconds, True, key=lambda second: offset_at(second) != before)
