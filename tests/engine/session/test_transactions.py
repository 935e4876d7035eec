"""Each cursor has a transaction, temporary tables and variables of its own, as in DuckDB."""

import gc
import random
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pelton

TABLES = """
    CREATE TABLE plain AS SELECT range::INT AS id, 0 AS a, 'x' AS b FROM range(8);
    CREATE TABLE keyed (id INT PRIMARY KEY, a INT, b VARCHAR); INSERT INTO keyed FROM plain
"""
# Each comes up as often as its weight says. Every `{n}` is new, so an UPDATE always changes its rows.
STATEMENTS = {
    "BEGIN": 7,
    "COMMIT": 5,
    "ROLLBACK": 2,
    "FROM {t}": 6,
    "INSERT INTO {t} VALUES (add({id}, 4), {n}, 'new')": 5,
    "INSERT INTO plain SELECT id + 1, a, b FROM keyed WHERE id % 4 = {id} % 4": 1,
    "UPDATE {t} SET a = {n} WHERE id = {id}": 4,
    "UPDATE {t} SET a = a + {n} WHERE mod(id, 5) = {id} % 5": 2,
    "UPDATE {t} SET b = 'b{n}' WHERE abs(id - {id}) <= 1": 3,
    "DELETE FROM {t} WHERE id = {id}": 4,
    "CREATE OR REPLACE TEMP TABLE plain AS FROM keyed": 0.5,
    "DROP TABLE IF EXISTS temp.main.plain": 0.5,
    "CREATE OR REPLACE TABLE extra AS SELECT {n} AS n FROM keyed LIMIT 1": 1,
    "INSERT INTO extra VALUES ({n})": 0.5,
    "DROP TABLE IF EXISTS extra": 0.5,
    "FROM extra": 0.5,
    "SET VARIABLE v = {n}": 0.5,
    "SELECT getvariable('v') FROM keyed LIMIT 1": 0.5,
}


def outcome(cursor, sql, errors):
    try:
        cursor.execute(sql)
        return sorted(cursor.fetchall()) if sql.startswith(("FROM", "SELECT")) else "done"
    except errors:
        return "failed"


def interleave(seed):
    draw, log, in_transaction = random.Random(seed), [], [False] * 3
    with pelton.connect(workers=1, fusion="never") as db, duckdb.connect() as rival:
        db.execute(TABLES)
        rival.execute(TABLES)
        pairs = [(db.cursor(), rival.cursor()) for _ in range(3)]

        def both(who, sql):
            log.append(f"{who}: {sql}")
            got = outcome(pairs[who][0], sql, pelton.Error)
            assert got == outcome(pairs[who][1], sql, duckdb.Error), "\n".join(log)

        for n in range(1, 60):
            who, (form,) = draw.randrange(3), draw.choices(list(STATEMENTS), list(STATEMENTS.values()))
            if form == "BEGIN" and in_transaction[who] and draw.random() < 0.9:
                continue  # It would abort the transaction, and too few would get far.
            if form in ("BEGIN", "COMMIT", "ROLLBACK"):
                in_transaction[who] = form == "BEGIN"
            both(who, form.format(t=draw.choice(["plain", "keyed"]), id=draw.randrange(10), n=n))
        for who in range(3):
            for sql in ("COMMIT", "FROM plain", "FROM memory.plain", "FROM keyed", "FROM extra"):
                both(who, sql)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
@pytest.mark.slow
def test_three_cursors_agree_with_duckdb(seed):
    interleave(seed)


@pytest.mark.slow
@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_three_cursors_agree_with_duckdb_at_length(seed):
    interleave(seed)


def rows(cursor, sql):
    return cursor.execute(sql).fetchall()


def test_large_changes_to_one_table_are_all_kept(db):
    steps = [
        (0, "BEGIN; DELETE FROM t WHERE id % 7 = 0; UPDATE t SET s = s || '!' WHERE id % 3 = 0"),
        (1, "BEGIN; UPDATE t SET x = -x WHERE id % 2 = 0; INSERT INTO t SELECT -id, x, s, l FROM t"),
        (2, "DELETE FROM t WHERE id % 7 = 1 AND id > 100000"),
        (1, "DELETE FROM t WHERE id < -5000 OR id % 7 = 2; COMMIT"),
        (0, "INSERT INTO t VALUES (NULL, 1, 'last', NULL); COMMIT"),
    ]
    tables = []
    for engine in (db, duckdb.connect()):
        engine.execute(
            "CREATE TABLE t AS SELECT range AS id, range / 1 AS x, 'row ' || range AS s, [range] AS l "
            "FROM range(400000)"
        )
        cursors = [engine.cursor() for _ in range(3)]
        for who, sql in steps:
            cursors[who].execute(sql)
        tables.append(engine.sql("FROM t").fetchall())
    assert tables[0] == tables[1]


@pytest.mark.parametrize(
    ("first", "second", "last", "message"),
    [
        ("UPDATE t SET a = 5", "UPDATE t SET a = 6", None, "same rows"),
        ("DELETE FROM t", "UPDATE t SET id = 6", None, "same rows"),
        ("CREATE TABLE u (a INT)", "CREATE VIEW u AS FROM t", None, "created or dropped"),
        ("INSERT INTO t VALUES (2, 2, 2)", "INSERT INTO t VALUES (2, 3, 3)", "COMMIT", "duplicate key"),
        ("INSERT INTO t VALUES (2, 1, 1)", "CREATE UNIQUE INDEX i ON t (a)", "COMMIT", "duplicate key"),
        ("CREATE UNIQUE INDEX i ON t (a)", "INSERT INTO t VALUES (2, 1, 1)", "COMMIT", "duplicate key"),
        ("UPDATE t SET a = 5", "UPDATE t SET b = 5", "COMMIT", "CHECK"),
        ("INSERT INTO t VALUES (2, 2, 2)", "DROP TABLE t", "COMMIT", "dropped or replaced"),
        ("INSERT INTO t VALUES (2, 2, 2)", "ALTER TABLE t ADD c INT", "COMMIT", "dropped or replaced"),
        ("FROM t", "INSERT INTO t VALUES (2, 2, 2)", "ALTER TABLE t ADD c INT", "meanwhile"),
        ("ALTER TABLE t ADD c INT", "INSERT INTO t VALUES (2, 2, 2)", None, "dropped or replaced"),
        ("CREATE TABLE u (id INT REFERENCES t)", "DROP TABLE t", "COMMIT", "came to need it"),
        ("DROP TABLE t", "CREATE TABLE u (id INT REFERENCES t)", "COMMIT", "came to need it"),
        ("CREATE TABLE s.u (a INT)", "DROP SCHEMA s", "COMMIT", "was dropped while"),
        ("DROP SCHEMA s", "CREATE TABLE s.u (a INT)", "COMMIT", "was dropped while"),
        ("CREATE INDEX i ON t (a)", "DROP TABLE t", "COMMIT", "was dropped while"),
    ],
)
def test_conflict_is_an_error(plain_db, first, second, last, message):
    plain_db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, CHECK (a + b < 9)); CREATE SCHEMA s")
    plain_db.sql("INSERT INTO t VALUES (1, 1, 1)")
    one, other = plain_db.cursor().execute(f"BEGIN; {first}"), plain_db.cursor()
    if last:
        other.execute(second)
    with pytest.raises(pelton.DatabaseError, match=message):
        one.execute(last) if last else other.execute(second)


@pytest.mark.parametrize("order", [1, -1])
def test_two_transactions_never_leave_an_orphan(plain_db, order):
    plain_db.sql("CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (id INT REFERENCES p)")
    plain_db.sql("INSERT INTO p VALUES (1)")
    changes = ["DELETE FROM p", "INSERT INTO c VALUES (1)"][::order]
    first, second = (plain_db.cursor().execute(f"BEGIN; {change}") for change in changes)
    first.commit()
    with pytest.raises(pelton.IntegrityError, match="foreign key"):
        second.commit()


def test_update_that_changes_nothing_overwrites_nothing(plain_db):
    plain_db.sql("CREATE TABLE t AS SELECT 1 AS a, 0.0::DOUBLE AS z, NULL::INT AS n")
    idle = plain_db.cursor().execute("BEGIN; UPDATE t SET a = a, z = -z, n = n")
    plain_db.sql("UPDATE t SET a = 2, n = 3")
    idle.commit()
    assert rows(plain_db, "SELECT a, z::VARCHAR, n FROM t") == [(2, "-0.0", 3)]


@pytest.mark.parametrize(
    "clash",
    [
        "UPDATE keyed SET id = 100 WHERE id = 1",
        "UPDATE keyed SET id = 2 WHERE id = 1",
        "INSERT INTO keyed VALUES (100)",
        "INSERT INTO keyed VALUES (2)",
    ],
)
def test_transaction_that_is_behind_is_refused_a_taken_key_at_once(plain_db, clash):
    plain_db.sql("CREATE TABLE keyed (id INT PRIMARY KEY); INSERT INTO keyed VALUES (1)")
    cursor = plain_db.cursor()
    cursor.execute("BEGIN; INSERT INTO keyed VALUES (100)")
    plain_db.sql("INSERT INTO keyed VALUES (2)")
    cursor.execute("INSERT INTO keyed VALUES (101)")
    with pytest.raises(pelton.IntegrityError, match="duplicate key"):
        cursor.execute(clash)


def test_the_connections_own_calls_share_one_transaction(plain_db):
    cursor = plain_db.cursor()
    plain_db.sql("CREATE TABLE t (n INT); BEGIN; CREATE TEMP TABLE own (n INT); SET VARIABLE v = 1")
    plain_db.execute("INSERT INTO t VALUES (1)").close()
    plain_db.executemany("INSERT INTO t VALUES (?)", [[2]])
    cursor.commit()
    assert plain_db.sql("FROM t").fetchall() == [(1,), (2,)] and rows(cursor, "FROM t") == []
    plain_db.commit()
    assert rows(cursor, "SELECT count(*), getvariable('v') FROM t") == [(2, None)]
    assert rows(plain_db, "FROM own") == []
    with pytest.raises(pelton.ProgrammingError, match="not found"):
        cursor.execute("FROM own")


def test_cursor_sees_what_is_registered_whatever_transaction_is_open(plain_db):
    plain_db.sql("CREATE TABLE t (n BIGINT); BEGIN")
    cursor = plain_db.cursor().execute("BEGIN; FROM t")
    plain_db.create_function("twice", lambda n: 2 * n, ["BIGINT"], "BIGINT")
    for n in (1, 2):
        plain_db.register("batch", pa.table({"n": [n]}))
        cursor.execute("INSERT INTO t SELECT twice(n) FROM batch")
    plain_db.unregister("batch")
    assert rows(cursor, "FROM t") == [(2,), (4,)]
    with pytest.raises(pelton.ProgrammingError, match="not found"):
        cursor.execute("FROM batch")


@pytest.mark.parametrize(
    "bad", ["SELEC", "FROM nowhere", "INSERT INTO t VALUES ('x')", "SELECT error('x') FROM t", "BEGIN"]
)
def test_error_aborts_the_transaction(plain_db, bad):
    plain_db.sql("CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (1)")
    with pytest.raises(pelton.Error):
        plain_db.sql(bad).fetchall()
    with pytest.raises(pelton.OperationalError, match="aborted"):
        plain_db.sql("INSERT INTO t VALUES (2)")
    plain_db.commit()
    assert rows(plain_db, "FROM t") == []


@pytest.mark.parametrize("is_closed", [True, False])
def test_cursor_that_is_closed_or_dropped_rolls_back_and_frees_its_tables(plain_db, is_closed):
    plain_db.sql("CREATE TABLE t AS SELECT 1 AS n")
    free_bytes = plain_db._database._pool.arena.free_bytes
    before = free_bytes(1 << 30)
    cursor = plain_db.cursor().execute(
        "CREATE TEMP TABLE big AS FROM range(3000000); BEGIN; UPDATE t SET n = 2"
    )
    assert rows(cursor, "SELECT count(*) FROM big") == [(3_000_000,)]
    assert free_bytes(1 << 30) < before - 20_000_000
    if is_closed:
        cursor.close()
    else:
        del cursor
        gc.collect()
    plain_db.sql("UPDATE t SET n = n + 10")
    assert rows(plain_db, "FROM t") == [(11,)] and free_bytes(1 << 30) > before - 1_000_000


def test_long_change_holds_up_no_other_table(plain_db):
    plain_db.sql("CREATE TABLE t AS FROM range(3); CREATE TABLE log (n BIGINT)")
    logger, other = plain_db.cursor(), plain_db.cursor().execute("BEGIN; INSERT INTO t VALUES (7)")

    @plain_db.function
    def logged(n: int) -> int:
        logger.execute("INSERT INTO log VALUES (?)", [n])
        other.commit()
        return -n

    plain_db.sql("UPDATE t SET range = logged(range)")
    assert rows(plain_db, "FROM t") == [(0,), (-1,), (-2,), (7,)]
    assert rows(plain_db, "FROM log") == [(0,), (1,), (2,)]


def test_cursors_outside_transactions_take_turns(plain_db):
    plain_db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (0, 0)")

    def work(number):
        with plain_db.cursor() as cursor:
            cursor.execute(f"UPDATE t SET n = n + 1 WHERE id = 0; INSERT INTO t VALUES ({number}, 0)")
            cursor.execute(
                f"CREATE OR REPLACE TABLE last AS SELECT 1; CREATE TABLE IF NOT EXISTS t{number % 3} (a INT)"
            )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 61)))
    assert rows(plain_db, "SELECT count(*), sum(n) FROM t") == [(61, 60)]


def test_threads_that_retry_their_conflicts_lose_nothing(plain_db):
    plain_db.sql(
        "CREATE TABLE accounts AS SELECT range AS id, 0 AS total FROM range(3); CREATE TABLE log (n INT)"
    )

    def pay(number):
        with plain_db.cursor() as cursor:
            while True:
                try:
                    cursor.execute("BEGIN; UPDATE accounts SET total = total + 1 WHERE id = ?", [number % 3])
                    cursor.execute(f"INSERT INTO log VALUES ({number}); COMMIT")
                    return
                except pelton.OperationalError:
                    cursor.rollback()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pay, range(60)))
    assert rows(plain_db, "SELECT total FROM accounts") == [(20,)] * 3
    assert sorted(rows(plain_db, "FROM log")) == [(n,) for n in range(60)]


@pytest.mark.parametrize("values", [("7", "NULL"), ("NULL", "7")])
def test_an_update_to_null_conflicts_like_any_other(plain_db, values):
    plain_db.sql("CREATE TABLE t AS SELECT 1 AS a")
    first = plain_db.cursor().execute(f"BEGIN; UPDATE t SET a = {values[0]}")
    with pytest.raises(pelton.OperationalError):
        plain_db.sql(f"UPDATE t SET a = {values[1]}")
    first.commit()
    assert rows(plain_db, f"SELECT a IS NOT DISTINCT FROM {values[0]} FROM t") == [(True,)]
