"""Operators plan by the memory that seems free. So making it seem tiny sends small inputs to disk."""

import re

import pyarrow as pa
import pytest
from oracle import assert_same_answer

import pelton
from pelton.operators.join import grace
from pelton.scheduler.scheduler import Scheduler

ROWS = 30_000
TABLES = f"""
    CREATE TABLE t AS SELECT
        range AS id,
        (range * 7919 % 10007)::INTEGER AS k,
        CASE WHEN range % 11 > 0 THEN range * 31 % 5003 END AS n,
        CASE WHEN range % 2 = 0 THEN 7 ELSE range * 13 % 9001 END AS hot,
        range * 17 % 3 AS few,
        CASE WHEN range % 13 > 0 THEN repeat('https://example.org/', range % 3) || range * 37 % 8009 END AS s,
        CASE range % 97 WHEN 0 THEN 'nan' WHEN 1 THEN '-0.0' ELSE (range * 41 % 2003 / 4)::DOUBLE END AS f
    FROM range({ROWS});
    CREATE TABLE u AS SELECT id, k + 5000 AS k, n + 2500 AS n, hot, few, s, f FROM t WHERE id % 3 > 0
"""


@pytest.fixture(scope="module")
def tables():
    with pelton.connect(workers=1) as db:
        db.sql(TABLES)
        return {name: db.sql(f"FROM {name}").to_arrow_table() for name in ("t", "u")}


@pytest.fixture
def cramped(db, monkeypatch):
    monkeypatch.setattr(Scheduler, "free_bytes", lambda scheduler: 400_000)
    return db


def spills(db, sql, tables, **options):
    assert_same_answer(db, sql, tables, **options)
    assert re.search(r"spilled_bytes=\d", db.sql(sql).explain(analyze=True))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT k, count(*), sum(n), min(s), max(s) FROM t GROUP BY k",
        "SELECT s, n, f + 0, avg(id), arg_max(s, id) FROM t GROUP BY ALL",
        "SELECT DISTINCT s, few FROM t",
        "SELECT few, count(DISTINCT s), count(DISTINCT n), sum(k) FROM t GROUP BY few",
        "SELECT hot, median(id), list_sort(list(s)), string_agg(s, '-' ORDER BY id) FROM t GROUP BY hot",
        "SELECT k, first(s), last(s), list(id) FROM t GROUP BY k",
        "SELECT k, few, count(*) FROM t GROUP BY CUBE (k, few)",
        "SELECT s FROM t EXCEPT ALL SELECT s FROM u",
        "SELECT count(*) FROM (SELECT DISTINCT s, id % 7 FROM t LIMIT 20000)",
    ],
)
@pytest.mark.in_turn
def test_aggregations(cramped, tables, sql):
    spills(cramped, sql, tables)


@pytest.mark.parametrize("kind", ["", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
@pytest.mark.parametrize(
    "condition",
    [
        "t.k = u.k",
        "t.s = u.s AND t.few <= u.few",
        "t.n IS NOT DISTINCT FROM u.id AND t.f = u.f",
        "t.id = u.hot",
        "t.hot = u.id AND t.n < u.n",
    ],
)
@pytest.mark.in_turn
def test_joins(cramped, tables, kind, condition):
    other = "" if kind in ("SEMI", "ANTI") else ", u.id, u.s"
    spills(cramped, f"SELECT t.id, t.s{other} FROM t {kind} JOIN u ON {condition}", tables)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, n IN (SELECT n FROM u), k NOT IN (SELECT id + 5 FROM u) FROM t",
        "SELECT id, n IN (SELECT id FROM u) FROM t",
        "SELECT id, k > ANY (SELECT n FROM u WHERE u.hot = t.id) FROM t",
        "SELECT id, EXISTS (FROM u WHERE u.hot = t.id AND u.id > t.k * 2) FROM t",
        "SELECT id, (SELECT s FROM u WHERE u.hot = t.id AND u.id = t.id + 9) FROM t",
        "SELECT id, s FROM (FROM t ORDER BY k, id) WHERE s NOT IN (SELECT s || id % 2 FROM u WHERE s > '')",
    ],
)
@pytest.mark.in_turn
def test_subqueries_and_sorted_rows_keep_their_order(db, tables, sql, monkeypatch):
    expected = assert_same_answer(db, sql, tables)
    monkeypatch.setattr(Scheduler, "free_bytes", lambda scheduler: 300_000)
    result = db.sql(sql)
    assert result.to_arrow_table().equals(expected)
    assert result.stats.spilled_bytes


def test_a_scalar_subquery_with_a_row_in_two_pieces_of_its_build(cramped, tables):
    cramped.register("t", tables["t"])
    with pytest.raises(pelton.DataError, match="more than one row"):
        cramped.sql(
            "SELECT (SELECT u.s FROM t u WHERE u.hot = t.id AND u.id % 29000 = t.id + 1) FROM t"
        ).fetchall()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT t.id, u.id FROM t JOIN u ON u.id BETWEEN t.id - 1 AND t.id + 1 AND t.s < u.s",
        "SELECT t.id, u.id, u.s FROM t FULL JOIN u ON u.id > t.id AND u.id < t.id + 2",
        "SELECT t.id, u.id FROM t ASOF LEFT JOIN u ON t.few = u.few AND t.k >= u.id",
        "SELECT a.s, u.s FROM (SELECT id, s FROM t UNION ALL SELECT k, s FROM t) a FULL JOIN u USING (id)",
        "SELECT t.s, u.s, v.s, w.s FROM t JOIN u USING (id) LEFT JOIN t v ON v.id = u.k "
        "JOIN u w ON w.id = t.n",
        "SELECT count(*), min(a.s), max(b.s), max(c.s), max(d.s) FROM t "
        + " ".join(
            f"JOIN (FROM u WHERE id % 9 = {at}) {name} ON {name}.id // 9 = t.id // 10"
            for at, name in zip((1, 2, 4, 5), "abcd", strict=True)
        ),
        "WITH w AS MATERIALIZED (SELECT id, s || k AS s FROM t) FROM w UNION ALL FROM w WHERE id % 2 = 0",
        "WITH RECURSIVE r(id, s, d) AS (SELECT id, s, 0 FROM t UNION SELECT u.k, u.s, d + 1 FROM r JOIN u "
        "USING (id) WHERE d < 2) FROM r",
    ],
)
@pytest.mark.in_turn
def test_other_joins_and_shared_plans(cramped, tables, sql):
    spills(cramped, sql, tables)


def test_a_part_that_is_still_too_large_is_divided_again(db, tables, monkeypatch):
    levels, divide = [], grace.ByHash
    monkeypatch.setattr(grace, "ByHash", lambda *given: levels.append(given[-1]) or divide(*given))
    monkeypatch.setattr(grace, "_PLANNED_SHARE", 5)
    monkeypatch.setattr(Scheduler, "free_bytes", lambda scheduler: 400_000)
    spills(db, "SELECT t.id, u.id, u.s FROM t FULL JOIN u USING (s)", tables)
    assert max(levels) > 0


@pytest.mark.parametrize(
    "order",
    [
        "k, id",
        "s DESC NULLS FIRST, n, id",
        "f, id DESC",
        "few, hot, s, id",
        "[few, n], id",
        "hot, id LIMIT 9000 OFFSET 8000",
        "n, id OFFSET 29990",
    ],
)
@pytest.mark.in_turn
def test_sorts(cramped, tables, order):
    spills(cramped, f"SELECT id, s, n FROM t ORDER BY {order}", tables, ordered=True)


@pytest.mark.parametrize("order", ["hot", "few DESC", "few LIMIT 12000 OFFSET 7000"])
def test_ties_keep_their_order_as_in_memory(db, tables, order, monkeypatch):
    db.register("t", tables["t"])
    expected = db.sql(f"SELECT id, s FROM t ORDER BY {order}").to_arrow_table()
    monkeypatch.setattr(Scheduler, "free_bytes", lambda scheduler: 400_000)
    assert db.sql(f"SELECT id, s FROM t ORDER BY {order}").to_arrow_table().equals(expected)


RANKS = "rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w"
TOTALS = "sum(n) OVER w, count(*) OVER w, min(s) OVER w, avg(k) FILTER (few = 1) OVER w"
PICKS = "first_value(s) OVER w, last_value(n IGNORE NULLS) OVER w, max(s) OVER w"


@pytest.mark.parametrize("partition", ["", "PARTITION BY hot", "PARTITION BY s"])
@pytest.mark.parametrize(
    ("calls", "window"),
    [
        (TOTALS, ""),
        (f"{RANKS}, {TOTALS}", "ORDER BY few"),
        (f"{RANKS}, {TOTALS}", "ORDER BY s DESC, few"),
        (TOTALS, "ORDER BY hot RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"),
        (TOTALS, "ORDER BY few RANGE CURRENT ROW"),
        ("row_number() OVER w, ntile(7) OVER w, lag(s, 700) OVER w, lead(n) OVER w", "ORDER BY k, id"),
        (PICKS, "ORDER BY k, id"),
        (PICKS, "ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING"),
        (PICKS, "ORDER BY id ROWS BETWEEN 300 FOLLOWING AND UNBOUNDED FOLLOWING"),
        (TOTALS, "ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW"),
        (f"{TOTALS}, median(id) OVER w", "ORDER BY n RANGE BETWEEN 90 PRECEDING AND CURRENT ROW"),
        (f"{TOTALS}, count(DISTINCT s) OVER w", "ORDER BY k GROUPS BETWEEN 9 PRECEDING AND 3 FOLLOWING"),
        (TOTALS, "ORDER BY k RANGE UNBOUNDED PRECEDING EXCLUDE TIES"),
        ("nth_value(s, 3) OVER w, lag(n IGNORE NULLS) OVER w, median(k) OVER w", "ORDER BY id"),
    ],
)
@pytest.mark.in_turn
def test_windows(cramped, tables, partition, calls, window):
    assert_same_answer(cramped, f"SELECT id, {calls} FROM t WINDOW w AS ({partition} {window})", tables)


def test_the_first_rows_of_each_group(cramped, tables):
    query = "SELECT id, s FROM t QUALIFY row_number() OVER (PARTITION BY hot ORDER BY k, id) <= 2000"
    spills(cramped, query, tables)
    spills(cramped, "SELECT DISTINCT ON (hot) hot, s FROM t ORDER BY hot, k, id", tables, ordered=True)


def test_functions_of_ones_own_above_a_divided_join(cramped, tables):
    cramped.register("t", tables["t"])
    cramped.create_function("shout", lambda text: text.upper(), ["VARCHAR"], "VARCHAR")
    query = "SELECT t.id, {}(u.s) FROM t LEFT JOIN t u ON t.id = u.hot ORDER BY ALL"
    ours, built_in = (cramped.sql(query.format(name)).to_arrow_table() for name in ("shout", "upper"))
    assert ours.column(1).equals(built_in.column(1)) and ours.column(1).type == pa.string()
