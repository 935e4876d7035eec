"""Python's names and values, spelt as SQL. Whatever they hold, the text stays one name or one value."""

import datetime as dt
import math
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from pelton.api.types import DuckDBPyType
from pelton.planner.binder.syntax.output_names import text_literal
from pelton.planner.errors import InvalidInputException
from pelton.planner.logical.values import TypedValue, describe, literal, without_numpy
from pelton.planner.parser.fragments import fragment


def name_sql(*parts: object) -> str:
    """Spell a name that has these parts, none of which is split at its dots."""
    names = [part for part in parts if isinstance(part, str) and part]
    if not parts or len(names) < len(parts):
        raise InvalidInputException(f"A name must be text that isn't empty, not {parts!r}")
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def name_parts(text: str) -> list[str]:
    """Split a table's name at the dots outside quotes. Without any quotes, it may hold spaces too."""
    if isinstance(text, str) and '"' not in text:
        return text.split(".")
    return [part.name for part in fragment(text, "name").node.parts]  # type: ignore[attr-defined]


def type_sql(type: object) -> str:
    """Spell a type. Text may name one that only a connection knows."""
    return fragment(type, "type").text if isinstance(type, str) else str(DuckDBPyType(type))


def value_sql(value: Any) -> str:
    """Spell a value as a constant.

    >>> value_sql([1.5, None]), value_sql({"it's": dt.date(2026, 1, 2)})
    ('[1.5::DOUBLE, NULL]', "{'it''s': '2026-01-02'::DATE}")
    """
    if type(value).__name__ == "datetime64":  # It may have nanoseconds, which Python's own would lose.
        return _cast_from_text(value)
    match value := without_numpy(value):
        case None | bool():
            return "NULL" if value is None else str(value).upper()
        case int():
            return str(int(value))
        case float():
            # As a bare number, `-0.0` would be a decimal, which has only one zero.
            is_plain = math.isfinite(value) and repr(value) != "-0.0"
            return f"{value!r}::DOUBLE" if is_plain else f"'{value!r}'::DOUBLE"
        case str():
            return text_literal(value)
        case bytes() | bytearray() | memoryview():
            return "'" + "".join(f"\\x{byte:02X}" for byte in bytes(value)) + "'::BLOB"
        case list() | tuple():
            return f"[{listed(map(value_sql, value))}]"
        case Mapping():
            entries = listed(f"{value_sql(key)}: {value_sql(each)}" for key, each in value.items())
            is_struct = value and all(isinstance(key, str) for key in value)
            return f"{'' if is_struct else 'MAP '}{{{entries}}}"
        case TypedValue():
            return f"CAST({value_sql(value.object)} AS {type_sql(value.type)})"
        case Decimal() | dt.date() | dt.time() | dt.timedelta():
            return _cast_from_text(value)
    if "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
        return _cast_from_text(value)
    if type(value).__module__ == "numpy" and hasattr(value, "__iter__"):
        return value_sql(list(value))
    if type(value).__name__ == "NAType":
        return "NULL"
    raise TypeError(f"A Python {type(value).__name__} has no value in SQL: {value!r}")


def _cast_from_text(value: object) -> str:
    constant = literal(value)
    text = describe(constant.value, constant.type)
    return f"{text if constant.value is None else text_literal(text)}::{constant.type}"


def listed(texts: Iterable[str]) -> str:
    return ", ".join(texts)
