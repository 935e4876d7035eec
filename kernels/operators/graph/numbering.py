"""Kernels that number the vertices from 0, in the order of their ids.

Ids that fill enough of their range are marked in an array over it. All others are sorted.
"""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools
from pelton.kernels.keys.packing import keys_equal
from pelton.kernels.operators.graph.edges import Chunk


@kernel
def mark_codes(split: int, chunks: Chunk, seen: U8) -> None:
    chunk = chunks + split
    ends, own = U32(chunk.memory), seen + chunk.first_code
    for at in range(2 * chunk.edges):
        # A store that changes nothing would still take the line from the other workers' caches.
        # All store 1 and only a later job counts them, so the order in which they are seen can't matter.
        if not own[ends[at]]:
            own[ends[at]] = 1


@kernel
def number_in_order(codes: U32, count: int, numbers: U32) -> None:
    for number in range(count):
        numbers[codes[number]] = number


@kernel
def rank_sorted(keys: I64, words: int, texts: int, count: int, rank: int, is_new: Bools, ranks: U32) -> None:
    """Flag each key that differs from the one before, and count the flags. The first's is `rank`."""
    is_new[0], ranks[0] = rank != 0, rank
    for at in range(1, count):
        is_new[at] = differs = not keys_equal(keys + at * words, keys + (at - 1) * words, words, texts, 0)
        rank += int(differs)
        ranks[at] = rank


@kernel
def number_by_rank(codes: U32, ranks: U32, count: int, earlier: int, numbers: U32) -> None:
    """Number each code by its rank, given that `earlier` vertices come before the one of rank 1."""
    for at in range(count):
        numbers[codes[at]] = earlier + ranks[at] - 1
