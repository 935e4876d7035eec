"""The part of a connection that starts a relation: from a table, values, files or a frame."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pelton.api.arguments import Keywords, also_called, listing
from pelton.api.executing import Executing
from pelton.api.expression.expression import Expression
from pelton.api.relation.composing import Input, new_name
from pelton.api.result import Result
from pelton.api.spelling import listed, name_parts, name_sql, type_sql, value_sql
from pelton.io.filesystem.listing import looks_like_path
from pelton.planner.common.keywords import quoted
from pelton.planner.errors import InvalidInputException

# The names that pandas and DuckDB's client have for the options of SQL's readers.
_SPELLINGS = {
    "dtype": "types",
    "na_values": "nullstr",
    "skiprows": "skip",
    "quotechar": "quote",
    "escapechar": "escape",
    "lineterminator": "new_line",
    "decimal": "decimal_separator",
}
_OF_TYPES = ("types", "columns", "hive_types", "auto_type_candidates")
_LINE_ENDS = {"LINE_FEED": "\n", "CARRIAGE_RETURN_LINE_FEED": "\r\n"}


def _options_of(format: str) -> Callable[[], Keywords]:
    def keywords() -> Keywords:
        from pelton.io.file_tables import table_type

        own = table_type(format).options_type.described()
        return own | {name: (None, f"the same as {its}") for name, its in _SPELLINGS.items() if its in own}

    return keywords


class Readers(Executing):
    def table(self, table_name: str) -> Result:
        """The rows of a table, a view or a file. The result can `insert` into a table, and `update` it."""
        return self._named(table_name, "TABLE")

    def view(self, view_name: str) -> Result:
        """The rows of a view."""
        return self._named(view_name, "VIEW")

    def values(self, *args: Any) -> Result:
        """One row of a list's values or of the arguments, or a row for each tuple."""
        if len(args) == 1 and isinstance(args[0], list):
            rows: Sequence[Sequence[object]] = args
        else:
            rows = args if all(isinstance(row, tuple) for row in args) else [args]
        if not rows or not rows[0]:
            raise InvalidInputException("values() needs at least one value")
        parameters: list[object] = []
        text = listed(f"({listed(_argument(value, parameters) for value in row)})" for row in rows)
        return self._relation(f"VALUES {text}", parameters, "VALUE_LIST")

    def table_function(self, name: str, parameters: Sequence[object] | None = None) -> Result:
        """The rows of a call such as `range(10)`."""
        if not isinstance(parameters, list | tuple | None):
            raise InvalidInputException(f"parameters must be a list, not {parameters!r}")
        return self._called(name, parameters or (), {}, name)

    @listing(_options_of("Parquet"))
    @also_called(file_glob="path_or_buffer", file_globs="path_or_buffer")
    def read_parquet(self, path_or_buffer: Any, binary_as_string: bool = False, **options: Any) -> Result:
        """Read Parquet from a path, glob, folder, URL or open file, or a list of them."""
        options.pop("compression", None)  # Each file tells its own.
        return self._read(
            "read_parquet", path_or_buffer, options | {"binary_as_string": binary_as_string or None}
        )

    @listing(_options_of("CSV"))
    def read_csv(self, path_or_buffer: Any, header: bool | int | None = None, **options: Any) -> Result:
        """Read CSV from a path, glob, folder, URL or open file, or a list of them.

        As in pandas, `header=0` says that the first line has the names.
        """
        if header not in (None, False, True):
            raise InvalidInputException(
                f"header must be True, False or 0, not {header!r}. Use skiprows for more"
            )
        if options.get("sep") is not None and options.get("delimiter") is not None:
            raise InvalidInputException("read_csv() takes sep or delimiter, and not both")
        has_header = header if header is None or isinstance(header, bool) else True
        return self._read("read_csv", path_or_buffer, options | {"header": has_header})

    @listing(_options_of("JSON"))
    def read_json(self, path_or_buffer: Any, **options: Any) -> Result:
        """Read JSON from a path, glob, folder, URL or open file, or a list of them."""
        return self._read("read_json", path_or_buffer, options)

    from_parquet, from_csv_auto = read_parquet, read_csv

    def from_df(self, df: object) -> Result:
        """The rows of a pandas frame, or of anything else that `register` takes."""
        return self._holding(df, "df")

    def from_arrow(self, arrow_object: object) -> Result:
        """The rows of an Arrow table, dataset or stream."""
        return self._holding(arrow_object, "arrow_object")

    def _holding(self, source: object, stem: str) -> Result:
        self._check_open()
        alias = new_name(stem)
        return Result._reading(self._session, Input.of(source, alias), "VIEW", alias)

    def _named(self, name: str, kind: str) -> Result:
        self._check_open()
        is_path = isinstance(name, str) and looks_like_path(name) and '"' not in name
        parts = [name] if is_path else name_parts(name)
        alias = os.path.basename(name).partition(".")[0] if is_path else parts[-1]
        made = Result._reading(self._session, Input(name_sql(*parts)), kind, alias)
        made._table_name = name_sql(*parts)
        return made

    def _read(self, function: str, source: Any, given: Mapping[str, Any]) -> Result:
        options = {_SPELLINGS.get(name, name): value for name, value in given.items() if value is not None}
        options |= {name: _type_names(options[name]) for name in _OF_TYPES if name in options}
        if (ending := options.get("new_line")) is not None:
            options["new_line"] = _LINE_ENDS.get(getattr(ending, "name", ending), ending)
        paths = (
            [self._path(each) for each in source] if isinstance(source, list | tuple) else self._path(source)
        )
        return self._called(function, [paths], options, new_name("unnamed_relation"))

    def _path(self, source: Any) -> str:
        if isinstance(source, str | bytes | os.PathLike):
            return os.fsdecode(source)
        from pelton.io.filesystem.spooling import spooled

        return spooled(source, self._session.settings.temp_directory)

    def _called(
        self, function: str, arguments: Sequence[object], options: Mapping[str, object], alias: str
    ) -> Result:
        parameters: list[object] = []
        texts = [_argument(each, parameters) for each in arguments]
        texts += [f"{name_sql(name)} := {_argument(value, parameters)}" for name, value in options.items()]
        made = self._relation(
            f"SELECT * FROM {quoted(function)}({listed(texts)})", parameters, "TABLE_FUNCTION"
        )
        made.alias = alias
        return made

    def _relation(self, text: str, parameters: Sequence[object], kind: str) -> Result:
        self._check_open()
        return Result._of(self._session, text, {}, kind, new_name("unnamed_relation"), parameters)


def _argument(value: object, parameters: list[object]) -> str:
    """Spell a plain value, and pass any other as a parameter, which the result then keeps alive."""
    if isinstance(value, Expression):
        return value.fragment()
    if _is_plain(value):
        return value_sql(value)
    parameters.append(value)
    return f"${len(parameters)}"


def _is_plain(value: object) -> bool:
    """Tell a number or a text, or a list of them. A URL is none, since its keys must not show."""
    if type(value) is list:
        return all(map(_is_plain, value)) and len(set(map(type, value))) == 1
    return type(value) in (bool, int) or (type(value) is str and "://" not in value)


def _type_names(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {name: type_sql(type) for name, type in given.items()}
    return list(map(type_sql, given)) if isinstance(given, list | tuple) else given
