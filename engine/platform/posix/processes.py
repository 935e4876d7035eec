"""Both ends of the tie between a parent and its worker, and the rest that concerns processes."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

from pelton.platform.posix import memory

assert sys.platform != "win32"

# A worker that has no handler for it yet ignores it.
_STOP_SIGNAL = signal.SIGURG

Pipe = Connection
at_fork = os.register_at_fork


class Worker:
    """A process that runs `code`, whose first argument is for `Parent`, and whose others are `arguments`."""

    def __init__(
        self, code: str, arguments: Sequence[str], shared: memory.SharedMemory, environment: Mapping[str, str]
    ) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for end in (ours, theirs):
                end.setblocking(True)
            # Nothing is ever written to it, so a read returns only once this process has gone.
            watched, held = os.pipe()
            self._lifeline = Connection(held, readable=False)
            descriptors = theirs.fileno(), watched, shared.descriptor
            try:
                self.process = subprocess.Popen(
                    [sys.executable, "-c", code, ",".join(map(str, descriptors)), *arguments],
                    stdin=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    start_new_session=True,  # Ctrl-C is for the parent to act on.
                    env=environment,
                )
            finally:
                os.close(watched)
            self.pipe = Connection(ours.detach())

    def send_file(self, descriptor: int) -> None:
        send_handle(self.pipe, descriptor, 0)

    def interrupt(self) -> None:
        """Have the worker's main thread call what it gave to `on_interrupt`."""
        self.process.send_signal(_STOP_SIGNAL)

    def is_suspended(self) -> bool:
        """Tell whether a signal such as SIGSTOP has suspended it."""
        if not hasattr(os, "waitid"):  # On macOS, Python has it from 3.13 on.
            return False
        try:
            return os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        except ChildProcessError:
            return False

    def close(self) -> None:
        self.pipe.close()
        self._lifeline.close()


class Parent:
    """A worker's end. The worker exits with its parent, which a task deep in one step wouldn't notice."""

    def __init__(self, argument: str) -> None:
        pipe, lifeline, key = argument.split(",")
        self.pipe, self.memory = Connection(int(pipe)), memory.SharedMemory(key)
        threading.Thread(target=_exit_at_end_of, args=(int(lifeline),), daemon=True).start()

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
