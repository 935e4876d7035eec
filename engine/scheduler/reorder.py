"""Puts what a job's tasks emit back in the order of its splits."""

from collections import defaultdict
from typing import Any, NamedTuple

from pelton.memory.reservation import Reservation
from pelton.scheduler.task import Report


class Output(NamedTuple):
    """Something that a task emitted, and the reservation that keeps it there."""

    value: Any
    rows: int
    reservation: Reservation
    split: int
    bytes: int


class Reorder:
    """Holds outputs until all earlier splits have finished. `frontier` is the first that hasn't.

    An error waits its turn too, even when rows don't, since the rows before it may be all that is wanted.
    """

    def __init__(self, first_split: int, *, in_order: bool) -> None:
        self.frontier, self.rows, self._in_order = first_split, 0, in_order
        self.bytes = 0
        self._finished: set[int] = set()
        self._outputs: defaultdict[int, list[Output]] = defaultdict(list)
        self._errors: dict[int, BaseException] = {}

    def add(self, report: Report, reservations: dict[int, Reservation]) -> None:
        for emitted in report.emitted:
            self._outputs[emitted.split].append(
                Output(
                    emitted.value,
                    emitted.rows,
                    reservations[emitted.block.reservation],
                    emitted.split,
                    emitted.block.size,
                )
            )
            self.rows, self.bytes = self.rows + emitted.rows, self.bytes + emitted.block.size
        if report.error:
            self._errors[report.split] = report.error
        self._finished.update(report.finished_splits)
        while self.frontier in self._finished:
            self._finished.remove(self.frontier)
            self.frontier += 1

    def take(self, *, everything: bool = False) -> list[Output]:
        """The outputs whose turn has come."""
        is_held = self._in_order and not everything
        splits = [split for split in sorted(self._outputs) if split <= self.frontier or not is_held]
        outputs = [output for split in splits for output in self._outputs.pop(split)]
        self.rows -= sum(output.rows for output in outputs)
        self.bytes -= sum(output.bytes for output in outputs)
        return outputs

    def due_error(self, *, everything: bool = False) -> BaseException | None:
        first = min(self._errors, default=None)
        return self._errors[first] if first is not None and (everything or first <= self.frontier) else None
