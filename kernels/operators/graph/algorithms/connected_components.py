"""Weak components, as a forest that all the workers link at once, so a long path costs no more supersteps.

A parent is always less than its child, so there is no cycle and each root is its tree's least vertex. A root
gets a parent only by an atomic compare-and-swap. Any other vertex only ever gets one of its ancestors, so a
stale read or a lost write there is harmless. A stale root fails its swap, which returns the true parent. None
of this needs an order between two vertices' words, so it holds on ARM too.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U32
from pelton.kernels.compiler.primitives import atomic_replace
from pelton.kernels.operators.graph.adjacency import Follows
from pelton.kernels.operators.graph.declare import Answer, algorithm
from pelton.kernels.operators.graph.supersteps import Graph, Vertex, of_neighbour
from pelton.planner.logical.graphs import Role


@algorithm("component", Role.VERTEX, Follows.EITHER)
def connected_components(graph: Graph) -> Answer:
    parents, roots = graph.per_vertex(U32), graph.per_vertex(U32)
    graph.superstep(_plant, parents)
    graph.superstep(_link, parents)
    graph.superstep(_label, parents, roots)
    return Answer(roots)


@helper
def _plant(vertex: Vertex, parents: U32) -> tuple[()]:
    parents[vertex.number] = vertex.number
    return ()


@helper
def _link(vertex: Vertex, parents: U32) -> tuple[()]:
    ours = vertex.number
    for edge in range(vertex.degree):
        theirs = of_neighbour(vertex, edge, parents)
        while ours != theirs:
            ours, theirs = _root(ours, parents), _root(theirs, parents)
            ours, theirs = min(ours, theirs), max(ours, theirs)
            if ours != theirs:
                found = atomic_replace(parents + theirs, theirs, ours)
                theirs = ours if found == theirs else found
    return ()


@helper
def _label(vertex: Vertex, parents: U32, roots: U32) -> tuple[()]:
    roots[vertex.number] = _root(vertex.number, parents)
    return ()


@helper
def _root(vertex: int, parents: U32) -> int:
    """Find the root of a vertex's tree, halving the path on the way."""
    parent = parents[vertex]
    above = parents[parent]
    while parent != above:
        parents[vertex] = above
        vertex, parent = above, parents[above]
        above = parents[parent]
    return parent
