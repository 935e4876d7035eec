"""Gets the states of a tree's nodes: from the store where they are kept and whole, and else by computing."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from pelton.common.stats import Stats, Tally
from pelton.kernels.compiler.store import CompileTally
from pelton.partials.assembly import Assembly
from pelton.partials.header import Flags, Header, Part
from pelton.partials.reading import StateTable
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Column, Expr, definitions
from pelton.planner.logical.plan import Plan
from pelton.planner.partials.operands import recipe_of
from pelton.planner.partials.states import Aggregation
from pelton.session.session import Session
from pelton.views.stores import StateStore
from pelton.views.tree import Node, Version

# Each worker of a query fills states for all the groups, so given enough leaves, each takes its own.
_LEAVES_PER_WORKER = 2


class Purpose(NamedTuple):
    """A refresh `keeps` what it computes. For EXPLAIN, which `is_dry`, nothing is computed."""

    keeps: bool = False
    is_dry: bool = False


class Source(NamedTuple):
    """What a tree's states are of. `rows_of` gives a feed's rows for some of its files."""

    aggregation: Aggregation
    inputs: Mapping[Column, Expr]
    rows_of: Callable[[Sequence[Version]], Plan]


class States:
    """Those of one view, in one statement. The store should have the `known` ones."""

    def __init__(
        self,
        session: Session,
        store: StateStore,
        known: Set[str],
        purpose: Purpose,
        stats: Tally,
    ) -> None:
        self._session, self._store = session, store
        self.known, self._purpose, self._stats = known, purpose, stats
        # The leaves whose files are read, and the ids of the states that were loaded.
        self.read: list[Node] = []
        self.loaded: set[str] = set()
        self._of_roots: dict[str, list[StateTable]] = {}
        self._coming: dict[str, Future[StateTable | None]] = {}
        self._saves: list[Future[None]] = []
        self._lock = threading.Lock()
        # It runs nothing, but hears of an interrupt that comes between two queries.
        self._listener = session.scheduler(session.settings, CompileTally())
        self._failure: BaseException | None = None

    @contextmanager
    def helped(self) -> Iterator[None]:
        """Surrounds all loading and computing. Jobs start in order, so one may await an earlier one."""
        self._helpers = ThreadPoolExecutor(self._session.settings.workers, "pelton-views")
        try:
            yield
            self._finish_saving()
        finally:
            self._helpers.shutdown(cancel_futures=True)

    def of(self, roots: Sequence[Node], source: Source) -> list[StateTable]:
        """Return the tables that together stand for some trees, in order."""
        wanted = [root for root in roots if root.id not in self._of_roots]
        self._start(wanted, source)
        for root in wanted:
            self._of_roots[root.id] = self._tables(root, source)
        # What a refresh finds missing beneath them isn't needed yet, but may be after the next change.
        lost = self.known - self._store.ids() if self._purpose.keeps else set()
        for node in (node for root in wanted for node in root.walk() if node.id in lost):
            self._finish_saving()
            self._tables(node, source)
        return [table for root in roots for table in self._of_roots[root.id]]

    def load(self, id: str, aggregation: Aggregation) -> StateTable | None:
        if id not in self.known or (states := self._store.load(self._session, id)) is None:
            return None
        table = StateTable(states, aggregation)
        try:
            table.check()
        except DataError:
            return None
        self.loaded.add(id)
        return table

    def compute(
        self,
        id: str,
        aggregation: Aggregation,
        step: Callable[[Assembly], pa.Table],
        *,
        is_helper: bool = False,
    ) -> StateTable:
        self._listener.check_interrupt()
        if self._failure:
            raise self._failure
        started = time.perf_counter()
        assembly = Assembly(self._session, aggregation, CompileTally(), 1 if is_helper else None)
        states, stats = step(assembly), assembly.stats
        with self._lock:
            self._stats.merge(vars(stats))
        if self._purpose.keeps:
            part = Part(id, stats.rows_scanned, time.perf_counter() - started)
            saved = self._session, id, states, Header(recipe_of(aggregation), (part,), Flags(), Stats())
            if is_helper:
                self._store.save(*saved)
            else:
                self._finish_saving()  # Or states could pile up, waiting for a slow disk.
                self._saves.append(self._helpers.submit(self._store.save, *saved))
        return StateTable(states, aggregation)

    def _finish_saving(self) -> None:
        while self._saves:
            self._saves.pop().result()

    def _start(self, roots: Sequence[Node], source: Source) -> None:
        """Have helpers compute many new nodes, each after its children, or else load the kept ones."""
        nodes = [node for root in roots for node in root.down_to(self.known)]
        leaves = [node for node in nodes if node.files and node.id not in self.known]
        is_shared_out = self._purpose.keeps and self._suits_helpers(leaves, source)
        # A parent comes a little after its last child, so that no helper idles.
        lag = self._session.settings.workers
        for _, node in sorted(enumerate(nodes), key=lambda pair: pair[0] + lag * pair[1].height):
            if node.id in self.known and not is_shared_out:
                self._coming[node.id] = self._helpers.submit(self.load, node.id, source.aggregation)
            elif node.id not in self.known and is_shared_out:
                self._coming[node.id] = self._helpers.submit(self._computed_alone, node, source)

    def _suits_helpers(self, leaves: Sequence[Node], source: Source) -> bool:
        settings = self._session.settings
        if settings.executor != "auto" or not 1 < settings.workers <= len(leaves) // _LEAVES_PER_WORKER:
            return False
        # A user's function may be parallel only in processes.
        made = source.aggregation.made(source.rows_of(leaves[0].files), source.inputs)
        return not definitions(value for node in made.walk() for value in node.expressions)

    def _computed_alone(self, node: Node, source: Source) -> StateTable:
        try:
            return self._computed(node, source, is_helper=True)[0]
        except BaseException as error:
            self._failure = self._failure or error
            raise

    def _tables(self, node: Node, source: Source, *, is_helper: bool = False) -> list[StateTable]:
        coming = self._coming.pop(node.id, None)
        table = coming.result() if coming else self.load(node.id, source.aggregation)
        return [table] if table else self._computed(node, source, is_helper=is_helper)

    def _computed(self, node: Node, source: Source, *, is_helper: bool) -> list[StateTable]:
        """Only a refresh merges. A query takes the children's tables, and merges as it finalizes."""
        aggregation = source.aggregation
        if node.children:
            tables = [t for child in node.children for t in self._tables(child, source, is_helper=is_helper)]
            if not self._purpose.keeps:
                return tables
            return [self.compute(node.id, aggregation, lambda own: own.merged(tables), is_helper=is_helper)]
        self.read.append(node)
        if self._purpose.is_dry:
            return []
        made = aggregation.made(source.rows_of(node.files), source.inputs)
        return [self.compute(node.id, aggregation, lambda own: own.made(made), is_helper=is_helper)]
