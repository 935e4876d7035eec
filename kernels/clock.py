"""The time zone that a statement runs in, and the one moment that it takes for the present."""

import os
import time
from contextvars import ContextVar
from functools import cached_property


class Clock:
    """An empty `setting` is the system's zone. A statement is bound for each run if its clock `was_read`."""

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
    return os.environ.get("TZ", "")


def system_zone() -> str:
    place = zone_variable().lstrip(":") or "/etc/localtime"
    if not os.path.isabs(place):
        return place
    _, is_named, name = os.path.realpath(place).rpartition("zoneinfo/")
    return name if is_named else place if os.path.exists(place) else "UTC"


current: ContextVar[Clock] = ContextVar("clock")


def running() -> Clock:
    return current.get(None) or Clock("")
