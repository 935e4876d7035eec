"""Builds the adjacency structure, in which each vertex's edges lie side by side.

    starts       per vertex, where its edges begin, and then the number of edges
    neighbours   per edge, the 32-bit number of the vertex at its other end
    weights      per edge, if there are any

A *partition* is a range of vertices. Each chunk is first ordered, in place, by the partition of one end. One
task then counts and places a partition's edges from all the chunks. So no two tasks write to one vertex, and
each writes within a range that fits in its cache.
"""

import ctypes
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, shift_right
from pelton.kernels.operators.graph.edges import (
    ENDS_BYTES,
    SOURCE,
    TARGET,
    WEIGHT_BYTES,
    Chunk,
    EdgeChunk,
    table_of,
    weights_of,
)
from pelton.kernels.operators.graph.workers import Scratch, Shared, Workers, zeroed

# So many entries past the last may be read, for the sake of prefetching.
EDGES_AHEAD = 64

_PARTITION_BITS = 7
_LEAST_SHIFT = 10


class Follows(Enum):
    """Which edges of a directed graph a vertex sees. EITHER is for work that treats both ends alike."""

    OUTGOING = auto()
    INCOMING = auto()
    EITHER = auto()


class Adjacency(NamedTuple):
    """Each vertex's edges, side by side. `out_degrees` comes only with INCOMING ones, which lack them."""

    vertices: int
    starts: Shared
    neighbours: Shared
    weights: Shared | None
    out_degrees: Shared | None


class Builder:
    """Builds the adjacency structure from chunks of edges, which it overwrites."""

    def __init__(
        self, workers: Workers, chunks: Sequence[EdgeChunk], vertices: int, *, is_weighted: bool
    ) -> None:
        self._workers, self._vertices, self._is_weighted = workers, vertices, is_weighted
        self._table, self._chunks = table_of(chunks), len(chunks)
        self._edges = sum(chunk.edges for chunk in chunks)
        self._scratch = Scratch(
            max(chunk.edges for chunk in chunks) * (ENDS_BYTES + WEIGHT_BYTES * is_weighted)
        )
        self._shift = max(vertices.bit_length() - _PARTITION_BITS, _LEAST_SHIFT)
        self._partitions = (vertices - 1 >> self._shift) + 1
        self._bounds = workers.memory(U32.width * (self._partitions + 1) * self._chunks)
        self._ordered_by: int | None = None

    def renumber(self, numbers: Shared) -> None:
        self._workers.run(_renumber, self._chunks, self._edges, self._table, numbers)

    def build(self, follows: Follows, *, directed: bool) -> Adjacency:
        """Build the structure. Undirected, each edge is seen from both its ends, but a loop only once."""
        workers, vertices = self._workers, self._vertices
        own_end = TARGET if follows is Follows.INCOMING else SOURCE
        sides = [own_end] if directed or follows is Follows.EITHER else [SOURCE, TARGET]
        out_degrees = self._degrees([SOURCE]) if sides == [TARGET] else None
        starts = self._degrees(sides)
        if follows is Follows.INCOMING and not out_degrees:
            out_degrees = workers.memory(I64.width * vertices)
            ctypes.memmove(out_degrees.address, starts.address, I64.width * vertices)
        entries = _add_up(starts.address, vertices)
        neighbours = workers.memory(U32.width * (entries + EDGES_AHEAD))
        weights = workers.memory(WEIGHT_BYTES * entries) if self._is_weighted else None
        for side in reversed(sides):
            self._by_partition(_place, side, side != sides[0], starts, neighbours, weights or 0)
        return Adjacency(vertices, starts, neighbours, weights, out_degrees)

    def _degrees(self, sides: Sequence[int]) -> Shared:
        degrees = zeroed(self._workers, I64.width * (self._vertices + 1))
        for side in sides:
            self._by_partition(_count, side, side != sides[0], degrees)
        return degrees

    def _by_partition(self, work: kernel, side: int, skips_loops: bool, *arguments: int | Shared) -> None:
        layout = self._table, self._bounds, self._partitions, side
        if self._ordered_by != side:
            self._ordered_by = side
            self._workers.run(
                _order, self._chunks, self._edges, *layout, self._shift, self._is_weighted, self._scratch
            )
        self._workers.run(work, self._partitions, self._edges, *layout, self._chunks, skips_loops, *arguments)


@kernel
def _renumber(split: int, chunks: Chunk, numbers: U32) -> None:
    chunk = chunks + split
    ends, own = U32(chunk.memory), numbers + chunk.first_code
    for at in range(2 * chunk.edges):
        ends[at] = own[ends[at]]


@helper
def _end(pair: int, side: int) -> int:
    return shift_right(pair, 32 * side) & 0xFFFFFFFF


@kernel
def _order(
    split: int,
    chunks: Chunk,
    bounds: U32,
    partitions: int,
    side: int,
    shift: int,
    is_weighted: int,
    spare: I64,
) -> None:
    """Counting-sort a chunk by partition. `bounds` gets each one's first edge, and the last one's end."""
    chunk, own = chunks + split, bounds + split * (partitions + 1)
    pairs, weights, edges = I64(chunk.memory), weights_of(chunk), chunk.edges
    fill_bytes(own, 0, 4 * (partitions + 1))
    for edge in range(edges):
        own[_end(pairs[edge], side) >> shift] += 1
    for partition in range(partitions):
        own[partition + 1] += own[partition]
    for edge in range(edges - 1, -1, -1):
        pair = pairs[edge]
        partition = _end(pair, side) >> shift
        own[partition] = place = own[partition] - 1
        spare[place] = pair
        if is_weighted:
            spare[edges + place] = weights[edge]
    copy_bytes(pairs, spare, edges * (ENDS_BYTES + WEIGHT_BYTES * is_weighted))


@kernel
def _count(
    partition: int,
    chunks: Chunk,
    bounds: U32,
    partitions: int,
    side: int,
    count: int,
    skips_loops: int,
    degrees: I64,
) -> None:
    for index in range(count):
        pairs, own = I64((chunks + index).memory), bounds + (index * (partitions + 1) + partition)
        for edge in range(own[0], own[1]):
            vertex, other = _end(pairs[edge], side), _end(pairs[edge], 1 - side)
            if not (skips_loops and vertex == other):
                degrees[vertex] += 1


@kernel
def _add_up(degrees: I64, vertices: int) -> int:
    """Turn each degree into the end of the vertex's edges. Returns the last."""
    total = 0
    for vertex in range(vertices + 1):
        total += degrees[vertex]
        degrees[vertex] = total
    return total


@kernel
def _place(
    partition: int,
    chunks: Chunk,
    bounds: U32,
    partitions: int,
    side: int,
    count: int,
    skips_loops: int,
    ends: I64,
    neighbours: U32,
    weights: int,
) -> None:
    """Place a partition's edges. Each vertex's go in from the back, so that its end becomes its start."""
    for index in range(count):
        chunk, own = chunks + index, bounds + (index * (partitions + 1) + partition)
        pairs, own_weights = I64(chunk.memory), weights_of(chunk)
        for edge in range(own[0], own[1]):
            vertex, other = _end(pairs[edge], side), _end(pairs[edge], 1 - side)
            if not (skips_loops and vertex == other):
                ends[vertex] = place = ends[vertex] - 1
                neighbours[place] = other
                if weights:
                    I64(weights)[place] = own_weights[edge]
