"""Rows on their way between tasks: how they are divided, and how they are read where they arrive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from pelton.cluster.outcomes import Outcome
from pelton.cluster.sending import SendRows, retyped, sent_type
from pelton.execution.protocols import StageResult
from pelton.execution.reader import Reader, Reading, spans
from pelton.kernels.arrow.arrays import from_arrow
from pelton.kernels.operators.aggregate.runs import PARTITIONS
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, LazyVector, Vector
from pelton.operators.delivery import arrays_of
from pelton.operators.partition.rules import ByHash, places_among, sortable_keys
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.sending import Route
from pelton.planner.physical import pipelines as p
from pelton.planner.types import SqlType
from pelton.scheduler.host import as_pelton_error
from pelton.scheduler.reorder import Output
from pelton.scheduler.task import Task

# Not one by which a join that spills divides its rows, or each task would find all its own in a few parts.
_HASH_LEVEL = -1
# Smaller batches cost more in calls than they do to copy together.
_SMALL_BATCH_ROWS = BATCH_ROWS // 4
_MOST_BYTES_JOINED = 16 << 20


def sink_for(stage: p.Stage, tasks: int, sample: Sequence[pa.RecordBatch]) -> SendRows:
    assert stage.send and isinstance(stage.sink, p.Collect)
    sink = partial(SendRows, stage.sink)
    keys = tuple(key for key, _ in stage.send_keys)
    if stage.send.route is Route.HASH and tasks > 1:
        rule = ByHash(keys, (True,) * len(keys), _HASH_LEVEL)
        return sink(rule=rule, targets=[partition * tasks // PARTITIONS for partition in range(PARTITIONS)])
    if stage.send.route is Route.RANGE and sample:
        table = pa.Table.from_batches(sample)
        ends = pa.concat_batches(
            [table.slice(len(table) * at // tasks, 1).to_batches()[0] for at in range(1, tasks)]
        )
        return sink(
            rule=_ByEnds(stage.send_keys, ends), targets=[place // 2 for place in range(2 * tasks - 1)]
        )
    return sink()


@frozen
class _ByEnds:
    """Partitions by range. `ends` has the last key of each range but the last."""

    keys: p.OrderKeys
    ends: pa.RecordBatch

    def hashes(self, batch: Batch, task: Task) -> int:
        sortable = task.remembered(self, partial(sortable_keys, self.keys))
        pairs = zip(self.keys, self.ends.columns, strict=True)
        ends = Batch(len(self.ends), {key.id: _vector(array, key.type) for (key, _), array in pairs})
        splitters, values = ([key.flat() for key in sortable(rows)] for rows in (ends, batch))
        return places_among(splitters, values, self.keys)


def divide(outputs: Iterable[Output], columns: p.Columns, batches: dict[int, list[pa.RecordBatch]]) -> None:
    """Add the outputs to `batches`, by the task that they are for."""
    types, names = [sent_type(column.type) for column in columns], list(map(str, range(len(columns) or 1)))
    for output in outputs:
        # Without a column, a batch couldn't say how many rows it has.
        arrays = arrays_of(output, types) or [pa.nulls(output.rows)]
        batches.setdefault(output.value.target, []).append(pa.RecordBatch.from_arrays(arrays, names))


def joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        if held and (max(rows, len(batch)) >= _SMALL_BATCH_ROWS or size >= _MOST_BYTES_JOINED):
            yield pa.concat_batches(held) if held[1:] else held[0]
            held, rows, size = [], 0, 0
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
    yield from [pa.concat_batches(held)] if held[1:] else held


@dataclass
class ReceivedRows(StageResult[p.ReadStage]):
    """Rows from other tasks. `arrivals` gives the senders' outcomes in order, some at a time."""

    arrivals: Callable[[], Iterable[Sequence[Outcome]]]

    def readings(self, source: p.ReadStage) -> Iterator[Reading]:
        for outcomes in self.arrivals():
            failed = next((at for at, outcome in enumerate(outcomes) if outcome.error), len(outcomes))
            batches = [batch for outcome in outcomes[: failed + 1] for batch in outcome.batches]
            yield _RowsReader(source, batches), []
            for outcome in outcomes[failed : failed + 1]:
                assert outcome.error
                raise as_pelton_error(outcome.error)


class _RowsReader(Reader):
    is_local = True

    def __init__(self, source: p.ReadStage, batches: Sequence[pa.RecordBatch]) -> None:
        self._source, self._batches = source, batches
        self.splits, self.rows = len(batches), sum(map(len, batches))
        self.row_bytes = batches[0].nbytes // len(batches[0]) if batches else 0

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        for start, rows in spans(len(self._batches[split]), task):
            batch = self._batches[split].slice(start, rows)
            pairs = zip(self._source.columns, self._source.positions, strict=True)
            yield Batch(
                rows, {c.id: LazyVector(partial(_vector, batch.column(at), c.type)) for c, at in pairs}
            )


def _vector(array: pa.Array, type: SqlType) -> Vector:
    return retyped(from_arrow(array, sent_type(type)).flat(), type)
