"""Pelton: an embedded SQL engine that compiles queries with Numba and runs them on worker processes."""

import importlib
from typing import TYPE_CHECKING

from pelton.planner.errors import (
    DatabaseError,
    DataError,
    Error,
    FunctionError,
    IncompleteResultWarning,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
)

if TYPE_CHECKING:
    from pelton.connection import Connection, connect, sql
    from pelton.partials.partial import Partial
    from pelton.results.result import Result
    from pelton.source import Source, SourceStatistics
    from pelton.stats import Stats

__version__ = "0.1.0"
__all__ = [
    "Connection",
    "DataError",
    "DatabaseError",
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
    "connect",
    "sql",
]

# Imported on first use: workers import this package too, and need neither the parser nor pyarrow.
_HOMES = {
    "Connection": "connection",
    "connect": "connection",
    "sql": "connection",
    "Partial": "partials.partial",
    "Result": "results.result",
    "Source": "source",
    "SourceStatistics": "source",
    "Stats": "stats",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'pelton' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"pelton.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
