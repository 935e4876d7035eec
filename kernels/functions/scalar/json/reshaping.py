"""Functions that search or tidy a whole document."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools, Text, Texts
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.casts.scanning import byte_at
from pelton.kernels.functions.scalar.json.documents import (
    SORTING_BYTES,
    are_alike,
    copy_padded,
    document,
    member_like,
    scratch_for,
    token_end,
    write_sorted,
)
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    COLON,
    COMMA,
    OBJECT,
    QUOTE,
)
from pelton.kernels.functions.scalar.json.tape import (
    NO_VALUE,
    after_node,
    length_of,
    opener_of,
    parsed,
)
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BOOLEAN, JSON, VARCHAR

_FRAME_WORDS = 4


@macro("json_contains", (ANY, ANY), examples={"""json_contains('{"a": [1, 2]}', '[2]')""": True})
def json_contains(haystack: Expr, needle: Expr) -> Expr:
    """Whether some value within the first has at least the keys and elements of the second."""
    return vector_call(_contains, [document(haystack), document(needle)], BOOLEAN, strict=True)


@on_vectors()
def _contains(invocation: Invocation, haystacks: Vector, needles: Vector) -> Vector:
    rows, hay, sought = invocation.rows, parsed(haystacks), parsed(needles)
    found, stack = allocate(rows), scratch_for(sought, U32.width * _FRAME_WORDS)
    _search(hay.tape, hay.nodes, sought.tape, sought.nodes, rows, stack, found)
    return Vector(
        BOOLEAN, rows, found, both_valid(haystacks.valid, needles.valid, rows), (haystacks, needles)
    )


@kernel
def _search(hay: I64, roots: U32, tape: I64, needles: U32, rows: int, stack: U32, found: Bools) -> None:
    for row in range(rows):
        node, end, needle = roots[row], after_node(hay, roots[row]), needles[row]
        while node < end and not (
            opener_of(hay, node) == opener_of(tape, needle) and _covers(stack, hay, node, tape, needle)
        ):
            node += 1
        found[row] = node < end


@helper
def _covers(stack: U32, hay: I64, node: int, tape: I64, sought: int) -> bool:
    """Whether a value of the haystack has all that the `sought` one has.

    A frame has a container of each, the needle's child that is sought in it, and the haystack's last tried.
    """
    depth = 0
    while True:
        opener, is_covered = opener_of(tape, sought), are_alike(hay, node, tape, sought)
        if not is_covered and opener in (ARRAY, OBJECT) and opener_of(hay, node) == opener:
            frame, depth = stack + _FRAME_WORDS * depth, depth + 1
            frame[0], frame[1], frame[2], frame[3] = node, sought, sought + 1, NO_VALUE
        node = NO_VALUE
        while node == NO_VALUE:
            if depth == 0:
                return is_covered
            frame = stack + _FRAME_WORDS * (depth - 1)
            container, sought, tried = frame[0], frame[2], frame[3]
            if tried != NO_VALUE and is_covered:
                sought, tried = after_node(tape, sought), NO_VALUE
            is_covered = sought == after_node(tape, frame[1])
            if not is_covered and opener_of(hay, container) == OBJECT:
                node = member_like(hay, container, tape, sought) if tried == NO_VALUE else NO_VALUE
            elif not is_covered:
                node = container + 1 if tried == NO_VALUE else after_node(hay, tried)
                node = node if node < after_node(hay, container) else NO_VALUE
            frame[2], frame[3], depth = sought, node, depth - (node == NO_VALUE)


@macro("json_normalize", (ANY,), examples={"""json_normalize('{"b": 1, "a": 2}')""": '{"a":2,"b":1}'})
def json_normalize(value: Expr) -> Expr:
    """The text without spaces, and with each object's keys in order."""
    return vector_call(_normalized, [document(value)], VARCHAR, strict=True)


@on_vectors()
def _normalized(invocation: Invocation, json: Vector) -> Vector:
    rows, values = json.rows, parsed(json)
    heap, texts = allocate(moves.text_bytes(json.data, JSON.width, rows, 0)), allocate(VARCHAR.width * rows)
    _sort_all(values.tape, values.nodes, rows, scratch_for(values, SORTING_BYTES), heap, texts)
    return Vector(VARCHAR, rows, texts, json.valid, (heap, json))


@kernel
def _sort_all(tape: I64, nodes: U32, rows: int, scratch: U32, heap: U8, texts: Texts) -> None:
    for row in range(rows):
        write_sorted(heap, tape, nodes[row], scratch)
        texts[row] = make_text(heap, length_of(tape, nodes[row]))
        heap += length_of(tape, nodes[row])


@macro("json_strip_nulls", (ANY,), examples={"""json_strip_nulls('[{"a": null}, null]')""": "[{},null]"})
def json_strip_nulls(value: Expr) -> Expr:
    """The document without the members of objects that are null."""
    return call(_without_nulls, [document(value)], JSON)


@native(size=Space(per_byte=1))
def _without_nulls(space: U8, json: Text) -> Text:
    position = end = 0
    while position < len(json):
        after = token_end(json, position)
        is_key = json.data[position] == QUOTE and byte_at(json, after) == COLON
        if is_key and byte_at(json, after + 1) == ord("n") and byte_at(json, after + 2) == ord("u"):
            after = token_end(json, after + 1)
            end -= json.data[after] != COMMA and space[end - 1] == COMMA
            after += json.data[after] == COMMA
        else:
            end = copy_padded(space, end, json.data + position, after - position)
        position = after
    return make_text(space, end)
