"""All the rows that a loop has given so far, in few pieces however many rounds there were."""

from collections.abc import Iterable

from pelton.planner.physical.pipelines import Columns
from pelton.runtime import finish
from pelton.runtime.limits import Portion
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler

_SMALL_ROWS = 1 << 15
_MOST_SMALL_PIECES = 8


def whole(outputs: Iterable[Output]) -> list[Portion]:
    return [Portion(output, 0, output.rows) for output in outputs]


class History:
    def __init__(self, scheduler: Scheduler, columns: Columns) -> None:
        self._scheduler, self._columns = scheduler, columns
        self._large: list[Output] = []
        self._small: list[Output] = []

    def extended(self, outputs: Iterable[Output]) -> list[Portion]:
        for output in outputs:
            self._add(output)
        if len(self._small) > _MOST_SMALL_PIECES:
            pieces, self._small = self._small, []
            parts = [(piece.value, piece.lease) for piece in pieces]
            stored, lease = finish.concatenate(self._scheduler, parts, self._columns)
            self._add(pieces[0]._replace(value=stored, rows=stored.shape.rows, lease=lease))
        return whole(self._large + self._small)

    def _add(self, output: Output) -> None:
        (self._small if output.rows < _SMALL_ROWS else self._large).append(output)
