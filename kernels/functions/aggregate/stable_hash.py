"""The hash that sketches keep. It is part of the saved format, so it can never change.

A value is a list of 64-bit words, which doesn't depend on its type's width. Starting from zero, each word
is added to the hash, with the golden ratio's bits, and the sum is put through SplitMix64's finalizer.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, Text
from pelton.kernels.compiler.primitives import narrow, shift_right, wide, wrapping_add, wrapping_multiply
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.ordering import kind_of
from pelton.kernels.vectors.comparing import float_key, interval_key
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT

_GOLDEN, _FIRST_FACTOR, _SECOND_FACTOR = (
    bits - (1 << 64) for bits in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def stable_hash(value: Expr) -> Expr:
    bodies = {"integer": _of_integer, "float": _of_float, "interval": _of_interval, "text": hash_of_text}
    return call(bodies[kind_of(value.type)], [value], BIGINT)  # type: ignore[arg-type]


@helper
def _mixed(hash: int, word: int) -> int:
    bits = wrapping_add(wrapping_add(hash, _GOLDEN), word)
    bits = wrapping_multiply(bits ^ shift_right(bits, 30), _FIRST_FACTOR)
    bits = wrapping_multiply(bits ^ shift_right(bits, 27), _SECOND_FACTOR)
    return bits ^ shift_right(bits, 31)


@native()
def _of_integer(number: int) -> int:
    """Hash an integer's low word, and then its high word unless the value fits in the low one."""
    whole = wide(number)
    hash = _mixed(0, narrow(whole))
    return hash if narrow(whole) == whole else _mixed(hash, narrow(whole >> 64))


@native()
def _of_float(number: float) -> int:
    return _mixed(0, float_key(float(number)))


@native()
def _of_interval(interval: int) -> int:
    return _of_integer(interval_key(interval))


@native()
def hash_of_text(text: Text) -> int:
    """Hash the length, then the bytes in little-endian words. The last, perhaps empty, is zero-padded."""
    length = len(text)
    hash = _mixed(0, length)
    if length < 8:
        return _mixed(hash, shift_right(text.head, 32) | text.tail << 32)
    for word in range(length >> 3):
        hash = _mixed(hash, I64(text.data)[word])
    last = I64(text.data + (length - 8))[0]
    return _mixed(hash, shift_right(shift_right(last, 8), 56 - 8 * (length & 7)))
