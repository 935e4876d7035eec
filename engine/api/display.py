"""The first rows of a result as a table, for terminals and notebooks. Users' text is never markup."""

from collections.abc import Sequence
from typing import Any

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.values import printable
from pelton.planner.types import SqlType


@frozen
class Preview:
    names: Sequence[str]
    types: Sequence[SqlType]
    rows: Sequence[tuple[Any, ...]]
    has_more: bool
    most_cell_width: int = 60

    def text(self, max_width: int) -> str:
        columns = [
            _padded(self._cells([name, str(type).lower(), *(row[at] for row in self.rows)]), type.is_numeric)
            for at, (name, type) in enumerate(zip(self.names, self.types, strict=True))
        ]
        summary, shown = self._summary(), _fitting([_width(column[0]) for column in columns], max_width)
        if shown < len(columns):
            summary += f", {shown} of {len(columns)} columns"
            columns[(shown + 1) // 2 : len(columns) - shown // 2] = [["…"] * len(columns[0])]
        lines = [f"│ {' │ '.join(cells)} │" for cells in zip(*columns, strict=True)]

        def rule(left: str, joint: str, right: str) -> str:
            return left + joint.join("─" * (_width(column[0]) + 2) for column in columns) + right

        return "\n".join([rule(*"┌┬┐"), *lines[:2], rule(*"├┼┤"), *lines[2:], rule(*"└┴┘"), summary])

    def html(self) -> str:
        import html  # Its table of entities is slow to load.

        def row(tag: str, values: Sequence[object]) -> str:
            return (
                f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in self._cells(values))}</tr>"
            )

        head = row("th", self.names) + row("td", [str(type).lower() for type in self.types])
        body = "".join(row("td", values) for values in self.rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{self._summary()}</p>"

    def _cells(self, values: Sequence[object]) -> list[str]:
        most = self.most_cell_width
        texts = ("NULL" if value is None else printable(str(value)[: most + 1]) for value in values)
        return [text if len(text) <= most else text[: most - 1] + "…" for text in texts]

    def _summary(self) -> str:
        count = f"{len(self.rows)} row{'s' * (len(self.rows) != 1)}"
        return f"The first {count}" if self.has_more else count


def _padded(cells: Sequence[str], to_the_right: bool) -> list[str]:
    width = max(map(_width, cells))
    gaps = [" " * (width - _width(cell)) for cell in cells]
    return [gap + cell if to_the_right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]


def _fitting(widths: Sequence[int], max_width: int) -> int:
    """Count the columns that fit, taken from either end in turn, beside one that stands for the rest."""
    if sum(widths) + len(" │ ") * len(widths) + 1 <= max_width:
        return len(widths)
    room, count = max_width - len("│ … │"), 0
    while (room := room - len(" │ ") - widths[~(count // 2) if count % 2 else count // 2]) >= 0:
        count += 1
    return max(count, 1)


def _width(text: str) -> int:
    """Measure a text in the columns of a terminal."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)
