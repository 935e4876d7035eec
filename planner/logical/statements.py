"""Bound statements: what the binder hands to the engine."""

from collections.abc import Mapping
from dataclasses import field

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.catalog import Constraints, Macro, Stored, View
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.tables import Table
from pelton.planner.types import SqlType


@frozen
class Query:
    """A bound query. Its `names` are DuckDB's for `plan.columns`. They may repeat; the columns don't.

    Its rows may be for a table that the statement is `changing`.
    """

    plan: Plan
    names: tuple[str, ...]
    changing: Table | None = None


@frozen
class Explain:
    query: Query
    analyze: bool


@frozen
class CreateTable:
    """CREATE TABLE. The query's names are unique, and are the table's."""

    name: str
    query: Query
    replace: bool
    if_not_exists: bool
    constraints: Constraints = field(default_factory=Constraints)


@frozen
class CreateView:
    view: View
    replace: bool
    if_not_exists: bool


@frozen
class CreateMacro:
    macro: Macro
    replace: bool
    if_not_exists: bool


@frozen
class CreateType:
    name: str
    type: SqlType
    replace: bool
    if_not_exists: bool


@frozen
class Change:
    """A change, whose `kind` is "INSERT", "UPDATE" or "DELETE". An INSERT's `query` gives the rows to add.

    The others give a row for each of the table's, in order, whose last column says whether it is chosen.
    An UPDATE's have the new row before that, in which only the `updated` columns can differ.
    """

    query: Query
    kind: str
    updated: frozenset[int] = frozenset()
    is_analyzed: bool = False


@frozen
class Copy:
    """COPY TO. `path` and the values of `options` are Python's, and are the engine's to check."""

    query: Query
    path: object
    options: Mapping[str, object]


@frozen
class Drop:
    """DROP of a "table", "view", "type", "macro" or "macro table", or of a `kind` of Stored."""

    name: str
    kind: str
    if_exists: bool
    cascade: bool = False


@frozen
class Store:
    name: str
    stored: Stored
    replace: bool = True
    if_not_exists: bool = False


@frozen
class Transaction:
    """A statement whose `step` is "BEGIN", "COMMIT" or "ROLLBACK"."""

    step: str


@frozen
class Nothing:
    """A statement that tunes, checks or tidies a part of DuckDB which Pelton has no need of."""


@frozen
class Set:
    name: str
    value: object


@frozen
class Reset:
    name: str


Creation = CreateTable | CreateView | CreateMacro | CreateType | Store
Statement = Query | Explain | Creation | Change | Copy | Drop | Set | Reset | Transaction | Nothing
