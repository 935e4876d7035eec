"""A perfect hash of sparse integer keys: each one's rank among them all.

There is a word for every 32 integers of the keys' range. Its low half has a bit for each that is a key, and
its high half counts the keys before those. Ranks keep the keys' order, so sorted rows are inserted and looked
up without a cache miss, and no key is stored or compared.

Workers set the bits with atomics, one job counts them, and only later jobs ask for ranks.
"""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, Bools
from pelton.kernels.compiler.primitives import (
    atomic_or,
    choose,
    count_ones,
    is_below,
    shift_right,
    wrapping_subtract,
)

_KEY_BITS = 0xFFFFFFFF


def words_for(span: int) -> int:
    """Count the words for keys that are up to `span` apart. One more must follow them, and stay zero."""
    return (span >> 5) + 1


@kernel
def mark(words: I64, least: int, keys: I64, usable: Bools, rows: int) -> None:
    # Neighbouring keys often share a word, and then one atomic write serves them all.
    pending_word = pending = 0
    for row in range(rows):
        if usable[row]:
            offset = wrapping_subtract(keys[row], least)
            if offset >> 5 != pending_word:
                atomic_or(words + pending_word, pending)
                pending_word, pending = offset >> 5, 0
            pending |= 1 << (offset & 31)
    atomic_or(words + pending_word, pending)


@kernel
def count(words: I64, size: int) -> None:
    before = 0
    for at in range(size):
        own = words[at] & _KEY_BITS
        words[at] = before << 32 | own
        before += count_ones(own)


@kernel
def rank(words: I64, size: int, least: int, keys: I64, rows: int, ranks: I64) -> None:
    """Find each key's rank, or -1 if it wasn't marked."""
    for row in range(rows):
        offset = wrapping_subtract(keys[row], least)
        at, bit = shift_right(offset, 5), 1 << (offset & 31)
        word = words[choose(is_below(at, size), at, size)]
        ranks[row] = choose(word & bit != 0, shift_right(word, 32) + count_ones(word & bit - 1), -1)
