"""SQL values into a routine and out of it. A text passes as its address and size, and all else as itself."""

import datetime as dt
import math
import operator
from collections.abc import Sequence
from types import NoneType

import numpy as np

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.drivers import Slot
from pelton.kernels.udf.translator.semantics.numbers import is_within, real
from pelton.kernels.udf.translator.semantics.numpy_scalars import plain
from pelton.kernels.udf.translator.semantics.rules import INTEGERS, NUMBERS, applied, computed, lifted
from pelton.kernels.udf.translator.semantics.texts import text_at
from pelton.kernels.udf.translator.semantics.times import moment_at
from pelton.kernels.udf.translator.values import Abstract, UnsupportedError, Value
from pelton.kernels.udf.wording import with_article
from pelton.planner import types
from pelton.planner.types import SqlType

_CLASSES: dict[SqlType, type] = {
    types.BOOLEAN: bool,
    **{type: int for type in types.INTEGERS if type not in (types.HUGEINT, types.UBIGINT)},
    **dict.fromkeys(types.FLOATS, float),
    types.VARCHAR: str,
    types.BLOB: bytes,
    types.DATE: dt.date,
    types.TIMESTAMP: dt.datetime,
}
_BLANKS: dict[str, Operand] = {r.INTEGER: 0, r.FLOAT: 0.0, r.BOOLEAN: False}
_KINDS = {bool: r.BOOLEAN, float: r.FLOAT, str: 2 * r.INTEGER, bytes: 2 * r.INTEGER}


def kinds_of(type: SqlType) -> str:
    """The kinds of a value's registers. A nested one comes as its columns and its row, and goes as bytes."""
    if type.is_nested and not type.is_union:
        return 2 * r.INTEGER
    if type not in _CLASSES:
        raise UnsupportedError(f"a parameter or a result of the type {type}")
    return _KINDS.get(_CLASSES[type], r.INTEGER)


def incoming(builder: Builder, type: SqlType, registers: Sequence[str]) -> Value:
    kind = _CLASSES[type]
    if type.is_text:
        return text_at(builder, kind, *registers)
    return Value(kind, *registers) if kind in NUMBERS else moment_at(builder, kind, *registers)


def outgoing(builder: Builder, slot: Slot, value: Abstract) -> list[Operand]:
    """A result's registers, and then its validity if it is optional. A nested one is in its byte form."""
    if value.type is NoneType and slot.allows_none:
        return [*(_BLANKS[kind] for kind in kinds_of(slot.type)), False]
    held = lifted(builder, value).operands[:2] if slot.type.is_nested else converted(builder, slot, value)
    return [*held, *[True] * slot.is_optional]


def misfit(value: Abstract, type: SqlType) -> UnsupportedError:
    return UnsupportedError(f"returning {with_article(value.type)} where {type} is declared")


def converted(builder: Builder, slot: Slot, value: Abstract) -> list[Operand]:
    """Convert a result to its SQL type. Only plain conversions compile: Python decides on any other."""
    kinds_of(slot.type)
    type, kind, value = slot.type, _CLASSES[slot.type], plain(value)
    if slot.casting and value.type is float:
        if kind is int:
            value = applied(builder, round, value)
        else:  # NaN is NULL, as Python will find.
            builder.guard(computed(builder, operator.eq, value, value))
    if kind is float and value.type in NUMBERS:
        if type is types.FLOAT:
            value = applied(builder, np.float32, Value(float, real(builder, value)))
            builder.guard(computed(builder, math.isfinite, value))
        return [real(builder, value)]
    if kind in INTEGERS and value.type in NUMBERS and value.type not in (kind, bool):
        value, given = applied(builder, kind, value), value
        builder.guard(computed(builder, operator.eq, value, given))
    if kind is int and value.type in INTEGERS:
        number = computed(builder, int, value)
        if type is not types.BIGINT and type.bounds:
            builder.guard(builder.call(is_within, number, *type.bounds))
        return [number]
    if value.type is not kind:
        raise misfit(value, type)
    return list(lifted(builder, value).operands[:2])
