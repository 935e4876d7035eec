"""Aggregates give DuckDB's values and types, however their input is split and merged."""

import random
import statistics

import pyarrow as pa
import pytest
from differential import DUCKDB, answer, raw_values, table_of
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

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


SCATTERED = "(SELECT range AS n, nullif(range * range % 1009, 4) AS x FROM range(3000))"
SLOW_CALLS = [
    "quantile_cont(x, [-0.3, -1]), quantile_cont((x / 7)::FLOAT, 0.37), median(to_hours(x))",
    "quantile_cont((500 - x)::DECIMAL(9, 2) * 0.13, 0.37), quantile_cont(x::DECIMAL(30, 1), 0.39)",
    "quantile_disc(x, 0.55), quantile_disc(x::VARCHAR, [0, 1]), median(x > 500), median(x % 2)",
    "mad(x), mad(x::DECIMAL(9, 1)), mad(DATE '2020-01-01' + x::INTEGER)",
    "median(TIME '01:00' + to_seconds(x)), quantile_cont(make_timestamp(x * 1234567890123), 0.37)",
    "mode(least(x, 700)), mode(least(-x / 3, -90)), mode([x > 9]), entropy(x % 13), entropy(x::VARCHAR)",
    "skewness(x + 1e6), kurtosis(x), kurtosis_pop(x), sem(x), regr_r2(x, n), regr_intercept(x, n)",
    "arg_min(n, x % 7), arg_max_null(x, n % 7), arg_min_nulls_last(n, x::VARCHAR), first(x), last(x)",
    "min(x, 3), max(x::VARCHAR, 2), arg_max(x, n, 2), bit_xor(x), count_if(x > 9), product(x % 2 + 0.5)",
]


@pytest.mark.parametrize(
    "calls", ["median(x), corr(x, n)", *[pytest.param(calls, marks=pytest.mark.slow) for calls in SLOW_CALLS]]
)
def test_statistics(plain_db, calls):
    for ending in ("GROUP BY n % 7", "WHERE n < 0", "WHERE n = 2", "WHERE n = 3"):
        assert_same_answer(plain_db, f"SELECT {calls} FROM {SCATTERED} {ending}")


@pytest.mark.slow
@pytest.mark.parametrize("x", ["range", "-range", "range % 2", "0", "abs(range - 150000)"])
def test_quantiles_of_orderly_values(db, x):
    assert_same_answer(db, f"SELECT median({x}), mad({x}), quantile({x}, 0.999) FROM range(300000)")


@pytest.mark.slow
def test_order_is_the_sources_across_splits(db):
    numbers = range(600_000)
    db.register("t", pa.Table.from_batches(pa.table({"x": numbers}).to_batches(max_chunksize=50_000)))
    assert db.sql("SELECT last(x), string_agg(x) FROM t").fetchall() == [
        (numbers[-1], ",".join(map(str, numbers)))
    ]
    query = "SELECT first(x), last(x) FROM (FROM t ORDER BY x DESC) GROUP BY x % 10 ORDER BY 2"
    assert db.sql(query).fetchall() == list(zip(numbers[-10:], numbers[:10], strict=True))


@pytest.mark.parametrize(
    "call", ["quantile_cont(1, 1.5)", "quantile(1, NULL::DOUBLE)", "quantile(1, [-1, 1])"]
)
def test_a_quantile_is_checked(plain_db, call):
    with pytest.raises(ProgrammingError, match="quantile"):
        plain_db.sql(f"SELECT {call}")


SPELLINGS = {
    "number": "(v - 20) * 1000003",
    "float": "v / 3 - 4",
    "short": "v::VARCHAR",
    "long": "repeat('x', v % 40) || v",
}


@pytest.mark.parametrize("spelling", SPELLINGS.values(), ids=list(SPELLINGS))
def test_bounded_states_agree_over_many_rows(db, spelling):
    """Ascending keys replace a leader in every row, and several splits make the states merge."""
    rows = "SELECT range AS id, range % 3 AS g, nullif(range * range % 1009 // 3, 7) AS v FROM range(300000)"
    source = f"(SELECT id, g, {spelling} AS x FROM ({rows}))"
    calls = """min(x, 3), max(x, 700), arg_max(x, id, 5), arg_min(id, x || lpad(id::VARCHAR, 9, '0'), 40),
        max(x, 2) FILTER (WHERE id % 50 = 1), histogram(x), round(entropy(x), 9),
        quantile_disc(x, [0.1, 0.5]), quantile_disc(x, 0.99)"""
    assert_same_answer(db, f"SELECT g, {calls} FROM {source} GROUP BY g")


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(st.none() | st.text("ab\0", max_size=30), st.none() | st.integers(-3, 3)), max_size=80
    ),
    st.integers(1, 12),
)
def test_leaders_are_the_start_of_a_stable_sort(plain_db, rows, count):
    columns = {
        "x": pa.array([x for x, _ in rows], pa.string()),
        "k": pa.array([k for _, k in rows], pa.int8()),
    }
    calls = f"arg_max(x, k, {count}), arg_max_nulls_last(x, k, {count}), arg_min(k, x, {count}), mode(x)"
    (got,) = plain_db.register("t", pa.table(columns)).sql(f"SELECT {calls} FROM t").fetchall()
    whole = [row for row in rows if None not in row]
    assert got == (
        [x for x, _ in sorted(whole, key=lambda row: -row[1])][:count] or None,
        [x for x, _ in sorted(rows, key=lambda row: 9 if row[1] is None else -row[1])][:count] or None,
        [k for _, k in sorted(whole, key=lambda row: row[0])][:count] or None,
        statistics.mode([x for x, _ in rows if x is not None] or [None]),
    )


def test_states_over_a_dictionary_count_each_row(db):
    codes = pa.array([None if row % 11 == 0 else row * row % 5 for row in range(5000)], pa.int32())
    words = pa.DictionaryArray.from_arrays(
        codes, ["a", "b", "unused", "a long word, and unused", "the longest word"]
    )
    table = pa.table({"g": [row % 4 for row in range(5000)], "w": words})
    calls = "histogram(w), round(entropy(w), 9), max(w), min(w || 'x'), max(length(w)) FILTER (WHERE w < 'c')"
    for query in (f"SELECT {calls} FROM t", f"SELECT g, {calls} FROM t GROUP BY g"):
        assert_same_answer(db, query, {"t": table})


@pytest.mark.parametrize(
    ("calls", "most_bytes"),
    [
        ("max(v, 3), arg_min(repeat('x', 50) || v, -range, 3)", 2000),
        ("histogram(v), mode(v), entropy(v)", 2000),
        ("median(v), quantile_cont(v, [0.1, 0.9]), quantile_cont(v, 0.3)", 8 * 50_000 + 100),
    ],
)
def test_a_state_grows_only_with_its_job(plain_db, calls, most_bytes):
    partial = plain_db.sql(f"SELECT {calls} FROM (SELECT range, range % 9 AS v FROM range(50000))").partial()
    assert partial.to_arrow_table().nbytes <= most_bytes
