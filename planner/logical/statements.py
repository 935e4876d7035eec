"""Bound statements: what the binder hands to the engine."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace

from pelton.planner.common.frozen import frozen
from pelton.planner.errors import InvalidInputException, NotImplementedException
from pelton.planner.logical.building import projected
from pelton.planner.logical.catalog import Constraints, Macro, Place, Progression, Stored, View
from pelton.planner.logical.expressions import TRUE, Column, Expr
from pelton.planner.logical.plan import Filter, Plan, Scan, Values
from pelton.planner.logical.tables import Field, Table
from pelton.planner.types import SqlType


@frozen
class Query:
    """A bound query. Its `names` are DuckDB's for `plan.columns`. They may repeat; the columns don't.

    Its rows may be for a table that the statement is `changing`.
    """

    plan: Plan
    names: tuple[str, ...]
    changing: Table | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        """Those of a table that holds its rows."""
        pairs = zip(self.names, self.plan.columns, strict=True)
        return tuple([Field(name, column.type, collation=column.collation) for name, column in pairs])


@frozen
class Explain:
    query: Query
    analyze: bool
    format: str = "text"


def explain_format(written: object) -> str:
    """Check the name of a format of EXPLAIN, and return it in lower case."""
    name = str(written).lower()
    if name in ("text", "json", "html", "default"):
        return "text" if name == "default" else name
    is_duckdbs = name in ("graphviz", "yaml", "mermaid", "compact", "query_tree", "no_output")
    raise (NotImplementedException if is_duckdbs else InvalidInputException)(
        f"EXPLAIN has no format {written!r}. Its formats are text, json and html"
    )


@frozen
class CreateTable:
    """CREATE TABLE, which is empty unless it has a `query`."""

    name: str
    fields: tuple[Field, ...]
    query: Query | None
    replace: bool
    if_not_exists: bool
    constraints: Constraints = field(default_factory=Constraints)


@frozen
class AlterTable:
    """ALTER TABLE, as what `table` becomes. Each field is the old one at its position in `sources`.

    For None, it is what `query` gives for each row in turn. Unless the change `suits_dependents`, no index
    or other table may depend on this one.
    """

    table: Table
    name: str
    fields: tuple[Field, ...]
    sources: tuple[int | None, ...]
    constraints: Constraints
    query: Query | None
    suits_dependents: bool


@frozen
class RenameView:
    name: str
    new_name: str


@frozen
class CreateView:
    view: View
    replace: bool
    if_not_exists: bool


@frozen
class CreateMaterializedView(CreateView):
    is_filled: bool


@frozen
class Refresh:
    view: View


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
class CreateSequence:
    name: str
    progression: Progression
    replace: bool
    if_not_exists: bool


@frozen
class OwnSequence:
    """ALTER SEQUENCE ... OWNED BY, after which the sequence goes with that table or view."""

    name: str
    owner: str


@frozen
class Comment:
    """COMMENT ON an object of a `kind`, or on its `column`."""

    name: str
    kind: str
    column: str | None
    text: str | None


@frozen
class Attach:
    """ATTACH of a new database in memory."""

    name: str
    replace: bool
    if_not_exists: bool


@frozen
class AttachExternal:
    """ATTACH of a database that another engine keeps. The `options` are the engine's to check."""

    name: str
    type: str
    address: str = field(repr=False)  # It may hold a password.
    options: Mapping[str, object]
    replace: bool
    if_not_exists: bool


@frozen
class AttachStored:
    """ATTACH of the database in a folder."""

    name: str
    path: str
    is_read_only: bool
    replace: bool = False
    if_not_exists: bool = False


@frozen
class Upkeep:
    """A "CHECKPOINT" or a "VACUUM" of the database or the table with this full name, or of all."""

    kind: str
    name: str = ""


@frozen
class Use:
    search_path: tuple[Place, ...]


@frozen
class Action:
    """An "INSERT", a "DELETE", an "UPDATE" of the columns at `positions`, or a MERGE's "ERROR"."""

    kind: str
    positions: tuple[int, ...] = ()


@frozen
class Rowwise:
    """Outputs for each row that passes `condition`, of rows that the engine supplies as `columns`."""

    columns: tuple[Column, ...]
    values: tuple[Expr, ...]
    names: tuple[str, ...]
    condition: Expr = TRUE

    def over(self, table: Table) -> Query:
        rows = Scan(table, self.columns, tuple(range(len(self.columns))))
        return Query(
            projected(rows if self.condition == TRUE else Filter(rows, self.condition), self.values),
            self.names,
        )


@frozen
class OnConflict:
    """What becomes of a new row that has the values of another in one of the `keys`.

    Without an `update` it is left out. That is supplied the old row, its id and the new row, and gives
    values for the columns at `positions`, and then the id.
    """

    keys: tuple[tuple[int, ...], ...]
    update: Rowwise | None = None
    positions: tuple[int, ...] = ()


@frozen
class Change:
    """INSERT, UPDATE, DELETE or MERGE. Each row of its `query` undergoes one of the `actions`.

    That row has values for the table's columns at `positions`. Unless the statement is an INSERT, they are
    followed by the id of the table's row, and ids ascend. A MERGE's rows go on with the number of their
    action, and with a message for an error.

    `returning` is supplied each changed row, its id, and the kind of its action. A change that `is_bulk`
    stands for a statement for each of its rows. `draws` names the sequences from which the engine fills the
    last columns of the query's Values.
    """

    query: Query
    actions: tuple[Action, ...]
    positions: tuple[int, ...] = ()
    is_merge: bool = False
    on_conflict: OnConflict | None = None
    returning: Rowwise | None = None
    is_bulk: bool = False
    # The format of the EXPLAIN ANALYZE that it is under, if any.
    analyzed_as: str | None = None
    draws: tuple[str, ...] = ()

    def with_drawn(self, rows: Callable[[int], Iterable[tuple[Expr, ...]]]) -> "Change":
        """Fill the columns of its `draws` with what `rows` gives for their number."""

        def filled(plan: Plan) -> Plan:
            if not isinstance(plan, Values):
                return plan.map_inputs(filled)
            pairs = zip(plan.rows, rows(len(plan.rows)), strict=True)
            return Values(plan.columns, tuple([row[: -len(cells)] + cells for row, cells in pairs]))

        return replace(self, query=replace(self.query, plan=filled(self.query.plan)))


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


Creation = (
    CreateTable
    | CreateView
    | CreateMacro
    | CreateType
    | CreateSequence
    | Attach
    | AttachStored
    | AttachExternal
    | Store
)
Alteration = AlterTable | Upkeep | RenameView | OwnSequence | Comment
Statement = (
    Query
    | Explain
    | Creation
    | Alteration
    | Change
    | Copy
    | Drop
    | Refresh
    | Set
    | Reset
    | Use
    | Transaction
    | Nothing
)
