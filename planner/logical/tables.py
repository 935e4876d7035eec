"""What the planner knows of a table: its columns, its size and its statistics."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple, Protocol

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.types import BIGINT, SqlType

# The positions that lead to a field of a struct, at any depth.
FieldPath = tuple[int, ...]


class Formula(NamedTuple):
    """How a generated column is computed. The `expression` is the binder's own business."""

    expression: object
    type: SqlType | None


@frozen
class Field:
    """A table's column. `nullable` is False only where a NULL is impossible.

    One with a `formula` is generated, and what is stored for it has the type NULL.
    """

    name: str
    type: SqlType
    nullable: bool = True
    collation: str = ""
    formula: Formula | None = None


ROW_ID = Field("rowid", BIGINT, nullable=False)


@frozen
class ColumnStatistics:
    """Guesses for the cost model, which no answer depends on. `bounds` are raw values."""

    distinct: float | None = None
    bounds: tuple[float, float] | None = None


class Extent(NamedTuple):
    """Bounds on the values other than NULL and NaN, as raw values or for text as bytes; None if unknown."""

    least: Any = None
    greatest: Any = None
    may_have_null: bool = True
    may_have_value: bool = True


class ScanSize(NamedTuple):
    """A scan's rows, and the share of the workers that its splits keep busy, or None if that is unknown."""

    rows: float
    parallelism_factor: float | None


class Table(Protocol):
    """Anything that can be scanned."""

    @property
    def name(self) -> str: ...

    @property
    def fields(self) -> Sequence[Field]: ...

    @property
    def origins(self) -> Set[object]:
        """Where its rows come from. Two tables share rows if they share one of these."""

    @property
    def is_portable(self) -> bool:
        """Whether another machine can read it."""

    @property
    def parsed_positions(self) -> Set[int]:
        """The fields whose types were guessed from text. A scan gets that text by asking for a VARCHAR."""

    def offers_fields(self, position: int) -> bool:
        """Whether it can read the fields of a column of structs without the rest."""

    def with_fields(self, paths: Sequence[tuple[int, FieldPath]]) -> "Table":
        """Return the table with further columns, each a field of the struct at a position that offers it."""

    def definition(self) -> object:
        """Return the Plan of the query whose result the table is, or else None."""

    def estimated_rows(self) -> float: ...

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        """Estimate a scan that skips the splits in which no row can pass `conditions`."""

    def statistics(self, position: int) -> ColumnStatistics: ...

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        """The share of a sample that passes `predicate`, whose columns are the fields at `positions`."""
