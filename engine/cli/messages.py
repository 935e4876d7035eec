"""Errors and warnings on standard error."""

import sys

from pelton.planner.logical.values import printable


def complain(kind: str, message: object) -> None:
    """A message may quote the data, whose control characters a terminal must not obey."""
    lines = str(message).replace("\r\n", "\n").split("\n")
    print(f"{kind}: " + "\n".join(map(printable, lines)), file=sys.stderr)
