"""Evaluates lists of expressions over batches."""

from collections.abc import Sequence

from pelton.kernels.evaluator import fusion
from pelton.kernels.evaluator.calls import NodeBuilder, is_native
from pelton.kernels.evaluator.folding import Folding
from pelton.kernels.expression.days import spelt_date
from pelton.kernels.expression.generator.lower import lower
from pelton.kernels.expression.nodes import Node, OnDictionary, Read, flatten, sole_column
from pelton.kernels.expression.step import Projecting
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, Batch
from pelton.planner.common.nesting import SHALLOW, allowing_deep_nesting
from pelton.planner.logical.expressions import Column, Expr


class _Fusable(Node):
    """Expressions that run as one kernel when that pays, and else as a kernel per operation."""

    def __init__(
        self, expressions: Sequence[Expr], node: NodeBuilder, *, on_dictionaries: bool = True
    ) -> None:
        self._expressions, self._node = expressions, node
        self._unfused: list[Node] | None = None
        inputs = fusion.FusedInputs(node, on_dictionaries=on_dictionaries)
        self._step = Projecting(inputs.columns, [inputs.cut(expression) for expression in expressions])
        self._inputs = inputs.nodes
        self._fuses = fusion.FusionChoice(sum(map(fusion.operations, expressions)))

    def evaluate(self, batch: Batch) -> AnyVector:
        return self.evaluate_all(batch)[0]

    def evaluate_all(self, batch: Batch) -> Sequence[AnyVector]:
        vectors = flatten(self._inputs, batch)
        program = self._step.program(vectors)
        if self._fuses(program, batch.rows):
            return self._step.project(program, batch.rows, vectors)
        if self._unfused is None:
            self._unfused = [self._node(expression) for expression in self._expressions]
        return [node.evaluate(batch) for node in self._unfused]


class Projection:
    @allowing_deep_nesting
    def __init__(self, expressions: Sequence[Expr]) -> None:
        self._is_deep, node = False, NodeBuilder(Projection)
        self._expressions = expressions
        self._folding: Folding | None = None
        self._single: list[tuple[int, Node]] = []
        together = []
        for position, given in enumerate(expressions):
            if isinstance(given, Column):
                self._single.append((position, Read(given)))
                continue
            self._is_deep |= given.depth > SHALLOW
            expression = lower(given)
            size = fusion.operations(expression)
            is_alone = size < 2 or not is_native(expression) or spelt_date(expression)
            if is_alone or not fusion.can_fuse([expression], building_text=True):
                self._single.append((position, node(expression)))
            elif column := sole_column(expression):
                inner = _Fusable([expression], NodeBuilder(Projection), on_dictionaries=False)
                self._single.append((position, OnDictionary(column, inner)))
            else:
                together.append(((position, expression), size))
        self._groups = [
            ([position for position, _ in group], _Fusable([expression for _, expression in group], node))
            for group in fusion.in_kernel_sized_groups(together)
        ]

    def __call__(self, batch: Batch) -> list[AnyVector]:
        return allowing_deep_nesting(self._evaluate)(batch) if self._is_deep else self._evaluate(batch)

    def fold(self, spans: Spans, skipped: int, batch: Batch) -> AnyVector | None:
        self._folding = self._folding or Folding(lower(self._expressions[0]))
        return self._folding(spans, skipped, batch)

    def _evaluate(self, batch: Batch) -> list[AnyVector]:
        # A batch of its own, since nodes leave shared results in it.
        batch = Batch(batch.rows, dict(batch.columns))
        results = {position: node.evaluate(batch) for position, node in self._single}
        for positions, group in self._groups:
            results.update(zip(positions, group.evaluate_all(batch), strict=True))
        return [results[position] for position in range(len(self._expressions))]
