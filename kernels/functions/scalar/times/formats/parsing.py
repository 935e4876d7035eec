"""The formats of strftime and strptime, as programs that kernels follow.

Each step is two bytes: a letter as in `%Y` and the least digits to write, or 0 and a plain byte.
"""

import re

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import make_text
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import Literal
from pelton.planner.types import BLOB

FIRST_MONTH_NAME, FIRST_HALF_NAME = 7, 19
_NAME_BYTES = 10
_NAMES = """Sunday Monday Tuesday Wednesday Thursday Friday Saturday January February March April May June
    July August September October November December AM PM"""
NAMES = Literal(b"".join(f"{len(n):c}{n}".encode().ljust(_NAME_BYTES) for n in _NAMES.split()), BLOB)

_DIGITS = {
    **dict.fromkeys("aAbBpzZ", 0),
    **dict.fromkeys("uw", 1),
    **dict.fromkeys("dHImMSUVWy", 2),
    **dict.fromkeys("gj", 3),
    **dict.fromkeys("GY", 4),
    "f": 6,
    "n": 9,
}
_UNPADDED = frozenset("dHIjmMSy")
_SHORTHANDS = {"c": "%Y-%m-%d %H:%M:%S", "x": "%Y-%m-%d", "X": "%H:%M:%S", "T": "%H:%M:%S", "h": "%b"}
_PIECE = re.compile(r"%(-?)(.?)|[^%]+", re.DOTALL)


def program_of(format: str) -> bytes:
    if not format:
        raise BinderException("The format of a time can't be empty")
    steps = b""
    for piece in _PIECE.finditer(format):
        unpadded, letter = piece.groups()
        if letter is None or piece[0] == "%%":
            steps += b"".join(bytes([0, byte]) for byte in (letter or piece[0]).encode())
        elif letter in _SHORTHANDS and not unpadded:
            steps += program_of(_SHORTHANDS[letter])
        elif letter in (_UNPADDED if unpadded else _DIGITS):
            steps += bytes([ord(letter), 1 if unpadded else _DIGITS[letter]])
        else:
            raise BinderException(f'The format "{format}" has an unknown specifier, {piece[0]}')
    return steps


def for_reading(program: bytes) -> bytes:
    """Adapt a program for strptime, with the most digits to read in place of the least to write."""
    steps = zip(program[::2], program[1::2], strict=True)
    return b"".join(bytes([letter, _DIGITS[chr(letter)] if letter else byte]) for letter, byte in steps)


def letters_of(program: bytes) -> set[str]:
    return set(program[::2].decode()) - {"\0"}


@helper
def name_at(names: Text, number: int) -> Text:
    entry = names.data + _NAME_BYTES * number
    return make_text(entry + 1, entry[0])
