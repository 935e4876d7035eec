import datetime as dt
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_table
from polars.testing import assert_frame_equal

import pelton

EVERY_TYPE = """
    SELECT * FROM (VALUES
        (true, 1::TINYINT, 2::UINTEGER, 3::BIGINT, 4::HUGEINT, 1.5::FLOAT, 2.5::DOUBLE, 1234.56, 'é',
         'b'::BLOB, DATE '2026-02-03', TIMESTAMP '1960-01-02 03:04:05.678',
         TIMESTAMP_NS '2026-01-01 00:00:00.123456', INTERVAL '1 month 2 days 3 hours'),
        {more}
    ) t(flag, tiny, unsigned, big, huge, single, double, cents, text, blob, day, moment, fine, span)
"""
WITH_NULLS = EVERY_TYPE.format(more=f"({', '.join(['NULL'] * 14)})")
WITHOUT_NULLS = f"FROM ({WITH_NULLS}) WHERE flag"
ENDLESS = "SELECT i FROM range(1000000000000000) t(i)"


@pytest.mark.parametrize(
    "sql", [WITH_NULLS, WITHOUT_NULLS, f"{WITHOUT_NULLS} AND tiny = 0"], ids=["nulls", "none", "empty"]
)
def test_every_form_is_duckdbs(db, sql):
    ours, theirs = db.sql(sql), duckdb.sql(sql)
    assert_same_table(ours.to_arrow_table(), theirs.to_arrow_table(), ordered=True)
    assert repr(ours.fetchall()) == repr(theirs.fetchall())
    assert ours.columns == theirs.columns
    assert ours.schema.types == theirs.to_arrow_table().schema.types
    frames = [result.df().drop(columns="blob") for result in (ours, theirs)]
    pd.testing.assert_frame_equal(*frames, check_dtype=bool(ours.fetchall()))
    sql = f"SELECT flag, tiny, unsigned, big, huge, double, cents, text, blob, day, moment FROM ({sql})"
    assert_frame_equal(db.sql(sql).pl(), duckdb.sql(sql).pl())


def test_frames_get_unique_names_and_can_be_written_to(plain_db):
    frame = plain_db.sql("SELECT 1 AS a, 2 AS a").df()
    frame.iloc[0, 0] = 5
    assert frame.to_dict("records") == [{"a": 5, "a_1": 2}]


def test_fetchone(db):
    assert db.sql(f"{ENDLESS} WHERE i > 4").fetchone() == (5,)
    assert db.sql("SELECT 1 WHERE false").fetchone() is None


def test_parameters(plain_db):
    values = [
        None,
        True,
        2**70,
        1.5,
        Decimal("-0.25"),
        "it's",
        b"\0",
        dt.date(2026, 1, 2),
        dt.timedelta(1, 2),
    ]
    assert plain_db.sql(f"SELECT {', '.join('?' * len(values))}", values).fetchall() == [tuple(values)]
    assert plain_db.sql("SELECT ?", [np.longdouble(1.5)]).fetchall() == [(1.5,)]
    with pytest.raises(pelton.NotSupportedError, match="clongdouble"):
        plain_db.sql("SELECT ?", [np.clongdouble(1.5)])
    assert plain_db.sql("SELECT $2, $1", (1, 2)).fetchall() == [(2, 1)]
    assert plain_db.sql("SELECT $km + 1", {"km": 40}).fetchall() == [(41,)]


def test_every_statement_but_the_last_query_runs_at_once(plain_db):
    assert plain_db.sql("CREATE TABLE t AS SELECT 1 AS x; CREATE VIEW v AS SELECT x + 1 FROM t") is None
    failing = plain_db.sql("SELECT 1 // (x - 1) FROM t")
    with pytest.raises(pelton.DataError, match="zero"):
        plain_db.sql("SELECT 1 // (x - 1) FROM t; SELECT 2")
    plain_db.sql("CREATE OR REPLACE TABLE t AS SELECT 2 AS x")
    assert failing.fetchall() == [(1,)]
    assert plain_db.sql("FROM v").fetchall() == [(3,)]


def test_rows_keep_their_source_order(db):
    sql = "SELECT i FROM range(900000) t(i) WHERE i % 3 = 0 UNION ALL SELECT -i FROM range(5) t(i)"
    assert db.sql(sql).to_arrow_table().column(0).to_pylist() == [*range(0, 900_000, 3), 0, -1, -2, -3, -4]


def test_without_preserve_order_all_rows_come_and_order_by_still_holds(db):
    db.sql("SET preserve_insertion_order = false")
    assert sorted(db.sql("FROM range(400000)").to_arrow_table().column(0).to_pylist()) == list(range(400_000))
    ordered = db.sql("FROM range(400000) ORDER BY 1 DESC").to_arrow_table().column(0).to_pylist()
    assert ordered == list(range(400_000))[::-1]


def test_limit_can_be_told_not_to_stop(plain_db):
    plain_db.sql("SET limit_early_stop = false")
    result = plain_db.sql("FROM range(500000) LIMIT 1")
    assert (result.fetchall(), result.stats.rows_scanned) == ([(0,)], 500_000)


def test_show_reads_little_and_keeps_text_as_text(plain_db, capsys):
    result = plain_db.sql(f"SELECT i, '<b>雪' || chr(27) AS \"a<\", NULL::DATE AS d FROM ({ENDLESS})")
    result.show(max_rows=1)
    assert capsys.readouterr().out.splitlines() == [
        "┌───────┬───────────┬──────┐",
        "│   i   │    a<     │  d   │",
        "│ int64 │  varchar  │ date │",
        "├───────┼───────────┼──────┤",
        "│     0 │ <b>雪\\x1b │ NULL │",
        "└───────┴───────────┴──────┘",
        "      The first 1 row     ",
        "",
    ]
    assert result.stats.rows_scanned < 5000
    assert "The first 20 rows" in repr(result)
    assert "<td>&lt;b&gt;雪\\x1b</td>" in result._repr_html_()


def test_show_leaves_out_the_middle_columns_of_a_wide_table(plain_db, capsys):
    plain_db.sql(f"SELECT {', '.join(f'{n} AS c{n}' for n in range(50))}").show(max_width=40)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "│  c0   │  c1   │ … │  c48  │  c49  │"
    assert "50 columns" in lines[-2]


def test_reader_that_has_failed_never_seems_complete(plain_db):
    reader = plain_db.sql("SELECT 1 // (range - 900000) FROM range(2000000)").to_arrow_reader()
    for error in (pelton.DataError, pelton.OperationalError):
        with pytest.raises(error, match="zero"):
            reader.read_all()


def test_threads_share_a_reader(db):
    reader = db.sql("FROM range(9000000)").to_arrow_reader()
    with ThreadPoolExecutor(3) as threads:
        assert sum(threads.map(lambda _: sum(map(len, reader)), range(3))) == 9_000_000


@pytest.mark.parametrize("value", ["'infinity'::DATE", "DATE '5000000-01-01'", "INTERVAL 900000 YEAR"])
def test_value_that_pandas_cannot_hold(plain_db, value):
    with pytest.raises(pelton.DataError, match="Cast it to VARCHAR"):
        plain_db.sql(f"SELECT {value}").df()


@pytest.mark.parametrize(
    ("method", "argument", "value"),
    [
        ("to_arrow_reader", "batch_size", 1.5),
        ("to_arrow_reader", "batch_size", 0),
        ("show", "max_rows", -1),
        ("show", "max_width", "wide"),
        ("write_parquet", "path", 5),
        ("write_parquet", "path", "a\0"),
    ],
)
def test_wrong_argument(plain_db, method, argument, value):
    with pytest.raises(pelton.ProgrammingError, match=argument):
        getattr(plain_db.sql("SELECT 1"), method)(**{argument: value})


def test_stream_is_bounded_and_holds_up_nothing():
    with pelton.connect(workers=2, executor="processes", memory_limit="100MB") as db:
        result = db.sql(ENDLESS)
        reader, rows = result.to_arrow_reader(), 0
        while rows < 40_000_000:
            batch = reader.read_next_batch()
            assert batch.column(0)[0].as_py() == rows
            rows += len(batch)
        assert db.sql("SELECT count(*) FROM range(3000000)").fetchall() == [(3_000_000,)]
        del reader
        gc.collect()
        assert result.stats.stopped_early


def test_other_libraries_read_the_stream(plain_db):
    result = plain_db.sql("FROM range(3)")
    assert pa.table(result).column(0).to_pylist() == pl.DataFrame(result)["range"].to_list() == [0, 1, 2]
    assert [len(batch) for batch in result.to_arrow_reader(2)] == [2, 1]


def test_rows_outlive_the_connection_and_later_queries():
    with pelton.connect(workers=2, executor="processes") as db:
        result = db.sql("SELECT i, 'a rather long text ' || i FROM range(500000) t(i)")
        table = result.to_arrow_table()
        db.sql("SELECT -i FROM range(3000000) t(i)").to_arrow_table()
    gc.collect()
    assert table.column(0).to_pylist() == list(range(500_000))
    assert table.column(1)[-1].as_py() == "a rather long text 499999"
    for use in (result.fetchall, lambda: db.sql("SELECT 1")):
        with pytest.raises(pelton.ProgrammingError, match="closed"):
            use()


def test_write_parquet(db, tmp_path):
    path, sql = tmp_path / "out.parquet", f"SELECT flag, cents, text, day, moment FROM ({WITH_NULLS})"
    db.sql(sql).write_parquet(path, compression="zstd")
    assert_same_table(
        duckdb.read_parquet(str(path)).to_arrow_table(), duckdb.sql(sql).to_arrow_table(), ordered=True
    )
    with pytest.raises(pelton.OperationalError, match="already exists"):
        db.sql("SELECT 1").write_parquet(path)
    db.sql(f"SELECT cents * 2 AS cents FROM '{path}'").write_parquet(path, mode="overwrite")
    assert pq.read_table(path).to_pydict() == {"cents": [Decimal("2469.12"), None]}


def test_write_that_fails_changes_nothing(db, tmp_path):
    path = tmp_path / "out.parquet"
    path.write_text("before")
    with pytest.raises(pelton.DataError, match="zero"):
        db.sql("SELECT 1 // (i - 900000) FROM range(1000000) t(i)").write_parquet(path, mode="overwrite")
    assert (os.listdir(tmp_path), path.read_text()) == (["out.parquet"], "before")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"mode": "replace"}, pelton.ProgrammingError, "overwrite"),
        ({"compression": "zip"}, pelton.ProgrammingError, "snappy"),
        ({"partition_by": ["nowhere"]}, pelton.ProgrammingError, "partition_by"),
        ({"path": "absent/out.parquet"}, pelton.OperationalError, "No such file|not found|cannot find"),
    ],
)
def test_bad_write(plain_db, tmp_path, monkeypatch, options, error, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        plain_db.sql("SELECT 1 AS x").write_parquet(**{"path": "out.parquet"} | options)


def test_explain_analyze_shows_rows_and_time(db):
    query = "SELECT count(*) FROM range(300000) t(i) WHERE i % 3 = 0"
    for text in (db.sql(query).explain(analyze=True), db.sql(f"EXPLAIN ANALYZE {query}").fetchall()[0][1]):
        assert "[300,000 rows]" in text
        assert "[100,000 rows]" in text
        assert " ms" in text
    assert db.sql("EXPLAIN SELECT 1 // 0").fetchall() == [
        ("physical_plan", db.sql("SELECT 1 // 0").explain())
    ]
