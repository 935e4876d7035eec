"""What holds for objects of every type: identity, truth, None, tuples, ranges and iteration."""

import datetime as dt
import enum
import inspect
import math
import operator
from collections import deque
from types import NoneType
from typing import Any

import numpy as np

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import checked_subtract, quotient
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.translator.builder import Builder, Data
from pelton.kernels.udf.translator.bytecode import IN_PLACE
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.forms import CONTAINERS
from pelton.kernels.udf.translator.semantics.numbers import integer
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    LIFTERS,
    Outcome,
    applied,
    built_in,
    computed,
    delegated,
    lifted,
    operand,
    rule,
    site_of,
    tested,
)
from pelton.kernels.udf.translator.values import (
    Abstract,
    Closure,
    Container,
    Frame,
    Instance,
    Items,
    Known,
    RaisesError,
    Value,
    gathered,
    items_of,
    made,
)

_EQUALITIES = [operator.eq, operator.ne]
_CHANGEABLE = (list, set, dict, deque, np.ndarray)
# Values of two of these families are never equal.
_FAMILIES: list[Any] = [
    (int, float),
    str,
    bytes,
    dt.date,
    dt.time,
    dt.timedelta,
    NoneType,
    list,
    tuple,
    deque,
    dict,
    (set, frozenset),
]
_VIEWERS = {
    view: lambda _, mapping, view=view: view(mapping) for view in (dict.keys, dict.values, dict.items)
}
_VIEWS: list[type] = [type(view({})) for view in _VIEWERS]
MOST_UNROLLED, _MOST_ROUNDS = 16, 64


def any_of(builder: Builder, truths: list[Abstract]) -> Abstract:
    found: Abstract = Known(False)
    for truth in truths:
        found = applied(builder, operator.or_, found, applied(builder, bool, truth))
    return found


@rule(operator.not_, ANY)
def _not(builder: Builder, value: Abstract) -> Outcome:
    truth = applied(builder, bool, value)
    if isinstance(truth, Known):
        return Known(not truth.value)
    return tested(builder, operator.not_, operand(builder, truth))


@rule(bool, (*CONTAINERS, range))
def _has_items(builder: Builder, value: Abstract) -> Outcome:
    return applied(builder, bool, applied(builder, len, value))


@rule(operator.is_, ANY, ANY)
def _is(builder: Builder, left: Abstract, right: Abstract) -> Outcome:
    if left.type is right.type and site_of(builder, left):  # One literal stands for all that are equal.
        return None
    if isinstance(left, Known) and isinstance(right, Known):
        return Known(left.value is right.value)
    if (
        left.type is not right.type
        or isinstance(left, Instance | Frame | Closure)
        or isinstance(right, Closure)
    ):
        return Known(left is right)
    if (
        isinstance(left, Container)
        and isinstance(right, Container)
        and issubclass(left.type, _CHANGEABLE[:4])
    ):
        is_made = left.form is right.form is made(left.type)
        return tested(builder, operator.eq, *left.operands, *right.operands) if is_made else None
    return applied(builder, operator.eq, left, right) if left.type is bool else None


@rule(IN_PLACE, ANY, ANY)
def _in_place(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    return None if issubclass(left.type, _CHANGEABLE) else delegated(IN_PLACE[function], left, right)


@rule(_EQUALITIES, ANY, ANY)
def _unlike(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    families = {
        family
        for value in values
        if value.type.__module__ in ("builtins", "datetime", "collections")
        for family in _FAMILIES
        if issubclass(value.type, family)
    }
    return Known(function is operator.ne) if len(families) > 1 else None


@rule(_EQUALITIES, ANY, NoneType)
@rule(_EQUALITIES, NoneType, ANY)
def _equal_to_none(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    return Known(function is operator.ne) if left.type in LIFTERS or right.type in LIFTERS else None


@rule(_EQUALITIES, tuple, tuple)
def _equal_tuples(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    ours, theirs = items_of(left) or [], items_of(right) or []
    if len(ours) != len(theirs):
        return Known(function is operator.ne)
    if any(member.form in CONTAINERS and member.form is not tuple for member in (*ours, *theirs)):
        return None
    differs = any_of(builder, [differing(builder, *pair) for pair in zip(ours, theirs, strict=True)])
    return differs if function is operator.ne else applied(builder, operator.not_, differs)


@rule([operator.lt, operator.le, operator.gt, operator.ge], tuple, tuple)
def _ordered_tuples(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    return delegated(prelude.in_order, Known(function), left, right)


@rule(tuple, (tuple, list))
@rule(operator.add, tuple, tuple)
def _joined(builder: Builder, *parts: Abstract) -> Outcome:
    return gathered(tuple, [item for part in parts for item in items_of(part) or ()])


@rule(_EQUALITIES, ANY, ANY)
def _equal_members(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    """Compare two members of an enum, which are always known."""
    if not (isinstance(left, Known) and isinstance(right, Known) and isinstance(left.value, enum.Enum)):
        return None
    is_usual = left.type is right.type and not inspect.isfunction(left.type.__eq__)
    return Known(function(left.value, right.value)) if is_usual else None


def differing(builder: Builder, left: Abstract, right: Abstract) -> Abstract:
    """Whether items differ, as a container sees it."""
    _rule_out_twins(builder, left, right)
    return applied(builder, operator.ne, left, right)


@built_in(ANY, ANY)
def are_same(builder: Builder, left: Abstract, right: Abstract) -> Outcome:
    _rule_out_twins(builder, left, right)
    return delegated(operator.eq, left, right)


def _rule_out_twins(builder: Builder, left: Abstract, right: Abstract) -> None:
    """Give up on two NaNs. A container takes a NaN for itself, which only Python can tell."""
    if issubclass(left.type, float | np.floating) and issubclass(right.type, float | np.floating):
        both = [applied(builder, operator.not_, applied(builder, math.isnan, each)) for each in (left, right)]
        builder.guard(operand(builder, any_of(builder, both)))


@rule(type, ANY)
def _type(builder: Builder, value: Abstract) -> Outcome:
    return None if value.type is object else Known(value.type)


@rule(isinstance, ANY, ANY)
def _isinstance(builder: Builder, value: Abstract, classes: Abstract) -> Outcome:
    is_clear = isinstance(classes, Known) and value.type is not object
    return Known(issubclass(value.type, vars(classes)["value"])) if is_clear else None


@rule(len, (tuple, list, set, frozenset, dict))
def _length(builder: Builder, value: Abstract) -> Outcome:
    if isinstance(value, Items):
        return None if value.type is set else Known(len(value.items))
    return Known(len(vars(value)["value"]))


@rule(operator.getitem, (tuple, list), (*INTEGERS, slice))
def _item(builder: Builder, sequence: Abstract, index: Abstract) -> Outcome:
    if not isinstance(sequence, Items) or not isinstance(index, Known):
        return None
    if index.type is slice:
        return gathered(tuple, sequence.items[index.value]) if sequence.type is tuple else None
    if not -len(sequence.items) <= index.value < len(sequence.items):
        raise RaisesError(IndexError)
    return sequence.items[int(index.value)]


LIFTERS[range] = lambda builder, r: [operand(builder, Known(bound)) for bound in (r.start, r.stop, r.step)]


@rule(range, INTEGERS)
@rule(range, INTEGERS, INTEGERS)
@rule(range, INTEGERS, INTEGERS, INTEGERS)
def _range(builder: Builder, *arguments: Abstract) -> Outcome:
    """Make a range, whose registers are the start, the stop and the step."""
    bounds = [integer(builder, argument) for argument in arguments]
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if isinstance(step, str) or step == 0:
        builder.guard(builder.apply(operator.ne, r.BOOLEAN, step, 0))
    return Value(range, start, stop, step)


@helper
def _range_length(start: int, stop: int, step: int) -> tuple[int, bool]:
    distance, fits = checked_subtract(stop, start) if step > 0 else checked_subtract(start, stop)
    stride, stride_fits = (step, True) if step > 0 else checked_subtract(0, step)
    return quotient(distance - 1, stride) + 1 if distance > 0 else 0, fits & stride_fits


@rule(len, range)
def _length_of_range(builder: Builder, numbers: Abstract) -> Outcome:
    return Value(int, builder.checked(_range_length, *lifted(builder, numbers).operands))


@helper
def checked_index(index: int, length: int) -> tuple[int, bool]:
    position = index + (length if index < 0 else 0)
    return position, (position >= 0) & (position < length)


def position_in(builder: Builder, index: Abstract, length: Operand) -> Operand:
    position, is_within = builder.call_all(checked_index, integer(builder, index), length)
    builder.require(is_within, IndexError)
    return position


@rule(operator.getitem, range, INTEGERS)
def _item_of_range(builder: Builder, numbers: Abstract, index: Abstract) -> Outcome:
    start, _, step = (Value(int, bound) for bound in lifted(builder, numbers).operands)
    length = computed(builder, len, numbers)
    position = Value(int, position_in(builder, index, length))
    return applied(builder, operator.add, start, applied(builder, operator.mul, position, step))


@helper
def _is_in_range(number: int, start: int, stop: int, step: int) -> tuple[bool, bool]:
    distance, fits = checked_subtract(number, start)
    is_between = start <= number < stop if step > 0 else stop < number <= start
    return is_between and (step == -1 or distance % step == 0), fits


@rule(operator.contains, range, INTEGERS)
def _in_range(builder: Builder, numbers: Abstract, number: Abstract) -> Outcome:
    return Value(
        bool, builder.checked(_is_in_range, integer(builder, number), *lifted(builder, numbers).operands)
    )


@rule(iter, range, pure=False)
def _count(builder: Builder, numbers: Abstract) -> Outcome:
    start, stop, step = lifted(builder, numbers).operands
    stride = Value(int, step) if isinstance(step, str) else Known(step)  # If known, so is the direction.
    return delegated(prelude.count, Value(int, start), Value(int, stop), stride)


@rule(iter, NoneType, pure=False)
def _iterate_over_none(builder: Builder, value: Abstract) -> Outcome:
    raise RaisesError(TypeError)


@rule(iter, ANY, pure=False)
def _iterate(builder: Builder, value: Abstract) -> Outcome:
    if isinstance(value, Frame):
        return value
    if isinstance(value, Known) and value.type in (dict, set, frozenset, *_VIEWS):
        value = Known(builder.data.once(_listed, value.value))
    if value.form not in (tuple, list):
        return None
    if isinstance(value, Known) and len(value.value) <= _MOST_ROUNDS * builder.survey.keeps_constants:
        return delegated(prelude.unrolled, Known(tuple(value.value)))
    return delegated(prelude.each, value)


def _listed(data: Data, items: Any) -> list[Any]:
    return list(items)


@rule([dict.keys, dict.values, dict.items], dict)
def _view(builder: Builder, method: Any, mapping: Known) -> Outcome:
    return Known(builder.data.once(_VIEWERS[method], mapping.value))


@rule([len, bool, operator.contains], tuple(_VIEWS), ...)
def _on_view(builder: Builder, function: Any, view: Known, *rest: Abstract) -> Outcome:
    return delegated(function, Known(builder.data.once(_listed, view.value)), *rest)
