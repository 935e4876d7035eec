"""All the rows that a loop has given so far, in few pieces however many rounds there were."""

from collections.abc import Iterable

from pelton.execution.chunks import Chunk, as_one, keep_rows
from pelton.planner.physical.pipelines import Columns
from pelton.scheduler.scheduler import Scheduler

_SMALL_BYTES = 1 << 19
_MOST_SMALL_PIECES = 8


class History:
    def __init__(self, scheduler: Scheduler, columns: Columns) -> None:
        self._scheduler, self._columns = scheduler, columns
        self._large: list[Chunk] = []
        self._small: list[Chunk] = []

    def extended(self, pieces: Iterable[Chunk]) -> list[Chunk]:
        for piece in pieces:
            self._add(piece)
        if len(self._small) > _MOST_SMALL_PIECES:
            small, self._small = self._small, []
            self._add(keep_rows(self._scheduler, *as_one(self._scheduler, small, self._columns)))
        return self._large + self._small

    def _add(self, piece: Chunk) -> None:
        (self._small if piece.value.block.size < _SMALL_BYTES else self._large).append(piece)
