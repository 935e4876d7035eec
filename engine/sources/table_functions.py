"""The functions that can stand in FROM."""

from collections.abc import Callable, Mapping, Sequence

from pelton.planner.errors import NotSupportedError, ProgrammingError, suggestion
from pelton.planner.graphs import GraphFunction
from pelton.sources.constants import RangeTable
from pelton.sources.objects import as_patterns
from pelton.sources.parquet.table import ParquetTable
from pelton.sources.reader import BaseTable

Arguments = Sequence[object]
Options = Mapping[str, object]

_LACKING = ("glob", "repeat", "query_table", "json_each", "json_tree")
_LACKING_FAMILIES = (
    "read_csv",
    "read_json",
    "read_ndjson",
    "read_text",
    "read_blob",
    "parquet_",
    "duckdb_",
    "pragma_",
)
_LACKING_PARQUET_OPTIONS = ("union_by_name", "filename", "file_row_number", "binary_as_string")


def _range(name: str, arguments: Arguments, options: Options) -> BaseTable:
    if options:
        raise ProgrammingError(f"{name}() takes no named argument")
    return RangeTable(name, arguments, includes_stop=name == "generate_series")


def _read_parquet(name: str, arguments: Arguments, options: Options) -> BaseTable:
    patterns = as_patterns(arguments[0]) if len(arguments) == 1 else None
    if patterns is None:
        raise ProgrammingError(f"{name}() takes one path, glob, folder or list of them")
    known = (*_LACKING_PARQUET_OPTIONS, "hive_partitioning")
    for option, value in options.items():
        if option not in known:
            raise ProgrammingError(f'{name}() has no option "{option}".{suggestion(option, known)}')
        if value and option in _LACKING_PARQUET_OPTIONS:
            raise NotSupportedError(f"The option {option} of {name}() is not supported")
    hive = options.get("hive_partitioning")
    return ParquetTable(name, patterns, hive_partitioning=None if hive is None else bool(hive))


_FUNCTIONS: dict[str, Callable[[str, Arguments, Options], BaseTable]] = {
    "range": _range,
    "generate_series": _range,
    "read_parquet": _read_parquet,
    "parquet_scan": _read_parquet,
}


def _graph_functions() -> dict[str, GraphFunction]:
    from pelton.kernels.graphs.declare import algorithms

    return {name: algorithm.function for name, algorithm in algorithms().items()}


def graph_function(name: str) -> GraphFunction | None:
    return None if name in _FUNCTIONS else _graph_functions().get(name)


def table_function(name: str, arguments: Arguments, options: Options) -> BaseTable:
    name = name.lower()
    if name not in _FUNCTIONS and (name in _LACKING or name.startswith(_LACKING_FAMILIES)):
        raise NotSupportedError(f"The table function {name}() is not supported")
    if name not in _FUNCTIONS:
        hint = suggestion(name, [*_FUNCTIONS, *_graph_functions()])
        raise ProgrammingError(f'The table function "{name}" was not found.{hint}')
    return _FUNCTIONS[name](name, arguments, {option.lower(): value for option, value in options.items()})
