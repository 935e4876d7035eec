"""The edge list, as chunks in shared memory.

    ends      per edge, the 32-bit codes of its source and its target
    weights   per edge, a BIGINT or a DOUBLE, if there are weights

An end's vertex number is `numbers[chunk.first_code + code]`, for the whole graph's table of `numbers`.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Pointer, Record
from pelton.kernels.compiler.primitives import wrapping_subtract
from pelton.kernels.operators.graph.workers import Shared

SOURCE, TARGET = range(2)
ENDS_BYTES, WEIGHT_BYTES = 8, 8

Values = TypeVar("Values", bound=Pointer[int])
Weights = TypeVar("Weights", bound=Pointer[float])


class EdgeChunk(NamedTuple):
    memory: Shared
    edges: int
    first_code: int


class Chunk(Record):
    """An EdgeChunk, as kernels see it."""

    memory: int
    edges: int
    first_code: int


def table_of(chunks: Sequence[EdgeChunk]) -> list[int | Shared]:
    return [field for chunk in chunks for field in (chunk.memory, chunk.edges, chunk.first_code)]


@helper
def weights_of(chunk: Chunk) -> I64:
    return I64(chunk.memory + ENDS_BYTES * chunk.edges)


@kernel
def pair_up(sources: Values, targets: Values, least: int, edges: int, ends: U32) -> None:
    for edge in range(edges):
        ends[2 * edge + SOURCE] = wrapping_subtract(sources[edge], least)
        ends[2 * edge + TARGET] = wrapping_subtract(targets[edge], least)


@kernel
def add_least(codes: U32, least: int, count: int, ids: Values) -> None:
    for at in range(count):
        ids[at] = least + codes[at]


@kernel
def first_unusable(weights: Weights, valid: Bools, edges: int) -> int:
    """The first edge whose weight is NULL, negative or NaN, or else `edges`."""
    usable = 0
    for edge in range(edges):
        usable += int(valid[edge] & (weights[edge] >= 0))
    edge = 0
    while usable < edges and valid[edge] & (weights[edge] >= 0):
        edge += 1
    return edge if usable < edges else edges
