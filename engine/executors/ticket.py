"""The parent's side of one task."""

import contextvars
import itertools
import threading
from collections.abc import Callable
from queue import SimpleQueue

from pelton.executors.host import use_kernels
from pelton.executors.task import Parcel, Report, Start
from pelton.kernels.native import store
from pelton.memory.disk import Disk
from pelton.memory.lease import Lease
from pelton.memory.mapping import Block
from pelton.memory.spillable import Spillable
from pelton.planner.errors import OperationalError

_numbers = itertools.count()

# None only wakes whoever is waiting.
Inbox = SimpleQueue[tuple["Ticket", Report | Exception] | None]


class WorkerLostError(OperationalError):
    """A worker process died, and may have left shared memory half written."""


class Ticket:
    """Holds every lease that the task may touch, so nothing is reused while a worker has the ticket."""

    def __init__(
        self,
        start: Start,
        held: list[Lease],
        allocate: Callable[[int], Lease],
        disk: Disk,
        compiles: store.CompileTally,
        inbox: Inbox,
    ) -> None:
        self.number, self.start, self.compiles, self.inbox = next(_numbers), start, compiles, inbox
        self.outputs: dict[int, Lease] = {}
        self._held, self._allocate, self._disk = held, allocate, disk
        self._scratch: dict[Block, Lease] = {}
        # The parcel that it is working on, and the memory that this names.
        self.parcel: Parcel | None = None
        self.borrowed: list[Lease] = []
        # Where a stopped task's worker is being watched, this is set when the ticket is released.
        self.watch: threading.Event | None = None

    def lease(self, size: int, is_scratch: bool) -> Block:
        lease = self._allocate(size)
        if is_scratch:
            self._scratch[lease.block] = lease
        else:
            self.outputs[lease.block.lease] = Spillable(lease, self._disk).pin()
        return lease.block

    def give_back(self, blocks: list[Block]) -> None:
        for block in blocks:
            del self._scratch[block]

    def spill_file(self) -> int:
        return self._disk.descriptor

    def compile(self, source: str) -> bytes:
        context = contextvars.Context()
        context.run(use_kernels, self.start.cache_directory, self.compiles)
        return context.run(store.store_at(self.start.cache_directory).object_code, source)

    def release(self) -> None:
        """Let go of the memory, once no worker can touch it again."""
        self._held.clear()
        self._scratch.clear()
        self.outputs.clear()
        self.borrowed = []
        if self.watch:
            self.watch.set()
