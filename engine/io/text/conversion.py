"""Finds the texts that a column's spelling doesn't take."""

from collections.abc import Iterator

from pelton.io.text.faults import Flaw, shown
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.vectors.vector import Selection, Vector
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.values import printable
from pelton.planner.types import VARCHAR

TEXT = Column(0, VARCHAR, "")
SAMPLE_MORE = "guess from all rows with sample_size = -1"


def failures(texts: Vector, values: Vector) -> Iterator[int]:
    """The rows that have a text and no value."""
    has_text = bytes(window(texts.validity(), texts.rows)) if values.valid else b""
    if has_text and has_text != bytes(window(values.valid, values.rows)):
        failed = Selection.where(values.valid, 0, values.rows, wanted=False)
        yield from (row for row in window(failed.data, 4 * failed.rows).cast("I") if has_text[row])


def misfit(start: int, end: int, column: tuple[int, str], text: str, spelling: Spelling, option: str) -> Flaw:
    remedy = (
        f"Its type was guessed. Set it with {option} = {{'{printable(column[1])}': 'VARCHAR'}}, {SAMPLE_MORE}"
    )
    problem = f"could not convert {shown(text)} to {spelling}"
    return Flaw(start, end, "CAST", problem, column, remedy * spelling.is_guessed)
