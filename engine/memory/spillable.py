"""Memory that may move to disk whenever nobody is using it."""

import itertools
import threading
import weakref
from collections.abc import Callable

from pelton.memory.disk import Disk, read_at
from pelton.memory.reservation import Reservation


class Pin(Reservation):
    """Keeps a Spillable where it is."""

    def __init__(self, spillable: "Spillable", held: Reservation) -> None:
        super().__init__(held.block, held.address)
        self.spillable, self._held = spillable, held

    def give_away(self) -> None:
        self._held.give_away()


class Spillable:
    def __init__(self, held: Reservation, disk: Disk) -> None:
        self.size, self.is_offered = held.block.size, False
        self._held, self._disk = held, disk
        self.on_spill: Callable[[int], None] | None = None
        self._pin: weakref.ref[Pin] | None = None
        self._lock = threading.Lock()

    @property
    def is_idle(self) -> bool:
        """Whether spilling it would free its memory."""
        return not self._held.block.is_on_disk and not (self._pin and self._pin())

    @property
    def is_moving(self) -> bool:
        return self._lock.locked()

    def pin(self) -> Pin:
        """Keep it where it is, in memory or on disk."""
        with self._lock:
            pin = (self._pin and self._pin()) or Pin(self, self._held)
            self._pin = weakref.ref(pin)
            return pin

    def load(self, allocate: Callable[[int], Reservation]) -> Pin:
        """Bring it back into memory, if it has left. Only its own query may."""
        pin = self.pin()
        if not pin.block.is_on_disk:
            return pin
        held = allocate(self.size)
        read_at(self._disk.descriptor, pin.block.offset, held.address, self.size)
        with self._lock:
            self._held, pin = held, Pin(self, held)
            self._pin = weakref.ref(pin)
        return pin

    def spill(self) -> None:
        with self._lock:
            if self.is_idle:
                self._held = self._disk.write(self._held)
                if self.on_spill:
                    self.on_spill(self.size)


class Offers:
    """All of a connection's memory that may be spilled, from the oldest on."""

    def __init__(self) -> None:
        self._offers: dict[int, weakref.ref[Spillable]] = {}
        self._numbers = itertools.count()

    def add(self, spillable: Spillable) -> None:
        if not spillable.is_offered:
            self._offers[next(self._numbers)], spillable.is_offered = weakref.ref(spillable), True

    def idle(self) -> list[Spillable]:
        found = []
        for number, reference in self._offers.copy().items():
            if (spillable := reference()) is None:
                self._offers.pop(number, None)
            elif spillable.is_idle:
                found.append(spillable)
        return found

    def spill_one(self, shortfall: int) -> bool:
        """Spill the oldest offer, unless all together would not make up the `shortfall`. Any thread may."""
        idle = self.idle()
        if sum(spillable.size for spillable in idle) < shortfall:
            return False
        next((spillable for spillable in idle if not spillable.is_moving), idle[0]).spill()
        return True
