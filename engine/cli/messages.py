"""Errors and warnings on standard error."""

import sys

from pelton.planner.logical.values import printable


def complain(kind: str, message: object) -> None:
    """Print a message with its control characters spelt out, since it may quote the data."""
    lines = str(message).replace("\r\n", "\n").split("\n")
    print(f"{kind}: " + "\n".join(map(printable, lines)), file=sys.stderr)
