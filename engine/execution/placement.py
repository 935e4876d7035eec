"""Where a job that runs users' code goes.

That code may not come back, so it stays out of the caller's thread unless it holds what works only there.
"""

from collections.abc import Sequence
from typing import cast

from pelton.execution.protocols import Step
from pelton.execution.reader import Reader
from pelton.kernels.udf.python.classes import UserDefinition
from pelton.kernels.udf.python.shipping import Shipment
from pelton.planner.physical import pipelines as p
from pelton.scheduler.runners import Runner
from pelton.scheduler.scheduler import Scheduler

# A compiled function with larger constants than this is cheaper to leave where it is.
_MOST_BYTES_SENT = 8 << 20
_FEW_ROWS = 20_000


class Placement:
    """Chooses runners for some `steps`, and for the reader that feeds them unless an exchange does.

    Looking for users' functions takes time, so it is skipped unless the query `calls_functions`.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        steps: Sequence[Step],
        reader: Reader | None,
        calls_functions: bool,
    ) -> None:
        self._scheduler, self._is_local = scheduler, bool(reader and reader.is_local)
        self._calls_functions, self.has_steps = calls_functions, bool(steps)
        called = (
            [*p.definitions_of(s.node for s in steps), *(reader.definitions if reader else ())]
            if calls_functions
            else []
        )
        self.definitions = cast(Sequence[UserDefinition], called)
        self._source = reader.user_code if reader else None
        self.is_remote = any(each.is_remote for each in self.definitions)
        self.is_serial = any(each.is_serial for each in self.definitions)
        self.has_user_code = bool(self.definitions or self._source)

    def of(self, steps: Sequence[Step], reader: Reader | None) -> "Placement":
        return Placement(self._scheduler, steps, reader, self._calls_functions)

    @property
    def needs_processes(self) -> bool:
        """Whether it has plain Python that can be sent, which is parallel only in processes."""
        executor = self._scheduler.settings.executor
        is_plain = bool(self._source) or not all(each.is_compiled for each in self.definitions)
        is_wanted = executor == "processes" or (executor == "auto" and is_plain)
        return is_wanted and self._can_be_sent()

    def runners(
        self,
        splits: int,
        rows: float,
        *,
        is_concurrent: bool = False,
        may_begin_alone: bool = False,
        prefers_threads: bool = False,
    ) -> list[Runner]:
        """Choose the runners. A job that `is_concurrent` with another avoids the caller's thread too.

        One that `may_begin_alone` can start on one thread, and gain its other runners later.
        """
        scheduler = self._scheduler
        if not self.has_user_code and not is_concurrent:
            is_local = self._is_local or (prefers_threads and scheduler.settings.executor == "auto")
            return scheduler.runners(splits, rows, is_local=is_local)
        count = min(scheduler.settings.workers, splits)
        if self.is_serial:
            scheduler.has_changed_state = True
            is_here = any(each.whereabouts.needs_callers_thread for each in self.definitions)
            return [scheduler.pool.in_callers_context(on_callers_thread=is_here)][:count]
        if not self.has_user_code:
            is_for_processes = not self._is_local and scheduler.is_worth_processes(rows)
            return (scheduler.pool.processes if is_for_processes else scheduler.pool.threads)(count)
        if not self._is_local and (self.needs_processes or (count > 1 and self._may_use_processes(rows))):
            may_be_brief = may_begin_alone and self._may_be_brief(rows)
            return (scheduler.pool.processes_if_long if may_be_brief else scheduler.pool.processes)(count)
        return scheduler.pool.own_threads(count)

    def _may_be_brief(self, rows: float) -> bool:
        """Tell whether a thread might be through the rows before a worker could have started."""
        is_open = self._scheduler.settings.executor == "auto" and not self._source
        return (
            is_open and rows <= _FEW_ROWS and all(d.whereabouts.is_safe_on_a_thread for d in self.definitions)
        )

    def _may_use_processes(self, rows: float) -> bool:
        translations = [own.translation for each in self.definitions for own in each.procedures]
        is_light = sum(len(each.data) for each in translations if each) <= _MOST_BYTES_SENT
        return is_light and self._scheduler.is_worth_processes(rows) and self._can_be_sent()

    def _can_be_sent(self) -> bool:
        shipments: list[Shipment] = [
            *(each.subject for each in self.definitions),
            *filter(None, [self._source]),
        ]
        return not any(shipment.obstacle for shipment in shipments)
