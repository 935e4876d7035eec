"""How a column of another database is read, compared and written."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import pyarrow as pa

from pelton.planner.errors import InvalidInputException
from pelton.planner.types import SqlType

# A type that a column's declaration leaves open is chosen by this many of its values.
SAMPLE_ROWS = 10_000


class Comparable(Enum):
    """Which comparisons with a constant mean there what they do in Pelton."""

    NEVER = auto()
    FOR_EQUALITY = auto()
    ALWAYS = auto()


def unchanged(values: pa.Array) -> pa.Array:
    return values


class Transfer(NamedTuple):
    """How a column's values arrive as a `type`. In each piece of SQL, `{0}` stands for the column.

    `convert` turns what the driver gives for `selected` into that type, or raises `pyarrow.ArrowInvalid`.
    `misfit` holds for a value that `selected` would lose or change. `equated` and `ordered` stand for the
    column in tests of equality and of order.
    """

    type: SqlType
    selected: str = "{0}"
    convert: Callable[[pa.Array], pa.Array] = unchanged
    misfit: str = ""
    comparable: Comparable = Comparable.NEVER
    equated: str = "{0}"
    ordered: str = "{0}"


class RemoteColumn(NamedTuple):
    """A column. `declared` names its type there. If it `is_untyped`, its values have chosen its type here."""

    name: str
    declared: str
    transfer: Transfer
    is_required: bool = False
    is_in_key: bool = False
    is_generated: bool = False
    is_untyped: bool = False

    @property
    def sql(self) -> str:
        """The column in a query whose table has the alias `t`. SQLite might take a bare name for a text."""
        return f"t.{identifier(self.name)}"


class Relation(NamedTuple):
    schema: str
    name: str
    is_view: bool = False

    @property
    def sql(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.name)}"


def identifier(name: str) -> str:
    """Quote a name, in the way that both databases read."""
    if "\0" in name:
        raise InvalidInputException("A name in another database can't hold a NUL character")
    return '"' + name.replace('"', '""') + '"'
