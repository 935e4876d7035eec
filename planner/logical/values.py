"""Conversions between Python values and the raw values that Literals and columns hold."""

import datetime as dt
import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, cast

from pelton.planner import types
from pelton.planner.errors import (
    InvalidDataError,
    InvalidInputException,
    NotImplementedException,
)
from pelton.planner.logical import coercion
from pelton.planner.logical.expressions import Literal
from pelton.planner.types import Family, Raw, SqlType, items, nested_types

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


class TypedValue:
    """A Python value that says which SQL type it has."""

    object: Any
    type: Any

    def _literal(self) -> Literal:
        raise NotImplementedError


def literal(value: object) -> Literal:
    """A Python value as a constant, typed as DuckDB types a parameter."""
    match value:
        case None:
            return Literal(None, types.NULL)
        case bool():
            return Literal(value, types.BOOLEAN)
        case int():
            return _integer(int(value))
        case float():
            return Literal(float(value), types.DOUBLE)
        case Decimal():
            return _decimal(value)
        case str():
            return _text(value)
        case bytes() | bytearray() | memoryview():
            return Literal(bytes(value), types.BLOB)
        case dt.datetime() if value != value:  # pandas.NaT
            return Literal(None, types.TIMESTAMP)
        case dt.datetime():
            return _moment(value)
        case dt.time(tzinfo=None):
            return Literal((dt.datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND, types.TIME)
        case dt.time():
            return _time_with_offset(value)
        case dt.date():
            return Literal((value - _EPOCH.date()).days, types.DATE)
        case dt.timedelta():
            microseconds = value.seconds * 10**6 + value.microseconds
            return Literal(types.pack_interval(0, value.days, microseconds), types.INTERVAL)
        case list() | tuple():
            return _list(list(map(literal, value)))
        case dict():
            return _dictionary(value)
    if type(value).__module__ == "numpy" and getattr(value, "ndim", 0) > 0:
        return _list(list(map(literal, cast("Any", value))))
    if "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
        return Literal(value.int - types.UUID_BIAS, types.UUID)
    if type(value).__name__ == "datetime64" and (moment := _numpy_nanoseconds(value)):
        return moment
    if type(plain := without_numpy(value)) is not type(value):
        return literal(plain)
    if isinstance(value, TypedValue):
        return value._literal()
    if type(value).__name__ == "NAType":  # pandas.NA
        return literal(None)
    raise NotImplementedException(f"A Python {type(value).__name__} is not supported as a SQL value")


def _moment(value: dt.datetime) -> Literal:
    """Convert a datetime to a constant. A pandas Timestamp may have nanoseconds."""
    offset = value.utcoffset()
    type = types.TIMESTAMP if offset is None else types.TIMESTAMPTZ
    shown = dt.datetime.combine(value.date(), value.time())
    microseconds = (shown - _EPOCH - (offset or dt.timedelta())) // _MICROSECOND
    if nanoseconds := getattr(value, "nanosecond", 0):
        return Literal(microseconds * 1000 + nanoseconds, types.IN_NANOSECONDS[type])
    return Literal(microseconds, type)


def _time_with_offset(value: dt.time) -> Literal:
    offset = value.utcoffset()
    if offset is None or offset.microseconds or abs(offset.total_seconds()) > types.MAX_OFFSET_SECONDS:
        raise InvalidDataError(
            f"The time {value} needs a fixed offset, in whole seconds and of less than 16 hours"
        )
    microseconds = (dt.datetime.combine(_EPOCH, value, None) - _EPOCH) // _MICROSECOND
    return Literal(types.pack_timetz(microseconds, int(offset.total_seconds())), types.TIMETZ)


def _numpy_nanoseconds(value: Any) -> Literal | None:
    """Convert a NumPy datetime if it has digits below a microsecond, and else return None."""
    ticks = value.item()
    has_digits = value.dtype == "M8[ns]" and ticks is not None and ticks % 1000
    return Literal(ticks, types.TIMESTAMP_NS) if has_digits else None


def without_numpy(value: Any) -> Any:
    """A NumPy scalar as Python's own, and anything else as it is."""
    if type(value).__module__ != "numpy" or getattr(value, "ndim", None) != 0:
        return value
    kind = value.dtype.kind
    if kind == "f":  # A long double would come out of item() as itself.
        return float(value)
    # Finer units than microseconds would come out of item() as bare integers.
    return (value.astype(f"{kind}8[us]") if kind in "mM" else value).item()


def python_value(raw: Raw, type: SqlType) -> object:
    """A raw value as DuckDB's client gives it. Raises OverflowError outside Python's years."""
    if isinstance(raw, bytes) and type.is_nested:
        return nested_python_value(raw, type, python_value)
    if not isinstance(raw, int):
        return raw.decode() if isinstance(raw, bytes) and type is types.BIT else raw
    if type in types.IN_MICROSECONDS:
        return python_value(raw // 1000, types.IN_MICROSECONDS[type])
    match type.family:
        case Family.DECIMAL:
            return Decimal(f"{raw}e-{type.scale}")
        case Family.DATE:
            return _EPOCH.date() + dt.timedelta(days=raw)
        case Family.TIMESTAMP:
            return _EPOCH + dt.timedelta(microseconds=raw * 10**6 // type.ticks_per_second)
        case Family.TIMESTAMPTZ:
            return _EPOCH.replace(tzinfo=dt.UTC) + dt.timedelta(microseconds=raw)
        case Family.TIME:
            moment = _EPOCH + dt.timedelta(microseconds=raw)
            return moment.time() if moment.date() == _EPOCH.date() else "24:00:00"
        case Family.TIMETZ:
            microseconds, offset = types.unpack_timetz(raw)
            time = python_value(microseconds, types.TIME)
            zone = dt.timezone(dt.timedelta(seconds=offset))
            return (
                time.replace(tzinfo=zone)
                if isinstance(time, dt.time)
                else f"{time}{dt.time(tzinfo=zone).isoformat()[8:].removesuffix(':00')}"
            )
        case Family.UHUGEINT:
            return raw + types.UUID_BIAS
        case Family.ENUM:
            return type.members[raw]
        case Family.UUID:
            import uuid

            return uuid.UUID(int=raw + types.UUID_BIAS)
        case Family.INTERVAL:
            months, days, microseconds = types.unpack_interval(raw)
            return dt.timedelta(days=months * types.DAYS_PER_MONTH + days, microseconds=microseconds)
        case _:
            return raw


def nested_python_value(raw: bytes, type: SqlType, convert: Callable[[Raw, SqlType], object]) -> object:
    """Convert a nested value to Python's, by `convert` for each of its parts."""
    parts = items.parts_of(raw, type)
    if type.family is Family.MAP:
        entries = [items.parts_of(cast("bytes", entry), entry_type) for entry, entry_type in parts]
        return python_map([(convert(*key), convert(*value)) for key, value in entries], type)
    return python_container([convert(*part) for part in parts], type)


def python_container(parts: list[Any], type: SqlType) -> object:
    """Return the Python value of a list, an array or a struct that has these parts."""
    if type.is_union:
        return parts[1 + parts[0]]
    if type.labels is not None:
        return dict(zip(type.labels, parts, strict=True))
    return parts if type.family is Family.LIST else tuple(parts)


def python_map(entries: list[tuple[Any, Any]], type: SqlType) -> object:
    """Return a map's Python value. Nested keys can't be hashed, so they come as a list beside the values."""
    if type.children[0].is_nested:
        return {"key": [key for key, _ in entries], "value": [value for _, value in entries]}
    return dict(entries)


def describe(raw: Raw, type: SqlType) -> str:
    """A raw value as a plan or an error message shows it.

    >>> describe(150, types.decimal(4, 2)), describe("it's", types.VARCHAR), describe(1, types.DATE)
    ('1.50', "'it''s'", '1970-01-02')
    """
    if raw is None:
        return "NULL"
    if isinstance(raw, bool):
        return str(raw).lower()
    if isinstance(raw, str):
        return "'" + printable(raw).replace("'", "''") + "'"
    if isinstance(raw, bytes) and type.is_nested:
        listed = ", ".join(describe(*part) for part in items.parts_of(raw, type))
        return f"({listed})" if type.family is Family.STRUCT else f"[{listed}]"
    if type is types.INTERVAL and isinstance(raw, int):
        return "{} months {} days {} microseconds".format(*types.unpack_interval(raw))
    if type in types.IN_MICROSECONDS and isinstance(raw, int) and raw % 1000:
        return spelled_to_nanoseconds(python_value(raw, type), raw % 1000)
    try:
        value = python_value(raw, type)
    except OverflowError:
        return f"{type}({raw!r})"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def spelled_to_nanoseconds(time: Any, nanoseconds: int) -> str:
    """A datetime or a time, with the three digits that Python has no room for.

    >>> spelled_to_nanoseconds(dt.time(1, tzinfo=dt.UTC), 7)
    '01:00:00.000000007+00:00'
    """
    whole, _, rest = time.isoformat(timespec="microseconds").replace("T", " ").partition(".")
    return f"{whole}.{rest[:6]}{nanoseconds:03}{rest[6:]}"


def printable(text: str) -> str:
    """Return `text` with its control characters spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _list(elements: list[Literal]) -> Literal:
    kinds = dict.fromkeys([types.NULL, *(element.type for element in elements)])
    common = coercion.common_type(map(coercion.Typing, kinds))
    if types.UHUGEINT in kinds and common and common.family is Family.INTEGER:
        common = types.UHUGEINT  # Only it holds the largest of them.
    converted = [_widened(element, common) if common else None for element in elements]
    if common is None or None in converted:
        listed = " and ".join(kind.name for kind in kinds if kind is not types.NULL)
        raise NotImplementedException(f"A Python list that mixes {listed} is not supported as a SQL value")
    raw = b"".join(items.item(element.value, common) for element in filter(None, converted))
    return Literal(raw, nested_types.list_of(common))


def _widened(value: Literal, target: SqlType) -> Literal | None:
    """A list's element, in the type that it shares with the others."""
    if value.type is target or not isinstance(value.value, bytes):
        if isinstance(value.value, int) and value.type.bounds and target is types.DOUBLE:
            return Literal(value.value / 10**value.type.scale, target)
        if isinstance(value.value, int) and value.type is types.UHUGEINT and target is types.DOUBLE:
            return Literal(float(value.value + types.UUID_BIAS), target)
        return coercion.converted(value, target)
    if value.type.family is not target.family or value.type.labels != target.labels:
        return None
    pairs = zip(items.parts_of(value.value, value.type), nested_types.part_types(target), strict=False)
    parts = [_widened(Literal(*part), type) for part, type in pairs]
    raw = b"".join(items.item(part.value, part.type) for part in filter(None, parts))
    return None if None in parts else Literal(raw, target)


def _dictionary(value: dict[Any, Any]) -> Literal:
    """Convert a dict to a struct, or to a map if it is empty or holds just the lists `key` and `value`."""
    keys, values = value.get("key", []), value.get("value", [])
    are_lists = isinstance(keys, list) and isinstance(values, list) and len(keys) == len(values)
    if are_lists and value.keys() in ({"key", "value"}, set()):
        if None in keys or len(set(map(repr, keys))) < len(keys):
            raise InvalidDataError("A map's keys must be unique, and can't be NULL")
        entries = _list([_struct(["key", "value"], pair) for pair in zip(keys, values, strict=True)])
        children = entries.type.children[0].children or (types.NULL, types.NULL)
        return Literal(entries.value, nested_types.map_of(*children))
    return _struct(list(map(str, value)), value.values())


def _struct(labels: list[str], values: Iterable[object]) -> Literal:
    fields = list(map(literal, values))
    raw = b"".join(items.item(field.value, field.type) for field in fields)
    return Literal(raw, nested_types.struct_of(labels, [field.type for field in fields]))


def _integer(value: int) -> Literal:
    for type in (types.INTEGER, types.BIGINT, types.HUGEINT):
        if type.bounds and type.bounds[0] <= value <= type.bounds[1]:
            return Literal(value, type)
    if 0 < value < 2 * types.UUID_BIAS:
        return Literal(value - types.UUID_BIAS, types.UHUGEINT)
    try:
        return Literal(float(value), types.DOUBLE)
    except OverflowError:
        raise InvalidDataError(
            f"An integer of {value.bit_length()} bits is too large for any SQL type"
        ) from None


def _decimal(value: Decimal) -> Literal:
    sign, digits, exponent = value.as_tuple()
    if isinstance(exponent, int):
        scale = max(-exponent, 0)
        precision = max(len(digits) + max(exponent, 0), scale)
        if precision <= types.MAX_DECIMAL_PRECISION:
            raw = int("".join(map(str, digits))) * 10 ** max(exponent, 0)
            return Literal(-raw if sign else raw, types.decimal(precision, scale))
    return Literal(float(value), types.DOUBLE)


def _text(value: str) -> Literal:
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputException(f"Text is not valid Unicode: {error}") from None
    return Literal(str.__str__(value), types.VARCHAR)
