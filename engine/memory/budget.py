"""The one memory budget of all the connections of a process that set no limit of their own."""

import os
import threading
import weakref
from typing import Generic, TypeVar

Account = TypeVar("Account")


class SharedLimit(int):
    """The default of `memory_limit`. What other connections hold under it counts against it too."""


class Budget(Generic[Account]):
    """The accounts that draw on the shared limit. `lock` is taken before any account's own."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.lock = threading.RLock()
        # Not a WeakSet, whose callbacks would drop a KeyboardInterrupt that landed in them.
        self._members: tuple[weakref.ref[Account], ...] = ()

    def others(self, account: Account, limit: int) -> list[Account]:
        """Those that share `limit` with the account, which joins or leaves the budget as its limit says."""
        members = [member for reference in self._members if (member := reference())]
        is_shared = isinstance(limit, SharedLimit)
        if (account in members) != is_shared:
            with self.lock:
                kept = [each for each in self._members if each() not in (None, account)]
                self._members = (*kept, *[weakref.ref(account)] * is_shared)
        return [member for member in members if member is not account] if is_shared else []
