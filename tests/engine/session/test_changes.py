"""What INSERT, UPDATE and DELETE promise beyond their answers, which `agreement/statements.sql` has."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import nightly_upsert
import pyarrow as pa
import pytest

import pelton


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET x = x + 1 WHERE x IN (FROM u)",
        "DELETE FROM t USING u WHERE x = y",
        "INSERT INTO t FROM t, u SELECT y",
    ],
)
def test_only_other_tables_than_the_one_being_changed_get_an_exchange(change):
    with pelton.connect(workers=2, scan_shuffle_strategy="always") as db:
        db.sql("CREATE TABLE t AS FROM range(9) r(x); CREATE TABLE u AS FROM range(3) r(y)")
        text = db.sql(f"EXPLAIN {change}").explain()
        assert text.count("No exchange: the statement changes this table") == text.count("Scan t") > 0
        assert text.count("Round-robin exchange") == text.count("Scan u") == 1
        assert db.sql("SELECT sum(x) FROM t").fetchone() == (36,)


def test_explain_analyze_makes_its_change_once(plain_db):
    plain_db.sql("CREATE TABLE t AS SELECT 1 AS x")
    report = plain_db.sql("EXPLAIN ANALYZE UPDATE t SET x = x + 1")
    assert "Scan t: x, rowid  [1 row]" in report.fetchone()[1] and report.fetchall()
    assert plain_db.sql("FROM t").fetchall() == [(2,)]


def test_no_thread_loses_anothers_change(plain_db):
    plain_db.sql("CREATE TABLE t (x INTEGER, y INTEGER); INSERT INTO t VALUES (0, 0)")

    def work(number):
        plain_db.sql(
            "INSERT INTO t VALUES (?, 0); UPDATE t SET y = y + 1 WHERE x = 0".replace("?", str(number))
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 81)))
    assert plain_db.sql("SELECT count(*), sum(x), sum(y) FROM t").fetchone() == (81, 3240, 80)


def test_rows_keep_their_order_through_changes(plain_db):
    plain_db.sql("CREATE TABLE t AS SELECT 9 - range AS x FROM range(10)")
    plain_db.sql("UPDATE t SET x = -x WHERE x IN (SELECT range * 2 FROM range(99999))")
    plain_db.sql("DELETE FROM t WHERE x = ?", [5])
    assert plain_db.sql("FROM t").to_arrow_table()["x"].to_pylist() == [9, -8, 7, -6, -4, 3, -2, 1, 0]


def test_a_reader_that_is_open_sees_none_of_a_change(plain_db):
    plain_db.sql("CREATE TABLE t AS FROM range(300000)")
    result = plain_db.sql("FROM t")
    reader = result.to_arrow_reader()
    first = reader.read_next_batch()
    plain_db.sql("DELETE FROM t")
    assert len(first) + len(reader.read_all()) == 300_000 and result.fetchall() == []


def test_the_callers_own_data_is_never_changed(plain_db):
    plain_db.register("frame", pa.table({"x": [1]}))
    with pytest.raises(pelton.ProgrammingError, match="not a table that CREATE TABLE made"):
        plain_db.sql("DELETE FROM frame")


def test_rowid_is_refused_once_duckdb_would_have_moved_a_row(plain_db):
    plain_db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t FROM range(3); DELETE FROM t WHERE id = 1"
    )
    assert plain_db.sql("SELECT rowid FROM t").fetchall() == [(0,), (2,)]
    plain_db.sql("UPDATE t SET id = 5 WHERE id = 0")
    with pytest.raises(pelton.NotSupportedError, match="rowid"):
        plain_db.sql("SELECT rowid FROM t")


def test_changes_find_their_rows_where_order_is_not_kept():
    with pelton.connect(workers=3, executor="threads", preserve_order=False) as db:
        db.sql("CREATE TABLE t AS SELECT range AS n, 0 AS x FROM range(1500000)")
        db.sql("DELETE FROM t WHERE n % 7 = 0 OR n < 300000; UPDATE t SET x = 1 WHERE n > 1400000")
        want = db.sql(
            "SELECT sum(range), sum(range) FILTER (range > 1400000) FROM range(300000, 1500000) "
            "WHERE range % 7 > 0"
        )
        assert db.sql("SELECT sum(n), sum(n * x) FROM t").fetchall() == want.fetchall()


def test_an_upsert_finds_its_rows_where_order_is_not_kept():
    with pelton.connect(workers=3, executor="threads", preserve_order=False) as db:
        db.sql("CREATE TABLE t (n BIGINT PRIMARY KEY, x TEXT); INSERT INTO t (n) FROM range(800000)")
        # The first rows take the longest.
        db.sql("""
            INSERT INTO t (n) FROM range(800000)
            ON CONFLICT DO UPDATE SET x = CASE WHEN n < 100000 THEN md5(n::TEXT) ELSE '' END
        """)
        assert db.sql("SELECT count(x), sum(length(x)) FROM t").fetchall() == [(800_000, 3_200_000)]


def test_the_nightly_upsert_gives_the_same_table_when_it_is_run_twice(plain_db, tmp_path):
    customers, nights = tmp_path / "customers.parquet", [tmp_path / f"{night}.csv" for night in (1, 2)]
    for night, path in enumerate(nights, 1):
        nightly_upsert.write_changes(plain_db, path, night)
    counts, tables = [], []
    for path in (*nights, nights[1], nights[0]):
        counts.append(nightly_upsert.upsert(plain_db, path, customers))
        tables.append(duckdb.sql(f"FROM '{customers}'").fetchall())
    latest = duckdb.sql(f"SELECT DISTINCT ON (id) * FROM '{tmp_path}/*.csv' ORDER BY id, changed_at DESC")
    assert counts == [6000, 9973, 0, 0] and tables[1:] == [latest.fetchall()] * 3
