"""SQLite's files, and its columns that may hold anything."""

import datetime as dt
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

import pelton

MANY_NULLS = (
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 40000) SELECT NULL FROM r"
)


@pytest.fixture
def column(lite, plain_db):
    """Makes a table of one column `c`, and gives a query of it."""

    def made(declared, values, rest="", options=""):
        rows = ", ".join(f"({value})" for value in values)
        lite.run(f"CREATE TABLE t (c {declared}); INSERT INTO t VALUES {rows}")
        return plain_db.sql(f"FROM {lite.scan('t', options)} {rest}")

    return made


@pytest.mark.parametrize(
    ("declared", "values", "type", "expected"),
    [
        ("INT", ["9007199254740993", "'7'", "2.0"], "BIGINT", [2**53 + 1, 7, 2]),
        ("REAL", ["1", "9e999"], "DOUBLE", [1.0, float("inf")]),
        ("VARCHAR(3)", ["007", "'a' || char(0) || 'b'"], "VARCHAR", ["7", "a\0b"]),
        ("BLOB", ["x''", "'a'"], "BLOB", [b"", b"a"]),
        ("BOOLEAN", ["1", "0", "'True'", "'f'"], "BOOLEAN", [True, False, True, False]),
        ("DATE", ["'2024-02-29'", "'2024-02-29 00:00:00'"], "DATE", [dt.date(2024, 2, 29)] * 2),
        ("TIME", ["'01:02'", "'01:02:00.000'"], "TIME", [dt.time(1, 2)] * 2),
        (
            "DATETIME",
            [
                "'2024-01-01'",
                "'2024-01-01T00:00:00Z'",
                "'2024-01-01 02:00+02:00'",
                "'2024-01-01 00:00:00.0000000'",
            ],
            "TIMESTAMP",
            [dt.datetime(2024, 1, 1)] * 4,
        ),
        (
            "DECIMAL(10, 2)",
            ["19.99", "5", "'0.10'"],
            "DECIMAL(10,2)",
            list(map(Decimal, ["19.99", "5", "0.1"])),
        ),
        ("NUMERIC(20)", ["9007199254740993", "1e19"], "DECIMAL(20,0)", [2**53 + 1, 10**19]),
        ("DECIMAL(10, 2)", ["0.1 + 0.2", "1.005"], "DOUBLE", [0.1 + 0.2, 1.005]),
        ("NUMERIC", ["1", "2"], "DOUBLE", [1.0, 2.0]),
        ("NUMERIC", ["9007199254740993"], "BIGINT", [2**53 + 1]),
        ("", ["1", "2"], "BIGINT", [1, 2]),
        ("", ["1", "2.5"], "DOUBLE", [1.0, 2.5]),
        ("", ["9007199254740993", "2.5"], "VARCHAR", ["9007199254740993", "2.5"]),
        ("", ["1", "'007'", "0.1 + 0.2"], "VARCHAR", ["1", "007", "0.30000000000000004"]),
        ("", ["'a'", "x'ff'"], "BLOB", [b"a", b"\xff"]),
        ("", ["NULL"], "VARCHAR", [None]),
    ],
)
def test_a_column_is_read_without_loss(column, declared, values, type, expected):
    result = column(declared, ["NULL", *values])
    assert (str(result.types[0]), [value for (value,) in result.fetchall()]) == (type, [None, *expected])


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("INTEGER", "'abc'"),
        ("INTEGER", "''"),
        ("INTEGER", "2.5"),
        ("REAL", "'1,5'"),
        ("TEXT", "x'00'"),
        ("TEXT", "CAST(x'ff' AS TEXT)"),
        ("BOOLEAN", "2"),
        ("DATE", "'2023-02-29'"),
        ("DATE", "'2024-01-01 10:00'"),
        ("DATE", "20240101"),
        ("TIMESTAMP", "1700000000"),
        ("TIMESTAMP", "'2024-01-01 00:00:00.1234567'"),
        ("DECIMAL(5, 2)", "'n/a'"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error(column, declared, value):
    with pytest.raises(pelton.DataError, match='column "c" of "t"'):
        column(declared, ["NULL", value]).fetchall()


def test_a_misfit_troubles_only_queries_of_its_column(lite, plain_db):
    lite.run("CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (1, 'x'), (2, 2.5)")
    assert plain_db.sql(f"SELECT sum(a) FROM {lite.scan('t')}").fetchall() == [(3,)]
    as_text = plain_db.sql(f"FROM {lite.scan('t', ', all_varchar = true')}")
    assert as_text.fetchall() == [("1", "x"), ("2", "2.5")]
    with pytest.raises(pelton.DataError, match=r"holds 2\.5.*all_varchar"):
        plain_db.sql(f"FROM {lite.scan('t')} WHERE b < 2.7").fetchall()


@pytest.mark.parametrize("declared", ["TEXT", ""])
def test_a_column_may_start_with_many_nulls(lite, plain_db, declared):
    lite.run(f"CREATE TABLE t (c {declared}); INSERT INTO t {MANY_NULLS}; INSERT INTO t VALUES ('x')")
    assert plain_db.sql(f"SELECT count(*), max(c) FROM {lite.scan('t')}").fetchall() == [(40_001, "x")]


@pytest.mark.parametrize(
    ("declared", "late"), [("", "2.5"), ("DECIMAL(5, 2)", "1.005"), ("NUMERIC", 2**53 + 1)]
)
def test_a_guessed_type_never_rounds_a_later_value(lite, plain_db, declared, late):
    ones = MANY_NULLS.replace("NULL", "1")
    lite.run(f"CREATE TABLE t (c {declared}); INSERT INTO t {ones}; INSERT INTO t VALUES ({late})")
    with pytest.raises(pelton.DataError, match=f"holds {late}"):
        plain_db.sql(f"SELECT sum(c) FROM {lite.scan('t')}").fetchall()


@pytest.mark.parametrize("collation", ["NOCASE", "RTRIM"])
def test_a_collation_there_changes_no_comparison(column, collation):
    result = column(f"TEXT COLLATE {collation}", ["'a'", "'A'", "'a '"], "WHERE c <> 'a' LIMIT 2")
    assert result.fetchall() == [("A",), ("a ",)]


def test_texts_in_utf16_are_ordered_by_pelton(lite, plain_db):
    lite.run("PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (c TEXT); INSERT INTO t VALUES ('Ā'), ('a')")
    assert plain_db.sql(f"FROM {lite.scan('t')} WHERE c > 'b'").fetchall() == [("Ā",)]


def test_a_view_of_mixed_branches_goes_by_its_values(lite, plain_db):
    lite.run("CREATE TABLE t (c INT); CREATE VIEW v AS SELECT c FROM t UNION ALL SELECT 'x'")
    query = f"FROM {lite.scan('v')} WHERE c = 'x'"
    assert plain_db.sql(query).fetchall() == [("x",)]


def test_a_column_without_a_type_takes_values_as_they_are(lite, attached):
    lite.run("CREATE TABLE t (c); INSERT INTO t VALUES (1)")
    db = attached(lite)
    db.sql("INSERT INTO r.t VALUES (2.5), (3), (NULL); INSERT INTO r.t SELECT '007'")
    db.executemany("INSERT INTO r.t VALUES (?)", [(4,), (None,)])
    db.executemany("INSERT INTO r.t VALUES (?)", [(5,), ("x",), (b"y",)])
    assert lite.rows("SELECT c FROM t") == [
        (each,) for each in (1, 2.5, 3, None, "007", 4, None, 5, "x", b"y")
    ]


@pytest.mark.parametrize(
    "value", ["'nan'::DOUBLE", "1234567890123456.78", "2::HUGEINT * 9223372036854775807", "'infinity'::DATE"]
)
def test_a_value_that_sqlite_would_change_is_refused(lite, attached, value):
    db = attached(lite)
    with pytest.raises(pelton.DataError):
        db.sql(f"CREATE TABLE r.t AS SELECT {value} AS c")
    assert lite.rows("SELECT name FROM sqlite_master") == []


def test_sqlite_understands_what_is_written(lite, attached):
    attached(lite).sql("""
        CREATE TABLE r.t AS SELECT sum(3) AS n, 1.50 AS m, TIMESTAMPTZ '2024-01-01 02:00:00+02' AS at,
            '1'::JSON AS j, 123456789012345678::DECIMAL(38, 2) AS wide
    """)
    assert lite.rows("SELECT n, m, datetime(at), j, wide FROM t") == [
        (3, 1.5, "2024-01-01 00:00:00", "1", 123456789012345678)
    ]


def test_only_a_writable_attach_creates_a_file(lite, plain_db):
    for statement in (f"FROM {lite.scan('t')}", f"ATTACH '{lite.path}' (TYPE sqlite, READ_ONLY)"):
        with pytest.raises(pelton.IOException, match="not found"):
            plain_db.sql(statement)
    assert not lite.path.exists()
    plain_db.sql(f"ATTACH '{lite.path}' (TYPE sqlite); CREATE TABLE shop.t AS SELECT 1")
    assert lite.rows("SELECT * FROM t") == [(1,)]


@pytest.mark.posix("a `?` in a name")
def test_a_path_is_taken_literally_and_outlasts_a_change_of_folder(plain_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain_db.sql("ATTACH 'a?mode=memory #%41é.db' AS r (TYPE sqlite); CREATE TABLE r.t AS SELECT 1")
    monkeypatch.chdir("/")
    assert plain_db.sql("FROM r.t").fetchall() == [(1,)]
    assert plain_db.sql("FROM sqlite_scan(?, 'T')", [tmp_path / "a?mode=memory #%41é.db"]).fetchall() == [
        (1,)
    ]


def test_a_file_of_another_kind_is_not_attached(lite, attached, plain_db):
    lite.path.write_text("a,b\n" * 100)
    with pytest.raises(pelton.IOException, match="not a database"):
        attached(lite)
    assert plain_db.sql("SHOW DATABASES").fetchall() == [("memory",)]


def test_a_broken_view_can_be_listed_and_dropped(lite, attached):
    lite.run("CREATE TABLE t (c); CREATE VIEW v AS SELECT c FROM t; DROP TABLE t")
    db = attached(lite)
    assert db.sql("SELECT view_name, is_bound FROM duckdb_views()").fetchall() == [("v", False)]
    db.sql("DROP VIEW r.v")
    assert lite.rows("SELECT name FROM sqlite_master") == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("FROM sqlite_scan('a.db')", "path, table"),
        ("FROM sqlite_scan('a.db', NULL)", "path, table"),
        ("FROM sqlite_scan('a.db', 't', fast = true)", '"fast" is unknown'),
        ("ATTACH 'a.db' (TYPE sqlite, READ_ONLY 'no')", "true or false"),
        ("ATTACH 'a.db' AS temp (TYPE sqlite)", "reserved"),
        ("ATTACH 'a.db' (TYPE mysql)", "TYPE mysql is not supported"),
        ("ATTACH 'no/a.db' (TYPE sqlite)", "folder is missing"),
        ("ATTACH ':memory:' AS m (TYPE sqlite)", "local file"),
    ],
)
def test_bad_arguments(plain_db, tmp_path, monkeypatch, statement, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pelton.Error, match=message):
        plain_db.sql(statement)
    assert list(tmp_path.iterdir()) == []


def test_a_write_leaves_the_log_to_a_connection_of_this_process(lite, attached):
    with closing(sqlite3.connect(lite.path, isolation_level=None)) as own:
        own.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (c INT); INSERT INTO t VALUES (1)")
        db = attached(lite)
        db.sql("INSERT INTO r.t VALUES (2)")
        own.execute("INSERT INTO t VALUES (3)")
        assert db.sql("FROM r.t").fetchall() == [(1,), (2,), (3,)]
    assert lite.rows("SELECT c FROM t") == [(1,), (2,), (3,)]


def test_a_database_in_memory_replaces_one_in_a_file(lite, attached):
    attached(lite).sql("ATTACH OR REPLACE ':memory:' AS r; CREATE TABLE r.t AS SELECT 1")
    assert lite.rows("SELECT name FROM sqlite_master") == []
