"""Rows that can't be read: each is an error, or with `ignore_errors` a reject."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pelton.io.text.chunks import Chunk
from pelton.io.text.content import Content
from pelton.io.text.decoding import UTF8, decoded, naming_encoding
from pelton.planner.errors import ConversionException, DataError, InvalidDataError
from pelton.planner.logical.values import printable

MOST_KEPT = 100_000
_MOST_SHOWN_CHARACTERS = 80


class Flaw(NamedTuple):
    """A Fault as its chunk knows it: the row spans `start` to `end`."""

    start: int
    end: int
    kind: str
    problem: str
    column: tuple[int, str] | None = None
    remedy: str = ""


class Fault(NamedTuple):
    """A bad row, `lines` lines after the `offset` of its chunk. `kind` is as DuckDB's `error_type`."""

    content: Content
    offset: int
    lines: int
    kind: str
    problem: str
    row: str
    column: tuple[int, str] | None = None
    remedy: str = ""

    def error(self) -> DataError:
        (line,) = line_numbers([self])
        return (ConversionException if self.kind == "CAST" else InvalidDataError)(
            f"{self.described(line)}. {self.remedy + ', or l' if self.remedy else 'L'}eave such rows out "
            "with ignore_errors = true"
        )

    def described(self, line: int) -> str:
        column = f', column "{printable(self.column[1])}"' if self.column else ""
        return f'"{self.content.file.path}", line {line}{column}: {self.problem}'


def undecodable(chunk: Chunk, start: int, end: int) -> Flaw:
    problem = f"{shown(decoded(chunk.text(start, end)))} is not valid {chunk.encoding or UTF8}"
    return Flaw(start, end, "INVALID ENCODING", problem, remedy=naming_encoding())


def line_numbers(faults: Sequence[Fault]) -> list[int]:
    """Find each fault's line number, in one pass over each file, since a split doesn't know its first."""
    offsets: defaultdict[Content, list[int]] = defaultdict(list)
    for fault in faults:
        offsets[fault.content].append(fault.offset)
    before = {content: content.lines_before(own) for content, own in offsets.items()}
    return [before[fault.content][fault.offset] + fault.lines + 1 for fault in faults]


def shown(text: str) -> str:
    cut = "…" * (len(text) > _MOST_SHOWN_CHARACTERS)
    return f"'{printable(text[:_MOST_SHOWN_CHARACTERS])}{cut}'"
