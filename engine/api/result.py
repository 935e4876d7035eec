"""A query that is bound but not yet run."""

import numbers
import os
import shutil
from collections.abc import Generator, Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pelton.api import python_rows
from pelton.api.display import Preview
from pelton.api.streaming import BatchStream
from pelton.common.stats import Stats, merged_stats
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions.clock import Clock
from pelton.planner.errors import NoPartialError, ProgrammingError
from pelton.planner.logical.statements import Explain, Query
from pelton.planner.types import VARCHAR, Family, SqlType
from pelton.session.explain import explain, explanation
from pelton.session.prepared import Bound, BoundText
from pelton.session.query import PlannedQuery, as_text, first_rows, schema_of
from pelton.session.session import Session

if TYPE_CHECKING:
    import pandas
    import polars

    from pelton.io.output.options import WriteOptions
    from pelton.partials.partial import Partial

_SHOWN_ROWS = 20
_WIDTH_WITHOUT_A_TERMINAL = 120


class Result:
    """A query that runs each time its rows are fetched, shown or written. Rows outlive the connection."""

    def __init__(self, session: Session, bound: Bound, earlier: Stats | None = None) -> None:
        """`earlier` is what it took to make the partial results that the query reads."""
        self._session, self._bound, self._earlier = session, bound, earlier
        self._stats = Stats()
        self._rejects: pa.Table | None = None

    @property
    def schema(self) -> pa.Schema:
        """The Arrow schema, known without running."""
        held = self._held_schema
        is_as_held = not any(type.has_export_form for type in self._types)
        return (
            held if is_as_held else python_rows.to_arrow(pa.Table.from_batches([], held), self._types).schema
        )

    @property
    def columns(self) -> list[str]:
        return list(self._shape().names)

    @property
    def stats(self) -> Stats:
        """What the last run did, with what went into any partial results that it finalizes."""
        return merged_stats([self._earlier, self._stats]) if self._earlier else self._stats

    @property
    def rejects(self) -> pa.Table:
        """The rows that `ignore_errors` left out of the last run, each with its file, line and fault."""
        from pelton.session.rejects import SCHEMA

        return SCHEMA.empty_table() if self._rejects is None else self._rejects

    def to_arrow_table(self) -> pa.Table:
        return python_rows.to_arrow(self._table(*self._query()), self._types)

    def df(self) -> "pandas.DataFrame":
        return python_rows.to_pandas(self._table(*self._query()), self._types)

    def pl(self) -> "polars.DataFrame":
        return python_rows.to_polars(self._table(*self._query()), self._types)

    def fetchall(self) -> list[tuple[Any, ...]]:
        return python_rows.rows_of(self._table(*self._query()), self._types)

    def fetchone(self) -> tuple[Any, ...] | None:
        """Return the first row, or None if there is none."""
        query, compiles = self._query()
        return next(iter(python_rows.rows_of(self._table(first_rows(query, 1), compiles), self._types)), None)

    def to_arrow_reader(self, batch_size: int | None = None) -> pa.RecordBatchReader:
        """Streams the rows in bounded memory. Dropping the reader cancels the query."""
        batches: Iterator[pa.RecordBatch] = self._batches()
        if any(type.has_export_form for type in self._types):
            from pelton.kernels.arrow.exports import exported_batch

            batches = map(exported_batch, batches, repeat(self._types))
        size = None if batch_size is None else _count("batch_size", batch_size, 1)
        return pa.RecordBatchReader.from_batches(self.schema, BatchStream(batches, size))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow_reader().__arrow_c_stream__(requested_schema)

    def write_parquet(
        self,
        path: str | os.PathLike[str],
        *,
        partition_by: Sequence[str] = (),
        mode: str = "error",
        compression: str = "snappy",
        **options: object,
    ) -> None:
        """Write one file, or with `partition_by`, the mode "append" or a trailing `/`, a folder.

        `mode` is "error", "overwrite", "append", "overwrite_partitions" or "overwrite_or_ignore". A write
        that raises changes nothing, or on a store names the objects that remain. The other options are
        `filesystem`, `row_group_size`, `compression_level`, `write_partition_columns`, `filename_pattern`,
        `per_thread_output` and `file_size_bytes`.
        """
        from pelton.io.output.options import ParquetOptions

        options |= {"partition_by": partition_by, "mode": mode, "compression": str(compression)}
        self._write(path, ParquetOptions.of("write_parquet()", options))

    def write_csv(
        self,
        path: str | os.PathLike[str],
        *,
        partition_by: Sequence[str] = (),
        mode: str = "error",
        compression: str = "auto",
        escape_formulas: bool = False,
        **options: object,
    ) -> None:
        """Write CSV as `write_parquet` writes Parquet. `escape_formulas` puts `'` before formula-like text.

        Beside the options of files and folders, it has `header`, `delim`, `quote`, `escape`, `nullstr`,
        `new_line`, `force_quote`, `dateformat` and `timestampformat`.
        """
        from pelton.io.output.options import CsvOptions

        options |= {"partition_by": partition_by, "mode": mode, "compression": compression}
        self._write(path, CsvOptions.of("write_csv()", options | {"escape_formulas": escape_formulas}))

    def _write(self, path: object, options: "WriteOptions") -> None:
        from pelton.session.write import Write

        write = Write(self._session, *self._query(), path, options, 'Pass mode="overwrite" to replace it')
        try:
            write.carry_out()
        finally:
            self._record(write.run)

    def partial(
        self, *, label: str | None = None, group_limit: int | None = None, trim_to: int | None = None
    ) -> "Partial":
        """Run up to the aggregation, and keep its states for `Connection.merge` and `Connection.finalize`.

        `group_limit` admits no new groups past that many, and `trim_to` keeps the best by the ORDER BY.
        """
        from pelton.partials.making import make_partial

        if isinstance(self._bound.statement, Explain):
            raise NoPartialError("An EXPLAIN has no partial result, since it gives a plan and no states")
        if not isinstance(self._bound, BoundText):
            raise NoPartialError("This result is already finalized. Keep the Partial that it came from")
        if label is not None and (not isinstance(label, str) or not label):
            raise ProgrammingError(f"label must be text, not {label!r}")
        limits = {"group_limit": group_limit, "trim_to": trim_to}
        counts = [None if value is None else _count(name, value, 1) for name, value in limits.items()]
        made = make_partial(self._session, self._bound, label and str.__str__(label), *counts)
        self._stats = made.stats
        return made

    def explain(self, analyze: bool = False, *, trace_rules: bool = False) -> str:
        """Show the pipelines, with rows and times if `analyze`. `trace_rules` adds each rewrite's result."""
        statement, compiles = self._bound.current()
        query = statement.query if isinstance(statement, Explain) else statement
        assert isinstance(query, Query)
        text, stats = explain(self._session, query, compiles, analyze=analyze, trace_rules=trace_rules)
        self._stats = stats or self._stats
        return text

    def show(self, *, max_rows: int = _SHOWN_ROWS, max_width: int | None = None) -> None:
        """Print the first rows, and the columns that fit `max_width`, which is the terminal's by default."""
        print(self._text(max_rows, max_width))

    def __repr__(self) -> str:
        return (
            "<Result of a closed connection>" if self._session.database.is_closed else self._text(_SHOWN_ROWS)
        )

    def _repr_html_(self) -> str | None:
        is_table = isinstance(self._bound.statement, Query) and not self._session.database.is_closed
        return self._preview(_SHOWN_ROWS).html() if is_table else None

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
        statement = self._bound.statement
        return statement if isinstance(statement, Query) else explanation("", "")

    def _query(self) -> tuple[Query, CompileTally]:
        statement = self._bound.statement
        if isinstance(statement, Explain):
            key = "analyzed_plan" if statement.analyze else "physical_plan"
            return explanation(key, self.explain(statement.analyze)), CompileTally()
        query, compiles = self._bound.current()
        assert isinstance(query, Query)
        return query, compiles

    def _run(self, query: Query, compiles: CompileTally) -> PlannedQuery:
        memo = self._bound.memo if query is self._bound.statement else None
        return PlannedQuery(self._session, query, compiles, zone=self._zone, memo=memo)

    def _table(self, query: Query, compiles: CompileTally) -> pa.Table:
        run = self._run(query, compiles)
        try:
            return run.table()
        finally:
            self._record(run)

    def _batches(self) -> Generator[pa.RecordBatch, None, None]:
        """Bind and plan now, and return a stream that runs the query as it is read."""
        run = self._run(*self._query())

        def stream() -> Generator[pa.RecordBatch, None, None]:
            try:
                yield from run.batches()
            finally:
                self._record(run)

        return stream()

    def _record(self, run: PlannedQuery) -> None:
        if isinstance(self._bound.statement, Query):
            self._stats, self._rejects = run.stats, run.rejects

    def _text(self, max_rows: int, max_width: int | None = None) -> str:
        statement = self._bound.statement
        if isinstance(statement, Explain):
            return self.explain(statement.analyze).rstrip()
        if max_width is None:
            max_width = shutil.get_terminal_size((_WIDTH_WITHOUT_A_TERMINAL, 0)).columns
        return self._preview(max_rows).text(_count("max_width", max_width, 1))

    def _preview(self, max_rows: int) -> Preview:
        max_rows = _count("max_rows", max_rows, 0)
        query, compiles = self._query()
        table = self._table(as_text(first_rows(query, max_rows + 1)), compiles)
        rows = python_rows.rows_of(table, [VARCHAR] * len(query.names))
        return Preview(query.names, self._types, rows[:max_rows], len(rows) > max_rows)


def _count(name: str, value: object, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise ProgrammingError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)
