"""Reads Thrift's compact protocol, which encodes footers, page headers and indexes.

A field is known by its path: the ids that lead to it, one hexadecimal digit each.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, Record
from pelton.kernels.compiler.primitives import address, is_below, shift_right, stack_bytes
from pelton.kernels.formats.parquet.varint import read_varint

STOP, TRUE, FALSE, BYTE, INT16, INT32, INT64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(13)
# What ends a walk.
FINISHED, MALFORMED = -1, -2
_MAX_DEPTH = 14


class Walk(Record):
    """A place in a struct, at any depth. A `_Level` follows it for each."""

    position: int
    end: int
    depth: int


class _Level(Record):
    """An open struct, whose `element` is STOP, or an open list."""

    path: int
    element: int
    last_id: int
    left: int


WALK_BYTES = Walk.size + (_MAX_DEPTH + 1) * _Level.size


@helper
def read_field(position: int, end: int, last_id: int) -> tuple[int, int, int]:
    """The kind and the id of a struct's next field, and the position of its value."""
    tag = U8(position)[0]
    if tag & 15 == STOP or tag >> 4:
        return tag & 15, last_id + (tag >> 4), position + 1
    field, position = read_varint(position + 1, end)
    return tag & 15, field >> 1 & 0xFFFF, position


@helper
def read_scalar(kind: int, position: int, end: int) -> tuple[int, int]:
    """A number, a truth or a BINARY's length, and the position after it, which is beyond `end` if damaged."""
    if not INT16 <= kind <= BINARY or kind == DOUBLE:
        return int(kind == TRUE), position + 8 * int(kind == DOUBLE) + int(kind == BYTE)
    value, position = read_varint(position, end)
    if kind == BINARY:
        return value, position + value if is_below(value, 1 << 31) else end + 1
    return shift_right(value, 1) ^ -(value & 1), position


@helper
def start_walk(walk: Walk, start: int, end: int) -> None:
    walk.position, walk.end, walk.depth = start, end, 0
    level = _Level(address(walk + 1))
    level.path, level.element, level.last_id = 0, STOP, 0


@helper
def next_field(walk: Walk) -> tuple[int, int, int]:
    """The kind, path and value of the next scalar or struct. The walk then stands after a BINARY's bytes."""
    end = walk.end
    while walk.position < end and 0 <= walk.depth < _MAX_DEPTH:
        level = _Level(address(walk + 1)) + walk.depth
        kind, path, inner = level.element, level.path, level + 1
        if kind == STOP:
            kind, field, walk.position = read_field(walk.position, end, level.last_id)
            level.last_id, path = field, path << 4 | (field if 0 < field < 15 else 15)
        elif level.left > 0:
            level.left -= 1
            if kind <= FALSE:
                walk.position += 1
                return TRUE, path, int(U8(walk.position - 1)[0] == TRUE)
        else:
            kind = STOP
        if kind == STOP:
            walk.depth -= 1
        elif kind == STRUCT:
            inner.path, inner.element, inner.last_id, walk.depth = path, STOP, 0, walk.depth + 1
            return kind, path, 0
        elif LIST <= kind <= SET:
            tag = U8(walk.position)[0]
            count, walk.position = tag >> 4, walk.position + 1
            if count == 15:
                count, walk.position = read_varint(walk.position, end)
            # Some writers give an empty list no type of element.
            inner.path, inner.element, inner.left, walk.depth = (
                path,
                max(tag & 15, TRUE),
                count,
                walk.depth + 1,
            )
        elif kind >= MAP:
            break
        else:
            value, walk.position = read_scalar(kind, walk.position, end)
            return kind if walk.position <= end else MALFORMED, path, value
    return FINISHED if walk.depth < 0 and walk.position <= end else MALFORMED, 0, 0


@helper
def place_of(walk: Walk, start: int, length: int) -> int:
    """The place of the BINARY that was read last: its offset from `start` << 32 | its length."""
    return (walk.position - length - start) << 32 | length


@kernel
def collect(start: int, end: int, wanted: int, values: I64) -> int:
    """List the values at one path, and return how many they are: none in a malformed struct.

    `values` has room for a word for each byte. A BINARY is listed as its place.
    """
    walk, count = Walk(stack_bytes(WALK_BYTES)), 0
    start_walk(walk, start, end)
    while True:
        kind, path, value = next_field(walk)
        if kind < 0:
            return count if kind == FINISHED else 0
        if path == wanted and count < end - start:
            values[count] = place_of(walk, start, value) if kind == BINARY else value
            count += 1
