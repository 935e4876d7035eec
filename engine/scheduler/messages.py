"""The words of the protocol that `worker` describes."""

import pickle
from typing import Any, NamedTuple

RESUME, DROP, ENVIRONMENT = "resume", "drop", "environment"
RESERVE, GIVE_BACK, SPILL_FILE, COMPILE = "reserve", "give_back", "spill_file", "compile"

# The blocks that a task has taken of its grant since its last message, each with whether it is scratch.
Taken = list[tuple[tuple[int, ...], bool]]


class Request(NamedTuple):
    """Names a method of the task's TaskHandle."""

    method: str
    arguments: tuple[Any, ...]


def pickled(message: object) -> bytes:
    return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
