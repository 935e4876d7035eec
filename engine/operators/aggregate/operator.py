"""Hash aggregation: each task reduces its rows to runs, and the stage's readers merge those."""

import math
from functools import partial
from typing import Any

from pelton.config.settings import DEFAULT_TABLE_BYTES, Settings
from pelton.execution.buffering import buffered
from pelton.execution.chunks import Chunk, readable
from pelton.execution.protocols import LocalSink, Sink, StageResult
from pelton.execution.reader import Reading
from pelton.kernels.operators.aggregate.strategy import Mode, Policy
from pelton.operators.aggregate.merge import GroupsReader
from pelton.operators.aggregate.partial import LocalAggregate, follows_source_order
from pelton.operators.table import implements
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task

_FIRST_MODES = {"adaptive": Mode.PROBING, "always": Mode.BOUNDED, "never": Mode.SKIPPING}
# A table's spare capacity, the smaller ones that it replaced, and its run take several times its own size.
_TABLE_SHARE_OF_FREE_MEMORY = 1 / 8
_RUN_SHARE_OF_FREE_MEMORY = 1 / 4


@implements(p.Group, p.GroupEach)
class HashAggregate(Sink):
    node: p.Aggregation

    def __init__(self, node: p.Aggregation, policy: Policy | None = None, eager: bool = False) -> None:
        self.node, self._policy, self._is_eager = node, policy, eager

    def load(self, scheduler: Scheduler, stage: p.Stage) -> Sink:
        policy = _policy(scheduler.settings, scheduler.free_bytes() // len(self.node.parts))
        return HashAggregate(self.node, policy, stage.on_demand)

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        assert self._policy
        return LocalAggregate(self.node, self._policy, expected_rows, task, self._is_eager)

    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        return buffered(scheduler, stage, outputs, partial(self._merged, scheduler), rereads=True)

    def shows_order(self) -> bool:
        return any(follows_source_order(call) for part in self.node.parts for call in part.aggregates)

    def _merged(
        self, scheduler: Scheduler, source: p.ReadStage, earlier: list[Chunk], new: list[Chunk]
    ) -> Reading:
        runs, held = readable(scheduler, [*earlier, *(run for run in new if run.value.part == source.part)])
        room = scheduler.settings.workers, scheduler.task_bytes()
        return GroupsReader(source, self.node.parts[source.part], runs, len(earlier), *room), held


def _policy(settings: Settings, free_bytes: int) -> Policy:
    affordable = free_bytes * _TABLE_SHARE_OF_FREE_MEMORY / settings.workers
    chosen = settings.partial_aggregation_max_table_size
    table_bytes = math.inf if chosen == 0 else min(chosen or DEFAULT_TABLE_BYTES, affordable)
    return Policy(
        _FIRST_MODES[settings.partial_aggregation],
        settings.partial_aggregation_probe_rows,
        settings.partial_aggregation_probe_ratio,
        table_bytes,
        probe_bytes=max(table_bytes, affordable),
        most_bytes=affordable if chosen is None else table_bytes,
        run_bytes=free_bytes * _RUN_SHARE_OF_FREE_MEMORY / settings.workers,
    )
