"""A plan together with where its rows are, and the exchanges that take them elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.building import extended
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Direction, Exchange, Named, Plan
from pelton.planner.logical.sending import Route, Send, Site
from pelton.planner.physical.stages import as_columns

_TEXT_BYTES = 16


class ClusterPolicy(NamedTuple):
    """The cluster's workers and all their threads, and the settings that bear on a plan for it.

    An answer that `is_written_as_one` file must come from one task.
    """

    workers: int
    threads: int
    task_rows: int
    broadcast_bytes: int
    preserves_order: bool
    is_written_as_one: bool = False


class Hashing(NamedTuple):
    """Rows that agree on `keys` are in one task. If it `is_joinable`, a hash exchange would pick the same."""

    keys: tuple[Column, ...]
    is_joinable: bool = True


@frozen
class Placed:
    """A plan and where its rows are. With no `site` it reads no table, and can be part of any one task."""

    plan: Plan
    site: Site | None
    reason: str = ""
    hashings: tuple[Hashing, ...] = ()
    is_sorted: bool = False

    @property
    def is_spread(self) -> bool:
        return self.site is Site.EVERY

    def holds_together(self, keys: Iterable[Expr]) -> bool:
        """Whether rows that agree on `keys` are in one task."""
        given = set(keys)
        return not self.is_spread or any(given.issuperset(each.keys) for each in self.hashings)

    def under(self, plan: Plan) -> "Placed":
        """Place `plan`, which reads this one in the same tasks and lets its columns through."""
        return replace(self, plan=plan)

    def renamed(self, plan: Plan, outputs: Sequence[Named]) -> "Placed":
        names: Mapping[Expr, Column] = {value: column for column, value in outputs}
        kept = [each for each in self.hashings if all(key in names for key in each.keys)]
        hashings = tuple(each._replace(keys=tuple(names[key] for key in each.keys)) for each in kept)
        return replace(self, plan=plan, hashings=hashings)

    def with_columns(self, values: Sequence[Expr]) -> tuple["Placed", tuple[Column, ...]]:
        """Compute keys as columns, only before their exchange, so that they can't differ after it."""
        columns, computed = as_columns(values)
        return self.under(extended(self.plan, computed)), columns

    def send(self, route: Route, choice: str = "") -> Send:
        site, reason = (self.site, self.reason) if self.site else (Site.ONE, "it reads no table")
        return Send(route, site, reason, choice, self.is_sorted)

    def moved_to(self, site: Site, reason: str, route: Route = Route.GATHER) -> "Placed":
        """Bring the rows to a single task at `site`."""
        if self.site is site:
            return self
        plan = Exchange(self.plan, self.send(route)) if self.site else self.plan
        return Placed(plan, site, reason, is_sorted=self.is_sorted)

    def gathered(self, reason: str) -> "Placed":
        return self.moved_to(Site.ONE, reason) if self.is_spread else self

    def dealt(self) -> "Placed":
        plan = Exchange(self.plan, self.send(Route.ROUND_ROBIN))
        return Placed(plan, Site.EVERY, is_sorted=self.is_sorted)

    def is_hashed_by(self, keys: Sequence[Expr]) -> bool:
        return any(each.is_joinable and each.keys == tuple(keys) for each in self.hashings)

    def hashed_by(self, keys: tuple[Column, ...], choice: str = "") -> "Placed":
        if self.is_hashed_by(keys):
            return self
        plan = Exchange(self.plan, self.send(Route.HASH, choice), tuple((key, Direction()) for key in keys))
        return Placed(plan, Site.EVERY, hashings=(Hashing(keys),))


def bytes_of(values: Iterable[Expr], rows: float) -> float:
    return rows * max(sum(value.type.width + _TEXT_BYTES * value.type.is_text for value in values), 1)
