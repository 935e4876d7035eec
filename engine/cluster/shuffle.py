"""Takes each sender's payloads to their receivers in bundles: one from each node for each node.

A task for each pair of a sender and a receiver would swamp Dask's scheduler. But Dask has a task's inputs in
memory whole, so a node with too much to send or to receive divides its tasks into several groups.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from distributed import Future


class Party(NamedTuple):
    """A sender or a receiver: its worker, and the size of what it sends or receives."""

    worker: object
    size: float


def grouped(parties: Sequence[Party], most_bytes: float) -> list[list[int]]:
    """Group the numbers of the parties that share a worker.

    >>> grouped([Party("a", 2), Party("b", 9), Party("a", 2), Party("a", 2), Party("b", 1)], 5)
    [[0, 2], [1], [3], [4]]
    """
    groups: list[list[int]] = []
    latest: dict[object, tuple[list[int], float]] = {}
    for number, (worker, size) in enumerate(parties):
        group, held = latest.get(worker, ([], 0))
        if not group or held + size > most_bytes:
            groups.append(group := [])
            held = 0
        group.append(number)
        latest[worker] = group, held + size
    return groups


class Shuffle:
    """One exchange. `bundle` submits a task that cuts, from some outcomes, what is for some receivers."""

    def __init__(
        self,
        senders: Sequence[Sequence[Any]],
        receivers: Sequence[Sequence[int]],
        bundle: Callable[[Sequence[Any], Sequence[int]], Future],
    ) -> None:
        self._senders, self._bundle = senders, bundle
        self._group_of = {receiver: group for group in receivers for receiver in group}
        self._bundles: dict[int, list[Future]] = {}

    def inputs_of(self, receiver: int) -> list[Future]:
        """List a receiver's bundles. Receivers ask in turn, and a group's last one ends the hold on them."""
        group = self._group_of[receiver]
        if receiver == group[0]:
            self._bundles[receiver] = [self._bundle(outcomes, group) for outcomes in self._senders]
        return self._bundles.pop(group[0]) if receiver == group[-1] else self._bundles[group[0]]
