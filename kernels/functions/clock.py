"""The time zone that a statement runs in, and the one moment that it takes for the present."""

import os
import re
import time
from contextvars import ContextVar
from functools import cached_property

POSIX_NAME = "(?:[A-Za-z]{3,}|<[A-Za-z0-9+-]+>)"
# It marks a zone's name as a POSIX rule, since UTC+3 is behind UTC to POSIX and ahead of it to SQL.
POSIX_PREFIX = "TZ="

_NAMES_LIKE_RULES = ("EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT")
_NAMED_HOURS_BEHIND = range(-14, 13)
_SYSTEM_FILE = "/etc/localtime"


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
    if not os.path.isabs(place):
        return _name_of(place)
    _, is_named, name = os.path.realpath(place).rpartition("zoneinfo/")
    return name if is_named else place if os.path.exists(place) else "UTC"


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
