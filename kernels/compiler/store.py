"""Finds a kernel's code: in this process, else on disk, else by compiling it."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

from pelton.kernels.compiler import machine
from pelton.kernels.compiler.disk_cache import DiskCache, users_directory
from pelton.kernels.compiler.fingerprint import fingerprint
from pelton.kernels.compiler.target import SYSTEM, host
from pelton.planner.common.collector import collector_paused
from pelton.planner.common.interrupts import awaited

# A kernel that has this holds the logic and the numbers of a user's function.
_ROUTINE = "Routine("
_compiling = threading.Lock()
if SYSTEM.is_posix:  # A child forked halfway through a compile would inherit Numba's locks for ever.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


@dataclass
class CompileTally:
    kernels: int = 0
    seconds: float = 0.0


class KernelStore(dict[str, machine.Native]):
    """Loaded kernels by source, for one cache folder."""

    def __init__(self, directory: str) -> None:
        super().__init__()
        self._disk = DiskCache(directory)
        self._unsaved: dict[str, bytes] = {}
        self.build: Callable[[str], bytes] = self.object_code

    def __missing__(self, source: str) -> machine.Native:
        name = fingerprint(source)
        function = self[source] = machine.load(_symbol(name), self._disk.read(name) or self.build(source))
        return function

    def is_cached(self, source: str) -> bool:
        return source in self or self._disk.read(fingerprint(source)) is not None

    def object_code(self, source: str) -> bytes:
        """Compile `source`, unless another thread or process just has. Workers ask their parent for this."""
        outcome: Future[bytes] = Future()
        # On a thread of its own, so that Ctrl-C ends the wait and never lands inside Numba.
        threading.Thread(target=self._compile, args=(source, tally.get(None), outcome), daemon=False).start()
        return awaited(outcome)

    def _compile(self, source: str, counts: CompileTally | None, outcome: Future[bytes]) -> None:
        name = fingerprint(source)
        try:
            with _compiling, self._disk.compile_lock(name):
                code = self._disk.read(name) or self._unsaved.get(name)
                if code is None:
                    started = time.perf_counter()
                    with collector_paused():
                        from pelton.kernels.compiler.compiler import compile_source

                        code = compile_source(source, _symbol(name), host())
                    self._disk.write(name, code, is_private=_ROUTINE in source)
                    if self._disk.read(name) is None:
                        self._unsaved[name] = code
                    if counts:
                        counts.kernels += 1
                        counts.seconds += time.perf_counter() - started
            outcome.set_result(code)
        except BaseException as error:
            outcome.set_exception(error)


def _symbol(name: str) -> str:
    return f"pelton_{name}"


def default_directory() -> str:
    return os.environ.get("PELTON_CACHE_DIR") or users_directory()


@cache
def store_at(directory: str) -> KernelStore:
    return KernelStore(directory)


_DEFAULT = store_at(default_directory())
current: ContextVar[KernelStore] = ContextVar("kernel_store", default=_DEFAULT)
tally: ContextVar[CompileTally] = ContextVar("compile_tally")
