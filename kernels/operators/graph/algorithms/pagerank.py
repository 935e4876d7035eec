"""PageRank, by power iteration. A vertex with no way out shares its rank among all."""

from typing import Annotated

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F64, I64
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.operators.graph.adjacency import Follows
from pelton.kernels.operators.graph.declare import Answer, algorithm
from pelton.kernels.operators.graph.supersteps import Graph, Vertex, of_neighbour
from pelton.planner.common.allowed import Between
from pelton.planner.types import DOUBLE


@algorithm("rank", DOUBLE, Follows.INCOMING)
def pagerank(
    graph: Graph,
    damping: Annotated[float, Between(0, 1)] = 0.85,
    iterations: Annotated[int, Between(0, whole=True)] = 100,
    tolerance: Annotated[float, Between(0)] = 1e-9,
) -> Answer:
    ranks, shares, next_shares = (graph.per_vertex(F64) for _ in range(3))
    degrees = graph.adjacency.out_degrees
    assert degrees
    (dangling,) = graph.superstep(_start, 1 / graph.vertices, ranks, degrees, shares)
    for _ in range(iterations):
        base = (1 - damping + damping * dangling) / graph.vertices
        change, dangling = graph.superstep(_gather, base, damping, ranks, degrees, shares, next_shares)
        shares, next_shares = next_shares, shares
        if change < tolerance:
            break
    return Answer(ranks)


@helper
def _start(vertex: Vertex, rank: float, ranks: F64, degrees: I64, shares: F64) -> tuple[float]:
    """Set a vertex's rank and the share for each edge out. Returns what has no edge to go along."""
    degree = degrees[vertex.number]
    ranks[vertex.number], shares[vertex.number] = rank, rank / max(degree, 1)
    return (choose(degree == 0, rank, 0.0),)


@helper
def _gather(
    vertex: Vertex, base: float, damping: float, ranks: F64, degrees: I64, shares: F64, next_shares: F64
) -> tuple[float, float]:
    received = 0.0
    for edge in range(vertex.degree):
        received += of_neighbour(vertex, edge, shares)
    rank = base + damping * received
    change = abs(rank - ranks[vertex.number])
    return change, _start(vertex, rank, ranks, degrees, next_shares)[0]
