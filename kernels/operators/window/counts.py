"""A set of ranks up to some `size`, which tells how many lie below one, and which is the nth.

It is a tree whose nodes are a cache line of 32-bit counts: for each child, the members of the children before
it. A node is changed or searched as a whole, without a branch. The levels lie in turn, from the root down.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U32
from pelton.kernels.compiler.primitives import (
    WORD_LANES,
    beyond_mask,
    count_ones,
    leading_zeros,
    load_words,
    store_words,
)
from pelton.kernels.vectors.buffers import zeroed

_BITS = 4
_CHILDREN = 1 << _BITS
_LAST = _CHILDREN - 1
CHANGES_BYTES = 2 * _CHILDREN * U32.width


def empty_tree(size: int) -> int:
    return zeroed(
        U32.width * sum(_level_size(size, shift) for shift in range(0, size.bit_length() + 1, _BITS))
    )


@helper
def _level_size(size: int, shift: int) -> int:
    return (size >> shift | _LAST) + 1


@helper
def _root_shift(size: int) -> int:
    return 63 - leading_zeros(size | 1) & -_BITS


@helper
def set_change(changes: U32, change: int) -> None:
    """Fill `CHANGES_BYTES` with zeros and then `change`, so that a slice has it for the later children."""
    for child in range(_CHILDREN):
        changes[child], changes[_CHILDREN + child] = 0, change


@helper
def add(tree: U32, size: int, rank: int, changes: U32) -> None:
    for shift in range(_root_shift(size), -1, -_BITS):
        node, own = tree + (rank >> shift & ~_LAST), rank >> shift & _LAST
        for child in range(0, _CHILDREN, WORD_LANES):
            store_words(node + child, load_words(node + child) + load_words(changes + (_LAST - own + child)))
        tree += _level_size(size, shift)


@helper
def count_below(tree: U32, size: int, rank: int) -> int:
    count = 0
    for shift in range(_root_shift(size), -1, -_BITS):
        count += tree[rank >> shift]
        tree += _level_size(size, shift)
    return count


@helper
def nth(tree: U32, size: int, index: int) -> int:
    """The member that has `index` others below it, or any rank if there is none."""
    place, index = 0, min(max(index, 0), size)
    for shift in range(_root_shift(size), -1, -_BITS):
        node = tree + (place << _BITS)
        later = count_ones(beyond_mask(node, index + 1) | beyond_mask(node + 8, index + 1) << 8)
        place = min((place << _BITS) + _LAST - later, size >> shift)
        index -= tree[place]
        tree += _level_size(size, shift)
    return place
