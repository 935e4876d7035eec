"""PEP 249."""

import datetime as dt

import pandas as pd
import pytest

import pelton


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_from_a_connection(db):
    query = "SELECT range AS n, 'x' || range AS s FROM range(?)"
    assert pd.read_sql(query, db, params=[2]).to_dict("list") == {"n": [0, 1], "s": ["x0", "x1"]}
    assert [len(part) for part in pd.read_sql(query, db, params=[5], chunksize=2)] == [2, 2, 1]
    assert list(pd.read_sql(query, db, params=[0])) == ["n", "s"]
    with pytest.raises((pd.errors.DatabaseError, pelton.ProgrammingError), match="nowhere"):
        pd.read_sql("FROM nowhere", db)


def test_every_row_is_fetched_once_however_it_is_asked_for(db):
    cursor = db.execute("FROM range(400000)")
    cursor.arraysize = 3
    rows = [
        cursor.fetchone(),
        *cursor.fetchmany(),
        next(cursor),
        *cursor.fetchmany(200_000),
        cursor.fetchone(),
    ]
    assert rows + cursor.fetchall() == [(n,) for n in range(400_000)]
    assert (cursor.fetchone(), cursor.fetchmany(), cursor.fetchall(), list(cursor)) == (None, [], [], [])


def test_cursor_streams_and_can_be_used_again(db):
    frame = pd.DataFrame({"a": [7]})  # noqa: F841
    with db.cursor() as cursor:
        assert cursor.execute("FROM range(1000000000000)").fetchone() == (0,)
        assert cursor.execute("FROM frame").df()["a"].tolist() == [7]
    with pytest.raises(pelton.ProgrammingError, match="closed"):
        cursor.fetchall()


def test_description(plain_db):
    day = pelton.Date(2026, 1, 2)
    cursor = plain_db.execute("SELECT 1.5 AS a, 'x' AS b, ? AS c, ? AS d", [day, pelton.Binary(b"z")])
    assert [(name, code, len(rest)) for name, code, *rest in cursor.description][:2] == [
        ("a", "DECIMAL(2,1)", 5),
        ("b", "VARCHAR", 5),
    ]
    groups = [pelton.NUMBER, pelton.STRING, pelton.DATETIME, pelton.BINARY]
    assert [groups.index(column[1]) for column in cursor.description] == [0, 1, 2, 3]
    assert cursor.fetchone()[2:] == (dt.date(2026, 1, 2), b"z")


def test_changes_and_transactions(plain_db):
    cursor = plain_db.execute("CREATE TABLE t (n INT)")
    assert (cursor.description, cursor.fetchall()) == (None, [])
    cursor.executemany("INSERT INTO t VALUES (?)", [[1], [2]])
    plain_db.commit()
    plain_db.execute("BEGIN; DELETE FROM t")
    plain_db.rollback()
    assert plain_db.execute("FROM t").fetchall() == [(1,), (2,)]


def test_error_is_raised_by_execute_or_by_every_later_fetch(db):
    with pytest.raises(pelton.DataError):
        db.execute("SELECT range // 0 FROM range(1)")
    with pytest.raises(pelton.Error):
        cursor = db.execute("SELECT 1 // (range - 5000000) FROM range(6000000)")
        cursor.to_arrow_table()
    with pytest.raises(pelton.OperationalError, match="has failed"):
        cursor.fetchall()


def test_each_statement_takes_its_own_names_of_a_dict(plain_db):
    assert plain_db.sql(
        "CREATE TABLE t AS SELECT $a AS a; SELECT a + $b FROM t", {"a": 1, "b": 2}
    ).fetchall() == [(3,)]
    with pytest.raises(pelton.ProgrammingError, match=r"\$b"):
        plain_db.sql("DROP TABLE t; SELECT $b", {})
    assert plain_db.sql("FROM t").fetchall() == [(1,)]
