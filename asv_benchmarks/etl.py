"""A nightly job on a gigabyte of CSV, and other work on files, beside DuckDB."""

import runpy
import shutil
import tempfile
from pathlib import Path

import duckdb

import pelton

from .common import median_ratios, peak_bytes

_example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "nightly_orders.py"))
ORDERS, FEWER, SMALL_FILES = 11_600_000, 2_000_000, 10_000

SALES = (
    _example["QUERY"]
    .replace("$orders", "'{data}/orders.csv'")
    .replace("$customers", "'{data}/customers.csv'")
)
WORK = {
    "csv_to_partitions": f"COPY ({SALES}) TO '{{out}}/sales' (FORMAT parquet, PARTITION_BY month, OVERWRITE)",
    "csv_to_one_parquet": f"COPY ({SALES}) TO '{{out}}/sales.parquet'",
    "read_csv": "SELECT max(COLUMNS(*)) FROM '{data}/orders.csv'",
    "read_gzip_csv": "SELECT max(COLUMNS(*)) FROM '{data}/some.csv.gz'",
    "read_json_lines": "SELECT max(COLUMNS(*)) FROM '{data}/some.jsonl'",
    "write_csv": "COPY (FROM '{data}/some.parquet') TO '{out}/some.csv'",
    "read_small_files": "SELECT status, sum(quantity) FROM '{data}/small/*/*.parquet' GROUP BY ALL",
}


class Files:
    params = (list(WORK),)
    param_names = ("work",)
    timeout = 1200

    def setup_cache(self) -> str:
        """In the folder that asv gives it, and removes afterwards."""
        data = Path.cwd()
        with pelton.connect() as db:
            orders, _ = _example["make_exports"](db, data, ORDERS)
            for name in ("some.csv.gz", "some.jsonl", "some.parquet"):
                db.sql(f"COPY (FROM ? LIMIT {FEWER}) TO ?", [orders, data / name])
            small = db.sql(
                f"SELECT *, order_id % {SMALL_FILES} AS k FROM ? LIMIT {20 * SMALL_FILES}", [orders]
            )
            small.write_parquet(data / "small", partition_by=["k"])
        return str(data)

    def setup(self, data: str, work: str) -> None:
        self.out, self.db = tempfile.mkdtemp(), pelton.connect()
        self.sql = WORK[work].format(data=data, out=self.out)

    def teardown(self, data: str, work: str) -> None:
        self.db.close()
        shutil.rmtree(self.out)

    def run(self, engine) -> None:
        if (result := engine.sql(self.sql)) is not None:
            result.to_arrow_table()

    def track_ratio_to_duckdb(self, data: str, work: str) -> float:
        with duckdb.connect() as rival:
            return median_ratios(lambda: self.run(self.db), [lambda: self.run(rival)], runs=3)[0]

    def track_peak_megabytes(self, data: str, work: str) -> float:
        return peak_bytes(lambda: self.run(self.db)) / 1e6
