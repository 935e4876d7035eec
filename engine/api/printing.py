"""Prints to an output whose encoding may lack some characters, as a pipe's does on Windows."""

import sys

_PLAIN_BOX = str.maketrans("│─┌┬┐├┼┤└┴┘…", "|-+++++++++~")


def print_encodably(text: str) -> None:
    """Print the text. If it can't be encoded, its box is drawn in ASCII and the rest is escaped."""
    try:
        print(text)
    except UnicodeEncodeError:
        encoding = sys.stdout.encoding
        print(text.translate(_PLAIN_BOX).encode(encoding, "backslashreplace").decode(encoding))
