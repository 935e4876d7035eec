"""What a user implements to add a table."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pelton.planner.errors import InvalidInputException

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class SourceStatistics:
    """Guesses for the planner, on which no answer depends. None means unknown.

    `parallelism_factor` is the share of the workers that the splits can keep busy, from 0 to 1.
    """

    __module__ = "pelton"

    rows: int | None = None
    bytes: int | None = None
    parallelism_factor: float | None = None

    def __post_init__(self) -> None:
        for name, most in (("rows", math.inf), ("bytes", math.inf), ("parallelism_factor", 1)):
            value = getattr(self, name)
            is_number = isinstance(value, numbers.Real) and math.isfinite(value)
            if value is not None and not (is_number and 0 <= value <= most):
                span = "from 0 up" if most == math.inf else f"from 0 to {most}"
                raise InvalidInputException(
                    f"A source's {name} must be None or a number {span}, not {value!r}"
                )


class Source(ABC):
    """A table that is read split by split, in worker processes if it can be pickled and else on threads.

    If `splits` or `read` has a parameter named `filter`, it is given a `pyarrow.compute.Expression`. Rows
    that fail it aren't wanted, and may be left out. Pelton still applies the query's whole condition.
    """

    __module__ = "pelton"

    schema: "pyarrow.Schema"

    @abstractmethod
    def splits(self) -> Sequence[Any]:
        """Return a picklable value for each unit of work, in the rows' order. Each scan asks anew."""

    @abstractmethod
    def read(self, split: Any, columns: Sequence[str]) -> Iterator["pyarrow.RecordBatch"]:
        """The rows of one split, with at least `columns`, of which there is always one or more."""

    def statistics(self) -> SourceStatistics:
        return SourceStatistics()
