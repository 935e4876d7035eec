"""Daily files of trips, and what a test asks of a materialized view over them."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from oracle import assert_same_table

ROWS = 40
TRIPS = "'trips/*.parquet'"
TOTALS = f"SELECT city, count(*) AS trips, sum(fare) AS fares FROM {TRIPS} GROUP BY city"


def trips(seed):
    chance = random.Random(seed)
    return pa.table(
        {
            "city": pa.array([chance.choice([0, 1, 2, 3, None]) for _ in range(ROWS)], pa.int64()),
            "rider": [f"rider {chance.randrange(90)}" for _ in range(ROWS)],
            "fare": [chance.randrange(1000) for _ in range(ROWS)],
        }
    )


def write_day(day, seed=None, folder="trips"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    pq.write_table(trips(day if seed is None else seed), f"{folder}/{day:04}.parquet")


def scanned(db, query, view="v"):
    """Check that the view gives the plain query's answer, and return how many rows it has read for that."""
    result = db.sql(f"FROM {view}")
    assert_same_table(result.to_arrow_table(), db.sql(query).to_arrow_table(), context=query)
    return result.stats.rows_scanned


def refreshed(db, query, view="v"):
    db.sql(f"REFRESH MATERIALIZED VIEW {view}")
    return scanned(db, query, view)


def use_of(db, view="v"):
    return json.loads(db.sql(f"FROM {view}").explain(format="json"))["materialized_views"][-1]
