"""The first rows of a result as a table, for terminals and notebooks. Users' text is never markup."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pelton.planner.types import SqlType
from pelton.planner.values import printable

_MOST_CELL_WIDTH = 60


@dataclass(frozen=True)
class Preview:
    names: Sequence[str]
    types: Sequence[SqlType]
    rows: Sequence[tuple[Any, ...]]
    has_more: bool

    def text(self) -> str:
        heads = [[_cell(name) for name in self.names], [str(type).lower() for type in self.types]]
        body = [[_cell(value) for value in row] for row in self.rows]
        widths = [max(map(_width, column)) for column in zip(*heads, *body, strict=True)]

        def line(cells: Sequence[str]) -> str:
            padded = [
                (" " * (width - _width(cell)) + cell)
                if type.is_numeric
                else (cell + " " * (width - _width(cell)))
                for cell, width, type in zip(cells, widths, self.types, strict=True)
            ]
            return f"│ {' │ '.join(padded)} │"

        def rule(left: str, joint: str, right: str) -> str:
            return left + joint.join("─" * (width + 2) for width in widths) + right

        lines = [rule(*"┌┬┐"), *map(line, heads), rule(*"├┼┤"), *map(line, body), rule(*"└┴┘")]
        return "\n".join([*lines, self._summary()])

    def html(self) -> str:
        def row(tag: str, values: Sequence[object]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(_cell(value))}</{tag}>' for value in values)}</tr>"

        head = row("th", self.names) + row("td", [str(type).lower() for type in self.types])
        body = "".join(row("td", values) for values in self.rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{self._summary()}</p>"

    def _summary(self) -> str:
        count = f"{len(self.rows)} row{'s' * (len(self.rows) != 1)}"
        return f"The first {count}" if self.has_more else count


def _cell(value: object) -> str:
    text = "NULL" if value is None else printable(str(value)[: _MOST_CELL_WIDTH + 1])
    return text if len(text) <= _MOST_CELL_WIDTH else text[: _MOST_CELL_WIDTH - 1] + "…"


def _width(text: str) -> int:
    """Columns on a terminal."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )
