"""A batch of sorted rows that holds whole partitions."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U8, U32
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.plan import Direction

Made = TypeVar("Made")


class Spans:
    """Runs of adjacent rows, each of which starts where its byte of `flags` is set. Arrays go by row."""

    def __init__(self, flags: int, rows: int) -> None:
        self._flags, self._rows = flags, rows

    @cached_property
    def starts(self) -> Selection:
        """Each run's first row."""
        return Selection.where(self._flags, 0, self._rows)

    @cached_property
    def numbers(self) -> Selection:
        numbers = Selection(allocate(4 * self._rows), self._rows)
        _number_runs(self._flags, self._rows, numbers.data)
        return numbers

    @cached_property
    def first(self) -> int:
        return self.numbers.of(self.starts).data

    @cached_property
    def end(self) -> int:
        """For each row, the position just past the last row of its run."""
        ends = allocate(4 * self._rows)
        _find_ends(self._flags, self._rows, ends)
        return ends


class Beyond(NamedTuple):
    """Where a batch is only some of one partition: the rows on either side, and those among them that are
    peers of its first and last row. `ties_before` counts the sets of peers that lie wholly before it."""

    before: int
    after: int
    peers_before: int
    peers_after: int
    ties_before: int


class Partitions:
    """Sorted rows with their partitions and peers, which tie in an order whose first key has `direction`."""

    def __init__(self, batch: Batch, partitions: int, peers: int, direction: Direction | None) -> None:
        self.batch, self.rows, self.direction = batch, batch.rows, direction
        self.partitions, self.peers = Spans(partitions, batch.rows), Spans(peers, batch.rows)
        self.beyond: Beyond | None = None
        self._kept: dict[Hashable, Any] = {}

    @cached_property
    def counting(self) -> Selection:
        """The numbers from 0 up to and including the number of rows."""
        return Selection.span(0, self.rows + 1)

    def shared(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Make something that several calls may need, once for each `key`."""
        if key not in self._kept:
            self._kept[key] = make()
        kept: Made = self._kept[key]
        return kept

    def value(self, expression: Expr) -> Vector:
        return self.shared(expression, lambda: Projection([expression])(self.batch)[0].flat())

    def values(self, expressions: Sequence[Expr]) -> list[Vector]:
        return list(map(self.value, expressions))


@kernel
def _number_runs(flags: U8, rows: int, numbers: U32) -> None:
    number = -1
    for row in range(rows):
        number += flags[row]
        numbers[row] = number


@kernel
def _find_ends(flags: U8, rows: int, ends: U32) -> None:
    end = rows
    for row in range(rows - 1, -1, -1):
        ends[row] = end
        end = row if flags[row] else end
