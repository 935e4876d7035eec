"""The kinds of value that settings take. Each checks a value, and can say what it allows."""

import math
import numbers
import os
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?|b|bytes?)?\s*", re.IGNORECASE)
_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


class Allowed(Protocol):
    def parse(self, value: object) -> object:
        """The value as the setting holds it. Raises ValueError if it isn't allowed."""

    def __str__(self) -> str: ...


@dataclass(frozen=True)
class Between:
    least: float
    greatest: float = math.inf
    whole: bool = False

    def parse(self, value: object) -> object:
        if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal | str):
            raise ValueError
        number = float(value)
        if not (self.least <= number <= self.greatest and math.isfinite(number)) or (
            self.whole and number % 1
        ):
            raise ValueError
        return int(number) if self.whole else number

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} from {self.least} " + ("up" if self.greatest == math.inf else f"to {self.greatest}")


class OneOf:
    def __init__(self, *choices: str | bool) -> None:
        self._choices = choices

    def parse(self, value: object) -> object:
        text = str(value).lower()
        choice = text if text in self._choices else _SWITCHES.get(text)
        if choice not in self._choices:
            raise ValueError
        return choice

    def __str__(self) -> str:
        *others, last = (
            f"'{choice}'" if isinstance(choice, str) else str(choice).lower() for choice in self._choices
        )
        return f"{', '.join(others)} or {last}"


@dataclass(frozen=True)
class Size:
    least: int = 0

    def parse(self, value: object) -> object:
        match = _SIZE.fullmatch(str(value))
        if not match:
            raise ValueError
        number, prefix, binary = match.groups()
        size = int(
            Decimal(number)
            * (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)
        )
        if size < self.least:
            raise ValueError
        return size

    def __str__(self) -> str:
        return "bytes, or text such as '2GB' or '512MiB'" + (", above 0" if self.least else "")


class Folder:
    def parse(self, value: object) -> object:
        if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fsdecode(value):
            raise ValueError
        return os.path.abspath(os.path.expanduser(os.fsdecode(value)))

    def __str__(self) -> str:
        return "the path of a folder"


class ZoneName:
    def parse(self, value: object) -> object:
        import zoneinfo

        names = {name.lower(): name for name in ("UTC", *zoneinfo.available_timezones())}
        if str(value).lower() not in names:
            raise ValueError
        return names[str(value).lower()]

    def __str__(self) -> str:
        return "the name of a time zone, such as 'Europe/Oslo'"


SWITCH = OneOf(True, False)
