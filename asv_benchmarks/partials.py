"""A month of daily files, rolled up a day at a time."""

import shutil
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pelton

from .common import median_ratios

DAYS, ROWS, GROUPS = 30, 1_000_000, 1000
SKETCHES = {"distinct": "approx_count_distinct(visitor)", "quantile": "approx_quantile(price, 0.9)"}


def write_day(path: Path, day: int) -> None:
    chance = np.random.default_rng(day)
    columns = {
        "shop": chance.integers(0, GROUPS, ROWS),
        "visitor": chance.integers(0, 5 * ROWS, ROWS),
        "items": chance.integers(1, 20, ROWS),
        "price": chance.lognormal(3, 1, ROWS).round(2),
    }
    pq.write_table(pa.table(columns), path, row_group_size=122_880)


class DailyRollup:
    params = (list(SKETCHES),)
    param_names = ("sketch",)
    timeout = 600

    def setup(self, sketch: str) -> None:
        self.folder, self.db = Path(tempfile.mkdtemp()), pelton.connect()
        self.query = f"""SELECT shop, sum(items), sum(price), avg(items), avg(price), {SKETCHES[sketch]}
                         FROM read_parquet(?) GROUP BY shop"""
        self.days = [str(self.folder / f"{day}.parquet") for day in range(DAYS)]
        self.states = [self.folder / f"{day}.partial" for day in range(DAYS)]
        for day, (path, state) in enumerate(zip(self.days, self.states, strict=True)):
            write_day(Path(path), day)
            self.db.sql(self.query, [path]).partial().save(state)
        self.db.merge(self.states[:-1]).save(self.folder / "so far")

    def teardown(self, sketch: str) -> None:
        self.db.close()
        shutil.rmtree(self.folder)

    def last_day(self) -> pelton.Partial:
        return self.db.sql(self.query, self.days[-1:]).partial()

    def speedup_over_duckdb(self, work) -> float:
        with duckdb.connect() as rival:
            recompute = lambda: rival.sql(self.query, params=[self.days]).to_arrow_table()  # noqa: E731
            return 1 / median_ratios(work, [recompute], runs=9)[0]

    def track_speedup_adding_a_day_to_the_total(self, sketch: str) -> float:
        """Aggregates the last day, reads the saved total of the others, and finalizes."""
        total = self.folder / "so far"
        return self.speedup_over_duckdb(lambda: self.db.finalize([total, self.last_day()]).to_arrow_table())

    def track_speedup_also_saving_the_new_total(self, sketch: str) -> float:
        def work() -> None:
            month = self.db.merge([self.folder / "so far", self.last_day()])
            month.save(self.folder / "month")
            self.db.finalize(month).to_arrow_table()

        return self.speedup_over_duckdb(work)

    def track_speedup_reading_every_saved_day(self, sketch: str) -> float:
        return self.speedup_over_duckdb(
            lambda: self.db.finalize([*self.states[:-1], self.last_day()]).to_arrow_table()
        )

    def track_partial_over_plain_query(self, sketch: str) -> float:
        plain = lambda: self.db.sql(self.query, self.days[-1:]).to_arrow_table()  # noqa: E731
        return median_ratios(self.last_day, [plain], runs=41)[0]

    track_speedup_adding_a_day_to_the_total.unit = track_speedup_also_saving_the_new_total.unit = "ratio"
    track_speedup_reading_every_saved_day.unit = track_partial_over_plain_query.unit = "ratio"
