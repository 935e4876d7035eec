"""What a name can mean at one place in a query."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pelton.planner.binder.scope.provenance import Provenance
from pelton.planner.binder.scope.schemas import full_path
from pelton.planner.common.frozen import frozen
from pelton.planner.common.lazy import cached_property
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import suggestion
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.expressions import TRUE, AggregateCall, Column, Expr, references
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Plan, SortKey
from pelton.planner.logical.statements import Query
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node


class Entry(NamedTuple):
    """A named value: a column, or the merged key of a FULL JOIN ... USING."""

    name: str
    value: Expr


@frozen
class Names:
    """What a FROM clause offers: `entries` for `*` and bare names, and `tables` by lower-case alias.

    `synonyms` are further names of entries, which `*` leaves out. One table's own Names have its `schema`,
    and the `path` that DuckDB writes before its columns' names. Its `presence` is NULL where an outer join
    has padded it, or None if no one keeps track.
    """

    entries: tuple[Entry, ...] = ()
    tables: tuple[tuple[str, "Names"], ...] = ()
    synonyms: tuple[Entry, ...] = ()
    schema: str = ""
    path: tuple[str, ...] = ()
    presence: Expr | None = TRUE

    @staticmethod
    def of_table(
        alias: str,
        names: Sequence[str],
        values: Iterable[Expr],
        synonyms: tuple[Entry, ...] = (),
        schema: str = "",
        is_stored: bool = False,
    ) -> "Names":
        entries = tuple(map(Entry, unique_names(names), values))
        path = full_path(schema, alias) if is_stored else (alias,)
        return Names(
            entries, ((alias.lower(), Names(entries, (), synonyms, schema.lower(), path)),), synonyms
        )

    def __add__(self, other: "Names") -> "Names":
        return Names(self.entries + other.entries, self.tables + other.tables, self.synonyms + other.synonyms)

    def substituted(self, replacements: Mapping[Column, Expr]) -> "Names":
        entries, synonyms = (
            tuple(Entry(name, value.substitute(replacements)) for name, value in listed)
            for listed in (self.entries, self.synonyms)
        )
        tables = tuple((alias, table.substituted(replacements)) for alias, table in self.tables)
        presence = self.presence and self.presence.substitute(replacements)
        return replace(self, entries=entries, tables=tables, synonyms=synonyms, presence=presence)

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self.entries + self.synonyms:
            found.setdefault(entry.name.lower(), []).append(entry)
        return found

    @cached_property
    def columns(self) -> frozenset[Column]:
        values = [entry.value for _, table in self.tables for entry in table.entries + table.synonyms]
        return references(values + [table.presence for _, table in self.tables if table.presence])

    def tables_named(self, alias: str) -> list["Names"]:
        """Return the tables that go by `alias`, which may follow a database, a schema or both."""
        key = alias.lower()
        return [
            table
            for name, table in self.tables
            if key.endswith(name) and (key == name or key in _spellings(table.schema, name))
        ]

    def find(self, node: Node, name: str, table: str = "") -> Entry | None:
        key = name.lower()
        if table:
            found = [entry for names in self.tables_named(table) for entry in names._by_name.get(key, ())]
        else:
            found = self._by_name.get(key, [])
        if len(found) > 1:
            owners = " or ".join(f'"{alias}.{name}"' for alias, names in self.tables if key in names._by_name)
            raise error_at(node, f'The column name "{name}" is ambiguous: it could mean {owners}')
        return found[0] if found else None


def _spellings(schema: str, name: str) -> tuple[str, ...]:
    database, own, _ = full_path(schema, name)
    return f"{schema}.{name}", f"{own}.{name}", f"{database}.{name}", f"{database}.{own}.{name}"


class Source(NamedTuple):
    plan: Plan
    names: Names


@dataclass(eq=False)
class CommonTable:
    """A CTE, which is bound at its first use. Under RECURSIVE, it may read itself by `own_name`.

    What it then reads has no `scope`, and gives its rows by `read`. `key` is what follows USING KEY.
    """

    definition: Node
    column_names: Sequence[str]
    materialized: bool | None
    scope: "Scope | None"
    query: Query | None = None
    name: int = 0
    uses: int = 0
    own_name: str | None = None
    key: Sequence[Node] = ()
    read: Callable[[], Query] | None = None


@dataclass(eq=False)
class Context:
    """One statement's surroundings. `shared` collects its uncorrelated CTEs, each after those it reads."""

    catalog: Catalog
    parameters: Mapping[str, object]
    bind_query: Callable[[Node, "Scope"], Query]
    bind_expression: Callable[[Node, "Scope"], Expr]
    provenance: Provenance | None = None
    # Partial results add floats up in any order, so their states don't depend on an aggregate's ORDER BY.
    is_partial: bool = False
    shared: list[CommonTable] = field(default_factory=list)
    unnamed_subqueries: int = 0
    queries: int = 0
    # By a search and the id of the node that it has been through: that node, and the outcome.
    findings: dict[tuple[object, int], tuple[Node, bool]] = field(default_factory=dict)
    open_recursions: set[int] = field(default_factory=set)
    # For each output of a set operation, its lower-case names in all the branches, however deep.
    branch_names: dict[Column, set[str]] = field(default_factory=dict)

    def finding(self, search: Callable[[Node], bool], node: Node) -> bool:
        """Search a node once, however many of its tables ask."""
        if (search, id(node)) not in self.findings:
            self.findings[search, id(node)] = node, search(node)
        return self.findings[search, id(node)][1]


class WindowKey(NamedTuple):
    groups: tuple[Expr, ...]
    keys: tuple[SortKey, ...]
    call: WindowCall


Windows = dict[WindowKey, Column]

# Each list's column of elements, by how many further levels are unnested from that, and the list.
Unnests = dict[tuple[int, Expr], Column]


class Alias(NamedTuple):
    position: int
    node: Node


@dataclass(frozen=True, eq=False)
class Scope:
    """One clause's view of one query, within the queries around it.

    A bare name is a column of `names`, else a select alias, else whatever it is in `parent`. Only aliases
    before `position` can be used, and those in `overriding` hide columns. `aggregates` collects the query's
    aggregates, and is None where none may stand. So do `windows` and `unnests`. `views` are those being
    expanded.
    """

    context: Context
    parent: "Scope | None" = None
    common_tables: Mapping[str, CommonTable] = field(default_factory=dict)
    views: tuple[str, ...] = ()
    names: Names = field(default_factory=Names)
    clause: str = "FROM"
    aliases: Mapping[str, Alias] = field(default_factory=dict)
    position: int = 0
    overriding: frozenset[str] = frozenset()
    aggregates: dict[AggregateCall, Column] | None = None
    windows: Windows | None = None
    unnests: Unnests | None = None
    macro_depth: int = 0

    def changed(self, **fields: object) -> "Scope":
        """Do as `dataclasses.replace`, in a fifth of the time."""
        twin = object.__new__(Scope)
        vars(twin).update(vars(self), **fields)
        return twin

    def nested(self, names: Names, clause: str) -> "Scope":
        return Scope(
            self.context, self, self.common_tables, self.views, names, clause, macro_depth=self.macro_depth
        )

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


def renamed(node: Node, names: Sequence[str], aliases: Sequence[str]) -> list[str]:
    """Return `names`, with the first ones replaced by column `aliases`."""
    if len(aliases) > len(names):
        raise error_at(node, f"{len(aliases)} column names were given for {len(names)} columns")
    return [*aliases, *names[len(aliases) :]]


def position_of(node: Node, names: Sequence[str], name: str | None = None) -> int:
    """Return the position of the column that `name` names, or else `node`."""
    name = name or node.name
    position = next((at for at, own in enumerate(names) if own.lower() == name.lower()), None)
    if position is None:
        raise error_at(node, f'The table has no column "{name}".{suggestion(name, names)}')
    return position
