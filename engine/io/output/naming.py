"""The names of the files in a folder that is written."""

import datetime as dt
import re
import secrets
import time
import uuid

from pelton.io.filesystem.roles import is_hidden
from pelton.platform import files, paths

NUMBERED = "data_{i}"
_EPOCH = dt.datetime(1970, 1, 1)
_LABEL = re.compile(r"\{(i|uuid|uuidv4|uuidv7)\}")
_VERSION_7, _RANDOM_BITS = 0x7000 << 64 | 1 << 63, 0xFFF << 64 | (1 << 62) - 1


def checked_pattern(pattern: str) -> str:
    """Return a user's pattern, with a number if it has no label. It must name a file that readers see."""
    if not pattern or re.search(r"[/\\\0]", pattern) or is_hidden(pattern):
        raise ValueError
    pattern += "" if _LABEL.search(pattern) else "{i}"
    if paths.forbidden_in(name_of(pattern, 0)):
        raise ValueError
    return pattern


def is_unique(pattern: str) -> bool:
    """Whether no other write can have made the same names."""
    return any(label != "i" for label in _LABEL.findall(pattern))


def new_name() -> str:
    """Make a unique name. These sort by time, so appended rows are read in the order of their writes."""
    now = _EPOCH + dt.timedelta(microseconds=files.now_ns() // 1000)
    return f"part-{now:%Y%m%dT%H%M%S%f}-{secrets.token_hex(6)}"


def name_of(pattern: str, number: int) -> str:
    """The name of a folder's file with this number. A pattern that has no label is that of the first.

    >>> name_of("a_{i}", 2), name_of("part", 0), name_of("part", 1)
    ('a_2', 'part', 'part_000001')
    """
    if not _LABEL.search(pattern):
        return f"{pattern}_{number:06}" if number else pattern
    return _LABEL.sub(lambda label: str(number if label[1] == "i" else _uuid(label[1])), pattern)


def _uuid(kind: str) -> uuid.UUID:
    if kind != "uuidv7":
        return uuid.uuid4()
    return uuid.UUID(int=time.time_ns() // 10**6 << 80 | _VERSION_7 | secrets.randbits(80) & _RANDOM_BITS)
