"""The values of cells, as python-calamine gives them, and how each is spelled as text."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from pelton.planner.common.frozen import frozen

Row = list[Any]

# Up to here, a double holds every whole number.
MOST_EXACT = 2**53


@frozen
class Unknown:
    """Stands in for a cell whose value can't be had. The `reason` follows the cell's name in a sentence."""

    reason: str

    def fault(self, name: str) -> str:
        return f"{name} {self.reason}, or set ignore_errors = true to read NULL"


def text_of(cell: Any) -> str | None:
    """Spell a value so that a cast gives it back. The cell's own format, which may round, plays no part.

    >>> list(map(text_of, [7.0, 0.1, True, dt.timedelta(hours=-30), dt.datetime(2026, 3, 1, 9, 30)]))
    ['7', '0.1', 'true', '-30:00:00', '2026-03-01 09:30:00']
    """
    match cell:
        case str() | None:
            return cell
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer() and abs(cell) <= MOST_EXACT:
            return str(int(cell))
        case dt.timedelta():
            hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
            return f"{'-' * (cell.days < 0)}{hours:02}{str(rest)[1:]}"
        case int() | float() | dt.date() | dt.time():
            return str(cell)
        case Unknown():
            return "#N/A"
    return str(cell.value)  # It is an error, such as #DIV/0!.


def is_empty(row: Sequence[Any]) -> bool:
    """Tell whether a row shows nothing. Formulas that are filled down past the data often give empty text."""
    return row.count(None) + row.count("") == len(row)
