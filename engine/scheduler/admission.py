"""Which queries under one memory limit are running. One waits only before it starts, holding nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pelton.kernels.udf.python import supervision
from pelton.planner.common.interrupts import Heeding

_LEAST_BYTES_PER_QUERY = 64 << 20
_POLL_SECONDS = 0.002
# Those that run may be waiting for this one, through a user's code. So it waits only while they get on.
_PATIENCE_SECONDS = 10.0


def slots_under(memory_limit: int) -> int:
    """Count how many queries may run at once under a memory limit."""
    return max(memory_limit // _LEAST_BYTES_PER_QUERY, 1)


class AdmissionControl:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Each one's thread, and the most queries that it may run among.
        self._running: dict[object, tuple[int, int]] = {}
        self._queue: list[object] = []
        self._last_progress = 0.0

    @property
    def running(self) -> int:
        return len(self._running)

    def note_progress(self) -> None:
        self._last_progress = time.monotonic()

    @contextmanager
    def admitted(
        self, slots: int, check_interrupt: Callable[[], None], *, waits: bool = True
    ) -> Iterator[None]:
        """Hold a slot. A query that `waits` does so until it is first, and fewer than `slots` are running."""
        token, slot = object(), (threading.get_ident(), slots)
        try:
            if waits and not self._is_nested():
                self._wait(token, slot, check_interrupt)
            self._running[token] = slot
            self.note_progress()
            with Heeding(check_interrupt):
                yield
        finally:
            self._running.pop(token, None)

    def _is_nested(self) -> bool:
        threads = [thread for thread, _ in self._running.copy().values()]
        return threading.get_ident() in threads or supervision.current.get(None) is not None

    def _wait(self, token: object, slot: tuple[int, int], check_interrupt: Callable[[], None]) -> None:
        try:
            self._queue.append(token)
            while True:
                with self._lock:
                    slots = min(slots for _, slots in [slot, *self._running.copy().values()])
                    is_stalled = time.monotonic() - self._last_progress > _PATIENCE_SECONDS
                    if self._queue[0] is token and (self.running < slots or is_stalled):
                        self._running[token] = slot
                        self.note_progress()
                        return
                check_interrupt()
                time.sleep(_POLL_SECONDS)
        finally:
            if token in self._queue:
                self._queue.remove(token)
