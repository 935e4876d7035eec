"""Hands a bound query to the planner, with the policies that the settings choose."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pelton.config.settings import Settings
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions import clock
from pelton.kernels.library import library
from pelton.planner.driver import optimize
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.statements import Query
from pelton.planner.physical.colocation import ColocationPolicy
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.exchanges import ExchangePolicy
from pelton.planner.physical.pipelines import Deliver
from pelton.session.session import Session

if TYPE_CHECKING:
    from pelton.planner.cluster.placed import ClusterPolicy


class PlanMemo:
    """The plan of one bound query, for all its runs under these settings."""

    def __init__(self, settings: Settings) -> None:
        self._circumstances = settings, clock.zone_variable()
        self.plan: PhysicalPlan | None = None

    def holds_under(self, settings: Settings) -> bool:
        return settings is self._circumstances[0] and clock.zone_variable() == self._circumstances[1]


def plan_query(
    session: Session,
    query: Query,
    settings: Settings,
    compiles: CompileTally,
    cluster: "ClusterPolicy | None",
    memo: PlanMemo | None,
    sink_tasks: int | None,
    explaining: bool,
    trace: Callable[[str, Plan], None] | None,
) -> PhysicalPlan:
    """Plan a query, unless `memo` has its plan for these settings already."""
    memo = memo if memo and memo.holds_under(settings) and not cluster else None
    if memo and memo.plan:
        return memo.plan
    exchanges = ExchangePolicy(
        settings.workers,
        settings.scan_shuffle_strategy,
        settings.scan_shuffle_parallelism_threshold,
        settings.projection_pushdown_through_exchange,
        query.changing,
    )

    def planned() -> PhysicalPlan:
        plan = optimize(
            query.plan,
            library(),
            Deliver,
            exchanges,
            ColocationPolicy(settings.local_shuffle, settings.workers, sink_tasks),
            trace,
            early_stop=settings.limit_early_stop,
            explaining=explaining,
            may_call_functions=session.database.has_had_functions,
            cluster=cluster,
        )
        if memo and not clock.running().was_read:
            memo.plan = plan
        return plan

    return session.planning(compiles, planned)
