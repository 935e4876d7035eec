"""NumPy's scalars, and its functions of them. NumPy itself is asked for the type of each result.

A register holds the value as Python's nearest type would. Where NumPy would wrap or warn, this gives up.
"""

import math
import operator
import warnings
from typing import Any

import numpy as np

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import choose, single
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.maths import OF_ONE_FLOAT
from pelton.kernels.udf.translator.semantics.numbers import is_within, real
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    LIFTERS,
    NUMBERS,
    Outcome,
    applied,
    computed,
    delegated,
    give_up,
    has_rules,
    operand,
    outcome,
    rule,
)
from pelton.kernels.udf.translator.values import Abstract, Known, Value

_PLAIN: dict[type, type] = {
    np.bool_: bool,
    **dict.fromkeys((np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32), int),
    **dict.fromkeys((np.float32, np.float64), float),
}
_SCALARS = (*NUMBERS, *_PLAIN)
_NUMPY_NUMBERS = tuple(kind for kind in _PLAIN if kind is not np.bool_)
_TO_WHOLE = [math.floor, math.ceil]
_OF_MATH = [
    function
    for function in vars(math).values()
    if has_rules(function) and function not in (math.trunc, *_TO_WHOLE)
]
_BITWISE = (operator.and_, operator.or_, operator.xor)
_EXACT_AS_SINGLES = (operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, abs, math.sqrt)
_BINARY = [
    *COMPARISONS.values(),
    *_BITWISE,
    *(
        getattr(operator, name)
        for name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift"]
    ),
]
_OF_ONE: dict[Any, Any] = {
    **{getattr(np, name): getattr(math, name) for name in OF_ONE_FLOAT.split() if hasattr(np, name)},
    **{
        getattr(np, name): getattr(math, name)
        for name in ["radians", "degrees", "fabs", "isnan", "isinf", "isfinite"]
    },
    np.arcsin: math.asin,
    np.arccos: math.acos,
    np.arctan: math.atan,
    np.absolute: abs,
    np.deg2rad: math.radians,
    np.rad2deg: math.degrees,
}
_OF_TWO: dict[Any, Any] = {
    np.arctan2: math.atan2,
    np.power: operator.pow,
    np.hypot: math.hypot,
    np.mod: operator.mod,
}
_ROUNDINGS = [np.floor, np.ceil, np.trunc, np.rint]
_CHOOSERS = {np.minimum: operator.lt, np.maximum: operator.gt}

LIFTERS.update(dict.fromkeys(_PLAIN, lambda builder, number: [number.item()]))


def plain(value: Abstract) -> Abstract:
    if value.type not in _PLAIN:
        return value
    if isinstance(value, Known):
        return Known(value.value.item())
    return Value(_PLAIN[value.type], *vars(value)["operands"])


def _result_type(function: Any, *values: Abstract) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return type(function(*(value.type(1) for value in values)))
    except TypeError:
        return None


@helper
def _rounded_to_single(number: float) -> float:
    return float(single(number))


def _as(builder: Builder, kind: type, value: Abstract) -> Abstract:
    """`value` as a plain number that is one of `kind`'s."""
    value = plain(value)
    if kind is np.float32:
        if value.type is int:  # NumPy would round it once, and this would twice.
            builder.guard(builder.call(is_within, operand(builder, value), -(1 << 53), 1 << 53))
        return Value(float, builder.call(_rounded_to_single, real(builder, value)))
    value = applied(builder, _PLAIN[kind], value)
    if _PLAIN[kind] is int and kind is not np.int64:
        bounds: Any = np.iinfo(kind)
        builder.guard(builder.call(is_within, operand(builder, value), bounds.min, bounds.max))
    return value


def _tagged(builder: Builder, kind: type, value: Abstract) -> Value:
    return Value(kind, operand(builder, _as(builder, kind, value)))


@rule([*_BINARY, *_OF_TWO], _SCALARS, _SCALARS)
@rule([operator.neg, operator.pos, operator.invert, abs, *_OF_ONE], _SCALARS)
def _compute(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    kind, meaning = _result_type(function, *values), _OF_ONE.get(function) or _OF_TWO.get(function, function)
    if meaning in (math.isnan, math.isinf, math.isfinite):
        return _tagged(builder, kind, applied(builder, meaning, plain(values[0])))
    is_test = meaning in COMPARISONS.values()
    common = _result_type(operator.mul, *values) if is_test else kind
    if kind not in _PLAIN or common not in _PLAIN:
        return None
    if not is_test and common is np.float32 and meaning not in _EXACT_AS_SINGLES:
        return None
    if not is_test and common is np.bool_ and meaning not in _BITWISE:
        if meaning is operator.invert:
            return _tagged(builder, kind, applied(builder, operator.not_, *values))
        return None
    if meaning is operator.pow and _PLAIN[common] is int:
        meaning = prelude.whole_power
    return _tagged(
        builder, kind, applied(builder, meaning, *(_as(builder, common, value) for value in values))
    )


@rule(_ROUNDINGS, (float, np.float32, np.float64))
def _round(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return Value(
        _result_type(function, number), builder.c_math(function.__name__, real(builder, plain(number)))
    )


@rule([round, np.round], np.float64, int)
@rule([np.round], float, int)
def _round_to_digits(builder: Builder, function: Any, number: Abstract, digits: Abstract) -> Outcome:
    """Round as NumPy does: it scales, rounds and scales back, where Python goes by the exact value."""
    builder.guard(builder.call(is_within, operand(builder, digits), 0, 15))
    scale = applied(builder, prelude.whole_power, Known(10), digits)
    whole = applied(builder, np.rint, applied(builder, operator.mul, plain(number), scale))
    builder.guard(computed(builder, operator.not_, applied(builder, math.isinf, whole)))
    return applied(builder, operator.truediv, whole, scale)


@rule(np.round, (float, np.float64))
def _round_to_whole(builder: Builder, number: Abstract) -> Outcome:
    return applied(builder, np.rint, number)


@rule([np.square, np.sign], (int, float, np.int64, np.float64))
def _square_or_sign(builder: Builder, function: Any, number: Abstract) -> Outcome:
    kind, number = _result_type(function, number), plain(number)
    if function is np.square:
        return _tagged(builder, kind, applied(builder, operator.mul, number, number))
    builder.guard(computed(builder, operator.eq, number, number))
    sides = (applied(builder, compare, number, Known(0)) for compare in (operator.gt, operator.lt))
    return _tagged(builder, kind, applied(builder, operator.sub, *sides))


@rule(_TO_WHOLE, _NUMPY_NUMBERS)
def _to_whole(builder: Builder, function: Any, number: Abstract) -> Outcome:
    """Compute `floor` or `ceil`, for which Python takes even NumPy's integers through a float."""
    return applied(builder, function, applied(builder, float, number))


@helper
def _chosen(takes_first: bool, first: float, second: float) -> tuple[float, bool]:
    """Choose a minimum or maximum. Which of two zeros NumPy takes depends on the CPU, so that gives up."""
    is_clear = first != second or first != 0 or math.copysign(1, first) == math.copysign(1, second)
    return first if takes_first or first != first else second, is_clear


@rule(_CHOOSERS, _SCALARS, _SCALARS)
def _choose(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    kind = _result_type(function, *values)
    if kind not in _PLAIN:
        return None
    first, second = (_as(builder, kind, value) for value in values)
    held = [computed(builder, _CHOOSERS[function], first, second)]
    held += [operand(builder, first), operand(builder, second)]
    if _PLAIN[kind] is float:
        return Value(kind, builder.checked(_chosen, *held))
    return Value(kind, builder.apply(choose, r.kind_of(held[1]), *held))


@rule(np.clip, _SCALARS, _SCALARS, _SCALARS)
def _clip(builder: Builder, number: Abstract, least: Abstract, greatest: Abstract) -> Outcome:
    if not all(value.type in (int, float, np.int64, np.float64) for value in (number, least, greatest)):
        return None
    return applied(builder, np.minimum, applied(builder, np.maximum, number, least), greatest)


@rule(list(_PLAIN), _SCALARS)
def _convert(builder: Builder, kind: Any, number: Abstract) -> Outcome:
    return _tagged(builder, kind, number)


def _search_sorted(edges: Any, value: Any, side: str = "left") -> Any:
    if value != value or side not in ("left", "right"):
        give_up()
    return np.int64(prelude.bisect_left(edges, value, side == "right"))


@rule([np.searchsorted, np.ndarray.searchsorted], np.ndarray, _SCALARS, ...)
def _search(builder: Builder, function: Any, edges: Any, *rest: Abstract, **keywords: Abstract) -> Outcome:
    """Compile `searchsorted` for a sorted constant array. NumPy's own steps would show in an unsorted one."""
    if (
        not isinstance(edges, Known)
        or edges.value.ndim != 1
        or edges.value.dtype not in (np.int64, np.float64)
    ):
        return None
    is_sorted = bool((edges.value[:-1] <= edges.value[1:]).all() and (edges.value == edges.value).all())
    return delegated(_search_sorted, edges, *rest, **keywords) if is_sorted else None


@rule([int, float, bool], tuple(_PLAIN))
@rule([round, chr, range, operator.index, *_OF_MATH], _NUMPY_NUMBERS)
@rule([range, operator.getitem, *_OF_MATH], ANY, ANY)
@rule([range], ANY, ANY, ANY)
def _as_plain_numbers(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    """Pass plain numbers to functions that convert their arguments, and can't tell NumPy's apart."""
    is_numpy = any(value.type in _PLAIN for value in values)
    if not is_numpy or (len(values) > 1 and any(value.type is np.bool_ for value in values)):
        return None
    return outcome(builder, function, list(map(plain, values)), {})
