"""The types that take no parameters, under DuckDB's names for them."""

from pelton.api.types import DuckDBPyType
from pelton.planner import types as _types

_RENAMED = {"NULL": "SQLNULL", "TIMESTAMPTZ": "TIMESTAMP_TZ", "TIMETZ": "TIME_TZ"}
_CONSTANTS = {
    _RENAMED.get(name, name): DuckDBPyType(type)
    for name, type in vars(_types).items()
    if isinstance(type, _types.SqlType)
}
globals().update(_CONSTANTS)
__all__ = ["DuckDBPyType", *_CONSTANTS]


def __getattr__(name: str) -> DuckDBPyType:
    if name == "VARIANT":
        return DuckDBPyType(name)  # It raises, and says that the type is not supported.
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
