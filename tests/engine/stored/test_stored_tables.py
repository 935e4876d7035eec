"""A stored table changes as one in memory does, and other tools can read and write it."""

import datetime as dt
import os
from collections import Counter

import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from stored_changes import run_seed

import pelton

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def files_of(path):
    return set(DeltaTable(path).file_uris())


def test_random_changes_agree_with_duckdb():
    outcomes = sum((run_seed(seed) for seed in range(3)), Counter())
    assert {
        ("MERGE", "done"),
        ("INSERT", "constraint"),
        ("ALTER", "done"),
        ("COMMIT", "done"),
    } <= outcomes.keys()


@pytest.mark.slow
@pytest.mark.parametrize(("first", "executor"), [(10, "threads"), (20, "processes")])
def test_many_random_changes_agree_however_they_run(first, executor):
    assert all(
        run_seed(seed, workers=2, executor=executor, fusion="auto") for seed in range(first, first + 5)
    )


def test_change_rewrites_only_its_files_and_keeps_the_order(connect, folder):
    db = connect(workers=2)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, xs VARCHAR[])")
    for part in range(3):
        db.sql(
            "INSERT INTO t SELECT range, ['a long enough text ' || range] FROM range(?, ?)",
            [part * 200_000, (part + 1) * 200_000],
        )
    for change, replaced in [
        ("UPDATE t SET xs = ['new', NULL] WHERE id IN (200000, 399999)", 1),
        ("DELETE FROM t WHERE id = 5 OR id >= 400000", 2),
        ("INSERT INTO t VALUES (0, []), (5, NULL) ON CONFLICT DO UPDATE SET xs = excluded.xs", 1),
        ("UPDATE t SET xs = NULL WHERE id < 0", 0),
        ("ALTER TABLE t ADD COLUMN more TIMESTAMP", 0),
        ("ALTER TABLE t ALTER more SET DEFAULT '2026-01-01'", 0),
    ]:
        before = files_of(folder / "main" / "t")
        db.sql(change)
        assert len(before - files_of(folder / "main" / "t")) == replaced, change
    assert connect().sql("SELECT id, xs FROM t WHERE id IN (0, 5, 6, 200000, 399999)").fetchall() == [
        (0, []),
        (6, ["a long enough text 6"]),
        (200_000, ["new", None]),
        (399_999, ["new", None]),
        (5, None),
    ]
    assert pl.read_delta(folder / "main" / "t").height == 400_000


VALUES = """
    255::UTINYINT, 65535::USMALLINT, 4294967295::UINTEGER, 18446744073709551615::UBIGINT,
    -99999999999999999999999999999999999999::HUGEINT, 99999999999999999999999999999999999999::UHUGEINT,
    '00000000-0000-0000-0000-0000000000ff'::UUID, '{"a":  1.10}'::JSON, 'b''c'::ENUM('a', 'b''c'),
    '0101'::BIT, TIME '24:00:00', TIMETZ '01:02:03.000004-04:30:10', '01:02:03.123456789'::TIME_NS,
    INTERVAL '-14 months 3 days -25:00:00.000001', TIMESTAMP_NS '1900-01-02 03:04:05.123456789',
    '1880-01-02 03:04:05.123456789Z'::TIMESTAMPTZ_NS, TIMESTAMP_S '2026-01-02 03:04:05',
    TIMESTAMP_MS '2026-01-02 03:04:05.678', 'infinity'::DATE, '-infinity'::TIMESTAMP, DATE '0044-03-15 (BC)',
    'nan'::DOUBLE, [1, NULL]::UINTEGER[2], {'a b': [INTERVAL 1 DAY, NULL], 'c': NULL::UUID},
    MAP {TIME '01:00': {'n': 1::UBIGINT}}, '\\x00\\xFF'::BLOB, ''
"""


def test_every_type_comes_back_as_itself(connect, plain_db, folder, tmp_path):
    query = f"SELECT * FROM (VALUES ({VALUES})) UNION ALL BY NAME SELECT NULL::UTINYINT AS col0"
    db = connect(TimeZone="Europe/Amsterdam")
    db.sql(f"CREATE TABLE t AS {query}")
    db.sql(query).write_delta(tmp_path / "alone")
    db.sql(query).write_delta(tmp_path / "alone", "append")
    wanted = plain_db.sql(query)
    for rows in (connect().table("t"), plain_db.sql("FROM ? LIMIT 2", [tmp_path / "alone"])):
        assert rows.types == wanted.types
        assert (
            rows.select("COLUMNS(*)::VARCHAR").fetchall() == wanted.select("COLUMNS(*)::VARCHAR").fetchall()
        )
    assert DeltaTable(folder / "main" / "t").to_pyarrow_table().num_rows == 2


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ("union_value(a := 1)", pelton.NotSupportedError),
        ("[(1, 2)]", pelton.NotSupportedError),
        ("170141183460469231731687303715884105727::HUGEINT", pelton.DataError),
    ],
)
def test_what_cannot_be_held_is_refused(shop, folder, value, error):
    with pytest.raises(error):
        shop.sql(f"CREATE TABLE t AS SELECT {value} AS v")
    assert not (folder / "main").exists()


def test_failed_statement_publishes_nothing(shop, folder):
    shop.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL CHECK (n > 0))")
    shop.sql("INSERT INTO t VALUES (1, 1), (2, 1)")
    before = sorted(folder.glob("main/**/*"))
    for change in [
        "INSERT INTO t VALUES (3, 1), (1, 1)",
        "UPDATE t SET id = 2 WHERE id = 1",
        "UPDATE t SET n = nullif(id, 2)",
        "MERGE INTO t USING (SELECT 2 AS id) USING (id) WHEN MATCHED THEN UPDATE SET n = 0",
        "CREATE OR REPLACE TABLE t AS SELECT error('stop')",
        "CREATE UNIQUE INDEX i ON t (n)",
        "ALTER TABLE t ADD COLUMN more INT NOT NULL",
    ]:
        with pytest.raises((pelton.IntegrityError, pelton.DataError)):
            shop.sql(change)
    assert sorted(folder.glob("main/**/*")) == before
    assert shop.table("t").fetchall() == [(1, 1), (2, 1)]


def test_taking_turns_with_other_tools(shop, folder):
    path = folder / "sales" / "Orders"
    write_deltalake(path, pa.table({"id": [1, 2, 3], "k": ["a", "b c", None]}), partition_by=["k"])
    rows = shop.sql("FROM sales.orders ORDER BY id")
    steps = [
        lambda: shop.sql("ALTER TABLE sales.orders ADD PRIMARY KEY (id)"),
        lambda: shop.sql("UPDATE sales.orders SET k = 'moved/é' WHERE id = 2"),
        lambda: pl.DataFrame({"id": [4], "k": ["a"]}).write_delta(path, mode="append"),
        lambda: shop.sql("INSERT OR REPLACE INTO sales.orders VALUES (4, NULL), (5, 'a')"),
        lambda: DeltaTable(path).delete("id = 2"),
        lambda: write_deltalake(
            path, pa.table({"id": [6], "k": ["a"], "n": [1]}), mode="append", schema_mode="merge"
        ),
        lambda: shop.sql("UPDATE sales.orders SET n = id; DELETE FROM sales.orders WHERE id = 3; CHECKPOINT"),
        lambda: DeltaTable(path).update({"n": "n + 1"}),
        lambda: shop.sql("ALTER TABLE sales.orders RENAME n TO m; ALTER TABLE sales.orders RENAME k TO j"),
    ]
    for step in steps:
        step()
        assert rows.fetchall() == pl.read_delta(path).sort("id").rows()
    assert rows.fetchall() == [(1, "a", 2), (4, None, 5), (5, "a", 6), (6, "a", 7)]
    with pytest.raises(pelton.ConstraintException):
        shop.sql("INSERT INTO sales.orders (id) VALUES (6)")
    write_deltalake(path, pa.table({"id": ["x"], "j": ["y"]}), mode="overwrite", schema_mode="overwrite")
    assert rows.fetchall() == [("x", "y")]


def test_log_that_miscounts_rows_stops_a_change(shop, folder):
    write_deltalake(folder / "main" / "t", pa.table({"n": [1, 2, 3]}))
    (commit,) = folder.glob("main/t/_delta_log/*.json")
    commit.write_text(commit.read_text().replace('numRecords\\":3', 'numRecords\\":2'))
    with pytest.raises(pelton.DataError, match="miscounts"):
        shop.sql("DELETE FROM t WHERE n = 3")


def test_checkpoint_joins_small_files(shop, folder):
    shop.sql("CREATE TABLE t (n INT)")
    for number in range(5):
        shop.sql("INSERT INTO t VALUES (?)", [-number])
    shop.checkpoint()
    assert len(files_of(folder / "main" / "t")) == 1
    assert shop.table("t").fetchall() == [(-number,) for number in range(5)]


@pytest.mark.slow
def test_vacuum_spares_what_a_reader_may_need(shop, folder):
    shop.sql("CREATE TABLE t AS FROM range(3000000); INSERT INTO t FROM t")
    path, long_ago = folder / "main" / "t", dt.datetime(2020, 1, 1).timestamp()
    old = files_of(path)
    (orphan := path / "part-left-by-a-crash.parquet").touch()
    for file in (*old, orphan):
        os.utime(file, (long_ago, long_ago))
    reader = shop.cursor().execute("FROM t").to_arrow_reader()
    first = len(reader.read_next_batch())
    shop.sql("DELETE FROM t WHERE range > 0; VACUUM")
    assert (first + len(reader.read_all()), orphan.exists()) == (6_000_000, False)
    shop.sql("SET vacuum_retention_hours = 0; VACUUM t")
    assert set(map(str, path.glob("*.parquet"))) == files_of(path)
    assert shop.table("t").fetchall() == [(0,), (0,)]


def test_executemany_append_and_relations(shop, connect):
    shop.sql("CREATE SEQUENCE ids; CREATE TABLE t (id INT PRIMARY KEY DEFAULT nextval('ids'), name VARCHAR)")
    assert shop.executemany("INSERT INTO t (name) VALUES (?)", [[str(n)] for n in range(500)]).rowcount == 500
    for name in "ab":
        shop.execute("INSERT INTO t (name) VALUES (?)", [name])
    with shop.appender("t", action="delete", key=["id"]) as rows:
        rows.append_rows((n,) for n in range(501))
    shop.table("t").filter("id > 0").create("copy")
    assert connect().table("copy").fetchall() == [(501, "a"), (502, "b")]
