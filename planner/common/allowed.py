"""The values that a setting or an option allows. Each kind checks a value, and can say what it allows."""

import math
import numbers
from decimal import Decimal
from typing import Protocol

from pelton.planner.common.frozen import frozen

_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


class Allowed(Protocol):
    def parse(self, value: object) -> object:
        """The value as the setting holds it. Raises ValueError if it isn't allowed."""

    def __str__(self) -> str: ...


@frozen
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
        return int(Decimal(value) if isinstance(value, int | str) else number) if self.whole else number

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


class Phrase(OneOf):
    """A choice whose words may have spaces between them, and which may have `synonyms`."""

    def __init__(self, *choices: str, **synonyms: str) -> None:
        super().__init__(*choices)
        self._synonyms = synonyms

    def parse(self, value: object) -> object:
        text = str(value).lower().replace(" ", "_")
        return super().parse(self._synonyms.get(text, text))


SWITCH = OneOf(True, False)
