"""A Python value as a raw value of a type that isn't nested, where nothing but a number's digits is lost."""

import datetime as dt
import decimal
import math
import numbers
import struct
from typing import Any

from pelton.kernels.udf.python import misfits
from pelton.planner import types
from pelton.planner.errors import Error
from pelton.planner.logical.values import literal
from pelton.planner.types import Family, Raw, SqlType
from pelton.planner.types.enums import codes_of

_ALSO_TAKEN: dict[Family, Any] = {Family.BLOB: (bytearray, memoryview), Family.TIMESTAMP: dt.date}
_EXACT = decimal.Context(prec=2 * types.MAX_DECIMAL_PRECISION, rounding=decimal.ROUND_HALF_UP)


def exact_raw(value: Any, type: SqlType) -> Raw:
    kind = misfits.class_of(type)
    is_number = issubclass(kind, numbers.Number)
    taken = (numbers.Real, decimal.Decimal) if is_number else (kind, _ALSO_TAKEN.get(type.family, ()))
    if type.is_nested or not isinstance(value, taken):
        raise misfits.wrong_class(value, type)
    try:
        return _number(value, type) if is_number else _other(value, type)
    except OverflowError:
        raise misfits.out_of_range(value, type) from None


def _number(value: Any, type: SqlType) -> Raw:
    if type.family is Family.FLOAT:
        number = float(value)
        return float(struct.unpack("<f", struct.pack("<f", number))[0]) if type is types.FLOAT else number
    if isinstance(value, float | decimal.Decimal) and not decimal.Decimal(value).is_finite():
        raise misfits.MisfitError(value, f"but {type} has only finite numbers", "Declare float instead")
    raw: Any = _scaled(value, type.scale) if type.family is Family.DECIMAL else math.trunc(value)
    if type is types.BOOLEAN:
        if value not in (0, 1):
            raise misfits.wrong_class(value, type)
        return bool(raw)
    if type.family is not Family.DECIMAL and raw != value:
        raise misfits.MisfitError(value, f"but {type} has only whole numbers", "Round it, or declare float")
    low, high = (0, 2 * types.UUID_BIAS - 1) if type is types.UHUGEINT else type.bounds or (raw, raw)
    if not low <= raw <= high:
        raise OverflowError
    return int(raw) - types.UUID_BIAS * (type is types.UHUGEINT)


def _scaled(value: Any, scale: int) -> int:
    is_plain = isinstance(value, int | decimal.Decimal)
    exact = decimal.Decimal(value if is_plain else repr(float(value)))
    if exact and exact.adjusted() >= types.MAX_DECIMAL_PRECISION:
        raise OverflowError
    return int(exact.quantize(decimal.Decimal(f"1e-{scale}"), context=_EXACT).scaleb(scale, _EXACT))


def _other(value: Any, type: SqlType) -> Raw:
    if type is types.BIT:
        if not value or value.strip("01"):
            raise misfits.MisfitError(value, "which is no BIT", "Give a str of the digits 0 and 1")
        return str.encode(value)
    if type.family is Family.ENUM:
        if value not in codes_of(type):
            raise misfits.MisfitError(value, f"which is not in {type}", "Give a member, or declare str")
        return codes_of(type)[value]
    is_moment = type.family is Family.TIMESTAMP or type is types.DATE
    is_day = is_moment and not isinstance(value, dt.datetime)
    try:
        given = literal(dt.datetime.combine(value, dt.time()) if is_day else value)
    except Error:
        raise misfits.not_cast(value, type) from None
    zoned = (Family.TIMETZ, Family.TIMESTAMPTZ)
    if (given.type.family in zoned) != (type.family in zoned):
        raise misfits.wrong_zone(value, type)
    if not given.type.ticks_per_second:
        return given.value
    assert isinstance(given.value, int)
    per_second, seconds = (1, 86_400) if type is types.DATE else (type.ticks_per_second, 1)
    ticks, rest = divmod(given.value * per_second, given.type.ticks_per_second * seconds)
    if abs(ticks) > types.BIGINT_MAX:
        raise OverflowError
    if rest:
        remedy = "Call its date(), or declare datetime" if type is types.DATE else "Declare a finer type"
        raise misfits.MisfitError(value, f"of which {type} would lose a part", remedy)
    return ticks
