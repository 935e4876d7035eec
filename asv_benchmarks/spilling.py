"""Time and memory under a memory limit, beside DuckDB under the same one. Answers are compared."""

import tempfile
import zlib

import duckdb
import pandas as pd

from .common import QUERIES, SCALE, best_ratio, connect, peak_bytes, tables

# Each keeps over five times SMALL_LIMIT in one operator.
OVERSIZED = {
    "group": """
        SELECT count(*), max(last), sum(total * (l_partkey % 7)) FROM (
            SELECT l_orderkey, l_partkey, max(l_comment) AS last, sum(l_quantity) AS total
            FROM lineitem GROUP BY ALL)""",
    "join": """
        SELECT count(*), count_if(a.l_comment < b.l_comment) FROM lineitem a
        JOIN lineitem b ON a.l_orderkey = b.l_orderkey AND a.l_linenumber = b.l_linenumber + 1""",
    "sort": "SELECT l_orderkey, l_comment FROM lineitem ORDER BY l_partkey, l_orderkey, l_linenumber",
    "window": """
        SELECT sum(place * l_quantity), count_if(before < l_comment) FROM (
            SELECT l_quantity, l_comment, row_number() OVER w AS place, lag(l_comment) OVER w AS before
            FROM lineitem WINDOW w AS (PARTITION BY l_partkey ORDER BY l_orderkey, l_linenumber))""",
}
SMALL_LIMIT = int(max(SCALE * 40, 32) * 1e6)


class _UnderALimit:
    param_names = ("query",)
    timeout = 1800
    queries: dict[str, str]
    limit: int

    def answer(self, db, sql: str) -> pd.DataFrame:
        return db.sql(sql).df()

    def setup_cache(self) -> None:
        """Compile beforehand, so that no measured process loads Numba."""
        for fusion in ("always", "auto"):
            with connect(memory_limit=self.limit, fusion=fusion) as db:
                for sql in self.queries.values():
                    self.answer(db, sql)

    def setup(self, query: str) -> None:
        self.db = connect(memory_limit=self.limit)

    def teardown(self, query: str) -> None:
        self.db.close()

    def track_peak_memory(self, query: str) -> int:
        return peak_bytes(lambda: self.answer(self.db, self.queries[query]))

    def track_share_of_duckdb_time(self, query: str) -> float:
        sql, ours, theirs = self.queries[query], [], []
        with (
            tempfile.TemporaryDirectory() as folder,
            duckdb.connect(config={"memory_limit": f"{self.limit}B", "temp_directory": folder}) as rival,
        ):
            for name, path in tables(SCALE).items():
                rival.read_parquet(str(path)).to_view(name)
            ratio = best_ratio(
                lambda: ours.append(self.answer(self.db, sql)),
                lambda: theirs.append(self.answer(rival, sql)),
                runs=2,
            )
        pd.testing.assert_frame_equal(
            ours[0].set_axis(theirs[0].columns, axis=1), theirs[0], check_dtype=False, rtol=1e-9
        )
        return ratio

    track_peak_memory.unit = "bytes"
    track_share_of_duckdb_time.unit = "ratio"


class TpchInOneGigabyte(_UnderALimit):
    queries, limit, params = QUERIES, 10**9, (list(QUERIES),)


class FiveTimesTheLimit(_UnderALimit):
    queries, limit, params = OVERSIZED, SMALL_LIMIT, (list(OVERSIZED),)

    def answer(self, db, sql: str) -> pd.DataFrame:
        if sql != OVERSIZED["sort"]:
            return super().answer(db, sql)
        checksum = 0
        for batch in db.sql(sql).to_arrow_reader():
            checksum = zlib.crc32(batch["l_orderkey"].to_numpy(), checksum)
        return pd.DataFrame({"checksum": [checksum]})

    def track_spilled_over_the_limit(self, query: str) -> float:
        result = self.db.sql(OVERSIZED[query])
        for _ in result.to_arrow_reader():
            pass
        return result.stats.spilled_bytes / self.limit

    track_spilled_over_the_limit.unit = "ratio"
