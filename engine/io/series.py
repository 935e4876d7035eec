"""Tables that are made up rather than read: `range` and `generate_series`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.table import BaseTable, size_in_batches
from pelton.kernels.compiler.memory import I64
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, Vector
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import ColumnStatistics, Field, ScanSize
from pelton.planner.types import BIGINT, BIGINT_MAX
from pelton.scheduler.task import Task


class RangeTable(BaseTable):
    is_reusable = True

    def __init__(self, name: str, arguments: Sequence[object], *, includes_stop: bool) -> None:
        self.name, self.fields = name, [Field(name, BIGINT, nullable=False)]
        if not 1 <= len(arguments) <= 3:
            raise BinderException(f"{name}() takes a stop, or a start, a stop and perhaps a step")
        bounds = [_integer(name, argument) for argument in arguments if argument is not None]
        if len(bounds) < len(arguments):
            bounds, includes_stop = [0], False
        start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        if step == 0:
            raise BinderException(f"The step of {name}() can't be 0")
        stop += includes_stop * (1 if step > 0 else -1)
        self._start, self._step, self._count = start, step, max(-((start - stop) // step), 0)

    def estimated_rows(self) -> float:
        return self._count

    @property
    def is_portable(self) -> bool:
        return True

    def fingerprint(self) -> str:
        return f"range {self._start} {self._step} {self._count}"

    def statistics(self, position: int) -> ColumnStatistics:
        ends = self._start, self._start + self._step * max(self._count - 1, 0)
        return ColumnStatistics(self._count, (min(ends), max(ends)))

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        return size_in_batches(int(self.estimated_rows()), workers)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        reader = _RangeReader(request.columns, self._start, self._step, self._count)
        stats.record(splits_total=reader.splits)
        return [reader]


def _integer(function: str, value: object) -> int:
    if isinstance(value, str) and value.strip().removeprefix("-").isdecimal():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or not -BIGINT_MAX - 1 <= value <= BIGINT_MAX:
        raise BinderException(f"{function}() takes BIGINT arguments, not {value!r}")
    return value


@dataclass
class _RangeReader(Reader):
    outputs: Sequence[Column]
    start: int
    step: int
    count: int

    def __post_init__(self) -> None:
        self.rows, self.splits = self.count, -(-self.count // BATCH_ROWS)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        first = split * BATCH_ROWS
        for start, length in spans(min(BATCH_ROWS, self.count - first), task):
            values = counting(self.start + (first + start) * self.step, self.step, length)
            task.stats.record(rows_scanned=length)
            yield Batch(length, {column.id: values for column in self.outputs})


def counting(first: int, step: int, rows: int) -> Vector:
    data = allocate(BIGINT.width * rows)
    moves.count_up.of(I64)(data, first, step, rows)
    return Vector(BIGINT, rows, data)
