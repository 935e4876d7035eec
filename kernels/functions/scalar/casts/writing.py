"""Small steps that the casts to text share. Each writes at `position`, and returns where it stopped."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, I128, LOW_BITS, U8
from pelton.kernels.compiler.primitives import (
    fill_bytes,
    move_bytes,
    narrow,
    quotient,
    shift_right,
    stack_bytes,
    swap_bytes,
    trailing_zeros,
)
from pelton.kernels.functions.scalar.casts.scanning import POINT, ZERO

UPPER_A, LOWER_A = b"Aa"
_EIGHT, _ZEROS = 10**8, 0x3030303030303030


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
def _eight_digits(number: int) -> int:
    """The eight digits of a number below 10**8, as the bytes of an integer, with the first lowest."""
    upper = number * 109_951_163 >> 40
    fours = upper | number - 10_000 * upper << 32
    upper = fours * 10_486 >> 20 & 0x0000007F0000007F
    twos = upper | fours - 100 * upper << 16
    upper = twos * 103 >> 10 & 0x000F000F000F000F
    return upper | twos - 10 * upper << 8


@helper
def _write_leading(space: U8, position: int, number: int, least: int) -> int:
    digits = _eight_digits(number)
    skipped = min(trailing_zeros(digits) >> 3, 8 - least)
    I64(space + position)[0] = shift_right(digits | _ZEROS, 8 * skipped & 63)
    return position + 8 - skipped


@helper
def write_digits(space: U8, position: int, number: int, least: int) -> int:
    """The digits of a number, without its sign, after enough zeros to make `least`.

    It may overwrite up to eight bytes beyond them.
    """
    if -_EIGHT < number < _EIGHT and least <= 8:
        return _write_leading(space, position, abs(narrow(number)), max(least, 0))
    rest, chunks, count = number, I64(stack_bytes(40)), 0
    while not -_EIGHT < rest < _EIGHT:
        above = quotient(rest, _EIGHT)
        chunks[count], rest, count = abs(narrow(rest - above * _EIGHT)), above, count + 1
    least -= 8 * count
    if least > 8:
        fill_bytes(space + position, ZERO, least - 8)
        position, least = position + least - 8, 8
    position = _write_leading(space, position, abs(narrow(rest)), max(least, 0))
    for at in range(count):
        I64(space + position)[at] = _eight_digits(chunks[count - 1 - at]) | _ZEROS
    return position + 8 * count


@helper
def insert_point(space: U8, end: int, decimals: int) -> int:
    """Put a point before the last `decimals` bytes. It may overwrite up to sixteen bytes beyond them."""
    first = space + (end - decimals)
    if decimals <= 16:
        I128(first + 1)[0] = I128(first)[0]
    else:
        move_bytes(first + 1, first, decimals)
    first[0] = POINT
    return end + 1


@helper
def eight_hex_digits(word: int) -> int:
    """The lower-case digits of a 32-bit word, as the bytes of an integer that is ready to be stored."""
    spread = (word | word << 16) & 0x0000FFFF0000FFFF
    spread = (spread | spread << 8) & 0x00FF00FF00FF00FF
    spread = (spread | spread << 4) & 0x0F0F0F0F0F0F0F0F
    letters = spread + 0x0606060606060606 >> 4 & LOW_BITS
    return swap_bytes(spread + _ZEROS + (LOWER_A - ZERO - 10) * letters)
