"""A worker process. It obeys one parent over one pipe, and exits when that closes.

parent to worker   (task number, order, parcel), where the order is a Start, RESUME or DROP
worker to parent   any number of requests, each answered at once, and then a Report (none for DROP),
                   or an error if the task could not be set up
"""

import gc
import os
import pickle
import select
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from pelton.executors.host import HostedTask, as_pelton_error
from pelton.executors.messages import COMPILE, DROP, LEASE, RESUME, STOP_SIGNAL, Request
from pelton.kernels.native import store
from pelton.memory.mapping import Block, Mapping
from pelton.planner.expressions import number_columns_apart


def main(pipe_descriptor: int, memory_descriptor: int) -> None:
    number_columns_apart()
    threading.Thread(target=_exit_with_parent, args=(pipe_descriptor,), daemon=True).start()
    try:
        _Worker(Connection(pipe_descriptor), Mapping(memory_descriptor)).serve()
    except (EOFError, ConnectionError):
        os._exit(0)


def _exit_with_parent(pipe_descriptor: int) -> None:
    """A task that is deep in one step wouldn't look at the pipe until it came out."""
    watcher = select.poll()
    watcher.register(pipe_descriptor, select.POLLHUP)
    watcher.poll()
    os._exit(0)


class _Worker:
    def __init__(self, pipe: Connection, mapping: Mapping) -> None:
        self._pipe, self._mapping = pipe, mapping
        self._tasks: dict[int, HostedTask] = {}

    def serve(self) -> None:
        import pelton.runtime.pipeline  # noqa: F401  Loaded while the parent is still planning.

        signal.signal(STOP_SIGNAL, self._stop_user_code)
        gc.freeze()
        while True:
            number, order, parcel = self._pipe.recv()
            if order == DROP:
                self._tasks.pop(number, None)
                continue
            if order != RESUME:
                # Only the parent compiles, so that Numba is loaded once however many workers there are.
                store.store_at(order.cache_directory).build = self._compile
                try:
                    self._tasks[number] = HostedTask(order, self._mapping, self._lease)
                except Exception as error:
                    self._send(as_pelton_error(error))
                    continue
            report = self._tasks[number].advance(parcel)
            for stream in (sys.stdout, sys.stderr):  # A worker is killed, so what users print mustn't wait.
                with suppress(OSError, ValueError, AttributeError):
                    stream.flush()
            self._send(report)
            if report.is_done:
                del self._tasks[number]

    def _stop_user_code(self, *signalled: object) -> None:
        for task in list(self._tasks.values()):
            task.supervisor.interrupt_here()

    def _lease(self, size: int, is_scratch: bool) -> Block:
        block: Block = self._ask(Request(LEASE, (size, is_scratch)))
        return block

    def _compile(self, source: str) -> bytes:
        return bytes(self._ask(Request(COMPILE, (source,))))

    def _ask(self, request: Request) -> Any:
        self._send(request)
        answer = self._pipe.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _send(self, message: object) -> None:
        self._pipe.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
