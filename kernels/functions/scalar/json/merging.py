"""Patching one JSON document with another, and finding the patch between two."""

from collections.abc import Sequence
from functools import reduce

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Texts
from pelton.kernels.compiler.primitives import address, compare_bytes, make_text
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.casts.scanning import word
from pelton.kernels.functions.scalar.casts.writing import write_word
from pelton.kernels.functions.scalar.json.documents import (
    SORTING_BYTES,
    are_alike,
    copy_padded,
    document,
    member_like,
    member_of,
    scratch_for,
    write_sorted,
)
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    COMMA,
    OBJECT,
    OBJECT_END,
)
from pelton.kernels.functions.scalar.json.tape import (
    NO_VALUE,
    after_node,
    is_null,
    length_of,
    opener_of,
    parsed,
    text_of,
)
from pelton.kernels.functions.scalar.nested.common import ANY, number
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import Case, Expr, IsNull
from pelton.planner.types import JSON

_PATCH, _MERGE, _COMPARE = range(3)
_FRAME_WORDS = 4
_NULL = word("null")


def _folded(mode: int, documents: Sequence[Expr]) -> Expr:
    def combined(first: Expr, second: Expr) -> Expr:
        first, second = document(first), document(second)
        return Case(
            ((IsNull(first), second),),
            vector_call(_combined, [first, second, number(mode)], JSON, strict=True),
        )

    return reduce(combined, documents)


@macro(
    "json_merge_patch",
    (ANY, ANY),
    examples={"""json_merge_patch('{"a": 1, "b": 2}', '{"a": null, "c": 3}')""": '{"b":2,"c":3}'},
    variadic=True,
)
def json_merge_patch(*documents: Expr) -> Expr:
    """The first, patched by each of the others as RFC 7396 describes."""
    return _folded(_PATCH, documents)


@macro(
    "json_deep_merge",
    (ANY, ANY),
    examples={"""json_deep_merge('{"a": 1}', '{"a": null, "c": 3}')""": '{"a":1,"c":3}'},
    variadic=True,
)
def json_deep_merge(*documents: Expr) -> Expr:
    """As `json_merge_patch`, but a null leaves what was there."""
    return _folded(_MERGE, documents)


@macro(
    "json_merge_patch_diff",
    (ANY, ANY),
    examples={"""json_merge_patch_diff('{"a": 1, "b": 2}', '{"b": 2, "c": 3}')""": '{"a":null,"c":3}'},
)
def json_merge_patch_diff(before: Expr, after: Expr) -> Expr:
    """The patch by which `json_merge_patch` turns the first into the second."""
    return _folded(_COMPARE, [before, after])


@on_vectors()
def _combined(invocation: Invocation, first: Vector, second: Vector, mode: AnyVector) -> Vector:
    rows, own, other = invocation.rows, parsed(first), parsed(second)
    sizes = [moves.text_bytes(each.data, JSON.width, rows, 0) for each in (first, second)]
    heap, texts = allocate(2 * sizes[0] + sizes[1]), allocate(JSON.width * rows)
    scratch = scratch_for(other, U32.width * _FRAME_WORDS), scratch_for(other, 2 + SORTING_BYTES)
    _combine_all(
        own.tape, own.nodes, other.tape, other.nodes, rows, invocation.constant(2), *scratch, heap, texts
    )
    return Vector(JSON, rows, texts, both_valid(first.valid, second.valid, rows), (heap, first, second))


@kernel
def _combine_all(
    first: I64,
    owns: U32,
    second: I64,
    others: U32,
    rows: int,
    mode: int,
    stack: U32,
    scratch: U8,
    heap: U8,
    texts: Texts,
) -> None:
    """Unlike RFC 7396, DuckDB keeps a patch's nulls if the whole target is no object."""
    for row in range(rows):
        own, other = owns[row], others[row]
        if opener_of(first, own) == OBJECT and opener_of(second, other) == OBJECT:
            length = _combine(heap, first, own, second, other, mode, stack, scratch)
            texts[row], heap = make_text(heap, length), heap + length
        else:
            texts[row] = (
                text_of(first, own) if mode == _MERGE and is_null(second, other) else text_of(second, other)
            )


@helper
def _add(space: U8, end: int, tape: I64, member: int, with_value: bool) -> int:
    start, length = member_of(tape, member)
    space[end] = COMMA
    length -= 0 if with_value else length_of(tape, member)
    return copy_padded(space, end + (space[end - 1] != OBJECT), start, length)


@helper
def _open(space: U8, end: int, first: I64, own: int, second: I64, other: int, mode: int) -> int:
    """Start an object with what is left of the first's members, or for a comparison, with those removed."""
    space[end], end, member = OBJECT, end + 1, own + 1
    while member < after_node(first, own):
        change = member_like(second, other, first, member)
        if change == NO_VALUE or (mode == _MERGE and is_null(second, change)):
            end = _add(space, end, first, member, mode != _COMPARE)
            end = write_word(space, end, _NULL) if mode == _COMPARE else end
        member = after_node(first, member)
    return end


@helper
def _are_equal(first: I64, own: int, second: I64, other: int, scratch: U8) -> bool:
    """Whether two values are equal, whatever the order of their objects' members."""
    length = length_of(second, other)
    if (
        are_alike(first, own, second, other)
        or length_of(first, own) != length
        or opener_of(first, own) != ARRAY
    ):
        return are_alike(first, own, second, other)
    write_sorted(scratch, first, own, U32(scratch + 2 * length))
    write_sorted(scratch + length, second, other, U32(scratch + 2 * length))
    return compare_bytes(scratch, scratch + length, length) == 0


@helper
def _combine(
    space: U8, first: I64, own: int, second: I64, other: int, mode: int, stack: U32, scratch: U8
) -> int:
    """Walk the second's objects. A frame has an object of each, the next member, and the output's end."""
    frame, end = stack, _open(space, 0, first, own, second, other, mode)
    frame[0], frame[1], frame[2] = own, other, other + 1
    while True:
        other = frame[2]
        if other == after_node(second, frame[1]):
            is_unchanged = mode == _COMPARE and space[end - 1] == OBJECT
            space[end], end = OBJECT_END, end + 1
            if address(frame) == address(stack):
                return end
            end, frame = frame[3] if is_unchanged else end, frame + -_FRAME_WORDS
            continue
        own, frame[2] = member_like(first, frame[0], second, other), after_node(second, other)
        has_object = opener_of(first, own) == OBJECT
        if opener_of(second, other) == OBJECT and (has_object or mode == _PATCH):
            frame += _FRAME_WORDS
            frame[0], frame[1], frame[2], frame[3] = own if has_object else NO_VALUE, other, other + 1, end
            end = _open(space, _add(space, end, second, other, False), first, frame[0], second, other, mode)
        elif not (
            _are_equal(first, own, second, other, scratch) if mode == _COMPARE else is_null(second, other)
        ):
            end = _add(space, end, second, other, True)
