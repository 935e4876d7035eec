"""What each part of a plan did, for EXPLAIN ANALYZE."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pelton.common.meter import Meter
from pelton.kernels.operators.aggregate.strategy import History

Place = tuple[int, int]


@dataclass
class PipelineProfile:
    """What one pipeline did. `step_rows` counts what its source and each operator yielded.

    `step_seconds` has the time of all tasks in each of those, and then in the sink.
    `histories` has, for each task, what it did in each part of an aggregation. `handed_over` has the bytes
    that changed tasks after so many operators, not counting exchanges. `rows_so_far` are the source's, and
    are kept up to date for the progress bar. On a cluster, `by_worker` has each worker's `step_rows`.
    """

    tasks: int = 0
    step_rows: Counter[int] = field(default_factory=Counter)
    step_seconds: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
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
        self.tasks += other.tasks
        for step, seconds in other.step_seconds.items():
            self.step_seconds[step] += seconds
        self.step_rows.update(other.step_rows)
        self.by_worker.setdefault(worker, Counter()).update(other.step_rows)
        self.histories += other.histories
        self.handed_over.update(other.handed_over)
        self.was_colocated |= other.was_colocated
        self.was_stopped |= other.was_stopped
        self.splits_cancelled += other.splits_cancelled


class QueryProfile:
    """What a query did, by stage and pipeline. `moved` has the bytes of each stage that changed machines.

    The `meter` has the parent's time: in a stage's sink, waiting for a pipeline's tasks, and in each step.
    """

    def __init__(self) -> None:
        self.pipelines: dict[Place, PipelineProfile] = {}
        self.meter = Meter[tuple[int, ...]]()
        self.notes: dict[int, str] = {}
        self.moved: Counter[int] = Counter()

    @property
    def progress(self) -> float:
        raise NotImplementedError
