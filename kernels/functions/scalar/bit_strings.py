"""The operators and functions of BIT, whose raw form has an ASCII digit for each bit."""

from collections.abc import Callable

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, make_text
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.casts.bit_strings import are_bits
from pelton.kernels.functions.scalar.casts.scanning import ZERO
from pelton.kernels.functions.scalar.numbers.bits import bitwise_and, bitwise_or, bitwise_xor
from pelton.kernels.functions.scalar.texts.searching import position_of
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, BIT, BLOB, INTEGER, VARCHAR

_SAME_SIZE = Space(per_byte=1)
_COUNT = (BIT,), BIGINT


def _declare(name: str, combine: Callable[[int, int], int], example: dict[str, object]) -> None:
    def combined(space: U8, left: Text, right: Text) -> tuple[Text, bool]:
        """The same of two bit strings, which must be of one length."""
        count = min(len(left), len(right))
        for at in range(count):
            space[at] = ZERO | combine(left.data[at], right.data[at]) & 1
        return make_text(space, count), len(left) == len(right)

    fault = "The bit strings {0} and {1} differ in length"
    body = named(f"{combine.__name__}_of_bits", combined)
    native(name, ((BIT, BIT), BIT), examples=example, size=_SAME_SIZE, fails=fault)(body)


_declare("&", bitwise_and, {"B'110' & B'011'": "010"})
_declare("|", bitwise_or, {"B'110' | B'011'": "111"})
_declare("xor", bitwise_xor, {"xor(B'110', B'011')": "101"})


@native("~", ((BIT,), BIT), examples={"~B'110'": "001"}, size=_SAME_SIZE)
def invert_bits(space: U8, bits: Text) -> Text:
    """A bit string with every bit flipped."""
    for at in range(len(bits)):
        space[at] = bits.data[at] ^ 1
    return make_text(space, len(bits))


@native(
    "<<",
    ((BIT, INTEGER), BIT),
    examples={"B'011' << 1": "110"},
    size=_SAME_SIZE,
    fails="{0} can't be shifted left by {1}",
)
def shift_bits_left(space: U8, bits: Text, count: int) -> tuple[Text, bool]:
    """A bit string without its first bits, and with as many zeros at its end."""
    dropped = min(max(count, 0), len(bits))
    fill_bytes(space, ZERO, len(bits))
    copy_bytes(space, bits.data + dropped, len(bits) - dropped)
    return make_text(space, len(bits)), count >= 0


@native(">>", ((BIT, INTEGER), BIT), examples={"B'011' >> 1": "001"}, size=_SAME_SIZE)
def shift_bits_right(space: U8, bits: Text, count: int) -> Text:
    """A bit string without its last bits, and with as many zeros at its start. A negative count drops all."""
    dropped = count if 0 <= count < len(bits) else len(bits)
    fill_bytes(space, ZERO, dropped)
    copy_bytes(space + dropped, bits.data, len(bits) - dropped)
    return make_text(space, len(bits))


@native("length len char_length character_length bit_length", _COUNT, examples={"length(B'0110')": 4})
def count_bits(bits: Text) -> int:
    """The number of bits in a bit string."""
    return len(bits)


@native("octet_length", _COUNT, examples={"octet_length(B'101010101')": 2})
def count_octets(bits: Text) -> int:
    """The number of bytes that a bit string fills."""
    return len(bits) + 7 >> 3


@native("bit_count", _COUNT, examples={"bit_count(B'0110')": 2})
def count_set_bits(bits: Text) -> int:
    """The number of ones in a bit string."""
    count = 0
    for at in range(len(bits)):
        count += bits.data[at] & 1
    return count


@native("get_bit", ((BIT, INTEGER), INTEGER), examples={"get_bit(B'01', 1)": 1}, fails="{0} has no bit {1}")
def get_bit(bits: Text, index: int) -> tuple[int, bool]:
    """The bit at an index from 0."""
    return (bits.data[index] & 1, True) if 0 <= index < len(bits) else (0, False)


@native(
    "set_bit",
    ((BIT, INTEGER, INTEGER), BIT),
    examples={"set_bit(B'000', 1, 1)": "010"},
    size=_SAME_SIZE,
    fails="Bit {1} of {0} can't be set to {2}",
)
def set_bit(space: U8, bits: Text, index: int, bit: int) -> tuple[Text, bool]:
    """A bit string with 0 or 1 at an index from 0."""
    if not (0 <= index < len(bits) and 0 <= bit <= 1):
        return bits, False
    copy_bytes(space, bits.data, len(bits))
    space[index] = ZERO + bit
    return make_text(space, len(bits)), True


@native("bit_position", ((BIT, BIT), INTEGER), examples={"bit_position(B'01', B'1001')": 3})
def bit_position(sought: Text, bits: Text) -> int:
    """Where the first bit string starts in the second, from 1, or 0 if it isn't there."""
    return position_of(bits, sought)


@macro("bitstring", (VARCHAR, INTEGER), (BIT, INTEGER), examples={"bitstring('11', 5)": "00011"})
def padded_bits(bits: Expr, length: Expr) -> Expr:
    """The bits, after enough zeros to make them this many."""
    return call(_padded, [bits, length], BIT)


@helper
def _padded_size(bits: Text, length: int) -> int:
    return max(length, 0)


@native(size=_padded_size, fails="{0} is not a string of from 1 to {1} bits")
def _padded(space: U8, bits: Text, length: int) -> tuple[Text, bool]:
    if not (0 < len(bits) <= length and are_bits(bits)):
        return bits, False
    fill_bytes(space, ZERO, length - len(bits))
    copy_bytes(space + (length - len(bits)), bits.data, len(bits))
    return make_text(space, length), True


@native(
    "bitstring_byte_comparable",
    ((BIT,), BLOB),
    examples={"bitstring_byte_comparable(B'10')": b"\3\2"},
    size=_SAME_SIZE,
)
def ordering_bytes(space: U8, bits: Text) -> Text:
    """Bytes that order as the bit string does."""
    for at in range(len(bits)):
        space[at] = 2 + (bits.data[at] & 1)
    return make_text(space, len(bits))
