"""What the functions of whole documents share. They take JSON minified, so that equal parts have equal bytes.

Kernels can't recurse, so one that must return to a container keeps a stack in scratch memory.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Text
from pelton.kernels.compiler.primitives import address, copy_bytes, make_text
from pelton.kernels.functions.scalar.json.extracting import minify
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    COLON,
    COMMA,
    OBJECT,
    OBJECT_END,
    QUOTE,
    next_bytes,
    string_end,
    word_end,
)
from pelton.kernels.functions.scalar.json.tape import (
    NO_VALUE,
    Parsed,
    after_node,
    key_of,
    length_of,
    opener_of,
    start_of,
    text_of,
)
from pelton.kernels.functions.scalar.json.validating import validated
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.comparing import texts_equal
from pelton.planner.logical.expressions import Expr

PUNCTUATION = (ARRAY, ARRAY_END, OBJECT, OBJECT_END, COMMA, COLON)
SORTING_BYTES = 8
_SHORT_COPY_BYTES = 32


def document(value: Expr) -> Expr:
    """A value as these functions need it. Even a column of JSON is checked, which gives it its tape."""
    return validated(minify(value))


def scratch_for(values: Parsed, bytes_per_byte: int) -> int:
    """Memory in proportion to the longest value. No value has more nodes or levels than bytes."""
    return allocate(bytes_per_byte * (_longest(values.tape, values.nodes, values.rows) + 1))


@kernel
def _longest(tape: I64, nodes: U32, rows: int) -> int:
    longest = 0
    for row in range(rows):
        longest = max(longest, length_of(tape, nodes[row]))
    return longest


@helper
def token_end(json: Text, start: int) -> int:
    byte = json.data[start]
    return (
        string_end(json, start)
        if byte == QUOTE
        else start + 1
        if byte in PUNCTUATION
        else word_end(json, start)
    )


@helper
def copy_part(space: U8, end: int, json: Text, start: int, after: int) -> int:
    copy_bytes(space + end, json.data + start, after - start)
    return end + after - start


@helper
def copy_padded(space: U8, end: int, source: U8, length: int) -> int:
    """Copy between two padded buffers, and return the new end. It may write past that."""
    if length <= _SHORT_COPY_BYTES:
        copy_bytes(space + end, source, _SHORT_COPY_BYTES)
    else:
        copy_bytes(space + end, source, length)
    return end + length


@helper
def member_of(tape: I64, node: int) -> tuple[U8, int]:
    """The start and the length of a member, with its key."""
    start = key_of(tape, node)[0] + -1
    return start, address(start_of(tape, node)) + length_of(tape, node) - address(start)


@helper
def are_alike(tape: I64, node: int, other_tape: I64, other: int) -> bool:
    length = length_of(tape, node)
    return length == length_of(other_tape, other) and texts_equal(
        text_of(tape, node), text_of(other_tape, other)
    )


@helper
def member_like(tape: I64, node: int, other_tape: I64, other: int) -> int:
    """An object's member that has the same key as one on another tape, or NO_VALUE. So may `node` be."""
    start, length = key_of(other_tape, other)
    child, key = node + 1, make_text(start, length)
    while child < after_node(tape, node):
        own, own_length = key_of(tape, child)
        if own_length == length and texts_equal(make_text(own, length), key):
            return child
        child = after_node(tape, child)
    return NO_VALUE


@helper
def _precedes(tape: I64, node: int, other: int) -> bool:
    start, length = key_of(tape, node)
    other_start, other_length = key_of(tape, other)
    key, other_key = make_text(start, length), make_text(other_start, other_length)
    position = other_position = 0
    while position < length and other_position < other_length:
        byte, _, position = next_bytes(key, position)
        other_byte, _, other_position = next_bytes(other_key, other_position)
        if byte != other_byte:
            return byte < other_byte
    return position == length and (other_position < other_length or node < other)


@helper
def _shell_sort(tape: I64, members: U32, count: int) -> None:
    gap = count
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for index in range(gap, count):
            member, place = members[index], index
            while place >= gap and _precedes(tape, member, members[place - gap]):
                members[place], place = members[place - gap], place - gap
            members[place] = member


@helper
def write_sorted(space: U8, tape: I64, root: int, scratch: U32) -> None:
    """Copy a value with every object's members in the order of their keys. It takes SORTING_BYTES per node.

    Sorting changes no length. So each object in turn, from the outside in, moves its own members.
    """
    places, members = scratch + -root, scratch + (after_node(tape, root) - root)
    copy_bytes(space, start_of(tape, root), length_of(tape, root))
    places[root] = 0
    for node in range(root, after_node(tape, root)):
        count, child, place = 0, node + 1, places[node] + 1
        while child < after_node(tape, node):
            members[count], count, child = child, count + 1, after_node(tape, child)
        is_object = opener_of(tape, node) == OBJECT
        _shell_sort(tape, members, count * is_object)
        for index in range(count):
            child = members[index]
            length = length_of(tape, child)
            if is_object:
                start, length = member_of(tape, child)
                copy_bytes(space + place, start, length)
                space[place + length] = COMMA if index + 1 < count else OBJECT_END
            places[child], place = place + length - length_of(tape, child), place + length + 1
