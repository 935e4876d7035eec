"""Windows over enough rows for several splits, stretches and blocks. `agreement/` has the small cases."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from oracle import assert_same_answer

import pelton

ROWS = 150_000


@pytest.fixture(scope="module")
def events():
    draw = np.random.default_rng(5)
    kinds = draw.integers(0, 400, ROWS)
    columns = {
        "id": np.arange(ROWS),
        "kind": kinds,
        "label": pa.array([f"a label that is long {kind % 7}" for kind in kinds], mask=kinds == 3),
        "moment": pa.array(draw.integers(0, 50_000, ROWS), mask=draw.random(ROWS) < 0.02),
        "amount": pa.array(draw.integers(-50, 1000, ROWS), mask=draw.random(ROWS) < 0.1),
    }
    return {"events": pa.table(columns)}


@pytest.fixture(scope="module")
def parallel_db():
    with pelton.connect(workers=3, fusion="never") as db:
        yield db


@pytest.mark.parametrize(
    "call",
    [
        "rank() OVER (PARTITION BY label ORDER BY moment)",
        "lag(label, 3 IGNORE NULLS) OVER (PARTITION BY kind % 5 ORDER BY id DESC)",
        "sum(amount) OVER (ORDER BY moment)",
        """median(amount) OVER (PARTITION BY id % 50 = 0 ORDER BY id ROWS 100 PRECEDING),
        lag(label, 7) OVER (PARTITION BY id % 50 = 0 ORDER BY id),
        row_number() OVER (PARTITION BY id % 50 = 0 ORDER BY id ROWS 1 PRECEDING)""",
        "lead(label, 900, kind::VARCHAR) OVER (ORDER BY moment, id), ntile(7) OVER (ORDER BY moment, id)",
        "row_number() OVER (), avg(amount) OVER (), lag(id) OVER ()",
        "sum(amount) OVER (ORDER BY id ROWS BETWEEN 70000 PRECEDING AND kind FOLLOWING)",
        "max(label) OVER (PARTITION BY kind % 2 ORDER BY moment RANGE 9 PRECEDING EXCLUDE GROUP)",
        "median(amount) OVER (PARTITION BY label ORDER BY id ROWS 300 PRECEDING)",
        "count(DISTINCT amount) OVER (PARTITION BY kind % 3 ORDER BY moment GROUPS 20 PRECEDING)",
        "sum(DISTINCT amount) OVER (ORDER BY id ROWS BETWEEN 4000 PRECEDING AND 2 PRECEDING)",
        "sum(DISTINCT amount) FILTER (kind > 9) OVER (PARTITION BY label ORDER BY moment RANGE 70 PRECEDING)",
        "sum(DISTINCT amount) OVER (ORDER BY id ROWS kind % 40 PRECEDING)",
        "length(string_agg(label) OVER (PARTITION BY kind ORDER BY id))",
        "(list(amount) OVER (ORDER BY id ROWS 20 PRECEDING))[3]",
    ],
)
def test_many_rows_agree(parallel_db, events, call):
    assert_same_answer(parallel_db, f"SELECT id, {call} FROM events ORDER BY id", events, ordered=True)


@pytest.mark.parametrize(
    "keys", ["nullif(id % 1009, 3)", "label, id % 9", "(id % 3 - 1) * 0.0::DOUBLE, kind", "id // 250000"]
)
def test_partitions_in_buckets_agree(parallel_db, events, keys):
    sql = f"""
        SELECT id, row_number() OVER w, lag(label) OVER w, sum(amount) OVER w
        FROM (SELECT events.* REPLACE (id * 4 + range AS id) FROM events, range(4))
        WINDOW w AS (PARTITION BY {keys} ORDER BY moment, id) ORDER BY id
    """
    assert_same_answer(parallel_db, sql, events, ordered=True)


@pytest.mark.parametrize(
    "window",
    [
        "PARTITION BY week < 2 ORDER BY week ROWS 20 PRECEDING EXCLUDE GROUP",
        "ORDER BY week ROWS BETWEEN 20 PRECEDING AND 9 FOLLOWING EXCLUDE TIES",
    ],
)
def test_rows_among_peers_agree(parallel_db, events, window):
    # DuckDB's order of peers varies from run to run, so here they are alike in every column.
    sql = f"""
        SELECT week, count(amount) OVER w, sum(amount) OVER w
        FROM (SELECT id // 7 AS week, nullif(week * week % 11, 3) AS amount FROM events)
        WINDOW w AS ({window}) ORDER BY ALL
    """
    assert_same_answer(parallel_db, sql, events, ordered=True)


@pytest.mark.parametrize(
    "ranking", ["row_number() OVER ({}, id)", "rank() OVER ({})", "dense_rank() OVER ({})"]
)
def test_the_first_few_of_each_group_are_found_without_sorting_the_rest(parallel_db, events, ranking):
    query = f"FROM events QUALIFY {ranking.format('PARTITION BY kind ORDER BY moment DESC')} <= 3"
    assert_same_answer(parallel_db, query, events)
    lines = parallel_db.sql(query).explain(analyze=True).splitlines()
    (kept,) = [line for line in lines if "TopN 3 by moment DESC within kind" in line]
    assert int(kept.rpartition("[")[2].split()[0].replace(",", "")) < ROWS / 20


@pytest.mark.parametrize("partition", ["PARTITION BY label", ""])
def test_rows_are_shared_among_the_workers(parallel_db, events, partition):
    parallel_db.register("events", events["events"])
    text = parallel_db.sql(f"SELECT rank() OVER ({partition} ORDER BY id) FROM events").explain(True)
    assert "3 tasks" in text.splitlines()[text.splitlines().index("Stage 2") + 1]


def test_columns_that_a_worker_makes_are_not_taken_for_those_of_a_first_query():
    script = """if True:
        import pelton
        with pelton.connect(workers=2, executor="processes") as db:
            rows = "(VALUES (1, 10, 100), (2, 20, 200), (3, 30, 300)) t(a, b, c)"
            print(db.sql(f"SELECT lag(a, 1, b + c) OVER (ORDER BY a), a, b FROM {rows}").fetchall())
    """
    run = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)
    assert run.stdout.strip() == "[(110, 1, 10), (1, 2, 20), (2, 3, 30)]"


@pytest.mark.parametrize(
    "join",
    [
        "JOIN few b ON a.moment BETWEEN b.moment AND b.moment + b.kind % 3",
        "FULL JOIN few b ON a.moment < b.moment + 2 AND b.moment < a.moment + 2 AND a.label = b.label",
        "ASOF LEFT JOIN few b ON a.label = b.label AND a.id > b.id",
        "ASOF JOIN few b ON a.id <= b.id",
        "ASOF JOIN few b ON a.kind % 2 = b.kind % 2 AND 'a long prefix ' || a.id < 'a long prefix ' || b.id",
        "JOIN few b ON a.moment > b.moment AND a.moment < b.moment + 3 AND b.amount > a.amount",
    ],
)
def test_range_joins_agree(parallel_db, events, join):
    query = (
        f"WITH few AS (FROM events WHERE id % 9 = 0) SELECT count(*), sum(a.id * b.id) FROM events a {join}"
    )
    assert_same_answer(parallel_db, query, events)


def test_a_bound_that_fails_only_where_no_pair_reaches_it_is_no_error(plain_db):
    query = """SELECT count(*) FROM range(200) a(i) JOIN
        (SELECT j % 2 AS k, if(j % 2 = 0, j::VARCHAR, 'no number') AS text FROM range(100) t(j)) b
        ON i + k <> i + 1 AND i < text::INTEGER"""
    assert plain_db.sql(query).fetchall() == [(sum(range(0, 100, 2)),)]


@pytest.mark.parametrize("is_compiled", [True, False])
def test_python_functions_and_aggregates_run_in_windows(plain_db, is_compiled):
    @plain_db.function(compile=is_compiled)
    def twice(number: int) -> int:
        return 2 * number

    @plain_db.aggregate(compile=is_compiled)
    class squares:
        total: int

        def update(self, number: int) -> None:
            self.total += number * number

        def merge(self, other: "squares") -> None:
            self.total += other.total

        def finalize(self) -> int:
            return self.total

    window = "PARTITION BY twice(i % 2) ORDER BY twice(i) ROWS 2 PRECEDING"
    calls = "squares(twice(i)) OVER w, lag(twice(i)) OVER w"
    query = f"SELECT {calls} FROM range(9) t(i) WINDOW w AS ({window}) ORDER BY i"
    assert plain_db.sql(query).fetchall() == [
        (sum(4 * j * j for j in range(i, max(i - 5, -1), -2)), 2 * i - 4 if i > 1 else None) for i in range(9)
    ]


@pytest.mark.parametrize("comparison", [">=", ">", "<=", "<"])
def test_as_of_joins_search_among_tied_and_null_times(parallel_db, events, comparison):
    """Comparing the pairs that tie would take minutes, as it does for DuckDB, which so gets them counted."""
    rows = "SELECT kind % 2 AS k, nullif(moment // 10000, 2) AS step FROM events, range(3)"
    counted = f"SELECT k, step, count(*) AS n FROM ({rows}) GROUP BY ALL"
    on = f"t b ON a.k = b.k AND a.step {comparison} b.step"
    for kind, outputs in (("LEFT", "a.step, b.step"), ("SEMI", "a.step"), ("ANTI", "a.step")):
        query = f"WITH t AS ({{}}) SELECT {outputs}, {{}} FROM t a ASOF {kind} JOIN {on} GROUP BY ALL"
        weighted = query.format(counted, "sum(a.n)::BIGINT")
        assert_same_answer(parallel_db, query.format(rows, "count(*)"), events, rivals_sql=weighted)


STREAMED = """row_number() OVER (), rank() OVER (), lag(label, 2) OVER (), lead(amount, 9000, 0) OVER (),
    first_value(label) OVER (), sum(amount) OVER (ROWS UNBOUNDED PRECEDING),
    max(label) OVER (ROWS UNBOUNDED PRECEDING), max(amount) OVER (ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING)"""


@pytest.mark.parametrize("condition", ["true", "id % 1000 = 0", "id < 0"])
def test_windows_with_no_keys_agree_across_chunks(parallel_db, events, condition):
    source = " UNION ALL ".join([f"(FROM events WHERE {condition})"] * 3)
    assert_same_answer(parallel_db, f"SELECT id, {STREAMED} FROM ({source})", events, ordered=True)


def test_a_limit_stops_a_window_with_no_keys(parallel_db):
    source = "(SELECT range AS amount, range::VARCHAR AS label FROM range(1_000_000_000_000))"
    rows = parallel_db.sql(f"SELECT {STREAMED} FROM {source} LIMIT 1 OFFSET 3").fetchall()
    assert rows == [(4, 1, "1", 9003, "0", 6, "3", 4)]


def test_a_window_with_no_keys_holds_few_rows():
    with pelton.connect(workers=1, memory_limit="100MB") as db:
        result = db.sql(
            "SELECT max(n - range) FROM (SELECT range, row_number() OVER () AS n FROM range(40000000))"
        )
        assert result.fetchall() == [(1,)]
        assert not result.stats.spilled_bytes
