"""The time zone that a statement runs in, and the one moment that it takes for the present."""

import os
import re
import time
from contextvars import ContextVar
from functools import cached_property

from pelton.kernels.compiler.target import SYSTEM
from pelton.planner.errors import InvalidDataError

POSIX_NAME = "(?:[A-Za-z]{3,}|<[A-Za-z0-9+-]+>)"
# It marks a zone's name as a POSIX rule, since UTC+3 is behind UTC to POSIX and ahead of it to SQL.
POSIX_PREFIX = "TZ="

_NAMES_LIKE_RULES = ("EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT")
_NAMED_HOURS_BEHIND = range(-14, 13)
_SYSTEM_FILE = "/etc/localtime"
# On macOS the folder may be a link to zoneinfo.default.
_NAMED_FILE = re.compile(r".*zoneinfo(?:\.default)?/(.*)")


class Clock:
    """A statement's zone (the system's if no `setting`) and time. If it `was_read`, each run binds anew."""

    def __init__(self, setting: str) -> None:
        self.setting, self.was_read = setting, False

    @property
    def zone(self) -> str:
        return self.setting or system_zone()

    @cached_property
    def microseconds(self) -> int:
        self.was_read = True
        return time.time_ns() // 1000


def zone_variable() -> str:
    return os.environ.get("TZ", _SYSTEM_FILE)


def system_zone() -> str:
    """A name for the setting TimeZone that means what TZ does."""
    place = (zone_variable() or "UTC").lstrip(":") or _SYSTEM_FILE
    if place == _SYSTEM_FILE and not SYSTEM.is_posix:
        return _registered_zone()
    if not os.path.isabs(place):
        return _name_of(place)
    named = _NAMED_FILE.fullmatch(os.path.realpath(place))
    return named[1] if named else place if os.path.exists(place) else "UTC"


def _registered_zone() -> str:
    """The usual name of the zone that Windows is set to. It is read once."""
    import tzlocal

    try:
        return str(tzlocal.get_localzone_name())
    except (LookupError, OSError) as error:
        raise InvalidDataError(f"The system's time zone is unknown ({error}). Set TimeZone or TZ") from error


def _name_of(variable: str) -> str:
    """The zone's name for a value of TZ. Whole hours have zones that Arrow and pandas know too."""
    rule = re.match(f"{POSIX_NAME}([+-]?[0-9]+)", variable)
    if not rule or variable in _NAMES_LIKE_RULES:
        return variable
    if rule[0] == variable and (behind := int(rule[1])) in _NAMED_HOURS_BEHIND:
        return f"Etc/GMT{behind:+}" if behind else "UTC"
    return POSIX_PREFIX + variable


current: ContextVar[Clock] = ContextVar("clock")


def running() -> Clock:
    return current.get(None) or Clock("")
