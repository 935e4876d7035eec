"""The ways to run a task's slices, behind one interface.

Each worker has a thread in the parent that feeds it. So the caller's thread only ever waits on a queue, and
an interrupt can't catch it halfway through a message.
"""

import os
import pickle
import socket
import subprocess
import sys
import threading
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Protocol

from pelton.executors.host import HostedTask, as_pelton_error
from pelton.executors.messages import DROP, RESUME, Request
from pelton.executors.task import Report
from pelton.executors.ticket import Ticket, WorkerLostError
from pelton.memory.mapping import Mapping
from pelton.planner.errors import OperationalError

# The parent's import path replaces the worker's own. The user's `__main__` is never imported.
_BOOTSTRAP = (
    "import sys; pipe, memory, *sys.path[:] = sys.argv[1:]; "
    "from pelton.executors.worker import main; main(int(pipe), int(memory))"
)
_LONGEST_WAIT_SECONDS = 2.0


class Runner(Protocol):
    is_process: bool

    def advance(self, ticket: Ticket) -> None:
        """Start or resume the task. Its report arrives in the ticket's inbox."""

    def drop(self, ticket: Ticket) -> None:
        """Forget the task, after any slice that it has coming, and release its ticket."""


class InlineRunner:
    """Runs slices in the thread that asks for them."""

    is_process = False

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._tasks: dict[int, HostedTask] = {}

    def advance(self, ticket: Ticket) -> None:
        if ticket.number not in self._tasks:
            try:
                task = HostedTask(ticket.start, self._mapping, ticket.lease, ticket.compiles)
            except Exception as error:
                ticket.inbox.put((ticket, as_pelton_error(error)))
                return
            self._tasks[ticket.number] = task
        report = self._tasks[ticket.number].advance()
        if report.is_done:
            del self._tasks[ticket.number]
        ticket.inbox.put((ticket, report))

    def drop(self, ticket: Ticket) -> None:
        self._tasks.pop(ticket.number, None)
        ticket.release()


class ProcessRunner:
    """Runs slices in a worker process, which it starts again if it dies."""

    is_process = True

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._worker: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._generation = 0
        self._tasks: dict[int, int] = {}
        self._is_closed = False

    def advance(self, ticket: Ticket) -> None:
        outcome: Report | Exception
        try:
            outcome = self._exchange(ticket)
            if outcome.is_done:
                del self._tasks[ticket.number]
        except (EOFError, ConnectionError):
            outcome = WorkerLostError(f"A worker process was lost (exit status {self._stop()})")
        except Exception as error:
            outcome = as_pelton_error(error)
        ticket.inbox.put((ticket, outcome))

    def drop(self, ticket: Ticket) -> None:
        if self._tasks.pop(ticket.number, None) == self._generation and self._worker:
            try:
                self._worker[1].send((ticket.number, DROP))
            except OSError:
                self._stop()
        ticket.release()

    def kill(self) -> None:
        """From any thread: end the worker now, and start no other."""
        self._is_closed = True
        if worker := self._worker:
            worker[0].kill()
            worker[0].wait()

    def abandon(self) -> None:
        """In a forked child: let go of the pipe, so that the worker still notices its parent's death."""
        if self._worker:
            self._worker[0].returncode = 0
            self._worker[1].close()

    def close(self) -> None:
        self._stop()

    def _exchange(self, ticket: Ticket) -> Report:
        is_new = ticket.number not in self._tasks
        if not is_new and self._tasks[ticket.number] != self._generation:
            raise WorkerLostError("A worker process was lost while this query was paused")
        if is_new and self._worker and self._worker[0].poll() is not None:
            self._stop()
        pipe = self._pipe()
        self._tasks[ticket.number] = self._generation
        pipe.send_bytes(
            pickle.dumps((ticket.number, ticket.start if is_new else RESUME), pickle.HIGHEST_PROTOCOL)
        )
        while isinstance(message := pipe.recv(), Request):
            try:
                answer = getattr(ticket, message.method)(*message.arguments)
            except Exception as error:
                answer = as_pelton_error(error)
            pipe.send(answer)
        if isinstance(message, Exception):
            raise message
        report: Report = message
        return report

    def _pipe(self) -> Connection:
        if self._is_closed:
            raise EOFError
        if self._worker is None:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                descriptors = theirs.fileno(), self._mapping.descriptor
                for end in (ours, theirs):
                    end.setblocking(True)
                path = [os.path.abspath(folder) for folder in sys.path]
                process = subprocess.Popen(
                    [sys.executable, "-c", _BOOTSTRAP, *map(str, descriptors), *path],
                    stdin=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    start_new_session=True,  # Ctrl-C is for the parent to act on.
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                )
                self._worker = process, Connection(ours.detach())
        return self._worker[1]

    def _stop(self) -> int | None:
        worker, self._worker = self._worker, None
        self._generation += 1
        if worker is None:
            return None
        worker[0].kill()
        worker[1].close()
        return worker[0].wait()


class Background:
    """Gives a runner a thread of its own, and a queue of orders."""

    def __init__(self, runner: InlineRunner | ProcessRunner) -> None:
        self.runner, self.is_process = runner, runner.is_process
        self._orders: SimpleQueue[tuple[Ticket, bool] | None] = SimpleQueue()
        self._dropped, self._last_drop = threading.Event(), -1
        self._dropped.set()
        self._thread = threading.Thread(target=self._serve, name="pelton-worker", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            raise OperationalError("Could not start another thread. Try fewer workers") from None

    def advance(self, ticket: Ticket) -> None:
        self._orders.put((ticket, True))

    def drop(self, ticket: Ticket) -> None:
        self._dropped.clear()
        self._last_drop = ticket.number
        self._orders.put((ticket, False))

    def wait_for_drops(self) -> None:
        self._dropped.wait(_LONGEST_WAIT_SECONDS)

    def close(self) -> None:
        self._orders.put(None)
        if isinstance(self.runner, ProcessRunner):
            self.runner.kill()

    def join(self) -> None:
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        while order := self._orders.get():
            (self.runner.advance if order[1] else self.runner.drop)(order[0])
            if not order[1] and order[0].number == self._last_drop:
                self._dropped.set()
            del order
        if isinstance(self.runner, ProcessRunner):
            self.runner.close()
