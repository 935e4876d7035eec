"""What the planner is handed from above: named objects, function signatures, and a way to evaluate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.logical.graphs import GraphFunction
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.tables import Table
from pelton.planner.types import SqlType

# The schema of what only one session sees.
TEMPORARY = "temp"
DATABASE, MAIN = "memory", "main"


class Place(NamedTuple):
    """A schema of a database."""

    database: str = DATABASE
    schema: str = MAIN

    @property
    def prefix(self) -> str:
        """What the full names of its contents have before their last dot."""
        if self.database == DATABASE:
            return "" if self.schema == MAIN else self.schema
        return TEMPORARY if self.database == TEMPORARY else f"{self.database}.{self.schema}"


class Reading(NamedTuple):
    """One scan of a table: each column's place among its fields, and what the rows must pass."""

    positions: Mapping[Column, int]
    conditions: Sequence[Expr]


class ProvisionalTable(Protocol):
    """A table whose columns depend on what is read. Each method returns whether its fields have changed."""

    def settle(self, readings: Sequence[Reading]) -> bool:
        """Take the columns that these scans would find. If those stand and don't agree, raise DataError."""

    def settle_wholly(self) -> bool:
        """Take the columns that a scan of everything would find."""


@dataclass(frozen=True, eq=False)
class Captured:
    """What a query had from Python: its `text`, its parameters' values, and the variables that it read."""

    text: str
    parameters: Mapping[str, object]
    variables: Mapping[str, object]


@frozen
class View:
    """A stored query, bound afresh at each use. `definition` is the binder's own business.

    A Python result that another query reads is a view too. It has `captured` something, and may have no name.
    A materialized one has a `materialization`, which is the engine's business.
    """

    name: str
    definition: object
    column_names: tuple[str, ...] = ()
    captured: Captured | None = None
    materialization: object = None


@frozen
class Macro:
    """An expression or a query with parameters. Its `overloads` are the binder's own business."""

    name: str
    overloads: tuple[object, ...]
    is_table: bool


class ForeignKey(NamedTuple):
    """Unless one is NULL, the values in `columns` are those of some row of `table` in its `key`."""

    columns: tuple[int, ...]
    table: str
    key: tuple[int, ...]


@frozen
class Constraints:
    """A created table's constraints. Columns go by position, and expressions are the binder's business.

    No two rows agree on any of `keys`, or of those that are `indexed`, unless they have a NULL there.

    The last four fields are only for listings: the name that each key, check and foreign key was given, if
    any, and the types as they were written.
    """

    defaults: tuple[tuple[int, object], ...] = ()
    required: frozenset[int] = frozenset()
    keys: tuple[tuple[int, ...], ...] = ()
    primary_key: tuple[int, ...] = ()
    checks: tuple[object, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    indexed: tuple[tuple[int, ...], ...] = ()
    key_names: tuple[str | None, ...] = ()
    check_names: tuple[str | None, ...] = ()
    foreign_key_names: tuple[str | None, ...] = ()
    written_types: tuple[tuple[int, object], ...] = ()

    @property
    def all_keys(self) -> tuple[tuple[int, ...], ...]:
        return self.keys + self.indexed


class Index(NamedTuple):
    """An index. With a `unique_key` it is one more of its table's keys, and without one it does nothing."""

    table: str
    unique_key: tuple[int, ...] = ()
    expressions: tuple[str, ...] = ()


class Progression(NamedTuple):
    """The values of a sequence. One that `cycles` goes on from its other end."""

    start: int
    increment: int
    least: int
    greatest: int
    cycles: bool


class Stored(NamedTuple):
    """A "schema", an "index", a "variable" with its Literal, or a "prepared statement" of the binder's.

    A "database" and a "schema" have their names as they were written. A "sequence" and the comments on an
    object are the engine's business.
    """

    kind: str
    value: object = None


class Conventions(NamedTuple):
    """The settings that change what SQL means. `nulls_first` is for ascending keys, and then descending."""

    descending: bool = False
    nulls_first: tuple[bool, bool] = (False, False)
    allows_many_rows: bool = False


class Wildcard(Enum):
    """A parameter that takes more than one type."""

    ANY = auto()  # Passed as it is.
    DECIMAL = auto()  # Any decimal; an integer arrives as the narrowest decimal that holds its type.
    COMMON = auto()  # All such arguments of one call are cast to their common type.
    LIST = auto()  # Any list; an array arrives as a list.
    STRUCT = auto()
    MAP = auto()


Parameter = SqlType | Wildcard


@dataclass(frozen=True, eq=False)
class Signature:
    """One overload of a function, operator or aggregate.

    `build` takes the arguments, already cast to `parameters`, and returns the bound expression: an
    AggregateCall for an aggregate. It may raise ProgrammingError or NotSupportedError. When `variadic`,
    the last parameter repeats. Arguments at the `constants` positions arrive folded to Literals. A user's
    function `is_defined_by_user`, and takes any integer for an integer parameter, if the value fits.
    Over a moving frame, an aggregate may be computed by the window function that `sliding` names.
    """

    name: str
    parameters: tuple[Parameter, ...]
    build: Callable[..., Expr]
    variadic: bool = False
    constants: tuple[int, ...] = ()
    is_defined_by_user: bool = False
    sliding: str = ""


class Functions(Protocol):
    """Overloads by lower-case name. Operators go by their symbols: `+`, `//`, `||`, `~~` for LIKE."""

    @property
    def scalars(self) -> Mapping[str, Sequence[Signature]]: ...

    @property
    def aggregates(self) -> Mapping[str, Sequence[Signature]]: ...

    def evaluate(self, constant: Expr) -> Literal:
        """The value of an expression that reads no column. Raises DataError as a query would."""


class FunctionKind(Enum):
    SCALAR = "scalar"
    AGGREGATE = "aggregate"
    WINDOW = "window"


class UserFunction(NamedTuple):
    overloads: Sequence[Signature]
    kind: FunctionKind


class Catalog(Protocol):
    """The names that a statement can use. Look-ups ignore case."""

    # These come before the search path while the binder is within a view or another stored definition.
    homes: tuple[Place, ...]

    @property
    def search_path(self) -> tuple[Place, ...]:
        """The schemas that the session has chosen, if it has."""

    @property
    def version(self) -> str: ...

    @property
    def functions(self) -> Functions: ...

    @property
    def conventions(self) -> Conventions: ...

    def setting(self, name: str) -> object:
        """Return a setting's value, as `current_setting` gives it."""

    def stored(self, name: str, kind: str) -> Stored | None: ...

    def holds(self, name: str, kind: str) -> bool:
        """Whether something of this kind has this full name. Views count as tables."""

    def sequence_call(self, function: str, name: str) -> Expr:
        """Return a call of `nextval` or `currval` for the sequence of this full name."""

    def held_relation(self, name: str) -> Table | View | None:
        """The Python object that the statement holds under this name, which hides any table as a CTE does."""

    def captured(self) -> Captured | None:
        """What a view that the statement creates must keep of the objects that the statement holds."""

    def within(self, view: View) -> AbstractContextManager[None]:
        """Surrounds the binding of a view, which sees the variables that it has captured and no others."""

    def outside_relation(self, name: str) -> Table | View | None:
        """The registered source or caller's variable of that name, or the files at that path."""

    def has_row_ids(self, name: str) -> bool:
        """Tell whether this is a created table whose rows' ids are the `rowid` that DuckDB would give."""

    def with_row_ids(self, name: str) -> Table:
        """Return a created table with its rows' ids as a last column."""

    def user_function(self, name: str) -> UserFunction | None:
        """Find a user's function. It hides a built-in, so that a new built-in breaks no program."""

    def user_function_names(self) -> Iterable[str]: ...

    def relation(self, name: str) -> Table | View | None:
        """The table, view or caller's variable of that name, or the files at that path."""

    def macro(self, name: str, qualifiers: Sequence[str] = (), *, is_table: bool) -> Macro | None:
        """Find a macro along the search path, as `named_type` finds a type."""

    def named_type(self, name: str, qualifiers: Sequence[str] = ()) -> SqlType | None: ...

    def constraints(self, name: str) -> Constraints | None:
        """Return a table's constraints and unique indexes, or None unless SQL created it."""

    def texts_of(self, plan: Plan) -> list[str | None]:
        """Run a query of one VARCHAR column now."""

    def own_names(self) -> Iterable[str]:
        """Return the names of the connection's tables and views, without the caller's variables."""

    def external_names(self, schemas: Sequence[str] | None) -> Iterable[str]:
        """Ask for the names in the external databases that have these schemas, or with None in all."""

    def relation_names(self) -> Iterable[str]: ...

    def provisional_tables(self) -> Sequence[ProvisionalTable]:
        """Return the provisional tables handed out so far. A statement bound again gets the same ones."""

    def graph_function(self, name: str) -> GraphFunction | None: ...

    def has_table_function(self, name: str) -> bool: ...

    def table_function(self, name: str, arguments: Sequence[object], options: Mapping[str, object]) -> Table:
        """Call `range`, `read_parquet` and the like, with Python values or lists of them."""
