"""UUIDs between their raw form and Arrow's two: text, and 16 big-endian bytes."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, I64, I128, LOW_BITS, U8, U32, Texts
from pelton.kernels.compiler.primitives import swap_bytes
from pelton.kernels.functions.scalar.casts.uuids import format_uuid

TEXT_BYTES = 36
_SIGN = -(1 << 63)


@helper
def _value_of(digits: int) -> int:
    """The number that eight hexadecimal digits spell."""
    value = swap_bytes((digits & 0x0F0F0F0F0F0F0F0F) + 9 * (digits >> 6 & LOW_BITS) & 0x0F0F0F0F0F0F0F0F)
    value = (value | value >> 4) & 0x00FF00FF00FF00FF
    value = (value | value >> 8) & 0x0000FFFF0000FFFF
    return (value | value >> 16) & 0xFFFFFFFF


@kernel
def to_texts(uuids: I64, rows: int, offsets: I32, content: U8) -> None:
    for row in range(rows):
        format_uuid(content + TEXT_BYTES * row, I128(uuids)[row])
        offsets[row] = TEXT_BYTES * row
    offsets[rows] = TEXT_BYTES * rows


@kernel
def from_texts(texts: Texts, rows: int, uuids: I64) -> None:
    """Read UUIDs from the form that `to_texts` writes, or from 16 bytes. Anything else lies under a NULL."""
    for row in range(rows):
        text, high, low = texts[row], 0, 0
        if len(text) == 16:
            high, low = swap_bytes(I64(text.data)[0]), swap_bytes(I64(text.data)[1])
        elif len(text) == TEXT_BYTES:
            second, third = (
                U32(text.data + 9)[0] | U32(text.data + 14)[0] << 32,
                U32(text.data + 19)[0] | U32(text.data + 24)[0] << 32,
            )
            high = _value_of(I64(text.data)[0]) << 32 | _value_of(second)
            low = _value_of(third) << 32 | _value_of(I64(text.data + 28)[0])
        uuids[2 * row], uuids[2 * row + 1] = low, high ^ _SIGN


@kernel
def to_bytes(uuids: I64, rows: int, target: I64) -> None:
    for row in range(rows):
        target[2 * row] = swap_bytes(uuids[2 * row + 1] ^ _SIGN)
        target[2 * row + 1] = swap_bytes(uuids[2 * row])
