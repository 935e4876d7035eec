"""The hash join: a sink for the build side, and an operator for the probe side."""

from functools import partial
from typing import Any, cast

from pelton.execution.buffering import BufferedResult
from pelton.execution.chunks import keep_all
from pelton.execution.materialize import read_rows, storing
from pelton.execution.protocols import Breakable, Inputs, LocalOperator, Operator, StageResult
from pelton.memory.reservation import Reservation
from pelton.operators.join.build import JoinBuild
from pelton.operators.join.hash_table import BuildRows, HashTable
from pelton.operators.join.indexing import HashIndex
from pelton.operators.join.probe import LocalProbe
from pelton.operators.table import implements
from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.joins import DROPS_UNMATCHED
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task

# Of free memory, the most that a pass holds in builds and sorted rows.
_HELD_SHARE = 0.6


@implements(p.Probe)
class Probe(Operator):
    node: p.Probe

    def __init__(self, node: p.Probe, table: HashTable | None = None) -> None:
        self.node, self._table = node, table
        self.hidden_columns = (table.probe_pass.numbers,) if table and table.probe_pass else ()

    def drops_every_row(self, inputs: Inputs) -> bool:
        return self.node.yields in DROPS_UNMATCHED and not self._build(inputs).rows

    def fit(self, pipeline: Breakable, at: int) -> None:
        """End the pass here if the build is partitioned, or doesn't fit beside what the pass holds."""
        scheduler, table = pipeline.inputs.scheduler, self._build(pipeline.inputs).table
        if not isinstance(table, HashIndex):
            table.take_over(pipeline, at, self.node, Probe)
            return
        if pipeline.held_bytes and pipeline.held_bytes + table.size > pipeline.free_bytes * _HELD_SHARE:
            columns = pipeline.columns_at(at)
            chunks = keep_all(scheduler, pipeline.run_until(at, storing(columns)))
            pipeline.resume_from(at, columns, BufferedResult(chunks, partial(read_rows, scheduler)))
        pipeline.held_bytes += table.size

    def load(self, inputs: Inputs) -> tuple[Operator, list[Reservation]]:
        if not isinstance(index := self._build(inputs).table, HashIndex):
            return self, []  # Each input brings its own partition.
        table, held = index.load()
        return Probe(self.node, table), held

    def may_multiply_rows(self, scheduler: Scheduler) -> bool:
        table = self._table
        return not (table and self.node.keys) or table.has_chains(scheduler.pool.arena.mapping)

    def input_column(self, column: Column) -> Column | None:
        assert self._table
        notices = self._table.sink.tracks_matches or self._table.probe_pass
        return column if column in self.node.kept and not notices else None

    def start(self, task: Task) -> LocalOperator:
        assert self._table
        return LocalProbe(self.node, self._table, task)

    def _build(self, inputs: Inputs) -> JoinBuild:
        return cast(JoinBuild, inputs.results[self.node.stage])


@implements(p.Build)
class Build(BuildRows):
    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        return JoinBuild(scheduler, self.node, keep_all(scheduler, outputs))

    def shows_order(self) -> bool:
        return False
