"""Lists and arrays of numbers as points: products, distances and angles."""

import ctypes
import math
from functools import partial
from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U32, Bools, Pointer
from pelton.kernels.compiler.primitives import address, single
from pelton.kernels.declarations.scalar import SCALARS, macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.functions.scalar.nested.searching import without_nulls
from pelton.kernels.values.nested import guards
from pelton.kernels.vectors.assembling import both_valid, masked, padded
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, Vector, storage
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import FLOAT, FLOATS
from pelton.planner.types.nested_types import array_of, list_of

Numbers = TypeVar("Numbers", bound=Pointer[float])

_FLOAT_BYTES = FLOAT.width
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
def _is_single(numbers: Pointer[float]) -> bool:
    return address(numbers + 1) - address(numbers) == _FLOAT_BYTES


@helper
def _rounded(number: float, is_single: bool) -> float:
    return float(single(number)) if is_single else number


@helper
def _plus_product(total: float, left: float, right: float, is_single: bool) -> float:
    return _rounded(total + _rounded(left * right, is_single), is_single)


@helper
def _measured(left: Numbers, right: Numbers, count: int, measure: int, is_single: bool) -> float:
    total = left_size = right_size = 0.0
    if measure < _DISTANCE:
        for index in range(count):
            total = _plus_product(total, left[index], right[index], is_single)
        return -total if measure == _NEGATIVE_PRODUCT else total
    if measure == _DISTANCE:
        for index in range(count):
            gap = _rounded(left[index] - right[index], is_single)
            total = _plus_product(total, gap, gap, is_single)
        return math.sqrt(total)
    for index in range(count):
        one, other = left[index], right[index]
        left_size = _plus_product(left_size, one, one, is_single)
        right_size = _plus_product(right_size, other, other, is_single)
        total = _plus_product(total, one, other, is_single)
    cosine = _rounded(
        total / _rounded(math.sqrt(_rounded(left_size * right_size, is_single)), is_single), is_single
    )
    cosine = math.copysign(1.0, cosine) if abs(cosine) > 1 else cosine
    return cosine if measure == _SIMILARITY else 1 - cosine


@kernel
def _measure_all(
    left: Numbers,
    left_starts: U32,
    left_ends: U32,
    right: Numbers,
    right_starts: U32,
    right_ends: U32,
    rows: int,
    measure: int,
    results: Numbers,
    valid: Bools,
    ok: Bools,
) -> None:
    """Measure each pair whose flag in `valid` is set. Those of unequal lengths aren't `ok`."""
    for row in range(rows):
        count = left_ends[row] - left_starts[row]
        ok[row] = count == right_ends[row] - right_starts[row] or not valid[row]
        if valid[row] and ok[row]:
            is_single = _is_single(results)
            results[row] = _measured(
                left + left_starts[row], right + right_starts[row], count, measure, is_single
            )
            valid[row] = count > 0 or measure < _SIMILARITY


@on_vectors(fails=guards.UNEQUAL_LENGTHS)
def _between_lists(
    invocation: Invocation, left: ListVector, right: ListVector, measure: AnyVector
) -> AnyVector:
    type, rows, left, right = invocation.call.type, invocation.rows, left.compact(), right.compact()
    result = Vector(type, rows, allocate(type.width * rows), allocate(rows))
    valid = both_valid(left.valid, right.valid, rows) or ones(rows)
    ctypes.memmove(result.valid, valid, rows)
    one, other = left.child.flat(), right.child.flat()
    lists = one.data, left.starts, left.ends, other.data, right.starts, right.ends
    ok = allocate(rows)
    _measure_all.of(storage(type))(*lists, rows, invocation.constant(2), result.data, result.valid, ok)
    return invocation.checked(result, ok)


def _measure(measure: int, left: Expr, right: Expr) -> Expr:
    lists = without_nulls(left), without_nulls(right)
    return vector_call(_between_lists, [*lists, number(measure)], left.type.children[0], strict=True)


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
    points = [cast(without_nulls(each), triple) for each in (left, right)]
    return vector_call(_crossed, points, triple, strict=True)


@on_vectors()
def _crossed(invocation: Invocation, left: ListVector, right: ListVector) -> AnyVector:
    type, spans = invocation.call.type, Spans.even(invocation.rows, 3)
    one, other = padded(left, spans).flat(), padded(right, spans).flat()
    products = Vector(one.type, spans.items, allocate(one.type.width * spans.items))
    _cross_all.of(storage(one.type))(one.data, other.data, spans.rows, products.data)
    result = ListVector.of_offsets(type, spans.rows, spans.offsets, spans.items, products)
    return masked(result, both_valid(left.valid, right.valid, spans.rows), (left, right))


@kernel
def _cross_all(left: Numbers, right: Numbers, rows: int, products: Numbers) -> None:
    for row in range(rows):
        one, other, is_single = left + 3 * row, right + 3 * row, _is_single(left)
        for at in range(3):
            second, third = (at + 1) % 3, (at + 2) % 3
            first = _rounded(one[second] * other[third], is_single)
            products[3 * row + at] = _plus_product(first, -one[third], other[second], is_single)
