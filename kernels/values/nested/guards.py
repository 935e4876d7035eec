"""Checks on nested values, each of which passes a value through or fails with its own message."""

from typing import Protocol

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, native
from pelton.planner.logical.expressions import Expr


class Guard(Protocol):
    def __call__(self, value: Expr, condition: Expr, *, lenient: bool = False) -> Expr: ...


def _guard(name: str, message: str) -> Guard:
    def check(value: Text, ok: bool) -> tuple[Text, bool]:
        return value, ok

    body = native(fails=message)(named(f"_{name}", check))
    return lambda value, condition, *, lenient=False: call(
        body, [value, condition], value.type, lenient=lenient
    )


equal_lengths = _guard("equal_lengths", "The lists must be of the same length, and {0} is not")
array_size = _guard("array_size", "The list {0} does not have as many elements as the array type")
no_nulls = _guard("no_nulls", "The list {0} must not hold a NULL")
not_empty = _guard("not_empty", "Cannot reduce an empty list that has no initial value")
present_keys = _guard("present_keys", "A map's keys can't be NULL")
unique_keys = _guard("unique_keys", "A map's keys must be unique, and those of {0} are not")
known_fields = _guard("known_fields", "Could not convert {0} to a struct, which has other fields")
nonzero_step = _guard("nonzero_step", "A slice's step cannot be zero")
json_key = _guard("json_key", "A JSON object's key can't be NULL")
json_shape = _guard("json_shape", "The JSON {0} does not have the shape of the type that it is cast to")
