"""Decides whether a query that has lost a worker or run out of memory may start again, and how."""

from dataclasses import replace

from pelton.common.log import log
from pelton.execution.shortage import OutOfMemoryError
from pelton.kernels.udf.python.shipping import UnloadableError
from pelton.planner.errors import OperationalError
from pelton.planner.physical.cut import PhysicalPlan
from pelton.scheduler.admission import slots_under
from pelton.scheduler.handle import WorkerLostError
from pelton.scheduler.scheduler import Scheduler

_MOST_RESTARTS = 2

RETRIED = (OutOfMemoryError, WorkerLostError, UnloadableError)


class Retries:
    """One query's attempts. `slots` is how many queries the next may run among, itself included."""

    def __init__(self, plan: PhysicalPlan, scheduler: Scheduler) -> None:
        self._plan, self._scheduler = plan, scheduler
        self.slots, self.count, self._workers_lost = slots_under(scheduler.settings.memory_limit), 0, 0

    def recover(self, error: Exception, *, has_delivered: bool = False) -> None:
        """Prepare for another attempt, or raise if there can be none."""
        if isinstance(error, OutOfMemoryError):
            self._economize(error, has_delivered)
        else:
            self._restart(error, has_delivered)
        self.count += 1
        log.warning("%s. The query starts again", str(error))
        self._scheduler.forget_attempt()

    @property
    def _has_spent_a_stream(self) -> bool:
        from pelton.io.arrow.streams import StreamTable

        return any(isinstance(table, StreamTable) and table.is_read_once for table in self._plan.tables)

    def _restart(self, error: Exception, has_delivered: bool) -> None:
        """Start afresh, since a dead worker may have left shared tables half written."""
        scheduler, obstacle = self._scheduler, None
        if has_delivered:
            raise OperationalError(f"{error}, after some rows had been delivered") from None
        scheduler.check_interrupt()
        if self._has_spent_a_stream:
            obstacle = "and the query's stream can't be read again"
        elif scheduler.has_changed_state:
            obstacle = "and a function with state can't be given its rows again"
        elif self._workers_lost == _MOST_RESTARTS:
            obstacle = f"on each of {_MOST_RESTARTS + 1} attempts{self._plan.suspects}"
        if obstacle:
            raise OperationalError(f"{error}, {obstacle}") from None
        if isinstance(error, UnloadableError):
            scheduler.settings = replace(scheduler.settings, executor="threads")
        self._workers_lost += 1

    def _economize(self, error: OutOfMemoryError, has_delivered: bool) -> None:
        """Try again with no other query beside it, and after that in low-memory mode."""
        scheduler = self._scheduler
        has_effects = scheduler.has_changed_state or any(each.is_remote for each in self._plan.definitions)
        if has_delivered or has_effects or scheduler.is_low_on_memory or self._has_spent_a_stream:
            raise error
        if self.slots == 1 or not scheduler.admission.running:
            scheduler.enter_low_memory_mode()
        self.slots = 1
        scheduler.pool.settle()
