"""Pelton: an embedded SQL engine that compiles queries with Numba and runs them on worker processes.

It has the names of DuckDB's module. Each method of a connection is a function here, on a default connection.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pelton.common.version import VERSION
from pelton.planner import errors as _errors
from pelton.planner.common.collector import collector_paused
from pelton.planner.errors import *  # noqa: F403

if TYPE_CHECKING:
    from pelton.api.connecting import connect as connect
    from pelton.api.connection import Connection as Connection
    from pelton.api.connection import Cursor as Cursor
    from pelton.api.result import Result as Result
    from pelton.common.stats import Stats as Stats
    from pelton.io.python.source import Source as Source
    from pelton.io.python.source import SourceStatistics as SourceStatistics
    from pelton.partials.partial import Partial as Partial

__version__ = VERSION
# As PEP 249 asks. Threads may share a connection, and `?`, `$1` and `$name` all work.
apilevel, threadsafety, paramstyle = "2.0", 2, "qmark"

# Imported on first use: workers import this package too, and need neither the parser nor pyarrow.
_HOMES = {
    "api.appender": "Appender",
    "api.connecting": "connect default_connection set_default_connection",
    "api.connection": "Connection Cursor",
    "api.dbapi": "BINARY DATETIME NUMBER ROWID STRING Binary Date Time Timestamp DateFromTicks TimeFromTicks "
    "TimestampFromTicks",
    "api.enums": "CSVLineTerminator ExpectedResultType ExplainType FunctionNullHandling PythonUDFType "
    "PythonExceptionHandling RenderMode StatementType token_type",
    "api.expression.constructors": "CaseExpression CoalesceOperator ColumnExpression ConstantExpression "
    "DefaultExpression FunctionExpression LambdaExpression SQLExpression StarExpression coalesce col "
    "count_all dense_rank first_value fn lag last_value lead lit ntile rank row_number sql_expr star when",
    "api.expression.expression": "Expression",
    "api.result": "Result",
    "api.statements": "Statement tokenize",
    "api.types": "DBAPITypeObject DuckDBPyType",
    "common.stats": "Stats",
    "io.python.source": "Source SourceStatistics",
    "partials.partial": "Partial",
}
_MODULES = {name: home for home, names in _HOMES.items() for name in names.split()}
_ALIASES = {"DuckDBPyConnection": "Connection", "DuckDBPyRelation": "Result"}
# These must not hide Python's own: not after a star import, nor from the code that a dataclass makes here.
_ALSO_BUILT_IN = ("filter", "type")
_SUBMODULES = ("func", "sqltypes", "value")


def version() -> str:
    """Return Pelton's version."""
    return VERSION


def build_info() -> dict[str, str]:
    """Return what is known of this build, which is its version."""
    return {"package_version": VERSION}


def _imported(module: str) -> Any:
    with collector_paused():
        return importlib.import_module(f"pelton.{module}")


# CPython keeps frames in chunks of 16 KB, and maps and unmaps one for each call that crosses a chunk's end.
# A large frame makes it take a chunk with room for all the nested imports, which saves a tenth of their time.
_imported.__code__ = _imported.__code__.replace(co_stacksize=1 << 14)


def __getattr__(name: str) -> Any:
    found = _found(name)
    if name not in _ALSO_BUILT_IN:
        globals()[name] = found
    return found


def _found(name: str) -> Any:
    if name in _SUBMODULES:
        return _imported(name)
    if (own := _ALIASES.get(name, name)) in _MODULES:
        return getattr(_imported(_MODULES[own]), own)
    if name == "__all__":
        return [each for each in __dir__() if each not in (*_ALSO_BUILT_IN, "__version__")]
    if name[0].isupper() and name in _imported("value.constant").__all__:
        return getattr(_imported("value.constant"), name)
    # Python asks here for each `from pelton import subpackage` too, and a worker's must import nothing more.
    if name[0].islower() and not _is_subpackage(name) and name in _imported("api.module").names():
        return _imported("api.module").function_named(name)
    raise AttributeError(f"module 'pelton' has no attribute {name!r}")


def _is_subpackage(name: str) -> bool:
    from importlib.util import find_spec

    return name.isidentifier() and find_spec(f"pelton.{name}") is not None


def __dir__() -> list[str]:
    own = ["__version__", "apilevel", "build_info", "paramstyle", "threadsafety", "version"]
    errors = [name for name, each in vars(_errors).items() if getattr(each, "__module__", "") == __name__]
    derived = [*_imported("api.module").names(), *_imported("value.constant").__all__]
    return sorted([*own, *errors, *_MODULES, *_ALIASES, *_SUBMODULES, *derived])
