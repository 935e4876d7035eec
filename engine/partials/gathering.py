"""Decides which of a merge's inputs go together. The first that can be read sets what the rest must match."""

import functools
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from pelton.io.filesystem.listing import Files
from pelton.io.filesystem.locations import has_wildcard
from pelton.io.filesystem.stores import path_of
from pelton.memory.table_store import TableStore
from pelton.partials import storage
from pelton.partials.additivity import Additivity
from pelton.partials.header import Header, InputError
from pelton.partials.migration import from_version_1
from pelton.partials.partial import Partial, naming
from pelton.partials.reading import StateTable
from pelton.planner.errors import (
    DataError,
    Error,
    NoPartialError,
    OperationalError,
    ProgrammingError,
    UnregisteredError,
)
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.values import printable
from pelton.planner.partials.recipe import Recipe
from pelton.planner.partials.recipe_binding import BoundRecipe
from pelton.planner.urls import redacted, url_of
from pelton.session.catalog import state_fields
from pelton.session.session import Session

Partials = Partial | str | os.PathLike[str] | Iterable[Partial | str | os.PathLike[str]]

# An input's path or labels, and the partial result or why there is none.
Loaded = tuple[str, Partial | Error]


def load_all(given: Partials, session: Session) -> list[Loaded]:
    is_one = isinstance(given, str | bytes) or _is_table(given)
    listed = given if isinstance(given, Iterable) and not is_one else [given]
    items = [item for each in listed for item in _expanded(_checked(each))]
    if not items:
        raise ProgrammingError("There is nothing to merge: the list of partial results is empty")
    load = functools.partial(_loaded, session.table_store())
    if sum(isinstance(item, str) for item in items) < 2:
        return list(map(load, items))
    pool = ThreadPoolExecutor(session.settings.workers, "pelton-loader")
    try:
        return list(pool.map(load, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _is_table(item: object) -> bool:
    return hasattr(item, "columns") or hasattr(item, "schema")


def _checked(item: object) -> Partial | str:
    if _is_table(item):
        raise NoPartialError(
            f"A {type(item).__name__} is not a partial result: finalized rows have no states to merge. "
            "Use Result.partial(), or Partial.from_arrow() for a table from Partial.to_arrow_table()"
        )
    if not isinstance(item, Partial | str | os.PathLike):
        raise ProgrammingError(f"Partial results or their paths are needed, not a {type(item).__name__}")
    return item if isinstance(item, Partial) else path_of(item)


def _expanded(item: Partial | str) -> Sequence[Partial | str]:
    """A glob's files, in order of name. One that finds none stays, as a path that can't be loaded."""
    if isinstance(item, Partial) or not has_wildcard(item) or url_of(item):
        return [item]
    try:
        return [listed.name for listed in Files([item]).listed()]
    except OperationalError:
        return [item]


def _loaded(table_store: TableStore, item: Partial | str) -> Loaded:
    if isinstance(item, Partial):
        return ", ".join(item.labels), item
    try:
        return item, Partial(*storage.load(item, table_store))
    except Error as error:
        return item, error


class Gathering:
    """A merge's inputs: `tables` go together, `header` says what went in, and `target` fits them all."""

    def __init__(self, inputs: Sequence[Loaded], catalog: Catalog, *, drops: bool) -> None:
        self.tables: list[StateTable] = []
        self._catalog, self._first = catalog, ""
        self._bound: dict[Recipe, BoundRecipe] = {}
        self._recipe: Recipe | None = None
        self._additivity = Additivity()
        headers, dropped = [], []
        for name, partial in inputs:
            try:
                with naming(f'Could not use the partial result "{printable(name)}"', Error):
                    headers.append(self._add(partial, printable(name)))
            except DataError as error:
                if not drops or isinstance(error, UnregisteredError):
                    raise
                dropped.append(InputError(redacted(name), str(error)))
        if self._recipe is None:
            raise DataError(
                f"There is nothing to merge, since every input was left out. {dropped[0].message}"
            )
        self.header: Header = Header.merged(self._recipe, headers, dropped)
        self.target: BoundRecipe = self._bind(self._recipe)

    def _add(self, partial: Partial | Error, name: str) -> Header:
        if isinstance(partial, Error):
            raise partial
        header = partial._header
        # One that doesn't match may need functions that aren't here, so it is bound as late as can be.
        table = functools.cache(lambda: self._state_table(partial))
        are_blank = (
            lambda at: all(each.is_blank(at) for each in self.tables),
            lambda at: table().is_blank(at),
        )

        def is_typed(at: int) -> bool:
            return all(each.is_typed(at) or each.is_blank(at) for each in (*self.tables, table()))

        with naming(f'it doesn\'t match "{self._first}"'):
            recipe = (
                self._recipe.united(header.recipe, are_blank, is_typed) if self._recipe else header.recipe
            )
        for part in header.parts:
            self._additivity.check(part, header.recipe)
        self.tables.append(table())
        self._recipe, self._first = recipe, self._first or name
        for part in header.parts:
            self._additivity.add(part, name)
        return header

    def _state_table(self, partial: Partial) -> StateTable:
        aggregation = self._bind(partial._header.recipe).aggregation
        states = from_version_1(partial._states, aggregation) if partial._version == 1 else partial._states
        table = StateTable(states, aggregation)
        table.check()
        return table

    def _bind(self, recipe: Recipe) -> BoundRecipe:
        if recipe not in self._bound:
            self._bound[recipe] = BoundRecipe(recipe, self._catalog, state_fields)
        return self._bound[recipe]
