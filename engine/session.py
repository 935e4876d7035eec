"""The state behind a connection, which its results share: settings, names and workers."""

import contextvars
import decimal
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from pelton.catalog import StatementCatalog
from pelton.executors.host import use_kernels
from pelton.executors.pool import Pool
from pelton.kernels import clock
from pelton.kernels.native.store import CompileTally
from pelton.kernels.python.surroundings import caller_decimals
from pelton.names import Names
from pelton.planner.binder import Parsed
from pelton.planner.errors import ProgrammingError
from pelton.planner.plan import Plan
from pelton.planner.statements import Query
from pelton.recent import Recent
from pelton.runtime.scheduler import Scheduler
from pelton.settings import Settings

Outcome = TypeVar("Outcome")
Parameters = Sequence[object] | Mapping[str, object] | None


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.names = settings, Names()
        self.scripts = Recent[list[Parsed]]()
        self.lock = threading.RLock()
        self.is_closed = False
        self._pool: Pool | None = None
        # Not a WeakSet, whose callbacks would drop a KeyboardInterrupt that landed in them.
        self._schedulers: list[weakref.ref[Scheduler]] = []

    def check_open(self) -> None:
        if self.is_closed:
            raise ProgrammingError("The connection is closed")

    def scheduler(self, settings: Settings, compiles: CompileTally) -> Scheduler:
        with self.lock:
            self.check_open()
            if self._pool is None or self._pool.is_inherited:
                self._pool = Pool()
                # Also at exit, and when the connection is dropped without being closed.
                weakref.finalize(self, self._pool.close)
            scheduler = Scheduler(self._pool, settings, compiles)
            self._schedulers = list(map(weakref.ref, [*self._live_schedulers(), scheduler]))
            return scheduler

    def planning(self, compiles: CompileTally, step: Callable[[], Outcome]) -> Outcome:
        """Run a step of the planner, which needs kernels to fold constants and to sample."""
        context = contextvars.Context()
        context.run(use_kernels, self.settings.cache_directory, compiles)
        context.run(clock.current.set, clock.Clock(self.settings.TimeZone))
        context.run(caller_decimals.set, decimal.getcontext().copy())
        return context.run(step)

    def catalog(self, variables: Mapping[str, object]) -> StatementCatalog:
        return StatementCatalog(self.names, self.settings, variables, self.texts_of)

    def texts_of(self, plan: Plan) -> list[str | None]:
        """Run a query of one VARCHAR column, on behalf of another statement."""
        from pelton.results.run import Run

        return list(Run(self, Query(plan, ("text",)), CompileTally()).table().column(0).to_pylist())

    def interrupt(self) -> None:
        with self.lock:
            for scheduler in self._live_schedulers():
                scheduler.interrupt()

    def close(self) -> None:
        with self.lock:
            self.is_closed, pool, self._pool = True, self._pool, None
            self.names.entries, self.names.functions = {}, {}
            for scheduler in self._live_schedulers():
                scheduler.interrupt("The connection was closed")
        if pool:
            pool.close()

    def _live_schedulers(self) -> list[Scheduler]:
        return [scheduler for reference in self._schedulers if (scheduler := reference())]
