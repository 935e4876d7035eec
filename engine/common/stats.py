"""What a run did. Each statistic is declared once, with the rule that merges it."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from operator import add, or_
from typing import Annotated, Any, get_args


def _oldest(one: dt.datetime | None, other: dt.datetime | None) -> dt.datetime | None:
    return min(one, other) if one and other else one or other


@dataclass(frozen=True)
class Stats:
    __module__ = "pelton"
    rows_scanned: Annotated[int, add, "Rows read from tables, before filters."] = 0
    bytes_scanned: Annotated[int, add, "Bytes read from files, or from the caller's memory."] = 0
    rows_rejected: Annotated[int, add, "Rows of a file that were left out as unreadable."] = 0
    splits_total: Annotated[int, add, "Row groups and other splits of the tables scanned."] = 0
    splits_pruned: Annotated[int, add, "Splits skipped because of their statistics."] = 0
    splits_cancelled: Annotated[int, add, "Splits never started because a LIMIT was met."] = 0
    partial_aggregation_flushes: Annotated[int, add, "Times that a worker emitted a table that was full."] = 0
    round_robin_exchanges: Annotated[int, add, "Exchanges that spread a scan's rows."] = 0
    colocation_groups: Annotated[int, add, "Graph functions whose consumer read their output in place."] = 0
    exchanged_bytes: Annotated[
        int, add, "Bytes of partial aggregates, exchanged rows and graph output that changed tasks."
    ] = 0
    network_bytes: Annotated[int, add, "On a cluster, bytes that went from one worker to another."] = 0
    client_bytes: Annotated[
        int, add, "On a cluster, bytes that came to the calling process or left it, the answer included."
    ] = 0
    spilled_bytes: Annotated[int, add, "Bytes set aside on disk, to keep within memory_limit."] = 0
    retries: Annotated[
        int,
        add,
        "Restarts: a worker was lost or couldn't load a function, or memory ran short. "
        "On a cluster, also one for each lost worker, whose tasks Dask ran again.",
    ] = 0
    remote_calls: Annotated[int, add, "Calls of remote functions, with their retries."] = 0
    rows_left_to_python: Annotated[int, add, "Calls of compiled functions that Python made instead."] = 0
    kernels_compiled: Annotated[int, add, "Kernels that weren't in the cache."] = 0
    compile_seconds: Annotated[float, add, "Time spent compiling them."] = 0.0
    cpu_seconds: Annotated[float, add, "CPU time of all tasks."] = 0.0
    stopped_early: Annotated[bool, or_, "Whether a LIMIT that was met, or the reader, ended a scan."] = False
    partial_aggregation_skipped: Annotated[bool, or_, "Whether a worker gave up aggregating."] = False
    peak_memory_bytes: Annotated[int, max, "The most that the connection's memory account held."] = 0
    workers_used: Annotated[int, max, "The most tasks that a pipeline had."] = 0
    freshness: Annotated[
        dt.datetime | None, _oldest, "The oldest modification time among the files read."
    ] = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


DECLARATIONS: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    statistic.name: get_args(statistic.type)[1:] for statistic in fields(Stats)
}


class Tally(dict[str, Any]):
    """Statistics while they are being gathered."""

    def merge(self, values: Mapping[str, Any]) -> None:
        self.record(**values)

    def count(self, name: str, amount: int) -> None:
        """Record one statistic that adds up, sooner than `record` would."""
        self[name] = self.get(name, 0) + amount

    def record(self, **values: Any) -> None:
        for name, value in values.items():
            self[name] = DECLARATIONS[name][0](self[name], value) if name in self else value


def merged_stats(many: Iterable[Stats]) -> Stats:
    tally = Tally()
    for stats in many:
        tally.merge(vars(stats))
    return Stats(**tally)
