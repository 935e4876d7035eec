"""Reads Thrift's compact protocol, which encodes footers and page headers."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import is_below, shift_right
from pelton.kernels.formats.parquet.varint import read_varint

STOP, TRUE, FALSE, BYTE, INT16, INT32, INT64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(13)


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
