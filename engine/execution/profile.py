"""What each part of a plan did, for EXPLAIN ANALYZE."""

import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from pelton.kernels.operators.aggregate.strategy import History

Item = TypeVar("Item")
Place = tuple[int, int]


@dataclass
class PipelineProfile:
    """What one pipeline did. `step_rows` counts what its source and each operator yielded.

    `histories` has, for each task, what it did in each part of an aggregation. `handed_over` has the bytes
    that changed tasks after so many operators, not counting exchanges. `rows_so_far` are the source's, and
    are kept up to date for the progress bar. On a cluster, `by_worker` has each worker's `step_rows`.
    """

    seconds: float = 0.0
    tasks: int = 0
    step_rows: Counter[int] = field(default_factory=Counter)
    histories: list[dict[int, History]] = field(default_factory=list)
    handed_over: Counter[int] = field(default_factory=Counter)
    was_colocated: bool = False
    was_stopped: bool = False
    splits_cancelled: int = 0
    rows_so_far: int = 0
    has_ended: bool = False
    by_worker: dict[str, Counter[int]] = field(default_factory=dict)

    def add(self, other: "PipelineProfile", worker: str) -> None:
        """Add what one more task of a cluster did."""
        self.seconds, self.tasks = self.seconds + other.seconds, self.tasks + other.tasks
        self.step_rows.update(other.step_rows)
        self.by_worker.setdefault(worker, Counter()).update(other.step_rows)
        self.histories += other.histories
        self.handed_over.update(other.handed_over)
        self.was_colocated |= other.was_colocated
        self.was_stopped |= other.was_stopped
        self.splits_cancelled += other.splits_cancelled

    def timed(self, items: Iterator[Item]) -> Generator[Item, None, None]:
        """Time the making of the items, leaving out the time that the consumer takes between items."""
        while True:
            started = time.perf_counter()
            try:
                item = next(items)
            except StopIteration:
                return
            finally:
                self.seconds += time.perf_counter() - started
            yield item


class QueryProfile:
    """What a query did, by stage and pipeline. `moved` has the bytes of each stage that changed machines."""

    def __init__(self) -> None:
        self.pipelines: dict[Place, PipelineProfile] = {}
        self.finishing_seconds: defaultdict[int, float] = defaultdict(float)
        self.notes: dict[int, str] = {}
        self.moved: Counter[int] = Counter()

    @property
    def progress(self) -> float:
        raise NotImplementedError


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
