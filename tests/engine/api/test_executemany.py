"""`executemany` inserts in bulk, and yet does what a statement for each row would."""

import datetime as dt
from decimal import Decimal

import duckdb
import pytest

import pelton
from pelton.session import commands

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(9, 2) CHECK (n < 500), day DATE DEFAULT '2026-01-01')"
MIXED = [(1, 1, "2026-02-03"), ("2", 2.5, dt.date(2026, 4, 5)), (3, Decimal("0.125"), None), (4, None, None)]
REPEATING = [(n % 5, n, None) for n in range(20)]


def outcome(engine, sql, rows, error):
    engine.execute(TABLE)
    try:
        count = engine.executemany(sql, rows).rowcount
    except error:
        count = "failed"
    return count, engine.sql("FROM t ORDER BY id").fetchall()


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("INSERT INTO t VALUES (?, ?, ?)", MIXED),
        ("INSERT INTO t (n, id) VALUES ($n * 2, $id)", [{"id": n, "n": n} for n in range(9)]),
        ("INSERT INTO t VALUES (?, ? + 1, DEFAULT)", [(1, 1), (2, 2.5), (3, None)]),
        ("INSERT INTO t VALUES (?, length(?), ?::DATE + 1)", [(n, "x" * n, "2026-01-31") for n in range(5)]),
        ("INSERT INTO t VALUES (?, (SELECT count(*) FROM t), NULL)", [(n,) for n in range(5)]),
        ("INSERT INTO t VALUES (?, ?, ?)", REPEATING),
        ("INSERT INTO t VALUES (?, ?, NULL)", [(n, n * 60) for n in range(20)]),
        ("INSERT INTO t VALUES (?, ?, NULL)", [(1, "1"), (2, "two"), (3, "3")]),
        ("INSERT INTO t VALUES (?, ?, NULL)", [(1, 1), (2, 2), (3,), (4, 4)]),
        ("INSERT OR IGNORE INTO t VALUES (?, ?, ?)", REPEATING),
        ("INSERT OR REPLACE INTO t VALUES (?, ?, ?)", REPEATING),
        ("INSERT INTO t VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n", REPEATING),
    ],
)
def test_agrees_with_duckdb(plain_db, sql, rows):
    assert outcome(plain_db, sql, rows, pelton.Error) == outcome(duckdb.connect(), sql, rows, duckdb.Error)


def test_many_rows_take_one_statement(plain_db, monkeypatch):
    applied, apply = [], commands.apply_change
    monkeypatch.setattr(commands, "apply_change", lambda *given: applied.append(1) or apply(*given))
    rows = ([n, None if n % 3 else 1.5, None] for n in range(1000))
    assert outcome(plain_db, "INSERT INTO t VALUES (?, ?, ?)", rows, ())[0] == 1000
    assert len(applied) == 1


def test_rows_before_a_generator_fails_stay(plain_db):
    def rows():
        row = [0]
        for row[0] in range(3):
            yield row
        raise ZeroDivisionError

    _, kept = outcome(plain_db, "INSERT INTO t (id) VALUES (?)", rows(), ZeroDivisionError)
    assert [id for id, *_ in kept] == [0, 1, 2]


def test_a_failure_aborts_the_transaction(plain_db):
    plain_db.sql(f"{TABLE}; BEGIN")
    with pytest.raises(pelton.IntegrityError, match="'id': 0"):
        plain_db.executemany("INSERT INTO t VALUES (?, ?, ?)", REPEATING)
    plain_db.commit()
    assert plain_db.sql("FROM t").fetchall() == []


def test_counts_add_up(plain_db):
    plain_db.sql(f"{TABLE}; INSERT INTO t (id) FROM range(9)")
    cursor = plain_db.executemany("UPDATE t SET n = 1 WHERE id < ?", [[2], [3]])
    assert (cursor.rowcount, cursor.fetchall()) == (5, [(5,)])
    assert cursor.execute("DELETE FROM t WHERE id > 6 RETURNING id").rowcount == 2
    assert cursor.fetchall() == [(7,), (8,)]
    assert cursor.execute("FROM t").rowcount == -1


def test_a_null_has_no_type_although_other_rows_give_one(plain_db):
    plain_db.sql("CREATE TABLE t (n BIGINT)")
    rows = [(1.0, None), (None, None), (None, 2.0), (3.0, 4.0)]
    plain_db.executemany(f"INSERT INTO t VALUES (coalesce(?, ?, {2**53 + 1}))", rows)
    assert plain_db.sql("FROM t").fetchall() == [(1,), (2**53 + 1,), (2,), (3,)]


def test_each_value_takes_its_own_member_of_a_union(plain_db):
    plain_db.sql("CREATE TABLE t (u UNION(i INT, s TEXT))")
    plain_db.executemany("INSERT INTO t VALUES (?)", [[1], ["x"], ["5"], [None]])
    plain_db.executemany("INSERT INTO t VALUES (?)", [[None], [2]])
    found = plain_db.sql("SELECT u, union_tag(u) FROM t").fetchall()
    assert found == [(1, "i"), ("x", "s"), ("5", "s"), (None, None), (None, None), (2, "i")]
