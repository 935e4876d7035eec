"""Compares lists of plain values where they lie, and stops at each pair's first difference."""

from typing import Any, TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I8, U32, Bools, Pointer, Texts
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.comparing import text_order
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.vector import Vector, storage
from pelton.planner.logical.expressions import Compare, Expr, Literal
from pelton.planner.types import INTERVAL, TINYINT, SqlType

Values = TypeVar("Values", bound=Pointer[Any])


def is_plain_list(type: SqlType) -> bool:
    return type.is_list and not type.children[0].is_nested and type.children[0] is not INTERVAL


def compared_lists(test: Compare) -> Expr:
    order = vector_call(_order, [test.left, test.right], TINYINT, strict=test.comparison.is_strict)
    return Compare(test.comparison, order, Literal(0, TINYINT))


@on_vectors()
def _order(invocation: Invocation, left: ListVector, right: ListVector) -> Vector:
    """The sign of each comparison. Unless the call is strict, a NULL differs from any list but a NULL."""
    rows, left, right, orders = left.rows, left.compact(), right.compact(), allocate(left.rows)
    one, other = left.child.flat(), right.child.flat()
    order = _order_texts if one.type.is_text else _order_numbers.of(storage(one.type))
    ranges = left.starts, left.ends, right.starts, right.ends
    order(one.data, one.validity(), other.data, other.validity(), *ranges, rows, orders)
    if invocation.call.function.strict:
        return Vector(TINYINT, rows, orders, both_valid(left.valid, right.valid, rows), (left, right))
    _set_nulls_apart(left.validity(), right.validity(), rows, orders)
    return Vector(TINYINT, rows, orders)


@helper
def _sign(difference: int) -> int:
    return (difference > 0) - (difference < 0)


@kernel
def _order_numbers(
    one: Values,
    valid: Bools,
    other: Values,
    other_valid: Bools,
    starts: U32,
    ends: U32,
    other_starts: U32,
    other_ends: U32,
    rows: int,
    orders: I8,
) -> None:
    for row in range(rows):
        at, other_at, order = starts[row], other_starts[row], 0
        while order == 0 and at < ends[row] and other_at < other_ends[row]:
            left, right = one[at], other[other_at]
            # NULL is above NaN, which is above every number.
            order = (left > right) - (left < right) + (left != left) - (right != right)
            order = order if valid[at] & other_valid[other_at] else other_valid[other_at] - valid[at]
            at, other_at = at + 1, other_at + 1
        orders[row] = order if order else _sign(ends[row] - at - (other_ends[row] - other_at))


@kernel
def _order_texts(
    one: Texts,
    valid: Bools,
    other: Texts,
    other_valid: Bools,
    starts: U32,
    ends: U32,
    other_starts: U32,
    other_ends: U32,
    rows: int,
    orders: I8,
) -> None:
    for row in range(rows):
        at, other_at, order = starts[row], other_starts[row], 0
        while order == 0 and at < ends[row] and other_at < other_ends[row]:
            are_valid = valid[at] & other_valid[other_at]
            order = text_order(one[at], other[other_at]) if are_valid else other_valid[other_at] - valid[at]
            at, other_at = at + 1, other_at + 1
        orders[row] = _sign(order if order else ends[row] - at - (other_ends[row] - other_at))


@kernel
def _set_nulls_apart(valid: Bools, other_valid: Bools, rows: int, orders: I8) -> None:
    for row in range(rows):
        orders[row] |= valid[row] != other_valid[row]
