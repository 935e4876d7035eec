"""What the round-robin exchange gains where splits are few, and that it costs nothing elsewhere."""

import math
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pelton

from .common import QUERIES, connect, median_ratios

# A larger row group would be cut into several splits.
ROWS = 250_000


def settle(x: float, rounds: int) -> float:
    for _ in range(rounds):
        x = math.sqrt(x + 1.5)
    return x


def run(db: pelton.Connection, strategy: str, sql: str) -> pelton.Stats:
    result = db.sql(f"SET scan_shuffle_strategy = '{strategy}'; {sql}")
    result.to_arrow_table()
    return result.stats


def over_disabled(db: pelton.Connection, sql: str, runs: int) -> float:
    return median_ratios(partial(run, db, "cost_based", sql), [partial(run, db, "disabled", sql)], runs)[0]


class OneRowGroup:
    timeout = 600

    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        path = Path(self.folder.name) / "one.parquet"
        pq.write_table(pa.table({"x": np.random.default_rng(0).random(ROWS)}), path, row_group_size=ROWS)
        self.db = pelton.connect(workers=2).register("t", path)

    def teardown(self) -> None:
        self.db.close()
        self.folder.cleanup()

    def track_compiled_speedup(self) -> float:
        self.db.function(settle, compile=True)
        return 1 / over_disabled(self.db, "SELECT sum(settle(x, 600)) FROM t", runs=9)

    def track_plain_python_speedup(self) -> float:
        self.db.function(settle, compile=False)
        return 1 / over_disabled(self.db, "SELECT sum(settle(x, 80)) FROM t", runs=9)

    def track_exchanges_for_a_cheap_sum(self) -> int:
        return run(self.db, "cost_based", "SELECT sum(x) FROM t").round_robin_exchanges

    track_compiled_speedup.unit = track_plain_python_speedup.unit = "ratio"
    track_exchanges_for_a_cheap_sum.unit = "exchanges"


class TpcH:
    timeout = 1800

    def track_time_over_disabled(self) -> float:
        with connect() as db:
            return statistics.geometric_mean(over_disabled(db, sql, runs=9) for sql in QUERIES.values())

    def track_exchanges(self) -> int:
        with connect() as db:
            return sum(run(db, "cost_based", sql).round_robin_exchanges for sql in QUERIES.values())

    track_time_over_disabled.unit, track_exchanges.unit = "ratio", "exchanges"
