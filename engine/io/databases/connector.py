"""What differs between one kind of database and another."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import pyarrow as pa

from pelton.io.databases.columns import Relation, RemoteColumn
from pelton.io.databases.link import Link
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import Field
from pelton.planner.types import SqlType


class Selection(NamedTuple):
    """What a scan wants of a relation: some `columns`, of at most `limit` rows that pass `conditions`."""

    relation: Relation
    columns: Sequence[RemoteColumn]
    conditions: Sequence[Expr]
    tested: Mapping[Column, RemoteColumn]
    limit: int | None


class Description(NamedTuple):
    columns: Sequence[RemoteColumn]
    rows: float | None


class Target(NamedTuple):
    """A column that is written, with the `type` that its values had before they were cast for sending."""

    name: str
    declared: str
    type: SqlType


class Connector(ABC):
    """A database's address and options. It holds no connection, and nothing that it has read."""

    type: str
    # Where the database is, without any password.
    path: str
    is_read_only: bool

    @abstractmethod
    def link(self) -> Link:
        """Connect, in order to read."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Link]:
        """Connect, and begin a transaction that writes. It is rolled back unless the link commits."""

    @abstractmethod
    def attach(self) -> str:
        """Check that the database can be opened, and return its default schema."""

    @abstractmethod
    def contents(self, link: Link) -> dict[str, list[Relation]]:
        """List the tables and views of each schema."""

    def is_listed(self, schema: str) -> bool:
        """Whether listings show a schema, as they do unless it is the database's own."""
        return True

    @abstractmethod
    def describe(self, link: Link, relation: Relation) -> Description: ...

    @abstractmethod
    def fetch(self, link: Link, selection: Selection) -> Iterator[pa.RecordBatch]:
        """Yield the selected columns, and if any has a `misfit`, a last column of what `misfits` gives.

        Without columns, yield one row that has the count.
        """

    @abstractmethod
    def check_name(self, name: str) -> None:
        """Raise if the database wouldn't keep this name for a new table or column."""

    @abstractmethod
    def declaration(self, field: Field) -> str:
        """Return the type that a new column is declared with."""

    @abstractmethod
    def sent_type(self, type: SqlType, declared: str) -> SqlType:
        """Return what Pelton casts values to, before they are sent to a column that is so `declared`."""

    @abstractmethod
    def insert(
        self,
        link: Link,
        relation: Relation,
        targets: Sequence[Target],
        batches: Iterable[pa.RecordBatch],
    ) -> int:
        """Add rows, whose columns have their `sent_type`, and return how many the table has taken."""
