"""What holds of SQLite and PostgreSQL alike: names, listings, pushdown and writes."""

import datetime as dt
import sys
import threading
from decimal import Decimal

import pyarrow as pa
import pytest
from clusters import AS_IF_LARGE, cluster_client
from failures import Failures

import pelton
from pelton.io.databases.link import Link

SHOPS = """
    CREATE TABLE shops (id BIGINT PRIMARY KEY, name TEXT NOT NULL, city TEXT DEFAULT 'Oslo');
    INSERT INTO shops VALUES (1, 'a', 'Bergen'), (2, 'b', NULL), (3, 'c', 'Oslo');
"""


def numbers(count):
    return f"""
        CREATE TABLE numbers (n BIGINT);
        WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n + 1 < {count})
        INSERT INTO numbers SELECT n FROM r;
    """


def test_a_scan_joins_and_aggregates_in_every_configuration(db, remote):
    remote.run(numbers(150_000))
    scan = remote.scan("numbers")
    query = f"SELECT count(*), sum(a.n) FROM {scan} a JOIN {scan} b ON a.n = b.n * 2"
    assert db.sql(query).fetchall() == [(75_000, sum(range(0, 150_000, 2)))]
    assert db.sql(f"SELECT count(*) FROM {scan}").fetchall() == [(150_000,)]


@pytest.mark.slow
def test_a_cluster_reads_and_writes(remote):
    remote.run(numbers(1000))
    with cluster_client(2) as client, pelton.connect(executor=client, **AS_IF_LARGE) as db:
        db.sql(f"ATTACH '{remote.address}' AS r (TYPE {remote.type})")
        db.sql(
            "CREATE TABLE r.o AS SELECT n % 2 AS k, count(*) "
            "FROM r.numbers, range(100) WHERE n = range GROUP BY k"
        )
        assert db.sql("FROM r.o ORDER BY k").fetchall() == [(0, 50), (1, 50)]
        assert len(db.sql("FROM r.numbers WHERE n > 5 LIMIT 3").fetchall()) == 3


def test_names_are_found_and_listed(remote, attached):
    remote.run(SHOPS + "CREATE VIEW northern AS SELECT name FROM shops WHERE city = 'Oslo'")
    db = attached(remote)
    for name in ("r.shops", f"R.{remote.schema}.Shops", "query_table('r.shops')"):
        assert db.sql(f"SELECT max(id) FROM {name}").fetchall() == [(3,)]
    assert db.sql("SELECT shops.id FROM r.shops JOIN r.northern USING (name)").fetchall() == [(3,)]
    assert db.sql("SHOW TABLES").fetchall() == []
    assert db.sql("SHOW TABLES FROM r").fetchall() == [("northern",), ("shops",)]
    assert [row[:3] for row in db.sql("SHOW ALL TABLES").fetchall()] == [
        ("r", remote.schema, name) for name in ("northern", "shops")
    ]
    assert [row[:4] for row in db.sql("DESCRIBE r.shops").fetchall()][1:] == [
        ("name", "VARCHAR", "NO", None),
        ("city", "VARCHAR", "YES", None),
    ]
    assert db.sql("SELECT name FROM pragma_table_info('r.shops') WHERE pk").fetchall() == [("id",)]
    listed = db.sql(
        "SELECT table_catalog, table_name, table_type FROM information_schema.tables ORDER BY ALL"
    )
    assert listed.fetchall() == [("r", "northern", "VIEW"), ("r", "shops", "BASE TABLE")]
    assert db.sql("SELECT count(*) FROM information_schema.columns").fetchall() == [(4,)]
    assert db.sql("SELECT type FROM duckdb_databases() WHERE database_name = 'r'").fetchall() == [
        (remote.type,)
    ]
    with pytest.raises(pelton.CatalogException, match=r'Did you mean "r\.\w+\.shops"'):
        db.sql("FROM r.shop")


def test_use_and_detach(remote, attached):
    remote.run(SHOPS)
    db = attached(remote)
    db.sql("USE r; CREATE TABLE copied AS FROM shops; CREATE TEMP VIEW seen AS FROM copied")
    assert db.sql("SELECT current_schema(), count(*) FROM seen").fetchall() == [(remote.schema, 3)]
    assert db.sql("SHOW TABLES").fetchall() == [("copied",), ("seen",), ("shops",)]
    db.sql("USE memory; DETACH r")
    with pytest.raises(pelton.CatalogException, match="not found"):
        db.sql("FROM r.shops")
    assert remote.lines("SELECT count(*) FROM copied") == ["3"]


def test_nothing_stale_is_served(remote, attached):
    remote.run("CREATE TABLE t (a BIGINT); INSERT INTO t VALUES (1)")
    db = attached(remote)
    texts = [
        "FROM r.t",
        f"FROM {remote.scan('t')}",
        "SHOW TABLES FROM r",
        "SELECT count(*) FROM duckdb_columns()",
    ]
    held = [db.sql(text) for text in texts]
    for _ in range(3):
        assert [db.sql(text).fetchall() for text in texts] == [[(1,)], [(1,)], [("t",)], [(1,)]]
    remote.run("DROP TABLE t; CREATE TABLE t (a TEXT, b BIGINT); INSERT INTO t VALUES ('x', 2)")
    remote.run("CREATE TABLE u (c INT)")
    expected = [[("x", 2)], [("x", 2)], [("t",), ("u",)], [(3,)]]
    assert [db.sql(text).fetchall() for text in texts] == expected
    assert [result.fetchall() for result in held] == expected


def test_names_are_quoted_and_values_are_bound(remote, attached, sent):
    db, table, value = attached(remote), '"a.b ""c""; --{0}"', "'); DROP TABLE t; -- \\ \" ? $1 {0}"
    db.sql(f'CREATE TABLE r.{table} AS SELECT ? AS "se""lect {{0}}", 1 AS "?"', [value])
    db.sql(f"INSERT INTO r.{table} VALUES ('other', 2)")
    for test in ("= ?", "IN (?, 'x', 'y')"):
        assert db.sql(f'FROM r.{table} WHERE "se""lect {{0}}" {test}', [value]).fetchall() == [(value, 1)]
        assert "WHERE" in sent()
        assert "DROP" not in sent()


def test_columns_filters_and_limits_are_pushed_down(remote, attached, sent):
    remote.run(numbers(5000) + SHOPS)
    db = attached(remote)
    db.sql("SELECT name FROM r.shops").fetchall()
    assert "city" not in sent()
    for query, rows, scanned in [
        ("FROM r.numbers WHERE n BETWEEN 10 AND 19", 10, 10),
        ("FROM r.numbers WHERE n IN (1, 2, 3) OR n > 4997", 5, 5),
        ("SELECT n + 1 FROM r.numbers WHERE n > 100 LIMIT 3 OFFSET 4", 3, 7),
        ("FROM r.numbers JOIN (VALUES (7), (9)) v(m) ON n = m", 2, 3),
        ("SELECT 1 FROM r.numbers LIMIT 2", 2, 2),
        ("FROM r.numbers ORDER BY n DESC LIMIT 2", 2, 5000),
    ]:
        result = db.sql(query)
        assert (len(result.fetchall()), result.stats.rows_scanned) == (rows, scanned), query


@pytest.mark.parametrize(
    "query",
    [
        "FROM {} WHERE n > 10 AND n % 1000 = 0 LIMIT 3",
        "FROM {} WHERE (n > 10 AND n % 1000 = 0) OR n = 4000 LIMIT 3",
        "SELECT DISTINCT n // 1000 FROM {} LIMIT 3",
        "FROM {} SEMI JOIN (VALUES (1000), (2000), (3000)) v(m) ON n = m LIMIT 3",
        "FROM (FROM {} LIMIT 4000) WHERE n > 3996 LIMIT 5",
    ],
)
def test_a_limit_stays_behind_what_drops_rows(remote, plain_db, query):
    remote.run(numbers(5000))
    assert len(plain_db.sql(query.format(remote.scan("numbers"))).fetchall()) == 3


def test_pushed_filters_keep_the_rows_that_pelton_would(remote, attached):
    db = attached(remote)
    db.sql("""
        CREATE TABLE own (
            i BIGINT, x DOUBLE, s VARCHAR, b BOOLEAN, d DATE, t TIMESTAMP, m DECIMAL(6, 2), y BLOB
        );
        INSERT INTO own VALUES
            (9007199254740993, 0.1, 'a', true, '2024-02-29', '2024-02-29 01:02:03.5', 0.1, 'a'),
            (9007199254740992, -0.0, 'B', false, '1969-12-31', '1969-12-31 23:59:59', -19.99, ''),
            (-9223372036854775808, 'inf', 'é', NULL, NULL, NULL, NULL, '\\x00\\xFF'),
            (9223372036854775807, 5e-324, '', true, '0001-01-01', '9999-12-31', 9999.99, NULL),
            (NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL), (2, 2, 'a ', false, NULL, NULL, 2, 'b');
        CREATE TABLE r.t AS FROM own
    """)
    constants = {
        "i": ["9007199254740993", "2.5", "9223372036854775807"],
        "x": ["0.1", "0", "'nan'", "'inf'", "5e-324"],
        "s": ["'a'", "''", "'Z'", "chr(0)"],
        "b": ["true"],
        "d": ["'2024-02-29'", "'infinity'", "TIMESTAMP '2024-02-29 01:00:00'"],
        "t": ["'2024-02-29 01:02:03.5'", "'-infinity'"],
        "m": ["0.1", "0.105"],
        "y": ["'a'", "''"],
    }
    conditions = [
        "b",
        "NOT b",
        "s COLLATE nocase = 'b'",
        "(i > 0 AND x * 2 > 1) OR s = 'B'",
        "i = 2 OR s LIKE 'B%'",
    ]
    for column, values in constants.items():
        conditions += [f"{column} {test} {value}" for value in values for test in ("=", "<>", "<=", ">")]
        conditions += [
            f"{column} {test}" for test in ("IS NULL", "IS NOT NULL", f"NOT IN ({', '.join(values)})")
        ]
    conditions.append(" OR ".join(f"(i = {n} AND x = {n})" for n in range(300)))
    with Failures() as failures:
        for condition in conditions:
            with failures.case(condition[:80]):
                theirs, ours = (
                    db.sql(f"FROM {t} WHERE {condition} LIMIT 4").fetchall() for t in ("r.t", "own")
                )
                assert theirs == ours


def test_an_insert_leaves_defaults_to_the_database(remote, attached, tmp_path):
    remote.run(SHOPS)
    db = attached(remote)
    assert db.execute("INSERT INTO r.shops (name, id) VALUES ('d', 4), ('e', 5)").fetchall() == [(2,)]
    db.sql("INSERT INTO r.shops BY NAME SELECT 'f' AS name, '6' AS id")
    db.sql("INSERT INTO r.shops VALUES (7, 'g', DEFAULT)")
    db.executemany("INSERT INTO r.shops (id, name) VALUES (?, ?)", [(8, "h"), (9, "i")])
    (tmp_path / "more.csv").write_text("id,name\n10,j\n")
    db.sql(f"COPY r.shops (id, name) FROM '{tmp_path / 'more.csv'}'")
    assert remote.lines("SELECT name, city FROM shops WHERE id > 3 ORDER BY id") == [
        f"{n}|Oslo" for n in "defghij"
    ]


def test_generated_columns_take_no_values(remote, attached):
    remote.run("CREATE TABLE t (a INT, twice INT GENERATED ALWAYS AS (a * 2) STORED, b INT)")
    db = attached(remote)
    db.sql("INSERT INTO r.t VALUES (2, 5)")
    assert db.sql("FROM r.t").fetchall() == [(2, 4, 5)]


def test_a_statement_reads_what_it_writes(remote, attached):
    remote.run(numbers(100_000))
    db = attached(remote)
    db.sql("INSERT INTO r.numbers SELECT n + 100000 FROM r.numbers")
    db.sql("CREATE OR REPLACE TABLE r.numbers AS FROM r.numbers WHERE n % 2 = 0")
    db.sql("INSERT INTO r.numbers FROM r.numbers WHERE n % 7 = 0 LIMIT 1")
    assert remote.lines("SELECT count(*), max(n) FROM numbers") == ["100001|199998"]


def test_a_query_that_ends_early_holds_no_lock(remote, attached):
    remote.run(numbers(300_000))
    db = attached(remote)
    stopped = db.sql("FROM r.numbers WHERE n % 2 = 1 LIMIT 1")
    assert stopped.fetchall() == [(1,)]
    with pytest.raises(pelton.DataError) as kept:
        db.sql("SELECT n::TINYINT FROM r.numbers").fetchall()
    db.sql("DROP TABLE r.numbers")
    assert kept.value and db.sql("SHOW TABLES FROM r").fetchall() == []


def test_a_failed_write_leaves_nothing(remote, attached):
    remote.run(SHOPS)
    db = attached(remote)
    with pytest.raises(pelton.ConstraintException, match=r"(?i)unique"):
        db.sql("INSERT INTO r.shops (id, name) SELECT 100000 - range, 'x' FROM range(100000)")
    with pytest.raises(pelton.DataError):
        db.sql("CREATE OR REPLACE TABLE r.shops AS SELECT range::SMALLINT FROM range(100000)")
    assert remote.lines("SELECT count(name) FROM shops") == ["3"]


def test_an_interrupted_write_leaves_nothing(remote, attached, monkeypatch):
    remote.run(SHOPS)
    db, run = attached(remote), Link.run

    def interrupting(link, sql, values=None):
        count = run(link, sql, values)
        if sql.startswith("INSERT"):
            (thread := threading.Thread(target=db.interrupt)).start()
            thread.join()
        return count

    monkeypatch.setattr(Link, "run", interrupting)
    with pytest.raises(pelton.InterruptException):
        db.sql("CREATE OR REPLACE TABLE r.shops AS FROM range(10)")
    assert remote.lines("SELECT count(name) FROM shops") == ["3"]


def test_tables_are_created_and_dropped(remote, attached):
    remote.run("CREATE VIEW v AS SELECT 1 AS one")
    db = attached(remote)
    db.sql(
        "CREATE TABLE r.t (id INT PRIMARY KEY, code VARCHAR NOT NULL UNIQUE); INSERT INTO r.t VALUES (1, 'a')"
    )
    for row in ("(1, 'b')", "(2, 'a')", "(2, NULL)", "(NULL, 'c')"):
        with pytest.raises(pelton.ConstraintException):
            db.sql(f"INSERT INTO r.t VALUES {row}")
    db.sql("CREATE TABLE IF NOT EXISTS r.T AS SELECT 5")
    for statement, message in [
        ("CREATE TABLE r.T (a INT)", "already exists"),
        ("CREATE OR REPLACE TABLE r.v (a INT)", "already exists"),
        ("DROP TABLE r.v", "is a view"),
        ("DROP TABLE r.none", "not found"),
        ("CREATE TABLE r.none.t (a INT)", "not found"),
    ]:
        with pytest.raises(pelton.CatalogException, match=message):
            db.sql(statement)
    assert db.sql("FROM r.t").fetchall() == [(1, "a")]
    db.sql("DROP TABLE r.t; DROP TABLE IF EXISTS r.t; DROP VIEW r.v; CREATE TABLE r.e AS FROM range(0)")
    assert db.sql("SHOW TABLES FROM r").fetchall() == [("e",)]
    assert db.sql("FROM r.e").fetchall() == []


def test_values_come_back_as_they_were_written(remote, attached):
    row = (
        *(True, -(2**63), 0.1 + 0.2, "é'\n", "", b"\0\xff", b"", Decimal("-1234567.89"), dt.date(1, 1, 1)),
        *(dt.time(1, 2, 3, 4), dt.datetime(2024, 2, 29, 1, 2, 3, 4), dt.datetime(2024, 6, 1, tzinfo=dt.UTC)),
    )
    rows = pa.table({f"c{at}": [None, value] for at, value in enumerate(row)})
    db = attached(remote)
    db.register("given", rows)
    db.sql("SET TimeZone = 'Asia/Kolkata'; CREATE TABLE r.t AS FROM given")
    assert db.sql("FROM r.t").types == db.sql("FROM given").types
    assert db.sql("FROM r.t").fetchall() == [(None,) * len(row), row]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE r.shops SET name = 'x'",
        "DELETE FROM r.shops",
        "TRUNCATE r.shops",
        "MERGE INTO r.shops USING range(1) ON id = range WHEN MATCHED THEN DELETE",
        "INSERT OR IGNORE INTO r.shops VALUES (1, 'a', 'b')",
        "INSERT INTO r.shops VALUES (9, 'a', 'b') RETURNING id",
        "INSERT INTO r.shops VALUES (8, 'a', DEFAULT), (9, 'a', 'b')",
        "INSERT INTO r.shops DEFAULT VALUES",
        "ALTER TABLE IF EXISTS r.shops ADD COLUMN z INT",
        "COMMENT ON TABLE r.shops IS 'x'",
        "CREATE VIEW r.v AS SELECT 1",
        "CREATE MACRO r.m() AS 1",
        "CREATE SEQUENCE r.s",
        "CREATE SCHEMA r.s",
        "CREATE TABLE r.t (a INT DEFAULT 1)",
        "CREATE TABLE r.t AS SELECT {'a': 1} AS s",
        "BEGIN; INSERT INTO r.shops VALUES (9, 'a', 'b')",
        "BEGIN; DROP TABLE r.shops",
    ],
)
def test_what_cannot_be_done_there_is_refused(remote, attached, statement):
    remote.run(SHOPS)
    db = attached(remote)
    with pytest.raises(pelton.NotSupportedError):
        db.sql(statement)
    db.rollback()
    assert db.sql("SHOW TABLES FROM r").fetchall() == [("shops",)]
    assert remote.lines("SELECT name FROM shops ORDER BY id") == ["a", "b", "c"]


def test_a_read_only_database_takes_no_write(remote, attached):
    remote.run(SHOPS)
    db = attached(remote, ", READ_ONLY")
    for statement in (
        "INSERT INTO r.shops VALUES (9, 'a', 'b')",
        "DROP TABLE r.shops",
        "CREATE TABLE r.t (a INT)",
    ):
        with pytest.raises(pelton.InvalidInputException, match="read-only"):
            db.sql(statement)
    assert db.sql("SELECT count(*) FROM r.shops").fetchall() == [(3,)]


@pytest.mark.parametrize(
    ("statement", "module", "extra"),
    [
        ("FROM sqlite_scan('a.db', 't')", "adbc_driver_sqlite", "sqlite"),
        ("ATTACH 'host=127.0.0.1 port=0' AS p (TYPE postgres)", "adbc_driver_postgresql", "postgres"),
    ],
)
def test_a_missing_extra_is_named(plain_db, monkeypatch, statement, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pelton.NotSupportedError, match=rf"pelton\[{extra}\]"):
        plain_db.sql(statement)
