"""Calls of window functions, and their frames."""

import math
from enum import Enum, IntEnum, auto

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import AggregateCall, Definition, Expr, Literal
from pelton.planner.logical.plan import SortKey
from pelton.planner.logical.values import printable
from pelton.planner.types import SqlType


class Unit(Enum):
    ROWS = "ROWS"
    RANGE = "RANGE"
    GROUPS = "GROUPS"


class Side(IntEnum):
    PRECEDING = -1
    CURRENT = 0
    FOLLOWING = 1


class Exclusion(Enum):
    NO_OTHERS = "NO OTHERS"
    CURRENT_ROW = "CURRENT ROW"
    GROUP = "GROUP"
    TIES = "TIES"


class Streaming(Enum):
    """What a call needs to know of other rows, where that can be had before they have all come."""

    NOTHING = auto()
    NUMBERED = auto()  # How many came before.
    NEARBY = auto()  # Those within its `reach`.
    RUNNING = auto()  # The state of all that came before.


_WIDEST_STREAMED_REACH = 1 << 14


@frozen
class WindowCall(Expr):
    """A window function. It stands only in a Window's own list. An aggregate is its one argument.

    An end of the frame that is not CURRENT is unbounded if it has no value. For ROWS and GROUPS the value is
    a distance. For RANGE it is the farthest `position` within the frame, and the two have one type.
    `order` ranks the rows of each frame, in place of the window's order. Calls of volatile arguments that
    were written apart differ in `occurrence`, so that each is computed. A user's window function has a
    `definition`, and is made by `of_user`.
    """

    name: str
    arguments: tuple[Expr, ...]
    type: SqlType
    unit: Unit = Unit.ROWS
    sides: tuple[Side, Side] = (Side.PRECEDING, Side.FOLLOWING)
    ends: tuple[Expr | None, Expr | None] = (None, None)
    position: Expr | None = None
    exclusion: Exclusion = Exclusion.NO_OTHERS
    ignores_nulls: bool = False
    order: tuple[SortKey, ...] = ()
    occurrence: int = 0
    definition: Definition | None = None

    @staticmethod
    def of_user(definition: Definition, arguments: tuple[Expr, ...], type: SqlType) -> "WindowCall":
        """Its name is none of the built-ins', which rules know by name and which the user's may hide."""
        return WindowCall(f"{printable(definition.name)}.step", arguments, type, definition=definition)

    @property
    def aggregate(self) -> AggregateCall | None:
        return next((call for call in self.arguments if isinstance(call, AggregateCall)), None)

    @property
    def is_from_first_row(self) -> bool:
        """Whether each frame is all of its partition up to some row."""
        is_unbounded = self.sides[0] is Side.PRECEDING and self.ends[0] is None
        return is_unbounded and self.exclusion is Exclusion.NO_OTHERS

    @property
    def is_whole_partition(self) -> bool:
        return self.is_from_first_row and self.sides[1] is Side.FOLLOWING and self.ends[1] is None

    @property
    def reach(self) -> float:
        """How far from its own row the farthest row that the call needs may be."""
        # A mode's ties depend on the frames before, and a volatile value must be drawn only once.
        if self.name == "mode" or self.is_volatile:
            return math.inf
        if self.name in ("lag", "lead") and not (self.order or self.ignores_nulls):
            return _distance(self.arguments[1])
        if self.unit is not Unit.ROWS:
            return math.inf
        pairs = zip(self.sides, self.ends, strict=True)
        return max(0 if side is Side.CURRENT else _distance(end) for side, end in pairs)

    @property
    def streaming(self) -> Streaming | None:
        """How it streams over a window with no partitions and no order, or None if it needs every row."""
        if self.is_volatile or self.definitions or self.order:
            return None
        if self.name == "row_number":
            return Streaming.NUMBERED
        if self.name in ("rank", "dense_rank", "percent_rank", "cume_dist"):  # All rows are peers.
            return Streaming.NOTHING
        if self.reach <= _WIDEST_STREAMED_REACH:
            return Streaming.NEARBY
        is_running = self.is_from_first_row and self.unit is Unit.ROWS and self.sides[1] is Side.CURRENT
        if self.name == "first_value" and (
            is_running or (self.is_whole_partition and not self.ignores_nulls)
        ):
            return Streaming.RUNNING
        aggregate = self.aggregate
        return (
            Streaming.RUNNING
            if is_running and aggregate and not (aggregate.distinct or aggregate.options)
            else None
        )


def _distance(rows: Expr | None) -> float:
    return abs(rows.value) if isinstance(rows, Literal) and isinstance(rows.value, int) else math.inf
