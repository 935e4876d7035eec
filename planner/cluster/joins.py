"""Places a join: its hashed side is broadcast to the tasks of the other, or both are divided by key.

The traps. A build whose own rows are yielded can't be copied, or every copy would yield them. `x IN (...)`
must know whether the whole build has a NULL, and it has no equality in its condition, so it is never divided.
"""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.cluster.placed import ClusterPolicy, Placed, bytes_of
from pelton.planner.logical.building import column_for, keeping, new_let_name, ref_to
from pelton.planner.logical.equalities import Equality, split_equalities
from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, conjunction, conjuncts
from pelton.planner.logical.plan import Exchange, Join, JoinKind, Let, Plan, Project
from pelton.planner.logical.sending import Route, Site
from pelton.planner.optimizer.cost.estimates import Estimator
from pelton.planner.physical.joins import DROPS_UNMATCHED, STRATEGIES

# The build's keys go ahead to thin the probe side where that has this many times its rows.
_WORTH_THINNING = 4


class JoinPlacer:
    """Places one join. In `_keys`, the left is the probe's and the right is the build's."""

    def __init__(self, join: Join, estimator: Estimator, policy: ClusterPolicy, partitions: int) -> None:
        self._join, self._policy, self._partitions = join, policy, partitions
        self._yields, build_rows = STRATEGIES[join.kind, join.build_left]
        self._yields_build_rows = build_rows is not None
        sides = (join.right, join.left) if join.build_left else (join.left, join.right)
        self._probe_rows, self._build_rows = map(estimator.rows, sides)
        self._probe_bytes, self._build_bytes = (
            bytes_of(side.columns, estimator.rows(side)) for side in sides
        )
        self._keys, self._rest = split_equalities(conjuncts(join.condition), *(set(s.columns) for s in sides))

    def placed(self, left: Placed, right: Placed) -> Placed:
        probed, built = (right, left) if self._join.build_left else (left, right)
        if not probed.is_spread and not built.is_spread:
            return self._in_one_task(probed, built)
        chosen = self._dividing_keys(probed, built)
        divided = self._probe_bytes * (not probed.is_hashed_by([key.left for key in chosen]))
        divided += self._build_bytes * (not built.is_hashed_by([key.right for key in chosen]))
        copied = self._build_bytes * (self._partitions if probed.is_spread else 1)
        costs = f"about {copied / 1e6:,.1f} MB to broadcast, {divided / 1e6:,.1f} MB to divide"
        if chosen and not self._prefers_copies(probed, copied <= divided):
            is_forced = self._yields_build_rows and probed.is_spread
            return self._divided(
                probed, built, chosen, "the join yields its hashed rows" if is_forced else costs
            )
        if self._yields_build_rows or not probed.is_spread:
            return self._in_one_task(probed.gathered("an outer join has no key to divide by"), built)
        copy = Exchange(built.plan, built.send(Route.BROADCAST, costs if chosen else "the join has no key"))
        return probed.under(self._joined(probed.plan, copy))

    def _prefers_copies(self, probed: Placed, is_cheaper: bool) -> bool:
        """Tell whether to broadcast, which alone keeps the probe's order, as a subquery's value should."""
        if self._yields_build_rows and probed.is_spread:
            return False
        is_a_value = self._policy.preserves_order and self._join.kind in (JoinKind.MARK, JoinKind.SINGLE)
        fits = self._build_bytes <= self._policy.broadcast_bytes
        return probed.is_sorted or (fits and (is_cheaper or is_a_value))

    def _in_one_task(self, probed: Placed, built: Placed) -> Placed:
        home = probed if probed.site else built.gathered("the join's other side is a constant")
        if home.site:
            built = built.moved_to(home.site, home.reason, Route.BROADCAST)
        return Placed(self._joined(probed.plan, built.plan), home.site, home.reason, (), probed.is_sorted)

    def _dividing_keys(self, probed: Placed, built: Placed) -> list[Equality]:
        """Choose the keys to divide by. Any will do, so the best are those that divide a side already."""
        for side, placed in enumerate((probed, built)):
            own = {key[side]: key for key in self._keys}
            for hashing in placed.hashings:
                if hashing.is_joinable and all(key in own for key in hashing.keys):
                    return [own[key] for key in hashing.keys]
        return self._keys

    def _divided(self, probed: Placed, built: Placed, chosen: Sequence[Equality], choice: str) -> Placed:
        probed, probe_keys = probed.with_columns([key.left for key in chosen])
        built, build_keys = built.with_columns([key.right for key in chosen])
        keys = list(map(Equality, probe_keys, build_keys, (key.nulls_match for key in chosen)))
        kept, name = None, new_let_name()
        if self._is_worth_thinning(probed, probe_keys):
            kept, columns = Exchange(built.plan, built.send(Route.KEEP)), built.plan.columns
            built = replace(built, plan=ref_to(name, columns), site=kept.send.site)
            probed = _thinned(probed, built, keys)
        probed, built = probed.hashed_by(probe_keys, choice), built.hashed_by(build_keys, choice)
        others = [key for key in self._keys if key not in chosen]
        condition = conjunction([*map(_equal, [*keys, *others]), *self._rest])
        plan = keeping(
            replace(self._joined(probed.plan, built.plan), condition=condition), self._join.columns
        )
        left, right = (built, probed) if self._join.build_left else (probed, built)
        kind = self._join.kind
        hashings = left.hashings * (kind is not JoinKind.FULL) + right.hashings * (kind is JoinKind.INNER)
        return Placed(Let(name, kept, plan) if kept else plan, Site.EVERY, hashings=hashings)

    def _is_worth_thinning(self, probed: Placed, keys: Sequence[Column]) -> bool:
        is_lopsided = self._probe_rows > _WORTH_THINNING * self._build_rows
        fits = bytes_of(keys, self._build_rows) <= self._policy.broadcast_bytes
        is_moving = probed.is_spread and not probed.is_hashed_by(keys)
        return self._yields in DROPS_UNMATCHED and is_moving and is_lopsided and fits

    def _joined(self, probed: Plan, built: Plan) -> Join:
        left, right = (built, probed) if self._join.build_left else (probed, built)
        return replace(self._join, left=left, right=right)


def _thinned(probed: Placed, built: Placed, keys: Sequence[Equality]) -> Placed:
    """Drop the probe's rows that have no match, which then needn't move."""
    outputs = tuple((column_for(key.right), key.right) for key in keys)
    copies = [key._replace(right=column) for key, (column, _) in zip(keys, outputs, strict=True)]
    send = built.send(Route.BROADCAST, "so that only rows with a match are exchanged")
    only_keys = Exchange(Project(built.plan, outputs), send)
    return probed.under(Join(probed.plan, only_keys, JoinKind.SEMI, conjunction(map(_equal, copies))))


def _equal(key: Equality) -> Expr:
    return Compare(Comparison.NOT_DISTINCT if key.nulls_match else Comparison.EQUAL, key.left, key.right)
