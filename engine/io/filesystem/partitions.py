"""Hive partitions: folders named `key=value`, with whatever a path can't hold written as `%XX`."""

import datetime as dt
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import quote, unquote

from pelton.planner.types import Family, SqlType
from pelton.platform import paths

_NULL = "__HIVE_DEFAULT_PARTITION__"
# DuckDB doesn't decode keys, so as little of them is escaped as is safe.
_UNSAFE_IN_KEY = r"[/\\=%*?\[\x00-\x1f]|^\."
_ESCAPED_AT_WILL = r"%(3\d|[46][1-9A-F]|[57][0-9A]|5F)"

PARTITION_PATH = r"([^/]*=[^/]*/)+"
# The texts that are taken for dates and timestamps, where no writer has noted a key's type.
DAY = r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
MOMENT = DAY + r"([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?)?"

_NUMBER = r"(?ai)[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?|inf|infinity)"
_TIME = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?"
_ZONE = r" ?(Z|UTC|([+-])(\d\d)(?::?(\d\d)(?::?(\d\d))?)?)"
_ANY_MOMENT = rf"(?a)(\d{{4}})-(\d\d?)-(\d\d?)(?:[ T]{_TIME}(?:{_ZONE})?)?"

# In a Parquet file's metadata: the types of the columns that are only in its path, as JSON.
TYPES_KEY = b"pelton.partition_types"


class Verbatim(str):
    """A value whose first character is escaped without need, which marks it as text and nothing else."""


class Moment(NamedTuple):
    seconds: Decimal
    is_zoned: bool


class PartitionKey(NamedTuple):
    """A column that a write partitions by. Where it `is_noted`, the files say what its type is."""

    name: str
    type: SqlType
    is_noted: bool

    @property
    def is_text(self) -> bool:
        return self.type.is_text or self.type.family in (Family.ENUM, Family.NULL)

    def folder(self, value: str | None) -> str:
        """
        >>> from pelton.planner.types import VARCHAR
        >>> [PartitionKey("k", VARCHAR, False).folder(value) for value in ("../x", None, "NULL", "2026-1-5")]
        ['k=..%2Fx', 'k=__HIVE_DEFAULT_PARTITION__', 'k=%4EULL', 'k=%32026-1-5']
        """
        text = _NULL if value is None else quote(value, safe="")
        if value is not None and self._would_be_misread(value):
            text = _escaped(value[0]) + text[1:]
        name = f"{re.sub(_UNSAFE_IN_KEY, lambda found: _escaped(found[0]), self.name)}={text}"
        for at in reversed(paths.forbidden_in(name)):
            name = name[:at] + _escaped(name[at]) + name[at + 1 :]
        return name

    def _would_be_misread(self, value: str) -> bool:
        if value.upper() in (_NULL, "NULL"):
            return True
        is_unlike_a_date = len(value) != len("2026-01-05")
        return self.is_text and not self.is_noted and is_unlike_a_date and bool(re.fullmatch(MOMENT, value))

    def value_of(self, text: str | None) -> Hashable:
        """Return what is equal for two texts just if they are one value of this key, however spelt."""
        if text is None or self.is_text:
            return text
        if is_null(text):
            return None
        value = meaning(text)
        return float(value) if self.type.family is Family.FLOAT and isinstance(value, Decimal) else value


def _escaped(character: str) -> str:
    return f"%{ord(character):02X}"


def spellings_of(folder: str) -> Iterator[str]:
    """Yield a partition's name, and then others that mean the same, with ever more letters escaped.

    >>> list(spellings_of("k=A%2Fb"))
    ['k=A%2Fb', 'k=%41%2Fb', 'k=%41%2F%62']
    """
    yield folder
    key, _, value = folder.partition("=")
    parts = re.findall(r"%..|.", value) if value != _NULL else []
    for at, part in enumerate(parts):
        if part.isascii() and part.isalpha():
            parts[at] = _escaped(part)
            yield f"{key}={''.join(parts)}"


def pair_in(folder: str) -> tuple[str, str | None] | None:
    """The key and the value, if the folder's name is a partition's."""
    key, _, value = folder.partition("=")
    if not key or folder.count("=") != 1:
        return None
    if value == _NULL:
        return unquote(key), None
    text = unquote(value, errors="surrogateescape")
    is_marked = value.startswith("%") and re.match(_ESCAPED_AT_WILL, value)
    return unquote(key), Verbatim(text) if is_marked else text


def partition_of(path: str) -> dict[str, str | None]:
    """
    >>> partition_of("in/day=3/city=S%C3%A3o%20Paulo/a=b.csv")
    {'day': '3', 'city': 'São Paulo'}
    """
    return dict(filter(None, map(pair_in, path.split("/")[:-1])))


def is_null(text: str) -> bool:
    """Tell whether a value is NULL as some writers spell it, which counts only among values not of text."""
    return text.upper() == "NULL" and not isinstance(text, Verbatim)


def meaning(text: str) -> Hashable:
    """What a value that isn't text stands for, exactly. A cast would round it, or go by the session's zone.

    >>> meaning("1.50") == meaning("15E-1"), meaning("2026-01-01") == meaning("2026-1-1 00:00:00.000")
    (True, True)
    >>> meaning("2026-01-01 11:00:00+01") == meaning("2026-01-01T10:00:00Z") != meaning("2026-01-01 10:00")
    True
    """
    if re.fullmatch(_NUMBER, text):
        return Decimal(text)
    if clock := re.fullmatch(_TIME, text, re.ASCII):
        return (_seconds(*clock.groups()),)
    if found := re.fullmatch(_ANY_MOMENT, text):
        zone, sign, *offset = found.groups()[6:]
        with suppress(ValueError):
            days = dt.date(*map(int, found.groups()[:3])).toordinal()
            east = _seconds(*offset) * (-1 if sign == "-" else 1)
            return Moment(days * 86400 + _seconds(*found.groups()[3:6]) - east, bool(zone))
    return text.lower()


def _seconds(hours: str | None, minutes: str | None, seconds: str | None) -> Decimal:
    return 3600 * int(hours or 0) + 60 * int(minutes or 0) + Decimal(seconds or 0)
