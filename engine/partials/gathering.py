"""Decides which of a merge's inputs go together. The first that can be read sets what the rest must match."""

import os
from collections.abc import Iterable

from pelton.catalog import StatementCatalog, state_fields
from pelton.partials import storage
from pelton.partials.header import Header, InputError
from pelton.partials.partial import Partial, naming
from pelton.partials.reading import Piece
from pelton.planner.binder.recipe_binding import BoundRecipe
from pelton.planner.errors import DataError, Error, NoPartialError, ProgrammingError, UnregisteredError
from pelton.planner.partials.recipe import Recipe
from pelton.planner.values import printable
from pelton.results.writing import target_of

Partials = Partial | str | os.PathLike[str] | Iterable[Partial | str | os.PathLike[str]]


class Recipes(dict[Recipe, BoundRecipe]):
    """Each is bound once, and most parts have the same one."""

    def __init__(self, catalog: StatementCatalog) -> None:
        self._catalog = catalog

    def __missing__(self, recipe: Recipe) -> BoundRecipe:
        self[recipe] = BoundRecipe(recipe, self._catalog, state_fields)
        return self[recipe]

    def piece(self, partial: Partial) -> Piece:
        piece = Piece(partial._states, self[partial._header.recipe].aggregation)
        piece.check()
        return piece


def inputs_of(given: Partials) -> list[Partial | str]:
    is_one = isinstance(given, Partial | str | os.PathLike) or hasattr(given, "__arrow_c_stream__")
    items = list(given) if isinstance(given, Iterable) and not is_one else [given]
    if not items:
        raise ProgrammingError("There is nothing to merge: the list of partial results is empty")
    for item in items:
        if hasattr(item, "__arrow_c_stream__"):
            raise NoPartialError(
                f"A {type(item).__name__} is not a partial result: finalized rows have no states to merge. "
                "Use Result.partial(), or Partial.from_arrow() for a table from Partial.to_arrow_table()"
            )
        if not isinstance(item, Partial | str | os.PathLike):
            raise ProgrammingError(f"Partial results or their paths are needed, not a {type(item).__name__}")
    return [item if isinstance(item, Partial) else target_of(item) for item in items]


class Gathering:
    def __init__(self, inputs: Iterable[Partial | str], recipes: Recipes, *, drops: bool) -> None:
        self.partials: list[Partial] = []
        self._recipes, self._first = recipes, ""
        self._recipe: Recipe | None = None
        self._labels: dict[str, str] = {}
        self._lookups: dict[str, tuple[str, str]] = {}
        dropped = []
        for item in inputs:
            name = item if isinstance(item, str) else ", ".join(item.labels)
            try:
                with naming(f'Could not merge "{printable(name)}"'):
                    self._add(item, printable(name))
            except DataError as error:
                if not drops or isinstance(error, UnregisteredError):
                    raise
                dropped.append(InputError(name, str(error)))
        if self._recipe is None:
            raise DataError(
                f"There is nothing to merge, since every input was left out. {dropped[0].message}"
            )
        self.header: Header = Header.merged(self._recipe, [each._header for each in self.partials], dropped)

    def _add(self, item: Partial | str, name: str) -> None:
        try:
            partial = item if isinstance(item, Partial) else Partial(*storage.load(item))
            own = partial._header.recipe
            with naming(f'it doesn\'t match "{self._first}"'):
                recipe = self._recipe.united(own) if self._recipe else own
            self._recipes.piece(partial)
        except DataError:
            raise
        except Error as error:
            raise DataError(str(error)) from None
        self._check_parts(partial._header)
        self._recipe, self._first = recipe, self._first or name
        self.partials.append(partial)
        for part in partial._header.parts:
            self._labels[part.label] = name
            if part.fingerprints:
                self._lookups[part.fingerprints[0]] = part.fingerprints[1], part.label

    def _check_parts(self, header: Header) -> None:
        for part in header.parts:
            if part.label in self._labels:
                raise DataError(
                    f'its label "{printable(part.label)}" is already in "{self._labels[part.label]}", so the '
                    "same data would be counted twice"
                )
            rows, lookups = part.fingerprints or ("", "")
            theirs, label = self._lookups.get(rows, (lookups, ""))
            if theirs != lookups:
                raise DataError(
                    f'"{printable(part.label)}" and "{printable(label)}" would not add up: they aggregate '
                    "the same rows, and differ only in a table that each must see whole, such as a "
                    "subquery's or the optional side of a join"
                )
