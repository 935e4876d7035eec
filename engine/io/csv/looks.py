"""What cells look like, and how a line compares with the rows below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from pelton.io.csv.syntax import Line
from pelton.io.text.date_formats import formats_of, may_be_a_date
from pelton.kernels.formats.text.kinds import MARKERS, TRUTHS

# A cell's look is one of these, or the pattern of a code, or its way to say true. Any but WORD is a *figure*.
WORD, NUMBER, MOMENT, ADDRESS = "", "number", "moment", "address"
TOTAL = re.compile(r"(grand )?(total[es]?|sum(me|a)?|gesamt(summe)?|somme|totaal)\b", re.IGNORECASE)
_UNIT = r"[$€£¥%]|[kmcµM]?(?:[gmlsWV]|Wh|Hz|Pa)[23²³]?|[kMGT]B|min|h|°[CF]|pcs|USD|EUR|GBP|CHF|JPY"
UNIT = re.compile(rf"[(\[]?(?:{_UNIT})(?:/(?:{_UNIT}))?[)\]]?")
_NUMBER = re.compile(r"[-+(\u2212]?[$€£¥]?[-+]?(\d[\d.,' \xa0\u202f]*|[.,]\d+)([eE][-+]?\d+)?[-)%]?")
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d.*")
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+\.\w+|\w+://\S+|(?:[\da-fA-F]{4,12}-){4}[\da-fA-F]{12}")
_CODE = re.compile(r"[A-Za-z#]{1,6}[-_]?\d{3,}")
_CASES = (str.lower, str.upper, str.title)
_TRUTHS = {case(word): case(pair[0]) for case in _CASES for pair in TRUTHS for word in pair}
_MISSING = {*MARKERS, "#n/a", "#div/0!", "#value!", "#ref!", "nan", "inf", "-inf", "infinity", "-infinity"}
_CELLS = 20


@lru_cache(1024)
def look_of(cell: str) -> str:
    if _ISO_MOMENT.fullmatch(cell) or (may_be_a_date(cell) and formats_of([cell]).dates):
        return MOMENT
    if _NUMBER.fullmatch(cell):
        return NUMBER
    if _CODE.fullmatch(cell):
        return cell.rstrip("0123456789") + "9"
    return ADDRESS if _ADDRESS.fullmatch(cell) else _TRUTHS.get(cell, WORD)


class Column(NamedTuple):
    """A sampled column. Half its `values` or more have the `look`. It `is_pure` if all have a figure's."""

    cells: Sequence[str]
    values: Sequence[str]
    look: str
    is_pure: bool

    def admits(self, cell: str) -> bool:
        """Whether the cell is like the values: of their look, and of no more words."""
        most_spaces = max((value.count(" ") for value in self.values), default=0)
        return not cell or (look_of(cell) == self.look and cell.count(" ") <= most_spaces)


def columns_of(lines: Sequence[Line], width: int, nulls: Collection[str]) -> list[Column]:
    rows = [line.cells for line in lines if len(line.cells) >= width]
    return [_column([row[at] for row in rows], nulls) for at in range(width)]


def _column(cells: Sequence[str], nulls: Collection[str]) -> Column:
    present = (cell for cell in cells if cell and cell not in nulls and cell.lower() not in _MISSING)
    values = list(islice(present, _CELLS))
    looks = Counter(map(look_of, values))
    look = next((each for each in looks if each and 2 * looks[each] >= len(values)), WORD)
    others = [each for each in values if look_of(each) != look and not UNIT.fullmatch(each)]
    return Column(cells, values, look, bool(look) and all(map(TOTAL.match, others)))


class Votes(NamedTuple):
    """A line's cells above columns of figures, by position.

    `names` are unlike those figures, and `figures` are like them. `gaps` stand for a missing value.
    """

    names: list[int]
    figures: list[int]
    gaps: list[int]


def votes_of(line: Line, columns: Sequence[Column], nulls: Collection[str]) -> Votes:
    votes = Votes([], [], [])
    for at, (cell, column) in enumerate(zip(line.cells, columns, strict=False)):
        look = look_of(cell)
        if look and (look == column.look or (not column.values and look in (NUMBER, MOMENT))):
            votes.figures.append(at)
        elif not cell:
            votes.gaps.extend([at] * (column.is_pure and not _MISSING & set(map(str.lower, column.cells))))
        elif column.look:
            is_gap = cell in nulls or cell.lower() in _MISSING or cell in column.cells
            (votes.gaps if is_gap else votes.names).append(at)
    return votes
