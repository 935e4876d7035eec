"""PostgreSQL's types, collations and schemas, against a real server."""

import threading
from decimal import Decimal

import pytest
from failures import Failures
from scripts import wait_until

import pelton

pytestmark = pytest.mark.slow

TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'happy'); ALTER TYPE mood ADD VALUE 'calm' BEFORE 'happy';
    CREATE DOMAIN price AS numeric(5, 2) CHECK (VALUE >= 0); CREATE DOMAIN sale_price AS price;
    CREATE DOMAIN tags AS varchar(3)[];
"""
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
# A declared type and a value, with the type and the text that Pelton has for them.
COLUMNS = [
    ("int2", "-32768", "SMALLINT", "-32768"),
    ("oid", "4294967295", "BIGINT", "4294967295"),
    ("real", "0.1", "FLOAT", "0.1"),
    ("float8", "NaN", "DOUBLE", "nan"),
    ("char(4)", "ab", "VARCHAR", "ab"),
    ("bytea", "\\x00ff", "BLOB", "\\x00\\xFF"),
    ("numeric(38, 10)", "1234567890123456789012345678.0123456789", "DECIMAL(38,10)", None),
    ("numeric(3, -2)", "12300", "DECIMAL(5,0)", None),
    ("numeric", "0.33333333333333333333", "DECIMAL(38,24)", "0.333333333333333333330000"),
    ("numeric", "9007199254740993.5", "DECIMAL(38,9)", "9007199254740993.500000000"),
    ("sale_price", "1.50", "DECIMAL(5,2)", None),
    ("date", "infinity", "DATE", None),
    ("date", "-infinity", "DATE", None),
    ("date", "0044-03-15 BC", "DATE", "0044-03-15 (BC)"),
    ("timestamp", "infinity", "TIMESTAMP", None),
    ("timestamptz", "-infinity", "TIMESTAMP WITH TIME ZONE", None),
    ("timestamptz", "1800-01-01 02:00:00.5+02", "TIMESTAMP WITH TIME ZONE", "1800-01-01 00:00:00.5+00"),
    ("time", "24:00:00", "TIME", None),
    ("interval", "-1 month +2 days -100:00:00.5", "INTERVAL", "-1 month 2 days -100:00:00.5"),
    ("uuid", UUID, "UUID", None),
    ("json", '{"a":  1}', "JSON", None),
    ("jsonb", '{"a":  1}', "JSON", '{"a": 1}'),
    ("mood", "calm", "ENUM('sad', 'calm', 'happy')", None),
    ("inet", "10.0.0.0/8", "VARCHAR", None),
    ("int[]", "{1,NULL}", "INTEGER[]", "[1, NULL]"),
    ("text[]", "{}", "VARCHAR[]", "[]"),
    ("tags", "{a,b}", "VARCHAR[]", "[a, b]"),
    ("price[]", "{1.5}", "DECIMAL(5,2)[]", "[1.50]"),
    ("date[]", "{infinity,2024-01-01}", "DATE[]", "[infinity, 2024-01-01]"),
    ("uuid[]", f"{{{UUID}}}", "UUID[]", f"[{UUID}]"),
    ("mood[]", "{sad}", "ENUM('sad', 'calm', 'happy')[]", "[sad]"),
]


def test_each_type_is_read_and_written_back(pg, attached):
    pg.run(TYPES + f"ALTER DATABASE {pg.name} SET IntervalStyle = sql_standard")
    db = attached(pg)
    with Failures() as failures:
        for at, (declared, value, type, text) in enumerate(COLUMNS):
            with failures.case(f"{declared} {value}"):
                pg.run(f"CREATE TABLE t{at} (c {declared}); INSERT INTO t{at} VALUES (NULL), ('{value}')")
                db.sql("SET TimeZone = 'UTC'")
                read = db.sql(f"SELECT typeof(c), c::VARCHAR FROM r.t{at}").fetchall()
                assert read == [(type, None), (type, text or value)]
                db.sql(f"SET TimeZone = 'Europe/Amsterdam'; INSERT INTO r.t{at} FROM r.t{at}")
                same = "trim_scale(c)" if declared == "numeric" else "c"
                assert pg.run(f"SELECT count(c), count(DISTINCT {same}::text) FROM t{at}") == ["2|1"]


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("numeric(5, 2)", "NaN"),
        ("numeric", "Infinity"),
        ("numeric", "1e50"),
        ("int[]", "{{1,2},{3,4}}"),
        ("timestamp", "294276-01-01"),
        ("interval", "3000000 hours"),
    ],
)
def test_a_value_that_pelton_lacks_is_an_error(pg, plain_db, declared, value):
    pg.run(f"CREATE TABLE t (c {declared}); INSERT INTO t VALUES ('{value}')")
    with pytest.raises(pelton.DataError):
        plain_db.sql(f"FROM {pg.scan('t')}").fetchall()
    as_text = plain_db.sql(f"FROM {pg.scan('t', ', all_varchar = true')}").fetchall()
    assert [text for (text,) in as_text] == pg.run("SELECT c FROM t")


def test_a_numeric_without_a_scale_is_never_rounded(pg, attached):
    pg.run("CREATE TABLE t AS SELECT 1::numeric AS c FROM generate_series(1, 20000)")
    db = attached(pg)
    db.sql("INSERT INTO r.t VALUES (0.000000000001)")
    assert pg.run("SELECT min(c) FROM t") == ["0.000000000001"]
    with pytest.raises(pelton.DataError, match="all_varchar"):
        db.sql("SELECT sum(c) FROM r.t").fetchall()


def test_an_unsupported_type_troubles_only_what_uses_it(pg, attached):
    pg.run("CREATE TABLE t (id int, p point, r int4range); INSERT INTO t VALUES (1, '(1,2)', '[1,2)')")
    db = attached(pg)
    db.sql("INSERT INTO r.t (id) VALUES (2)")
    assert db.sql("SELECT sum(id) FROM r.t").fetchall() == [(3,)]
    assert db.sql("SELECT count(*) FROM duckdb_columns()").fetchall() == [(3,)]
    for statement in ("SELECT p FROM r.t", "FROM r.t", "INSERT INTO r.t (p) VALUES ('(1,2)')"):
        with pytest.raises(pelton.NotSupportedError, match='point of column "p"'):
            db.sql(statement)


def test_collations_and_padding_change_no_comparison(pg, attached):
    pg.run(f"""
        {TYPES}
        CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE t (
            icu text COLLATE "en-x-icu", ci text COLLATE folded, pad char(3), m mood, f real, u uuid
        );
        INSERT INTO t VALUES ('a', 'a', 'a', 'sad', 0.1, '{UUID}'), ('B', 'A', 'a b', 'happy', 'NaN', NULL),
            ('é', 'b', '', 'calm', -1, '{"0" * 32}');
    """)
    db = attached(pg)
    db.sql("CREATE TABLE own AS FROM r.t")
    for condition in [
        *(
            "icu < 'a'",
            "icu >= 'Z'",
            "ci <> 'a'",
            "ci = 'A'",
            "ci NOT IN ('a', 'c')",
            "pad <> 'a '",
            "pad = 'a'",
        ),
        *("m = 'calm'", "m <> 'sad'", "m > 'sad'::ENUM('sad', 'calm', 'happy')", "f = 0.1::FLOAT", "f > 1"),
        *(f"u < '{UUID}'", f"u IN ('{UUID}', '{'1' * 32}')"),
    ]:
        theirs, ours = (
            db.sql(f"SELECT icu FROM {t} WHERE {condition} LIMIT 2").fetchall() for t in ("r.t", "own")
        )
        assert theirs == ours != [], condition


def test_a_pushed_filter_can_use_an_index(pg, attached):
    pg.run("CREATE TABLE t AS SELECT 'k' || n AS k FROM generate_series(1, 50000) n")
    pg.run("CREATE INDEX ON t (k); ANALYZE")
    assert attached(pg).sql("FROM r.t WHERE k = 'k7'").fetchall() == [("k7",)]
    wait_until(lambda: pg.run("SELECT idx_scan FROM pg_stat_user_tables") != ["0"])


def test_a_database_in_another_encoding(new_pg, attached):
    pg = new_pg("ENCODING 'WIN1252' TEMPLATE template0")
    pg.run("CREATE TABLE t (c text); INSERT INTO t VALUES ('€'), ('é')")
    db = attached(pg)
    assert db.sql("FROM r.t WHERE c > 'é' AND c <> '漢'").fetchall() == [("€",)]


def test_the_server_checks_what_is_written(pg, attached):
    pg.run(TYPES + "CREATE TABLE t (id serial, code varchar(3), cost price)")
    db = attached(pg)
    for row, error in [("('long', 1)", pelton.DataError), ("('a', -1)", pelton.ConstraintException)]:
        with pytest.raises(error):
            db.sql(f"INSERT INTO r.t (code, cost) VALUES ('ok', 1), {row}")
    for query in ("SELECT '2024-01-01 00:00:00.123456789'::TIMESTAMP_NS AS c", "SELECT chr(0) AS c"):
        with pytest.raises(pelton.DataError):
            db.sql(f"CREATE TABLE r.u AS {query}")
    with pytest.raises(pelton.InvalidInputException, match="63 bytes"):
        db.sql(f"CREATE TABLE r.u AS SELECT 1 AS {'c' * 64}")
    assert pg.run("SELECT count(*), to_regclass('u') FROM t") == ["0|"]


def test_types_that_postgres_lacks_are_widened(pg, attached):
    db = attached(pg)
    db.sql("""
        CREATE TABLE r.t AS SELECT 255::UTINYINT a, 18446744073709551615::UBIGINT b, sum(1) c, NULL d,
            [1.5, NULL] e, [1, 2]::INT[2] f, 'x'::ENUM('x') g, ['a,"b', NULL] h, NULL::INT[] i
    """)
    row = (255, 2**64 - 1, 1, None, [Decimal("1.5"), None], [1, 2], "x", ['a,"b', None], None)
    assert db.sql("FROM r.t").fetchall() == [row]


def test_schemas_and_names_that_differ_in_case(pg, attached):
    pg.run("""
        CREATE SCHEMA main; CREATE SCHEMA "Sales"; CREATE TABLE t AS SELECT 'public';
        CREATE TABLE main.t AS SELECT 'main'; CREATE TABLE "Sales"."Ab" AS SELECT 1 AS x, 2 AS "X";
        CREATE TABLE "Sales"."aB" AS SELECT 3;
    """)
    db = attached(pg)
    assert db.sql("FROM r.t, r.main.t AS m, r.sales.Ab").fetchall() == [("public", "main", 1, 2)]
    with pytest.raises(pelton.CatalogException, match="ambiguous"):
        db.sql("FROM r.sales.ab")
    db.sql("USE r.sales; CREATE TABLE fresh AS FROM aB; USE r.main")
    assert db.sql("FROM t").fetchall() == [("main",)]
    assert pg.run('SELECT * FROM "Sales".fresh') == ["3"]
    db.sql(f"ATTACH '{pg.address}' AS s (TYPE postgres, SCHEMA 'Sales')")
    assert db.sql("FROM s.fresh").fetchall() == [(3,)]
    assert db.sql("SELECT schema_name FROM duckdb_schemas() WHERE database_name = 's'").fetchall() == [
        ("Sales",)
    ]


def test_an_interrupt_cancels_the_query_on_the_server(pg, attached):
    pg.run("CREATE VIEW endless AS SELECT 1 AS one FROM pg_sleep(3000)")
    db = attached(pg)

    def sleepers():
        return pg.run("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    def interrupt():
        wait_until(lambda: sleepers() == ["1"])
        db.interrupt()

    (thread := threading.Thread(target=interrupt)).start()
    with pytest.raises(pelton.InterruptException):
        db.sql("FROM r.endless").fetchall()
    thread.join()
    wait_until(lambda: sleepers() == ["0"])


def test_a_failure_on_the_server_is_no_short_answer_and_no_connection_stays(pg, attached):
    pg.run("CREATE VIEW v AS SELECT 1 / (900000 - n) AS c FROM generate_series(1, 900000) n")
    db = attached(pg)
    with pytest.raises(pelton.IOException, match="division by zero") as failed:
        db.sql("SELECT sum(c) FROM r.v").fetchall()
    with pytest.raises(pelton.BinderException) as unbound:
        db.sql("SELECT none FROM r.v")
    others = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{pg.name}'"
    wait_until(lambda: pg.server.run(others) == ["0"])
    assert failed.value and unbound.value
