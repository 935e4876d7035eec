"""Where a part of a plan runs on a cluster, and how its output reaches the next part."""

from enum import Enum

from pelton.planner.common.frozen import frozen


class Site(Enum):
    EVERY = "on every worker"
    ONE = "as one task"
    CALLER = "in the calling process"


class Route(Enum):
    """What each task of a reader gets. A reader that is a single task gets everything, in order."""

    GATHER = "Gather"
    BROADCAST = "Broadcast"
    HASH = "Hash exchange"
    RANGE = "Range exchange"
    ROUND_ROBIN = "Round-robin exchange"
    KEEP = "Keep in place"
    ANSWER = "Hand over"


@frozen
class Send:
    """How a stage's output is sent. `reason` is why its `site` isn't every worker, `choice` why this route.

    Its reader wants at most `count` rows, or that many different ones if it `is_distinct`.
    """

    route: Route
    site: Site
    reason: str = ""
    choice: str = ""
    is_sorted: bool = False
    count: int | None = None
    is_distinct: bool = False
