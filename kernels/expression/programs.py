"""A generated kernel with its constants. Small ones are kept, since every task would write them again."""

from collections.abc import Callable, Sequence, Sized
from functools import lru_cache
from typing import NamedTuple

from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.expression.generator.scalars import ScalarWriter
from pelton.kernels.udf.python.reruns import Reruns
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Call, Column, Expr, InList, Literal

# Takes a writer and a step's arguments, writes a loop's body and its own parameters, and returns which of
# its outputs have validity.
Body = Callable[..., Sequence[bool]]

_MOST_PROGRAMS_KEPT, _MOST_PARTS_KEPT, _LONGEST_CONSTANT_KEPT = 512, 100, 16 << 10


@frozen
class Program:
    kernel: Kernel
    constants: int
    failures: Sequence[Call]
    builds_text: bool
    nullable_inputs: bool
    nullable_outputs: Sequence[bool]
    reruns: Reruns


class StepRecipe(NamedTuple):
    inputs: tuple[Column, ...]
    body: Body
    values: tuple[Expr, ...]
    options: tuple[bool, ...]


def program_of(recipe: StepRecipe, nullable: bool) -> Program:
    columns = _columns_if_plain(recipe.inputs + recipe.values)
    return _written(recipe, nullable) if columns is None else _remembered(columns, recipe, nullable)


def _written(recipe: StepRecipe, nullable: bool) -> Program:
    writer = ScalarWriter(recipe.inputs, nullable=nullable)
    outputs = recipe.body(writer, recipe.values, *recipe.options)
    kernel, constants = writer.source.kernel(), writer.source.constants()
    return Program(kernel, constants, writer.failures, writer.builds_text, nullable, outputs, writer.reruns)


@lru_cache(_MOST_PROGRAMS_KEPT)
def _remembered(columns: object, recipe: StepRecipe, nullable: bool) -> Program:
    return _written(recipe, nullable)


def _columns_if_plain(values: Sequence[Expr]) -> tuple[object, ...] | None:
    """The column types and names that equal expressions may differ in, or None if too large or a user's."""
    found: list[object] = []
    parts = list(values)
    for part in parts:
        if isinstance(part, Column):
            found += part.type, part.name
        elif isinstance(part, Literal):
            if isinstance(part.value, Sized) and len(part.value) > _LONGEST_CONSTANT_KEPT:
                return None
        else:
            parts += part.operands
            holder = part.function if isinstance(part, Call) else part
            if (
                len(parts) > _MOST_PARTS_KEPT
                or isinstance(part, InList)
                or getattr(holder, "definition", None)
            ):
                return None
    return tuple(found)
