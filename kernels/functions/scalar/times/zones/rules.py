"""A time zone's rules, as a blob that kernels search.

It is three arrays of as many 64-bit words, all in microseconds: when each period starts in UTC, when it
starts on its own clock, and its offset. The first period has always been. Later than `LAST_LISTED`, the
periods repeat those of 400 years before, as the calendar does.
"""

import base64
import datetime as dt
import os
import re
import struct
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache

from pelton.kernels.functions.clock import POSIX_PREFIX, system_zone
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND, civil, days_of
from pelton.kernels.functions.scalar.times.zones.posix_rules import Period, posix_periods
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import BIGINT_MAX

_FIRST_POSIX_YEAR, _LAST_YEAR = 1900, 2500
LAST_LISTED = days_of(_LAST_YEAR, 1, 1) * DAY

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_EARLIEST_SECOND = days_of(2, 1, 1) * DAY // SECOND
_FIXED = re.compile(r"(?:UTC|GMT)([+-])([0-9]{1,2})(?::?([0-9]{2}))?", re.IGNORECASE)
_ABBREVIATIONS = {
    "AST": "America/Anchorage",
    "CST": "America/Chicago",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "PST": "America/Los_Angeles",
}
# Its NUL keeps a name that a user wrote by mistake from being taken for a file's content.
_FILE_PREFIX = "\0TZif="
_HEADER = struct.Struct(">20x6I")


class Rules(bytes):
    """A zone's packed rules, which are shown and pickled as the zone's name."""

    name: str

    def __str__(self) -> str:
        return repr(self.name)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return rules_of, (self.name,)

    def for_another_machine(self) -> tuple[object, tuple[str]]:
        return rules_of, (spelled_out(self.name),)


@lru_cache(maxsize=64)
def spelled_out(name: str) -> str:
    """A name that holds the zone's rules, for a machine whose file of them may be missing or differ."""
    if _FIXED.fullmatch(name) or name.upper() == "UTC" or name.startswith((POSIX_PREFIX, _FILE_PREFIX)):
        return name
    return _FILE_PREFIX + base64.b64encode(zlib.compress(_zone_file(name))).decode()


@cache
def zone_names() -> dict[str, str]:
    """The names of all zones, by their lower case."""
    import zoneinfo

    return {name.lower(): name for name in zoneinfo.available_timezones()}


@lru_cache(maxsize=1024)
def rules_of(name: str) -> Rules:
    if fixed := _FIXED.fullmatch(f"{name}+0" if name.upper() == "UTC" else name):
        sign, hours, minutes = fixed.groups()
        periods = [(0, int(f"{sign}1") * (int(hours) * 3600 + int(minutes or 0) * 60))]
    elif name.startswith(POSIX_PREFIX):
        periods = posix_periods(name.removeprefix(POSIX_PREFIX), range(_FIRST_POSIX_YEAR, _LAST_YEAR + 1))
        if not periods:
            raise InvalidDataError(f'There is no time zone "{name}": it is neither a name nor a POSIX rule')
    else:
        periods = list(_periods(_zone_file(name)))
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

    if name.startswith(_FILE_PREFIX):
        return zlib.decompress(base64.b64decode(name.removeprefix(_FILE_PREFIX)))
    known = zone_names().get(_ABBREVIATIONS.get(name.upper(), name).lower())
    if known is None:
        if os.path.isabs(name) and name == system_zone():
            return Path(name).read_bytes()
        raise InvalidDataError(f'There is no time zone "{name}"')
    for folder in zoneinfo.TZPATH:
        if Path(folder, known).is_file():
            return Path(folder, known).read_bytes()
    return resources.files("tzdata.zoneinfo").joinpath(known).read_bytes()


def _periods(content: bytes) -> Iterator[Period]:
    """List the periods of a zone's file. `zoneinfo` gives offsets, but doesn't tell when they change."""
    import io
    import zoneinfo

    zone = zoneinfo.ZoneInfo.from_file(io.BytesIO(content))

    def offset_at(second: int) -> int:
        offset = (_EPOCH + dt.timedelta(seconds=second)).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    listed = [_EARLIEST_SECOND, *(second for second in _listed_changes(content) if second > _EARLIEST_SECOND)]
    yield from ((second, offset_at(second)) for second in listed)
    # The file's last line is its rule for later years.
    years = range(civil(listed[-1] * SECOND // DAY)[0], _LAST_YEAR + 1)
    later = posix_periods(content.splitlines()[-1].decode("latin-1"), years)
    yield from (period for period in later[1:] if period[0] > listed[-1])


def _listed_changes(content: bytes) -> tuple[int, ...]:
    """The times at which a zone changes, from the second, 64-bit, part of its TZif file (RFC 8536)."""
    universal, standard, leaps, changes, kinds, letters = _HEADER.unpack_from(content)
    second_part = _HEADER.size + 5 * changes + 6 * kinds + letters + 8 * leaps + standard + universal
    changes = _HEADER.unpack_from(content, second_part)[3]
    return struct.unpack_from(f">{changes}q", content, second_part + _HEADER.size)
