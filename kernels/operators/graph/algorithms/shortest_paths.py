"""Distances from one vertex. Doubles that aren't negative order as their bits do, so they flood as those."""

from typing import Annotated

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F64, I64, Bools
from pelton.kernels.compiler.primitives import bits_float, choose, float_bits
from pelton.kernels.operators.graph.adjacency import Follows
from pelton.kernels.operators.graph.declare import Answer, algorithm
from pelton.kernels.operators.graph.flooding import UNREACHED, flood
from pelton.kernels.operators.graph.supersteps import Graph, Vertex
from pelton.planner.common.allowed import Between
from pelton.planner.errors import DataError
from pelton.planner.logical.graphs import Role
from pelton.planner.types import BIGINT, DOUBLE, SqlType

_TOO_FAR = UNREACHED - 1


@algorithm("distance", Role.WEIGHT, Follows.OUTGOING)
def shortest_paths(
    graph: Graph,
    source: Annotated[int, Role.VERTEX],
    weight: Annotated[SqlType | None, Role.WEIGHT] = None,
    max_hops: Annotated[int | None, Between(0, whole=True)] = None,
) -> Answer:
    send = {None: _add_hop, BIGINT: _add_integer, DOUBLE: _add_double}[weight]
    distances, reached = flood(graph, send, source, max_hops), graph.per_vertex(Bools)
    if graph.superstep(_check, distances, reached)[0]:
        raise DataError(
            "Overflow: a distance of shortest_paths() is too great for BIGINT. Cast the weights to DOUBLE"
        )
    return Answer(distances, reached)


@helper
def _add_hop(distance: int, weights: I64, edge: int) -> int:
    return distance + 1


@helper
def _add_integer(distance: int, weights: I64, edge: int) -> int:
    """Add a weight, saturating at _TOO_FAR: an overflow is an error only if no shorter path replaces it."""
    return distance + min(weights[edge], _TOO_FAR - distance)


@helper
def _add_double(distance: int, weights: I64, edge: int) -> int:
    return float_bits(bits_float(distance) + F64(weights)[edge])


@helper
def _check(vertex: Vertex, distances: I64, reached: Bools) -> tuple[float]:
    reached[vertex.number] = distances[vertex.number] != UNREACHED
    return (choose(distances[vertex.number] == _TOO_FAR, 1.0, 0.0),)
