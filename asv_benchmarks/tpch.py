"""Time and memory for each TPC-H query."""

import time

import duckdb
import psutil

from .common import QUERIES, SCALE, best_ratio, connect, peak_bytes, tables


class Tpch:
    params = (list(QUERIES),)
    param_names = ("query",)
    timeout = 600

    def setup_cache(self) -> None:
        """Compile beforehand, so that no measured process loads Numba."""
        for fusion in ("always", "auto"):
            with connect(fusion=fusion) as db:
                for query in QUERIES.values():
                    db.sql(query).to_arrow_table()

    def setup(self, query: str) -> None:
        self.db = connect()
        # A text that differs each time is planned each time.
        self.run = lambda: self.db.sql(f"-- {time.time()}\n{QUERIES[query]}").to_arrow_table()
        self.run()

    def teardown(self, query: str) -> None:
        self.db.close()

    def time_query(self, query: str) -> None:
        self.run()

    def track_peak_memory(self, query: str) -> int:
        return peak_bytes(self.run)

    def track_share_of_duckdb_time(self, query: str) -> float:
        with duckdb.connect() as rival:
            for name, path in tables(SCALE).items():
                rival.read_parquet(str(path)).to_view(name)
            return best_ratio(self.run, lambda: rival.sql(QUERIES[query]).to_arrow_table())

    track_peak_memory.unit = "bytes"
    track_share_of_duckdb_time.unit = "ratio"


class Scaling:
    timeout = 1800

    def track_speedup_of_two_workers(self) -> float:
        with connect(workers=1) as one, connect(workers=2) as two:
            runs = [
                lambda db=db: [db.sql(query).to_arrow_table() for query in QUERIES.values()]
                for db in (one, two)
            ]
            return best_ratio(*runs)

    track_speedup_of_two_workers.unit = "ratio"


class PeakMemory:
    """Over all the queries on one connection. asv gives each of these a process of its own."""

    timeout = 1800

    def setup_cache(self) -> None:
        Tpch().setup_cache()

    def track_pelton(self) -> int:
        with connect() as db:
            return peak_bytes(lambda: [db.sql(query).to_arrow_table().num_rows for query in QUERIES.values()])

    def track_duckdb(self) -> int:
        with duckdb.connect() as rival:
            for name, path in tables(SCALE).items():
                rival.read_parquet(str(path)).to_view(name)
            return peak_bytes(
                lambda: [rival.sql(query).to_arrow_table().num_rows for query in QUERIES.values()]
            )

    def track_idle_workers(self) -> int:
        with connect(executor="processes") as db:
            db.sql("SELECT count(*) FROM range(1000000) WHERE range % 2 = 0").fetchall()
            return sum(worker.memory_full_info().pss for worker in psutil.Process().children(recursive=True))

    track_pelton.unit = track_duckdb.unit = track_idle_workers.unit = "bytes"
