"""The one memory budget of all the connections of a process that set no limit of their own."""

import threading
import weakref
from typing import Generic, TypeVar

from pelton.platform import processes

Account = TypeVar("Account")


class SharedLimit(int):
    """The default of `memory_limit`. What other connections hold under it counts against it too."""


class Budget(Generic[Account]):
    """The accounts that draw on the shared limit. `lock` is taken before any account's own."""

    def __init__(self) -> None:
        self._reset()
        processes.at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.lock = threading.RLock()
        # Not a WeakSet, whose callbacks would drop a KeyboardInterrupt that landed in them.
        self._members: tuple[weakref.ref[Account], ...] = ()

    def others(self, account: Account, limit: int) -> list[Account]:
        """List the accounts that share `limit` with this one, which joins or leaves the budget by it."""
        own, is_shared = weakref.ref(account), type(limit) is SharedLimit
        if (own in self._members) != is_shared:
            with self.lock:
                kept = [each for each in self._members if each() and each is not own]
                self._members = (*kept, *[own] * is_shared)
        if not is_shared or self._members == (own,):
            return []
        return [member for each in self._members if each is not own and (member := each())]
