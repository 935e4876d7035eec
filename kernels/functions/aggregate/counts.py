"""Counting rows and values."""

from typing import Self

from pelton.kernels.functions.aggregate.declare import aggregate
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.types import BIGINT


@aggregate(
    "count_star",
    ((), BIGINT),
    examples={"count(*) FROM (VALUES (1), (NULL)) t(x)": 2},
    empty=0,
    ignores_order=True,
    is_exact=True,
    rollup="sum",
)
class CountRows:
    """The number of rows, written `count(*)`."""

    rows: int

    def update(self) -> None:
        self.rows += 1

    def merge(self, other: Self) -> None:
        self.rows += other.rows

    def finalize(self) -> tuple[int, bool]:
        return self.rows, True


@aggregate(
    "count",
    ((Wildcard.ANY,), BIGINT),
    examples={"count(x) FROM (VALUES (1), (NULL)) t(x)": 1},
    empty=0,
    ignores_order=True,
    is_exact=True,
    rollup="sum",
    counts_values=True,
)
class CountValues(CountRows):
    """The number of values that aren't NULL."""

    def update(self, value: object) -> None:  # type: ignore[override]
        self.rows += 1
