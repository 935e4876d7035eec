"""The steps from which functions of nested values are built. They see no element, and serve every type."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Text
from pelton.kernels.compiler.primitives import choose, is_below
from pelton.kernels.declarations.scalar import call, key_of, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.vectors.assembling import elements_at, masked, relabelled, transposed, validity_of
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.from_bytes import field_of
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, LazyVector, Selection, Vector
from pelton.planner.logical.expressions import Call, Case, Cast, Coalesce, Expr, IsNull, Literal
from pelton.planner.types import BIGINT, NULL, VARCHAR, Family, SqlType, items
from pelton.planner.types.nested_types import element_of, list_of, part_types


def retyped(value: Expr, type: SqlType) -> Expr:
    """The same values as another type: one that is stored as a blob is, or a nested one of like parts."""
    if value.type is type:
        return value
    if value.type is NULL or value == Literal(None, value.type):
        return Literal(None, type)
    if isinstance(value, Literal) and isinstance(value.value, str | bytes):
        content = value.value.encode() if isinstance(value.value, str) else value.value
        return Literal(content.decode() if type.is_unicode else content, type)
    if value.type.is_nested and type.is_nested:
        return vector_call(_relabelled, [value], type, strict=True)
    if isinstance(value, Call) and value.function.key == key_of(same_bytes):
        return retyped(value.arguments[0], type)
    return call(same_bytes, [value], type)


def packed(values: Sequence[Expr], type: SqlType) -> Expr:
    """The list or struct of `values`."""
    pairs = zip(values, part_types(type), strict=False)
    parts = [value if value.type is own else Cast(value, own) for value, own in pairs]
    known = [items.item(part.value, part.type) for part in parts if isinstance(part, Literal)]
    if len(known) == len(parts):
        return Literal(b"".join(known), type)
    return vector_call(_struct if type.family is Family.STRUCT else _list, parts, type)


def packed_like(source: Expr, values: Sequence[Expr], type: SqlType) -> Expr:
    """`packed`, or NULL wherever `source` is. The values must be made of the source's parts."""
    return unless_null(source, packed(values, type), is_safe=True)


def or_empty(elements: Expr) -> Expr:
    """A list or a map, of which a NULL is empty."""
    empty = Literal(b"", elements.type)
    return empty if elements == Literal(None, elements.type) else Coalesce((elements, empty))


def unless_null(guard: Expr, value: Expr, *, is_safe: bool = False) -> Expr:
    """`value`, or NULL wherever `guard` is. If it `is_safe`, it can be computed there too without failing."""
    is_harmless = not (value.can_fail or value.is_volatile or value.definitions)
    if is_safe or (is_harmless and (value.type.is_nested or guard.type.is_nested)):
        return vector_call(_masked, [guard, value], value.type, strict=True)
    return Case(((IsNull(guard), Literal(None, value.type)),), value)


def length(elements: Expr, type: SqlType = BIGINT) -> Expr:
    return vector_call(_length, [elements], type, strict=True)


def element_at(elements: Expr, position: Expr) -> Expr:
    """The element at a position, counted from 1 or back from -1, or NULL if there is no such element."""
    position = position if position.type is BIGINT else Cast(position, BIGINT)
    return vector_call(_element_at, [elements, position], element_of(elements.type), strict=True)


def field(struct: Expr, position: int) -> Expr:
    """A struct's field at a position, counted from 0."""
    made = vector_call(_field, [struct], struct.type.children[position], strict=True)
    written = (
        0,
        Literal(struct.type.labels[position], VARCHAR)
        if struct.type.labels
        else Literal(position + 1, BIGINT),
    )
    return replace(
        made, function=replace(made.function, name="struct_extract", written=written, taken_field=position)
    )


def fields(struct: Expr) -> list[Expr]:
    return [field(struct, position) for position in range(len(struct.type.children))]


def field_of_each(structs: Expr, position: int) -> Expr:
    """For a list of structs or a map, a list of each one's field at a position, counted from 0."""
    type = list_of(element_of(structs.type).children[position])
    return vector_call(_field_of_each, [structs, Literal(position, BIGINT)], type, strict=True)


@native()
def same_bytes(value: Text) -> Text:
    return value


@on_vectors()
def _relabelled(invocation: Invocation, values: AnyVector) -> AnyVector:
    return relabelled(values, invocation.call.type)


@on_vectors()
def _masked(invocation: Invocation, guard: AnyVector, values: AnyVector) -> AnyVector:
    return masked(values, validity_of(guard), guard)


@on_vectors()
def _struct(invocation: Invocation, *values: AnyVector) -> AnyVector:
    return StructVector(invocation.call.type, invocation.rows, values)


@on_vectors()
def _list(invocation: Invocation, *values: AnyVector) -> AnyVector:
    type, rows = invocation.call.type, invocation.rows
    spans, child = Spans.even(rows, len(values)), transposed(element_of(type), values, rows)
    return ListVector.of_offsets(type, rows, spans.offsets, spans.items, child)


@on_vectors()
def _field(invocation: Invocation, structs: AnyVector) -> AnyVector:
    return field_of(structs, invocation.call.function.taken_field or 0)


@on_vectors()
def _field_of_each(invocation: Invocation, lists: ListVector, position: AnyVector) -> AnyVector:
    child = LazyVector(lambda: field_of(lists.child, invocation.constant(1)))
    return lists.within(invocation.call.type, lists.starts, lists.ends, child)


@on_vectors()
def _length(invocation: Invocation, lists: ListVector) -> AnyVector:
    lengths = Vector(invocation.call.type, lists.rows, allocate(I64.width * lists.rows), lists.valid, lists)
    _subtract(lists.starts, lists.ends, lists.rows, lengths.data)
    return lengths


@kernel
def _subtract(starts: U32, ends: U32, rows: int, lengths: I64) -> None:
    for row in range(rows):
        lengths[row] = ends[row] - starts[row]


@on_vectors()
def _element_at(invocation: Invocation, lists: ListVector, positions: Vector) -> AnyVector:
    rows = lists.rows
    places, valid = allocate(U32.width * rows), allocate(rows)
    found = _find_places(lists.starts, lists.ends, positions.data, positions.validity(), rows, places, valid)
    return elements_at(lists, Selection(places, rows), valid if found < rows else 0)


@kernel
def _find_places(
    starts: U32, ends: U32, positions: I64, has_position: Bools, rows: int, places: U32, valid: Bools
) -> int:
    found = 0
    for row in range(rows):
        count = ends[row] - starts[row]
        index = positions[row] + choose(positions[row] < 0, count, -1)
        is_within = is_below(index, count) & has_position[row]
        places[row], valid[row] = choose(is_within, starts[row] + index, 0), is_within
        found += is_within
    return found
