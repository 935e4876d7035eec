"""The state behind a connection, which its results share: settings, names and workers."""

import contextvars
import copy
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
from pelton.planner.binder import Parsed, bind
from pelton.planner.catalog import Catalog
from pelton.planner.errors import ProgrammingError
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.plan import Plan
from pelton.planner.statements import Query, Statement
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


class PlanMemo:
    """The plan of one bound query, for all its runs under these settings."""

    def __init__(self, settings: Settings) -> None:
        self._circumstances = settings, clock.zone_variable()
        self.plan: PhysicalPlan | None = None

    def holds_under(self, settings: Settings) -> bool:
        return settings is self._circumstances[0] and clock.zone_variable() == self._circumstances[1]


class Bound:
    """A statement, bound again whenever what it was bound to has changed, as a user's function may have."""

    def __init__(
        self, session: Session, bind: Callable[[StatementCatalog], Statement], variables: Mapping[str, object]
    ) -> None:
        self._session, self._binder = session, bind
        self._compiles = CompileTally()
        self._bind(variables)

    def current(self) -> tuple[Statement, CompileTally]:
        """The statement as it stands now, and what binding it has compiled since this was last asked."""
        self._session.check_open()
        if not self._is_current():
            self._bind(self._catalog.variables_used)
        return self.statement, self.take_compiles()

    def _is_current(self) -> bool:
        names, catalog = self._session.names, self._catalog
        is_renamed = catalog.entries is not names.entries or catalog.declared is not names.functions
        is_out_of_date = self._clock.was_read or self._clock.setting != self._session.settings.TimeZone
        return not (
            is_renamed
            or is_out_of_date
            or catalog.has_read_settings
            or catalog.conventions != self._session.settings.conventions
            or catalog.functions_used
            or any(table.is_stale() for table in catalog.tables)
        )

    def take_compiles(self) -> CompileTally:
        compiles, self._compiles = self._compiles, CompileTally()
        return compiles

    def _bind(self, variables: Mapping[str, object]) -> None:
        catalog = self._session.catalog(variables)
        self.statement, self._clock = self._session.planning(
            self._compiles, lambda: (self._binder(catalog), clock.current.get())
        )
        catalog.let_go()
        self._catalog = catalog
        self.memo = PlanMemo(catalog.settings) if catalog.is_reusable else None


class BoundText(Bound):
    """One that the user wrote."""

    def __init__(
        self, session: Session, parsed: Parsed, parameters: Parameters, variables: Mapping[str, object]
    ) -> None:
        self._parsed, self._parameters = parsed, parameters
        super().__init__(session, lambda catalog: bind(parsed, catalog, parameters), variables)

    def remember(self, text: str) -> None:
        if self.memo and isinstance(self.statement, Query):
            names = self._session.names
            queries = names.queries
            if names.entries is self._catalog.entries:
                kept = self._twin()
                del kept._session  # Or the session would hold itself, and outlive its connection.
                queries.put(text, kept)

    @staticmethod
    def recalled(session: Session, text: str, variables: Mapping[str, object]) -> "BoundText | None":
        """The query that this very text was bound to, unless it might now mean anything else."""
        known: BoundText | None = session.names.queries.get(text)
        if not (known and known.memo and known.memo.holds_under(session.settings)):
            return None
        twin = known._twin()
        twin._session = session
        is_shadowed = any(name in variables for name in known._catalog.foreign_names)
        return twin if not is_shadowed and twin._is_current() else None

    def _twin(self) -> "BoundText":
        twin = copy.copy(self)
        twin._compiles = CompileTally()
        return twin

    def bound_by(
        self, binder: Callable[[Parsed, Catalog, Parameters], Outcome]
    ) -> tuple[Outcome, CompileTally]:
        """What another binder makes of the text, as things stand now."""
        session, compiles = self._session, self.take_compiles()
        session.check_open()
        catalog = session.catalog(self._catalog.variables_used)
        return session.planning(compiles, lambda: binder(self._parsed, catalog, self._parameters)), compiles
