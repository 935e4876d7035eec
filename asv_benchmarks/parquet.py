"""Reading Parquet: what the shortcut for whole chunks gains, and one huge row group of vectors."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pelton

from .common import QUERIES, connect, median_ratios, peak_bytes


class WholeChunks:
    timeout = 900

    def track_share_of_the_general_time(self) -> float:
        """Over all of TPC-H. One worker runs in this process, where the shortcut can be turned off."""
        with connect(workers=1, fusion="always") as db:

            def with_shortcut() -> None:
                for query in QUERIES.values():
                    db.sql(query).to_arrow_table()

            def without() -> None:
                with patch("pelton.io.parquet.group.whole_chunk", lambda *_, **__: None):
                    with_shortcut()

            return median_ratios(with_shortcut, [without], runs=7)[0]

    track_share_of_the_general_time.unit = "ratio"


class Embeddings:
    """300,000 vectors of 768 floats in one row group, under a limit of about half their size."""

    timeout = 900
    FIRST, ALL = "SELECT e[5] FROM t LIMIT 1", "SELECT sum(list_sum(e)) FROM t"

    def setup_cache(self) -> Path:
        rows, size, path = 300_000, 768, Path("embeddings.parquet").absolute()
        items = np.random.default_rng(0).random(rows * size, np.float32)
        pq.write_table(
            pa.table({"e": pa.FixedSizeListArray.from_arrays(items, size)}), path, row_group_size=rows
        )
        return path

    def setup(self, path: Path) -> None:
        self.db = pelton.connect(memory_limit="500MB").register("t", path)
        self.time_full_scan(path)

    def teardown(self, path: Path) -> None:
        self.db.close()

    def time_first_row(self, path: Path) -> None:
        self.db.sql(self.FIRST).fetchall()

    def time_full_scan(self, path: Path) -> None:
        self.db.sql(self.ALL).fetchall()

    def track_peak_memory_of_a_full_scan(self, path: Path) -> int:
        return peak_bytes(lambda: self.time_full_scan(path))

    track_peak_memory_of_a_full_scan.unit = "bytes"
