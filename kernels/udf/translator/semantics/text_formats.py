"""One value as text: `str`, `repr`, `ascii`, and `format` with Python's mini-language.

A format is a constant, but for integers that give its width or its precision.
"""

import operator
import os
import re
from collections.abc import Sequence
from types import NoneType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.functions.scalar.casts.shortest import powers_of_ten
from pelton.kernels.udf.runtime.texts import building, long_floats, numerals, quoting, reading
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within, real
from pelton.kernels.udf.translator.semantics.numpy_scalars import plain
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    NUMBERS,
    Outcome,
    applied,
    constant,
    lifted,
    operand,
    rule,
)
from pelton.kernels.udf.translator.semantics.text_edits import padded
from pelton.kernels.udf.translator.semantics.texts import TEXTS, concatenated, spans, stored, text_at, total
from pelton.kernels.udf.translator.values import Abstract, Known, RaisesError, UnsupportedError, Value

MOST_COLUMNS = 10**8
# Stands in a format for an integer that isn't known yet. No valid text has this character.
_HOLE = "\ud800"
_SPEC = re.compile(
    rf"(?:(?P<fill>[^{_HOLE}])?(?P<side>[<>=^]))?(?P<plus>[-+ ])?(?P<z>z)?(?P<full>#)?(?P<zero>0)?"
    rf"(?P<width>[0-9]{{1,8}}|{_HOLE})?(?P<separator>[,_])?(?:\.(?P<precision>[0-9]{{1,8}}|{_HOLE}))?"
    r"(?P<style>[bdeEfFgGosxX%])?"
)
_SIDES = {"<": building.LEFT, ">": building.RIGHT, "^": building.CENTER_AS_FORMAT, "=": building.AFTER_SIGN}
_BITS = {"b": 1, "o": 3, "x": 4}
_BASES: dict[Any, str] = {bin: "b", oct: "o", hex: "x"}
_DEFAULT_PRECISION = 6


class Spec(NamedTuple):
    """A format. `precision` is an integer's least number of digits, as `%` has it."""

    style: str = ""
    width: Operand = 0
    precision: Operand | None = None
    fill: str = " "
    side: int | None = None
    plus: str = ""
    separator: str = ""
    is_full: bool = False
    has_signed_zero: bool = True


class _Origin(NamedTuple):
    """A text with a hole for each of some integers."""

    text: str
    numbers: list[Operand]


# What texts were made of, if it was only constants and integers. They may yet be used as formats.
_origins: WeakKeyDictionary[Abstract, _Origin] = WeakKeyDictionary()


def _origin(text: Abstract) -> _Origin | None:
    return _Origin(text.value, []) if isinstance(text, Known) else _origins.get(text)


def put_together(builder: Builder, texts: Sequence[Abstract]) -> Abstract:
    """The `str` that some make in a row, remembered in case it is a format."""
    whole = concatenated(builder, str, texts)
    origins = [origin for text in texts if (origin := _origin(text))]
    if len(origins) == len(texts) and not isinstance(whole, Known):
        parts, numbers = zip(*origins, strict=True)
        _origins[whole] = _Origin("".join(parts), [number for each in numbers for number in each])
    return whole


def _parsed(builder: Builder, kind: type, spec: Abstract) -> Spec:
    text, numbers = _origin(spec) or constant(spec, "a format")
    if not (found := _SPEC.fullmatch(text)) or text.count(_HOLE) != len(numbers):
        raise UnsupportedError("this kind of format")
    for number in numbers:
        builder.guard(builder.call(is_within, number, 0, MOST_COLUMNS))
    try:
        format(kind(), re.sub(f"(?<=[0-9])[0-9]+|{_HOLE}", "1", text))
    except ValueError:
        raise RaisesError(ValueError) from None
    holes = iter(numbers)
    width, precision = (
        None if part is None else next(holes) if part == _HOLE else int(part)
        for part in found.group("width", "precision")
    )
    return Spec(
        found["style"] or "",
        width or 0,
        precision,
        fill=found["fill"] or found["zero"] or " ",
        side=_SIDES.get(found["side"] or ("=" if found["zero"] and kind is not str else "")),
        plus=(found["plus"] or "").strip("-"),
        separator=found["separator"] or "",
        is_full=bool(found["full"]),
        has_signed_zero=not found["z"],
    )


def formatted_text(builder: Builder, text: Abstract, spec: Spec) -> Abstract:
    if spec.precision is not None:
        text = Value(str, *builder.call_all(reading.part, *lifted(builder, text).operands, 0, spec.precision))
    side = building.LEFT if spec.side is None else spec.side
    return padded(builder, text, spec.width, Known(spec.fill), side) if spec.width else text


def _in_ascii(builder: Builder, build: Any, *operands: Operand) -> Value:
    start, size = builder.checked_all(build, *operands)
    return Value(str, start, size, size)


def _digits(builder: Builder, number: Abstract, spec: Spec) -> Abstract:
    style, plus, precision = spec.style.lower(), ord(spec.plus or "\0"), spec.precision
    if number.type is not float and style in ("", "d", *_BITS):
        held = integer(builder, number), precision or 1, plus
        if style in _BITS:
            return _in_ascii(builder, numerals.in_base, *held, _BITS[style], ord(style) * spec.is_full)
        return _in_ascii(builder, numerals.in_decimal, *held)
    if style == "%":
        hundredfold = Value(float, builder.apply(operator.mul, r.FLOAT, real(builder, number), 100.0))
        return concatenated(
            builder, str, [_digits(builder, hundredfold, spec._replace(style="f")), Known("%")]
        )
    signed = real(builder, number), plus, spec.has_signed_zero
    if not style and precision is None:
        if spec.is_full:
            raise UnsupportedError("this kind of format")
        powers = stored(builder, vars(powers_of_ten())["value"])
        return _in_ascii(builder, numerals.shortest, *signed, powers)
    precision = _DEFAULT_PRECISION if precision is None else precision
    if style == "f" and isinstance(precision, int) and precision <= numerals.MOST_FIXED_PLACES:
        return _in_ascii(builder, numerals.fixed, *signed, precision, spec.is_full)
    number_of_style = long_floats.STYLES.index(style)
    return _in_ascii(builder, long_floats.in_style, *signed, precision, spec.is_full, number_of_style)


def formatted_number(builder: Builder, number: Abstract, spec: Spec) -> Abstract:
    text, is_in_base = _digits(builder, number, spec), spec.style.lower() in _BITS
    if spec.style.isupper():
        text = applied(builder, str.upper, text)
    sign = builder.call(building.sign_size, *spans(builder, text), True)
    head, is_after_sign = (
        total(builder, [sign, 2 * (is_in_base and spec.is_full)]),
        spec.side == building.AFTER_SIGN,
    )
    if spec.separator:
        groups = (
            ord(spec.separator),
            4 if is_in_base else 3,
            spec.width if is_after_sign and spec.fill == "0" else 0,
        )
        text = _in_ascii(builder, numerals.grouped, *spans(builder, text), head, *groups)
    if not spec.width:
        return text
    side = building.RIGHT if spec.side is None else spec.side
    return padded(builder, text, spec.width, Known(spec.fill), side, head if is_after_sign else 0)


@rule(str, str)
@rule(os.fspath, TEXTS)
def _itself(builder: Builder, text: Abstract) -> Outcome:
    return text


@rule([repr, ascii], TEXTS)
@rule([str], bytes)
def _quoted(builder: Builder, function: Any, text: Abstract) -> Outcome:
    span = builder.checked_all(quoting.quoted, *spans(builder, text), text.type is str, function is ascii)
    return text_at(builder, str, *span)


@rule([str, repr, ascii], bool)
def _truth(builder: Builder, function: Any, truth: Abstract) -> Outcome:
    pairs = zip(*(lifted(builder, Known(str(each))).operands for each in (True, False)), strict=True)
    return Value(str, *(builder.apply(choose, r.INTEGER, operand(builder, truth), *pair) for pair in pairs))


@rule([str, repr, ascii], (int, float))
def _number(builder: Builder, function: Any, number: Abstract) -> Outcome:
    text = _digits(builder, number, Spec())
    if number.type is int:
        _origins[text] = _Origin(_HOLE, [operand(builder, number)])
    return text


@rule(_BASES, INTEGERS)
def _in_base(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return _digits(builder, number, Spec(_BASES[function], is_full=True))


@rule(str, ANY)
def _numpy_scalar(builder: Builder, number: Abstract) -> Outcome:
    is_alike = plain(number) is not number and number.type is not np.float32
    return applied(builder, str, plain(number)) if is_alike else None


@rule(format, ANY)
@rule(format, ANY, str)
def _format(builder: Builder, value: Abstract, *given: Abstract) -> Outcome:
    own = plain(value)
    if own.type not in (*TEXTS, *NUMBERS, NoneType):
        return None
    if not given or (isinstance(given[0], Known) and not given[0].value):
        return applied(builder, str, value)
    if own.type is str:
        return formatted_text(builder, own, _parsed(builder, str, given[0]))
    if own.type not in NUMBERS:
        raise RaisesError(TypeError)
    return (
        None
        if value.type is np.bool_
        else formatted_number(builder, own, _parsed(builder, own.type, given[0]))
    )
