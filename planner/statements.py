"""Bound statements: what the binder hands to the engine."""

from dataclasses import dataclass

from pelton.planner.catalog import View
from pelton.planner.plan import Plan


@dataclass(frozen=True)
class Query:
    """`names` are those of `plan.columns`, as DuckDB gives them. They may repeat; the columns don't."""

    plan: Plan
    names: tuple[str, ...]


@dataclass(frozen=True)
class Explain:
    query: Query
    analyze: bool


@dataclass(frozen=True)
class CreateTable:
    """The query's names are unique, and are the table's."""

    name: str
    query: Query
    replace: bool
    if_not_exists: bool


@dataclass(frozen=True)
class CreateView:
    view: View
    replace: bool
    if_not_exists: bool


@dataclass(frozen=True)
class Drop:
    name: str
    is_view: bool
    if_exists: bool


@dataclass(frozen=True)
class Set:
    name: str
    value: object


@dataclass(frozen=True)
class Reset:
    name: str


Statement = Query | Explain | CreateTable | CreateView | Drop | Set | Reset
