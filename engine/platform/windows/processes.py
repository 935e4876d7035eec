"""What concerns any process: its forks, whether it lives, and its broken pipes."""

import _winapi
import sys
from collections.abc import Callable

from pelton.platform.windows import api, pipe

assert sys.platform == "win32"

is_broken_pipe = pipe.is_broken_pipe


def at_fork(*, before: Callable[[], None] | None = None, after_in_child: Callable[[], None]) -> None:
    """Do nothing, since no process forks."""


def is_alive(process: int) -> bool:
    """`os.kill` would send it Ctrl-C."""
    try:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process)
    except OSError as error:
        return isinstance(error, PermissionError)  # It is another user's.
    try:
        return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
    finally:
        api.CloseHandle(handle)
