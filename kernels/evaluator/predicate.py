"""Evaluates a filter: its conjuncts in turn, each on the rows that are left."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.vector import AnyVector, Batch, Selection
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical.expressions import Column, Expr, conjunction, conjuncts

_RANK = attrgetter("rank")
_TEXT_COST = 4
_USELESS_SHARE = 0.8
_BATCHES_BETWEEN_RETRIES = 16


class ColumnTest(NamedTuple):
    """A test of one column that can't fail. An optional one is skipped while it drops too little."""

    column: Column
    select: Callable[[AnyVector], Selection]
    is_optional: bool

    def of(self, batch: Batch) -> Selection:
        return self.select(batch.columns[self.column.id])


class _Test:
    def __init__(self, test: Expr | ColumnTest) -> None:
        self._select: Callable[[Batch], Selection]
        if isinstance(test, ColumnTest):
            self._select, self._cost, self._is_optional, self.is_movable = test.of, 1, test.is_optional, True
            self._read = [test.column.id]
        else:
            self._select, self._is_optional = partial(_where_true, Projection([test])), False
            self._cost = sum(_TEXT_COST if column.type.is_text else 1 for column in test.references)
            self._read = [column.id for column in test.references]
            self.is_movable = not (test.can_fail or test.is_volatile)
        self._resting = 0
        self.rank = 0.0

    def passing(self, batch: Batch, left: Selection | None) -> Selection | None:
        """Test the rows that are `left`, and return those that pass, numbered among them, unless all do."""
        if self._resting:
            self._resting -= 1
            return None
        batch = batch.take(left, self._read) if left else batch
        kept = self._select(batch)
        share = kept.rows / batch.rows
        self.rank = self._cost / (1.001 - share)
        if self._is_optional and share > _USELESS_SHARE:
            self._resting = _BATCHES_BETWEEN_RETRIES
        return kept if kept.rows < batch.rows else None


def _where_true(projection: Projection, batch: Batch) -> Selection:
    return Selection.where_true(projection(batch)[0])


class Predicate:
    """Filters batches. Tests that can't fail are reordered by how many rows they drop for their cost."""

    @allowing_deep_nesting
    def __init__(self, predicate: Expr, others: Sequence[ColumnTest] = ()) -> None:
        runs: list[list[Expr]] = []
        for term in conjuncts(predicate):
            if runs and not term.can_fail and term.references == runs[-1][-1].references:
                runs[-1].append(term)
            else:
                runs.append([term])
        tests = [*map(_Test, others), *(_Test(conjunction(run)) for run in runs)]
        movable = next((index for index, test in enumerate(tests) if not test.is_movable), len(tests))
        self._movable, self._fixed = tests[:movable], tests[movable:]

    def select(self, batch: Batch) -> Selection | None:
        """The rows that pass, or None if all do."""
        self._movable.sort(key=_RANK)
        passing = None
        for test in self._movable + self._fixed:
            if kept := test.passing(batch, passing):
                if kept.rows == 0:
                    return kept
                passing = kept.of(passing) if passing else kept
        return passing
