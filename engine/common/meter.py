"""Charges time and spilled bytes to the parts of a plan. Each moment goes to one part, so they add up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter
from typing import Any, Generic, TypeVar

Part = TypeVar("Part")
Item = TypeVar("Item")


class Meter(Generic[Part]):
    """A clock that runs for one `part` at a time, and for none while that is None."""

    def __init__(self) -> None:
        self.part: Part | None = None
        self.seconds: defaultdict[Part, float] = defaultdict(float)
        self.spilled_bytes: Counter[Part] = Counter()
        self._since = 0.0

    def switch(self, part: Part | None) -> Part | None:
        """Charge `part` from now on, and return the one that was being charged."""
        earlier, now = self.part, perf_counter()
        if earlier is not None:
            self.seconds[earlier] += now - self._since
        self.part, self._since = part, now
        return earlier

    def call(self, part: Part, function: Callable[..., Item], *arguments: Any) -> Item:
        earlier = self.switch(part)
        try:
            return function(*arguments)
        finally:
            self.switch(earlier)

    def making(self, part: Part, items: Iterable[Item]) -> Iterator[Item]:
        """Charge the making of the items, but not what their consumer does in between."""
        iterator = iter(items)
        while True:
            try:
                # No variable holds an item, whose memory must go when its consumer drops it.
                yield self.call(part, next, iterator)
            except StopIteration:
                return

    def add(self, other: "Meter[Part]", renamed: Callable[[Part], Part] = lambda part: part) -> None:
        for part, seconds in other.seconds.items():
            self.seconds[renamed(part)] += seconds
        for part, size in other.spilled_bytes.items():
            self.spilled_bytes[renamed(part)] += size

    def count_spill(self, part: Part | None, size: int) -> None:
        if part is not None:
            self.spilled_bytes[part] += size
