"""Putting a relation's rows somewhere: in tables, in views, in memory or in files."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from pelton.api.arguments import Keywords, also_called, listing
from pelton.api.expression.expression import operand
from pelton.api.relation import items
from pelton.api.relation.composing import Input, is_all_text
from pelton.api.relation.shorthands import Shorthands
from pelton.api.scripts import last_step
from pelton.api.spelling import listed, name_parts, name_sql
from pelton.api.variables import caller_variables
from pelton.planner.errors import InvalidInputException
from pelton.platform import paths
from pelton.session.changes.work import Work
from pelton.session.composing import Held

if TYPE_CHECKING:
    from pelton.io.output.options import WriteOptions

Path = str | os.PathLike[str]


def _options_of(name: str) -> Callable[[], Keywords]:
    def keywords() -> Keywords:
        from pelton.io.output import options

        return getattr(options, name).described()  # type: ignore[no-any-return]

    return keywords


class Storing(Shorthands):
    # The name of the table that this is the whole of, as SQL.
    _table_name = ""

    def query(self, virtual_table_name: str, sql_query: str) -> Any:
        """Run SQL as a connection's `sql` does. Within it, `virtual_table_name` stands for these rows."""
        own = self._view_in(self._session) or self._step("QUERY")._view_in(self._session)
        if result := self._executed(sql_query, {virtual_table_name.lower(): Held(own)}):
            result.alias = self.alias
        return result

    def create(self, table_name: str) -> None:
        """Make a table of the rows."""
        self._into("CREATE TABLE {} AS", table_name)

    to_table = create

    def insert_into(self, table_name: str) -> None:
        """Add the rows to a table."""
        self._into("INSERT INTO {}", table_name)

    def create_view(self, view_name: str, replace: bool = True) -> Self:
        """Make a view of this query, which keeps the Python objects and values that the query reads."""
        head = f"CREATE {'OR REPLACE ' * bool(replace)}VIEW {{}} AS"
        if is_all_text(self._view_in(self._session)):
            self._executed(f"{head.format(name_sql(*name_parts(view_name)))} {self.sql_query()}")
        else:
            self._into(head, view_name)
        return self

    to_view = create_view

    def insert(self, values: Sequence[object]) -> None:
        """Add one row to the table that this is."""
        self._executed(f"INSERT INTO {self._own_table('insert')} VALUES ({listed(map(operand, values))})")

    def update(self, set: Mapping[str, object], *, condition: object = None) -> None:
        """Set some columns of the table that this is, in the rows where `condition` holds."""
        if not isinstance(set, Mapping) or not set:
            raise InvalidInputException(f"update() takes a dict of columns and their new values, not {set!r}")
        changes = listed(f"{name_sql(name)} = {operand(value)}" for name, value in set.items())
        where = "" if condition is None else f" WHERE {items.condition(condition)}"
        self._executed(f"UPDATE {self._own_table('update')} SET {changes}{where}")

    def materialize(self) -> Self:
        """Run the query now, and return a result over the rows that it gave."""
        from pelton.io.arrow.table import ArrowTable

        table = ArrowTable(self.alias, *self._rows())
        return self._reading(self._session, Input.of(table, self.alias), "MATERIALIZED", self.alias)

    def map(self, map_function: Callable[[Any], Any], *, schema: Mapping[str, object] | None = None) -> Self:
        """The frames that a function makes of the rows, which it is given as pandas frames of some at a time.

        Without a `schema` of names and types, the function is first called on an empty frame to find them.
        """
        from pelton.api.relation.mapping import mapped

        return self._reading(
            self._session, Input.of(mapped(self, map_function, schema), self.alias), "MAP", self.alias
        )

    @listing(_options_of("ParquetOptions"))
    @also_called(file_name="path")
    def write_parquet(self, path: Path, **options: Any) -> None:
        """Write one file, or with `partition_by`, the mode "append" or a trailing `/`, a folder.

        A write that raises changes nothing, or on a store names the objects that remain. `overwrite=True`
        and `append=True` are DuckDB's names for the modes "overwrite_or_ignore" and "append".
        """
        self._write_parquet(path, options, replaces=False)

    @listing(_options_of("ParquetOptions"))
    def to_parquet(self, file_name: Path, **options: Any) -> None:
        """Do as `write_parquet`, but replace a single file that exists."""
        self._write_parquet(file_name, options, replaces=True)

    @listing(_options_of("CsvOptions"))
    @also_called(file_name="path")
    def write_csv(self, path: Path, **options: Any) -> None:
        """Write CSV as `write_parquet` writes Parquet. `escape_formulas` puts `'` before any formula."""
        self._write_csv(path, options, replaces=False)

    @listing(_options_of("CsvOptions"))
    def to_csv(self, file_name: Path, **options: Any) -> None:
        """Do as `write_csv`, but replace a single file that exists."""
        self._write_csv(file_name, options, replaces=True)

    @listing(_options_of("DeltaOptions"))
    def write_delta(
        self, path: Path, mode: str = "error", partition_by: Sequence[str] = (), **options: Any
    ) -> None:
        """Write a Delta Lake table in one commit, with the modes of `write_parquet`."""
        from pelton.io.output.options import DeltaOptions
        from pelton.session.write_delta import write_delta

        chosen = DeltaOptions.of("write_delta()", options | {"mode": mode, "partition_by": partition_by})
        query, compiles = self._query()
        write_delta(Work(self._session, compiles), query, path, chosen, 'Pass mode="overwrite" to replace it')

    def _write_parquet(self, path: Path, given: dict[str, Any], *, replaces: bool) -> None:
        from pelton.io.output.options import ParquetOptions

        self._write(path, ParquetOptions.of("write_parquet()", _with_mode(path, given, replaces)))

    def _write_csv(self, path: Path, given: dict[str, Any], *, replaces: bool) -> None:
        from pelton.io.output.options import CsvOptions

        if (quoting := given.pop("quoting", None)) is not None:
            if str(quoting).lower() not in ("all", "force", "1"):  # The last is csv.QUOTE_ALL.
                raise InvalidInputException(f"quoting can only be 'all', not {quoting!r}")
            given["force_quote"] = "*"
        if (encoding := given.pop("encoding", None) or "utf-8").lower() not in ("utf-8", "utf8"):
            raise InvalidInputException(f"CSV is written in UTF-8, so encoding can't be {encoding!r}")
        self._write(path, CsvOptions.of("write_csv()", _with_mode(path, given, replaces)))

    def _write(self, path: object, options: "WriteOptions") -> None:
        from pelton.session.write import Write

        write = Write(self._session, *self._query(), path, options, 'Pass mode="overwrite" to replace it')
        try:
            write.carry_out()
        finally:
            self._record(write.run)

    def _own_table(self, method: str) -> str:
        if not self._table_name:
            raise InvalidInputException(f"{method}() works on a whole table, as table(name) gives it")
        return self._table_name

    def _into(self, head: str, name: str) -> None:
        input = self._input
        self._executed(f"{head.format(name_sql(*name_parts(name)))} SELECT * {input}", input.held)

    def _executed(self, text: str, held: Mapping[str, Held] | None = None) -> Any:
        variables = {**caller_variables(self._session.settings), **(held or {})}
        query = last_step(self._session, text, None, variables, holds_sources=True).query
        return type(self)(self._session, query) if query else None


def _with_mode(path: object, given: dict[str, Any], replaces: bool) -> dict[str, Any]:
    """Put the mode that they stand for in the place of DuckDB's `overwrite` and `append`."""
    overwrite, append = given.pop("overwrite", None), given.pop("append", None)
    modes = [given.get("mode"), overwrite and "overwrite_or_ignore", append and "append"]
    if len(chosen := [mode for mode in modes if mode]) > 1:
        raise InvalidInputException("Give only one of mode, overwrite and append")
    dividers = ("partition_by", "per_thread_output", "file_size_bytes")
    is_one_file = not (any(given.get(name) for name in dividers) or paths.slashed(str(path)).endswith("/"))
    default = "overwrite" if replaces and is_one_file and overwrite is None else None
    return given | {"mode": chosen[0] if chosen else default}
