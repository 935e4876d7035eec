"""Weighs whether a table's last row is the totals of the others."""

import re
from collections.abc import Callable, Iterable

from pelton.io.csv.looks import NUMBER, TOTAL, look_of
from pelton.io.csv.syntax import Line
from pelton.io.text.conversion import TEXT
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text import numbers
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.casts.scanning import POINT
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import DOUBLE, VARCHAR


def is_labelled(line: Line) -> bool:
    """Tell whether a line has the label of totals beside some numbers."""
    return any(map(TOTAL.match, line.filled)) and NUMBER in map(look_of, line.filled)


def adds_up(line: Line, above: Iterable[Callable[[int], Vector]]) -> bool | None:
    """Tell whether a line's numbers are the sums of their columns, or None if that could be chance.

    Each of `above` gives some rows' texts at a position.
    """
    figures = [(at, cell) for at, cell in enumerate(line.cells) if look_of(cell) == NUMBER]
    sums = [_Sum(at, cell, point) for at, cell in figures for point in (POINT, numbers.COMMA)]
    sums = [each for each in sums if each.stated]
    for texts in above:
        for each in sums:
            each.add(texts(each.position))
    right = {each.position: each.terms for each in sums if each.is_within(1)}
    has_words = sum(look_of(cell) != NUMBER for cell in line.filled if cell.strip("-")) > 1
    # Beside a sum of several, a number that is no sum is a mean or a share.
    least_terms = 2 if right.keys() == {each.position for each in sums} else 3
    if not has_words and any(terms >= least_terms for terms in right.values()):
        return True
    return None if any(each.is_within(each.terms) for each in sums) else False


def verdict(place: str, is_sum: bool | None) -> str:
    """Return the warning that says what becomes of the row at `place`, or raise if that is in doubt."""
    if is_sum is None:
        raise InvalidDataError(f"{place} may be totals. Set skip_totals = true, or false to keep it")
    if is_sum:
        return f"{place} is totals and is left out. Otherwise set skip_totals = false"
    return f"{place} is kept, since it isn't the sum of the others. Otherwise set skip_totals = true"


class _Sum:
    """A column's sum beside the one that a cell states, by one of the two decimal marks."""

    def __init__(self, position: int, cell: str, point: int) -> None:
        self._read = Projection([Spelling(DOUBLE, False, point, numbers.ANY_GROUPS).read(TEXT)])
        self.position, self._total, self.terms = position, HeapBuffer.of(8), 0
        self.add(vector_of([cell], VARCHAR))
        self.stated, self._total, self.terms = window(self._total, 8).cast("d")[0], HeapBuffer.of(8), 0
        decimals = re.search(rf"[{chr(point)}](\d+)", cell)
        self._rounding = 10.0 ** -len(decimals[1] if decimals else "") / 2

    def add(self, texts: Vector) -> None:
        values = self._read(Batch(texts.rows, {TEXT.id: texts}))[0].flat()
        self.terms += numbers.add_up(values.data, values.validity(), values.rows, self._total)

    def is_within(self, roundings: int) -> bool:
        """Whether the two differ by no more than so many roundings would explain, and by little."""
        gap, size = abs(window(self._total, 8).cast("d")[0] - self.stated), abs(self.stated)
        return bool(gap <= min(roundings * self._rounding, size / 1000) + size * 1e-11)
