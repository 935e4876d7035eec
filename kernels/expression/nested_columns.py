"""Vectors of nested values, taken apart into vectors of their parts and put together from them."""

from collections.abc import Callable, Sequence

from pelton.kernels.expression.generator.lower import lower
from pelton.kernels.expression.nodes import NativeNodeBuilder
from pelton.kernels.values.nested import building
from pelton.kernels.values.nested.decoding import decoded
from pelton.kernels.values.nested.encoding import encoded
from pelton.kernels.values.nested.spans import Spans, join, split
from pelton.kernels.vectors.vector import AnyVector, Batch, Selection, Vector, nulls
from pelton.planner.logical.expressions import Coalesce, Column, Expr, Literal
from pelton.planner.types import SqlType
from pelton.planner.types.items import NULL_ITEM
from pelton.planner.types.nested_types import element_of


def explode(lists: Vector) -> tuple[Selection, Vector]:
    """Each element's row, and the elements, which may be more than a batch holds. A NULL list has none."""
    spans, values = elements(lists)
    return spans.parents(), values


def elements(lists: Vector) -> tuple[Spans, Vector]:
    """The spans and the elements of a vector of lists, arrays or maps."""
    spans, items = split(lists)
    return spans, computed(lambda item: decoded(item, element_of(lists.type)), items)


def with_room_under_nulls(arrays: Vector) -> Vector:
    """Arrays with NULL elements in place of each NULL, as Arrow wants them."""
    filler = Literal(NULL_ITEM * arrays.type.size, arrays.type)
    return computed(lambda array: Coalesce((array, filler)), arrays) if arrays.valid else arrays


def lists_of(spans: Spans, values: Vector, type: SqlType, valid: int) -> Vector:
    return join(spans, computed(encoded, values), type, Vector(type, spans.rows, 0, valid))


def field(structs: Vector, position: int) -> Vector:
    return computed(lambda struct: building.field(struct, position), structs)


def structs_of(fields: Sequence[Vector], rows: int, type: SqlType, valid: int) -> Vector:
    packed = computed(lambda *values: building.packed(values, type), *fields, rows=rows)
    return Vector(type, rows, packed.data, valid, packed)


def computed(build: Callable[..., Expr], *vectors: Vector, rows: int = 0) -> Vector:
    """Evaluate the expression that `build` makes of the vectors. `rows` counts only if there are none."""
    expression = build(*[Column(at, vector.type, "") for at, vector in enumerate(vectors)])
    columns: dict[int, AnyVector] = dict(enumerate(vectors))
    batch = Batch(vectors[0].rows if vectors else rows, columns)
    if batch.rows:
        return NativeNodeBuilder()(lower(expression)).evaluate(batch).flat()
    return nulls(expression.type, 0)
