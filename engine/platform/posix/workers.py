"""Both ends of the tie between a parent and its worker."""

import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

from pelton.platform.posix import memory

assert sys.platform != "win32"

if sys.platform == "darwin":
    from pelton.platform.posix import spawning as starting
else:
    from pelton.platform.posix import forking as starting

# A worker that has no handler for it yet ignores it.
_STOP_SIGNAL = signal.SIGURG

Pipe = Connection


class Launcher:
    """Starts workers that run `code`, with an argument for `Parent` and then `arguments`."""

    def __init__(
        self, code: str, arguments: Sequence[str], shared: memory.SharedMemory, environment: Mapping[str, str]
    ) -> None:
        self.environment = environment
        self._starter = starting.Starter(code, arguments, shared.descriptor, environment)

    def start(self) -> "Worker":
        return Worker(self._starter)

    def cancel(self) -> None:
        """End the starts that are under way."""
        self._starter.cancel()

    def close(self) -> None:
        """Free what it holds, once its workers have ended."""
        self._starter.close()

    def abandon(self) -> None:
        """Let go of it in a forked child."""
        self._starter.abandon()


class Worker:
    def __init__(self, starter: starting.Starter) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for end in (ours, theirs):
                end.setblocking(True)
            # Nothing is ever written to it, so a read returns only once this process has gone.
            watched, held = os.pipe()
            self._lifeline = Connection(held, readable=False)
            try:
                self._process = starter.start([theirs.fileno(), watched])
            finally:
                os.close(watched)
            self.pipe = Connection(ours.detach())

    def send_file(self, descriptor: int) -> None:
        send_handle(self.pipe, descriptor, 0)

    def interrupt(self) -> None:
        """Have the worker's main thread call what it gave to `on_interrupt`."""
        self._process.send_signal(_STOP_SIGNAL)

    def kill(self) -> int:
        """End it, and return its exit status. Any thread may call this."""
        self._process.send_signal(signal.SIGKILL)
        return self._process.wait()

    def has_ended(self) -> bool:
        """Tell whether a worker that is idle has gone, which is all that makes its socket readable."""
        if not hasattr(select, "poll"):  # Apple's own Python lacks it.
            return bool(self.pipe.poll())
        poller = select.poll()
        poller.register(self.pipe.fileno(), select.POLLIN)
        return bool(poller.poll(0))

    def is_suspended(self) -> bool:
        """Tell whether a signal such as SIGSTOP has suspended it."""
        return self._process.is_suspended()

    def close(self) -> None:
        self.pipe.close()
        self._lifeline.close()

    def abandon(self) -> None:
        """Let go of it in a forked child, so that it still notices its parent's death."""
        self._process.abandon()
        self.close()


class Parent:
    """A worker's end. The worker exits with its parent, which a task deep in one step wouldn't notice.

    `preload` may run before the worker is forked, so it must make nothing that workers can't share.
    """

    def __init__(self, argument: str, preload: Callable[[], None]) -> None:
        pipe, lifeline, key = starting.started(argument, preload)
        self.pipe, self.memory = Connection(pipe), memory.SharedMemory(str(key))
        threading.Thread(target=_exit_at_end_of, args=(lifeline,), daemon=True).start()

    def receive_file(self) -> int:
        return recv_handle(self.pipe)

    def on_interrupt(self, handler: Callable[[], None]) -> None:
        """Call this in the main thread, even out of a sleep, whenever the parent interrupts."""
        signal.signal(_STOP_SIGNAL, lambda *_: handler())

    def leave_folder(self) -> None:
        """Stop holding the working folder of the last task, where that would hinder anybody."""

    def return_to_folder(self) -> None:
        """Undo `leave_folder`, before the next task."""


def _exit_at_end_of(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(0)
