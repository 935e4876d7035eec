"""Checks on values, each of which passes a value through or fails with its own message."""

from typing import Protocol

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.vectors.assembling import masked, validity_of
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import Expr

UNEQUAL_LENGTHS = "The lists must be of the same length, and {0} is not"
JSON_SHAPE = "The JSON {0} does not have the shape of the type that it is cast to"


class Guard(Protocol):
    def __call__(self, value: Expr, condition: Expr, *, lenient: bool = False) -> Expr: ...


def _nested_guard(name: str, message: str) -> Guard:
    def check(invocation: Invocation, values: AnyVector, condition: Vector) -> AnyVector:
        values, ok = masked(values, condition.valid, condition), allocate(condition.rows)
        _true_or_null(condition.data, validity_of(values) or ones(condition.rows), condition.rows, ok)
        return invocation.checked(values, ok)

    body = on_vectors(fails=message)(named(f"_{name}", check))
    return lambda value, condition, *, lenient=False: vector_call(
        body, [value, condition], value.type, strict=True, lenient=lenient
    )


def _text_guard(name: str, message: str) -> Guard:
    def check(value: Text, ok: bool) -> tuple[Text, bool]:
        return value, ok

    body = native(fails=message)(named(f"_{name}", check))
    return lambda value, condition, *, lenient=False: call(
        body, [value, condition], value.type, lenient=lenient
    )


@kernel
def _true_or_null(condition: U8, valid: U8, rows: int, ok: U8) -> None:
    for row in range(rows):
        ok[row] = (condition[row] | ~valid[row]) & 1


equal_lengths = _nested_guard("equal_lengths", UNEQUAL_LENGTHS)
array_size = _nested_guard("array_size", "The list {0} does not have as many elements as the array type")
no_nulls = _nested_guard("no_nulls", "The list {0} must not hold a NULL")
present_keys = _nested_guard("present_keys", "A map's keys can't be NULL")
unique_keys = _nested_guard("unique_keys", "A map's keys must be unique, and those of {0} are not")
known_fields = _nested_guard("known_fields", "Could not convert {0} to a struct, which has other fields")
json_key = _text_guard("json_key", "A JSON object's key can't be NULL")
json_shape = _text_guard("json_shape", JSON_SHAPE)
one_member = _nested_guard("one_member", "A union must hold only the member that its tag names, unlike {0}")
