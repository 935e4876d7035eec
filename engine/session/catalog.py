"""One statement's look at a connection's names and settings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pelton.common.version import VERSION
from pelton.io.filesystem.listing import looks_like_path
from pelton.io.folders.table import FilesTable
from pelton.io.objects import is_table, table_of
from pelton.io.table import BaseTable
from pelton.io.table_functions import graph_function, has_table_function, table_function
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.expression.state_fields import stored_fields
from pelton.kernels.library import library
from pelton.planner.binder.scope.schemas import found_name
from pelton.planner.errors import BinderException
from pelton.planner.logical.catalog import (
    TEMPORARY,
    Captured,
    Constraints,
    Macro,
    Place,
    Stored,
    UserFunction,
    View,
)
from pelton.planner.logical.expressions import AggregateCall, Expr
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.tables import Field
from pelton.planner.types import SqlType
from pelton.planner.urls import without_credentials
from pelton.session.composing import Composable, Held
from pelton.session.external.names import ExternalNames
from pelton.session.listings.names import LISTINGS
from pelton.session.names import Names
from pelton.session.query import texts_of
from pelton.session.session import Session
from pelton.session.transactions.entries import Entries, Entry, constraints_of, is_local, key_of, shape_of
from pelton.tables.defined import DefinedTable


def state_fields(call: AggregateCall) -> list[Field]:
    return [Field(field.name, field.type) for field in stored_fields(call)]


class StatementCatalog:
    """Answers the binder. Each name gives one table, however often the statement uses it."""

    graph_function = staticmethod(graph_function)
    version = f"v{VERSION}"

    def __init__(self, session: Session, variables: Mapping[str, object]) -> None:
        names, settings = session.names, session.settings
        self.functions, self._session = library(), session
        self._names, self.declared, self._variables = names, session.database.functions, variables
        self._local, self.search_path = names.local, names.search_path
        self.homes: tuple[Place, ...] = ()
        # One that binds a view for a listing needs only the columns of the listings that the view reads.
        self._lists_rows = True
        self._shared: Entries | None = None
        self.settings, self.conventions, self.has_read_settings = settings, settings.conventions, False
        self._rejects, self._has_read_rejects = names.rejects, False
        self.functions_used: dict[str, UserFunction] = {}
        self.variables_used: dict[str, Held] = {}
        # Within a view that SQL has defined, a table comes before whatever the statement holds.
        self._holds_hide = True
        self.tables: list[BaseTable] = []
        # The table names that weren't the connection's own, and whether a query ran for the binder.
        self.foreign_names: list[str] = []
        self.has_run_a_query = self._calls_sequences = self._reads_states = False
        self._by_source: dict[int | str, BaseTable] = {}
        self._calls: list[tuple[object, FilesTable]] = []
        self._external = ExternalNames()

    def is_current_for(self, names: Names) -> bool:
        """Whether every name that it was asked for still means the same."""
        return (
            self._local is names.local
            and not self._external.were_used
            and self.search_path == names.search_path
            and (self._shared is None or self._shared is names.shared())
            and (not self._has_read_rejects or self._rejects is names.rejects)
        )

    @property
    def has_read_shared(self) -> bool:
        return self._shared is not None

    def shape(self, *, is_shared: bool) -> object:
        """What its shared or its local entries have in common with any that differ only in tables' rows."""
        return shape_of(self._shared_entries() if is_shared else self._local)

    def user_function(self, name: str) -> UserFunction | None:
        if name in self.declared and name not in self.functions_used:
            self.functions_used[name] = self.declared[name].bound()
        return self.functions_used.get(name)

    def user_function_names(self) -> Iterable[str]:
        return self.declared

    def relation(self, name: str) -> BaseTable | View | None:
        if (entry := self._entry(name)) and isinstance(table := entry.source, DefinedTable):
            return self._by_source.get(id(table)) or self._by_source.setdefault(id(table), table.rebound())
        if entry and isinstance(entry.source, View | BaseTable):
            return entry.source
        return self._external.table(self._around(name), name) or self.outside_relation(name)

    def held_relation(self, name: str) -> BaseTable | View | None:
        for spelling in (name, name.lower()) if self._holds_hide else ():
            if isinstance(held := self._variables.get(spelling), Held):
                return self._variable(spelling, held.source)
        # A registered source can't clash with a stored table, whose names are elsewhere. So it hides it.
        entry = (
            self._entry(name) if self._names.manager.home and not self._entry(f"{TEMPORARY}.{name}") else None
        )
        if entry and entry.is_registered and self._holds_hide:
            return self.outside_relation(name)
        return None

    def captured(self) -> Captured | None:
        held = {name: value for name, value in self._variables.items() if isinstance(value, Held)}
        return Captured("", {}, held) if held else None

    @contextmanager
    def within(self, view: View) -> Iterator[None]:
        outer = self._variables, self.variables_used, self._holds_hide
        self._holds_hide = view.captured is not None
        if view.materialization:
            self._reads_states = self._session.database.has_had_materialized_views = True
        if view.captured:
            self._variables, self.variables_used = view.captured.variables, {}
        try:
            yield
        finally:
            self._variables, self.variables_used, self._holds_hide = outer

    def outside_relation(self, name: str) -> BaseTable | View | None:
        if (entry := self._entry(name)) and entry.is_registered:
            if isinstance(view := self._composed(entry.source), View):
                return replace(view, name=entry.name)
            return self._table(id(entry.source), entry.name, entry.source)
        self.foreign_names.append(name)
        if isinstance(variable := self._variables.get(name), Held):
            return self._variable(name, variable.source)
        if is_table(variable):
            return self._variable(name, variable)
        if name.lower() == "reject_errors":
            from pelton.session.rejects import SCHEMA

            self._has_read_rejects = True
            return self._table(name, name, SCHEMA.empty_table() if self._rejects is None else self._rejects)
        return self._table(name, without_credentials(name), name) if looks_like_path(name) else None

    def relation_names(self) -> Iterable[str]:
        variables = [name for name, value in self._variables.items() if is_table(value)]
        return [*self.own_names(), *self._external.seen(), *variables]

    def own_names(self) -> Iterable[str]:
        entries = [*self._local.values(), *self._shared_entries().values()]
        return [entry.name for entry in entries if entry.kind in ("table", "view")]

    def external_names(self, schemas: Sequence[str] | None) -> Iterable[str]:
        return self._external.listed(self._shared_entries(), schemas)

    def holds(self, name: str, kind: str) -> bool:
        if self._entry(name, kind) is not None:
            return True
        return kind in ("table", "view") and self._external.holds(self._around(name), name)

    def has_table_function(self, name: str) -> bool:
        return has_table_function(name) or name in LISTINGS

    def sequence_call(self, function: str, name: str) -> Expr:
        from pelton.session.sequences import sequence_call

        self._shared_entries()  # The call holds only for as long as they do.
        self._calls_sequences = True
        return sequence_call(self._session, function, name)

    def macro(self, name: str, qualifiers: Sequence[str] = (), *, is_table: bool) -> Macro | None:
        entry = self._nearest(qualifiers, name, "macro table" if is_table else "macro")
        return entry.source if entry and isinstance(entry.source, Macro) else None

    def setting(self, name: str) -> object:
        self.has_read_settings = True
        return self.settings.current(name)

    def stored(self, name: str, kind: str) -> Stored | None:
        if key_of(name, kind) == (TEMPORARY, "schema"):
            return Stored(kind)
        entry = self._entry(name, kind)
        if entry is None and kind == "schema":
            return self._external.schema(self._around(name), name)
        return entry.source if entry and isinstance(entry.source, Stored) else None

    def has_row_ids(self, name: str) -> bool:
        entry = self._entry(name)
        return entry is not None and isinstance(entry.source, DefinedTable) and entry.source.has_row_ids

    def with_row_ids(self, name: str) -> BaseTable:
        table = self.relation(name)
        assert isinstance(table, DefinedTable)
        return table.with_row_ids()

    def named_type(self, name: str, qualifiers: Sequence[str] = ()) -> SqlType | None:
        entry = self._nearest(qualifiers, name, "type")
        return entry.source if entry and isinstance(entry.source, SqlType) else None

    def constraints(self, name: str) -> Constraints | None:
        entry = self._entry(name)
        if not (entry and isinstance(entry.source, DefinedTable)):
            return None
        return constraints_of(entry.source, self._local if is_local(key_of(name)) else self._shared_entries())

    def texts_of(self, plan: Plan) -> list[str | None]:
        self.has_run_a_query = True
        return texts_of(self._session, plan)

    @property
    def is_reusable(self) -> bool:
        """Whether what was bound holds while the names, the settings and the files stay as they are."""
        is_passing = (
            self.has_run_a_query or self._calls_sequences or self.functions_used or self.variables_used
        )
        are_all_files = all(name in self._by_source for name in self.foreign_names)
        if is_passing or self._reads_states or self._external.were_used:
            return False
        return are_all_files and all(table.is_reusable for table in self.tables)

    def adopt(self, tables: Sequence[BaseTable], foreign_names: Sequence[str]) -> bool:
        """Take over the files that an earlier binding found, unless a variable now has one's name."""
        if any(name in self._variables for name in foreign_names):
            return False
        self.tables += tables
        self.foreign_names += foreign_names
        return True

    def let_go(self) -> None:
        """Drop the caller's frame and the session once binding is done, so as to keep neither alive."""
        self._variables = self.variables_used
        self._external.close()
        del self._session, self._names

    def table_function(
        self, name: str, arguments: Sequence[object], options: Mapping[str, object]
    ) -> BaseTable:
        if name in LISTINGS:
            if arguments or options:
                raise BinderException(f"{name}() takes no arguments")
            return self._listing(name)
        call = name, arguments, options
        if known := next((table for made_by, table in self._calls if made_by == call), None):
            return known
        self.tables.append(table := table_function(*call))
        if isinstance(table, FilesTable):
            self._calls.append((call, table))
        return table

    def provisional_tables(self) -> list[FilesTable]:
        return [table for table in self.tables if isinstance(table, FilesTable) and table.is_provisional]

    def _used_bytes(self) -> int:
        limit = self.settings.memory_limit
        return limit - self._session.scheduler(self.settings, CompileTally()).pool.arena.free_bytes(limit)

    def _listing(self, name: str) -> BaseTable:
        from pelton.session.listings.survey import Survey
        from pelton.session.listings.table import listing

        # Views are bound apart, so that this statement doesn't take their tables for its own.
        inner = StatementCatalog(self._session, self._variables)
        inner._shared, inner._local, inner._lists_rows = self._shared_entries(), self._local, False
        inner._external, entries = self._external, {**inner._shared, **inner._local}
        survey = (
            Survey(entries, inner, self.settings, self._used_bytes, self._external, self._session.database)
            if self._lists_rows
            else None
        )
        self.tables.append(
            table := listing(name, survey, lambda: any(each.is_stale() for each in inner.tables))
        )
        inner.let_go()
        self.variables_used |= inner.variables_used
        return table

    def _shared_entries(self) -> Entries:
        if self._shared is None:
            self._shared = self._names.shared()
        return self._shared

    def _entry(self, name: str, kind: str = "table") -> Entry | None:
        key = key_of(name, kind)
        return (self._local if is_local(key) else self._shared_entries()).get(key)

    def _around(self, name: str) -> Entries:
        return self._local if is_local(key_of(name)) else self._shared_entries()

    def _nearest(self, qualifiers: Sequence[str], name: str, kind: str) -> Entry | None:
        return self._entry(found_name(qualifiers, name, self, kind), kind)

    def _variable(self, name: str, value: object) -> BaseTable | View:
        source = self._composed(value)
        self.variables_used[name] = Held(source)
        return source if isinstance(source, View) else self._table(id(source), name, source)

    def _composed(self, source: object) -> object:
        return (isinstance(source, Composable) and source._view_in(self._session)) or source

    def _table(self, key: int | str, name: str, source: object) -> BaseTable:
        if key not in self._by_source:
            self._by_source[key] = table_of(name, source)
            self.tables.append(self._by_source[key])
        return self._by_source[key]
