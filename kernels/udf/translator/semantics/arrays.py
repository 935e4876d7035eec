"""NumPy arrays of one dimension that are made from lists. They hold NumPy's scalars, and never change.

Only what NumPy computes alike on every CPU is here: no `dot`, and no `exp` or `log` of an array.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pelton.kernels.udf.runtime.sums import pairwise_sum
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics import numpy_scalars, tables  # noqa: F401  Their rules come first.
from pelton.kernels.udf.translator.semantics.forms import ARRAY, LISTS, TUPLES
from pelton.kernels.udf.translator.semantics.lists import retyped
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    NUMBERS,
    Outcome,
    built_in,
    delegated,
    give_up,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.values import Abstract, Container, Known, Value

_ARRAY_LIKE = (ARRAY, *LISTS, *TUPLES)
_SCALARS = (*NUMBERS, np.float64, np.int64)
_ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.and_, operator.or_]
_OF_TWO = [*_ARITHMETIC, *COMPARISONS.values(), np.minimum, np.maximum]
_OF_ONE = [np.absolute, np.sqrt, np.square, np.sign, np.isnan, np.isfinite, np.floor, np.ceil]


def _also_a_method(function: Any) -> list[Any]:
    return [function, getattr(np.ndarray, function.__name__)]


def _of(items: Iterable[Any]) -> Any:
    return retyped(list(items), np.ndarray)


def _filled(items: Any) -> Any:
    """An array with something in it. What an empty one gives depends on its dtype, which isn't kept."""
    array = np.asarray(items)
    return array if len(array) else give_up()


@stand_in([np.array, np.asarray], ARRAY, pure=False)
def _itself(array: Any) -> Any:
    return array


@stand_in([np.array, np.asarray], _ARRAY_LIKE, ..., pure=False)
@stand_in(np.ndarray.astype, ARRAY, ANY)
def _array(items: Any, dtype: Any = None) -> Any:
    if dtype is None:
        has_floats = False
        for item in items:
            if isinstance(item, float):
                has_floats = True
            elif type(item) is not int and type(item) is not np.int64:
                give_up()
        return _array(items, float) if has_floats else _of(_whole(item) for item in items)
    if dtype is float or dtype is np.float64:
        return _of(np.float64(math.nan if item is None else item) for item in items)
    return _of(_whole(item) for item in items) if dtype is int or dtype is np.int64 else give_up()


def _whole(item: Any) -> Any:
    return give_up() if isinstance(item, float) else np.int64(item)


@stand_in(np.ndarray.tolist, ARRAY)
def _to_list(array: Any) -> list[Any]:
    return [float(x) if type(x) is np.float64 else int(x) if type(x) is np.int64 else bool(x) for x in array]


stand_in(np.ndarray.size, ARRAY)(lambda array: len(array))
stand_in(np.ndarray.shape, ARRAY)(lambda array: (len(array),))


@stand_in(operator.getitem, ARRAY, slice)
def _slice(array: Any, bounds: slice) -> Any:
    """Slice with no step. NumPy adds up a reversed view in the order of its memory."""
    return retyped(retyped(array, list)[bounds], np.ndarray) if bounds.step is None else give_up()


@stand_in(operator.getitem, ARRAY, ARRAY)
def _selected(array: Any, mask: Any) -> Any:
    return _of(
        item for item, is_kept in _pairs(array, mask) if (is_kept if type(is_kept) is np.bool_ else give_up())
    )


def _pairs(left: Any, right: Any) -> Any:
    return zip(left, right, strict=False) if len(left) == len(right) else give_up()


@rule(_OF_TWO, ARRAY, (ARRAY, *_SCALARS))
@rule(_OF_TWO, _SCALARS, ARRAY)
def _elementwise(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    return delegated(_combined, Known(function), left, right)


def _combined(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if type(left) is not np.ndarray:
        return _of(function(left, item) for item in right)
    if type(right) is not np.ndarray:
        return _of(function(item, right) for item in left)
    return _of(function(one, other) for one, other in _pairs(left, right))


@rule([operator.neg, operator.invert, abs], ARRAY)
@rule(_OF_ONE, _ARRAY_LIKE, pure=False)
def _on_each(builder: Builder, function: Any, items: Abstract) -> Outcome:
    return delegated(_mapped, Known(function), items)


def _mapped(function: Callable[[Any], Any], items: Any) -> Any:
    return _of(map(function, np.asarray(items)))


@stand_in(operator.pow, ARRAY, int)
def _squared(array: Any, exponent: int) -> Any:
    return np.square(array) if exponent == 2 else give_up()


@stand_in(_also_a_method(np.clip), ARRAY, _SCALARS, _SCALARS)
def _clip(array: Any, least: Any, greatest: Any) -> Any:
    return _of(np.clip(item, least, greatest) for item in array)


@stand_in(_also_a_method(np.round), ARRAY, int)
def _round(array: Any, digits: int) -> Any:
    return _of(np.round(item, digits) for item in array)


@stand_in(np.diff, _ARRAY_LIKE, pure=False)
def _differences(items: Any) -> Any:
    return _of(later - earlier for earlier, later in itertools.pairwise(np.asarray(items)))


@stand_in(_also_a_method(np.cumsum), _ARRAY_LIKE, pure=False)
def _running_sums(items: Any) -> Any:
    return _of(itertools.accumulate(_counted(item) for item in np.asarray(items)))


def _counted(item: Any) -> Any:
    return np.int64(item) if type(item) is np.bool_ else item


@stand_in(np.sort, _ARRAY_LIKE, pure=False)
def _sorted(items: Any) -> Any:
    """Sort, but not with -0.0, whose place among the zeros NumPy leaves open."""
    return _of(
        sorted(give_up() if item == 0 and math.copysign(1, item) < 0 else item for item in np.asarray(items))
    )


@built_in(ARRAY)
def _sum_of_floats(builder: Builder, array: Container) -> Outcome:
    is_plain = [shape.type for shape in array.detail.shapes] == [np.float64]
    return (
        Value(np.float64, builder.checked(pairwise_sum, *array.operands)) if is_plain else delegated(give_up)
    )


@stand_in(_also_a_method(np.sum), _ARRAY_LIKE, pure=False)
def _sum(items: Any) -> Any:
    array = _filled(items)
    if type(array[0]) is np.float64:
        return _sum_of_floats(array)
    return np.int64(sum(_counted(item) for item in array))


@stand_in([*_also_a_method(np.mean), np.average], _ARRAY_LIKE, pure=False)
def _mean(items: Any) -> Any:
    array = _filled(items)
    return _sum_of_floats(array if type(array[0]) is np.float64 else array.astype(float)) / len(array)


@stand_in(_also_a_method(np.var), _ARRAY_LIKE, ..., pure=False)
def _variance(items: Any, /, *, ddof: int = 0) -> Any:
    array = _filled(items)
    mean = _mean(array)
    squares = _of(np.square(np.float64(item) - mean) for item in array)
    return _sum_of_floats(squares) / (len(array) - ddof) if len(array) > ddof else give_up()


@stand_in(_also_a_method(np.std), _ARRAY_LIKE, ..., pure=False)
def _deviation(items: Any, /, *, ddof: int = 0) -> Any:
    return np.sqrt(_variance(items, ddof=ddof))


@stand_in(np.median, _ARRAY_LIKE, pure=False)
def _median(items: Any) -> Any:
    ordered = np.sort(items)
    return _mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1])


@stand_in(np.quantile, _ARRAY_LIKE, float, pure=False)
def _quantile(items: Any, share: float) -> Any:
    """Interpolate from the nearer neighbour, as NumPy does."""
    ordered = np.sort(_filled(items))
    place = (len(ordered) - 1) * share if 0 <= share <= 1 else give_up()
    lower = math.floor(place)
    below, above = ordered[lower], ordered[min(lower + 1, len(ordered) - 1)]
    part, gap = place - lower, above - below
    result = above - gap * (1 - part) if part >= 0.5 else below + gap * part
    return result if math.isfinite(result) else give_up()


@stand_in(np.percentile, _ARRAY_LIKE, (int, float), pure=False)
def _percentile(items: Any, percent: float) -> Any:
    return _quantile(items, percent / 100)


@rule([*_also_a_method(np.min), *_also_a_method(np.max)], _ARRAY_LIKE, pure=False)
def _extreme(builder: Builder, function: Any, items: Abstract) -> Outcome:
    return delegated(_reduced, Known(np.minimum if function.__name__ == "min" else np.maximum), items)


def _reduced(choose: Callable[[Any, Any], Any], items: Any) -> Any:
    array = _filled(items)
    chosen = array[0]
    for item in array:
        chosen = choose(chosen, item)
    return chosen


@rule([*_also_a_method(np.argmin), *_also_a_method(np.argmax)], _ARRAY_LIKE, pure=False)
def _place_of_extreme(builder: Builder, function: Any, items: Abstract) -> Outcome:
    return delegated(_place, Known(min if function.__name__ == "argmin" else max), items)


def _place(choose: Callable[..., Any], items: Any) -> Any:
    array = _filled(items)
    return np.int64(
        choose(range(len(array)), key=lambda at: array[at] if array[at] == array[at] else give_up())
    )


stand_in(_also_a_method(np.any), ARRAY)(lambda array: np.bool_(any(array)))
stand_in(_also_a_method(np.all), ARRAY)(lambda array: np.bool_(all(array)))
