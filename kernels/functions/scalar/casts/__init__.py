"""Chooses the bodies for a cast."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name

from pelton.kernels.declarations.scalar import call, native
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import Family, SqlType

Conversion = Callable[[Expr, SqlType, bool], Expr]

_NUMBERS = (Family.BOOLEAN, Family.INTEGER, Family.DECIMAL, Family.FLOAT)
_MOMENTS = (Family.DATE, Family.TIMESTAMP)
_TEXT = (Family.TEXT,)
# A conversion's module is imported when a query first needs it.
_CONVERSIONS = {
    (source, target): conversion
    for sources, targets, conversion in (
        (_NUMBERS, _NUMBERS, "numbers:convert_number"),
        (_NUMBERS, _TEXT, "format_numbers:format_number"),
        (_TEXT, _NUMBERS, "parse_numbers:parse_number"),
        (_MOMENTS, _MOMENTS, "times:convert_time"),
        ((Family.TIMESTAMP, Family.TIME), (Family.TIME,), "times:convert_time"),
        ((Family.TIMESTAMPTZ,), (Family.TIMESTAMPTZ,), "times:convert_time"),
        ((*_MOMENTS, Family.TIME, Family.INTERVAL), _TEXT, "format_times:format_time"),
        (_TEXT, (*_MOMENTS, Family.TIME), "parse_times:parse_time"),
        ((*_MOMENTS, *_TEXT), (Family.TIMESTAMPTZ,), "zoned:convert_zoned"),
        ((Family.TIMESTAMPTZ,), (*_MOMENTS, *_TEXT), "zoned:convert_zoned"),
        ((Family.BLOB, *_TEXT), (Family.UUID,), "uuids:convert_uuid"),
        ((Family.UUID,), (Family.BLOB, *_TEXT), "uuids:convert_uuid"),
        (_TEXT, (Family.INTERVAL,), "parse_intervals:parse_interval"),
        (_TEXT, (Family.BLOB,), "blobs:convert_blob"),
        ((Family.BLOB,), _TEXT, "blobs:convert_blob"),
    )
    for source in sources
    for target in targets
}


def cast_expression(operand: Expr, target: SqlType, *, lenient: bool) -> Expr:
    """`operand`, which is neither NULL nor of the type `target`, converted by calls and other casts."""
    families = operand.type.family, target.family
    if families in _CONVERSIONS:
        return _conversion(_CONVERSIONS[families])(operand, target, lenient)
    if Family.UNSUPPORTED in families:
        raise NotImplementedException(f"A cast from {operand.type} to {target} is not supported")
    blank = Literal(b"" if target.is_text else 0, target)
    return call(_refuse, [operand, blank], target, lenient=lenient)


@cache
def _conversion(name: str) -> Conversion:
    found: Conversion = resolve_name(f"{__name__}.{name}")
    return found


@native(fails="Could not convert {0}: there is no cast from its type to {type}")
def _refuse(value: object, blank: object) -> tuple[object, bool]:
    """Fail for any value: as in DuckDB, only a NULL gets across between unrelated types."""
    return blank, False
