"""A statement that comes again with other parameters is planned once, and keeps its meaning."""

import datetime as dt
import gc
import time
import weakref
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pelton
from pelton.io.filesystem.opening import local_identity, seconds_to_settle
from pelton.session import planning

TABLE = """
    CREATE TYPE size AS ENUM ('small', 'large');
    CREATE TABLE t (
        id SMALLINT PRIMARY KEY, n DECIMAL(9, 2), s VARCHAR, day DATE, z size, c VARCHAR COLLATE NOCASE
    );
    INSERT INTO t SELECT range, range / 4, range::VARCHAR, DATE '2026-01-01' + range::INT,
        if(range % 2 = 0, 'small', 'large'), if(range % 3 = 0, 'Small', NULL) FROM range(12)
"""
STATEMENTS = [
    *(f"FROM t WHERE {column} {symbol} ?" for column in ("id", "n", "s", "day", "z", "c") for symbol in "=<"),
    "SELECT count(*), max(s) FROM t WHERE NOT (? IS DISTINCT FROM id) OR id > 10",
    "FROM t WHERE id + ? > 7 ORDER BY id DESC LIMIT 3",
    "UPDATE t SET n = n * ? WHERE id < 3 RETURNING n",
    "UPDATE t SET s = ? WHERE id = 5",
    "UPDATE t SET day = ?",
    "DELETE FROM t WHERE id = ?",
    "INSERT INTO t (id) VALUES (?)",
    "INSERT OR REPLACE INTO t (id, n) VALUES (3, ?)",
]
VALUES = [
    *(None, True, 0, 3, 20, -5, 100_000, 2**40, 0.75, 2.0, float("nan"), Decimal("0.5"), Decimal("1.5")),
    *("3", "03", "small", "tiny", "2026-01-04", dt.date(2026, 1, 4), dt.datetime(2026, 1, 4, 1)),
]


def outcome(db, sql, value):
    try:
        return sorted(map(repr, db.execute(sql, [value]).fetchall()))
    except pelton.Error as error:
        return type(error)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(STATEMENTS), st.permutations(VALUES))
def test_a_template_gives_what_planning_afresh_would(sql, values):
    with pelton.connect(workers=1, fusion="never") as db, pelton.connect(workers=1, fusion="never") as fresh:
        db.sql(TABLE)
        fresh.sql(TABLE)
        for number, value in enumerate(values):
            assert outcome(db, sql, value) == outcome(fresh, f"/* {number} */ {sql}", value), (sql, value)
        assert repr(db.sql("FROM t").fetchall()) == repr(fresh.sql("FROM t").fetchall())


@pytest.mark.parametrize(
    "sql", ["FROM t WHERE id = ?", "UPDATE t SET n = n + 1 WHERE id = ?", "DELETE FROM t WHERE id = ?"]
)
def test_many_values_take_two_plans(plain_db, monkeypatch, sql):
    plain_db.sql(TABLE)
    plans, optimize = [], planning.optimize
    monkeypatch.setattr(planning, "optimize", lambda *a, **k: plans.append(1) or optimize(*a, **k))
    plain_db.executemany(sql, [[id] for id in range(10)])
    assert len(plans) == 2


def test_a_template_uses_the_index(plain_db):
    plain_db.sql(TABLE)
    for id in range(4):
        result = plain_db.sql("SELECT s FROM t WHERE id = ?", [id])
        assert result.fetchall() == [(str(id),)] and result.stats.rows_scanned == 1
    assert "id = 3" in result.explain()
    plain_db.sql("UPDATE t SET s = 'later'")
    assert result.fetchall() == [("later",)]


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t DROP n",
        "CREATE TEMP TABLE t AS SELECT 'other' AS s, 2 AS id",
        "CREATE OR REPLACE TABLE t AS SELECT 2.0 AS id, 'new' AS s",
        "CREATE OR REPLACE MACRO shown(s) AS s || '!'",
        "BEGIN; ALTER TABLE t RENAME s TO old; ALTER TABLE t RENAME c TO s",
        "SET default_order = 'DESC'",
    ],
)
def test_a_template_ends_with_what_it_was_bound_to(plain_db, change):
    sql, rival = "SELECT shown(s) FROM t WHERE id <= ? ORDER BY id", duckdb.connect()
    for step in (f"{TABLE}; CREATE MACRO shown(s) AS s", change):
        plain_db.sql(step)
        rival.sql(step)
        for id in range(4):
            assert plain_db.execute(sql, [id]).fetchall() == rival.execute(sql, [id]).fetchall()


def test_a_template_keeps_no_rows_alive(plain_db):
    plain_db.sql(TABLE)
    plain_db.executemany("UPDATE t SET n = 0 WHERE id = ?", [[1], [2], [3]])
    rows = weakref.ref(plain_db._session.names.shared()["t", "table"].source.rows)
    plain_db.sql("DROP TABLE t")
    gc.collect()
    assert rows() is None


def test_a_statement_of_a_temporary_table_takes_no_snapshot(plain_db):
    plain_db.sql("CREATE TABLE shared AS SELECT 1 AS n")
    cursor = plain_db.cursor().execute("CREATE TEMP TABLE own AS SELECT range AS n FROM range(5)")
    cursor.execute("BEGIN")
    cursor.executemany("DELETE FROM own WHERE n = ?", [[0], [1], [2]])
    plain_db.sql("UPDATE shared SET n = 2")
    assert cursor.execute("SELECT n, (SELECT count(*) FROM own) FROM shared").fetchall() == [(2, 2)]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(STATEMENTS[:14]), st.permutations(VALUES))
def test_a_template_of_a_file_gives_what_planning_afresh_would(tmp_path_factory, sql, values):
    path = tmp_path_factory.mktemp("files") / "t.parquet"
    pelton.connect().sql(f"{TABLE}; COPY t TO '{path}' (ROW_GROUP_SIZE 4)")
    with pelton.connect(workers=1, fusion="never") as db:
        db.sql(f"CREATE VIEW t AS FROM '{path}'")
        for number, value in enumerate(values):
            assert outcome(db, sql, value) == outcome(db, f"/* {number} */ {sql}", value), (sql, value)


def write_settled(path, query, options=""):
    path.parent.mkdir(exist_ok=True)
    pelton.sql(f"COPY ({query}) TO '{path}' {options}")
    for file in [path, *path.rglob("*")]:
        time.sleep(seconds_to_settle(local_identity(str(file), file.stat())) + 0.001)


def test_a_file_is_planned_twice_and_still_skips_row_groups(plain_db, tmp_path, monkeypatch):
    write_settled(tmp_path / "t.parquet", "SELECT range AS n FROM range(40000)", "(ROW_GROUP_SIZE 10000)")
    plans, optimize = [], planning.optimize
    monkeypatch.setattr(planning, "optimize", lambda *a, **k: plans.append(1) or optimize(*a, **k))
    for n in range(6):
        result = plain_db.sql(f"SELECT count(*) FROM '{tmp_path}/t.parquet' WHERE n < ?", params=[n + 1])
        assert (result.fetchall(), result.stats.splits_pruned) == ([(n + 1,)], 3)
    assert len(plans) == 2


def test_a_template_follows_its_files(plain_db, tmp_path, monkeypatch):
    def answers():
        sql = "SELECT max(n) FROM '*.parquet' WHERE n > ?"
        return {plain_db.execute(sql, [n]).fetchone()[0] for n in range(4)}

    write_settled(tmp_path / "one" / "a.parquet", "SELECT 10 AS n")
    write_settled(tmp_path / "two" / "a.parquet", "SELECT 40 AS n")
    monkeypatch.chdir(tmp_path / "one")
    assert answers() == {10}
    write_settled(tmp_path / "one" / "b.parquet", "SELECT 20 AS n")
    assert answers() == {20}
    write_settled(tmp_path / "one" / "b.parquet", "SELECT 30.5::DOUBLE AS n")
    assert answers() == {30.5}
    monkeypatch.chdir(tmp_path / "two")
    assert answers() == {40}


def test_a_parameter_still_chooses_partitions(plain_db, tmp_path):
    write_settled(
        tmp_path / "t", "SELECT range AS k, 10 * range AS n FROM range(4)", "(FORMAT parquet, PARTITION_BY k)"
    )
    for options in ("", ", union_by_name = true"):
        for k in range(4):
            sql = f"SELECT n FROM read_parquet('{tmp_path}/t/*/*.parquet'{options}) WHERE k = ?"
            result = plain_db.sql(sql, params=[k])
            assert (result.fetchall(), result.stats.splits_pruned) == ([(10 * k,)], 3)
