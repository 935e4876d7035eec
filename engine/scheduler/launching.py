"""What a pool's worker processes start with."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pelton.kernels.udf.python.surroundings import WORKER_ENVIRONMENT
from pelton.platform import memory

if TYPE_CHECKING:
    from pelton.platform import workers

Environment = Mapping[str, str]

# The parent's import path replaces the worker's own. The user's `__main__` is never imported.
_BOOTSTRAP = (
    "import sys; parent, *sys.path[:] = sys.argv[1:]; from pelton.scheduler.worker import main; main(parent)"
)


_last: tuple[object, Environment] = None, {}


def worker_environment() -> Environment:
    """Decoding the variables would take longer than sending a task, so it is done only when they change."""
    global _last
    if (undecoded := getattr(os.environ, "_data", os.environ)) != _last[0]:
        _last = dict(undecoded), os.environ | WORKER_ENVIRONMENT
    return _last[1]


class Launching:
    """Has one launcher for all the workers, with the import path as it is when the first is needed."""

    def __init__(self, shared: memory.SharedMemory) -> None:
        self._shared = shared
        self._launcher: workers.Launcher | None = None

    def launcher(self) -> "workers.Launcher":
        """Only a new runner calls this, and the pool makes those under its lock."""
        from pelton.platform import workers

        if self._launcher is None:
            path = [os.path.abspath(folder) for folder in sys.path]
            self._launcher = workers.Launcher(_BOOTSTRAP, path, self._shared, worker_environment())
        return self._launcher

    def cancel(self) -> None:
        if self._launcher:
            self._launcher.cancel()

    def close(self) -> None:
        if self._launcher:
            self._launcher.close()

    def abandon(self) -> None:
        if self._launcher:
            self._launcher.abandon()
