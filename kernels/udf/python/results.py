"""What a user's function returns, as a raw value of its declared type.

A value of another kind is taken only if nothing is lost, as 2.0 for an int. But numbers are rounded to a
float's or a decimal's digits, as a cast would.
"""

import datetime as dt
import decimal
import math
import numbers
import struct
import uuid
from typing import Any

from pelton.kernels.udf.python.supervision import shown
from pelton.kernels.udf.translator.drivers import Slot
from pelton.planner import types
from pelton.planner.errors import Error, FunctionResultError
from pelton.planner.logical.values import literal, without_numpy
from pelton.planner.types import Family, Raw, SqlType
from pelton.planner.types.enums import codes_of
from pelton.planner.types.items import item
from pelton.planner.types.nested_types import part_types

_CLASSES: dict[Family, Any] = {
    Family.TEXT: str,
    Family.JSON: str,
    Family.BLOB: (bytes, bytearray, memoryview),
    Family.DATE: dt.date,
    Family.TIMESTAMP: dt.date,
    Family.TIMESTAMPTZ: dt.datetime,
    Family.TIME: dt.time,
    Family.TIMETZ: dt.time,
    Family.INTERVAL: dt.timedelta,
    Family.UUID: uuid.UUID,
}
_EXACT = decimal.Context(prec=2 * types.MAX_DECIMAL_PRECISION, rounding=decimal.ROUND_HALF_UP)


def raw_result(value: Any, slot: Slot, what: str) -> Raw:
    value = without_numpy(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas has its own.
        if slot.is_optional:
            return None
        raise FunctionResultError(
            f"{what} gave None for a {slot.type}. To allow NULL, declare a result `| None`"
        )
    try:
        return _raw(value, slot.type)
    except OverflowError:
        fault = f"which is out of range for {slot.type}"
    except (TypeError, ValueError, ArithmeticError, Error):
        fault = f"a {type(value).__name__} that can't be a {slot.type}"
    raise FunctionResultError(f"{what} gave {shown(value)}, {fault}")


def _raw(value: Any, type: SqlType) -> Raw:
    if type.is_union:  # A value doesn't say which member it is.
        raise TypeError
    if type is types.BIT:
        if not isinstance(value, str) or not value or value.strip("01"):
            raise ValueError
        return value.encode()
    if type.is_nested:
        return b"".join(map(_item, _parts(value, type), part_types(type)))
    if type.family is Family.ENUM:
        if value not in codes_of(type):
            raise ValueError
        return codes_of(type)[value]
    if type.family in _CLASSES:
        if not isinstance(value, _CLASSES[type.family]):
            raise TypeError
        return _time_or_text(value, type)
    if not isinstance(value, numbers.Real | decimal.Decimal):
        raise TypeError
    if type.family is Family.FLOAT:
        number = float(value)
        return float(struct.unpack("<f", struct.pack("<f", number))[0]) if type is types.FLOAT else number
    raw: Any = _scaled(value, type.scale) if type.family is Family.DECIMAL else math.trunc(value)
    if type.family is not Family.DECIMAL and (raw != value or (type is types.BOOLEAN and raw not in (0, 1))):
        raise ValueError
    if type.bounds and not type.bounds[0] <= raw <= type.bounds[1]:
        raise OverflowError
    if type is types.UHUGEINT:
        if not 0 <= raw < 2 * types.UUID_BIAS:
            raise OverflowError
        return int(raw) - types.UUID_BIAS
    return bool(raw) if type is types.BOOLEAN else int(raw)


def _item(value: Any, type: SqlType) -> bytes:
    return item(None if value is None else _raw(without_numpy(value), type), type)


def _parts(value: Any, type: SqlType) -> list[Any]:
    """What each item of a nested value is made from."""
    if type.labels is not None and isinstance(value, dict):
        if not value.keys() <= set(type.labels):
            raise ValueError
        return [value.get(label) for label in type.labels]
    if type.family is Family.MAP:
        entries = dict(value)
        if None in entries:
            raise ValueError
        return list(entries.items())
    if not isinstance(value, list | tuple) and getattr(value, "ndim", 0) < 1:
        raise TypeError
    if type.family is not Family.LIST and len(value) != (type.size or len(type.children)):
        raise ValueError
    return list(value)


def _scaled(value: Any, scale: int) -> int:
    exact = decimal.Decimal(repr(value) if isinstance(value, float) else value)
    if exact.is_finite() and exact and exact.adjusted() >= types.MAX_DECIMAL_PRECISION:
        raise OverflowError
    return int(exact.quantize(decimal.Decimal(f"1e-{scale}"), context=_EXACT).scaleb(scale, _EXACT))


def _time_or_text(value: Any, type: SqlType) -> Raw:
    if type.family is Family.TIMESTAMP or type is types.DATE:
        value = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
    given = literal(value)
    if (given.type is types.TIMETZ) != (type is types.TIMETZ):
        raise ValueError
    if not given.type.ticks_per_second:
        return given.value
    if (given.type.family is Family.TIMESTAMPTZ) != (type.family is Family.TIMESTAMPTZ):
        raise ValueError
    assert isinstance(given.value, int)
    per_second, seconds = (1, 86_400) if type is types.DATE else (type.ticks_per_second, 1)
    ticks, rest = divmod(given.value * per_second, given.type.ticks_per_second * seconds)
    if abs(ticks) > types.BIGINT_MAX:
        raise OverflowError
    if rest:
        raise ValueError
    return ticks
