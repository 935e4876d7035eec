"""One user's view of a database. A connection has a session, and each of its cursors has another."""

import contextvars
import decimal
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from pelton.config.settings import Settings
from pelton.io.filesystem import locations, web
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions import clock, draws
from pelton.kernels.udf.python.surroundings import caller_decimals
from pelton.memory.table_store import TableStore
from pelton.scheduler.host import use_kernels
from pelton.scheduler.scheduler import Scheduler
from pelton.session.database import Database
from pelton.session.draws import SeededDraws
from pelton.session.names import Names

Outcome = TypeVar("Outcome")
Parameters = Sequence[object] | Mapping[str, object] | None

_SECONDS_BETWEEN_TRIES = 0.005


class Session:
    def __init__(self, database: Database, *, is_primary: bool = True) -> None:
        """Open a session. The connection's own `is_primary`, and lasts as long as the database."""
        self.database, self.names, self.is_primary = database, Names(database.transactions), is_primary
        self._draws = SeededDraws(database)

    @property
    def settings(self) -> Settings:
        return self.database.settings

    def check_open(self) -> None:
        self.database.check_open()

    def refresh(self) -> None:
        """Catch up with what has been committed to stored databases, unless a snapshot has been taken."""
        if self.database.warehouses and not self.names.has_snapshot:
            for warehouse in self.database.warehouses.values():
                warehouse.refresh(self)

    def scheduler(self, settings: Settings, compiles: CompileTally) -> Scheduler:
        return self.database.scheduler(settings, compiles, self.names)

    def table_store(self) -> TableStore:
        return self.scheduler(self.settings, CompileTally()).table_store

    def planning(self, compiles: CompileTally, step: Callable[[], Outcome]) -> Outcome:
        """Run a step that may be interrupted at any point, such as one of the planner's."""
        return self.context(compiles).run(self.database.planning.run, step)

    def wait_until(self, has_succeeded: Callable[[], bool]) -> None:
        """Try again and again, unless the connection is interrupted or closed."""
        while not has_succeeded():
            self.check_open()
            self.planning(CompileTally(), lambda: time.sleep(_SECONDS_BETWEEN_TRIES))

    def context(self, compiles: CompileTally) -> contextvars.Context:
        """Make a context for calling kernels outside any task, as folding a constant does."""
        context = contextvars.Context()
        context.run(use_kernels, self.settings.cache_directory, compiles)
        context.run(clock.current.set, clock.Clock(self.settings.TimeZone))
        context.run(locations.registered.set, self.database.filesystems)
        context.run(web.policy.set, web.WebPolicy.of(self.settings))
        context.run(draws.current.set, self._draws)
        context.run(caller_decimals.set, decimal.getcontext().copy())
        return context
