"""Delta Lake: TPC-H beside plain Parquet, and a merge beside `deltalake`'s own."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import deltalake
import pyarrow.dataset

import pelton

from .common import QUERIES, SCALE, connect, median_ratios, peak_bytes, seconds, tables

ROWS = int(20_000_000 * SCALE)
ORDERS = """
    SELECT n AS id, (hash(n, {salt}) % 1000000)::INT AS customer, 'item ' || hash(n + 1) % 5000 AS item,
        (hash(n, {salt}) % 100000 / 100)::DECIMAL(12, 2) AS amount,
        TIMESTAMP '2026-01-01' + to_seconds(n) AS sold
    FROM ({ids}) AS ids(n)
"""
# One row in a hundred. Nine tenths are spread over all the files, and the rest are new.
CHANGED_IDS = f"SELECT range * 1000 // 9 FROM range({ROWS // 100})"
MERGE = "MERGE INTO orders USING changes USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"


class TpchFromDelta:
    """It should be within 1.15. The same files have a log added, or are written again by either library."""

    timeout = 1800
    params = ["same files", "pelton", "deltalake"]  # noqa: RUF012
    param_names = ["writer"]  # noqa: RUF012

    def setup(self, writer: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.parquet, self.delta = connect(), pelton.connect()
        for name, source in tables(SCALE).items():
            path = Path(self.folder.name, name)
            if writer == "pelton":
                self.parquet.table(name).write_delta(path)
            elif writer == "deltalake":
                deltalake.write_deltalake(path, pyarrow.dataset.dataset(source).scanner().to_reader())
            else:
                path.mkdir()
                shutil.copy(source, path)
                deltalake.convert_to_deltalake(path)
            self.delta.register(name, path)

    def teardown(self, writer: str) -> None:
        self.parquet.close()
        self.delta.close()
        self.folder.cleanup()

    def track_time_over_parquet(self, writer: str) -> float:
        """The geometric mean over the queries, each of which is planned anew for every run."""

        def ratio(query: str) -> float:
            delta, parquet = (
                lambda db=db: db.sql(f"-- {time.time()}\n{query}").to_arrow_table()
                for db in (self.delta, self.parquet)
            )
            return median_ratios(delta, [parquet], runs=5)[0]

        return statistics.geometric_mean(map(ratio, QUERIES.values()))

    track_time_over_parquet.unit = "ratio"


class Merge:
    """It should take at most 0.7 of `deltalake`'s time. Both start from the same files, each time."""

    timeout = 1800
    params = ["", "PRIMARY KEY"]  # noqa: RUF012
    param_names = ["key"]  # noqa: RUF012

    def setup(self, key: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.original, self.copy = (Path(self.folder.name, name) for name in ("original", "copy"))
        with pelton.connect(self.original) as db:
            db.sql(f"CREATE TABLE orders AS {ORDERS.format(salt=0, ids=f'FROM range({ROWS})')}")
            if key:
                db.sql(f"ALTER TABLE orders ADD {key} (id)")
            self.changes = db.sql(ORDERS.format(salt=1, ids=CHANGED_IDS)).to_arrow_table()
        self._ours()

    def teardown(self, key: str) -> None:
        self.folder.cleanup()

    def track_share_of_deltalake_time(self, key: str) -> float:
        return statistics.median(self._ours() / self._theirs() for _ in range(3))

    def track_peak_memory(self, key: str) -> int:
        return peak_bytes(self._ours)

    track_share_of_deltalake_time.unit, track_peak_memory.unit = "ratio", "bytes"

    def _ours(self) -> float:
        def merge() -> None:
            with pelton.connect(self.copy, memory_limit="1GB") as db:
                assert db.register("changes", self.changes).execute(MERGE).rowcount == len(self.changes)

        self._start_afresh()
        return seconds(merge)

    def _theirs(self) -> float:
        def merge() -> None:
            table = deltalake.DeltaTable(self.copy / "main" / "orders")
            merger = table.merge(self.changes, "t.id = s.id", source_alias="s", target_alias="t")
            merger.when_matched_update_all().when_not_matched_insert_all().execute()

        self._start_afresh()
        return seconds(merge)

    def _start_afresh(self) -> None:
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(self.original, self.copy, copy_function=os.link)
