import gc
import itertools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton

ENDLESS = "range(1000000000000000) t(i)"
# Ends only if it is never started.
BOTTOMLESS = f"SELECT max(i) FROM {ENDLESS}"

pytestmark = pytest.mark.timeout(180)


def column(result):
    return [row[0] for row in result.fetchall()]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"FROM {ENDLESS} WHERE i % 7 = 3 LIMIT 5", [3, 10, 17, 24, 31]),
        (f"SELECT sum(i) FROM (FROM {ENDLESS} WHERE i % 7 = 3 LIMIT 2 OFFSET 100000)", [1_400_013]),
        (f"FROM {ENDLESS} WHERE i IN (5, 500000, 1000000) LIMIT 3", [5, 500_000, 1_000_000]),
        (f"FROM range(2) UNION ALL FROM {ENDLESS} UNION ALL FROM {ENDLESS} LIMIT 3 OFFSET 1", [1, 0, 1]),
        (f"FROM range(3) UNION ALL {BOTTOMLESS} LIMIT 3", [0, 1, 2]),
        (
            f"FROM (FROM range(300000) UNION ALL {BOTTOMLESS} LIMIT {10**9}) WHERE range > 299998 LIMIT 1",
            [299_999],
        ),
        (f"FROM (FROM {ENDLESS} LIMIT {10**14}) WHERE i % 400000 = 1 LIMIT 3", [1, 400_001, 800_001]),
        (
            f"FROM (FROM (FROM {ENDLESS} WHERE i IN (1, 200000, 400000, 600000) LIMIT 99) "
            "WHERE i > 0 LIMIT 99) WHERE i > 1 LIMIT 3",
            [200_000, 400_000, 600_000],
        ),
        (f"SELECT i FROM {ENDLESS} JOIN range(9) ON i = 100000 * range LIMIT 3", [0, 100_000, 200_000]),
        (f"SELECT i FROM {ENDLESS} WHERE i % 10 IN (FROM range(2)) LIMIT 3", [0, 1, 10]),
        (f"SELECT i FROM {ENDLESS} WHERE i NOT IN (FROM range(5)) LIMIT 2", [5, 6]),
        (f"SELECT (SELECT i FROM {ENDLESS} WHERE i > 200000 LIMIT 1)", [200_001]),
        (f"SELECT EXISTS (FROM {ENDLESS} WHERE i = 200000)", [True]),
        (
            f"WITH c AS (FROM {ENDLESS} WHERE i % 3 = 0) "
            "(FROM c LIMIT 2) UNION ALL (FROM c LIMIT 1 OFFSET 300000) UNION ALL (FROM c LIMIT 1)",
            [0, 3, 900_000, 0],
        ),
    ],
)
def test_limit_stops_endless_work(db, sql, expected):
    result = db.sql(sql)
    assert column(result) == expected
    assert result.stats.stopped_early


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        (f"SELECT DISTINCT i FROM {ENDLESS}", 300_000),
        (f"SELECT DISTINCT i // 200000 FROM {ENDLESS}", 6),
        (f"SELECT DISTINCT least(i // 200000, 4) FROM {ENDLESS}", 5),
        (f"SELECT 'a long enough text ' || i % 150000 FROM {ENDLESS} GROUP BY 1", 150_000),
        (f"SELECT i % 3 FROM range(500000) t(i) UNION SELECT i // 100000 FROM {ENDLESS}", 9),
        (
            f"SELECT k FROM (SELECT DISTINCT i // 9 AS k FROM {ENDLESS}) JOIN range(20) ON k = range * 9000",
            20,
        ),
    ],
)
def test_distinct_rows_count_only_once_they_are_merged(db, rows, count):
    result = db.sql(f"{rows} LIMIT {count}")
    values = column(result)
    assert len(set(values)) == len(values) == count
    assert result.stats.stopped_early


@pytest.mark.in_turn
def test_distinct_that_falls_short_of_its_limit_is_whole(db):
    assert_same_answer(db, "SELECT DISTINCT nullif(i * 7 % 200003, 5) FROM range(900000) t(i) LIMIT 300000")


@pytest.mark.parametrize("kind", ["FULL", "RIGHT"])
def test_join_gives_no_unmatched_build_rows_after_a_stop(db, kind):
    sql = (
        f"SELECT i, j FROM {ENDLESS} {kind} JOIN range(0, 2000000, 100000) u(j) ON i = j WHERE j IS NOT NULL"
    )
    rows = db.sql(f"{sql} LIMIT 5").fetchall()
    assert rows == [(n, n) for n in range(0, 500_000, 100_000)]


def test_join_gives_its_unmatched_build_rows_when_the_limit_needs_them(db):
    assert_same_answer(db, "FROM range(300000) t(i) FULL JOIN range(-3, 3) u(j) ON i = j LIMIT 300003")


def test_shared_subplan_runs_on_for_a_reader_that_needs_it_all(db):
    result = db.sql("WITH c AS (FROM range(900000)) (FROM c LIMIT 1) UNION ALL SELECT count(*) FROM c")
    assert column(result) == [0, 900_000]
    assert result.stats.rows_scanned == 900_000
    assert not result.stats.stopped_early


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("FROM t ORDER BY -i", "a sort needs every row"),
        ("FROM (FROM t ORDER BY -i LIMIT 500000) WHERE i > 3", "a sort needs every row"),
        ("SELECT i % 9, count(*) FROM t GROUP BY 1", "an aggregate needs every row"),
    ],
)
def test_what_needs_every_row_gets_it(db, rest, reason):
    result = db.sql(f"WITH t AS (FROM range(900000) t(i)) {rest} LIMIT 2")
    assert len(result.fetchall()) == 2
    assert (result.stats.rows_scanned, result.stats.stopped_early) == (900_000, False)
    assert f"Can't stop early: {reason}" in result.explain()
    assert "Can stop early" not in result.explain()


def test_explain_names_the_producers_and_the_cancelled_splits(plain_db):
    result = plain_db.sql(
        "FROM range(1310720) UNION ALL FROM range(5) UNION ALL SELECT max(range) FROM range(9) LIMIT 1"
    )
    assert (
        "Can stop early: pipelines 1.1, 2.1, but not the rest: an aggregate needs every row"
        in result.explain()
    )
    analyzed = result.explain(analyze=True)
    assert "stopped early, 9 splits cancelled" in analyzed
    assert "Pipeline 2.1  [not run]" in analyzed
    assert result.stats.splits_cancelled == 9


def test_explain_admits_that_a_semi_join_of_its_hashed_rows_runs_whole(plain_db):
    result = plain_db.sql("FROM range(9) WHERE range IN (FROM range(900000)) LIMIT 3")
    assert "Can't stop early: a join that gives only its hashed rows" in result.explain()


def test_switched_off_it_reads_everything(db):
    db.sql("SET limit_early_stop = false")
    result = db.sql("FROM range(900000) WHERE range % 2 = 1 LIMIT 2 OFFSET 1")
    assert column(result) == [3, 5]
    assert (result.stats.rows_scanned, result.stats.stopped_early) == (900_000, False)
    assert "Can't stop early: limit_early_stop is off" in result.explain()


def test_safety_factor_delays_the_stop_and_nothing_else(db):
    db.sql("SET limit_safety_factor = 100000")
    result = db.sql(f"FROM {ENDLESS} LIMIT 3 OFFSET 2")
    assert column(result) == [2, 3, 4]
    assert result.stats.rows_scanned >= 500_000
    assert column(db.sql(f"FROM {ENDLESS} WHERE (i + 125)::TINYINT > 0 LIMIT 3")) == [0, 1, 2]
    db.sql("SET limit_safety_factor = 1e300")
    assert column(db.sql(f"FROM range(4) LIMIT {2**62} OFFSET 1")) == [1, 2, 3]


@pytest.mark.parametrize("count", ["0", "?"])
def test_limit_0_reads_nothing(db, count):
    result = db.sql(f"FROM {ENDLESS} JOIN ({BOTTOMLESS}) u(j) ON i = j LIMIT {count}", [0] * (count == "?"))
    assert result.fetchall() == []
    assert result.stats.rows_scanned == 0


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize(
    "shape",
    [
        "{rows}",
        "FROM ({rows} LIMIT 1000000000) WHERE i >= 0",
        "SELECT DISTINCT i FROM ({rows})",
        "WITH c AS ({rows}) FROM c UNION ALL FROM c",
    ],
)
@pytest.mark.parametrize("bad", [3, 140_000])
def test_error_counts_only_before_the_cut(db, in_order, shape, bad):
    db.sql(f"SET preserve_order = {in_order}")
    rows = shape.format(
        rows=f"FROM {ENDLESS} WHERE (CASE WHEN i < {bad} THEN 1 ELSE i * 999 END)::TINYINT > 0"
    )
    result = db.sql(f"{rows} LIMIT {bad}")
    assert sorted(column(result)) == list(range(bad))
    assert result.stats.stopped_early
    with pytest.raises(pelton.DataError, match=str(bad * 999)):
        db.sql(f"{rows} LIMIT {bad + 1}").fetchall()


def test_slow_first_split_still_comes_first(db, tmp_path):
    with pq.ParquetWriter(tmp_path / "t.parquet", pa.schema({"i": pa.int64()})) as writer:
        writer.write_table(pa.table({"i": range(1_000_000)}))
        writer.write_table(pa.table({"i": [-1] * 600}), row_group_size=1)
    result = db.sql(
        "FROM read_parquet(?) WHERE i::VARCHAR IN ('999999', '-1') LIMIT 2", [str(tmp_path / "t.parquet")]
    )
    assert column(result) == [999_999, -1]


def test_endless_stream_is_left_unread(db):
    schema = pa.schema({"i": pa.int64()})
    batches = (pa.record_batch([[n, n]], schema) for n in itertools.count())
    db.register("s", pa.RecordBatchReader.from_batches(schema, batches))
    assert len(set(column(db.sql("SELECT DISTINCT i FROM s LIMIT 20")))) == 20


def test_stream_that_fails_past_the_cut(db):
    schema = pa.schema({"i": pa.int64()})

    def batches():
        yield from (pa.record_batch([range(start, start + 10)], schema) for start in (0, 10, 20))
        raise ValueError("the line dropped")

    db.register("s", pa.RecordBatchReader.from_batches(schema, batches()))
    assert column(db.sql("FROM s LIMIT 30")) == list(range(30))
    db.register("s", pa.RecordBatchReader.from_batches(schema, batches()))
    with pytest.raises(pelton.DataError, match="the line dropped"):
        db.sql("FROM s LIMIT 31").fetchall()


def test_frame_is_read_only_as_far_as_it_is_needed(db):
    db.register("t", pa.table({"i": np.arange(4_000_000)}))
    assert column(db.sql("FROM t WHERE i % 100000 = 1 LIMIT 4")) == [1, 100_001, 200_001, 300_001]
    result = db.sql("FROM t LIMIT 3")
    assert column(result) == [0, 1, 2]
    assert result.stats.rows_scanned < 200_000
    assert len(db.sql("FROM t WHERE i % 100000 = 1 LIMIT 99").fetchall()) == 40


def test_error_that_one_reader_discards_still_reaches_the_next(db):
    db.sql("SET limit_safety_factor = 2")
    with pytest.raises(pelton.DataError, match="out of range"):
        db.sql("""
            WITH c AS MATERIALIZED (SELECT (range * 99)::TINYINT AS v FROM range(10))
            (FROM range(5) UNION ALL FROM c LIMIT 5) UNION ALL SELECT max(v) FROM c
        """).fetchall()


@pytest.mark.parametrize("rows", [3000, 100_000, 300_000])
def test_rows_reach_the_limit_before_a_needless_stage_starts(db, rows):
    inner = f"FROM (FROM range({rows}) UNION {BOTTOMLESS}) WHERE range % 2 = 0"
    assert column(db.sql(f"SELECT count(*) FROM (SELECT DISTINCT * FROM ({inner}) LIMIT {rows // 2})")) == [
        rows // 2
    ]


def test_paused_and_shared_stages_hold_little_memory():
    tables = ", ".join(f"c{n} AS MATERIALIZED (FROM range(5000) WHERE range > {n})" for n in range(30))
    reads = " UNION ALL ".join([f"(FROM c{n} LIMIT 1)" for n in range(30)] * 2)
    far = f"WITH c AS (FROM {ENDLESS}) (FROM c LIMIT 1) UNION ALL (FROM c WHERE i = 50000000 LIMIT 1)"
    with pelton.connect(workers=1, memory_limit="200MB") as db:
        assert column(db.sql(f"WITH {tables} {reads}")) == [*range(1, 31)] * 2
        assert column(db.sql(far)) == [0, 50_000_000]


def test_show_fetchone_and_a_dropped_reader_stop_too(db, capsys):
    result = db.sql(f"SELECT DISTINCT i // 1000 FROM {ENDLESS}")
    assert result.fetchone() is not None
    assert result.stats.stopped_early
    result.show(max_rows=3)
    assert "int64" in capsys.readouterr().out
    result = db.sql(f"SELECT (i + 1)::VARCHAR FROM {ENDLESS} LIMIT 100000000000000")
    reader = result.to_arrow_reader()
    assert reader.read_next_batch().column(0)[0].as_py() == "1"
    del reader
    gc.collect()
    assert result.stats.stopped_early


def test_stopped_queries_give_all_their_memory_back():
    with pelton.connect(workers=3, executor="processes", memory_limit="400MB") as db:
        for _ in range(10):
            db.sql(
                f"WITH c AS (SELECT DISTINCT i FROM {ENDLESS}) (FROM c LIMIT 9) UNION ALL (FROM c LIMIT 9999)"
            ).fetchall()
        pool = db._database._pool
        pool.settle()
        assert pool.arena.free_bytes(400) == 400


def test_long_chains_of_limits(plain_db):
    nested = union = "FROM range(100) t(i)"
    for level in range(60):
        nested = f"FROM ({nested} LIMIT {99 - level}) WHERE i >= 0"
        union = f"SELECT sum(i)::BIGINT AS i FROM (SELECT 1 AS i UNION ALL ({union}) LIMIT 1000)"
    assert column(plain_db.sql(nested)) == list(range(40))
    assert column(plain_db.sql(union)) == [4950 + 60]


def _over(rows):
    counts = st.sampled_from([0, 1, 5, 2048, 2049, 140_000, 10**9])
    return st.one_of(
        st.builds("FROM ({}) WHERE i % {} = 0".format, rows, st.sampled_from([2, 1000, 70_001])),
        st.builds("FROM ({}) LIMIT {} OFFSET {}".format, rows, counts, st.sampled_from([0, 0, 3, 131_072])),
        st.builds("({}) UNION ALL ({})".format, rows, rows),
        st.builds("SELECT i + 1 AS i FROM ({})".format, rows),
        st.builds("WITH c AS MATERIALIZED ({}) (FROM c LIMIT {}) UNION ALL (FROM c)".format, rows, counts),
    )


ORDERED = st.recursive(
    st.sampled_from([0, 9, 400_000]).map("FROM range({}) t(i)".format), _over, max_leaves=4
)


@pytest.mark.parametrize("examples", [20, pytest.param(400, marks=pytest.mark.slow)])
def test_any_nest_of_limits_gives_a_prefix_of_the_whole(db, plain_db, examples):
    plain_db.sql("SET limit_early_stop = false")

    @settings(max_examples=examples, deadline=None, derandomize=True, database=None)
    @given(ORDERED, st.sampled_from([1, 7, 3000, 200_000]), st.integers(1, 5), st.sampled_from([1, 1.5]))
    def check(rows, count, workers, factor):
        db.sql(f"SET workers = {workers}; SET limit_safety_factor = {factor}")
        whole = plain_db.sql(rows).to_arrow_table()
        assert db.sql(f"FROM ({rows}) LIMIT {count}").to_arrow_table().equals(whole.slice(0, count))

    check()
