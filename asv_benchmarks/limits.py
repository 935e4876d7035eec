"""How soon a LIMIT stops the work."""

import duckdb

from .common import SCALE, best_ratio, connect, tables

# One row in a hundred, spread evenly, so that no statistic helps.
FILTERED = "FROM lineitem WHERE l_partkey % 100 = 7"
LIMITED = f"{FILTERED} LIMIT 100"


class FirstMatches:
    timeout = 600

    def setup(self) -> None:
        self.db = connect()
        self.run = lambda sql=LIMITED: self.db.sql(sql).to_arrow_table()
        self.run()

    def teardown(self) -> None:
        self.db.close()

    def track_share_of_rows_scanned(self) -> float:
        result = self.db.sql(LIMITED)
        result.to_arrow_table()
        return result.stats.rows_scanned / self.db.sql("SELECT count(*) FROM lineitem").fetchone()[0]

    def track_speedup_over_no_limit(self) -> float:
        return best_ratio(lambda: self.run(FILTERED), self.run)

    def track_speedup_over_not_stopping(self) -> float:
        with connect(limit_early_stop=False) as plodding:
            return best_ratio(lambda: plodding.sql(LIMITED).to_arrow_table(), self.run)

    def track_share_of_duckdb_time(self) -> float:
        with duckdb.connect() as rival:
            rival.read_parquet(str(tables(SCALE)["lineitem"])).to_view("lineitem")
            return best_ratio(self.run, lambda: rival.sql(LIMITED).to_arrow_table(), runs=15)

    def time_endless_range(self) -> None:
        self.run("FROM range(1000000000000000) WHERE range % 7 = 3 LIMIT 5")

    track_share_of_rows_scanned.unit = track_speedup_over_not_stopping.unit = "ratio"
    track_speedup_over_no_limit.unit = track_share_of_duckdb_time.unit = "ratio"
