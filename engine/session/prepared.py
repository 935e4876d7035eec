"""Bound statements, and when they and their plans still hold."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions import clock
from pelton.planner.binder import bind, name_parameters
from pelton.planner.logical.catalog import Captured, Catalog, View
from pelton.planner.logical.statements import Query, Statement
from pelton.planner.parser import Parsed, syntax
from pelton.session.catalog import StatementCatalog
from pelton.session.composing import Held
from pelton.session.planning import PlanMemo
from pelton.session.session import Outcome, Parameters, Session
from pelton.session.templates import consider_template, from_template


class Bound:
    """A statement, bound again whenever what it was bound to has changed, as a user's function may have."""

    def __init__(
        self, session: Session, bind: Callable[[StatementCatalog], Statement], variables: Mapping[str, object]
    ) -> None:
        self._session, self._binder = session, bind
        self._compiles = CompileTally()
        session.refresh()
        self._bind(variables)

    def current(self) -> tuple[Statement, CompileTally]:
        """Return the statement as it stands now, and what binding it has compiled since the last call."""
        self._session.check_open()
        if not self._is_current():
            self._bind(self._catalog.variables_used)
        return self.statement, self.take_compiles()

    def _is_current(self) -> bool:
        session, catalog = self._session, self._catalog
        session.refresh()
        is_renamed = (
            not catalog.is_current_for(session.names) or catalog.declared is not session.database.functions
        )
        is_out_of_date = self._clock.was_read or self._clock.setting != self._session.settings.TimeZone
        return not (
            is_renamed
            or is_out_of_date
            or catalog.has_read_settings
            or catalog.conventions != self._session.settings.conventions
            or catalog.functions_used
            or any(table.is_stale() for table in catalog.tables)
        )

    @property
    def shape(self) -> Statement:
        """A statement that gives the same names and types."""
        return self.statement

    @property
    def variables(self) -> Mapping[str, Held]:
        """The caller's variables that the statement reads."""
        return self._catalog.variables_used

    def take_compiles(self) -> CompileTally:
        compiles, self._compiles = self._compiles, CompileTally()
        return compiles

    def _bind(self, variables: Mapping[str, object]) -> None:
        catalog = StatementCatalog(self._session, variables)
        try:
            (self.statement, memo), self._clock = self._session.planning(
                self._compiles, lambda: (self._made_in(catalog), clock.current.get())
            )
        finally:
            catalog.let_go()
        self._catalog = catalog
        self.memo = memo or (PlanMemo(catalog.settings) if catalog.is_reusable else None)

    def _made_in(self, catalog: StatementCatalog) -> tuple[Statement, PlanMemo | None]:
        """Return the statement, and its plan if that is known."""
        return self._binder(catalog), None


class BoundText(Bound):
    """A bound statement that the user wrote."""

    def __init__(
        self,
        session: Session,
        parsed: Parsed,
        parameters: Parameters,
        variables: Mapping[str, object],
        text: str = "",
    ) -> None:
        """Bind a statement. If it is the whole of `text`, a template may serve."""
        self.parsed, self._parameters, self._text = parsed, parameters, text
        super().__init__(session, lambda catalog: bind(parsed, catalog, parameters), variables)

    def _made_in(self, catalog: StatementCatalog) -> tuple[Statement, PlanMemo | None]:
        session, text, parsed = self._session, self._text, self.parsed
        if text and (made := from_template(session, text, parsed, self._parameters, catalog)):
            return made
        statement = self._binder(catalog)
        if text:
            consider_template(session, text, parsed, statement, catalog)
        return statement, None

    @property
    def captured(self) -> Captured:
        parameters = name_parameters(self.parsed.parameter_names, self._parameters)
        return Captured(self.parsed.text, parameters, self.variables)

    def as_view(self) -> View | None:
        """Return the query as a view for others to read, unless it can't stand in FROM."""
        is_plain = isinstance(self.parsed.node, syntax.Query)
        return View("", self.parsed.node, captured=self.captured) if is_plain else None

    def remember(self, text: str) -> None:
        if self.memo and isinstance(self.statement, Query):
            names = self._session.names
            queries = names.manager.queries
            # A cursor may be dropped at any time, and what only it sees must go with it.
            is_shared = not names.is_in_transaction and not names.local
            if (is_shared or self._session.is_primary) and self._catalog.is_current_for(names):
                kept = self._twin()
                del kept._session  # Or the session would hold itself, and outlive its connection.
                queries.put(text, kept)

    @staticmethod
    def recalled(session: Session, text: str, variables: Mapping[str, object]) -> "BoundText | None":
        """Find the query that this very text was bound to, unless it might now mean anything else."""
        known: BoundText | None = session.names.manager.queries.get(text)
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
        """Bind the text afresh with another binder."""
        session, compiles = self._session, self.take_compiles()
        session.check_open()
        catalog = StatementCatalog(session, self._catalog.variables_used)
        return session.planning(compiles, lambda: binder(self.parsed, catalog, self._parameters)), compiles


class DeferredText(BoundText):
    """A query that is known to bind and to have a given shape. So it is bound only once it is needed.

    A loop that adds one relation after another would otherwise bind all the earlier ones in each turn.
    """

    def __init__(self, session: Session, parsed: Parsed, held: Mapping[str, Held], shape: Statement) -> None:
        self._session, self._held, self._shape = session, held, shape
        self.parsed, self._parameters, self._text = parsed, None, ""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "statement" in vars(self):
            raise AttributeError(name)
        super().__init__(self._session, self.parsed, None, self._held)
        return getattr(self, name)

    @property
    def shape(self) -> Statement:
        known: Statement = vars(self).get("statement", self._shape)
        return known

    @property
    def variables(self) -> Mapping[str, Held]:
        return self._held
