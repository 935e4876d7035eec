"""Finds the vertices among the stored edges, and numbers them in the order of their ids."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pelton.execution.chunks import concatenate
from pelton.execution.reader import spans
from pelton.execution.rows import Rows, RowsLayout
from pelton.kernels.compiler.memory import U32
from pelton.kernels.keys.packing import KeyLayout
from pelton.kernels.operators.graph import numbering
from pelton.kernels.operators.graph.edges import ENDS_BYTES, EdgeChunk, add_least, table_of
from pelton.kernels.operators.graph.workers import zeroed
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import Selection, Vector, storage
from pelton.memory.mapping import Block
from pelton.memory.reservation import Reservation
from pelton.operators.graph.edges import MOST_CODES, Coder, Dictionary, StoredEdges
from pelton.operators.graph.jobs import GraphJobs, Reserved
from pelton.operators.sort.reader import SortedReader
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import OperationalError
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Direction
from pelton.planner.physical.pipelines import ReadStage, Sort
from pelton.planner.types import UINTEGER, SqlType
from pelton.scheduler.reorder import Output
from pelton.scheduler.task import Task

# A worker sorts its ranges in turn, in the same memory.
_RANGES_PER_WORKER = 4
# Marking takes five bytes for each id in the range.
_MARKED_IDS_PER_EDGE, _ALWAYS_MARKED_IDS = 2, 1 << 16


class Vertices(NamedTuple):
    """A graph's `ids`, in order, so that a vertex's number is its row."""

    ids: Rows
    reservation: Reservation
    type: SqlType

    def number_of(self, id: int | str) -> int | None:
        ids = self.ids.vector_at(Reserved(self.ids.block, self.reservation).address, 0, self.type)

        def id_at(number: int) -> object:
            return value_at(ids.slice(number, 1).flat(), 0)

        # Code points order as their UTF-8 does.
        number = bisect_left(range(ids.rows), id, key=id_at)  # type: ignore[arg-type]
        return number if number < ids.rows and id_at(number) == id else None


class Numbered(NamedTuple):
    vertices: Vertices
    chunks: list[EdgeChunk]
    numbers: Reserved


def number_vertices(jobs: GraphJobs, column: Column, outputs: Sequence[Output]) -> Numbered:
    """Number the vertices in the `outputs` of `StoringEdges`, which have at least one edge."""
    stored = [output for output in outputs if isinstance(output.value, StoredEdges)]
    dictionaries = [output for output in outputs if isinstance(output.value, Dictionary)]
    near = [output for output in stored if output.value.bounds]
    edges = sum(output.rows for output in near)
    if not dictionaries:
        bounds = [bound for output in near for bound in output.value.bounds]
        if max(bounds) - min(bounds) < min(max(_MARKED_IDS_PER_EDGE * edges, _ALWAYS_MARKED_IDS), MOST_CODES):
            return _by_marking(jobs, column.type, stored, min(bounds), max(bounds) - min(bounds) + 1)
    recode = _Recode([output.value for output in near], column.type, edges / jobs.scheduler.settings.workers)
    dictionaries += jobs.outputs(recode, 2 * edges, [output.reservation for output in near])
    return _by_sorting(jobs, column, stored, dictionaries)


def _chunk(output: Output, first_code: int) -> EdgeChunk:
    return EdgeChunk(Reserved(output.value.block, output.reservation), output.rows, first_code)


def _by_marking(jobs: GraphJobs, type: SqlType, stored: Sequence[Output], least: int, span: int) -> Numbered:
    chunks = [_chunk(output, output.value.bounds[0] - least) for output in stored]
    edges, seen = sum(chunk.edges for chunk in chunks), zeroed(jobs, span)
    jobs.run(numbering.mark_codes, len(chunks), edges, table_of(chunks), seen)
    codes, numbers = jobs.memory(U32.width * min(span, 2 * edges)), jobs.memory(U32.width * span)
    count = moves.select(seen.address, seen.address, span, True, codes.address)
    numbering.number_in_order(codes.address, count, numbers.address)
    shape = RowsLayout.of(count, [type], [False], 0)
    ids = jobs.memory(shape.size)
    add_least.of(storage(type))(codes.address, least, count, ids.address)
    return Numbered(Vertices(Rows(ids.block, shape), ids.reservation, type), chunks, numbers)


def _by_sorting(
    jobs: GraphJobs, column: Column, stored: Sequence[Output], dictionaries: Sequence[Output]
) -> Numbered:
    """Number by sorting the tasks' dictionaries end to end, where each code is a row of the whole."""
    *starts, count = accumulate((output.value.ids.shape.rows for output in dictionaries), initial=0)
    if count > MOST_CODES:
        raise OperationalError(f"The graph has too many vertices: its tasks found {count:,} ids")
    first_codes = {
        c: start for each, start in zip(dictionaries, starts, strict=True) for c in each.value.chunks
    }
    parts = [(each.value.ids, each.reservation) for each in dictionaries]
    ids, reservation = concatenate(jobs.scheduler, parts, (column,))
    sort = Sort((column,), ((column, Direction()),))
    reader = SortedReader(
        ReadStage(0, (), ()), sort, ids, _RANGES_PER_WORKER * jobs.scheduler.settings.workers
    )
    ranked = jobs.outputs(_Rank(reader), count, [reservation])
    numbers, reservations = jobs.memory(U32.width * count), [output.reservation for output in ranked]
    distinct = [(output.value, output.reservation) for output in ranked[::2]]
    earlier = accumulate((rows.shape.rows for rows, _ in distinct), initial=0)
    spread = _Number(
        list(zip([output.value for output in ranked[1::2]], earlier, strict=False)), numbers.block
    )
    jobs.outputs(spread, count, [numbers.reservation, *reservations])
    chunks = [_chunk(output, first_codes[output.value.block]) for output in stored]
    return Numbered(Vertices(*concatenate(jobs.scheduler, distinct, (column,)), column.type), chunks, numbers)


@frozen
class _Recode:
    """Gives dictionary codes to chunks whose ids were close together, where the whole graph's aren't."""

    chunks: Sequence[StoredEdges]
    type: SqlType
    edges_per_task: float

    @property
    def splits(self) -> int:
        return len(self.chunks)

    def run(self, task: Task) -> Iterator[None]:
        coder = Coder(self.type, self.edges_per_task, task)
        for split in task.splits():
            block, edges, bounds = self.chunks[split]
            assert bounds
            ids = Vector(self.type, 2 * edges, allocate(self.type.width * 2 * edges))
            add_least.of(storage(self.type))(task.address(block), bounds[0], ids.rows, ids.data)
            codes = coder.codes(ids)
            ctypes.memmove(task.address(block), codes.data, ENDS_BYTES * edges)
            coder.has_coded(block)
            yield
        coder.finish()


@frozen
class _Rank:
    """For each range of the sorted ids it emits the new ones, and then each code with its rank among them.

    A rank of 0 is the last id of the range before.
    """

    reader: SortedReader

    @property
    def splits(self) -> int:
        return self.reader.splits

    def run(self, task: Task) -> Iterator[object]:
        type = self.reader.sink.columns[0].type
        layout, everything = KeyLayout([type], [False]), self.reader.stored.vector(0, type, task)
        for split in task.splits():
            order = yield from self.reader.ordered(split, task)
            for start, rows in spans(order.rows, task):
                # Each range but a range's first begins with the row before it, to be compared with.
                codes = order.slice(start - bool(start), rows + bool(start))
                ids, is_new, ranks = everything.gather(codes), allocate(codes.rows), allocate(4 * codes.rows)
                keys = layout.pack([ids], ids.rows)
                numbering.rank_sorted(keys, layout.words, layout.texts, ids.rows, not start, is_new, ranks)
                new = ids.gather(Selection.where(is_new, 0, ids.rows))
                ranked = [Vector(UINTEGER, ids.rows, data) for data in (codes.data, ranks)]
                for stored in (Rows.store([new], new.rows, task), Rows.store(ranked, ids.rows, task)):
                    task.emit(stored, stored.shape.rows, stored.block)
                yield None


@frozen
class _Number:
    """Numbers the codes. `ranges` are what `_Rank` gave, each with the count of vertices before it."""

    ranges: Sequence[tuple[Rows, int]]
    numbers: Block

    @property
    def splits(self) -> int:
        return len(self.ranges)

    def run(self, task: Task) -> Iterator[None]:
        for split in task.splits():
            stored, earlier = self.ranges[split]
            codes, ranks = (stored.vector(at, UINTEGER, task) for at in range(2))
            numbering.number_by_rank(codes.data, ranks.data, codes.rows, earlier, task.address(self.numbers))
            yield
