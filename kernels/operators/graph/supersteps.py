"""Supersteps, in which a *vertex program* runs once for every vertex, on all the workers.

A program is a `@helper`. It takes a `Vertex`, and then ints, floats, and pointers to values that it keeps for
each vertex. It returns a tuple of floats, which the global aggregator adds up over all the vertices.

A superstep ends only when all its tasks have, so the next one sees all that it wrote. Within one, a value
that another vertex writes may be old or new. The splits depend on the graph alone, and their sums are added
in order, so the number of workers doesn't change the rounding.
"""

import inspect
import math
import struct
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import get_args

from pelton.kernels.compiler.declare import Kernel, helper
from pelton.kernels.compiler.memory import (
    F64,
    I64,
    U32,
    AnyPointer,
    Pointer,
    Record,
    Value,
    read_integer,
    window,
)
from pelton.kernels.compiler.primitives import prefetch
from pelton.kernels.operators.graph.adjacency import EDGES_AHEAD, Adjacency
from pelton.kernels.operators.graph.workers import Shared, Workers, words_of

Program = Callable[..., tuple[float, ...]]

# A vertex or an edge is one step.
STEPS_PER_SPLIT = 1 << 16

_LOOP = """\
from {module} import {name} as program
from pelton.kernels.operators.graph.supersteps import Vertex
from pelton.kernels.compiler.memory import F64, I64, U32{pointers}
from pelton.kernels.compiler.primitives import address, bits_float, stack_bytes
def kernel(split: int, cuts: I64, starts: I64, neighbours: U32, weights: I64, totals: F64{parameters}):
    vertex = Vertex(stack_bytes({size}))
    {start}
    for number in range(cuts[split], cuts[split + 1]):
        first = starts[number]
        vertex.number, vertex.degree = number, starts[number + 1] - first
        vertex.neighbours, vertex.weights = address(neighbours + first), address(weights + first)
        own = program(vertex{arguments})
        {add}
    {store}
"""


class Vertex(Record):
    """A program's view of a vertex with `degree` edges. `neighbours` points to their other ends, as U32."""

    number: int
    degree: int
    neighbours: int
    weights: int


@helper
def of_neighbour(vertex: Vertex, edge: int, values: Pointer[Value]) -> Value:
    """The value at the other end of an edge. It starts to load one that a later edge or vertex will want."""
    neighbours = U32(vertex.neighbours)
    prefetch(values + neighbours[edge + EDGES_AHEAD])
    return values[neighbours[edge]]


class Graph:
    """What an algorithm drives. Vertices are numbered from 0, in the order of their ids."""

    def __init__(self, workers: Workers, adjacency: Adjacency) -> None:
        self.workers, self.adjacency, self.vertices = workers, adjacency, adjacency.vertices
        self.supersteps = 0
        self.steps = self._steps_before(self.vertices)
        everything = range(self.vertices)
        cuts = {
            bisect_left(everything, at, key=self._steps_before)
            for at in range(0, self.steps, STEPS_PER_SPLIT)
        }
        ordered = sorted(cuts | {self.vertices})
        self._splits, self._cuts = len(ordered) - 1, words_of(workers, ordered)

    @property
    def arrays(self) -> tuple[Shared, Shared, Shared | int]:
        return self.adjacency.starts, self.adjacency.neighbours, self.adjacency.weights or 0

    def per_vertex(self, storage: AnyPointer) -> Shared:
        """Room for a value for each vertex, uninitialised."""
        return self.workers.memory(storage.width * self.vertices)

    def superstep(self, program: Program, *arguments: float | Shared) -> tuple[float, ...]:
        """Run `program` for every vertex, and return the sum of each thing that it returns."""
        loop, kinds, width = _loop(program)
        words = [_word(value, kind) for value, kind in zip(arguments, kinds, strict=True)]
        size = F64.width * width * self._splits
        totals = self.workers.memory(size)
        self.workers.run(loop, self._splits, self.steps, self._cuts, *self.arrays, totals, *words)
        self.supersteps += 1
        sums = struct.unpack(f"{width * self._splits}d", window(totals.address, size))
        return tuple(math.fsum(sums[at::width]) for at in range(width))

    def _steps_before(self, vertex: int) -> int:
        return vertex + read_integer(self.adjacency.starts.address + I64.width * vertex)


def _word(value: float | Shared, kind: type) -> int | Shared:
    if not isinstance(value, int | float):
        return value
    word: int = struct.unpack("q", struct.pack("d", value))[0] if kind is float else int(value)
    return word


@cache
def _loop(program: Program) -> tuple[Kernel, list[type], int]:
    """The kernel for a split, the types of the program's own parameters, and how many sums it has."""
    signature = inspect.signature(program)
    kinds = [parameter.annotation for parameter in signature.parameters.values()][1:]
    sums = range(len(get_args(signature.return_annotation)))
    source = _LOOP.format(
        module=program.__module__,
        name=program.__name__,
        pointers="".join(f", {kind.__name__}" for kind in kinds if kind not in (int, float)),
        parameters="".join(f", p{at}: {'int' if k is float else k.__name__}" for at, k in enumerate(kinds)),
        arguments="".join(f", bits_float(p{at})" if k is float else f", p{at}" for at, k in enumerate(kinds)),
        size=Vertex.size,
        start="; ".join(f"sum{at} = 0.0" for at in sums),
        add="; ".join(f"sum{at} += own[{at}]" for at in sums),
        store="; ".join(f"totals[{len(sums)} * split + {at}] = sum{at}" for at in sums),
    )
    return Kernel(source, 6 + len(kinds)), kinds, len(sums)
