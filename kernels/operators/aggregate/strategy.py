"""Whether one task aggregates its rows before the merge, and in how large a table.

    PROBING --> SKIPPING <--> BOUNDED
        '---------------------^
    SKIPPING or BOUNDED --> GROWING --> BOUNDED

The table counts rows and new groups, and the sketch watches what is emitted. A strategy only says when to
emit, and the mode turns to or from SKIPPING only with an empty table. So no choice here can change an answer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from pelton.kernels.operators.aggregate.sketch import Sighting
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.common.frozen import frozen

# Passed rows are gathered up to this many, since the merge pays for each run.
_PASSED_ROWS_PER_RUN, _PASSED_BYTES_PER_RUN = BATCH_ROWS // 2, 4 << 20
# The sketch is a sample, so it must be well under the ratio to end skipping.
_RESUME_MARGIN = 0.9
# Growing must at least halve what is emitted.
_GROWTH_GAIN = 0.5
# With more groups, the cache misses of a lookup cost more than emitting and merging the row would. Where
# only a share of the rows is emitted, as with skewed keys, there is only that share to gain.
_MOST_GROUPS_FOR_SPEED = 500_000
_ROOM_OVER_ESTIMATE = 1.5


class Mode(Enum):
    PROBING = "probing"
    SKIPPING = "skipping"
    BOUNDED = "bounded"
    GROWING = "growing"


@frozen
class Policy:
    """A table is emitted past `table_bytes`, or past `probe_bytes` while probing, or grows to `most_bytes`.

    Where the runs would take more than `run_bytes`, it grows to save memory, even if that is slower.
    Starting with any mode but PROBING means never leaving it.
    """

    start: Mode
    probe_rows: int
    probe_ratio: float
    table_bytes: float
    probe_bytes: float
    most_bytes: float
    run_bytes: float


class Change(NamedTuple):
    """A change of mode after `rows` rows. `figure` is groups per row, or for GROWING, the groups expected."""

    rows: int
    mode: Mode
    figure: float


@dataclass
class History:
    """What one task did, for EXPLAIN ANALYZE."""

    start: Mode
    changes: list[Change] = field(default_factory=list)
    rows: int = 0
    emitted: int = 0
    flushes: int = 0


class Strategy:
    """Chooses one task's mode. `work_left` estimates its input to come, as a multiple of its input so far."""

    def __init__(self, policy: Policy, work_left: Callable[[], float]) -> None:
        self._policy, self._work_left = policy, work_left
        self.mode, self.history = policy.start, History(policy.start)
        self.is_adaptive = policy.start is Mode.PROBING
        self._bound = policy.probe_bytes if self.is_adaptive else policy.table_bytes
        self._ceiling = 0.0
        self._window_rows = self._window_groups = self._rows_emitted_at = 0
        self._ratio = self._ratio_before_growing = 1.0

    def rows_at_once(self) -> float:
        """How many rows to take: to the end of probing, or as many as stay in the CPU's cache if passed."""
        if self.mode is Mode.PROBING:
            return self._policy.probe_rows - self._window_rows
        return _PASSED_ROWS_PER_RUN if self.mode is Mode.SKIPPING else math.inf

    def fills_a_run(self, table: GroupTable) -> bool:
        """Whether the rows that have been passed are enough to emit."""
        is_long = table.count >= min(self._policy.probe_rows, _PASSED_ROWS_PER_RUN)
        most_bytes = min(_PASSED_BYTES_PER_RUN, self._policy.run_bytes / 4)
        return is_long or table.bytes_in_use + table.chunks.size > most_bytes

    def should_emit(self, table: GroupTable, rows: int, added: int, *, is_by_codes: bool) -> bool:
        """Whether to emit the table after a batch that had `rows` rows and `added` new groups.

        While groups are found by codes that last, the table grows, since its slots needn't fit the cache.
        """
        policy = self._policy
        self.history.rows += rows
        if self.mode is Mode.SKIPPING:
            return self.fills_a_run(table)
        self._window_rows, self._window_groups = self._window_rows + rows, self._window_groups + added
        if self.is_adaptive and self._window_rows >= policy.probe_rows:
            self._ratio = self._window_groups / self._window_rows
            self._window_rows = self._window_groups = 0
            if self.mode is not Mode.GROWING and self._ratio >= policy.probe_ratio:
                self._become(Mode.SKIPPING, self._ratio)
                return True
            if self.mode is Mode.PROBING:
                self._become(Mode.BOUNDED, self._ratio)
        if is_by_codes and self.is_adaptive and self._bound < table.bytes_in_use <= policy.most_bytes:
            if self.mode is not Mode.GROWING:
                self._become(Mode.GROWING, table.count)
            self._bound, self._ceiling = table.bytes_in_use, 0
        while self.mode is Mode.GROWING and table.bytes_in_use > self._bound:
            self._outgrown()
        # Sketches are too large for the cache in any case, and emitting them early would undo their work.
        is_full = table.bytes_in_use > self._bound or table.chunks.size > policy.most_bytes
        self.history.flushes += is_full
        return is_full

    def emptied(self, sighting: Sighting, group_bytes: float, *, was_passed: bool) -> None:
        """Reconsider the mode from what the sketch saw, after the table was emitted and cleared."""
        rows, self._rows_emitted_at = self.history.rows - self._rows_emitted_at, self.history.rows
        ratio = min(sighting.distinct / rows, 1)
        if self.mode is Mode.PROBING:
            return
        population, to_emit = sighting.population, ratio * self.history.rows * self._work_left()
        ceiling = self._policy.most_bytes
        if to_emit * group_bytes < self._policy.run_bytes:
            ceiling = min(ceiling, ratio * _MOST_GROUPS_FOR_SPEED * group_bytes)
        if population * group_bytes < ceiling and self._repeats_enough(population, to_emit):
            self._become(Mode.GROWING, population)
            self._ratio_before_growing = ratio
            self._ceiling = min(_ROOM_OVER_ESTIMATE * ceiling, self._policy.most_bytes)
            self._bound = max(self._bound, min(_ROOM_OVER_ESTIMATE * population * group_bytes, self._ceiling))
        elif was_passed and ratio < _RESUME_MARGIN * self._policy.probe_ratio:
            self._become(Mode.BOUNDED, ratio)

    def _repeats_enough(self, population: float, to_emit: float) -> bool:
        """Whether the keys yet to be emitted, as things stand, far outnumber the distinct ones."""
        if to_emit <= 0:
            return False
        distinct = -population * math.expm1(-to_emit / population)
        return distinct < min(_GROWTH_GAIN, self._policy.probe_ratio) * to_emit

    def _outgrown(self) -> None:
        """Keep growing while new keys are rare enough, since the sketch undercounts skewed keys."""
        if self._ratio < _GROWTH_GAIN * self._ratio_before_growing and self._bound < self._ceiling:
            self._bound = min(2 * self._bound, self._ceiling)
        else:
            self._become(Mode.BOUNDED, self._ratio)

    def _become(self, mode: Mode, figure: float) -> None:
        self.mode, self._bound = mode, self._policy.table_bytes
        self._window_rows = self._window_groups = 0
        self.history.changes.append(Change(self.history.rows, mode, figure))
