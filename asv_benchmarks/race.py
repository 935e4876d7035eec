"""Times TPC-H on four engines and everyday work on two, prints their tables, and draws the README's chart.

Run it as `make race`. An engine that fails a query, or whose answer isn't DuckDB's, gets no time for it.
"""

import argparse
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

import pelton

from . import everyday
from .common import QUERIES, tables

Engine = Callable[[str], pa.Table]
# Seconds by engine, and then by query.
Times = dict[str, dict[str, float]]

CHART = Path(__file__).parents[1] / "docs" / "race.svg"
CORES = len(os.sched_getaffinity(0))
_COLOURS = {"Pelton": "#0b6fb8", "DuckDB": "#e0a800", "Polars": "#8a8f98", "DataFusion": "#c4c8ce"}
# Polars and DataFusion round a decimal's products, quotients and means sooner than DuckDB does.
_RIVALS_TOLERANCE = 1e-3


def engines(files: dict[str, Path]) -> dict[str, Engine]:
    import datafusion
    import polars

    ours, duck = pelton.connect(workers=CORES), duckdb.connect(config={"threads": CORES})
    fusion = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(CORES))
    frames = polars.SQLContext({name: polars.scan_parquet(path) for name, path in files.items()})
    for name, path in files.items():
        ours.register(name, path)
        duck.read_parquet(str(path)).to_view(name)
        fusion.register_parquet(name, str(path))
    return {
        "Pelton": lambda sql: ours.sql(sql).to_arrow_table(),
        "DuckDB": lambda sql: duck.sql(sql).to_arrow_table(),
        "Polars": lambda sql: frames.execute(sql).collect(engine="streaming").to_arrow(),
        "DataFusion": lambda sql: fusion.sql(sql).to_arrow_table(),
    }


def agree(got: pa.Table, want: pa.Table, tolerance: float) -> bool:
    """Numbers are compared by value, whatever their types."""

    def same(ours: pa.ChunkedArray, theirs: pa.ChunkedArray) -> bool:
        if pa.types.is_floating(theirs.type) or pa.types.is_decimal(theirs.type):
            return np.allclose(*(np.array(c.to_pylist(), float) for c in (ours, theirs)), tolerance, 0, True)
        return ours.to_pylist() == theirs.to_pylist()

    return got.shape == want.shape and all(map(same, got.columns, want.columns))


def compile_fused_kernels(scale: float) -> None:
    with pelton.connect(fusion="always") as db:
        for name, path in tables(scale).items():
            db.register(name, path)
        for sql in QUERIES.values():
            db.sql(sql).to_arrow_table()


def measure(scale: float, runs: int) -> Times:
    """The best of `runs`, in which the engines take turns. The text differs each time, so that each plans."""
    compile_fused_kernels(scale)
    running = engines(tables(scale))
    times: Times = {name: {} for name in running}
    for query, sql in QUERIES.items():
        answers = {}
        for run in range(runs):
            for name, engine in running.items():
                started = time.perf_counter()
                try:
                    answers[name] = engine(f"-- Run {run}\n{sql}")
                except Exception as error:  # Each engine has errors of its own.
                    print(f"{name} fails {query}: {str(error).splitlines()[0]}", file=sys.stderr)
                    continue
                times[name][query] = min(time.perf_counter() - started, times[name].get(query, math.inf))
        for name, answer in answers.items():
            if not agree(answer, answers["DuckDB"], 1e-9 if name == "Pelton" else _RIVALS_TOLERANCE):
                print(f"{name} has another answer to {query}", file=sys.stderr)
                del times[name][query]
    return times


def shares(times: Times, name: str) -> dict[str, float]:
    """Each query's time over DuckDB's, by its short name."""
    return {f"Q{int(query[1:3])}": own / times["DuckDB"][query] for query, own in times[name].items()}


def table(times: Times) -> str:
    lines = ["| Engine | Queries | Geometric mean | Best | Worst | Faster than Pelton on |", "|---" * 6 + "|"]
    ours = shares(times, "Pelton")
    for name in times:
        own = shares(times, name)
        best, worst = (
            f"{own[query]:.2f} ({query})" for query in (min(own, key=own.get), max(own, key=own.get))
        )
        extremes = ("", "") if name == "DuckDB" else (best, worst)
        wins = ", ".join(query for query, share in own.items() if share < ours.get(query, math.inf))
        cells = name, str(len(own)), f"{statistics.geometric_mean(own.values()):.2f}", *extremes, wins
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(times: Times, scale: float, daily: dict[str, float], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7.4), layout="constrained")
    upper, lower = figure.subfigures(2, height_ratios=(3.2, 4.2))
    _draw_everyday(lower, daily)
    means, each = upper.subplots(1, 2, width_ratios=(1, 4))
    names = list(shares(times, "DuckDB"))
    for place, (name, colour) in enumerate(_COLOURS.items()):
        own = shares(times, name)
        means.bar_label(means.bar(name, statistics.geometric_mean(own.values()), color=colour), fmt="%.2f")
        places = [names.index(query) + (place - 1.5) / 5 for query in own]
        each.bar(places, [times[name][query] for query in times[name]], 0.2, color=colour, label=name)
    means.set_ylabel("Time over DuckDB's, geometric mean")
    means.tick_params(axis="x", labelsize=7)
    each.set_xticks(range(len(names)), names, fontsize=8)
    each.set(ylabel="Seconds", xlim=(-0.6, len(names) - 0.4))
    each.legend(frameon=False, ncols=len(_COLOURS), loc="upper left")
    each.margins(y=0.15)
    for axes in (means, each):
        axes.spines[["top", "right"]].set_visible(False)
    upper.suptitle(f"TPC-H at scale {scale:g}, from Parquet, on {CORES} cores. Lower is faster.")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "race"}):
        figure.savefig(path, metadata={"Date": None})


def _draw_everyday(figure: Any, daily: dict[str, float]) -> None:
    axes, names = figure.subplots(), sorted(daily, key=daily.get, reverse=True)
    ratios = [daily[name] for name in names]
    colours = [_COLOURS["Pelton" if ratio <= 1 else "DuckDB"] for ratio in ratios]
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    ticks = [0.125, 0.25, 0.5, 1, 2, 4, 8]
    axes.set(xscale="log", xlim=(min(*ratios, ticks[0]) / 1.3, max(*ratios, ticks[-1]) * 1.3))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.margins(y=0.01)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.suptitle(
        "Everyday work: Pelton's time over DuckDB's. Pelton wins on the left, and loses on the right."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--chart", type=Path, default=CHART)
    options = parser.parse_args()
    times = measure(options.scale, options.runs)
    print(table(times))
    daily = everyday.shares()
    print("\n| Work | Time over DuckDB's |\n|---|---|")
    print(*(f"| {name} | {share:.2f} |" for name, share in daily.items()), sep="\n")
    draw(times, options.scale, daily, options.chart)
    return int(len(times["Pelton"]) < len(QUERIES))


if __name__ == "__main__":
    sys.exit(main())
