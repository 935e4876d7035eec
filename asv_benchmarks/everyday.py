"""A working day beside DuckDB: queries of an untidy, nested log of parcels, small calls and whole scripts.

The data is synthetic. Each piece of work takes either engine's connection, and its results are compared.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import check_output
from typing import Any

import duckdb

import pelton

from .common import best_ratio

Work = Callable[[Any], object]

ROWS = 3_000_000
_PARCELS = """
    SELECT range AS id, (h % 200000)::INTEGER AS sender,
        TIMESTAMP '2026-01-01' + to_seconds(5 * range + (h % 60)::BIGINT) AS posted,
        ['letter', 'box', 'pallet', 'Box ', NULL][(h // 7 % 5)::BIGINT + 1] AS kind,
        (h // 11 % 90000 / 100)::DECIMAL(9, 2) AS postage,
        if(h % 13 = 0, 'n/a', (h // 13 % 30000 / 1000)::VARCHAR) AS weight,
        if(h % 3 = 0, ' ', '') || 'Customer.' || h % 200000 || '@Shop' || h // 17 % 300 || '.test' AS email,
        (h // 19 % 400) || ' Harbour Road, ' || (1000 + h // 23 % 9000) || ' Town' || h // 29 % 50 AS address,
        json_object('depot', 'd' || h // 31 % 40, 'tries', h // 37 % 4, 'signed', h % 2 = 0)::TEXT
            AS details,
        [(h // 41 % 500)::INTEGER + 7 * n for n in range((h // 43 % 6)::BIGINT)] AS stops,
        {'carrier': 'c' || h // 47 % 12, 'van': (h // 53 % 900)::INTEGER} AS route
    FROM (SELECT range, range * 1103515245 % 2147483647 AS h FROM range(ROWS))
""".replace("ROWS", str(ROWS))
_QUERIES = {
    "Clean and group text": """SELECT lower(trim(kind)), count(DISTINCT lower(trim(email)))
        FROM parcels GROUP BY 1""",
    "Parse untidy numbers": "SELECT count(*), max(try_cast(weight AS DOUBLE)) FROM parcels",
    "Regular expression": r"SELECT regexp_extract(address, ', (\d+) ', 1), count(*) FROM parcels GROUP BY 1",
    "JSON fields": "SELECT details->>'depot', sum((details->>'tries')::INTEGER) FROM parcels GROUP BY 1",
    "Unnest a list": "SELECT stop, count(*) FROM parcels, unnest(stops) AS t(stop) GROUP BY 1",
    "Group by a struct's field": "SELECT route.carrier, sum(postage) FROM parcels GROUP BY 1",
    "Weekly medians": "SELECT date_trunc('week', posted), median(postage::DOUBLE) FROM parcels GROUP BY 1",
    "Latest row of each key": """SELECT sum(id) FROM (
        FROM parcels QUALIFY row_number() OVER (PARTITION BY sender ORDER BY posted DESC, id) = 1)""",
    "Gaps between rows": """SELECT max(gap) FROM (
        SELECT posted - lag(posted) OVER (PARTITION BY sender ORDER BY id) AS gap FROM parcels)""",
}


def parcels() -> Path:
    root = Path(os.environ.get("PELTON_DATA", Path.home() / ".cache" / "pelton-data"))
    if not (path := root / "parcels.parquet").exists():
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as staging:
            duckdb.sql(_PARCELS).write_parquet(f"{staging}/made")
            os.replace(f"{staging}/made", path)
    return path


def connected(engine: Any, **settings: object) -> Any:
    db = engine.connect(**settings)
    db.sql(f"CREATE VIEW parcels AS FROM '{parcels()}'")
    db.sql("CREATE TABLE kept AS SELECT id, sender, kind, postage FROM parcels")
    db.register(
        "frame", db.sql("SELECT id, sender, kind, postage::DOUBLE AS postage FROM kept LIMIT 1000").df()
    )
    return db


def _fresh(db: Any, sql: str) -> Any:
    """Bind a text that is new to the engine, so that it plans."""
    return db.sql(f"-- {time.perf_counter()}\n{sql}")


def _query(sql: str, db: Any) -> object:
    return _fresh(db, f"FROM ({sql}) ORDER BY ALL").fetchall()


def _written(extension: str, db: Any) -> object:
    with tempfile.TemporaryDirectory() as folder:
        rows = "SELECT id, posted, kind, email, stops, route FROM parcels LIMIT 1000000"
        return db.execute(f"COPY ({rows}) TO '{folder}/parcels.{extension}'").fetchall()


def _created(db: Any) -> object:
    return db.execute(
        "CREATE OR REPLACE TABLE copied AS SELECT id, posted, kind, email FROM parcels"
    ).fetchall()


def _of_a_frame(db: Any) -> object:
    return [_query(f"SELECT kind, max(postage) FROM frame WHERE id > {n} GROUP BY 1", db) for n in range(30)]


def _script(db: Any) -> object:
    engine = "pelton" if isinstance(db, pelton.Connection) else "duckdb"
    sql = f"SELECT kind, count(*) FROM '{parcels()}' WHERE id < 10000 GROUP BY 1 ORDER BY 1"
    return check_output([sys.executable, "-c", f"import {engine}; print({engine}.sql({sql!r}).fetchall())"])


_COUNTING = (
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 1000) SELECT sum(n) FROM r"
)
WORK: dict[str, Work] = {
    **{name: partial(_query, sql) for name, sql in _QUERIES.items()},
    "Fetch tuples": lambda db: db.sql(
        "SELECT id, posted, kind, postage FROM parcels LIMIT 300000"
    ).fetchall()[-1],
    "Fetch a frame": lambda db: db.sql("SELECT id, posted, kind, email FROM parcels").df().shape,
    "Write Parquet": partial(_written, "parquet"),
    "Write JSON Lines": partial(_written, "jsonl"),
    "Create a table": _created,
    "Look up one row": lambda db: [
        db.execute("FROM kept WHERE id = ?", [n**3]).fetchall() for n in range(100)
    ],
    "Group 1,000 rows of a frame": _of_a_frame,
    "A whole short script": _script,
    "1,000 rounds of recursion": partial(_query, _COUNTING),
}


def share_of_duckdb_time(work: Work, ours: Any, theirs: Any) -> float:
    if work(ours) != work(theirs):
        raise AssertionError("The engines' results differ")
    return best_ratio(partial(work, ours), partial(work, theirs), runs=5)


def compile_fused_kernels() -> None:
    with connected(pelton, fusion="always") as db:
        for work in WORK.values():
            work(db)


def shares() -> dict[str, float]:
    compile_fused_kernels()
    with connected(pelton) as ours, connected(duckdb) as theirs:
        return {name: share_of_duckdb_time(work, ours, theirs) for name, work in WORK.items()}


class WorkingDay:
    params, param_names, timeout = (list(WORK),), ("work",), 600

    def setup_cache(self) -> None:
        compile_fused_kernels()

    def track_share_of_duckdb_time(self, work: str) -> float:
        with connected(pelton) as ours, connected(duckdb) as theirs:
            return share_of_duckdb_time(WORK[work], ours, theirs)

    track_share_of_duckdb_time.unit = "ratio"
