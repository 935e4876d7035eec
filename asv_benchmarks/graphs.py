"""The graph functions beside SciPy and igraph, their memory, and what local shuffle saves."""

import re
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pelton

from .common import median_ratios, peak_bytes, seconds
from .graph_rivals import Edges, IGraph, SciPy

VERTICES, EDGES = 1_000_000, 10_000_000
CALLS = {
    "pagerank": "pagerank($edges, 'src', 'dst')",
    "components": "connected_components($edges, 'src', 'dst')",
    "hops": "shortest_paths($edges, 'src', 'dst', source := {source})",
    "distances": "shortest_paths($edges, 'src', 'dst', source := {source}, weight := 'km')",
}

Files = dict[str, tuple[Path, int]]


def write_graphs() -> Files:
    """One graph under two kinds of id, each with its busiest vertex. A vertex's share of the ends falls as a
    power of its rank: the first has 1%, and the first hundredth have 22%."""
    random = np.random.default_rng(0)
    sources, targets = ((VERTICES * random.random(EDGES) ** 3).astype(np.int64) for _ in range(2))
    weights = 100 * random.random(EDGES)
    kinds = {"dense": random.permutation(VERTICES), "sparse": random.integers(-(2**62), 2**62, VERTICES)}
    files = {}
    for kind, ids in kinds.items():
        files[kind] = Path(f"{kind}.parquet").resolve(), int(ids[0])
        table = pa.table({"src": ids[sources], "dst": ids[targets], "km": weights})
        pq.write_table(table, files[kind][0], row_group_size=122_880)
    return files


def query(db: pelton.Connection, work: str, path: Path, source: int) -> pelton.Result:
    return db.sql(f"FROM {CALLS[work].format(source=source)}", {"edges": str(path)})


class Functions:
    timeout = 900
    params = (list(CALLS), ["dense", "sparse"])
    param_names = ("work", "ids")

    def setup_cache(self) -> Files:
        return write_graphs()

    def track_speedup_over_the_faster_rival(self, files: Files, work: str, ids: str) -> float:
        """igraph, which is far behind, runs once."""
        path, source = files[ids]
        answers: dict[object, pa.Table] = {}

        def theirs(rival: type) -> None:
            edges = Edges(path, is_dense=ids == "dense", weight="km" if work == "distances" else None)
            answers[rival] = getattr(rival, work)(edges, source)

        def ours() -> None:
            answers[pelton] = query(db, work, path, source).to_arrow_table()

        with pelton.connect(workers=2) as db:
            (over_scipy,) = median_ratios(ours, [partial(theirs, SciPy)], runs=7)
            over_igraph = seconds(ours) / seconds(partial(theirs, IGraph))
        for rival in (SciPy, IGraph):
            vertices, values = answers[rival].sort_by("vertex").columns
            assert vertices.equals(answers[pelton][0])
            np.testing.assert_allclose(answers[pelton][1], values, rtol=1e-6)
        print(f"{1 / over_scipy:.2f} times as fast as SciPy, {1 / over_igraph:.1f} times as igraph")
        return 1 / max(over_scipy, over_igraph)

    def track_bytes_per_edge(self, files: Files, work: str, ids: str) -> float:
        """Above what the idle parent and workers hold."""
        with pelton.connect(workers=2) as db:
            query(db, work, *files[ids]).to_arrow_table()  # So that nothing is compiled below.
        with pelton.connect(workers=2, executor="processes") as db:
            db.sql("SET memory_limit = '16MB'; SELECT max(range) FROM range(1000000)").fetchall()
            db.sql("RESET memory_limit")
            idle = peak_bytes(lambda: None)
            return (peak_bytes(query(db, work, *files[ids]).to_arrow_table) - idle) / EDGES

    track_speedup_over_the_faster_rival.unit, track_bytes_per_edge.unit = "ratio", "bytes"


class LocalShuffle:
    """Graph, map and sink. The hand-over is the pipeline that reads the graph, in EXPLAIN ANALYZE."""

    timeout = 900
    params = ("hand-over", "whole query")
    param_names = ("part",)

    def setup_cache(self) -> Files:
        return write_graphs()

    def track_time_on_over_off(self, files: Files, part: str) -> float:
        sql = f"SELECT vertex, rank * {VERTICES} FROM {CALLS['pagerank']}"
        pattern = r"Pipeline 2\.1  \[([\d.,]+) ms" if part == "hand-over" else r"Total ([\d.,]+) ms"

        def milliseconds(is_on: bool) -> float:
            db.sql(f"SET local_shuffle = {is_on}")
            text = db.sql(sql, {"edges": str(files["dense"][0])}).explain(analyze=True)
            return float(re.findall(pattern, text)[0].replace(",", ""))

        with pelton.connect(workers=2) as db:
            rounds = [{on: milliseconds(on) for on in (bool(n % 2), not n % 2)} for n in range(22)][1:]
        print({is_on: statistics.median(times[is_on] for times in rounds) for is_on in (True, False)})
        return statistics.median(times[True] / times[False] for times in rounds)

    track_time_on_over_off.unit = "ratio"
