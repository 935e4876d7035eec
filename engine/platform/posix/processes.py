"""What concerns any process: its forks, whether it lives, and its broken pipes."""

import os
import sys

assert sys.platform != "win32"

at_fork = os.register_at_fork


def is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass  # It is another user's.
    return True


def is_broken_pipe(error: OSError) -> bool:
    """Tell whether a write failed because its reader has gone."""
    return isinstance(error, BrokenPipeError)
