"""What a task returns, and what Dask then keeps and moves.

Dask may run a task again after some readers have had its first output. That is harmless only if the task is
*steady*. Any other draws a token for each attempt, which every outcome made from its rows carries in its
`lineage`. Where two tokens of one task meet, the query starts again.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import field, replace
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.profile import QueryProfile
from pelton.kernels.vectors.buffers import PADDING
from pelton.operators.delivery import copied
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import Error
from pelton.scheduler.handle import WorkerLostError

CALLER = "the calling process"
_ALIGNMENT = 16


class TaskName(NamedTuple):
    stage: int
    position: int


Lineage = Mapping[TaskName, bytes]


class Report(NamedTuple):
    """What a task did. `fetched` sizes each input from another machine, by its task and its pick."""

    worker: str
    rows: int
    size: int
    stats: Tally
    profile: QueryProfile
    fetched: Mapping[tuple[TaskName, object], int]
    rejects: list[Any]
    lineage: Lineage
    error: Error | None


class Payload:
    """Batches of one schema. They become an IPC stream only if they leave their process."""

    def __init__(self, batches: list[pa.RecordBatch]) -> None:
        self.batches, self.size = batches, sum(batch.nbytes for batch in batches)

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        counter = pa.MockOutputStream()
        self._write(counter)
        stream = pa.allocate_buffer(counter.size() + PADDING)
        self._write(pa.FixedSizeBufferWriter(stream))
        return _arrived, (stream,)

    def _write(self, sink: pa.NativeFile) -> None:
        with pa.ipc.new_stream(sink, self.batches[0].schema) as writer:
            for batch in self.batches:
                writer.write_batch(batch)


def _arrived(stream: pa.Buffer) -> Payload:
    return Payload(list(pa.ipc.open_stream(copied(stream) if stream.address % _ALIGNMENT else stream)))


@frozen
class Outcome:
    """A task's output: a payload for each receiver. An `error` comes after the rows, which may be enough.

    `pick` tells apart the outcomes that were cut from one.
    """

    task: TaskName
    worker: str
    payloads: Mapping[int, Payload] = field(default_factory=dict)
    lineage: Lineage = field(default_factory=dict)
    error: Error | None = None
    report: Report | None = None
    pick: object = None

    @property
    def batches(self) -> list[pa.RecordBatch]:
        return [batch for _, payload in sorted(self.payloads.items()) for batch in payload.batches]

    @property
    def size(self) -> int:
        return sum(payload.size for payload in self.payloads.values())

    def __sizeof__(self) -> int:
        return self.size + object.__sizeof__(self)


@frozen
class Bundle:
    """The outcomes of some senders, cut down to what is for some receivers."""

    outcomes: Sequence[Outcome]

    def __sizeof__(self) -> int:
        return sum(outcome.size for outcome in self.outcomes) + object.__sizeof__(self)


def payloads_of(batches: Mapping[int, list[pa.RecordBatch]]) -> dict[int, Payload]:
    return {target: Payload(own) for target, own in batches.items() if own}


def report_of(outcome: Outcome) -> Report | None:
    return outcome.report


def payload_for(outcome: Outcome, targets: Sequence[int] | None, parts: Set[int] | None) -> Outcome:
    """Cut out what is for some tasks, or for all. Of several aggregations, keep only those in `parts`."""
    payloads = outcome.payloads
    if targets is not None:
        payloads = {own: payloads[own] for own in targets if own in payloads}
    if parts:
        payloads = payloads_of(
            {
                own: [b for b in payload.batches if b["part"][0].as_py() in parts]
                for own, payload in payloads.items()
            }
        )
    return replace(
        outcome, payloads=payloads, report=None, pick=(targets and (targets[0], targets[-1]), parts)
    )


def bundle_for(outcomes: Sequence[Outcome], targets: Sequence[int], parts: Set[int] | None) -> Bundle:
    return Bundle([payload_for(outcome, targets, parts) for outcome in outcomes])


def unbundled(inputs: Sequence[Outcome | Bundle], target: int | None = None) -> list[Outcome]:
    """List a task's inputs in their senders' order. Of bundles, keep only a given `target`'s part."""
    bundled = [outcome for each in inputs if isinstance(each, Bundle) for outcome in each.outcomes]
    own = bundled if target is None else [payload_for(outcome, [target], None) for outcome in bundled]
    return [each for each in inputs if isinstance(each, Outcome)] + sorted(own, key=attrgetter("task"))


def rows_between(outcome: Outcome, start: int, end: int) -> Outcome:
    batches, before = [], 0
    for batch in outcome.batches:
        first, last = max(start - before, 0), min(end - before, len(batch))
        batches += [batch.slice(first, last - first)] if first < last else []
        before += len(batch)
    return replace(outcome, payloads=payloads_of({0: batches}), report=None, pick=start)


def joined_lineage(lineages: Iterable[Lineage]) -> dict[TaskName, bytes]:
    joined: dict[TaskName, bytes] = {}
    for lineage in lineages:
        for task, token in lineage.items():
            if joined.setdefault(task, token) != token:
                raise WorkerLostError("A worker was lost, with rows that can't be made the same again")
    return joined
