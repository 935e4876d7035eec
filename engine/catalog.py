"""A connection's named tables and views, and one statement's look at them."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from pelton.functions.declarations import Declaration
from pelton.kernels.aggregates.declare import stored_fields
from pelton.kernels.library import Library
from pelton.planner.catalog import Constraints, Field, Macro, UserFunction, View
from pelton.planner.errors import OperationalError, ProgrammingError, suggestion
from pelton.planner.expressions import AggregateCall
from pelton.planner.plan import Plan
from pelton.planner.types import SqlType
from pelton.sources import paths
from pelton.sources.created import CreatedTable
from pelton.sources.objects import is_table, table_of
from pelton.sources.reader import BaseTable
from pelton.sources.table_functions import graph_function, table_function

library = cache(Library)

Key = tuple[str, str]


def state_fields(call: AggregateCall) -> list[Field]:
    return [Field(field.name, field.type) for field in stored_fields(call)]


class Entry(NamedTuple):
    """`source` is a View, a Macro, a type, a created table, or the object that was registered."""

    name: str
    source: object

    @property
    def kind(self) -> str:
        if isinstance(self.source, Macro):
            return "macro table" if self.source.is_table else "macro"
        if isinstance(self.source, SqlType):
            return "type"
        return "table" if isinstance(self.source, BaseTable) else "view"


def _key(name: str, kind: str = "table") -> Key:
    """Tables and views share their names. Types, and each kind of macro, have their own."""
    return name.lower(), "table" if kind == "view" else kind


class Names:
    """Its mappings are replaced rather than changed, so a statement can hold on to those that it saw."""

    def __init__(self) -> None:
        self.entries: Mapping[Key, Entry] = {}
        self.functions: Mapping[str, Declaration] = {}
        self._lock, self.changing = threading.Lock(), threading.RLock()

    def may_create(self, name: str, kind: str, *, replace: bool, if_not_exists: bool) -> bool:
        existing = self.entries.get(_key(name, kind))
        if existing is None or (replace and existing.kind == kind):
            return True
        if if_not_exists:
            return False
        raise ProgrammingError(f'A {existing.kind} named "{existing.name}" already exists')

    def create(self, entry: Entry, *, replace: bool, if_not_exists: bool = False) -> None:
        with self._lock:
            if self.may_create(entry.name, entry.kind, replace=replace, if_not_exists=if_not_exists):
                self.entries = {**self.entries, _key(entry.name, entry.kind): entry}

    def swap(self, before: BaseTable, after: BaseTable) -> None:
        with self._lock:
            existing = self.entries.get(_key(before.name))
            if existing is None or existing.source is not before:
                raise OperationalError(f'The table "{before.name}" was dropped or replaced during a change')
            self.entries = {**self.entries, _key(before.name): Entry(existing.name, after)}

    def drop(self, name: str, kind: str, *, if_exists: bool) -> None:
        with self._lock:
            existing = self.entries.get(_key(name, kind))
            if existing is None and kind == "macro" and _key(name, "macro table") in self.entries:
                existing, kind = self.entries[_key(name, "macro table")], "macro table"
            if existing and existing.kind != kind:
                raise ProgrammingError(f'"{existing.name}" is a {existing.kind}, not a {kind}')
            if existing is None and not if_exists:
                known = [entry.name for entry in self.entries.values()]
                raise ProgrammingError(f'The {kind} "{name}" was not found.{suggestion(name, known)}')
            self.entries = {key: entry for key, entry in self.entries.items() if entry is not existing}

    def declare(self, function: Declaration) -> None:
        """It replaces any of its name, so that a notebook's cell can be run again."""
        function.check()
        with self._lock:
            self.functions = {**self.functions, function.name.lower(): function}

    def remove_function(self, name: str) -> None:
        with self._lock:
            if name.lower() not in self.functions:
                raise ProgrammingError(
                    f'No function "{name}" has been created.{suggestion(name, self.functions)}'
                )
            self.functions = {key: each for key, each in self.functions.items() if key != name.lower()}


class StatementCatalog:
    """What the binder asks. Each name gives one table, however often the statement uses it."""

    graph_function = staticmethod(graph_function)

    def __init__(
        self, names: Names, variables: Mapping[str, object], texts_of: Callable[[Plan], list[str | None]]
    ) -> None:
        self.functions, self._texts_of = library(), texts_of
        self.entries, self.declared, self._variables = names.entries, names.functions, variables
        self.functions_used: dict[str, UserFunction] = {}
        self.variables_used: dict[str, object] = {}
        self.tables: list[BaseTable] = []
        self._by_source: dict[int | str, BaseTable] = {}

    def user_function(self, name: str) -> UserFunction | None:
        if name in self.declared and name not in self.functions_used:
            self.functions_used[name] = self.declared[name].bound()
        return self.functions_used.get(name)

    def user_function_names(self) -> Iterable[str]:
        return self.declared

    def relation(self, name: str) -> BaseTable | View | None:
        if entry := self.entries.get(_key(name)):
            source = entry.source
            return (
                source
                if isinstance(source, View | BaseTable)
                else self._table(id(source), entry.name, source)
            )
        if is_table(variable := self._variables.get(name)):
            self.variables_used[name] = variable
            return self._table(id(variable), name, variable)
        is_path = paths.looks_like_path(name) or "*" in name or os.path.exists(name)
        return self._table(name, name, name) if is_path else None

    def relation_names(self) -> Iterable[str]:
        variables = [name for name, value in self._variables.items() if is_table(value)]
        return [*self.own_names(), *variables]

    def own_names(self) -> Iterable[str]:
        return [
            entry.name for entry in self.entries.values() if not isinstance(entry.source, Macro | SqlType)
        ]

    def macro(self, name: str, *, is_table: bool) -> Macro | None:
        entry = self.entries.get(_key(name, "macro table" if is_table else "macro"))
        return entry.source if entry and isinstance(entry.source, Macro) else None

    def named_type(self, name: str) -> SqlType | None:
        entry = self.entries.get(_key(name, "type"))
        return entry.source if entry and isinstance(entry.source, SqlType) else None

    def constraints(self, name: str) -> Constraints | None:
        entry = self.entries.get(_key(name))
        return entry.source.constraints if entry and isinstance(entry.source, CreatedTable) else None

    def texts_of(self, plan: Plan) -> list[str | None]:
        return self._texts_of(plan)

    def forget_other_variables(self) -> None:
        """Once the statement is bound, so that it doesn't keep the caller's whole frame alive."""
        self._variables = self.variables_used

    def table_function(
        self, name: str, arguments: Sequence[object], options: Mapping[str, object]
    ) -> BaseTable:
        self.tables.append(table_function(name, arguments, options))
        return self.tables[-1]

    def _table(self, key: int | str, name: str, source: object) -> BaseTable:
        if key not in self._by_source:
            self._by_source[key] = table_of(name, source)
            self.tables.append(self._by_source[key])
        return self._by_source[key]
