"""Lists and arrays of numbers as points: products, distances and angles."""

import math
from functools import partial

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import single
from pelton.kernels.declarations.scalar import SCALARS, call, macro, native
from pelton.kernels.functions.scalar.nested.common import equal, number
from pelton.kernels.functions.scalar.nested.parts import list_extract
from pelton.kernels.functions.scalar.nested.searching import without_nulls
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import length, packed, unless_null
from pelton.kernels.values.nested.decoding import float_value
from pelton.kernels.vectors.items import FLOAT_ITEM_BYTES, between
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BOOLEAN, FLOAT, FLOATS
from pelton.planner.types.nested_types import array_of, list_of

_PRODUCT, _NEGATIVE_PRODUCT, _DISTANCE, _SIMILARITY, _COSINE_DISTANCE = range(5)
_MEASURES = {
    "inner_product dot_product": (_PRODUCT, "The sum of the products of two lists' elements.", 12.0),
    "negative_inner_product negative_dot_product": (_NEGATIVE_PRODUCT, "The inner product, negated.", -12.0),
    "distance": (_DISTANCE, "The Euclidean distance between two lists.", 1.0),
    "cosine_similarity": (_SIMILARITY, "The cosine of the angle between two lists.", 1.0),
    "cosine_distance": (_COSINE_DISTANCE, "One less the cosine similarity.", 0.0),
}
_OPERATORS = {_DISTANCE: " <->", _COSINE_DISTANCE: " <=>"}


@helper
def _rounded(number: float, is_single: bool) -> float:
    return float(single(number)) if is_single else number


@helper
def _plus_product(total: float, left: float, right: float, is_single: bool) -> float:
    return _rounded(total + _rounded(left * right, is_single), is_single)


@native(partial=True)
def _measured(left: Text, right: Text, measure: int, is_single: bool) -> tuple[float, bool]:
    total = left_size = right_size = 0.0
    for start in range(0, min(len(left), len(right)) - FLOAT_ITEM_BYTES + 1, FLOAT_ITEM_BYTES):
        one = float_value(between(left, start, start + FLOAT_ITEM_BYTES))[0]
        other = float_value(between(right, start, start + FLOAT_ITEM_BYTES))[0]
        if measure == _DISTANCE:
            one = other = _rounded(one - other, is_single)
        elif measure >= _SIMILARITY:
            left_size = _plus_product(left_size, one, one, is_single)
            right_size = _plus_product(right_size, other, other, is_single)
        total = _plus_product(total, one, other, is_single)
    if measure < _SIMILARITY:
        total = -total if measure == _NEGATIVE_PRODUCT else total
        return math.sqrt(total) if measure == _DISTANCE else total, True
    cosine = _rounded(
        total / _rounded(math.sqrt(_rounded(left_size * right_size, is_single)), is_single), is_single
    )
    cosine = math.copysign(1.0, cosine) if abs(cosine) > 1 else cosine
    return cosine if measure == _SIMILARITY else 1 - cosine, len(left) > 0


def _measure(measure: int, left: Expr, right: Expr) -> Expr:
    (type,) = left.type.children
    matched = guards.equal_lengths(without_nulls(left), equal(length(left), length(right)))
    is_single = Literal(type is FLOAT, BOOLEAN)
    return call(_measured, [matched, without_nulls(right), number(measure), is_single], type)


def _declare_measures() -> None:
    for words, (measure, description, example) in _MEASURES.items():
        names = [f"{kind}_{word}" for kind in ("list", "array") for word in words.split()]
        overloads = [((list_of(type), list_of(type)), partial(_measure, measure)) for type in FLOATS]
        examples = {f"{names[0]}([3], [4])": example}
        SCALARS.add(" ".join(names) + _OPERATORS.get(measure, ""), overloads, description, examples)


_declare_measures()


@macro(
    "array_cross_product",
    *[(list_of(type), list_of(type)) for type in FLOATS],
    examples={"array_cross_product([1, 0, 0], [0, 1, 0])": (0.0, 0.0, 1.0)},
)
def cross_product(left: Expr, right: Expr) -> Expr:
    """The cross product of two arrays of three numbers."""
    (type,) = left.type.children
    triple = array_of(type, 3)
    one, other = (
        [list_extract(cast(without_nulls(each), triple), number(at)) for at in (1, 2, 3)]
        for each in (left, right)
    )
    parts = [
        call(
            _determinant,
            [one[at - 2], other[at - 1], one[at - 1], other[at - 2], Literal(type is FLOAT, BOOLEAN)],
            type,
        )
        for at in range(3)
    ]
    return unless_null(parts[0], packed(parts, triple))


@native()
def _determinant(first: float, second: float, third: float, fourth: float, is_single: bool) -> float:
    return _plus_product(_rounded(first * second, is_single), -third, fourth, is_single)
