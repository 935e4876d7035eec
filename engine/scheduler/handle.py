"""The parent's side of one task."""

import contextvars
import itertools
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from pelton.kernels.compiler import store
from pelton.memory.arena import Allotment
from pelton.memory.disk import Disk
from pelton.memory.mapping import Block
from pelton.memory.reservation import Reservation
from pelton.memory.spillable import Spillable
from pelton.planner.errors import OperationalError
from pelton.scheduler.granting import Granting
from pelton.scheduler.host import use_kernels
from pelton.scheduler.launching import Environment
from pelton.scheduler.messages import Taken
from pelton.scheduler.task import Control, Morsel, Report, Start

_numbers = itertools.count()

# None only wakes whoever is waiting.
Inbox = SimpleQueue[tuple["TaskHandle", Report | Exception] | None]


class WorkerLostError(OperationalError):
    """A worker process died, and may have left shared memory half written."""


class Remote(NamedTuple):
    """What the tasks of one job need in worker processes. `start` is their pickled Start."""

    start: bytes
    environment: Environment
    granting: Granting
    control: Control
    # That which holds the control.
    reservation: Reservation


class TaskHandle:
    """Holds every reservation that the task may touch, so nothing is reused while a worker has the handle."""

    def __init__(
        self,
        start: Start,
        held: list[Reservation],
        allocate: Callable[[int], Reservation],
        disk: Disk,
        compiles: store.CompileTally,
        inbox: Inbox,
        remote: Remote | None = None,
    ) -> None:
        self.number, self.start, self.compiles, self.inbox = next(_numbers), start, compiles, inbox
        self.outputs: dict[int, Reservation] = {}
        self._held, self._allocate, self._disk = held, allocate, disk
        self._scratch: dict[Block, Reservation] = {}
        # The morsel that it is working on, and the memory that this names.
        self.morsel: Morsel | None = None
        self.borrowed: list[Reservation] = []
        # Where a stopped task's worker is being watched, this is set when the handle is released.
        self.watch: threading.Event | None = None
        # A thread of the pool holds this for as long as it, or its worker, is in a slice of the task.
        self.running = threading.Lock()
        self.remote = remote
        self._allotment: Allotment | None = None
        # Whoever takes this first decides whether the task begins or is withdrawn.
        self._undecided = [True]

    def decide(self) -> bool:
        """Tell whether this is the first call, by any thread."""
        try:
            return self._undecided.pop()
        except IndexError:
            return False

    def take_turns(self) -> None:
        """Have the job's tasks pause often, since another waits for one of its workers. Any thread may."""
        if remote := self.remote:
            remote.control.takes_turns = 1

    def grant(self) -> Block | None:
        """Return the table of the grant that the task may take of until its next message."""
        assert self.remote
        self._allotment = self.remote.granting.current()
        return self._allotment.table if self._allotment else None

    def leave_grant(self) -> None:
        self._allotment = None

    def claim(self, taken: Taken) -> None:
        """Hold the blocks that the task has taken of its grant."""
        for fields, is_scratch in taken:
            assert self.remote and self._allotment
            self._hold(self.remote.granting.claim(self._allotment, Block(*fields)), is_scratch)

    def reserve(self, size: int, is_scratch: bool) -> Block:
        if self.remote and self._allotment:
            self.remote.granting.note_miss(self._allotment, size)
        return self._hold(self._allocate(size), is_scratch)

    def _hold(self, reservation: Reservation, is_scratch: bool) -> Block:
        if is_scratch:
            self._scratch[reservation.block] = reservation
        else:
            self.outputs[reservation.block.reservation] = Spillable(reservation, self._disk).pin()
        return reservation.block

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
        self.remote = self._allotment = None
        if self.watch:
            self.watch.set()
