"""What a PostgreSQL scan costs beside the driver's bare fetch of the same rows. It should be within 1.2."""

import runpy
from contextlib import ExitStack
from pathlib import Path

import adbc_driver_postgresql.dbapi as driver

import pelton

from .common import SCALE, median_ratios

_support = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "support" / "postgres_server.py"))

ROWS = int(2_000_000 * SCALE)
TABLE = f"""
    CREATE TABLE sales AS
    SELECT n::int8 AS id, n % 1000 AS shop, 'item ' || n % 5000 AS item, n / 7.0::float8 AS weight,
        (n % 10000 / 100.0)::numeric(12, 2) AS price, timestamp '2024-01-01' + n * interval '1 second' AS sold
    FROM generate_series(1, {ROWS}) AS n;
    VACUUM ANALYZE sales
"""


class PostgresScan:
    timeout = 900
    # The driver is slow to spell a numeric, so the second case, which has none, is the harder.
    params, param_names = (["*", "id, shop, item, weight"],), ("columns",)

    def setup(self, columns: str) -> None:
        self.opened = ExitStack()
        server = self.opened.enter_context(_support["postgres_server"]())
        server.run(TABLE)
        self.uri, self.db = server.uri(), self.opened.enter_context(pelton.connect())

    def teardown(self, columns: str) -> None:
        self.opened.close()

    def track_time_over_bare_fetch(self, columns: str) -> float:
        """Pelton's time includes its connections and look-ups. The driver's connection is open already."""
        query = f"SELECT {columns} FROM postgres_scan(?, 'public', 'sales')"
        with driver.connect(self.uri) as connection, connection.cursor() as cursor:

            def bare() -> None:
                cursor.execute(f"SELECT {columns} FROM sales")
                cursor.fetch_arrow_table()

            (ratio,) = median_ratios(lambda: self.db.sql(query, [self.uri]).to_arrow_table(), [bare], runs=7)
        return ratio
