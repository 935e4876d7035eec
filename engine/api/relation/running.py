"""A bound query, and every way to run it for its rows."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pelton.api import python_rows
from pelton.api.arguments import also_called, whole_number
from pelton.api.fetching import Fetching, Row
from pelton.api.types import Description, DuckDBPyType, described
from pelton.common.extras import imported
from pelton.common.stats import Stats, merged_stats
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions.clock import Clock
from pelton.kernels.libraries import pa
from pelton.operators.few_rows import Delivered
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import InvalidInputException
from pelton.planner.logical.catalog import View
from pelton.planner.logical.statements import Explain, Query
from pelton.planner.types import Family, SqlType
from pelton.session.composing import Composable
from pelton.session.prepared import Bound, BoundText
from pelton.session.query import PlannedQuery, first_rows, schema_of
from pelton.session.session import Session

if TYPE_CHECKING:
    import pandas

    from pelton.session.explain import Explanation

Rows = TypeVar("Rows")


class Running(Fetching, Composable):
    def __init__(self, session: Session, bound: Bound, earlier: Stats | None = None) -> None:
        """`earlier` is what it took to make the partial results that the query reads."""
        self._session, self._bound, self._earlier = session, bound, earlier
        self._stats = Stats()
        self._rejects: pa.Table | None = None

    @property
    def schema(self) -> pa.Schema:
        """The Arrow schema, known without running."""
        return python_rows.arrow_schema(self._held_schema, self._types)

    @property
    def columns(self) -> list[str]:
        return list(self._shape().names)

    @property
    def types(self) -> list[DuckDBPyType]:
        return list(map(DuckDBPyType, self._types))

    dtypes = types

    @property
    def description(self) -> Description:
        """The columns as PEP 249 describes them."""
        return described(self.columns, self._types)

    @property
    def stats(self) -> Stats:
        """What the last run did, with what went into any partial results that it finalizes."""
        return merged_stats([self._earlier, self._stats]) if self._earlier else self._stats

    @property
    def rejects(self) -> pa.Table:
        """The rows that `ignore_errors` left out of the last run, each with its file, line and fault."""
        from pelton.session.rejects import SCHEMA

        return SCHEMA.empty_table() if self._rejects is None else self._rejects

    def fetchone(self) -> Row | None:
        """Return the first row, or None if there is none."""
        query, compiles = self._query()
        parts = self._completed(first_rows(query, 1), compiles, PlannedQuery.delivered)
        return next(iter(python_rows.tuples_of(parts, self._types)), None)

    def iter_rows(self, batch_size: int = 1024) -> Iterator[Row]:
        """Stream the rows as tuples, of which `batch_size` are made at a time."""
        size, types = whole_number("batch_size", batch_size, 1), self._types
        tables = (pa.table(b.slice(start, size)) for b in self._batches() for start in range(0, len(b), size))
        return (row for table in tables for row in python_rows.rows_of(table, types))

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return each row as a dict."""
        names = unique_names(self.columns)
        return [dict(zip(names, row, strict=True)) for row in self.fetchall()]

    to_df, arrow = Fetching.df, Fetching.to_arrow_reader

    def pl(self, batch_size: int | None = None, *, lazy: bool = False) -> Any:
        """Return a Polars frame. One that is `lazy` runs the query whenever it is collected."""
        if not lazy:
            return super().pl()
        from pelton.api.relation.lazy_frames import lazy_frame

        return lazy_frame(self)

    def fetch_arrow_table(self, batch_size: int | None = None) -> pa.Table:
        """DuckDB's deprecated name for `to_arrow_table`."""
        _deprecated("fetch_arrow_table", "to_arrow_table")
        return self.to_arrow_table(batch_size)

    def fetch_arrow_reader(self, batch_size: int | None = None) -> pa.RecordBatchReader:
        """DuckDB's deprecated name for `to_arrow_reader`."""
        _deprecated("fetch_arrow_reader", "to_arrow_reader")
        return self.to_arrow_reader(batch_size)

    def fetch_record_batch(self, rows_per_batch: int | None = None) -> pa.RecordBatchReader:
        """DuckDB's deprecated name for `to_arrow_reader`."""
        _deprecated("fetch_record_batch", "to_arrow_reader")
        return self.to_arrow_reader(rows_per_batch)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow_reader().__arrow_c_stream__(requested_schema)

    def __dataframe__(self, nan_as_null: bool = False, allow_copy: bool = True) -> object:
        """The interchange protocol, by which plotting libraries tell a frame."""
        return self.to_arrow_table().__dataframe__(nan_as_null, allow_copy)

    def __narwhals_dataframe__(self) -> object:
        """How Altair and Plotly take a frame. Only Narwhals calls this, so it is installed."""
        return imported("narwhals").from_native(self.df())._compliant_frame

    def to_pandas(self) -> pandas.DataFrame:
        """The same as `df`, under the name that seaborn looks for."""
        return self.df()

    def close(self) -> None:
        """Do nothing, since a result holds no rows."""

    @also_called(type="analyze")
    def explain(self, analyze: Any = False, format: str | None = None, *, trace_rules: bool = False) -> str:
        """Return the plan as "text", "json" or "html", with rows and times if `analyze`. A notebook draws it.

        `trace_rules` adds each rewrite's result.
        """
        plan = self._described(_is_analyzed(analyze), "text" if format is None else format, trace_rules)
        is_in_notebook = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        return plan if is_in_notebook else str(plan)

    def _described(self, analyze: bool, format: str, trace_rules: bool = False) -> Explanation:
        from pelton.session.explain import explain

        plan, stats = explain(
            self._session, *self._explained(), analyze=analyze, trace_rules=trace_rules, format=format
        )
        self._stats = stats or self._stats
        return plan

    def _explanation(self) -> Explanation | None:
        """The plan that this result holds, if it is that of an EXPLAIN."""
        if isinstance(statement := self._bound.statement, Explain):
            return self._described(statement.analyze, statement.format)
        from pelton.session.explain import Analyzed

        return self._bound.plan if isinstance(self._bound, Analyzed) else None

    def _explained(self) -> tuple[Query, CompileTally]:
        statement, compiles = self._bound.current()
        query = statement.query if isinstance(statement, Explain) else statement
        assert isinstance(query, Query)
        return query, compiles

    def _view_in(self, session: Session) -> View | None:
        bound = self._bound
        return bound.as_view() if session is self._session and isinstance(bound, BoundText) else None

    def _rows(self) -> tuple[pa.Table, Sequence[SqlType]]:
        return self._completed(*self._query(), PlannedQuery.table), self._types

    def _delivered(self) -> tuple[Sequence[Delivered], Sequence[SqlType]]:
        return self._completed(*self._query(), PlannedQuery.delivered), self._types

    def _stream(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch], Sequence[SqlType]]:
        batches = self._batches()  # It binds again, which may change the columns.
        return self._held_schema, batches, self._types

    @property
    def _held_schema(self) -> pa.Schema:
        """The schema of `_batches`, in which some types have their raw forms."""
        return schema_of(self._shape(), self._zone)

    @property
    def _types(self) -> list[SqlType]:
        return [column.type for column in self._shape().plan.columns]

    @property
    def _zone(self) -> str:
        """The session's time zone, or UTC if that has no name that Arrow's readers would know."""
        if not any(type.holds(Family.TIMESTAMPTZ) for type in self._types):
            return "UTC"
        import zoneinfo

        try:
            return zoneinfo.ZoneInfo(Clock(self._session.settings.TimeZone).zone).key
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            return "UTC"

    def _shape(self) -> Query:
        statement = self._bound.shape
        if isinstance(statement, Query):
            return statement
        from pelton.session.explain import explanation

        return explanation("", "")

    def _query(self) -> tuple[Query, CompileTally]:
        statement = self._bound.statement
        if isinstance(statement, Explain):
            key = "analyzed_plan" if statement.analyze else "physical_plan"
            from pelton.session.explain import explanation

            return explanation(key, self.explain(statement.analyze, statement.format)), CompileTally()
        query, compiles = self._bound.current()
        assert isinstance(query, Query)
        return query, compiles

    def _run(self, query: Query, compiles: CompileTally) -> PlannedQuery:
        memo = self._bound.memo if query is self._bound.statement else None
        return PlannedQuery(self._session, query, compiles, zone=self._zone, memo=memo)

    def _completed(self, query: Query, compiles: CompileTally, way: Callable[[PlannedQuery], Rows]) -> Rows:
        run = self._run(query, compiles)
        try:
            return way(run)
        finally:
            self._record(run)

    def _batches(self, *, for_tuples: bool = False) -> Generator[Any, None, None]:
        """Bind and plan now, and return a stream that runs the query as it is read."""
        run = self._run(*self._query())

        def stream() -> Generator[Delivered, None, None]:
            try:
                yield from run.batches(for_tuples=for_tuples)
            finally:
                self._record(run)

        return stream()

    def _record(self, run: PlannedQuery) -> None:
        if isinstance(self._bound.statement, Query):
            self._stats, self._rejects = run.stats, run.rejects


def _is_analyzed(given: Any) -> bool:
    """Read `analyze`, or in its place DuckDB's type of EXPLAIN."""
    if not isinstance(name := getattr(given, "name", given), str):
        return bool(given)
    if name.lower() not in ("analyze", "standard", ""):
        raise InvalidInputException(f"The type of an EXPLAIN is 'standard' or 'analyze', not {given!r}")
    return name.lower() == "analyze"


def _deprecated(name: str, successor: str) -> None:
    warnings.warn(f"{name}() is deprecated, use {successor}() instead.", DeprecationWarning, stacklevel=3)
