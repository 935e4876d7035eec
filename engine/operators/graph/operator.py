"""A graph function. Its tasks store the edges, and the parent then drives the jobs that find the answer."""

import contextvars
from collections.abc import Iterator
from typing import Any

from pelton.execution.protocols import LocalSink, Sink, StageResult
from pelton.execution.reader import Reading
from pelton.kernels.compiler.memory import U32
from pelton.kernels.operators.graph.adjacency import Builder
from pelton.kernels.operators.graph.declare import DIRECTED, algorithms
from pelton.kernels.operators.graph.supersteps import Graph
from pelton.kernels.vectors import moves
from pelton.memory.reservation import Reservation
from pelton.operators.graph.edges import StoringEdges
from pelton.operators.graph.jobs import GraphJobs, Reserved
from pelton.operators.graph.reader import GraphReader, Solved
from pelton.operators.graph.vertices import Vertices, number_vertices
from pelton.operators.table import implements
from pelton.planner.errors import MissingVertexError
from pelton.planner.explain.figures import counted
from pelton.planner.logical.graphs import Role
from pelton.planner.logical.values import describe
from pelton.planner.physical import pipelines as p
from pelton.planner.types import VARCHAR, Raw
from pelton.scheduler.host import use_kernels
from pelton.scheduler.reorder import Output, OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task


@implements(p.Graph)
class GraphSink(Sink):
    node: p.Graph

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return StoringEdges(self.node, expected_rows, task)

    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        edges, context = [output for some in outputs for output in some], contextvars.Context()
        context.run(use_kernels, scheduler.settings.cache_directory, scheduler.compiles)
        return GraphResult(*context.run(_solve, GraphJobs(scheduler), self.node, edges), scheduler)

    def shows_order(self) -> bool:
        return False


class GraphResult(StageResult[p.ReadStage]):
    def __init__(self, solved: Solved, held: list[Reservation], scheduler: Scheduler) -> None:
        self._solved, self._held, self._scheduler, self.note = solved, held, scheduler, solved.summary

    def readings(self, source: p.ReadStage) -> Iterator[Reading]:
        yield GraphReader(source, self._solved, self._scheduler.settings.workers), self._held


def _summary(vertices: int, edges: int, supersteps: int) -> str:
    counts = counted(vertices, "vertex", "vertices"), counted(edges, "edge"), counted(supersteps, "superstep")
    return ", ".join(counts)


def _solve(jobs: GraphJobs, sink: p.Graph, outputs: list[Output]) -> tuple[Solved, list[Reservation]]:
    """Find the answer. This empties `outputs`, so that the edges are freed once they are indexed."""
    function, follows, run = algorithms()[sink.function]
    edges = sum(output.rows for output in outputs)
    if not edges:
        _arguments(sink, None)
        return Solved(_summary(0, 0, 0), 0), []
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
    summary = _summary(count, edges, graph.supersteps)
    return Solved(
        summary, rows, vertices.ids, values.block, function.type is Role.VERTEX, chosen
    ), reservations


def _arguments(sink: p.Graph, vertices: Vertices | None) -> dict[str, object]:
    """Convert the call's arguments to what the algorithm takes."""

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
