"""A fourth algorithm, as it would stand in `kernels/operators/graph/algorithms/`.

Kernels are cached by the modules of `pelton.kernels` alone, so rename a program here when you change it.
"""

from typing import Annotated

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F64
from pelton.kernels.operators.graph.adjacency import Follows
from pelton.kernels.operators.graph.declare import Answer, algorithm
from pelton.kernels.operators.graph.supersteps import Graph, Vertex
from pelton.planner.logical.graphs import Role
from pelton.planner.types import DOUBLE, SqlType


@algorithm("share", DOUBLE, Follows.INCOMING)
def share_of_weight(graph: Graph, weight: Annotated[SqlType | None, Role.WEIGHT] = None) -> Answer:
    shares = graph.per_vertex(F64)
    (total,) = graph.superstep(_weigh, 1.0, shares)
    graph.superstep(_weigh, total, shares)
    return Answer(shares)


@helper
def _weigh(vertex: Vertex, total: float, shares: F64) -> tuple[float]:
    own = 0.0
    for edge in range(vertex.degree):
        own += F64(vertex.weights)[edge]
    shares[vertex.number] = own / total
    return (own,)
