"""Gets the states of a tree's nodes: from the store where they are kept and whole, and else by computing."""

import time
from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple

import pyarrow as pa

from pelton.common.stats import Stats, Tally
from pelton.kernels.compiler.store import CompileTally
from pelton.partials.assembly import Assembly
from pelton.partials.header import Flags, Header, Part
from pelton.partials.reading import StateTable
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Plan
from pelton.planner.partials.operands import recipe_of
from pelton.planner.partials.states import Aggregation
from pelton.session.session import Session
from pelton.views.stores import StateStore
from pelton.views.tree import Node, Version

# It gives a feed's rows for some of its files.
RowsOf = Callable[[Sequence[Version]], Plan]


class Purpose(NamedTuple):
    """A refresh `keeps` what it computes. For EXPLAIN, which `is_dry`, nothing is computed."""

    keeps: bool = False
    is_dry: bool = False


class States:
    """Those of one view, in one statement. The store should have the `known` ones."""

    def __init__(
        self, session: Session, store: StateStore, known: Set[str], purpose: Purpose, stats: Tally
    ) -> None:
        self._session, self._store, self._purpose, self._stats = session, store, purpose, stats
        self.known = set(known)
        # The leaves whose files are read, and the ids of the states that were loaded.
        self.read: list[Node] = []
        self.loaded: set[str] = set()
        self._of_roots: dict[str, list[StateTable]] = {}

    def of(
        self, roots: Sequence[Node], aggregation: Aggregation, inputs: Mapping[Column, Expr], rows_of: RowsOf
    ) -> list[StateTable]:
        """Return the tables that together stand for some trees, in order."""

        def tables_of(node: Node) -> list[StateTable]:
            if table := self.load(node.id, aggregation):
                return [table]
            if node.children:
                tables = [table for child in node.children for table in tables_of(child)]
                if not self._purpose.keeps:
                    return tables
                return [self.compute(node.id, aggregation, lambda assembly: assembly.merged(tables))]
            self.read.append(node)
            if self._purpose.is_dry:
                return []
            made = aggregation.made(rows_of(node.files), inputs)
            return [self.compute(node.id, aggregation, lambda assembly: assembly.made(made))]

        for root in roots:
            if root.id not in self._of_roots:
                self._of_roots[root.id] = tables_of(root)
        if self._purpose.keeps:
            present = self._store.ids()
            for node in (node for root in roots for node in root.walk() if node.id not in present):
                tables_of(node)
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

    def compute(self, id: str, aggregation: Aggregation, step: Callable[[Assembly], pa.Table]) -> StateTable:
        started, assembly = time.perf_counter(), Assembly(self._session, aggregation, CompileTally())
        states, stats = step(assembly), assembly.stats
        self._stats.merge(vars(stats))
        if self._purpose.keeps:
            part = Part(id, stats.rows_scanned, time.perf_counter() - started)
            header = Header(recipe_of(aggregation), (part,), Flags(), Stats())
            self._store.save(self._session, id, states, header)
            self.known.add(id)
        return StateTable(states, aggregation)
