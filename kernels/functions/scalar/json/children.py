"""What JSON arrays and objects hold, as nested vectors of the values on their tape."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Texts
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.json.following import count_children
from pelton.kernels.functions.scalar.json.members import ABSENT, IS_NULL, flag_without, members_of
from pelton.kernels.functions.scalar.json.scanning import ARRAY, OBJECT
from pelton.kernels.functions.scalar.json.tape import (
    NO_VALUE,
    Parsed,
    after_node,
    is_null,
    key_of,
    opener_of,
    parsed,
)
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.values.nested import guards
from pelton.kernels.vectors.assembling import validity_of
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import AnyVector, LazyVector, Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import JSON, UBIGINT, Family, SqlType
from pelton.planner.types.nested_types import element_of, list_of, map_of, struct_of


def elements(value: Expr) -> Expr:
    """The elements of a JSON array as a list, which is empty for any other value."""
    return vector_call(_children, [value], list_of(JSON), strict=True)


def members(value: Expr) -> Expr:
    """The members of a JSON object as a map, whose keys are quoted and may repeat. Other values have none."""
    return vector_call(_children, [value], map_of(JSON, JSON), strict=True)


def contents(value: Expr, type: SqlType, *, lenient: bool) -> Expr:
    """`members` for a map, and else `elements`. But `null` gives NULL, and any other kind of value fails."""
    shape = map_of(JSON, JSON) if type.family is Family.MAP else list_of(JSON)
    return vector_call(_contents, [value], shape, strict=True, lenient=lenient)


def labelled(value: Expr, labels: Sequence[str], refused: int) -> Expr:
    """An object's members as a struct of JSON, or NULL for `null`. It fails for the `refused` states."""
    type = struct_of(labels, [JSON] * len(labels))
    return vector_call(_labelled, [value, number(refused)], type, strict=True, lenient=not refused)


def values_within(value: Expr) -> Expr:
    """A list of the value, and then of all that it holds, a level at a time."""
    return vector_call(_values_within, [value], list_of(JSON), strict=True)


def array_length(value: Expr) -> Expr:
    return vector_call(_array_length, [value], UBIGINT, strict=True)


@on_vectors()
def _array_length(invocation: Invocation, json: AnyVector) -> Vector:
    values, lengths = parsed(json), allocate(UBIGINT.width * invocation.rows)
    _count_elements(values.tape, values.nodes, values.rows, lengths)
    return Vector(UBIGINT, values.rows, lengths, validity_of(json), json)


@kernel
def _count_elements(tape: I64, nodes: U32, rows: int, lengths: I64) -> None:
    for row in range(rows):
        lengths[row] = count_children(tape, nodes[row]) if opener_of(tape, nodes[row]) == ARRAY else 0


@on_vectors()
def _children(invocation: Invocation, json: AnyVector) -> AnyVector:
    return _children_of(parsed(json), invocation.call.type, validity_of(json), json)


@on_vectors(fails=guards.JSON_SHAPE)
def _contents(invocation: Invocation, json: AnyVector) -> AnyVector:
    values, type = parsed(json), invocation.call.type
    valid, ok = allocate(values.rows), allocate(values.rows)
    found = _flag_kind(values.tape, values.nodes, values.rows, ARRAY if type.is_list else OBJECT, valid, ok)
    return invocation.checked(_children_of(values, type, valid if found < values.rows else 0, None), ok)


@kernel
def _flag_kind(tape: I64, nodes: U32, rows: int, opener: int, valid: Bools, ok: Bools) -> int:
    found = 0
    for row in range(rows):
        valid[row] = opener_of(tape, nodes[row]) == opener
        ok[row], found = valid[row] or nodes[row] == NO_VALUE or is_null(tape, nodes[row]), found + valid[row]
    return found


def _children_of(values: Parsed, type: SqlType, valid: int, owner: object) -> ListVector:
    rows, offsets, opener = values.rows, offsets_for(values.rows), ARRAY if type.is_list else OBJECT
    spans = Spans.counted(offsets, rows, _count_all(values.tape, values.nodes, rows, opener, offsets))

    def children() -> AnyVector:
        nodes = allocate(U32.width * spans.items)
        keys = 0 if type.is_list else allocate(JSON.width * spans.items)
        _list_children(values.tape, values.nodes, offsets, rows, nodes, keys)
        found = LazyVector(values.at(nodes, spans.items).values)
        if type.is_list:
            return found
        return StructVector(
            element_of(type), spans.items, [Vector(JSON, spans.items, keys, 0, values), found]
        )

    return ListVector.of_offsets(type, rows, offsets, spans.items, LazyVector(children), valid, owner)


@kernel
def _count_all(tape: I64, nodes: U32, rows: int, opener: int, offsets: U32) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        count += count_children(tape, nodes[row]) if opener_of(tape, nodes[row]) == opener else 0
        offsets[row + 1] = count
    return count


@kernel
def _list_children(tape: I64, nodes: U32, offsets: U32, rows: int, children: U32, keys: int) -> None:
    for row in range(rows):
        child = nodes[row] + 1
        for place in range(offsets[row], offsets[row + 1]):
            if keys:
                start, length = key_of(tape, child)
                Texts(keys)[place] = make_text(start + -1, length + 2)
            children[place] = child
            child = after_node(tape, child)


@on_vectors(fails=guards.JSON_SHAPE)
def _labelled(invocation: Invocation, json: AnyVector, refused: AnyVector) -> AnyVector:
    type, rows, labels = invocation.call.type, invocation.rows, invocation.call.type.labels or ()
    found, valid, ok = members_of(parsed(json), labels, range(len(labels))), allocate(rows), allocate(rows)
    present = flag_without(found.states, rows, ABSENT | IS_NULL, valid)
    flag_without(found.states, rows, invocation.constant(1), ok)
    fields = [LazyVector(each.values) for each in found.values]
    return invocation.checked(StructVector(type, rows, fields, valid if present < rows else 0), ok)


@on_vectors()
def _values_within(invocation: Invocation, json: AnyVector) -> AnyVector:
    values, offsets = parsed(json), offsets_for(invocation.rows)
    spans = Spans.counted(
        offsets, values.rows, _count_within(values.tape, values.nodes, values.rows, offsets)
    )
    nodes = allocate(U32.width * spans.items)
    _list_within(values.tape, values.nodes, offsets, values.rows, nodes)
    child = values.at(nodes, spans.items).values()
    return ListVector.of_offsets(
        invocation.call.type, values.rows, offsets, spans.items, child, validity_of(json), json
    )


@kernel
def _count_within(tape: I64, nodes: U32, rows: int, offsets: U32) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        count += (after_node(tape, nodes[row]) - nodes[row]) * (nodes[row] != NO_VALUE)
        offsets[row + 1] = count
    return count


@kernel
def _list_within(tape: I64, nodes: U32, offsets: U32, rows: int, within: U32) -> None:
    """List each value and all within it, a level at a time. The list is its own queue."""
    for row in range(rows):
        count, within[offsets[row]] = offsets[row] + 1, nodes[row]
        for parent in range(offsets[row], offsets[row + 1]):
            child = within[parent] + 1
            while child < after_node(tape, within[parent]):
                within[count] = child
                count, child = count + 1, after_node(tape, child)
