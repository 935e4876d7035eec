"""A partial result and a stored database that one system has written open on the others.

Each run writes its own system's into the folder $PELTON_EXCHANGE, and then checks all that are there.
"""

import os
import shutil
import sysconfig
from pathlib import Path

import duckdb
import pytest

import pelton

pytestmark = pytest.mark.slow

ROWS = """
    SELECT range AS id, ['Zürich', 'zürich', 'a:b.', NULL][range % 4 + 1] AS city, range % 97 AS rider,
        (range * 7 % 1000 / 100)::DECIMAL(20, 2) AS fare, DATE '1960-01-01' + range::INTEGER AS day,
        range / 8 AS km, [range, NULL] AS stops
    FROM range(5000)
"""
SUMMARY = """
    SELECT city, count(*), count(DISTINCT rider), sum(fare), avg(km), median(km), min(day), max('#' || id)
    FROM {} GROUP BY city ORDER BY city
"""
# DuckDB's estimate is another, so this is compared with what this system finds.
SKETCH = (
    "SELECT approx_count_distinct(id), approx_count_distinct(city || id), bit_xor(hash(id, city)) FROM {}"
)


def write(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with pelton.connect(folder / "shop") as db:
        db.sql(
            f"CREATE TABLE trips AS {ROWS}; DELETE FROM trips WHERE id = 0; INSERT INTO trips {ROWS} LIMIT 1"
        )
        db.sql(f"CREATE MATERIALIZED VIEW summary AS {SUMMARY.format('trips')}")
        db.sql(ROWS).write_delta(folder / "by_city", partition_by=["city"])
        db.sql(ROWS).write_parquet(folder / "trips.parquet")
        for name, query in (("summary", SUMMARY), ("sketch", SKETCH)):
            part = db.sql(query.format(f"'{folder / 'trips.parquet'}'")).partial(label=folder.name)
            part.save(folder / f"{name}.partial")


@pytest.fixture(scope="module")
def systems(tmp_path_factory):
    top = Path(os.environ.get("PELTON_EXCHANGE") or tmp_path_factory.mktemp("exchange"))
    write(top / sysconfig.get_platform())
    found = sorted(path.parent for path in top.glob("*/summary.partial"))
    print("Systems:", *(folder.name for folder in found))
    return found


def summary_of(copies):
    return duckdb.sql(SUMMARY.format(f"(FROM ({ROWS}), range({copies}))")).fetchall()


def test_partial_results_open_and_merge(systems, plain_db):
    sketch = plain_db.sql(SKETCH.format(f"({ROWS})")).fetchall()
    for folder in systems:
        assert plain_db.finalize(folder / "summary.partial").fetchall() == summary_of(1), folder.name
        assert plain_db.finalize(folder / "sketch.partial").fetchall() == sketch, folder.name
    merged = plain_db.merge([folder / "summary.partial" for folder in systems])
    assert plain_db.finalize(merged).fetchall() == summary_of(len(systems))
    sketches = plain_db.finalize([folder / "sketch.partial" for folder in systems])
    assert sketches.fetchone()[:2] == sketch[0][:2]


def test_stored_tables_open_and_take_changes(systems, tmp_path):
    rows = duckdb.sql(ROWS).fetchall()
    for folder in systems:
        with pelton.connect(shutil.copytree(folder / "shop", tmp_path / folder.name / "shop")) as db:
            for table in ("trips", f"'{folder / 'by_city'}'"):
                assert db.sql(f"FROM {table} ORDER BY id").fetchall() == rows, folder.name
            assert db.sql("FROM summary").fetchall() == summary_of(1), folder.name
            db.sql(f"INSERT INTO trips {ROWS}; UPDATE trips SET km = km; REFRESH MATERIALIZED VIEW summary")
            assert db.sql("FROM summary").fetchall() == summary_of(2), folder.name
