"""How created tables are kept: chunks, their statistics, key indexes, and memory."""

import os

import duckdb
import pytest
from oracle import assert_same_table

import pelton
from pelton.planner.common.collector import collector_paused
from pelton.tables.keys import KeyIndex

ROWS = 400_000
EVERY_KIND = f"""
    CREATE TABLE t AS SELECT
        range AS id, nullif(range % 7, 3)::SMALLINT AS small, range / 3 AS f, range % 2 = 0 AS flag,
        CASE WHEN range % 11 > 0 THEN 'a kind of thing ' || range % 5 END AS kind,
        'row number ' || lpad(range::VARCHAR, 7, '0') AS name, to_days(range::INT % 9) AS span,
        (range * 7)::DECIMAL(30, 2) AS wide, CASE WHEN range % 5 > 0 THEN range(range % 3) END AS list,
        CASE WHEN range % 13 > 0 THEN {{'n': range, 'tags': ['a longish tag ' || range % 3, NULL]}} END
        AS part, MAP {{'k' || range % 2: range}} AS pairs
    FROM range({ROWS})
"""


def stats_of(db, sql, params=None):
    result = db.sql(sql, params)
    return result.fetchall(), result.stats


def assert_agree(db, rival, statements):
    for sql in statements:
        ours, theirs = db.execute(sql), rival.execute(sql)
        assert (ours.fetchall() if ours.description else []) == theirs.fetchall(), sql
    assert_same_table(
        db.sql("FROM t").to_arrow_table(), rival.sql("FROM t ORDER BY id").to_arrow_table(), ordered=True
    )


@pytest.mark.in_turn
def test_changes_of_every_size_to_every_kind_of_column(db):
    everything = (
        "small = NULL, f = -f, flag = NOT flag, kind = 'another kind of thing', name = name || '!', "
        "span = span * 2, wide = wide + 1, list = [id], part = {'n': -1, 'tags': [name]}, pairs = NULL"
    )
    conditions = ["id = 140000", "id IN (5, 140000, 140001)", "id % 1000 = 0", "id % 3 = 0", "id > 131071"]
    deletions = ["id = 5", "id % 1000 = 1", "id < 200000 AND id % 4 > 0", "id BETWEEN 262144 AND 393215"]
    statements = [EVERY_KIND, *(f"UPDATE t SET {everything} WHERE {each}" for each in conditions[:3])]
    statements += [f"DELETE FROM t WHERE {each}" for each in deletions]
    statements += [f"UPDATE t SET {everything} WHERE {each}" for each in conditions[1:]]
    statements += ["SELECT kind, count(*), sum(small), max(part.tags[1]) FROM t GROUP BY 1 ORDER BY 1"]
    assert_agree(db, duckdb.connect(), statements)


@pytest.mark.parametrize(
    ("condition", "count", "most_rows"),
    [
        ("id = 7", 1, 140_000),
        ("name >= 'row number 0399990'", 10, 140_000),
        (f"id IN ({', '.join(map(str, range(1000)))})", 1000, 140_000),
        ("name IN ('row number 0000001', 'row number 0399999')", 2, 280_000),
        ("f < 0", 0, 0),
        ("id IS NULL", 0, 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_chunks_that_cannot_pass_are_skipped(plain_db, condition, count, most_rows):
    plain_db.sql(EVERY_KIND)
    rows, stats = stats_of(plain_db, f"SELECT count(*) FROM t WHERE {condition}")
    assert rows == [(count,)] and stats.rows_scanned <= most_rows


@pytest.mark.parametrize(
    ("type", "old", "new"),
    [
        ("DOUBLE", "range", "'nan'"),
        ("DOUBLE", "'nan'", "-0.0"),
        ("BIGINT", "NULL", "5"),
        ("UBIGINT", "range", "18446744073709551615"),
        ("VARCHAR", "repeat('z', 200) || range", "repeat('z', 200) || 'z'"),
        ("BLOB", r"repeat('\xFF', 200)::BLOB", r"repeat('\xFF', 201)::BLOB"),
        ("INTERVAL", "to_days(range::INT)", "INTERVAL 200 MONTH"),
        ("BOOLEAN", "false", "true"),
    ],
)
def test_no_statistic_hides_a_row(plain_db, type, old, new):
    plain_db.sql(f"CREATE TABLE t AS SELECT range AS id, ({old})::{type} AS x FROM range(3000)")
    for _ in range(2):  # As a patch, and then written afresh.
        plain_db.sql(f"UPDATE t SET x = {new} WHERE id = 9")
        for test in (f"x = ({new})::{type}", f"x IN (({new})::{type}, NULL)", f"x >= ({new})::{type}"):
            assert (9,) in plain_db.sql(f"SELECT id FROM t WHERE {test}").fetchall(), test
        plain_db.sql("CREATE OR REPLACE TABLE t AS FROM t")


def test_a_key_finds_its_row_without_a_scan(plain_db):
    plain_db.sql("CREATE TABLE t (code VARCHAR PRIMARY KEY, a INT, b INT, n INT, UNIQUE (a, b))")
    plain_db.sql(
        f"INSERT INTO t SELECT md5(range::TEXT), range % 1000, range // 1000, range FROM range({ROWS})"
    )
    plain_db.sql("DELETE FROM t WHERE n = 6; UPDATE t SET code = 'moved' WHERE n = 7; BEGIN")
    plain_db.sql(
        "INSERT INTO t VALUES ('undone', -1, -1, -1); ROLLBACK; INSERT INTO t VALUES ('new', -2, -2, -2)"
    )
    for condition, want in {
        "code = md5('5')": [(5,)],
        "code IN (md5('6'), md5('7'), 'moved', 'undone', 'new')": [(7,), (-2,)],
        "b = 3 AND a IN (1, 2) AND n > 3001": [(3002,)],
    }.items():
        rows, stats = stats_of(plain_db, f"SELECT n FROM t WHERE {condition}")
        assert rows == want and stats.rows_scanned <= 2


def test_an_index_stays_right_as_it_grows_and_its_rows_come_and_go(plain_db):
    plain_db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    for n in range(150):
        plain_db.execute("INSERT INTO t SELECT range + ?, 0 FROM range(10)", [10 * n + 1])
        plain_db.execute("DELETE FROM t WHERE id = 0; INSERT INTO t VALUES (0, ?)", [n])
        with pytest.raises(pelton.IntegrityError, match=f"{{'id': {5 * n}}}"):
            plain_db.execute("INSERT INTO t VALUES (-1, 0), (?, 0)", [5 * n])
    assert plain_db.sql("SELECT count(*), min(id), sum(n) FROM t").fetchall() == [(1501, 0, 149)]


def test_many_rows_with_one_key_fail_or_fold_quickly(plain_db):
    plain_db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    with pytest.raises(pelton.IntegrityError):
        plain_db.sql(f"INSERT INTO t SELECT 1, range FROM range({ROWS})")
    plain_db.sql(f"INSERT OR IGNORE INTO t SELECT range % 2, range FROM range({ROWS})")
    assert plain_db.sql("FROM t").fetchall() == [(0, 0), (1, 1)]


def test_small_inserts_gather_into_few_chunks(plain_db):
    plain_db.sql("CREATE TABLE t (id INT, note VARCHAR)")
    for n in range(300):
        plain_db.execute("INSERT INTO t VALUES (?, ?)", [n, f"a note that is long {n}"])
    rows, stats = stats_of(plain_db, "FROM t")
    assert rows == [(n, f"a note that is long {n}") for n in range(300)] and stats.splits_total < 8


def test_the_planner_knows_how_many_values_a_column_has(plain_db):
    plain_db.sql(EVERY_KIND)
    table = plain_db._session.names.shared()["t", "table"].source
    guesses = [
        table.statistics([field.name for field in table.fields].index(name)).distinct
        for name in ("id", "name", "kind", "small")
    ]
    assert guesses == pytest.approx([ROWS, ROWS, 6, 6], rel=0.1)


def test_processes_read_a_table_in_place():
    with pelton.connect(workers=2, executor="processes", scan_shuffle_strategy="disabled") as db:
        db.create_function("worker", os.getpid, [], "INTEGER", parallel=True)
        db.sql(f"{EVERY_KIND}; UPDATE t SET name = 'x' WHERE id = 3; DELETE FROM t WHERE id = 4")
        rows, stats = stats_of(db, f"SELECT count(*), max(name) FROM t WHERE worker() <> {os.getpid()}")
        assert rows == [(ROWS - 1, "x")] and stats.exchanged_bytes < 100_000


def test_a_table_past_the_memory_limit_changes_as_any_other():
    statements = [
        "CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT, note VARCHAR)",
        "INSERT INTO t SELECT range, range, repeat('x', 40) || range FROM range(1200000)",
        "UPDATE t SET n = -n, note = note || '!' WHERE id % 2 = 0",
        "DELETE FROM t WHERE id % 3 > 0 AND id > 500000",
        "INSERT OR REPLACE INTO t SELECT range * 7 % 500000, 0, 'again' FROM range(200000)",
        "SELECT note FROM t WHERE id = 1199997",
    ]
    with pelton.connect(workers=2, memory_limit="64MB", fusion="never") as db:
        assert_agree(db, duckdb.connect(), statements)
        assert db._database._pool.arena._bytes_charged <= 64e6 / 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.posix("fork")
def test_a_forked_child_keeps_the_rows_that_its_parent_drops():
    with pelton.connect(workers=2, executor="processes", fusion="never") as db:
        db.sql(f"CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t FROM range({ROWS})")
        wait, go = os.pipe()
        if not (child := os.fork()):
            try:
                os.read(wait, 1)
                db.sql("INSERT OR IGNORE INTO t VALUES (5), (-1)")
                os._exit(db.sql("SELECT sum(id) FROM t").fetchone() != (ROWS * (ROWS - 1) // 2 - 1,))
            finally:
                os._exit(2)
        db.sql(f"DROP TABLE t; CREATE TABLE u AS SELECT 7::INT FROM range({4 * ROWS})")
        os.write(go, b"!")
        assert os.waitpid(child, 0)[1] == 0


def test_changes_that_are_undone_do_not_each_make_an_index(plain_db, monkeypatch):
    plain_db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t FROM range(280)")
    made = []
    monkeypatch.setattr("pelton.tables.keys.KeyIndex", lambda *given: made.append(1) or KeyIndex(*given))
    for _ in range(8):
        plain_db.sql("BEGIN; INSERT INTO t FROM range(280, 310); ROLLBACK")
    assert len(made) <= 3
    plain_db.sql("INSERT OR IGNORE INTO t FROM range(270, 310)")
    assert plain_db.sql("SELECT count(*) FROM t").fetchall() == [(310,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(n) FROM big",
        "SELECT count(*) FROM big AS a JOIN big AS b USING (n) WHERE a.n < 9",
        "SELECT (SELECT min(n) FROM big), (SELECT max(n) FROM big)",
        "SELECT n % 7, count(*) FROM big GROUP BY 1 ORDER BY 2 LIMIT 3",
        "WITH RECURSIVE r(n) AS (SELECT min(n) FROM big UNION SELECT (n + 1) % 50 FROM r) FROM r",
    ],
)
def test_a_dropped_table_is_freed_at_once_whatever_has_read_it(db, sql):
    db.sql("FROM range(1)").fetchall()
    free_bytes = db._database._pool.arena.free_bytes
    with collector_paused():
        before = free_bytes(1 << 30)
        db.sql("CREATE TABLE big AS SELECT range AS n FROM range(3000000)")
        cursor = db.cursor().execute(sql)
        assert cursor.fetchall()
        db.sql("DROP TABLE big")
        db._database._pool.settle()
        assert free_bytes(1 << 30) > before - 12_000_000 and cursor.description
