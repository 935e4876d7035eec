"""The range of a vector of integers."""

from typing import TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8, AnyPointer, Bools, Pointer, window
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Vector, storage
from pelton.planner.types import BIGINT_MAX, SqlType

Integers = TypeVar("Integers", bound=Pointer[int])


def integer_storage(type: SqlType) -> AnyPointer | None:
    """The pointer that reads a type's values as integers of a word, if they are that."""
    pointer = storage(type)
    return U8 if pointer is Bools else pointer if pointer.register == "integer" else None


def bounds_of(vector: Vector) -> tuple[int, int] | None:
    """The least and greatest of values that have an `integer_storage`, or None if all are NULL."""
    result, pointer = allocate(2 * I64.width), integer_storage(vector.type)
    assert pointer
    _bounds.of(pointer)(vector.data, vector.validity(), vector.rows, result)
    least, greatest = window(result, 2 * I64.width).cast("q").tolist()
    return (least, greatest) if least <= greatest else None


@kernel
def _bounds(values: Integers, valid: Bools, rows: int, result: I64) -> None:
    least, greatest = BIGINT_MAX, -BIGINT_MAX - 1
    for row in range(rows):
        least = min(least, choose(valid[row], values[row], BIGINT_MAX))
        greatest = max(greatest, choose(valid[row], values[row], -BIGINT_MAX - 1))
    result[0], result[1] = least, greatest
