"""Divides a fragment's work among tasks. Each gets a run of splits, so the tasks are in the table's order."""

import math
from collections.abc import Iterator, Sequence

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.table import BaseTable
from pelton.planner.cluster.fragments import Fragment
from pelton.planner.cluster.placed import ClusterPolicy
from pelton.planner.errors import OperationalError
from pelton.planner.logical.sending import Route, Site
from pelton.planner.logical.tables import Table
from pelton.planner.logical.values import printable
from pelton.planner.physical import pipelines as p

# Where the caller takes the output task by task, and may not want all of it.
_ROWS_PER_STREAMED_TASK = 2_000_000
_MOST_TASKS_AT_ONCE = 4096


class Shares:
    def __init__(
        self,
        fragment: Fragment,
        tables: Sequence[Table],
        partitions: int,
        policy: ClusterPolicy,
        stats: Tally,
        *,
        is_streamed: bool,
    ) -> None:
        scans = [source for source in fragment.sources if isinstance(source, p.ReadTable)]
        self._readers = {scan.table: _reader(tables[scan.table], scan, policy, stats) for scan in scans}
        if fragment.send.site is not Site.EVERY:
            self.count = 1
        elif any(fragment.route_of(number) is not Route.BROADCAST for number in fragment.inputs):
            self.count = partitions
        else:
            # Each task would hash its own copy of a broadcast.
            is_fine = is_streamed and not fragment.inputs
            task_rows = min(policy.task_rows, _ROWS_PER_STREAMED_TASK) if is_fine else policy.task_rows
            rounds = math.ceil(sum(each.rows for each in self._readers.values()) / task_rows / policy.workers)
            count = min(max(rounds, 1) * policy.workers, max(each.splits for each in self._readers.values()))
            self.count = max(count if is_streamed else min(count, _MOST_TASKS_AT_ONCE), 1)

    def readers(self, index: int) -> dict[int, Reader]:
        return {table: reader.share(own) for table, reader, own in self._splits(index, index + 1)}

    def splits(self, first: int, end: int) -> int:
        """Count the splits of the tasks from `first` up to `end`."""
        return sum(len(own) for *_, own in self._splits(first, end))

    def _splits(self, first: int, end: int) -> Iterator[tuple[int, Reader, range]]:
        for table, reader in self._readers.items():
            yield table, reader, range(*(-(-reader.splits * at // self.count) for at in (first, end)))


def _reader(table: Table, scan: p.ReadTable, policy: ClusterPolicy, stats: Tally) -> Reader:
    assert isinstance(table, BaseTable)
    (reader,) = table.readers(
        ScanRequest(scan.columns, scan.positions, scan.conditions, policy.threads), stats
    )
    if reader.user_code and reader.user_code.obstacle:
        obstacle = printable(reader.user_code.obstacle)
        raise OperationalError(
            f'The splits of "{printable(table.name)}" can\'t be sent to workers: {obstacle}'
        )
    return reader
