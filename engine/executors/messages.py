"""The words of the protocol that `worker` describes."""

from typing import Any, NamedTuple

RESUME, DROP = "resume", "drop"
LEASE, COMPILE = "lease", "compile"


class Request(NamedTuple):
    """Names a method of the task's Ticket."""

    method: str
    arguments: tuple[Any, ...]
