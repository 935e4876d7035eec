"""Evaluates a filter: its conjuncts in turn, each on the rows that are left."""

from collections.abc import Sequence

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.vector import Batch, Selection
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical.expressions import Expr, conjunction, conjuncts

_TEXT_COST = 4
_USELESS_SHARE = 0.8
_BATCHES_BETWEEN_RETRIES = 16


class _Test:
    def __init__(self, expression: Expr, *, is_optional: bool = False) -> None:
        self._projection = Projection([expression])
        self._cost = sum(_TEXT_COST if column.type.is_text else 1 for column in expression.references)
        self._is_optional = is_optional
        self._resting = 0
        self.is_movable = not (expression.can_fail or expression.is_volatile)
        self.rank = 0.0

    def passing(self, batch: Batch) -> Selection | None:
        if self._resting:
            self._resting -= 1
            return None
        kept = Selection.where_true(self._projection(batch)[0])
        share = kept.rows / batch.rows
        self.rank = self._cost / (1.001 - share)
        if self._is_optional and share > _USELESS_SHARE:
            self._resting = _BATCHES_BETWEEN_RETRIES
        return kept if kept.rows < batch.rows else None


class Predicate:
    """Filters batches. Tests that can't fail are reordered by how many rows they drop for their cost.

    The `optional` ones only save later work, and are skipped while they drop too little.
    """

    @allowing_deep_nesting
    def __init__(self, predicate: Expr, optional: Sequence[Expr] = ()) -> None:
        runs: list[list[Expr]] = []
        for term in conjuncts(predicate):
            if runs and not term.can_fail and term.references == runs[-1][-1].references:
                runs[-1].append(term)
            else:
                runs.append([term])
        tests = [_Test(term, is_optional=True) for term in optional]
        tests += [_Test(conjunction(run)) for run in runs]
        movable = next((index for index, test in enumerate(tests) if not test.is_movable), len(tests))
        self._movable, self._fixed = tests[:movable], tests[movable:]

    def select(self, batch: Batch) -> Selection | None:
        """The rows that pass, or None if all do."""
        self._movable.sort(key=lambda test: test.rank)
        passing, left = None, batch
        for test in self._movable + self._fixed:
            if kept := test.passing(left):
                if kept.rows == 0:
                    return kept
                passing = kept.of(passing) if passing else kept
                left = batch.take(passing)
        return passing
