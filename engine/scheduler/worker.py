"""A worker process. It obeys one parent over one pipe, and exits when that closes.

parent to worker   (task number, order, morsel, grant), where the order is a pickled Start, RESUME or DROP;
                   or before a Start, (task number, ENVIRONMENT, the variables, None), which has no answer
worker to parent   any number of requests, each answered at once by (answer, grant), and then a Report (none
                   for DROP), or an error if the task could not be set up

The task may take memory of the grant until it next sends anything, which comes as (blocks taken, message).
The answer to SPILL_FILE is followed by the descriptor itself.
"""

import gc
import importlib
import os
import pickle
import sys
import weakref
from contextlib import suppress
from functools import partial
from typing import Any

from pelton.kernels.compiler import store
from pelton.kernels.compiler.fingerprint import fingerprint
from pelton.memory.grant import Grant
from pelton.memory.mapping import Block, Mapping
from pelton.planner.common.collector import collector_paused
from pelton.planner.logical.expressions import number_columns_apart
from pelton.platform import workers
from pelton.scheduler.host import HostedTask, as_pelton_error
from pelton.scheduler.messages import (
    COMPILE,
    DROP,
    ENVIRONMENT,
    GIVE_BACK,
    RESERVE,
    RESUME,
    SPILL_FILE,
    Request,
    Taken,
    pickled,
)
from pelton.scheduler.task import Morsel

# What most tasks need. None of it may start a thread, as pyarrow does, since workers are forked afterwards.
_PRELOADED = (
    *(f"operators.{name}" for name in ("filter", "project", "collect")),
    *(f"operators.{name}.operator" for name in ("aggregate", "join", "sort")),
    *(f"io.{name}" for name in ("series", "parquet.reader")),
    *(f"kernels.functions.aggregate.{name}" for name in ("counts", "sums", "extremes")),
    *(f"kernels.functions.scalar.{name}" for name in ("numbers.arithmetic", "texts.like", "times.parts")),
)


def main(argument: str) -> None:
    """Serve the parent."""
    parent = workers.Parent(argument, _preload)
    number_columns_apart()
    try:
        _Worker(parent).serve()
    except (EOFError, ConnectionError):
        os._exit(0)


def _preload() -> None:
    with collector_paused():
        for name in _PRELOADED:
            importlib.import_module(f"pelton.{name}")
    # A kernel's name is a hash of the modules that it reaches, and each module's own hash is kept.
    modules = [name for name in sys.modules if name.startswith("pelton.kernels.")]
    fingerprint("".join(f"from {name} import *\n" for name in modules))


class _Worker:
    def __init__(self, parent: workers.Parent) -> None:
        self._parent, self._pipe, self._mapping = parent, parent.pipe, Mapping(parent.memory)
        self._tasks: dict[int, tuple[HostedTask, _Requests]] = {}

    def serve(self) -> None:
        self._parent.on_interrupt(self._stop_user_code)
        gc.freeze()
        while True:
            number, order, morsel, grant = self._pipe.recv()
            if order == DROP:
                self._tasks.pop(number, None)
                if not self._tasks:
                    self._parent.leave_folder()
                continue
            if order == ENVIRONMENT:
                for name in os.environ.keys() - morsel.keys():
                    del os.environ[name]
                os.environ.update(morsel)
                continue
            if order == RESUME or self._start(number, order):
                self._advance(number, morsel, grant)

    def _start(self, number: int, start: bytes) -> bool:
        """Set up a task, and tell whether that could be done."""
        self._parent.return_to_folder()
        requests = _Requests(self._parent, self._mapping)
        try:
            task = HostedTask(pickle.loads(start), self._mapping, requests, is_in_worker=True)
        except Exception as error:
            requests.send(as_pelton_error(error))
            return False
        self._tasks[number] = task, requests
        return True

    def _advance(self, number: int, morsel: Morsel | None, grant: Block | None) -> None:
        task, requests = self._tasks[number]
        # Only the parent compiles, so that Numba is loaded once however many workers there are.
        # The store outlives the task, so it must not keep the task's spill file open.
        store.store_at(task.cache_directory).build = partial(_Requests.compile, weakref.proxy(requests))
        requests.use(grant)
        report = task.advance(morsel)
        for stream in (sys.stdout, sys.stderr):  # A worker is killed, so what users print mustn't wait.
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        if report.is_done and len(self._tasks) == 1:
            self._parent.leave_folder()
        if report.is_done:
            requests.leave_scratch()
        requests.send(report)
        if report.is_done:
            del self._tasks[number]

    def _stop_user_code(self) -> None:
        for task, _ in list(self._tasks.values()):
            task.supervisor.interrupt_here()


class _Requests:
    """Sends one task's requests to the parent."""

    def __init__(self, parent: workers.Parent, mapping: Mapping) -> None:
        self._parent, self._pipe, self._mapping = parent, parent.pipe, mapping
        self._spill_file: int | None = None
        self._grant: Block | None = None
        self._taken: Taken = []

    def use(self, grant: Block | None) -> None:
        self._grant = grant

    def leave_scratch(self) -> None:
        """Don't name the scratch that was taken last, which the parent would only have to free again."""
        self._taken = [(block, is_scratch) for block, is_scratch in self._taken if not is_scratch]

    def send(self, message: object) -> None:
        content = pickled((self._taken, message))
        self._taken, self._grant = [], None
        self._pipe.send_bytes(content)

    def reserve(self, size: int, is_scratch: bool) -> Block:
        if self._grant and (block := Grant(self._grant, self._mapping).take(size)):
            self._taken.append((tuple(block), is_scratch))
            return block
        asked: Block = self._ask(RESERVE, size, is_scratch)
        return asked

    def give_back(self, blocks: list[Block]) -> None:
        self._ask(GIVE_BACK, blocks)

    def spill_file(self) -> int:
        if self._spill_file is None:
            self._ask(SPILL_FILE)
            self._spill_file = self._parent.receive_file()
            weakref.finalize(self, os.close, self._spill_file)
        return self._spill_file

    def compile(self, source: str) -> bytes:
        return bytes(self._ask(COMPILE, source))

    def _ask(self, method: str, *arguments: object) -> Any:
        self.send(Request(method, arguments))
        answer, self._grant = self._pipe.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer
