"""What the benchmarks share: the TPC-H example, and ways to measure."""

import contextlib
import os
import runpy
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

import pelton

_example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "tpch_data.py"))
QUERIES: dict[str, str] = _example["QUERIES"]
tables: Callable[[float], dict[str, Path]] = _example["tables"]
SCALE = float(os.environ.get("PELTON_BENCH_SCALE", 1))


def connect(**settings: object) -> pelton.Connection:
    db = pelton.connect(**settings)
    for name, path in tables(SCALE).items():
        db.register(name, path)
    return db


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_ratio(ours: Callable[[], object], theirs: Callable[[], object], runs: int = 3) -> float:
    """The best of each, taken in turn so that both meet the same noise."""
    pairs = [(seconds(ours), seconds(theirs)) for _ in range(runs)]
    return min(pair[0] for pair in pairs) / min(pair[1] for pair in pairs)


def median_ratios(
    ours: Callable[[], object], others: Sequence[Callable[[], object]], runs: int
) -> list[float]:
    """Our time over each other's, round by round. For close calls, which one lucky run would decide."""
    works, ratios = [ours, *others], []
    for run in range(runs + 1):
        order = works if run % 2 else works[::-1]
        times = {work: seconds(work) for work in order}
        ratios.append([times[ours] / times[other] for other in others])
    return [statistics.median(column) for column in zip(*ratios[1:], strict=True)]


def peak_bytes(work: Callable[[], object]) -> int:
    """The sampled peak over this process and its workers, with shared pages counted once."""
    me, done, samples = psutil.Process(), threading.Event(), []

    def sample() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):  # A worker has just ended.
            processes = me, *me.children(recursive=True)
            samples.append(sum(process.memory_full_info().pss for process in processes))

    def watch() -> None:
        while not done.wait(0.005):
            sample()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    sample()
    return max(samples)


def run_script(code: str, **environment: str) -> None:
    # With bytecode, as an installed package has it.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, "-c", code], check=True, env=inherited | environment)
