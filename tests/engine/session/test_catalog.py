"""Sequences, the search path, the listings and COPY ... FROM, where a script beside DuckDB can't reach."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest

import pelton


def rows(db, sql):
    return db.execute(sql).fetchall()


def test_a_result_that_is_fetched_again_draws_again(plain_db):
    plain_db.sql("CREATE SEQUENCE s")
    result = plain_db.sql("SELECT nextval('s') FROM range(2)")
    assert result.to_arrow_table()[0].to_pylist() == [1, 2]
    assert result.to_arrow_table()[0].to_pylist() == [3, 4]
    assert rows(plain_db, "SELECT nextval('s') FROM range(2)") == [(5,), (6,)]


def test_values_come_in_the_order_of_the_rows(db):
    db.sql("CREATE SEQUENCE s; CREATE TABLE t AS SELECT range + 1 AS a, nextval('s') AS b FROM range(400000)")
    assert rows(db, "SELECT count(*) FROM t WHERE a = b") == [(400000,)]


def test_an_exhausted_sequence_is_a_data_error(plain_db):
    with pytest.raises(pelton.DataError, match=r"^nextval: reached maximum"):
        rows(plain_db, "CREATE SEQUENCE s MAXVALUE 2; SELECT nextval('s') FROM range(3)")


def test_cursors_never_draw_the_same_value(plain_db):
    plain_db.sql("CREATE SEQUENCE s")
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda _: rows(plain_db.cursor(), "SELECT nextval('s') FROM range(500)"), range(8))
    assert sorted(value for part in parts for (value,) in part) == list(range(1, 4001))


def test_a_bulk_that_fails_numbers_the_earlier_rows_as_single_inserts_would(plain_db):
    plain_db.sql("CREATE SEQUENCE s; CREATE TABLE t (id INT DEFAULT nextval('s'), v INT UNIQUE)")
    with pytest.raises(pelton.IntegrityError):
        plain_db.executemany("INSERT INTO t (v) VALUES (?)", [(v,) for v in [*range(1, 100), 5, 200]])
    assert rows(plain_db, "SELECT count(*), bool_and(id = v), currval('s') FROM t") == [(99, True, 100)]


def test_a_repeated_statement_draws_anew_and_follows_use(plain_db):
    for name in ("memory", "o"):
        plain_db.sql(f"ATTACH IF NOT EXISTS '' AS {name}; CREATE SEQUENCE {name}.s")
        plain_db.sql(f"CREATE TABLE {name}.t (id INT PRIMARY KEY DEFAULT nextval('{name}.s'), v INT)")
    for name in ("memory", "o"):
        plain_db.sql(f"USE {name}")
        for value in range(1, 6):
            assert plain_db.execute("INSERT INTO t (v) VALUES (?) RETURNING id", [value]).fetchall() == [
                (value,)
            ]
        assert rows(plain_db, f"FROM {name}.t") == [(value, value) for value in range(1, 6)]


def test_each_cursor_has_its_own_search_path(plain_db):
    plain_db.sql("ATTACH '' AS o; CREATE TABLE t AS SELECT 1; CREATE TABLE o.t AS SELECT 2")
    cursor = plain_db.cursor()
    assert rows(cursor, "FROM t") == [(1,)]
    cursor.execute("USE o")
    assert [rows(each, "FROM t") for each in (cursor, plain_db, cursor)] == [[(2,)], [(1,)], [(2,)]]


def test_sources_variables_and_files_are_reached_from_any_database(plain_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pa.table({"a": [1]})
    plain_db.register("source", frame)
    plain_db.sql("CREATE TABLE frame AS SELECT 9; ATTACH '' AS o; USE o; COPY source TO 'f.csv'")
    assert plain_db.sql("FROM source, frame, 'f.csv', f.csv AS g").fetchall() == [(1, 1, 1, 1)]


def test_a_listing_has_sources_and_broken_views_but_no_credentials(plain_db):
    plain_db.register("source", pa.table({"a": [1]}))
    plain_db.sql("CREATE TABLE t (a INT); CREATE VIEW v AS SELECT 's3://me:hush@b/k' FROM t; DROP TABLE t")
    listed = rows(plain_db, "SELECT view_name, temporary, is_bound, sql FROM duckdb_views()")
    assert [row[:3] for row in listed] == [("v", False, False), ("source", True, True)]
    assert "hush" not in listed[0][3]
    assert rows(plain_db, "SELECT table_name, column_name FROM duckdb_columns()") == [("source", "a")]


def test_a_views_listed_text_leaves_no_clause_out(plain_db):
    plain_db.sql(text := "CREATE VIEW v AS SELECT 1 AS a UNION BY NAME SELECT 2 AS b;")
    assert rows(plain_db, "SELECT sql FROM duckdb_views()") == [(text,)]


def test_settings_and_the_version_are_peltons(plain_db):
    plain_db.sql("SET threads = 3")
    assert rows(plain_db, "SELECT value FROM duckdb_settings() WHERE name = 'threads'") == [("3",)]
    assert rows(plain_db, "SELECT version()") == [(f"v{pelton.__version__}",)]
    assert rows(plain_db, "PRAGMA version") == [(f"v{pelton.__version__}", None, None)]


@pytest.mark.parametrize(
    ("name", "text", "statement"),
    [
        ("a.csv", "id,code,day\n1,007,2024-01-02\n2,,\n", "COPY t FROM '{}'"),
        ("a.csv", "1,007,2024-01-02\n2,1.50,2024-01-03\n", "COPY t FROM '{}'"),
        ("a.txt", "x|1\nNA|2\n", "COPY t (code, id) FROM '{}' (DELIMITER '|', NULL 'NA', HEADER false)"),
        ("a.csv", "code\n007\n", "COPY t (code) FROM '{}'"),
        ("a.csv", "id,code,day\n", "COPY t FROM '{}' WITH CSV HEADER"),
        ("a.csv", "", "COPY t (code) FROM '{}'"),
        ("a.json", '{"code": "007", "id": 1}\n{"id": 2}\n', "COPY t FROM '{}'"),
        ("a.dat", '[{"id": 1, "day": "2024-01-02"}]', "COPY t FROM '{}' (FORMAT json, ARRAY true)"),
        ("a.parquet", None, "COPY t (id, code) FROM '{}'"),
        ("a.parquet", None, "COPY t (id, code) FROM '{}' (FORMAT parquet, COMPRESSION zstd)"),
        ("year=2024/a.parquet", None, "COPY t (id, code) FROM '{}'"),
        ("a=9/a.parquet", None, "COPY t (id, code) FROM '{}'"),
    ],
)
def test_copy_from_loads_what_duckdb_does(plain_db, tmp_path, name, text, statement):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    if text is None:
        plain_db.sql("SELECT range AS a, range * 2 AS b FROM range(3)").write_parquet(path)
    else:
        path.write_text(text)
    answers = []
    with duckdb.connect() as rival:
        for engine in (plain_db, rival):
            engine.execute("CREATE TABLE t (id INT DEFAULT 7, code TEXT, day DATE DEFAULT '2000-01-01')")
            answers.append((rows(engine, statement.format(path)), rows(engine, "FROM t")))
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("columns", "text", "error", "message"),
    [
        ("a TEXT, b TEXT", "x,y\nz,w\n", pelton.ProgrammingError, "HEADER"),
        ("a INT, b TEXT", ",x\n2,y\n", pelton.ProgrammingError, "HEADER"),
        ("a INT, b TEXT", "a,b,c\n1,x,9\n", pelton.DataError, "has 3 columns"),
        ("a INT PRIMARY KEY", "1\n1\n", pelton.IntegrityError, "1"),
        ("a INT, b INT", "1,2\n3,x\n", pelton.DataError, "x"),
        ("a INT, b INT", "1,2,3\n4,5,6\n", pelton.DataError, "3"),
    ],
)
def test_copy_from_loads_nothing_of_a_doubtful_file(plain_db, tmp_path, columns, text, error, message):
    (path := tmp_path / "a.csv").write_text(text)
    plain_db.sql(f"CREATE TABLE t ({columns})")
    with pytest.raises(error, match=message):
        plain_db.sql("COPY t FROM ?", params=[str(path)])
    assert rows(plain_db, "FROM t") == []


@pytest.mark.parametrize(
    "statement",
    [
        'CREATE OR REPLACE TABLE "s.t" (b INT)',
        'DROP TABLE IF EXISTS "s.t"',
        'DELETE FROM "s.t"',
        'ALTER TABLE "v1.2" RENAME TO "s.u"',
    ],
)
def test_a_name_with_a_dot_is_not_taken_for_one_in_a_schema(plain_db, statement):
    plain_db.sql('CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1; CREATE TABLE "v1.2" (a INT)')
    with pytest.raises(pelton.NotSupportedError, match="a dot"):
        plain_db.sql(statement)
    assert rows(plain_db, "FROM s.t") == [(1,)]


def test_a_table_finds_its_macros_from_another_database(plain_db):
    plain_db.sql("""
        ATTACH ':memory:' AS d; USE d; CREATE MACRO f(x) AS x + 1;
        CREATE TABLE t (a INT DEFAULT f(1) CHECK (f(a) > 0), b AS (f(a)), c INT);
        USE memory; CREATE MACRO f(x) AS -x; ALTER TABLE d.t RENAME TO u; ALTER TABLE d.u RENAME a TO z;
        INSERT INTO d.u (c) VALUES (0); UPDATE d.u SET c = b
    """)
    assert rows(plain_db, "FROM d.u") == [(2, 3, 3)]
