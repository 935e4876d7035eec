"""The words of the protocol that `worker` describes."""

from typing import Any, NamedTuple

RESUME, DROP, ENVIRONMENT = "resume", "drop", "environment"
RESERVE, GIVE_BACK, SPILL_FILE, COMPILE = "reserve", "give_back", "spill_file", "compile"


class Request(NamedTuple):
    """Names a method of the task's TaskHandle."""

    method: str
    arguments: tuple[Any, ...]
