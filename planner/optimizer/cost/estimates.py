"""Guesses of how many rows each node yields. They choose among equivalent plans, and never an answer."""

import math
from collections import defaultdict
from collections.abc import Sequence

from pelton.planner.logical import plan as logical
from pelton.planner.logical.equalities import Equality, split_equalities
from pelton.planner.logical.expressions import And, Column, Expr, Or, conjuncts
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.logical.tables import ColumnStatistics, Table
from pelton.planner.optimizer.cost.selectivity import selectivity

_MOST_ROWS = 1e30
_LEAST_ANTI_SHARE = 0.5
_ROWS_OF_ALL_ROUNDS, _RECURSIVE_GROWTH, _ELEMENTS_PER_LIST = 1e9, 100, 4


class Estimator:
    """Remembers where each column comes from, so that a table is asked only for statistics that get used."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[Plan, float]] = {}
        self._origins: dict[Column, tuple[Table, int, int]] = {}
        self._definitions: dict[int, Plan] = {}

    def rows(self, plan: Plan) -> float:
        known = self._rows.get(id(plan))
        if known is None:
            known = self._rows[id(plan)] = plan, min(max(self._estimate(plan), 1), _MOST_ROWS)
        return known[1]

    def assume(self, plan: Plan, rows: float) -> None:
        self._rows[id(plan)] = plan, rows

    def define(self, name: int, definition: Plan) -> None:
        self._definitions[name] = definition

    def define_rounds(self, recursion: logical.Recursion) -> None:
        """Count one round as all of them, so that what it joins is hashed once, not scanned each time."""
        for name, rows in ((recursion.name, _ROWS_OF_ALL_ROUNDS), (recursion.history, _MOST_ROWS)):
            self.define(name, rounds := logical.Values(recursion.columns, ()))
            self.assume(rounds, rows)

    def statistics(self, column: Column) -> ColumnStatistics:
        """Return the statistics of the table's column that `column` carries, before any filter."""
        origin = self._origins.get(column)
        return origin[0].statistics(origin[1]) if origin else ColumnStatistics()

    def selectivity(self, terms: Sequence[Expr]) -> float:
        return selectivity(terms, self.statistics)

    def joined(
        self, kind: JoinKind, left: float, right: float, keys: Sequence[Equality], rest: Sequence[Expr]
    ) -> float:
        if kind in (JoinKind.MARK, JoinKind.SINGLE):
            return left
        if kind in (JoinKind.SEMI, JoinKind.ANTI):
            shares = [min(self._distinct(k.right, right), right) / self._distinct(k.left, left) for k in keys]
            matched = min([1.0, *shares])
            return left * (matched if kind is JoinKind.SEMI else max(1 - matched, _LEAST_ANTI_SHARE))
        pairs = left * right / self._key_values(left, right, keys) * math.prod(map(self._paired_share, rest))
        return max(pairs, {JoinKind.INNER: 1, JoinKind.LEFT: left}.get(kind, left + right))

    def _paired_share(self, term: Expr) -> float:
        """Each side has been filtered by what an OR of ANDs implies, so a pair need only agree on which."""
        share = self.selectivity([term])
        is_implying = isinstance(term, Or) and all(isinstance(option, And) for option in term.terms)
        return max(share, 1 / len(term.operands)) if is_implying else share

    def _key_values(self, left: float, right: float, keys: Sequence[Equality]) -> float:
        """How many values the keys range over, so that one pair in that many matches."""
        counts = []
        scans: defaultdict[tuple[int, float], int] = defaultdict(int)
        for key in keys:
            ours, theirs = self._distinct(key.left, left), self._distinct(key.right, right)
            # A filtered side keeps its share of the values that both sides have.
            counts.append(max(min(ours, theirs), min(ours, left), min(theirs, right)))
            for side in (key.left, key.right):
                if isinstance(side, Column) and (origin := self._origins.get(side)):
                    scans[origin[2], origin[0].estimated_rows()] += 1
        # Columns of one table are rarely independent: together they have no more values than it has rows.
        limits = [rows for (_, rows), columns in scans.items() if columns == len(keys) > 1]
        return max([1.0, min([math.prod(counts[:8]), *limits]), *counts])

    def _distinct(self, value: Expr, otherwise: float) -> float:
        counts = [self.statistics(column).distinct or otherwise for column in value.references]
        return max([1.0, *counts])

    def _estimate(self, plan: Plan) -> float:
        if isinstance(plan, logical.Let):
            self.define(plan.name, plan.definition)
        elif isinstance(plan, logical.Recursion):
            self.define_rounds(plan)
        inputs = [self.rows(source) for source in plan.inputs]
        match plan:
            case logical.Scan(table, columns, positions):
                self._origins.update(
                    {c: (table, at, id(plan)) for c, at in zip(columns, positions, strict=True)}
                )
                return table.estimated_rows()
            case logical.Ref(name, columns, positions):
                definition = self._definitions[name]
                rows = self.rows(definition)
                self._carry([(c, definition.columns[at]) for c, at in zip(columns, positions, strict=True)])
                return rows
            case logical.Values(_, values):
                return len(values)
            case logical.Filter(logical.Scan(table, columns, positions), predicate):
                places = dict(zip(columns, positions, strict=True))
                terms = conjuncts(predicate)
                return inputs[0] * selectivity(
                    terms, self.statistics, lambda term: table.selectivity(term, places)
                )
            case logical.Filter(_, predicate):
                return inputs[0] * self.selectivity(conjuncts(predicate))
            case logical.Project(_, outputs):
                self._carry(outputs)
            case logical.UnionAll(branches, columns):
                self._carry(list(zip(columns, branches[inputs.index(max(inputs))].columns, strict=True)))
            case logical.Aggregate(_, keys):
                self._carry(keys)
                return min(inputs[0], math.prod(self._distinct(key, inputs[0] / 10) for _, key in keys[:8]))
            case logical.Join(left, right, kind, condition):
                equal, rest = split_equalities(conjuncts(condition), set(left.columns), set(right.columns))
                return self.joined(kind, inputs[0], inputs[1], equal, rest)
            case logical.Graph(ends=ends):
                return min(2 * inputs[0], max(self._distinct(end, inputs[0] / 4) for end in ends))
            case logical.Limit(count=int() as count):
                return min(inputs[0], count)
            case logical.Recursion():
                return inputs[0] * _RECURSIVE_GROWTH
            case logical.Unnest():
                return inputs[0] * _ELEMENTS_PER_LIST
            case logical.Let():
                return inputs[1]
        return sum(inputs)

    def _carry(self, outputs: Sequence[tuple[Column, Expr]]) -> None:
        for column, value in outputs:
            if isinstance(value, Column) and value in self._origins:
                self._origins[column] = self._origins[value]
