"""What a statement that writes a table has to work with."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from pelton.kernels.compiler.store import CompileTally
from pelton.memory.table_store import TableStore
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.statements import Query
from pelton.session.catalog import StatementCatalog
from pelton.session.query import PlannedQuery, texts_of
from pelton.session.session import Session
from pelton.tables.rows import TableRows

Outcome = TypeVar("Outcome")


class Work:
    def __init__(self, session: Session, compiles: CompileTally) -> None:
        self.session, self.compiles = session, compiles

    @cached_property
    def store(self) -> TableStore:
        return self.session.table_store()

    @property
    def catalog(self) -> StatementCatalog:
        return StatementCatalog(self.session, {})

    def run(self, step: Callable[[], Outcome]) -> Outcome:
        """Run a step that calls kernels. It may be interrupted anywhere, so it must publish nothing."""
        return self.session.planning(self.compiles, step)

    def rows_of(self, query: Query) -> TableRows:
        return PlannedQuery(self.session, query, self.compiles).table_rows()

    def texts_of(self, plan: Plan) -> list[str | None]:
        return texts_of(self.session, plan)
