"""What the planner knows of a graph function: its named arguments, and its columns."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from pelton.planner.common.allowed import Allowed
from pelton.planner.common.frozen import frozen
from pelton.planner.types import Raw, SqlType

Arguments = tuple[tuple[str, Raw], ...]


class Role(Enum):
    """An argument that is a vertex's id or the weights' column, or a result that has the type of one."""

    VERTEX = auto()
    WEIGHT = auto()


class Option(NamedTuple):
    """A named argument. It may be NULL if that is its default, except that a vertex is always required."""

    allowed: Allowed | Role
    default: Raw = None


@frozen
class GraphFunction:
    """A function that yields each `vertex` with one more `column`. Without weights, a WEIGHT is a BIGINT."""

    name: str
    options: Mapping[str, Option]
    column: str
    type: SqlType | Role
