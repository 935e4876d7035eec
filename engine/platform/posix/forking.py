"""Forks each worker from a server, so that they share the time and the memory that imports take.

The server is a new interpreter with one thread, and never runs a task. So unlike the user's process, it has
no lock that another thread could hold at a fork. Each request and each answer is one number:

    FORK, with the worker's descriptors     the worker's process id, or the negated number of an error
    a worker's process id                   its exit status, once it has ended

The server reaps a worker only when asked, so until then no other process can take its id. It exits when its
socket closes, and the system kills the workers of a server that has gone.
"""

import gc
import os
import signal
import socket
import struct
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pelton.platform.posix.libc import libc
from pelton.platform.posix.spawning import Spawned

assert sys.platform == "linux"

_NUMBER = struct.Struct("q")
_FORK, _MOST_DESCRIPTORS = 0, 8
_PR_SET_PDEATHSIG = 1
_WATCH_SECONDS = 0.1


class _Server:
    def __init__(
        self, code: str, arguments: Sequence[str], shared: int, environment: Mapping[str, str]
    ) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            theirs.setblocking(True)
            self.process = Spawned(code, arguments, [theirs.fileno(), shared], environment)
            self._socket = socket.socket(fileno=ours.detach())
        self._socket.settimeout(_WATCH_SECONDS)
        self._asking = threading.Lock()

    def ask(self, number: int, descriptors: Sequence[int] = ()) -> int | None:
        """Return the answer, or None if the server has gone. One that is suspended is killed."""
        with self._asking, suppress(ConnectionError):
            if self.process.has_ended():
                return None
            socket.send_fds(self._socket, [_NUMBER.pack(number)], descriptors)
            while True:
                try:
                    answer = self._socket.recv(_NUMBER.size)
                except TimeoutError:
                    if self.process.is_suspended():
                        self.process.send_signal(signal.SIGKILL)
                else:
                    return int(_NUMBER.unpack(answer)[0]) if answer else None
        return None

    def close(self) -> int:
        self.process.send_signal(signal.SIGKILL)
        status = self.process.wait()
        with self._asking:
            self._socket.close()
        return status

    def abandon(self) -> None:
        self.process.abandon()
        self._socket.close()


class Forked:
    """A worker, which is the server's child."""

    def __init__(self, server: _Server, pid: int) -> None:
        self._server, self._pid = server, pid
        self._status: int | None = None
        self._reaping = threading.Lock()

    def send_signal(self, number: int) -> None:
        if self._is_held():
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def wait(self) -> int:
        with self._reaping:
            if self._status is None:
                status = self._server.ask(self._pid)
                self._status = -signal.SIGKILL if status is None else status
            return self._status

    def is_suspended(self) -> bool:
        with suppress(OSError), open(f"/proc/{self._pid}/stat", "rb") as file:
            return self._is_held() and file.read().rpartition(b") ")[2].startswith(b"T")
        return False

    def abandon(self) -> None:
        self._status = 0

    def _is_held(self) -> bool:
        """Tell whether the process id is still this worker's."""
        return self._status is None and not self._reaping.locked() and not self._server.process.has_ended()


class Starter:
    """Starts processes that run `code`, each with the `shared` descriptor after its own. Any thread may."""

    def __init__(
        self, code: str, arguments: Sequence[str], shared: int, environment: Mapping[str, str]
    ) -> None:
        self._recipe = code, arguments, shared, environment
        self._server: _Server | None = None
        self._has_forked = self._is_cancelled = False
        self._starting = threading.Lock()

    def start(self, descriptors: Sequence[int]) -> Forked:
        """Fork a worker. A server that has gone is replaced, but one that is new is not."""
        with self._starting:
            while True:
                if self._is_cancelled:
                    raise EOFError
                server = self._server = self._server or _Server(*self._recipe)
                if (pid := server.ask(_FORK, descriptors)) is not None:
                    break
                was_working, self._has_forked, self._server = self._has_forked, False, None
                status = server.close()
                if not was_working:
                    raise EOFError(status)
            self._has_forked = True
        if pid < 0:
            raise OSError(-pid, os.strerror(-pid))
        return Forked(server, pid)

    def cancel(self) -> None:
        """Start no more workers, and don't wait for a server that is still importing."""
        self._is_cancelled = True
        if (server := self._server) and not self._has_forked:
            server.process.send_signal(signal.SIGKILL)

    def close(self) -> None:
        if server := self._server:
            server.close()

    def abandon(self) -> None:
        """Let go of the socket in a forked child, so that the server still notices its parent's death."""
        if server := self._server:
            server.abandon()


def started(argument: str, preload: Callable[[], None]) -> list[int]:
    """Be the server. This returns only in each new worker, with the descriptors that it was given."""
    own, shared = map(int, argument.split(","))
    server = os.getpid()
    # If the user's process ignores it, workers would be reaped unasked.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    preload()
    gc.freeze()  # A collection would write to every object, and so copy its page.
    with socket.socket(fileno=own) as requests, suppress(ConnectionError):
        while (request := socket.recv_fds(requests, _NUMBER.size, _MOST_DESCRIPTORS))[0]:
            (number,), descriptors = _NUMBER.unpack(request[0]), request[1]
            if number != _FORK:
                answer = os.waitstatus_to_exitcode(os.waitpid(number, 0)[1])
            elif not (answer := _fork()):
                libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
                if os.getppid() != server:
                    break
                return [*descriptors, shared]
            for descriptor in descriptors:
                os.close(descriptor)
            requests.sendall(_NUMBER.pack(answer))
    os._exit(0)


def _fork() -> int:
    try:
        return os.fork()
    except OSError as error:
        return -(error.errno or 1)
