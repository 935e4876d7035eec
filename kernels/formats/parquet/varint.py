"""Integers of seven bits to a byte, as Thrift, Snappy and Parquet's runs all write them."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8


@helper
def read_varint(position: int, end: int) -> tuple[int, int]:
    """The value and the position after it, which is beyond `end` if the integer is cut off or too long."""
    value, shift = 0, 0
    while (position < end) & (shift < 64):
        byte = U8(position)[0]
        value |= (byte & 127) << shift
        position += 1
        if byte < 128:
            return value, position
        shift += 7
    return 0, end + 1
