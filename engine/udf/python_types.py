"""The SQL type that a Python object stands for, wherever users give one: in annotations and in the API."""

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any

from pelton.planner import types
from pelton.planner.binder import named_type
from pelton.planner.errors import NoSqlTypeError
from pelton.planner.types import Family, SqlType, nested_types

# Classes go by name, so that none of their modules need be imported.
_CLASSES = {
    "builtins.bool": types.BOOLEAN,
    "builtins.int": types.BIGINT,
    "builtins.float": types.DOUBLE,
    "builtins.str": types.VARCHAR,
    "builtins.bytes": types.BLOB,
    "builtins.bytearray": types.BLOB,
    "datetime.date": types.DATE,
    "datetime.datetime": types.TIMESTAMP,
    "datetime.time": types.TIME,
    "datetime.timedelta": types.INTERVAL,
    "decimal.Decimal": types.decimal(types.MAX_DECIMAL_PRECISION, 10),
    "uuid.UUID": types.UUID,
}


def sql_type_of(given: Any, part_type: Callable[[Any], SqlType] | None = None) -> SqlType:
    """Read a name, a class, a dict of fields, or another library's type. `part_type` reads what is inside.

    >>> sql_type_of({"tags": list[str], "size": int | str | None, "day": "DATE"})
    STRUCT(tags VARCHAR[], size UNION(u1 BIGINT, u2 VARCHAR), "day" DATE)
    """
    part_type = part_type or sql_type_of
    kind = given if isinstance(given, type) else type(given)
    library = kind.__module__.partition(".")[0].lstrip("_")
    if isinstance(given, SqlType):
        return given
    if isinstance(given, str):
        return getattr(given, "sql_type", None) or named_type(given)
    if library == "duckdb":
        return named_type(str(given))
    if isinstance(given, Mapping):
        return nested_types.struct_of(map(str, given), map(part_type, given.values()))
    origin, arguments = typing.get_origin(given), typing.get_args(given)
    if origin in (typing.Union, UnionType):
        members = [part_type(each) for each in arguments if each is not NoneType]
        names = (f"u{number}" for number in range(1, len(members) + 1))
        return nested_types.union_of(names, members) if len(set(members)) > 1 else members[0]
    if (origin, len(arguments)) in ((list, 1), (Sequence, 1), (dict, 2)):
        return (nested_types.map_of if origin is dict else nested_types.list_of)(*map(part_type, arguments))
    found = _CLASSES.get(f"{library}.{kind.__name__}") if given is kind else None
    if library in ("numpy", "pyarrow"):
        found = _through_arrow(given)
    if found:
        return found
    raise NoSqlTypeError(
        f"{inspect.formatannotation(given)} has no SQL type. Use bool, int, float, str, bytes, date, "
        "datetime, time, timedelta, Decimal, UUID, list[T] or dict[K, V]"
    )


def _through_arrow(given: Any) -> SqlType | None:
    import pyarrow as pa

    from pelton.kernels.arrow.types import sql_type

    try:
        found = sql_type(given if isinstance(given, pa.DataType) else pa.from_numpy_dtype(given))
    except (pa.ArrowException, TypeError):
        return None
    return None if found.family is Family.UNSUPPORTED else found
