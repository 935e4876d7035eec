"""What a first query costs, in compiling its kernels and starting a process, and what a small one costs."""

import statistics
import tempfile
from typing import ClassVar

from .common import QUERIES, SCALE, best_ratio, connect, run_script, seconds, tables


class Compile:
    params = (["q01_pricing_summary", "q09_product_profit"], ["never", "always"])
    param_names = ("query", "fusion")
    timeout = 300

    def track_seconds_with_an_empty_cache(self, query: str, fusion: str) -> float:
        with tempfile.TemporaryDirectory() as cache, connect(cache_directory=cache, fusion=fusion) as db:
            result = db.sql(QUERIES[query])
            result.to_arrow_table()
            return result.stats.compile_seconds

    track_seconds_with_an_empty_cache.unit = "seconds"


class StartUp:
    """A whole script that aggregates a small Parquet file."""

    timeout = 300
    number, repeat, warmup_time = 1, 3, 0

    def setup(self) -> None:
        query = f"SELECT s_nationkey, avg(s_acctbal) FROM '{tables(SCALE)['supplier']}' GROUP BY ALL"
        self.scripts = {
            name: f"import {name}; {name}.sql({query!r}).fetchall()" for name in ("pelton", "duckdb")
        }
        run_script(self.scripts["pelton"])

    def time_script(self) -> None:
        run_script(self.scripts["pelton"])

    def time_script_with_an_empty_cache(self) -> None:
        with tempfile.TemporaryDirectory() as cache:
            run_script(self.scripts["pelton"], PELTON_CACHE_DIR=cache)

    def time_warming_an_empty_cache(self) -> None:
        with tempfile.TemporaryDirectory() as cache:
            run_script(
                "from pelton.cli.main import main; main(['--warm'])",
                PELTON_CACHE_DIR=cache,
            )

    def track_share_of_duckdb_time(self) -> float:
        return best_ratio(
            lambda: run_script(self.scripts["pelton"]), lambda: run_script(self.scripts["duckdb"]), runs=9
        )

    track_share_of_duckdb_time.unit = "ratio"


class Repeated:
    """The same small query, over Parquet files of 25 and 10,000 rows at scale 1."""

    queries: ClassVar = {
        "filter": "SELECT n_name FROM nation WHERE n_regionkey = 2",
        "total": "SELECT count(*), sum(s_acctbal) FROM supplier WHERE s_nationkey < 9",
        "grouping": "SELECT s_nationkey, avg(s_acctbal) FROM supplier GROUP BY ALL",
        "join": "SELECT n_name, count(*) FROM supplier JOIN nation ON s_nationkey = n_nationkey GROUP BY ALL",
    }
    params, param_names = (list(queries),), ("query",)

    def track_median_milliseconds(self, query: str) -> float:
        with connect() as db:
            runs = [seconds(lambda: db.sql(self.queries[query]).fetchall()) for _ in range(500)]
        return 1e3 * statistics.median(runs)

    track_median_milliseconds.unit = "ms"
