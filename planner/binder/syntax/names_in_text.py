"""Names that are given as text, as to `nextval` or in a search path."""

import re

from pelton.planner.errors import BinderException

_PART = r'\s*"(?:[^"]|"")+"\s*|[^".,]+'
_NAME = rf"(?:{_PART})(?:\.(?:{_PART}))*"


def parse_names(text: str) -> list[list[str]]:
    """Split text at the commas and dots that are outside double quotes.

    >>> parse_names('sales."Q.1", my-schema')
    [['sales', 'Q.1'], ['my-schema']]
    """
    if not re.fullmatch(f"{_NAME}(?:,{_NAME})*", text):
        raise BinderException(f"{text!r} is not a name, or a list of them")
    return [[_unquoted(part.strip()) for part in re.findall(_PART, name)] for name in re.findall(_NAME, text)]


def _unquoted(part: str) -> str:
    return part[1:-1].replace('""', '"') if part.startswith('"') else part
