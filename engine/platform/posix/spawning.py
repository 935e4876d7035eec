"""Starts each worker as a new interpreter. macOS's libraries are not safe to use after a fork."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence

assert sys.platform != "win32"


class Spawned:
    """A child that runs `code`. Its first argument lists the `descriptors`, and `arguments` follow."""

    def __init__(
        self, code: str, arguments: Sequence[str], descriptors: Sequence[int], environment: Mapping[str, str]
    ) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", code, ",".join(map(str, descriptors)), *arguments],
            stdin=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is for the parent to act on.
            env=environment,
        )

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def wait(self) -> int:
        return self._process.wait()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def is_suspended(self) -> bool:
        """Tell whether a signal such as SIGSTOP has suspended it."""
        if not hasattr(os, "waitid"):  # On macOS, Python has it from 3.13 on.
            return False
        try:
            return os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        except ChildProcessError:
            return False

    def abandon(self) -> None:
        """Forget it in a forked child, whose own child it is not."""
        self._process.returncode = 0


class Starter:
    """Starts processes that run `code`, each with the `shared` descriptor after its own."""

    def __init__(
        self, code: str, arguments: Sequence[str], shared: int, environment: Mapping[str, str]
    ) -> None:
        self._code, self._arguments, self._shared, self._environment = code, arguments, shared, environment

    def start(self, descriptors: Sequence[int]) -> Spawned:
        return Spawned(self._code, self._arguments, [*descriptors, self._shared], self._environment)

    def cancel(self) -> None:
        """Do nothing, since no start waits for anything."""

    def close(self) -> None:
        """Do nothing, since it holds nothing."""

    abandon = close


def started(argument: str, preload: Callable[[], None]) -> list[int]:
    """Return the descriptors that a new worker was given."""
    preload()
    return list(map(int, argument.split(",")))
