"""What a few cells look like, which tells a header, a title or totals from the rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto

from pelton.planner.types import BOOLEAN, SqlType
from pelton.sources.csv.syntax import Line
from pelton.sources.text.date_formats import formats_of, may_be_a_date
from pelton.sources.text.guessing import is_moment

_ROWS = 20
_NUMBER = re.compile(
    r"[-+(\u2212]?[$€£¥]?[-+]?(\d[\d.,' \xa0\u202f]*|[.,]\d+)(e[-+]?\d+)?[-)%]?|nan|-?inf(inity)?",
    re.IGNORECASE,
)
_TRUTH = re.compile("true|false|t|f|yes|no", re.IGNORECASE)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d.*")
_YEAR = re.compile(r"(19|20)\d\d")


class Look(Enum):
    NUMBER = auto()
    MOMENT = auto()
    TRUTH = auto()


# For each column, None where it is text.
Looks = Sequence[Look | None]


def look_of(cell: str) -> Look | None:
    if _ISO_MOMENT.fullmatch(cell) or (may_be_a_date(cell) and formats_of([cell]).dates):
        return Look.MOMENT
    return Look.NUMBER if _NUMBER.fullmatch(cell) else Look.TRUTH if _TRUTH.fullmatch(cell) else None


def look_of_type(type: SqlType) -> Look | None:
    return (
        Look.NUMBER
        if type.is_numeric
        else Look.MOMENT
        if is_moment(type)
        else Look.TRUTH
        if type is BOOLEAN
        else None
    )


def looks_of(lines: Sequence[Line], width: int, nulls: Collection[str]) -> tuple[Look | None, ...]:
    """As half of each column's cells look, since a total or a missing value may be among them."""
    rows = [line.cells for line in lines if len(line.cells) >= width][:_ROWS]
    columns = (
        Counter(look_of(row[at]) for row in rows if row[at] not in ("", *nulls)) for at in range(width)
    )
    return tuple(
        next((look for look in Look if 2 * own[look] >= max(own.total(), 1)), None) for own in columns
    )


def stands_out(line: Line, looks: Looks, nulls: Collection[str]) -> bool:
    """Whether some cell is unlike the numbers, dates or truths of its column."""
    pairs = zip(line.cells, looks, strict=False)
    return any(look and cell not in ("", *nulls) and look_of(cell) is not look for cell, look in pairs)


def has_figures(line: Line) -> bool:
    """`no` and `t` may well be names."""
    return any(look_of(cell) in (Look.NUMBER, Look.MOMENT) for cell in line.cells)


def names_years(line: Line, below: Sequence[Line]) -> bool:
    """As `country,2020,2021` does, above figures that aren't years."""
    places = [at for at, cell in enumerate(line.cells) if look_of(cell)]
    years = [int(line.cells[at]) for at in places if _YEAR.fullmatch(line.cells[at])]
    is_a_run = len(years) == len(places) > 1 and sorted(set(years)) in (years, years[::-1])
    under = (row.cells[at] for row in below[:_ROWS] for at in places if at < len(row.cells))
    return is_a_run and not any(map(_YEAR.fullmatch, under))
