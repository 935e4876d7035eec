"""The parent's work once a graph's edges are stored: from them to the answer for each vertex."""

import contextvars

from pelton.execution.profile import GraphMeasure
from pelton.kernels.compiler.memory import U32
from pelton.kernels.operators.graph.adjacency import Builder
from pelton.kernels.operators.graph.declare import DIRECTED, algorithms
from pelton.kernels.operators.graph.supersteps import Graph
from pelton.kernels.vectors import moves
from pelton.memory.reservation import Reservation
from pelton.operators.graph.jobs import GraphJobs, Reserved
from pelton.operators.graph.reader import Solved
from pelton.operators.graph.vertices import Vertices, number_vertices
from pelton.planner.common.errors import MissingVertexError
from pelton.planner.logical.graphs import Role
from pelton.planner.logical.values import describe
from pelton.planner.physical import pipelines as p
from pelton.planner.types import VARCHAR, Raw
from pelton.scheduler.host import use_kernels
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler


def solve(scheduler: Scheduler, sink: p.Graph, outputs: list[Output]) -> tuple[Solved, list[Reservation]]:
    """Empties `outputs`, so that the edge list is free once the adjacency structure stands."""
    context = contextvars.Context()
    context.run(use_kernels, scheduler.settings.cache_directory, scheduler.compiles)
    return context.run(_solve, GraphJobs(scheduler), sink, outputs)


def _solve(jobs: GraphJobs, sink: p.Graph, outputs: list[Output]) -> tuple[Solved, list[Reservation]]:
    function, follows, run = algorithms()[sink.function]
    edges = sum(output.rows for output in outputs)
    if not edges:
        _arguments(sink, None)
        return Solved(GraphMeasure(0, 0, 0), 0), []
    vertices, chunks, numbers = number_vertices(jobs, sink.ends[0], outputs)
    outputs.clear()
    arguments, count = _arguments(sink, vertices), vertices.ids.shape.rows
    builder = Builder(jobs, chunks, count, is_weighted=bool(sink.weight))
    builder.renumber(numbers)
    del chunks, numbers
    graph = Graph(jobs, builder.build(follows, directed=bool(arguments.pop(DIRECTED))))
    del builder
    values, only = run(graph, **arguments)
    assert isinstance(values, Reserved)
    reservations, rows, chosen = [vertices.reservation, values.reservation], count, None
    if only:
        kept = jobs.memory(U32.width * count)
        rows, chosen = moves.select(only.address, only.address, count, True, kept.address), kept.block
        reservations.append(kept.reservation)
    summary = GraphMeasure(count, edges, graph.supersteps)
    return Solved(
        summary, rows, vertices.ids, values.block, function.type is Role.VERTEX, chosen
    ), reservations


def _arguments(sink: p.Graph, vertices: Vertices | None) -> dict[str, object]:
    """As the algorithm takes them."""

    def argument(name: str, value: Raw) -> object:
        role = algorithms()[sink.function].function.options[name].allowed
        if role is Role.WEIGHT:
            return sink.weight and sink.weight.type
        if role is not Role.VERTEX:
            return value
        assert isinstance(value, int | str)
        if (number := vertices.number_of(value) if vertices else None) is None:
            shown = describe(value, VARCHAR)
            raise MissingVertexError(f"The {name} {shown} of {sink.function}() is not a vertex of any edge")
        return number

    return {name: argument(name, value) for name, value in sink.arguments}
