"""A text that comes again skips planning, and still answers for things as they are now."""

import gc
import itertools
import os
import time
import weakref

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scripts import wait_until

import pelton
from pelton.io.filesystem.listing import Files
from pelton.session import planning, prepared


def write(path, **columns):
    pq.write_table(pa.table(columns), path)


@pytest.fixture
def planned(monkeypatch):
    """The steps of planning, as they happen."""
    steps = []
    for module, name in ((prepared, "bind"), (planning, "optimize")):
        step = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, step=step, **k: steps.append(step) or step(*a, **k))
    return steps


def test_the_same_text_is_planned_once_and_read_each_time(plain_db, tmp_path, planned):
    write(tmp_path / "t.parquet", n=[1, 2, 3])
    wait_until(lambda: Files([str(tmp_path / "t.parquet")]).listed()[0].file.is_settled)
    sql = f"SELECT sum(n) FROM '{tmp_path}/t.parquet'"
    for _ in range(3):
        result = plain_db.sql(sql)
        assert (result.fetchall(), result.stats.rows_scanned, len(planned)) == ([(6,)], 3, 2)
    assert plain_db.sql(sql).fetchone() == (6,)


def test_files_that_change_or_appear_are_seen(plain_db, tmp_path):
    sql = f"FROM '{tmp_path}/*.parquet'"
    write(tmp_path / "a.parquet", n=[1])
    assert plain_db.sql(sql).fetchall() == [(1,)]
    write(tmp_path / "b.parquet", n=[2])
    assert plain_db.sql(sql).fetchall() == [(1,), (2,)]
    (tmp_path / "b.parquet").unlink()
    write(tmp_path / "a.parquet", word=["one"])
    assert (plain_db.sql(sql).columns, plain_db.sql(sql).fetchall()) == (["word"], [("one",)])


@pytest.mark.parametrize("tick", [10**9, 2 * 10**9])
@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_rewrite_within_one_tick_of_a_coarse_clock_is_seen(plain_db, tmp_path, monkeypatch, name, tick):
    def coarse(look):
        def call(*arguments, **options):
            status = look(*arguments, **options)
            return os.stat_result(status, {"st_mtime_ns": moment, "st_ctime_ns": moment})

        return call

    moment = time.time_ns() // tick * tick
    monkeypatch.setattr(time, "time_ns", itertools.count(moment + tick - 10**6).__next__)
    for look in ("stat", "fstat"):
        monkeypatch.setattr(os, look, coarse(getattr(os, look)))
    for column, value in (("a", 1), ("b", 2)):
        plain_db.sql(f"COPY (SELECT {value} AS {column}) TO '{tmp_path / name}'")
        result = plain_db.sql(f"FROM '{tmp_path / name}' WHERE #1 > 0")
        assert (result.columns, result.fetchall()) == ([column], [(value,)])


def test_a_relative_path_follows_the_working_folder(plain_db, tmp_path, monkeypatch):
    for number in (1, 2):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        write("t.parquet", n=[number])
        assert plain_db.sql("FROM 't.parquet'").fetchall() == [(number,)]


@pytest.mark.parametrize(
    ("sql", "change", "before", "after"),
    [
        ("SELECT count(*) FROM t", "INSERT INTO t VALUES (5)", 2, 3),
        ("SELECT max(n) FROM t", "CREATE OR REPLACE TABLE t AS SELECT 9 AS n", 1, 9),
        ("SELECT twice(4)", "CREATE OR REPLACE MACRO twice(x) AS x * x", 8, 16),
        ("SELECT getvariable('v')", "SET VARIABLE v = 2", 1, 2),
        ("FROM t ORDER BY n LIMIT 1", "SET default_null_order = 'nulls_first'", 1, None),
        ("SELECT hour(TIMESTAMPTZ '2026-01-01 12:00+00')", "SET TimeZone = 'Asia/Tokyo'", 12, 21),
    ],
)
def test_changes_to_the_connection_are_seen(plain_db, sql, change, before, after):
    plain_db.sql("CREATE TABLE t AS FROM (VALUES (1), (NULL)) v(n); CREATE MACRO twice(x) AS 2 * x")
    plain_db.sql("SET VARIABLE v = 1; SET TimeZone = 'UTC'")
    assert [plain_db.sql(sql).fetchall() for _ in range(2)] == [[(before,)]] * 2
    plain_db.sql(change)
    assert plain_db.sql(sql).fetchall() == [(after,)]


@pytest.mark.parametrize(
    "sql",
    ["SELECT now()", "SELECT random()", "SELECT uuid()", "SELECT list(n) FROM (FROM t USING SAMPLE 20)"],
)
def test_what_is_drawn_is_drawn_again(plain_db, sql):
    plain_db.sql("CREATE TABLE t AS FROM range(1000) r(n)")
    first = plain_db.sql(sql).fetchall()
    time.sleep(0.002)
    assert plain_db.sql(sql).fetchall() != first


def test_variables_and_parameters_are_looked_at_each_time(plain_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numbers").mkdir()
    write("numbers/t.parquet", n=[0])
    assert plain_db.sql("FROM numbers").fetchall() == [(0,)]
    for number in (1, 2):
        numbers = pa.table({"n": [number]})  # noqa: F841
        assert plain_db.sql("FROM numbers").fetchall() == [(number,)]
        assert plain_db.sql("SELECT ?", [number]).fetchall() == [(number,)]
    with pytest.raises(pelton.ProgrammingError):
        plain_db.sql("SELECT ?")


def test_a_kept_query_holds_neither_a_dropped_table_nor_its_connection():
    db, table = pelton.connect(workers=1), pa.table({"n": [1]})
    db.register("t", table).sql("FROM t").fetchall()
    was_registered, was_open = weakref.ref(table), weakref.ref(db._session)
    db.unregister("t").sql("SELECT 1").fetchall()
    del table
    gc.collect()
    assert was_registered() is None
    gc.disable()
    try:
        del db
        assert was_open() is None
    finally:
        gc.enable()
