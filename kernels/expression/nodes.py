"""Unfused evaluation: a tree of nodes, each of which computes one operation over a whole batch.

Such kernels depend only on an operation and its types, so the cache soon holds them all.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from pelton.kernels.expression.step import Projecting
from pelton.kernels.vectors.assembling import interleaved
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import (
    AnyVector,
    Batch,
    DictionaryVector,
    Selection,
    Vector,
    gathered,
    repeated,
)
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Case, Column, Expr, Literal


class Node:
    def evaluate(self, batch: Batch) -> AnyVector:
        raise NotImplementedError


class Read(Node):
    def __init__(self, column: Column) -> None:
        self._id = column.id

    def evaluate(self, batch: Batch) -> AnyVector:
        return batch.columns[self._id]


class Constant(Node):
    def __init__(self, literal: Literal) -> None:
        self._value = vector_of([literal.value], literal.type)

    def evaluate(self, batch: Batch) -> AnyVector:
        return self._value if batch.rows == 1 else repeated(self._value, batch.rows)


class Computed(Node):
    """A node whose result is kept with the batch when it is `shared` by several users."""

    shared = False

    def evaluate(self, batch: Batch) -> AnyVector:
        if not self.shared:
            return self.compute(batch)
        if self not in batch.columns:
            batch.columns[self] = self.compute(batch)
        return batch.columns[self]

    def compute(self, batch: Batch) -> AnyVector:
        raise NotImplementedError


class Inputs:
    """Stands a new column in for each subexpression that a kernel takes as a vector."""

    def __init__(self, node: Callable[[Expr], Node], *, literals: int = 0) -> None:
        """The first so many `literals` are taken as vectors too."""
        self._node, self._literals = node, literals
        self._standing: dict[Expr, Column] = {}
        self.columns: list[Column] = []
        self.nodes: list[Node] = []

    def stand_in(self, expression: Expr) -> Expr:
        is_literal = isinstance(expression, Literal)
        if is_literal and len(self.columns) >= self._literals:
            return expression
        column = None if is_literal else self._standing.get(expression)
        if column is None:
            # The name is what an error will blame.
            name = '", "'.join(sorted({source.name for source in expression.references}))
            column = self._standing[expression] = Column(len(self.columns), expression.type, name)
            self.columns.append(column)
            self.nodes.append(self._node(expression))
        return column


def flatten(nodes: Sequence[Node], batch: Batch) -> list[Vector]:
    return [node.evaluate(batch).flat() for node in nodes]


class Operation(Computed):
    def __init__(self, expression: Expr, node: Callable[[Expr], Node]) -> None:
        # Folding a constant takes the kernel for one or two columns, rather than compile one of its own.
        kinds = [
            isinstance(operand, Literal) and operand.value is not None for operand in expression.operands
        ]
        inputs = Inputs(node, literals=all(kinds) * (2 if len(kinds) == 2 else 1))
        self._step = Projecting(inputs.columns, [expression.map_operands(inputs.stand_in)])
        self._inputs = inputs.nodes

    def compute(self, batch: Batch) -> AnyVector:
        vectors = flatten(self._inputs, batch)
        return self._step.project(self._step.program(vectors), batch.rows, vectors)[0]


class Choice(Computed):
    """Evaluates a CASE, so that each condition and result sees only the rows that reach it."""

    def __init__(self, case: Case, node: Callable[[Expr], Node]) -> None:
        self._branches = [(node(condition), node(result)) for condition, result in case.branches]
        self._otherwise, self._type = node(case.otherwise), case.type

    def compute(self, batch: Batch) -> AnyVector:
        parts: list[tuple[Selection, AnyVector]] = []
        left, places, last = batch, None, self._otherwise
        for condition, result in self._branches:
            mask = condition.evaluate(left).flat()
            hits = Selection.where(mask.data, mask.valid, left.rows)
            if hits.rows == left.rows:
                last = result
                break
            if hits.rows:
                parts.append((hits.of(places) if places else hits, result.evaluate(left.take(hits))))
                misses = Selection.where(mask.data, mask.valid, left.rows, wanted=False)
                left, places = _narrowed(left, places, misses)
        if places is None:
            return last.evaluate(batch)
        return interleaved(self._type, [*parts, (places, last.evaluate(left))], batch.rows)


def _narrowed(left: Batch, places: Selection | None, kept: Selection) -> tuple[Batch, Selection]:
    """Narrow `left`, the `places` of a batch, to `kept`. The result holds neither, so they can be freed."""
    if places is None:
        return left.take(kept), kept
    own = Selection(kept.gather(4, places.data), kept.rows)
    columns: dict[Any, AnyVector] = {
        key: DictionaryVector(column.source, own)
        if isinstance(column, DictionaryVector) and column.selection is places
        else DictionaryVector(column, kept)
        for key, column in left.columns.items()
    }
    return Batch(kept.rows, columns), own


class OnDictionary(Computed):
    """Evaluates an expression of one column on its distinct values, where it has few.

    A dictionary holds values that filters have removed, so if one of its values fails, the rows decide.
    """

    def __init__(self, column: Column, inner: Node) -> None:
        self._id, self._inner = column.id, inner
        self._dictionary: Vector | None = None
        self._results: AnyVector | None = None
        self._rows_seen: float = 0

    def compute(self, batch: Batch) -> AnyVector:
        values, codes = batch.columns[self._id].encoded()
        if codes is None:
            return self._inner.evaluate(batch)
        if values is not self._dictionary:
            self._dictionary, self._results, self._rows_seen = values, None, 0
        self._rows_seen += batch.rows
        if self._results is None and self._rows_seen >= 2 * values.rows:
            try:
                self._results = gathered(self._inner.evaluate(Batch(values.rows, {self._id: values})))
            except DataError:
                self._rows_seen = -math.inf
        return DictionaryVector(self._results, codes) if self._results else self._inner.evaluate(batch)


def sole_column(expression: Expr) -> Column | None:
    """The column on whose dictionary `expression` could run. One that can fail is tried only for texts."""
    if len(expression.references) != 1 or expression.is_volatile or isinstance(expression, Column):
        return None
    (column,) = expression.references
    is_risky = expression.can_fail and (bool(expression.definitions) or not column.type.is_text)
    return None if is_risky or column.type.is_nested else column
