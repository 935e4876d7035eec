"""The functions that can stand in FROM."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from pelton.io.file_tables import read_as
from pelton.io.filesystem.formats import ARROW, CSV, JSON, PARQUET, XLSX
from pelton.io.objects import as_patterns
from pelton.io.series import RangeTable
from pelton.io.table import BaseTable
from pelton.planner.errors import BinderException, CatalogException, suggestion
from pelton.planner.logical.graphs import GraphFunction

Arguments = Sequence[object]
Options = Mapping[str, object]


def _range(name: str, arguments: Arguments, options: Options) -> BaseTable:
    if options:
        raise BinderException(f"{name}() takes no named argument")
    return RangeTable(name, arguments, includes_stop=name == "generate_series")


def _read(format: str, name: str, arguments: Arguments, options: Options) -> BaseTable:
    patterns = as_patterns(arguments[0]) if len(arguments) == 1 else None
    if patterns is None:
        raise BinderException(f"{name}() takes one path, glob, folder or list of them")
    return read_as(
        format, name, patterns, {"format": "newline_delimited", **options} if "ndjson" in name else options
    )


def _inspect(name: str, arguments: Arguments, options: Options) -> BaseTable:
    from pelton.io.inspection import contents, csv_layout, facts, parquet_footers

    patterns = [] if arguments == [[]] else as_patterns(arguments[0]) if len(arguments) == 1 else None
    if patterns is None or (not patterns and name == "sniff_csv"):
        raise BinderException(f"{name}() takes one path, glob or list of them")
    tables: dict[str, Callable[[str, Sequence[str], Options], BaseTable]] = {
        "glob": facts.glob,
        "parquet_metadata": parquet_footers.parquet_metadata,
        "parquet_schema": parquet_footers.parquet_schema,
        "sniff_csv": csv_layout.sniff_csv,
    }
    return tables.get(name, contents.ContentsTable)(name, patterns, options)


def _database(name: str, arguments: Arguments, options: Options) -> BaseTable:
    from pelton.io.databases.opening import scanned

    return scanned(name, arguments, options)


def _delta(name: str, arguments: Arguments, options: Options) -> BaseTable:
    from pelton.io.lakes.delta_scan import delta_scan

    return delta_scan(name, arguments, options)


def _iceberg(name: str, arguments: Arguments, options: Options) -> BaseTable:
    from pelton.io.lakes.iceberg_scan import iceberg_scan

    return iceberg_scan(name, arguments, options)


_FUNCTIONS: dict[str, Callable[[str, Arguments, Options], BaseTable]] = {
    **dict.fromkeys(["range", "generate_series"], _range),
    **dict.fromkeys(["read_parquet", "parquet_scan"], partial(_read, PARQUET)),
    **dict.fromkeys(["read_csv", "read_csv_auto"], partial(_read, CSV)),
    **dict.fromkeys(["read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"], partial(_read, JSON)),
    "delta_scan": _delta,
    "iceberg_scan": _iceberg,
    "read_arrow": partial(_read, ARROW),
    **dict.fromkeys(["sqlite_scan", "postgres_scan"], _database),
    "read_xlsx": partial(_read, XLSX),
    **dict.fromkeys(
        ["glob", "read_text", "read_blob", "parquet_metadata", "parquet_schema", "sniff_csv"], _inspect
    ),
}


def _graph_functions() -> dict[str, GraphFunction]:
    from pelton.kernels.operators.graph.declare import algorithms

    return {name: algorithm.function for name, algorithm in algorithms().items()}


def graph_function(name: str) -> GraphFunction | None:
    return None if name in _FUNCTIONS else _graph_functions().get(name)


def table_function_names() -> list[str]:
    return [*_FUNCTIONS, *_graph_functions()]


def has_table_function(name: str) -> bool:
    return name in _FUNCTIONS


def table_function(name: str, arguments: Arguments, options: Options) -> BaseTable:
    name = name.lower()
    if name not in _FUNCTIONS:
        hint = suggestion(name, table_function_names())
        raise CatalogException(f'The table function "{name}" was not found.{hint}')
    return _FUNCTIONS[name](name, arguments, {option.lower(): value for option, value in options.items()})
