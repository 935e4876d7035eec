"""Aggregates give DuckDB's values and types, however their input is split and merged."""

import random
import statistics

import pyarrow as pa
import pytest
from differential import DUCKDB, answer, raw_values, table_of

from pelton.planner.errors import DataError, ProgrammingError

GROUPS = ("INTEGER", [1, 2])
INTERVALS = ("INTERVAL", ["1 month", "-3 days", "25 hours", "2 years 5 us", "-7 months 11 days"])


def assert_aggregates_agree(db, calls, column):
    """Over all rows and none, and by group, where one group has only NULLs."""
    table, source = table_of(g=GROUPS, x=column)
    source = f"(SELECT g, CASE WHEN g > 0 THEN x END AS x FROM {source})"
    outputs = ", ".join(f"{call}, typeof({call})" for call in calls)
    for ending in ("", "WHERE g > 5", "GROUP BY g ORDER BY g"):
        query = f"SELECT {outputs} FROM {source} {ending}"
        ours, theirs = answer(db, table, query), answer(DUCKDB, table, query)
        assert list(map(raw_values, ours.columns)) == list(map(raw_values, theirs.columns)), query


@pytest.mark.parametrize(
    "column",
    [
        "BIGINT",
        "DOUBLE",
        "VARCHAR",
        "INTERVAL",
        *[
            pytest.param(type, marks=pytest.mark.slow)
            for type in (
                "BOOLEAN",
                "UTINYINT",
                "UBIGINT",
                "HUGEINT",
                "FLOAT",
                "DECIMAL(38,2)",
                "DATE",
                "BLOB",
            )
        ],
    ],
)
def test_least_and_greatest(plain_db, column):
    assert_aggregates_agree(plain_db, ["min(x)", "max(x)", "count(x)"], column)


@pytest.mark.parametrize(
    "column",
    [
        ("BIGINT", [2**63 - 1, 2**63 - 2, -5]),
        ("DECIMAL(15,2)", ["0.01", "-7.25", "9999999999999.99"]),
        ("DECIMAL(38,20)", ["0.00000000000000000001", "123456789012345.678"]),
        ("DOUBLE", [0.5, -2, 1e10]),
        pytest.param(("UBIGINT", [2**64 - 1, 1]), marks=pytest.mark.slow),
        pytest.param(("TINYINT", [127, 126, -128]), marks=pytest.mark.slow),
        pytest.param(("FLOAT", [0.5, "inf"]), marks=pytest.mark.slow),
    ],
    ids=lambda column: column[0],
)
def test_sum_and_mean(plain_db, column):
    assert_aggregates_agree(plain_db, ["sum(x)", "avg(x)"], column)


def test_booleans(plain_db):
    assert_aggregates_agree(plain_db, ["sum(x)", "bool_and(x)", "bool_or(x)"], "BOOLEAN")


@pytest.mark.parametrize(
    "column",
    [
        INTERVALS,
        ("TIMESTAMP", ["1960-01-01", "1961-02-03 00:00:00.000002", "1969-12-31"]),
        ("TIMESTAMP", ["2020-01-01", "2021-02-03 00:00:00.000002", "1999-12-31"]),
    ],
)
def test_mean_of_times(plain_db, column):
    assert_aggregates_agree(plain_db, ["avg(x)"], column)


def test_distinct_and_filter_reach_every_part_of_a_mean(plain_db):
    calls = ["avg(DISTINCT x)", "avg(x) FILTER (x > 1)", "stddev_pop(DISTINCT x)"]
    assert_aggregates_agree(plain_db, calls, ("INTEGER", [1, 1, 5]))


def test_variance_of_one_value(plain_db):
    query = "SELECT var_samp(x), stddev(x), var_pop(x), stddev_pop(x) FROM (VALUES (7), (NULL)) t(x)"
    assert plain_db.sql(query).fetchall() == [(None, None, 0.0, 0.0)]


def test_states_merge_across_batches_and_workers(db):
    chance = random.Random(3)
    numbers = [10**12 + chance.randrange(1000) for _ in range(300_000)]
    groups = [chance.randrange(3) for _ in numbers]
    table = pa.table({"g": groups, "x": numbers, "s": [f"a long enough text {n}" for n in numbers]})
    db.register("t", pa.Table.from_batches(table.to_batches(max_chunksize=17_000)))
    query = "SELECT g, sum(x), avg(x), min(s), max(s), any_value(s), var_samp(x) FROM t GROUP BY g ORDER BY g"
    rows = db.sql(query).fetchall()
    assert [row[0] for row in rows] == [0, 1, 2]
    for group, total, mean, least, greatest, any_text, variance in rows:
        own = [number for number, g in zip(numbers, groups, strict=True) if g == group]
        assert (total, mean) == (sum(own), sum(own) / len(own))
        assert (least, greatest) == (f"a long enough text {min(own)}", f"a long enough text {max(own)}")
        assert int(any_text.split()[-1]) in own
        # A sum of squares would lose every digit to the large mean.
        assert variance == pytest.approx(statistics.variance(own), rel=1e-4)


@pytest.mark.parametrize("largest", [f"{2**127 - 1}::HUGEINT", f"{10**38 - 1}::DECIMAL(38,0)"])
def test_sum_overflow_is_an_error(plain_db, largest):
    with pytest.raises(DataError, match=r"(?i)overflow|out of range"):
        plain_db.sql(f"SELECT sum(x) FROM (VALUES ({largest}), (1)) t(x)").fetchall()


@pytest.mark.parametrize("call", ["sum(INTERVAL 1 DAY)", "avg(true)"])
def test_what_duckdb_lacks_is_refused(plain_db, call):
    with pytest.raises(ProgrammingError, match="No function matches"):
        plain_db.sql(f"SELECT {call}")
