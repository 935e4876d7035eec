"""The words of the protocol that `worker` describes."""

import signal
from typing import Any, NamedTuple

RESUME, DROP, ENVIRONMENT = "resume", "drop", "environment"
RESERVE, GIVE_BACK, SPILL_FILE, COMPILE = "reserve", "give_back", "spill_file", "compile"
# It stops a user's code. A worker that has no handler for it yet ignores it.
STOP_SIGNAL = signal.SIGURG


class Request(NamedTuple):
    """Names a method of the task's TaskHandle."""

    method: str
    arguments: tuple[Any, ...]
