"""Places on a sheet. Rows and columns count from 0, and are shown as a spreadsheet names them."""

import re
from typing import NamedTuple

MOST_ROWS, MOST_COLUMNS = 1 << 20, 1 << 14

_CORNER = r"\$?([A-Z]{0,3})\$?([1-9]\d{0,6})?"
_AREA = re.compile(f"{_CORNER}(:{_CORNER})?")


class Area(NamedTuple):
    """A rectangle of cells, with its last row and column. A side that is None is left open."""

    top: int = 0
    left: int | None = None
    bottom: int | None = None
    right: int | None = None


def letters_of(column: int) -> str:
    """
    >>> [letters_of(column) for column in (0, 25, 26, 16383)]
    ['A', 'Z', 'AA', 'XFD']
    """
    before, last = divmod(column, 26)
    return (letters_of(before - 1) if before else "") + chr(ord("A") + last)


def column_of(letters: str) -> int:
    return 26 * (column_of(letters[:-1]) + 1) + ord(letters[-1]) - ord("A") if letters else -1


def cell_name(row: int, column: int) -> str:
    return f"{letters_of(column)}{row + 1}"


def area_of(text: str) -> Area:
    """Parse a range, or raise ValueError.

    >>> area_of("b3:D"), area_of("B3")
    (Area(top=2, left=1, bottom=None, right=3), Area(top=2, left=1, bottom=2, right=1))
    """
    found = _AREA.fullmatch(text.strip().upper())
    if not found or not (found[1] or found[2]):
        raise ValueError
    first, last = found.group(1, 2), found.group(4, 5) if found[3] else found.group(1, 2)
    (top, left), (bottom, right) = (
        (int(digits) - 1 if digits else None, column_of(letters) if letters else None)
        for letters, digits in (first, last)
    )
    for start, end, count in ((top, bottom, MOST_ROWS), (left, right, MOST_COLUMNS)):
        if not (start or 0) <= (count - 1 if end is None else end) < count:
            raise ValueError
    return Area(top or 0, left, bottom, right)
