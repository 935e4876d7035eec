"""A Dask cluster of two single-thread workers, beside the local engine and Dask DataFrame."""

import re
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import pelton

from . import dask_rival
from .common import QUERIES, SCALE, best_ratio, connect, seconds, tables
from .graphs import write_graphs

BY_NUMBER = {name[:3]: sql for name, sql in QUERIES.items()}
GROUPINGS = {
    "few keys": "l_shipmode",
    "repeated keys": "l_suppkey",
    "unique keys": "l_orderkey, l_linenumber",
}


@contextmanager
def on_a_cluster(**settings: object) -> Iterator[pelton.Connection]:
    local = {"host": "127.0.0.1", "processes": True, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(**local, n_workers=2, threads_per_worker=1) as cluster,
        Client(cluster) as client,
        connect(executor=client, **settings) as db,
    ):
        yield db


class Tpch:
    timeout = 3600

    def track_time_over_the_local_engines(self) -> float:
        """All 22 queries together, each at its best of three after a first run."""
        times = {}
        with on_a_cluster() as db, connect(workers=2) as local:
            for name, sql in BY_NUMBER.items():
                ours, theirs = db.sql(sql).df, local.sql(sql).df
                pd.testing.assert_frame_equal(ours(), theirs(), rtol=1e-9)
                rounds = [(seconds(ours), seconds(theirs)) for _ in range(3)]
                times[name] = [min(column) for column in zip(*rounds, strict=True)]
        print({name: round(ours / theirs, 2) for name, (ours, theirs) in times.items()})
        return sum(ours for ours, _ in times.values()) / sum(theirs for _, theirs in times.values())

    track_time_over_the_local_engines.unit = "ratio"


class BesideDaskDataFrame:
    timeout = 3600
    params, param_names = (list(dask_rival.QUERIES),), ("query",)

    def setup_cache(self) -> Path:
        dask_rival.copy_tables(tables(SCALE), folder := Path("for-dask").resolve())
        return folder

    def track_share_of_its_time(self, folder: Path, query: str) -> float:
        answers = {}
        with on_a_cluster() as db:
            ratio = best_ratio(
                lambda: answers.update(ours=db.sql(BY_NUMBER[query]).df()),
                lambda: answers.update(theirs=dask_rival.answer(query, folder)),
            )
        theirs = answers["theirs"].reset_index(drop=True).set_axis(answers["ours"].columns, axis=1)
        pd.testing.assert_frame_equal(answers["ours"], theirs, check_dtype=False, rtol=1e-9)
        return ratio

    track_share_of_its_time.unit = "ratio"


class Spread:
    timeout = 900
    params, param_names = (["q01", "q09", "q18"],), ("query",)

    def track_busiest_workers_share(self, query: str) -> float:
        """Of the rows that are scanned, or of those that reach a join, whichever is more uneven."""
        with on_a_cluster() as db:
            lines = db.sql(BY_NUMBER[query]).explain(analyze=True).splitlines()
        steps: dict[str, list[tuple[int, int]]] = {"Scan": [], "Probe": [], "Build": []}
        rows = share = 0
        for line in lines:
            kind = line.strip().partition(" ")[0]
            if kind in ("Probe", "Build"):
                steps[kind].append((rows, share))
            if counted := re.search(r"\[([\d,]+) rows?(?:, (\d+)% on the busiest)?", line):
                rows, share = int(counted[1].replace(",", "")), int(counted[2] or 100)
                steps["Scan"] += [(rows, share)] * (kind == "Scan")
        kinds = [steps["Scan"], steps["Probe"] + steps["Build"]]
        return max(sum(n * part for n, part in own) / sum(n for n, _ in own) for own in kinds if own) / 100

    def track_share_of_moved_bytes_through_the_client(self, query: str) -> float:
        """The answer itself is left out, since it isn't exchanged."""
        with on_a_cluster() as db:
            result = db.sql(BY_NUMBER[query])
            answer, stats = result.to_arrow_table(), result.stats
        print({"answer": answer.nbytes, "client": stats.client_bytes, "network": stats.network_bytes})
        return (stats.client_bytes - answer.nbytes) / stats.network_bytes

    track_busiest_workers_share.unit = track_share_of_moved_bytes_through_the_client.unit = "ratio"


def network_bytes(db: pelton.Connection, sql: str) -> int:
    result = db.sql(sql)
    result.to_arrow_table()
    return result.stats.network_bytes


class PartialAggregation:
    timeout = 900
    params, param_names = (list(GROUPINGS), ["adaptive", "always", "never"]), ("keys", "strategy")

    def track_network_bytes(self, keys: str, strategy: str) -> int:
        grouped = f"SELECT sum(l_quantity) AS total FROM lineitem GROUP BY {GROUPINGS[keys]}"
        with on_a_cluster(partial_aggregation=strategy) as db:
            return network_bytes(db, f"SELECT max(total) FROM ({grouped})")

    track_network_bytes.unit = "bytes"


class LocalShuffle:
    timeout = 900
    params, param_names = ([True, False],), ("local_shuffle",)

    def setup_cache(self) -> Path:
        return write_graphs()["dense"][0]

    def track_network_bytes_after_the_graph(self, edges: Path, is_on: bool) -> int:
        sql = f"SELECT vertex, rank * 2 FROM pagerank('{edges}', 'src', 'dst')"
        with on_a_cluster(local_shuffle=is_on) as db:
            text = db.sql(sql).explain(analyze=True)
        gathering, *later, _ = (int(n.replace(",", "")) for n in re.findall(r"machines: ([\d,]+)", text))
        print({"edges gathered": gathering})
        return sum(later)

    track_network_bytes_after_the_graph.unit = "bytes"


class Overhead:
    """Queries with next to no rows, so that all their time is that of Dask and of starting tasks."""

    timeout = 900
    SPLITS = 64

    def _seconds(self, sql: str, task_rows: int) -> float:
        path = Path("tiny.parquet").resolve()
        pq.write_table(pa.table({"n": range(100 * self.SPLITS)}), path, row_group_size=100)
        with on_a_cluster(cluster_task_rows=task_rows, cluster_broadcast_size=0) as db:
            query = db.register("t", path).sql(sql)
            return statistics.median([seconds(query.fetchall) for _ in range(6)][1:])

    def track_smallest_query(self) -> float:
        return self._seconds("SELECT max(n) FROM t", 10**6)

    def track_time_per_task(self) -> float:
        return self._seconds("SELECT max(n) FROM t", 100) / self.SPLITS

    def track_time_per_task_of_an_exchange(self) -> float:
        """Each side of the join has 32 tasks that send to the same 32."""
        return self._seconds("SELECT count(*) FROM t a JOIN t b USING (n)", 200) / (3 * 32)

    track_smallest_query.unit = track_time_per_task.unit = "seconds"
    track_time_per_task_of_an_exchange.unit = "seconds"
