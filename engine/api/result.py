"""A query that is bound but not yet run."""

from __future__ import annotations

import shutil
from typing import TYPE_CHECKING, Any

from pelton.api import python_rows
from pelton.api.arguments import whole_number
from pelton.api.relation.storing import Storing
from pelton.planner.errors import InvalidInputException, NoPartialError
from pelton.planner.logical.statements import Explain
from pelton.planner.types import VARCHAR
from pelton.session.prepared import BoundText
from pelton.session.query import PlannedQuery, as_text, first_rows

if TYPE_CHECKING:
    from pelton.api.display import Preview
    from pelton.partials.partial import Partial

_SHOWN_ROWS = 20
_WIDTH_WITHOUT_A_TERMINAL = 120


class Result(Storing):
    """A query that runs each time its rows are fetched, shown or written. Rows outlive the connection.

    It is DuckDB's relation too: `filter`, `aggregate`, `join` and the other steps each give a new result, and
    run nothing.
    """

    __module__ = "pelton"

    def partial(
        self, *, label: str | None = None, group_limit: int | None = None, trim_to: int | None = None
    ) -> Partial:
        """Run up to the aggregation, and keep its states for `Connection.merge` and `Connection.finalize`.

        `group_limit` admits no new groups past that many, and `trim_to` keeps the best by the ORDER BY.
        """
        from pelton.partials.making import make_partial

        if isinstance(self._bound.statement, Explain):
            raise NoPartialError("An EXPLAIN has no partial result, since it gives a plan and no states")
        if not isinstance(self._bound, BoundText):
            raise NoPartialError("This result is already finalized. Keep the Partial that it came from")
        if label is not None and (not isinstance(label, str) or not label):
            raise InvalidInputException(f"label must be text, not {label!r}")
        limits = {"group_limit": group_limit, "trim_to": trim_to}
        counts = [None if value is None else whole_number(name, value, 1) for name, value in limits.items()]
        made = make_partial(self._session, self._bound, label and str.__str__(label), *counts)
        self._stats = made.stats
        return made

    def show(
        self,
        *,
        max_rows: int | None = None,
        max_width: int | None = None,
        max_col_width: int | None = None,
        null_value: str | None = None,
        render_mode: Any = None,
    ) -> None:
        """Print the first 20 rows, and the columns that fit `max_width`, which is the terminal's by default.

        To fit, columns are cut as far as `max_col_width`. The `render_mode` "columns" gives each one a line.
        """
        from pelton.api.printing import print_encodably

        mode = str(getattr(render_mode, "name", render_mode or "rows")).lower()
        if mode not in ("rows", "columns", "1"):
            raise InvalidInputException(f"render_mode must be 'rows' or 'columns', not {render_mode!r}")
        rows = _SHOWN_ROWS if max_rows is None else max_rows
        print_encodably(self._text(rows, max_width, max_col_width, null_value, is_turned=mode != "rows"))

    def preview(self, limit: int = 10) -> str:
        """Return the first rows as `show` prints them."""
        return self.limit(limit)._text(limit)

    def __repr__(self) -> str:
        return (
            "<Result of a closed connection>" if self._session.database.is_closed else self._text(_SHOWN_ROWS)
        )

    def _repr_html_(self) -> str | None:
        if self._session.database.is_closed:
            return None
        if isinstance(statement := self._bound.statement, Explain) and statement.format == "json":
            return None
        plan = self._explanation()
        return self._preview(_SHOWN_ROWS).html() if plan is None else plan._repr_html_()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """A notebook asks for both text and HTML, and an EXPLAIN ANALYZE gives them from one run."""
        if self._session.database.is_closed or (plan := self._explanation()) is None:
            return {}
        drawing = plan._repr_html_()
        return {"text/plain": plan.rstrip()} | ({"text/html": drawing} if drawing else {})

    def _text(
        self,
        max_rows: int,
        max_width: int | None = None,
        max_col_width: int | None = None,
        null: str | None = None,
        *,
        is_turned: bool = False,
    ) -> str:
        if (plan := self._explanation()) is not None:
            return plan.rstrip()
        if max_width is None:
            max_width = shutil.get_terminal_size((_WIDTH_WITHOUT_A_TERMINAL, 0)).columns
        cut_width = None if max_col_width is None else whole_number("max_col_width", max_col_width, 1)
        width = whole_number("max_width", max_width, 1)
        return self._preview(max_rows).text(width, cut_width, null, is_turned=is_turned) + "\n"

    def _preview(self, max_rows: int) -> Preview:
        max_rows = whole_number("max_rows", max_rows, 0)
        query, compiles = self._query()
        parts = self._completed(as_text(first_rows(query, max_rows + 1)), compiles, PlannedQuery.delivered)
        rows = python_rows.tuples_of(parts, [VARCHAR] * len(query.names))
        from pelton.api.display import Preview

        return Preview(query.names, self._types, rows[:max_rows], len(rows) > max_rows)
