"""The threads that drive runners.

Each worker has one in the parent that feeds it. So the caller's thread only ever waits on a queue, and an
interrupt can't catch it halfway through a message.
"""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from pelton.planner.errors import OperationalError
from pelton.scheduler.handle import TaskHandle
from pelton.scheduler.runners import InlineRunner, ProcessRunner

_LONGEST_WAIT_SECONDS = 2.0


def _started(serve: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=serve, name="pelton-worker", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise OperationalError("Could not start another thread. Try fewer workers") from None
    return thread


class Background:
    """Gives a runner a thread of its own, and a queue of orders."""

    def __init__(self, runner: InlineRunner | ProcessRunner) -> None:
        self.runner, self.is_process = runner, runner.is_process
        self._orders: SimpleQueue[tuple[TaskHandle, bool] | None] = SimpleQueue()
        self._dropped, self._last_drop = threading.Event(), -1
        self._dropped.set()
        # About how many orders it has yet to finish. A count that a race has spoilt is right after the next.
        self.backlog = 0
        self._serving: TaskHandle | None = None
        self._thread = _started(self._serve)

    @property
    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def advance(self, handle: TaskHandle) -> None:
        self.backlog += 1
        self._orders.put((handle, True))
        if (serving := self._serving) and serving is not handle:
            serving.take_turns()

    def drop(self, handle: TaskHandle) -> None:
        self._dropped.clear()
        self._last_drop = handle.number
        self._orders.put((handle, False))

    def interrupt(self, handle: TaskHandle, *, has_user_code: bool) -> None:
        self.runner.interrupt(handle, has_user_code=has_user_code)

    def wait_for_drops(self) -> None:
        self._dropped.wait(_LONGEST_WAIT_SECONDS)

    def close(self) -> None:
        self._orders.put(None)
        if isinstance(self.runner, ProcessRunner):
            self.runner.kill()

    def join(self) -> None:
        self._thread.join()

    def _serve(self) -> None:
        while order := self._orders.get():
            self._serving = order[0]
            if order[1] and not self._orders.empty():
                order[0].take_turns()
            with order[0].running:
                (self.runner.advance if order[1] else self.runner.drop)(order[0])
            if not order[1] and order[0].number == self._last_drop:
                self._dropped.set()
            self._serving, self.backlog = None, self._orders.qsize()
            del order
        if isinstance(self.runner, ProcessRunner):
            self.runner.close()


class OwnThread:
    """Serves one task, and ends with it. So a user's code that blocks it holds up no other query."""

    is_process = False

    def __init__(self, runner: InlineRunner) -> None:
        self._runner = runner
        self._orders: SimpleQueue[tuple[TaskHandle, bool]] = SimpleQueue()
        self._thread: threading.Thread | None = None

    def advance(self, handle: TaskHandle) -> None:
        self._thread = self._thread or _started(self._serve)
        self._orders.put((handle, True))

    def drop(self, handle: TaskHandle) -> None:
        if self._thread and self._thread.is_alive():
            self._orders.put((handle, False))
        else:
            handle.release()

    def interrupt(self, handle: TaskHandle, *, has_user_code: bool) -> None:
        self._runner.interrupt(handle, has_user_code=has_user_code)

    def _serve(self) -> None:
        while True:
            handle, is_advancing = self._orders.get()
            (self._runner.advance if is_advancing else self._runner.drop)(handle)
            if self._runner.is_idle:
                return
