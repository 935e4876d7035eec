"""Errors and warnings on standard error."""

import sys

from pelton.planner.logical.values import printable


def complain(kind: str, message: object) -> None:
    print(f"{kind}: {safe_lines(str(message))}", file=sys.stderr)


def safe_lines(text: str) -> str:
    """Spell out the control characters of a text that may quote the data, but for its line breaks."""
    return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
