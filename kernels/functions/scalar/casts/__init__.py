"""Chooses the bodies for a cast."""

from collections.abc import Callable

from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.blobs import convert_blob
from pelton.kernels.functions.scalar.casts.format_numbers import format_number
from pelton.kernels.functions.scalar.casts.format_times import format_time
from pelton.kernels.functions.scalar.casts.numbers import convert_number
from pelton.kernels.functions.scalar.casts.parse_intervals import parse_interval
from pelton.kernels.functions.scalar.casts.parse_numbers import parse_number
from pelton.kernels.functions.scalar.casts.parse_times import parse_time
from pelton.kernels.functions.scalar.casts.times import convert_time
from pelton.kernels.functions.scalar.casts.uuids import convert_uuid
from pelton.kernels.functions.scalar.casts.zoned import convert_zoned
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import Family, SqlType

Conversion = Callable[[Expr, SqlType, bool], Expr]

_NUMBERS = (Family.BOOLEAN, Family.INTEGER, Family.DECIMAL, Family.FLOAT)
_MOMENTS = (Family.DATE, Family.TIMESTAMP)
_TEXT = (Family.TEXT,)
_CONVERSIONS: dict[tuple[Family, Family], Conversion] = {
    (source, target): conversion
    for sources, targets, conversion in (
        (_NUMBERS, _NUMBERS, convert_number),
        (_NUMBERS, _TEXT, format_number),
        (_TEXT, _NUMBERS, parse_number),
        (_MOMENTS, _MOMENTS, convert_time),
        ((Family.TIMESTAMP, Family.TIME), (Family.TIME,), convert_time),
        ((Family.TIMESTAMPTZ,), (Family.TIMESTAMPTZ,), convert_time),
        ((*_MOMENTS, Family.TIME, Family.INTERVAL), _TEXT, format_time),
        (_TEXT, (*_MOMENTS, Family.TIME), parse_time),
        ((*_MOMENTS, *_TEXT), (Family.TIMESTAMPTZ,), convert_zoned),
        ((Family.TIMESTAMPTZ,), (*_MOMENTS, *_TEXT), convert_zoned),
        ((Family.BLOB, *_TEXT), (Family.UUID,), convert_uuid),
        ((Family.UUID,), (Family.BLOB, *_TEXT), convert_uuid),
        (_TEXT, (Family.INTERVAL,), parse_interval),
        (_TEXT, (Family.BLOB,), convert_blob),
        ((Family.BLOB,), _TEXT, convert_blob),
    )
    for source in sources
    for target in targets
}


def cast_expression(operand: Expr, target: SqlType, *, lenient: bool) -> Expr:
    """`operand`, which is neither NULL nor of the type `target`, converted by calls and other casts."""
    families = operand.type.family, target.family
    if families in _CONVERSIONS:
        return _CONVERSIONS[families](operand, target, lenient)
    if Family.UNSUPPORTED in families:
        raise NotImplementedException(f"A cast from {operand.type} to {target} is not supported")
    blank = Literal(b"" if target.is_text else 0, target)
    return call(_refuse, [operand, blank], target, lenient=lenient)


@native(fails="Could not convert {0}: there is no cast from its type to {type}")
def _refuse(value: object, blank: object) -> tuple[object, bool]:
    """Fail for any value: as in DuckDB, only a NULL gets across between unrelated types."""
    return blank, False
