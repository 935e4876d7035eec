"""Pelton: an embedded SQL engine that compiles queries with Numba and runs them on worker processes."""

import importlib
from typing import TYPE_CHECKING

from pelton.common.version import VERSION
from pelton.planner.common.collector import collector_paused
from pelton.planner.errors import (
    DatabaseError,
    DataError,
    DataWarning,
    Error,
    FunctionError,
    IncompleteResultWarning,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
)

if TYPE_CHECKING:
    from pelton.api.connection import Connection, connect, sql
    from pelton.api.dbapi import (
        BINARY,
        DATETIME,
        NUMBER,
        ROWID,
        STRING,
        Binary,
        Cursor,
        Date,
        DateFromTicks,
        Time,
        TimeFromTicks,
        Timestamp,
        TimestampFromTicks,
    )
    from pelton.api.result import Result
    from pelton.common.stats import Stats
    from pelton.io.python.source import Source, SourceStatistics
    from pelton.partials.partial import Partial

__version__ = VERSION
# As PEP 249 asks. Threads may share a connection, and `?`, `$1` and `$name` all work.
apilevel, threadsafety, paramstyle = "2.0", 2, "qmark"

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Connection",
    "Cursor",
    "DataError",
    "DataWarning",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "FunctionError",
    "IncompleteResultWarning",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "Partial",
    "ProgrammingError",
    "Result",
    "Source",
    "SourceStatistics",
    "Stats",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "sql",
    "threadsafety",
]

# Imported on first use: workers import this package too, and need neither the parser nor pyarrow.
# The names that aren't listed are those of PEP 249.
_MODULES = {
    **dict.fromkeys(["Connection", "connect", "sql"], "api.connection"),
    **dict.fromkeys(["Source", "SourceStatistics"], "io.python.source"),
    "Partial": "partials.partial",
    "Result": "api.result",
    "Stats": "common.stats",
}


def _imported(module: str) -> object:
    with collector_paused():
        return importlib.import_module(module)


# CPython keeps frames in chunks of 16 KB, and maps and unmaps one for each call that crosses a chunk's end.
# A large frame makes it take a chunk with room for all the nested imports, which saves a tenth of their time.
_imported.__code__ = _imported.__code__.replace(co_stacksize=1 << 14)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'pelton' has no attribute {name!r}")
    value = globals()[name] = getattr(_imported(f"pelton.{_MODULES.get(name, 'api.dbapi')}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
