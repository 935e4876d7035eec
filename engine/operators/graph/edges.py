"""The sink that stores a graph's edges, with a 32-bit code for each end.

A batch of integers that lie close together is coded by their distance from the least. Any other goes through
the task's own dictionary, so an id's text is stored once for each task, however many edges it has.
"""

import ctypes
from functools import cached_property
from typing import NamedTuple

from pelton.execution.protocols import LocalSink
from pelton.execution.rows import Rows
from pelton.kernels.compiler.memory import I64, U32
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.operators.graph.declare import algorithms
from pelton.kernels.operators.graph.edges import ENDS_BYTES, WEIGHT_BYTES, first_unusable, pair_up
from pelton.kernels.operators.join.keys import as_words
from pelton.kernels.vectors.bounds import bounds_of
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, Selection, Vector, storage
from pelton.memory.mapping import Block
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.graphs import Role
from pelton.planner.logical.values import describe
from pelton.planner.physical.pipelines import Graph
from pelton.planner.physical.runtime_filters import fits_in_a_word
from pelton.planner.types import SqlType
from pelton.scheduler.task import Task

MOST_CODES = (1 << 32) - 2
# Chunks in slabs would leave the end of each unused.
_OWN_RESERVATION_BYTES = 1 << 19
_EDGES_PER_ID, _MOST_IDS_EXPECTED = 4, 1 << 20


class StoredEdges(NamedTuple):
    """Coded edges. Codes count from the first of `bounds`, or else in the Dictionary of `block`."""

    block: Block
    edges: int
    bounds: tuple[int, int] | None


class Dictionary(NamedTuple):
    """A range of a task's ids, in the order of their codes. Its first range lists the `chunks` coded."""

    ids: Rows
    chunks: tuple[Block, ...]


class Coder:
    """Codes the ids of about so many `edges`. A table that grows leaves its old memory with the task."""

    def __init__(self, type: SqlType, edges: float, task: Task) -> None:
        self._type, self._edges, self._task = type, edges, task
        self._chunks: list[Block] = []

    @cached_property
    def _table(self) -> GroupTable:
        capacity = min(int(self._edges / _EDGES_PER_ID) + 1, _MOST_IDS_EXPECTED)
        return GroupTable(RowLayout(GroupKeys([self._type], [False]), 0, (), ()), capacity)

    def codes(self, ids: Vector) -> Selection:
        keys = self._table.layout.keys
        packed, hashes = keys.pack([ids], ids.rows)
        codes = self._table.find(packed, I64.width * keys.words, hashes, I64.width, ids.rows)
        self._table.adopt_texts(codes)
        return codes

    def has_coded(self, chunk: Block) -> None:
        self._chunks.append(chunk)

    def finish(self) -> None:
        if not self._chunks:
            return
        table, layout = self._table, self._table.layout
        for start in range(0, table.count, BATCH_ROWS):
            rows = min(BATCH_ROWS, table.count - start)
            ids = layout.keys.unpack(0, table.rows + start * layout.stride, layout.stride, rows, table)
            stored = Rows.store([ids], rows, self._task)
            self._task.emit(Dictionary(stored, () if start else tuple(self._chunks)), 0, stored.block)


class StoringEdges(LocalSink):
    def __init__(self, sink: Graph, edges: float, task: Task) -> None:
        self._sink, self._task, self._coder = sink, task, Coder(sink.ends[0].type, edges, task)

    def consume(self, batch: Batch) -> None:
        sources, targets = (batch.columns[end.id].flat() for end in self._sink.ends)
        if sources.valid or targets.valid:
            batch = batch.keep(Selection.where(sources.validity(), targets.validity(), batch.rows))
            sources, targets = (_without_validity(batch.columns[end.id].flat()) for end in self._sink.ends)
        if not (rows := batch.rows):
            return
        weight = self._sink.weight
        size = rows * (ENDS_BYTES + WEIGHT_BYTES * bool(weight))
        block = self._task.output_block(size, alone=size >= _OWN_RESERVATION_BYTES)
        place = self._task.address(block)
        if weight:
            weights = batch.columns[weight.id].flat()
            self._check(weights, sources, targets)
            ctypes.memmove(place + ENDS_BYTES * rows, weights.data, WEIGHT_BYTES * rows)
        bounds = _store_offsets(sources, targets, place)
        if not bounds:
            codes = self._coder.codes(sources), self._coder.codes(targets)
            pair_up.of(U32)(codes[0].data, codes[1].data, 0, rows, place)
            self._coder.has_coded(block)
        self._task.emit(StoredEdges(block, rows, bounds), rows, block)

    def finish(self) -> None:
        self._coder.finish()

    def _check(self, weights: Vector, sources: Vector, targets: Vector) -> None:
        row = first_unusable.of(storage(weights.type))(weights.data, weights.validity(), weights.rows)
        if row < weights.rows:
            weight, source, target = (describe(value_at(v, row), v.type) for v in (weights, sources, targets))
            options = algorithms()[self._sink.function].function.options
            name = next(
                str(value) for key, value in self._sink.arguments if options[key].allowed is Role.WEIGHT
            )
            raise InvalidDataError(
                f'{self._sink.function}() needs weights of 0 or more, but "{name}" is '
                f"{weight.replace('nan', 'NaN')} on the edge from {source} to {target}"
            )


def _without_validity(vector: Vector) -> Vector:
    return Vector(vector.type, vector.rows, vector.data, 0, vector)


def _store_offsets(sources: Vector, targets: Vector, place: int) -> tuple[int, int] | None:
    """Code close integers by offset and return their least and greatest, or else return None."""
    if not fits_in_a_word(sources.type):
        return None
    sources, targets = as_words(sources), as_words(targets)
    extremes = [bound for ids in (sources, targets) for bound in bounds_of(ids) or ()]
    least, greatest = min(extremes), max(extremes)
    if greatest - least >= MOST_CODES:
        return None
    pair_up.of(I64)(sources.data, targets.data, least, sources.rows, place)
    return least, greatest
