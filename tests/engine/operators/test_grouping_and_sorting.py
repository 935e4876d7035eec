import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

ROWS = 300_000


def make_table():
    rng = np.random.default_rng(3)

    def sometimes_null(values):
        return pa.array(values, mask=rng.random(ROWS) < 0.01)

    words = pa.array(
        [f"{'shared prefix ' * (n % 3)}{n % 977}{'é' * (n % 5)}" for n in range(5000)] + ["", None]
    )
    word = words.take(rng.integers(0, len(words), ROWS))
    return pa.table(
        {
            "id": rng.permutation(ROWS),
            "few": sometimes_null(rng.integers(-3, 4, ROWS).astype(np.int16)),
            "many": sometimes_null(rng.integers(-(2**40), 2**40, 100_000)[rng.integers(0, 100_000, ROWS)]),
            "real": sometimes_null(rng.choice([0.0, -0.0, np.nan, -np.inf, np.inf, 1.5, -2.25], ROWS)),
            "word": word,
            "coded": word.dictionary_encode(),
        }
    )


TABLES = {"t": make_table()}


@pytest.mark.parametrize(
    "keys", ["few", "many", "real", "word", "coded", "few, word, real", "many::HUGEINT * 9"]
)
def test_groups(db, keys):
    groups = (
        f"SELECT {keys}, count(*) n, sum(id) s, min(word) least, max(word || id) most FROM t GROUP BY {keys}"
    )
    summary = (
        "count(*), sum(n * n), sum(s * n), sum(length(least) * n), sum(length(most)), min(most), max(least)"
    )
    assert_same_answer(db, f"SELECT {summary} FROM ({groups})", TABLES)


def test_keys_come_back_whole(db):
    assert_same_answer(db, "SELECT few, word, count(many) FROM t GROUP BY ALL", TABLES)


def test_interval_key_keeps_its_spelling(db):
    sql = "SELECT span::VARCHAR, count(*) FROM (SELECT INTERVAL 36 HOUR AS span FROM range(2)) GROUP BY span"
    assert db.sql(sql).fetchall() == [("36:00:00", 2)]


def test_null_keys_differ_from_zero_in_any_position(db):
    keys = ", ".join(
        f"nullif(i // {3**n} % 3, 2)::{type}" for n, type in enumerate(["BIGINT", "TINYINT"] * 3)
    )
    assert_same_answer(db, f"SELECT {keys}, count(*), sum(i) FROM range(5000) t(i) GROUP BY ALL")


@pytest.mark.parametrize("rows", ["t", "t WHERE id < 0"])
@pytest.mark.parametrize("keys", ["", "GROUP BY few", "GROUP BY few, real", "GROUP BY id * 0"])
def test_distinct_aggregates_beside_others(db, keys, rows):
    calls = (
        "count(DISTINCT many), sum(DISTINCT id % 9) FILTER (few > 0), count(DISTINCT word) FILTER (id < 0), "
        "count(DISTINCT 1), count(*), max(word), avg(id) FILTER (real > 0), sum(DISTINCT many)"
    )
    assert_same_answer(db, f"SELECT {calls} FROM {rows} {keys}", TABLES)


def test_aggregates_of_one_cte_share_a_pass_under_a_join(db):
    sql = """
        WITH c AS (SELECT id % 1000 AS k, many FROM t)
        SELECT *, (SELECT max(many) FROM c)
        FROM (SELECT k, count(DISTINCT many), sum(many) FROM c GROUP BY k) JOIN range(5) ON k = range
    """
    assert_same_answer(db, sql, TABLES)


@pytest.mark.parametrize("limit", ["", "LIMIT 10", "LIMIT 7 OFFSET 140000", "OFFSET 299990"])
@pytest.mark.parametrize(
    "order",
    [
        "many",
        "many DESC NULLS FIRST",
        "word DESC",
        "few NULLS FIRST, word",
        "real DESC, few",
        "many::HUGEINT * 10000000000",
    ],
)
def test_order(db, order, limit):
    assert_same_answer(db, f"SELECT id, word FROM t ORDER BY {order}, id {limit}", TABLES, ordered=True)


def test_ties_keep_their_source_order(db):
    rows = db.sql("SELECT i FROM range(300000) t(i) ORDER BY i % 2").to_arrow_table().column(0).to_pylist()
    assert rows == [*range(0, 300_000, 2), *range(1, 300_000, 2)]


VALUES = {
    pa.int64(): st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 2**63 - 1, 0]),
    pa.uint64(): st.integers(0, 2**64 - 1) | st.sampled_from([2**63 - 1, 2**63]),
    pa.float64(): st.floats(),
    pa.binary(): st.lists(st.sampled_from([b"\0", b"\xff", b"a", b"7 bytes"]), max_size=5).map(b"".join),
    pa.decimal128(38, 0): st.integers(-(10**38) + 1, 10**38 - 1).map(Decimal),
    pa.date32(): st.dates(dt.date(1900, 1, 1)),
}


@pytest.mark.parametrize("type", VALUES, ids=str)
def test_any_values_sort_group_and_join_as_in_duckdb(plain_db, type):
    @settings(max_examples=15, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.none() | VALUES[type], max_size=30), st.sampled_from(["", "DESC", "DESC NULLS FIRST"]))
    def check(values, direction):
        tables = {
            "t": pa.table(
                {"v": pa.array(values * 2, type), "n": pa.array(range(2 * len(values)), pa.int32())}
            )
        }
        assert_same_answer(plain_db, f"SELECT n FROM t ORDER BY v {direction}, n", tables, ordered=True)
        assert_same_answer(plain_db, "SELECT min(n), count(*) FROM t GROUP BY v", tables)
        assert_same_answer(plain_db, "SELECT a.n, b.n FROM t a JOIN t b USING (v)", tables)

    check()


@pytest.mark.parametrize(
    "keys",
    [
        "nullif(range % 7, 3), range % 2 = 0",
        "9223372036854775807 - range % 5, (range % 3 - 128)::TINYINT",
        "if(range % 2 = 0, -9223372036854775807, 9223372036854775807)",
        "DATE '1969-12-30' + (range // 9000)::INTEGER, NULL::INTEGER",
    ],
)
def test_keys_with_a_narrow_range_group_as_others_do(db, keys):
    assert_same_answer(db, f"SELECT {keys}, sum(range) FROM range(150000) GROUP BY ALL")


@pytest.mark.parametrize("direction", ["ASC", "DESC NULLS FIRST"])
def test_texts_with_long_common_beginnings_sort(db, direction):
    text = "nullif(range % 3 || repeat('abcdefg', 4 + range % 3)[:20 + range * range % 23] || range % 11, '')"
    assert_same_answer(db, f"SELECT {text} AS s FROM range(3000) ORDER BY s {direction}", ordered=True)
