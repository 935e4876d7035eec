"""Small steps that the casts to text share. Each writes at `position`, and returns where it stopped."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import quotient, remainder, shift_right, swap_bytes
from pelton.kernels.functions.scalar.casts.scanning import ZERO

UPPER_A, LOWER_A = b"Aa"


@helper
def digit_of(value: int, ten: int) -> int:
    """The character for a digit in any base up to 36, where `ten` is the letter that follows 9."""
    return ZERO + value if value < 10 else ten + value - 10


@helper
def write_word(space: U8, position: int, letters: int) -> int:
    """Write the bytes of `letters`, an integer that `word` has made."""
    while letters != 0:
        space[position] = letters
        letters = shift_right(letters, 8)
        position += 1
    return position


@helper
def write_digits(space: U8, position: int, number: int, least: int) -> int:
    """The digits of a number, without its sign, after enough zeros to make `least`."""
    count, rest = 0, number
    while rest != 0 or count < least:
        count, rest = count + 1, quotient(rest, 10)
    for place in range(position + count - 1, position - 1, -1):
        space[place] = ZERO + abs(remainder(number, 10))
        number = quotient(number, 10)
    return position + count


@helper
def eight_hex_digits(word: int) -> int:
    """The lower-case digits of a 32-bit word, as the bytes of an integer that is ready to be stored."""
    spread = (word | word << 16) & 0x0000FFFF0000FFFF
    spread = (spread | spread << 8) & 0x00FF00FF00FF00FF
    spread = (spread | spread << 4) & 0x0F0F0F0F0F0F0F0F
    letters = spread + 0x0606060606060606 >> 4 & 0x0101010101010101
    return swap_bytes(spread + 0x3030303030303030 + (LOWER_A - ZERO - 10) * letters)
