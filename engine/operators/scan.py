"""The sources of pipelines: tables, VALUES lists, and the results of earlier stages."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, cast

from pelton.execution.protocols import Inputs, Source
from pelton.execution.reader import Reader, Reading, ScanRequest, spans
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Batch
from pelton.operators.table import implements
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task

if TYPE_CHECKING:
    from pelton.operators.join.build import JoinBuild

# What a source reads ahead is in the caller's own memory, outside the account.
_AHEAD_SHARE, _MOST_BYTES_AHEAD = 1 / 16, 128 << 20


@implements(p.ReadTable)
class TableScan(Source):
    node: p.ReadTable

    def readings(self, inputs: Inputs) -> Iterator[Reading]:
        scan, scheduler = self.node, inputs.scheduler
        # A call with state must see every row that the conditions before it keep.
        conditions = list(takewhile(lambda condition: not condition.is_serial, scan.conditions))
        for test in scan.runtime_filters:
            conditions += cast("JoinBuild", inputs.results[test.stage]).bounds_on(test)
        ahead_bytes = min(int(scheduler.free_bytes() * _AHEAD_SHARE), _MOST_BYTES_AHEAD)
        request = ScanRequest(
            scan.columns, scan.positions, conditions, scheduler.settings.workers, ahead_bytes, scan.limit
        )
        for reader in inputs.tables[scan.table].readers(request, scheduler.stats):
            yield reader, []


@implements(p.ReadStage, p.ReadBuild, p.ReadPart, p.ReadGraph, p.ReadWindows)
class StageScan(Source):
    node: p.ReadStage

    def readings(self, inputs: Inputs) -> Iterator[Reading]:
        return inputs.results[self.node.stage].readings(self.node)

    def held_bytes(self, inputs: Inputs) -> int:
        return inputs.results[self.node.stage].size


@implements(p.ReadValues)
class ValuesScan(Source):
    node: p.ReadValues

    def readings(self, inputs: Inputs) -> Iterator[Reading]:
        yield _ValuesReader(self.node), []


@dataclass
class _ValuesReader(Reader):
    source: p.ReadValues

    def __post_init__(self) -> None:
        self.rows = len(self.source.rows)
        self.splits = min(len(self.source.rows), 1)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        for start, length in spans(len(self.source.rows), task):
            by_column = zip(
                self.source.columns, zip(*self.source.rows[start : start + length], strict=True), strict=True
            )
            yield Batch(length, {column.id: vector_of(values, column.type) for column, values in by_column})
