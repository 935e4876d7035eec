"""The first rows of a result as a table, for terminals and notebooks. Users' text is never markup."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pelton.planner import types
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.values import printable
from pelton.planner.types import Family, SqlType

# Where a table is too wide, its columns are cut as far as this before any is left out.
_CUT_WIDTH = 20
# With fewer rows, they can be counted at a glance.
_FEWEST_COUNTED = 10
_GAP, _MARGIN = len(" │ "), "  "


class _Column(NamedTuple):
    heads: Sequence[str]
    cells: Sequence[str]
    is_right_aligned: bool = False

    @property
    def width(self) -> int:
        return max(map(_width, [*self.heads, *self.cells]))

    def lines(self, width: int) -> list[str]:
        heads, cells = ([_cut(text, width) for text in texts] for texts in (self.heads, self.cells))
        share = 2 if self.is_right_aligned else 0
        return [_padded(text, width, 1) for text in heads] + [_padded(text, width, share) for text in cells]


@frozen
class Preview:
    names: Sequence[str]
    types: Sequence[SqlType]
    rows: Sequence[tuple[Any, ...]]
    has_more: bool
    most_cell_width: int = 1000

    def text(
        self,
        max_width: int,
        cut_width: int | None = None,
        null: str | None = None,
        *,
        is_turned: bool = False,
    ) -> str:
        """Draw DuckDB's box. One that `is_turned` has a line for each column."""
        columns = self._columns("NULL" if null is None else null)
        columns = _turned(columns) if is_turned else columns
        widths = _narrowed([column.width for column in columns], max_width, cut_width or _CUT_WIDTH)
        counts = [self._summary(), f"{len(columns)} columns"]
        is_cut = (shown := _fitting(widths, max_width)) < len(columns)
        if is_cut:
            counts[1] += f" ({shown} shown)"
            middle = slice((shown + 1) // 2, len(columns) - shown // 2)
            columns[middle] = [_Column(*(["…"] * len(part) for part in columns[0][:2]))]  # type: ignore[arg-type]
            widths[middle] = [1]
        if is_cut or self.has_more or not self.rows:  # Then the counts must fit beneath.
            widths[-1] += max(len(_MARGIN.join(["", *counts[: 1 + is_cut], ""])) - _box_width(widths), 0)
        lines = [f"│ {' │ '.join(row)} │" for row in zip(*map(_Column.lines, columns, widths), strict=True)]

        def rule(left: str, joint: str, right: str) -> str:
            return left + joint.join("─" * (width + 2) for width in widths) + right

        heads, cells = lines[: len(columns[0].heads)], lines[len(columns[0].heads) :]
        box = [rule(*"┌┬┐"), *heads, *[rule(*"├┼┤")] * bool(cells), *cells, rule(*"└┴┘")]
        if is_cut or self.has_more or not 0 < len(self.rows) < _FEWEST_COUNTED:
            box += _footer(
                counts if is_cut or (self.rows and columns[1:]) else counts[:1], _box_width(widths)
            )
        return "\n".join(box)

    def html(self) -> str:
        import html  # Its table of entities is slow to load.

        def row(tag: str, texts: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(_cut(text, 60))}</{tag}>' for text in texts)}</tr>"

        names, kinds, *rows = zip(
            *([*column.heads, *column.cells] for column in self._columns("NULL")), strict=True
        )
        head, body = row("th", names) + row("td", kinds), "".join(row("td", texts) for texts in rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{self._summary()}</p>"

    def _columns(self, null: str) -> list[_Column]:
        def shown(value: object) -> str:
            text = null if value is None else str(value)
            return _cut(printable(text[: self.most_cell_width + 1]), self.most_cell_width)

        return [
            _Column(
                [shown(name), shown(_label(type))], [shown(row[at]) for row in self.rows], type.is_numeric
            )
            for at, (name, type) in enumerate(zip(self.names, self.types, strict=True))
        ]

    def _summary(self) -> str:
        count = len(self.rows)
        return f"The first {count} row{'s' * (count != 1)}" if self.has_more else f"{count} rows"


def _label(type: SqlType) -> str:
    if type.family in (Family.INTEGER, Family.UHUGEINT):
        return f"{'u' * type.name.startswith('U')}int{8 * type.width}"
    if type.family is Family.LIST:
        return f"{_label(*type.children)}[]"
    return '"null"' if type is types.NULL else type.name.lower()


def _turned(columns: Sequence[_Column]) -> list[_Column]:
    names, kinds, *rows = zip(*([*column.heads, *column.cells] for column in columns), strict=True)
    numbered = (_Column([f"Row {number}"], row, True) for number, row in enumerate(rows, 1))
    return [_Column(["Column"], names), _Column(["Type"], kinds), *numbered]


def _footer(counts: Sequence[str], width: int) -> list[str]:
    """Put two counts at either side, or else one in the middle, if there is room."""
    room = width - 2 * len(_MARGIN)
    if counts[1:] and len(_MARGIN.join(counts)) <= room:
        return [_MARGIN + counts[0] + counts[1].rjust(room - len(counts[0]))]
    return [_MARGIN + _padded(counts[0], room, 1)] if len(counts[0]) <= room else []


def _box_width(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * len(widths) + 1


def _narrowed(widths: Sequence[int], max_width: int, least: int) -> list[int]:
    """Cut the widest columns to one width, which is the largest that fits, but no less than `least`."""
    most = max(widths)
    while most > least and _box_width([min(width, most) for width in widths]) > max_width:
        most = min(most - 1, max(max_width, least))
    return [min(width, most) for width in widths]


def _fitting(widths: Sequence[int], max_width: int) -> int:
    """Count the columns that fit, taken from either end in turn, beside one that stands for the rest."""
    if _box_width(widths) <= max_width:
        return len(widths)
    room, count = max_width - len("│ … │"), 0
    while (room := room - _GAP - widths[~(count // 2) if count % 2 else count // 2]) >= 0:
        count += 1
    return max(count, 1)


def _padded(text: str, width: int, halves_before: int) -> str:
    gap = width - _width(text)
    before = gap * halves_before // 2
    return " " * before + text + " " * (gap - before)


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    text = text[: width - 1]
    while _width(text) >= width:
        text = text[:-1]
    return text + "…"


def _width(text: str) -> int:
    """Measure a text in the columns of a terminal."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)
