"""Unnest any subquery, as in Neumann and Kemper's "Unnesting Arbitrary Queries".

    Before: SELECT (SELECT max(v) FROM u WHERE u.k < t.k) FROM t
    After:  SELECT m FROM t LEFT JOIN (
                SELECT d.k, max(v) AS m FROM (SELECT DISTINCT k FROM t) d JOIN u ON u.k < d.k GROUP BY d.k
            ) s ON s.k IS NOT DISTINCT FROM t.k

The outer side is computed once, in a Let. Its distinct correlated values, the *domain*, are joined in at the
bottom of the subquery and carried up through every node, so that the subquery answers for all of them at
once. The answers are then joined back to the outer side.

The trap is NULL: it is a value of the domain like any other, so every join on the domain is by
IS NOT DISTINCT FROM. Subqueries are taken outermost first, since only an uncorrelated plan can be shared.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.common.frozen import frozen
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import (
    ONE_ROW,
    distinct,
    extended,
    filtered,
    keeping,
    new_let_name,
    passed,
    ref_to,
    same_values,
    substituted,
)
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Coalesce, Column, conjunction
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.optimizer.rules.subqueries.per_group import limit_per_group, padded_totals
from pelton.planner.optimizer.rules.subqueries.pull_up_correlation import pull_up_correlation


def join_with_domain(plan: Plan, functions: Functions) -> Plan:
    if isinstance(plan, logical.DependentJoin):
        plan = pull_up_correlation(plan, functions)  # Unnesting the query around it may have cleared its way.
    if isinstance(plan, logical.DependentJoin):
        plan = _unnested(plan, functions)
    return plan.map_inputs(lambda source: join_with_domain(source, functions))


def _unnested(join: logical.DependentJoin, functions: Functions) -> Plan:
    columns, name = join.left.columns, new_let_name()
    positions = tuple(at for at, column in enumerate(columns) if column in join.right.free_columns)
    domain = _Domain(name, tuple(columns[at] for at in positions), positions, functions)
    right = domain.carry(join.right)
    condition = conjunction([*same_values(domain.outer, right.values), join.condition])
    body = logical.Join(ref_to(name, columns), right.plan, join.kind, condition, join.mark, join.test)
    # The Ref now defines the outer side's columns, so the definition needs new ones.
    definition = substituted(logical.Project(join.left, passed(columns)), {c: c.copy() for c in columns})
    return logical.Let(name, definition, body)


class _Carried(NamedTuple):
    """A plan's rows for every value of the domain, and the columns that hold that value."""

    plan: Plan
    values: tuple[Column, ...]


@frozen
class _Domain:
    """The distinct values of the `outer` columns, which the Let `name` has at `positions`."""

    name: int
    outer: tuple[Column, ...]
    positions: tuple[int, ...]
    functions: Functions

    def carry(self, plan: Plan) -> _Carried:
        if not self._is_read_by(plan):
            domain = self._read()
            return _Carried(domain if plan == ONE_ROW else logical.Join(domain, plan), domain.columns)
        match plan:
            case logical.Joining():
                return self._join(plan)
            case logical.UnionAll(branches, columns):
                carried = [(branch.columns, self.carry(branch)) for branch in branches]
                values = self._new_values()
                aligned = tuple(keeping(branch.plan, own + branch.values) for own, branch in carried)
                return _Carried(logical.UnionAll(aligned, columns + values), values)
            case logical.Recursion():
                return self._recursion(plan)
            case logical.Let(name, definition, body) if not self._is_read_by(definition):
                body, values = self.carry(body)
                return _Carried(logical.Let(name, definition, body), values)
            case (
                logical.Project()
                | logical.Aggregate()
                | logical.Filter()
                | logical.Sort()
                | logical.Limit()
                | logical.LimitPerGroup()
                | logical.Window()
                | logical.Unnest()
            ):
                source, values = self.carry(plan.source)
                renaming = self._renaming(values)
                renamed = plan.map_expressions(lambda value: value.substitute(renaming))
                return self._over(renamed, source, values)
            case _:
                raise NotImplementedException(
                    f"A {type(plan).__name__} in a correlated subquery is not supported"
                )

    def _over(self, plan: Plan, source: Plan, values: tuple[Column, ...]) -> _Carried:
        """Return `plan` over a `source` that carries the domain."""
        match plan:
            case logical.Project(_, outputs):
                return _Carried(logical.Project(source, outputs + passed(values)), values)
            case logical.Limit():
                return _Carried(limit_per_group(plan, source, values), values)
            case logical.LimitPerGroup() | logical.Window():
                return _Carried(replace(plan, source=source, groups=plan.groups + values), values)
            case logical.Aggregate(_, keys, aggregates):
                groups = self._new_values()
                added = tuple(zip(groups, values, strict=True))
                if keys:
                    return _Carried(logical.Aggregate(source, keys + added, aggregates), groups)
                domain = self._read()
                totals, restored = padded_totals(aggregates, self.functions)
                condition = conjunction(same_values(domain.columns, groups))
                padded = logical.Join(
                    domain, logical.Aggregate(source, added, totals), JoinKind.LEFT, condition
                )
                return _Carried(extended(padded, restored), domain.columns)
            case _:
                return _Carried(plan.map_inputs(lambda _: source), values)

    def _recursion(self, plan: logical.Recursion) -> _Carried:
        """Carry the domain through a Recursion, in which each row holds its value from round to round."""
        width = len(plan.columns)

        def selecting(node: Plan) -> Plan:
            if not isinstance(node, logical.Ref) or node.name not in (plan.name, plan.history):
                return node
            values = self._new_values()
            positions = (*node.positions, *range(width, width + len(values)))
            wider = logical.Ref(node.name, node.columns + values, positions)
            return keeping(filtered(wider, same_values(values, self.outer)), node.columns)

        carried = [(part.columns, self.carry(part)) for part in (plan.base, plan.step.rewrite(selecting))]
        base, step = (keeping(part.plan, own + part.values) for own, part in carried)
        values = self._new_values()
        return _Carried(replace(plan, base=base, step=step, columns=plan.columns + values), values)

    def _join(self, join: logical.Joining) -> _Carried:
        is_dependent = isinstance(join, logical.DependentJoin)
        right, same = join.right, []
        if join.kind is JoinKind.INNER and not is_dependent and not self._is_read_by(join.left):
            left, (right, values) = join.left, self.carry(right)
        else:
            left, values = self.carry(join.left)
            if is_dependent:
                right = substituted(right, self._renaming(values))
            elif join.kind is JoinKind.FULL or self._is_read_by(right):
                right, others = self.carry(right)
                same = same_values(values, others)
        renaming = self._renaming(values)
        condition = conjunction([*same, join.condition.substitute(renaming)])
        test = join.test.substitute(renaming)
        joined = replace(join, left=left, right=right, condition=condition, test=test)
        if join.kind is not JoinKind.FULL:
            return _Carried(joined, values)
        merged = self._new_values()
        either = [Coalesce(pair) for pair in zip(values, others, strict=True)]
        return _Carried(extended(joined, zip(merged, either, strict=True)), merged)

    def _is_read_by(self, plan: Plan) -> bool:
        return not plan.free_columns.isdisjoint(self.outer)

    def _new_values(self) -> tuple[Column, ...]:
        return tuple(column.copy() for column in self.outer)

    def _read(self) -> Plan:
        return distinct(logical.Ref(self.name, self._new_values(), self.positions))

    def _renaming(self, values: tuple[Column, ...]) -> Mapping[Column, Column]:
        return dict(zip(self.outer, values, strict=True))
