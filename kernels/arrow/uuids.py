"""UUIDs between their raw form and Arrow's two: text, and 16 big-endian bytes."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, I64, U8, Texts
from pelton.kernels.compiler.primitives import choose, swap_bytes

TEXT_BYTES = 36
_SIGN = -(1 << 63)


@helper
def _place(digit: int) -> int:
    """Where a hexadecimal digit stands among the hyphens."""
    return digit + (digit >= 8) + (digit >= 12) + (digit >= 16) + (digit >= 20)


@kernel
def to_texts(uuids: I64, rows: int, offsets: I32, content: U8) -> None:
    for row in range(rows):
        text = content + TEXT_BYTES * row
        text[8] = text[13] = text[18] = text[23] = ord("-")
        for digit in range(32):
            word = choose(digit < 16, uuids[2 * row + 1] ^ _SIGN, uuids[2 * row])
            value = word >> 60 - 4 * (digit & 15) & 15
            text[_place(digit)] = value + choose(value < 10, ord("0"), ord("a") - 10)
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
            for digit in range(32):
                character = text.data[_place(digit)]
                high = high << 4 | low >> 60 & 15
                low = low << 4 | (character & 15) + 9 * (character >> 6) & 15
        uuids[2 * row], uuids[2 * row + 1] = low, high ^ _SIGN


@kernel
def to_bytes(uuids: I64, rows: int, target: I64) -> None:
    for row in range(rows):
        target[2 * row] = swap_bytes(uuids[2 * row + 1] ^ _SIGN)
        target[2 * row + 1] = swap_bytes(uuids[2 * row])
