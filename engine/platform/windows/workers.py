"""Both ends of the tie between a parent and its worker.

A worker inherits four handles: a pipe each way, an event that interrupts it, and its parent's process.
"""

import _winapi
import msvcrt
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from pelton.platform.windows import api, memory, pipe

assert sys.platform == "win32"

_PIPE_BYTES = 1 << 16

Pipe = pipe.Pipe


class Launcher:
    """Starts each worker as a new interpreter, so there is nothing to cancel, to close or to abandon."""

    def __init__(
        self, code: str, arguments: Sequence[str], shared: memory.SharedMemory, environment: Mapping[str, str]
    ) -> None:
        self._code, self._arguments, self._shared, self.environment = code, arguments, shared, environment

    def start(self) -> "Worker":
        return Worker(self._code, self._arguments, self._shared, self.environment)

    def cancel(self) -> None:
        pass

    def close(self) -> None:
        pass

    def abandon(self) -> None:
        pass


class Worker:
    def __init__(
        self, code: str, arguments: Sequence[str], shared: memory.SharedMemory, environment: Mapping[str, str]
    ) -> None:
        self._interruption = api.CreateEvent(None, False, False, None)
        weakref.finalize(self, api.CloseHandle, self._interruption).atexit = False
        with ExitStack() as theirs:
            (orders, writing), (reading, reports) = (_winapi.CreatePipe(None, _PIPE_BYTES) for _ in range(2))
            self.pipe = Pipe(reading, writing)
            for handle in (orders, reports):
                theirs.callback(api.CloseHandle, handle)
            own = _winapi.GetCurrentProcess()
            handles = [_inheritable(each, theirs) for each in (orders, reports, self._interruption, own)]
            # In a virtual environment, python.exe only starts the real one, which is the one to kill.
            python, launcher = sys.executable, {}
            if sys.prefix != sys.base_prefix:
                python, launcher = getattr(sys, "_base_executable", python), {"__PYVENV_LAUNCHER__": python}
            flags = subprocess.CREATE_NEW_PROCESS_GROUP  # Ctrl-C is for the parent to act on.
            if not api.GetConsoleCP():  # With no console to share, each worker would open a window.
                flags |= subprocess.DETACHED_PROCESS
            self._process = subprocess.Popen(
                [python, "-c", code, ",".join([*map(str, handles), shared.key]), *arguments],
                stdin=subprocess.DEVNULL,
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
                creationflags=flags,
                env={**environment, **launcher},
            )

    def send_file(self, descriptor: int) -> None:
        """The worker copies the handle out of this process."""
        self.pipe.send(msvcrt.get_osfhandle(descriptor))

    def interrupt(self) -> None:
        api.SetEvent(self._interruption)

    def kill(self) -> int:
        self._process.kill()
        return self._process.wait()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def is_suspended(self) -> bool:
        return False

    def close(self) -> None:
        self.pipe.close()

    def abandon(self) -> None:
        self.close()


def _inheritable(handle: int, closing: ExitStack) -> int:
    own = _winapi.GetCurrentProcess()
    copy = _winapi.DuplicateHandle(own, handle, own, 0, True, _winapi.DUPLICATE_SAME_ACCESS)
    closing.callback(api.CloseHandle, copy)
    return copy


class Parent:
    def __init__(self, argument: str, preload: Callable[[], None]) -> None:
        *numbers, key = argument.split(",")
        orders, reports, self._interruption, self._process = handles = list(map(int, numbers))
        for handle in handles:
            os.set_handle_inheritable(handle, False)
        self.pipe, self.memory = Pipe(orders, reports), memory.SharedMemory(key)
        self._folder = ""
        self._handler: Callable[[], None] = lambda: None
        signal.signal(signal.SIGINT, lambda *_: self._handler())
        threading.Thread(target=self._watch, daemon=True).start()
        preload()

    def receive_file(self) -> int:
        theirs, own = self.pipe.recv(), _winapi.GetCurrentProcess()
        handle = _winapi.DuplicateHandle(self._process, theirs, own, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def on_interrupt(self, handler: Callable[[], None]) -> None:
        self._handler = handler

    def leave_folder(self) -> None:
        """A process's working folder can't be renamed or deleted."""
        with suppress(OSError):
            self._folder = self._folder or os.getcwd()
            os.chdir(sys.base_prefix)

    def return_to_folder(self) -> None:
        if folder := self._folder:
            self._folder = ""
            with suppress(OSError):
                os.chdir(folder)

    def _watch(self) -> None:
        handles = self._process, self._interruption
        while _winapi.WaitForMultipleObjects(handles, False, _winapi.INFINITE) != _winapi.WAIT_OBJECT_0:
            signal.raise_signal(signal.SIGINT)  # No other signal ends a sleep.
        # An orderly exit would wait for each library to unload, which a busy thread may hold up.
        _winapi.TerminateProcess(_winapi.GetCurrentProcess(), 0)
