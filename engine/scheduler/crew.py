"""The runners of a job that doesn't begin with all that it may get."""

from collections.abc import Sequence

from pelton.scheduler.runners import Runner

# About what it takes to start workers and load a user's function into them.
_HEAD_START_SECONDS = 0.3


class HeadStart:
    """How much longer a connection's plain Python may run on a thread, before workers are worth starting."""

    def __init__(self) -> None:
        self.seconds = _HEAD_START_SECONDS


class Crew(list[Runner]):
    """The runners that a job begins with. The `spares` join them if it proves long.

    The `stand_in` gets on with the work while the first worker process is starting. If it has a `head_start`,
    no process is started until that is used up.
    """

    spares: Sequence[Runner] = ()
    stand_in: Runner | None = None
    head_start: HeadStart | None = None
