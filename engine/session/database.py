"""What a connection's sessions share: settings, functions, committed tables and workers."""

import threading
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from pelton.common.recent import Recent
from pelton.config.settings import Settings
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.common.interrupts import INTERRUPTED
from pelton.planner.errors import ConnectionException, InvalidInputException, suggestion
from pelton.planner.logical.catalog import Progression
from pelton.planner.parser import Parsed
from pelton.scheduler.pool import Pool
from pelton.scheduler.scheduler import Scheduler
from pelton.session.counters import Counter
from pelton.session.interrupts import Planning
from pelton.session.transactions.manager import TransactionManager

if TYPE_CHECKING:
    from pelton.session.materialized import Views
    from pelton.udf.declarations import Declaration


class Attached(Protocol):
    """What the rest of a session needs of a stored database."""

    name: str
    path: str
    is_read_only: bool

    def refresh(self, session: Any) -> None:
        """Bring the committed entries up to date with its folder."""

    def new_counter(self, name: str, progression: Progression) -> Counter: ...


class Database:
    def __init__(self, settings: Settings, views: "Callable[[], Views]") -> None:
        self.settings, self.transactions, self.views = settings, TransactionManager(), views
        # Until one has been bound, no plan need be searched for materialized views.
        self.has_had_materialized_views = False
        # It is replaced and never changed, so a statement can hold on to the one that it saw.
        self.functions: Mapping[str, Declaration] = {}
        # Until then, planning need not look for calls of users' functions.
        self.has_had_functions = False
        self.filesystems: Mapping[str, object] = {}
        # The stored databases by their lower-case names. This too is replaced and never changed.
        self.warehouses: Mapping[str, Attached] = {}
        # How many connections have it open. Those to one named database share it.
        self.connections = 0
        self.scripts, self.planning = Recent[list[Parsed]](), Planning()
        self.templates = Recent[Any]()
        self.lock = threading.RLock()
        self.is_closed = False
        self._pool: Pool | None = None
        # Not a WeakSet, whose callbacks would drop a KeyboardInterrupt that landed in them.
        self._schedulers: list[tuple[weakref.ref[Scheduler], int]] = []

    def check_open(self) -> None:
        if self.is_closed:
            raise ConnectionException("The connection is closed")

    def warehouse_of(self, name: str) -> Attached | None:
        """Return the stored database in which a full name lies, if it lies in one."""
        database, dot, _ = name.partition(".")
        return self.warehouses.get(database.lower()) if dot else None

    def declare(self, function: "Declaration") -> None:
        """Add a function. It replaces any of its name, so that a notebook's cell can be run again."""
        self.check_open()
        function.check()
        with self.lock:
            self.has_had_functions = True
            self.functions = {**self.functions, function.name.lower(): function}

    def remove_function(self, name: str) -> None:
        self.check_open()
        with self.lock:
            if name.lower() not in self.functions:
                raise InvalidInputException(
                    f'No function "{name}" has been created.{suggestion(name, self.functions)}'
                )
            self.functions = {key: each for key, each in self.functions.items() if key != name.lower()}

    def set_filesystems(self, by_protocol: Mapping[str, object]) -> None:
        self.check_open()
        self.filesystems = by_protocol
        self.transactions.forget_queries()

    def scheduler(self, settings: Settings, compiles: CompileTally, owner: object) -> Scheduler:
        """Make a query's scheduler, which `interrupt_queries_of` finds by its `owner`."""
        with self.lock:
            self.check_open()
            if self._pool is None or self._pool.is_inherited:
                self._pool = Pool()
                # Also at exit, and when the connection is dropped without being closed.
                weakref.finalize(self, self._pool.close)
            scheduler = Scheduler(self._pool, settings, compiles)
            live = [(reference, its) for reference, its in self._schedulers if reference()]
            self._schedulers = [*live, (weakref.ref(scheduler), id(owner))]
            return scheduler

    def interrupt(self, reason: str = INTERRUPTED) -> None:
        with self.lock:
            self.planning.interrupt(reason)
            self.interrupt_queries_of(None, reason)
            if self._pool:
                self._pool.suspect_workers()

    def interrupt_queries_of(self, owner: object, reason: str = INTERRUPTED) -> None:
        """Cancel the running queries of one owner, or with None of all."""
        with self.lock:
            for reference, its in self._schedulers:
                if (owner is None or its == id(owner)) and (scheduler := reference()):
                    scheduler.interrupt(reason)

    def close(self) -> None:
        with self.lock:
            self.is_closed, pool, self._pool = True, self._pool, None
            self.transactions.committed, self.functions, self.warehouses = {}, {}, {}
            self.transactions.forget_queries()
            self.interrupt("The connection was closed")
        if pool:
            pool.close()
