"""What a task returns, and what Dask then keeps and moves.

Dask may run a task again after some readers have had its first output. That is harmless only if the task is
*steady*. Any other draws a token for each attempt, which every outcome made from its rows carries in its
`lineage`. Where two tokens of one task meet, the query starts again.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.profile import Measured
from pelton.kernels.vectors.buffers import PADDING
from pelton.operators.deliver import copied
from pelton.planner.common.errors import Error
from pelton.planner.common.frozen import frozen
from pelton.scheduler.handle import WorkerLostError

CALLER = "the calling process"
_ALIGNMENT = 16


class TaskName(NamedTuple):
    stage: int
    position: int


Lineage = Mapping[TaskName, bytes]


class Report(NamedTuple):
    """`fetched` has the size of each input that came from another machine, by its task and its pick."""

    worker: str
    rows: int
    stats: Tally
    measured: Measured
    fetched: Mapping[tuple[TaskName, object], int]
    rejects: list[Any]
    lineage: Lineage
    error: Error | None


class Piece:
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


def _arrived(stream: pa.Buffer) -> Piece:
    return Piece(list(pa.ipc.open_stream(copied(stream) if stream.address % _ALIGNMENT else stream)))


@frozen
class Outcome:
    """`pieces` go by the task that each is for. An `error` comes after their rows, which may be enough.

    `pick` tells apart the outcomes that were cut from one.
    """

    task: TaskName
    worker: str
    pieces: Mapping[int, Piece] = field(default_factory=dict)
    lineage: Lineage = field(default_factory=dict)
    error: Error | None = None
    report: Report | None = None
    pick: object = None

    @property
    def batches(self) -> list[pa.RecordBatch]:
        return [batch for _, piece in sorted(self.pieces.items()) for batch in piece.batches]

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces.values())

    def __sizeof__(self) -> int:
        return self.size + object.__sizeof__(self)


def pieces_of(batches: Mapping[int, list[pa.RecordBatch]]) -> dict[int, Piece]:
    return {target: Piece(own) for target, own in batches.items() if own}


def report_of(outcome: Outcome) -> Report | None:
    return outcome.report


def piece_for(outcome: Outcome, target: int | None, parts: Set[int] | None) -> Outcome:
    """What is for one task, or for all. Of several aggregations' states, only those of some `parts`."""
    pieces = {own: piece for own, piece in outcome.pieces.items() if target in (None, own)}
    if parts:
        pieces = pieces_of(
            {
                own: [b for b in piece.batches if b["part"][0].as_py() in parts]
                for own, piece in pieces.items()
            }
        )
    return replace(outcome, pieces=pieces, report=None, pick=(target, parts))


def rows_between(outcome: Outcome, start: int, end: int) -> Outcome:
    batches, before = [], 0
    for batch in outcome.batches:
        first, last = max(start - before, 0), min(end - before, len(batch))
        batches += [batch.slice(first, last - first)] if first < last else []
        before += len(batch)
    return replace(outcome, pieces=pieces_of({0: batches}), report=None, pick=start)


def joined_lineage(lineages: Iterable[Lineage]) -> dict[TaskName, bytes]:
    joined: dict[TaskName, bytes] = {}
    for lineage in lineages:
        for task, token in lineage.items():
            if joined.setdefault(task, token) != token:
                raise WorkerLostError("A worker was lost, with rows that can't be made the same again")
    return joined
