"""What the planner knows of a graph function: its named arguments, and its columns."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from pelton.planner.common.allowed import Allowed
from pelton.planner.common.frozen import frozen
from pelton.planner.types import Raw, SqlType

Arguments = tuple[tuple[str, Raw], ...]


class Role(Enum):
    """As an argument, the id of a vertex or the name of the weights' column. As a result, one of its type."""

    VERTEX = auto()
    WEIGHT = auto()


class Option(NamedTuple):
    """A named argument. It may be NULL if that is its default, except that a vertex is always required."""

    allowed: Allowed | Role
    default: Raw = None


@frozen
class GraphFunction:
    """It yields each `vertex` with one more `column`. Without weights, a WEIGHT is a BIGINT."""

    name: str
    options: Mapping[str, Option]
    column: str
    type: SqlType | Role
