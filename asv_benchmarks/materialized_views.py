"""A year of daily files under a materialized view in a stored database."""

import shutil
import statistics
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pelton

from .common import median_ratios, seconds

DAYS, ROWS, GROUPS = 365, 200_000, 1000
QUERY = """SELECT shop, sum(items), sum(price), count(DISTINCT customer), approx_quantile(price, 0.9)
           FROM '{}/*.parquet' GROUP BY shop"""


def write_day(folder: Path, day: int, customers: int, seed: int = 0) -> None:
    chance = np.random.default_rng([day, seed])
    shops = chance.integers(0, GROUPS, ROWS)
    columns = {
        "shop": shops,
        "customer": shops * customers + chance.integers(0, customers, ROWS),
        "items": chance.integers(1, 20, ROWS),
        "price": chance.lognormal(3, 1, ROWS).round(2),
    }
    pq.write_table(pa.table(columns), folder / f"{day:03}.parquet")


class YearOfDays:
    """An exact distinct count keeps every value, so the size of the states goes with the customers."""

    params = ([100, 1000],)
    param_names = ("customers_per_shop",)
    timeout = 900

    def setup(self, customers: int) -> None:
        self.folder = Path(tempfile.mkdtemp())
        for day in range(DAYS):
            write_day(self.folder, day, customers)
        self.db, self.query = pelton.connect(self.folder / "warehouse"), QUERY.format(self.folder)

    def teardown(self, customers: int) -> None:
        self.db.close()
        shutil.rmtree(self.folder)

    def build(self) -> None:
        self.db.sql(f"CREATE OR REPLACE MATERIALIZED VIEW shops AS {self.query}")

    def refresh_and_read(self) -> None:
        self.db.sql("REFRESH MATERIALIZED VIEW shops")
        self.db.sql("FROM shops").to_arrow_table()

    def speedup_writing(self, days: range, customers: int) -> float:
        """Compare DuckDB's median with the mean over the days, since some merge more states than others."""
        self.build()
        ours, theirs = [], []
        with duckdb.connect() as rival:
            for turn, day in enumerate(days):
                write_day(self.folder, day, customers, seed=1)
                if turn % 4 == 0:
                    theirs.append(seconds(lambda: rival.sql(self.query).to_arrow_table()))
                ours.append(seconds(self.refresh_and_read))
        return statistics.median(theirs) / statistics.mean(ours)

    def track_speedup_adding_a_day(self, customers: int) -> float:
        return self.speedup_writing(range(DAYS, DAYS + 12), customers)

    def track_speedup_rewriting_a_day(self, customers: int) -> float:
        return self.speedup_writing(range(10, DAYS, 30), customers)

    def track_first_build_over_plain_query(self, customers: int) -> float:
        return median_ratios(self.build, [lambda: self.db.sql(self.query).to_arrow_table()], runs=3)[0]

    track_speedup_adding_a_day.unit = track_speedup_rewriting_a_day.unit = "ratio"
    track_first_build_over_plain_query.unit = "ratio"
