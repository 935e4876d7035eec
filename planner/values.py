"""Conversions between Python values and the raw values that Literals and columns hold."""

import datetime as dt
import sys
from decimal import Decimal
from typing import Any

from pelton.planner import types
from pelton.planner.errors import DataError, NotSupportedError, ProgrammingError
from pelton.planner.expressions import Literal
from pelton.planner.types import Family, Raw, SqlType

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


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
        case dt.datetime(tzinfo=None):
            return Literal((value - _EPOCH) // _MICROSECOND, types.TIMESTAMP)
        case dt.datetime():
            return Literal((value - _EPOCH.replace(tzinfo=dt.UTC)) // _MICROSECOND, types.TIMESTAMPTZ)
        case dt.time(tzinfo=None):
            return Literal((dt.datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND, types.TIME)
        case dt.time():
            raise NotSupportedError("A time with a time zone (TIMETZ) is not supported")
        case dt.date():
            return Literal((value - _EPOCH.date()).days, types.DATE)
        case dt.timedelta():
            microseconds = value.seconds * 10**6 + value.microseconds
            return Literal(types.pack_interval(0, value.days, microseconds), types.INTERVAL)
    if "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
        return Literal(value.int - types.UUID_BIAS, types.UUID)
    if type(plain := without_numpy(value)) is not type(value):
        return literal(plain)
    raise NotSupportedError(f"A Python {type(value).__name__} is not supported as a SQL value")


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
    if not isinstance(raw, int):
        return raw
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
        case Family.UUID:
            import uuid

            return uuid.UUID(int=raw + types.UUID_BIAS)
        case Family.INTERVAL:
            months, days, microseconds = types.unpack_interval(raw)
            return dt.timedelta(days=months * types.DAYS_PER_MONTH + days, microseconds=microseconds)
        case _:
            return raw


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
    if type is types.INTERVAL and isinstance(raw, int):
        return "{} months {} days {} microseconds".format(*types.unpack_interval(raw))
    try:
        value = python_value(raw, type)
    except OverflowError:
        return f"{type}({raw!r})"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def printable(text: str) -> str:
    """`text` with its control characters spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _integer(value: int) -> Literal:
    for type in (types.INTEGER, types.BIGINT, types.HUGEINT):
        if type.bounds and type.bounds[0] <= value <= type.bounds[1]:
            return Literal(value, type)
    try:
        return Literal(float(value), types.DOUBLE)
    except OverflowError:
        raise DataError(f"An integer of {value.bit_length()} bits is too large for any SQL type") from None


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
        raise ProgrammingError(f"Text is not valid Unicode: {error}") from None
    return Literal(str.__str__(value), types.VARCHAR)
