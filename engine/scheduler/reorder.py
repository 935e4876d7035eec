"""Puts what a job's tasks emit back in the order of its splits."""

from collections import defaultdict
from collections.abc import Generator
from typing import Any, NamedTuple

from pelton.memory.reservation import Reservation
from pelton.scheduler.task import Report


class Output(NamedTuple):
    """Something that a task emitted, and the reservation that keeps it there.

    A limit or an exchange may leave only some of its rows, which are the `rows` from `start` on.
    """

    value: Any
    rows: int
    reservation: Reservation
    split: int
    bytes: int
    start: int = 0

    @property
    def address(self) -> int:
        return self.reservation.address_of(self.value.block)

    def slice(self, start: int, rows: int) -> "Output":
        return self if rows == self.rows else self._replace(start=self.start + start, rows=rows)


# After each report of a task, the outputs whose turn has come. The reader empties each list, to free them.
OutputStream = Generator[list[Output], None, None]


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

    def add(self, report: Report, held: dict[int, Reservation]) -> None:
        for split, rows, block, value in report.emitted:
            self._outputs[split].append(Output(value, rows, held[block.reservation], split, block.size))
            self.rows, self.bytes = self.rows + rows, self.bytes + block.size
        if report.error:
            self._errors[report.split] = report.error
        self._finished.update(report.finished_splits)
        while self.frontier in self._finished:
            self._finished.remove(self.frontier)
            self.frontier += 1

    def take(self, *, everything: bool = False) -> list[Output]:
        """Remove and return the outputs whose turn has come."""
        is_held = self._in_order and not everything
        splits = [split for split in sorted(self._outputs) if split <= self.frontier or not is_held]
        outputs = [output for split in splits for output in self._outputs.pop(split)]
        self.rows -= sum(output.rows for output in outputs)
        self.bytes -= sum(output.bytes for output in outputs)
        return outputs

    def due_error(self, *, everything: bool = False) -> BaseException | None:
        first = min(self._errors, default=None)
        return self._errors[first] if first is not None and (everything or first <= self.frontier) else None
