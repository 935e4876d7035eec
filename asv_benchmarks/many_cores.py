"""What keeps many workers from scaling: the parent's CPU time, messages, and work that grows with them.

These are CPU times and counts, so any machine can measure them for any number of workers. For a table:

    PELTON_BENCH_SCALE=10 python -m asv_benchmarks.many_cores [workers ...]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import psutil

import pelton
from pelton.platform.workers import Pipe

from .common import QUERIES, connect

WORKERS = [2, 16, 32, 64]


class Cost(NamedTuple):
    parent_seconds: float
    worker_seconds: float
    messages: int


def tpch(db: pelton.Connection) -> Cost:
    # A text that differs each time is planned each time.
    return cost_of(lambda: [db.sql(f"-- {time.time()}\n{sql}").to_arrow_table() for sql in QUERIES.values()])


def write(db: pelton.Connection) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return cost_of(lambda: db.sql("FROM lineitem").write_parquet(f"{folder}/lineitem.parquet"))


WORK = {"tpch": tpch, "write": write}


def cost_of(work: Callable[[], object]) -> Cost:
    workers, parent = _worker_seconds(), time.process_time()
    with _counting_messages() as messages:
        work()
    return Cost(time.process_time() - parent, _worker_seconds() - workers, len(messages))


def warm_cost(work: str, workers: int) -> Cost:
    """The cost of a second run, when the workers have started and have loaded their kernels."""
    with connect(workers=workers) as db:
        WORK[work](db)
        return WORK[work](db)


def seconds_to_start(workers: int) -> float:
    """The CPU time of all processes for a trivial query on new workers, less that of the same one again."""
    query = "SELECT count(*) FROM range(100000000) WHERE range < 0"
    with pelton.connect(workers=1) as db:
        db.sql(query).fetchall()
    with pelton.connect(workers=workers, executor="processes") as db:
        first, second = (cost_of(lambda: db.sql(query).fetchall()) for _ in range(2))
        assert len(psutil.Process().children(recursive=True)) >= workers
    return sum(first[:2]) - sum(second[:2])


def _worker_seconds() -> float:
    return sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))


@contextmanager
def _counting_messages() -> Iterator[list[None]]:
    """Give a list that gains an item for each message that this process sends or receives."""
    messages: list[None] = []

    def counted(method: Callable[..., object]) -> Callable[..., object]:
        return lambda *arguments: messages.append(None) or method(*arguments)

    methods = {name: counted(getattr(Pipe, name)) for name in ("send", "send_bytes", "recv")}
    with mock.patch.multiple(Pipe, **methods):
        yield messages


class ManyWorkers:
    params = (list(WORK), WORKERS)
    param_names = ("work", "workers")
    timeout = 3600

    def setup_cache(self) -> dict[tuple[str, int], Cost]:
        return {(work, workers): warm_cost(work, workers) for work in WORK for workers in WORKERS}

    def track_parent_cpu(self, costs: dict[tuple[str, int], Cost], work: str, workers: int) -> float:
        return costs[work, workers].parent_seconds

    def track_workers_cpu(self, costs: dict[tuple[str, int], Cost], work: str, workers: int) -> float:
        return costs[work, workers].worker_seconds

    def track_messages(self, costs: dict[tuple[str, int], Cost], work: str, workers: int) -> int:
        return costs[work, workers].messages

    track_parent_cpu.unit = track_workers_cpu.unit = "seconds"
    track_messages.unit = "messages"


class StartingWorkers:
    timeout = 300

    def track_cpu_for_32_workers(self) -> float:
        return seconds_to_start(32)

    track_cpu_for_32_workers.unit = "seconds"


if __name__ == "__main__":
    print(f"Starting 32 workers: {seconds_to_start(32):.2f} s of CPU")
    print("| Work | Workers | Parent, s | Workers, s | Parent's share | Messages |")
    print("|---" * 6 + "|")
    for name in WORK:
        for count in map(int, sys.argv[1:]) if sys.argv[1:] else WORKERS:
            own, theirs, sent = warm_cost(name, count)
            share = f"{own / theirs:.1%}" if theirs else ""
            print(f"| {name} | {count} | {own:.2f} | {theirs:.1f} | {share} | {sent:,} |", flush=True)
