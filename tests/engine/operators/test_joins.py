"""Joins over enough rows for several batches, both index layouts, and either side hashed."""

import numpy as np
import pyarrow as pa
import pytest
from oracle import assert_same_answer

import pelton


def side(rows, seed):
    rng = np.random.default_rng(seed)
    key = rng.integers(0, 60_000, rows)

    def sometimes_null(values):
        return pa.array(values, mask=rng.random(rows) < 0.02)

    return pa.table(
        {
            "id": np.arange(rows),
            "dense": sometimes_null(key.astype(np.int32)),
            "sparse": sometimes_null(key * 150_000_000_000_007 - 2**62),
            "word": sometimes_null([f"{'k' * (k % 19)}{k}" for k in key]),
            "real": sometimes_null(np.where(key == 7, np.nan, key / 4)),
            "part": sometimes_null((key % 3).astype(np.int8)),
        }
    )


TABLES = {"big": side(150_000, 1), "small": side(45_000, 2)}
CONDITIONS = {
    "direct": "a.dense = b.dense",
    "hashed": "a.sparse = b.sparse",
    "text": "a.word = b.word",
    "float": "a.real = b.real",
    "two keys and a residual": "a.dense = b.dense AND a.part = b.part AND a.id % 5 < b.id % 7",
    "null-safe": "a.dense = b.dense AND a.part IS NOT DISTINCT FROM b.part",
}
SUMMARY = (
    "count(*), count(a.id), count(b.id), sum(a.id * 3 + b.id), min(a.word), max(b.word), sum(length(b.word))"
)
ORDERS = pytest.mark.parametrize(("left", "right"), [("big", "small"), ("small", "big")])


@ORDERS
@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "FULL"])
def test_pairing_join(db, kind, condition, left, right):
    assert_same_answer(
        db, f"SELECT {SUMMARY} FROM {left} a {kind} JOIN {right} b ON {CONDITIONS[condition]}", TABLES
    )


@ORDERS
@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("kind", ["SEMI", "ANTI"])
def test_filtering_join(db, kind, condition, left, right):
    sql = f"FROM {left} a {kind} JOIN {right} b ON {CONDITIONS[condition]}"
    assert_same_answer(db, f"SELECT count(*), sum(a.id), max(a.word) {sql}", TABLES)


@pytest.mark.parametrize("where", ["true", "dense IS NOT NULL", "id < 0"])
def test_mark_is_null_where_a_null_might_have_matched(db, where):
    mark = f"dense IN (SELECT dense FROM small WHERE {where})"
    assert_same_answer(db, f"SELECT {mark} AS mark, count(*), sum(id) FROM big GROUP BY mark", TABLES)


def test_one_probe_row_can_fill_many_batches(db):
    sql = "SELECT count(*), sum(a.i * b.j) FROM range(700) a(i) JOIN range(900) b(j) ON i % 2 = j % 2"
    assert_same_answer(db, sql)


def test_semi_join_of_one_repeated_key_is_not_quadratic(db):
    ones = {
        "few": pa.table({"k": np.ones(400_000, np.int64)}),
        "many": pa.table({"k": np.ones(500_000, np.int64)}),
    }
    for left, right in (("few", "many"), ("many", "few")):
        assert_same_answer(db, f"SELECT count(*) FROM {left} SEMI JOIN {right} USING (k)", ones)


def test_keys_at_the_ends_of_the_integers(db):
    ends = pa.table({"k": [-(2**63), -(2**63) + 1, -1, 0, 2**63 - 2, 2**63 - 1, None]})
    for where in ("true", "k > 0", "k < -1"):
        sql = f"SELECT a.k, b.k FROM ends a JOIN (FROM ends WHERE {where}) b ON a.k = b.k"
        assert_same_answer(db, sql, {"ends": ends})


def test_key_filter_below_an_aggregate_never_splits_a_group(db):
    sql = """
        SELECT count(*), sum(100 // (size - 1)) FROM range(0, 900) wanted(k)
        JOIN (SELECT i % 1000 k, count(*) // 1500 + 1 size FROM range(3000000) t(i) GROUP BY 1) USING (k)
    """
    assert_same_answer(db, sql)


def test_scalar_subquery_with_two_rows_is_an_error(db):
    with pytest.raises(pelton.DataError, match="more than one row"):
        db.sql("SELECT (SELECT j FROM range(10) b(j) WHERE j // 2 = i) FROM range(3) a(i)").fetchall()


def test_forty_tables(plain_db):
    joins = " ".join(f"JOIN range({30 + n}) t{n}(k) ON t{n}.k = t{n // 2}.k" for n in range(1, 40))
    assert plain_db.sql(f"SELECT count(*), sum(t39.k) FROM range(25) t0(k) {joins}").fetchall() == [(25, 300)]


@pytest.mark.parametrize("test", ["> ALL", "<= ANY", "= ALL", "<> ANY"])
@pytest.mark.parametrize("where", ["true", "y IS NOT NULL", "b.k = a.k", "b.k = a.k AND y = 3", "false"])
def test_a_comparison_with_all_or_any_needs_only_the_extremes(plain_db, test, where):
    """Trying every pair would take minutes."""
    rows = "SELECT range % 7 AS k, nullif(range % 35, 8) AS {} FROM range(200000)"
    query = f"SELECT k, x, x {test} (SELECT y FROM ({rows.format('y')}) b WHERE {where}) AS holds"
    assert_same_answer(plain_db, f"SELECT DISTINCT * FROM ({query} FROM ({rows.format('x')}) a)")
