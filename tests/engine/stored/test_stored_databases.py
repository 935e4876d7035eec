"""What a stored database keeps beside its tables, how it is opened, and its transactions."""

import gc
import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from deltalake import write_deltalake

import pelton

FIXTURES = Path(__file__).parent / "formats"
SCRIPT = (FIXTURES / "shop.sql").read_text("utf-8")


def contents(folder):
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


def assert_is_the_shop(db):
    assert db.sql("FROM sales.totals ORDER BY ALL").fetchall() == [("Ames", 30), ("Cork", 12)]
    assert db.sql("SELECT doubled(4), doubled(4, 1), 'paid'::state, (FROM numbers(3))").fetchall() == [
        (8, 9, "paid", 3)
    ]
    new = db.sql(
        "INSERT INTO sales.orders (shop, cents) VALUES (2, 5) RETURNING id, status, twice, waited::VARCHAR"
    )
    assert new.fetchall() == [(103, "open", 10, "1 day")]
    assert db.sql("SELECT id FROM sales.shops WHERE town = 'CORK'").fetchall() == [(2,)]
    assert db.sql("SELECT typeof(code), code::VARCHAR FROM sales.shops WHERE id = 1").fetchall() == [
        ("UUID", "00000000-0000-0000-0000-000000000001")
    ]
    comments = "SELECT comment FROM duckdb_{}() WHERE comment IS NOT NULL"
    assert [db.sql(comments.format(kind)).fetchall() for kind in ("tables", "columns", "views")] == [
        [("One row for each sale",)],
        [("With tax",)],
        [("By town",)],
    ]
    for broken in [
        "INSERT INTO sales.orders (id, shop, cents) VALUES (100, 1, 1)",
        "INSERT INTO sales.orders (shop, cents) VALUES (9, 1)",
        "INSERT INTO sales.orders (shop, cents) VALUES (1, 0)",
        "INSERT INTO sales.orders (shop) VALUES (1)",
        "INSERT INTO sales.shops SELECT 3, town, NULL FROM sales.shops WHERE id = 1",
        "DELETE FROM sales.shops",
    ]:
        with pytest.raises(pelton.ConstraintException):
            db.sql(broken)
    with pytest.raises(pelton.DependencyException):
        db.sql("DROP SEQUENCE ids")


def test_everything_is_kept_under_any_name(shop, folder, tmp_path):
    shop.sql(SCRIPT)
    shop.close()
    shutil.move(folder, tmp_path / "moved.db")
    with pelton.connect() as db:
        db.sql(f"ATTACH '{tmp_path}/moved.db' AS other; USE other")
        assert_is_the_shop(db)
        db.sql("USE memory; DETACH other")
        assert db.sql("SHOW ALL TABLES").fetchall() == []
    assert not list(tmp_path.glob("moved.db/.pelton/.pelton-*"))


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("*/")), ids=lambda path: path.name)
def test_each_format_still_opens(version, folder, connect):
    shutil.copytree(version, folder)
    assert_is_the_shop(connect())


def test_later_format_and_damage_are_named(shop, folder, connect):
    shop.sql("CREATE TABLE t AS SELECT 1; CREATE TABLE u AS SELECT 2; CREATE VIEW v AS FROM u")
    (definition,) = folder.glob("main/t/_pelton/*.json")
    definition.write_text('{"format": 99}')
    db = connect()
    with pytest.raises(pelton.NotSupportedError, match="format 99"):
        db.table("t")
    assert (db.view("v").fetchall(), len(db.sql("FROM duckdb_tables()"))) == ([(2,)], 2)
    db.sql("DROP TABLE t")
    (folder / ".pelton" / "catalog.json").write_text("{")
    with pytest.raises(pelton.DataError, match=r"catalog\.json.*damaged"):
        connect()


def test_connections_see_each_other(shop, connect):
    other = connect()
    shop.sql("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS SELECT sum(n) FROM t; CREATE SEQUENCE s")
    total = other.sql("FROM v")
    shop.sql("INSERT INTO t VALUES (2)")
    assert total.fetchall() == [(3,)]
    shop.sql("DROP TABLE t; CREATE TABLE u AS SELECT 7 AS n; ALTER TABLE u RENAME TO t")
    assert total.fetchall() == [(7,)]
    assert [db.sql("SELECT nextval('s')").fetchone() for db in (shop, other, shop)] == [(1,), (2,), (3,)]
    shop.sql("DROP VIEW v")
    with pytest.raises(pelton.CatalogException):
        total.fetchall()


def test_transaction_is_one_commit(shop, connect, folder):
    shop.sql("CREATE TABLE t AS FROM range(3)")
    other = connect()
    shop.sql("BEGIN; DELETE FROM t WHERE range = 0; INSERT INTO t VALUES (7); UPDATE t SET range = -range")
    assert (shop.sql("SELECT sum(range) FROM t").fetchone(), len(other.table("t"))) == ((-10,), 3)
    other.sql("BEGIN; FROM t").fetchall()
    shop.commit()
    assert other.sql("SELECT sum(range) FROM t").fetchone() == (3,)
    assert other.rollback().sql("SELECT sum(range) FROM t").fetchone() == (-10,)
    assert len(list(folder.glob("main/t/_delta_log/*.json"))) == 2
    shop.sql("BEGIN; DROP TABLE t; CREATE TABLE t AS SELECT 'new'; CREATE VIEW v AS FROM t; ROLLBACK")
    gc.collect()
    assert (len(other.table("t")), list(folder.glob(".pelton/.pelton-*"))) == (3, [])
    shop.sql("BEGIN; DROP TABLE t; CREATE TABLE t AS SELECT 'new'; CREATE VIEW v AS FROM t; COMMIT")
    assert other.view("v").fetchall() == [("new",)]


@pytest.mark.parametrize(
    "second",
    ["INSERT INTO u VALUES (1)", "DROP TABLE u", "CREATE TABLE w (n INT)", "CREATE INDEX i ON u (n)"],
)
def test_second_table_is_refused(shop, connect, second):
    shop.sql("CREATE TABLE t (n INT); CREATE TABLE u (n INT)")
    shop.sql("BEGIN; INSERT INTO t VALUES (1); CREATE TEMP TABLE mine AS FROM t")
    with pytest.raises(pelton.NotSupportedError, match="only one stored table"):
        shop.sql(second)
    shop.commit()
    assert connect().sql("FROM t UNION ALL FROM u").fetchall() == []


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("UPDATE parent SET n = n + 1", "UPDATE parent SET n = n + 10"),
        ("INSERT INTO parent VALUES (2, 0)", "INSERT INTO parent VALUES (2, 0)"),
        ("DELETE FROM parent", "INSERT INTO child VALUES (1)"),
        ("INSERT INTO child VALUES (1)", "DELETE FROM parent"),
        ("CREATE TABLE new AS SELECT 1", "CREATE TABLE NEW AS SELECT 2"),
        ("CREATE VIEW v AS SELECT 1", "CREATE VIEW v AS SELECT 2"),
    ],
)
def test_later_transaction_gets_a_conflict(shop, connect, folder, ours, theirs):
    shop.sql("CREATE TABLE parent (id INT PRIMARY KEY, n INT); CREATE TABLE child (id INT REFERENCES parent)")
    shop.sql(f"INSERT INTO parent VALUES (1, 0); BEGIN; {ours}")
    connect().sql(theirs)
    before = contents(folder / "main")
    with pytest.raises(pelton.TransactionException, match="Conflict"):
        shop.commit()
    assert contents(folder / "main") == before


def test_other_tool_that_commits_during_a_statement_wins(shop, folder):
    shop.sql("CREATE TABLE t AS FROM range(1)")

    @shop.function(parallel=False)
    def meanwhile(n: int) -> int:
        write_deltalake(folder / "main" / "t", pa.table({"range": [5]}), mode="append")
        return n

    with pytest.raises(pelton.TransactionException, match="Conflict"):
        shop.sql("UPDATE t SET range = meanwhile(range) + 1")
    assert shop.sql("FROM t ORDER BY 1").fetchall() == [(0,), (5,)]


def test_read_only_writes_nothing(shop, connect, folder, tmp_path):
    shop.sql(SCRIPT)
    shop.close()
    before, db = contents(folder), connect(read_only=True)
    for change in [
        "DELETE FROM sales.orders",
        "CREATE TABLE t AS SELECT 1",
        "CREATE VIEW v AS SELECT 1",
        "DROP SCHEMA sales CASCADE",
        "COMMENT ON TABLE sales.shops IS 'x'",
        "SELECT nextval('ids')",
    ]:
        with pytest.raises(pelton.InvalidInputException, match="read-only"):
            db.execute(change)
    assert db.sql(
        "CHECKPOINT; VACUUM; CREATE TEMP TABLE t AS FROM sales.orders; SELECT count(*) FROM t"
    ).fetchone() == (3,)
    assert contents(folder) == before
    with pytest.raises(pelton.IOException, match="no database"):
        pelton.connect(tmp_path / "missing", read_only=True)
    assert not (tmp_path / "missing").exists()


def test_duckdbs_file_is_refused_and_left(tmp_path):
    with duckdb.connect(path := tmp_path / "old.duckdb") as rival:
        rival.sql("CREATE TABLE t AS SELECT 1")
    before = contents(tmp_path)
    for opening in (lambda: pelton.connect(path), lambda: pelton.connect().sql(f"ATTACH '{path}'")):
        with pytest.raises(pelton.IOException, match="EXPORT DATABASE"):
            opening()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["..", "../../x", "a b%20+41", "_delta_log", ".pelton", "Größe", "a#?*:\\"])
def test_any_name_stays_within_the_folder(shop, connect, folder, tmp_path, name):
    shop.sql(f'CREATE TABLE "{name}" AS SELECT 1 AS "{name}"; UPDATE "{name}" SET "{name}" = 2')
    assert connect().sql(f'SELECT "{name}" FROM "{name}"').fetchall() == [(2,)]
    assert (list(tmp_path.iterdir()), len(list(folder.glob("main/*/_delta_log")))) == ([folder], 1)
    shop.sql(f'DROP TABLE "{name}"')
    assert list(folder.glob("main/*")) == []


def test_dropping_a_schema_leaves_what_is_no_table(shop, connect, folder):
    shop.sql("CREATE SCHEMA s; CREATE TABLE s.t (n INT); CREATE TABLE s.u (n INT); CREATE SCHEMA empty")
    (folder / "s" / "notes.txt").touch()
    shop.sql("DROP SCHEMA s CASCADE")
    assert [path.name for path in (folder / "s").iterdir()] == ["notes.txt"]
    assert [row[:2] for row in connect().sql("SHOW SCHEMAS").fetchall()] == [
        ("shop", "empty"),
        ("shop", "main"),
    ]


def test_other_files_never_become_a_tables(shop, folder):
    (own := folder / "data" / "raw" / "sales.csv").parent.mkdir(parents=True)
    own.write_text("n\n1\n")
    with pytest.raises(pelton.IOException, match="holds other files"):
        shop.sql("CREATE SCHEMA data; CREATE TABLE data.raw AS FROM ?", [own])
    shop.sql("SET vacuum_retention_hours = 0; VACUUM; DROP SCHEMA data CASCADE")
    assert list(own.parent.iterdir()) == [own]


def test_schema_that_another_tool_has_made(shop, connect, folder):
    for name in ("t", "u"):
        write_deltalake(folder / "a+b" / name, pa.table({"n": [1]}))
    write_deltalake(folder / "c" / "t", pa.table({"n": [1]}))
    shop.sql('DROP SCHEMA "a+b" CASCADE; DROP TABLE c.t; CREATE TABLE c.u (n INT)')
    assert [row[1:3] for row in connect().sql("SHOW ALL TABLES").fetchall()] == [("c", "u")]


def test_what_another_has_undone_at_once_is_gone(shop, connect):
    other = connect()
    shop.sql("CREATE TABLE t (n INT)")
    other.sql("DROP TABLE t")
    assert shop.sql("SHOW TABLES").fetchall() == []


def test_what_cannot_last_is_refused(shop, folder):
    with pytest.raises(pelton.NotSupportedError, match="password"):
        shop.sql("CREATE MACRO m() AS TABLE FROM 's3://key:hush@bucket/x.parquet'")
    with pytest.raises(pelton.NotSupportedError, match="Python objects"):
        shop.from_arrow(pa.table({"n": [1]})).create_view("v")
    with pytest.raises(pelton.NotSupportedError, match="its own database"):
        shop.sql("CREATE TEMP SEQUENCE s; CREATE TABLE t (n INT DEFAULT nextval('s'))")
    assert shop.sql("SHOW TABLES").fetchall() == []
    assert not any(b"hush" in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_it_is_the_default_database(shop):
    shop.sql("CREATE TABLE t AS SELECT 1 AS n")
    assert shop.cursor().sql("SELECT current_database(), * FROM shop.main.t").fetchall() == [("shop", 1)]
    assert shop.sql("SHOW DATABASES").fetchall() == [("shop",)]
    assert shop.register("t", pa.table({"n": [2]})).sql("FROM t UNION ALL FROM shop.t").fetchall() == [
        (2,),
        (1,),
    ]
