"""UHUGEINT, TIMETZ, BIT and UNION on their way to and from Python, Arrow and files."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import pelton

MOST = 2**128 - 1
EAST = dt.timezone(dt.timedelta(hours=5, minutes=30))
ROWS = """FROM (VALUES
    (7::UHUGEINT, '01:02:03.5+05:30'::TIMETZ, '0101'::BIT, 1::UNION(i INT, s TEXT)),
    (18446744073709551616, '23:00:00-02', '1010101010101', 'a,b'),
    (NULL, NULL, NULL, NULL)) v(h, z, b, u)"""
NESTED = f"SELECT [h] AS h, {{z: z}} AS z, MAP {{1: b}} AS b, [u] AS u {ROWS}"


@pytest.mark.parametrize("query", [ROWS, NESTED, f"SELECT {MOST}, [{MOST}]"])
def test_python_values_are_duckdbs(plain_db, query):
    want = duckdb.sql(query).fetchall()
    assert repr(plain_db.sql(query).fetchall()) == repr(want)
    cursor = plain_db.cursor().execute(query)
    assert repr([cursor.fetchone(), *cursor.fetchall()]) == repr(want)


@pytest.mark.parametrize("query", [ROWS, NESTED])
def test_arrow_values_are_duckdbs(plain_db, query):
    result, want = plain_db.sql(query), duckdb.sql(query).to_arrow_table().to_pylist()
    cursor = plain_db.cursor().execute(query)
    for table in result.to_arrow_table(), result.to_arrow_reader().read_all(), cursor.to_arrow_table():
        table.validate(full=True)
        assert table.schema == result.schema and table.to_pylist() == want


def test_a_number_too_large_for_arrow_is_an_error(plain_db):
    with pytest.raises(pelton.DataError, match="UHUGEINT"):
        plain_db.sql(f"SELECT {MOST}").to_arrow_table()


def test_frames(plain_db):
    frame = plain_db.sql(ROWS).df()
    assert frame.iloc[0].tolist() == [7.0, dt.time(1, 2, 3, 500_000, EAST), b"\x04\xf5", 1]
    assert frame.iloc[2].isna().all()
    assert plain_db.sql(f"SELECT h {ROWS}").pl()["h"].to_list() == [7, 2**64, None]
    with pytest.raises(pelton.NotSupportedError, match="UNION"):
        plain_db.sql(ROWS).pl()


def test_tables_and_results_keep_their_types(db):
    want = repr(duckdb.sql(ROWS).fetchall())
    db.execute("CREATE TABLE t (h UHUGEINT UNIQUE, z TIMETZ UNIQUE, b BIT UNIQUE, u UNION(i INT, s TEXT))")
    assert repr(db.execute(f"INSERT INTO t {ROWS} RETURNING *").fetchall()) == want
    assert repr(db.sql("FROM t").fetchall()) == want
    assert repr(db.register("r", db.sql(ROWS)).sql("FROM r").fetchall()) == want
    db.execute(f"UPDATE t SET h = {MOST}, u = 'x' WHERE b = '0101'")
    assert db.sql("SELECT h, u FROM t WHERE h > 18446744073709551616").fetchall() == [(MOST, "x")]
    with pytest.raises(pelton.IntegrityError, match=str(MOST)):
        db.execute(f"INSERT INTO t (h) VALUES ({MOST})")


def test_parameters(plain_db):
    time = dt.time(1, 2, 3, 4, EAST)
    rows = plain_db.sql("SELECT typeof($1), $1, typeof($2), $2, $3", params=[MOST, time, [time]]).fetchall()
    assert repr(rows) == repr([("UHUGEINT", MOST, "TIME WITH TIME ZONE", time, [time])])


def test_arrow_unions_are_read(plain_db):
    tags, names = pa.array([5, 2, 2, 5], pa.int8()), ["i", "s"]
    sparse = pa.UnionArray.from_sparse(
        tags, [pa.array([1, 8, 9, 4]), pa.array(["w", "x", None, "z"])], names, [5, 2]
    )
    dense = pa.UnionArray.from_dense(
        tags, pa.array([0, 0, 1, 1], pa.int32()), [pa.array([1, 4]), pa.array(["x", None])], names, [5, 2]
    )
    for union in sparse, dense:
        rows = plain_db.register("t", pa.table({"u": union})[1:]).sql("SELECT u, u.i, u.s FROM t").fetchall()
        assert rows == [("x", None, "x"), (None, None, None), (4, 4, None)]


@pytest.mark.parametrize("extension", ["csv", "json"])
def test_text_files_are_duckdbs(plain_db, tmp_path, extension):
    ours, theirs = tmp_path / f"ours.{extension}", tmp_path / f"theirs.{extension}"
    plain_db.execute(f"COPY (SELECT *, 1 AS n {ROWS}) TO '{ours}'")
    duckdb.execute(f"COPY (SELECT *, 1 AS n {ROWS}) TO '{theirs}'")
    assert ours.read_text() == theirs.read_text()
    columns = "{h: 'UHUGEINT', z: 'TIMETZ', b: 'VARCHAR', u: 'UNION(i INT, s TEXT)', n: 'INT'}"
    query = f"FROM read_{extension}('{ours}', columns = {columns})"
    assert repr(plain_db.sql(query).fetchall()) == repr(duckdb.sql(query).fetchall())


def test_parquet_is_read_by_duckdb(plain_db, tmp_path):
    plain_db.execute(f"COPY ({ROWS}) TO '{tmp_path}/ours.parquet'")
    duckdb.execute(f"COPY ({ROWS}) TO '{tmp_path}/theirs.parquet'")
    ours, theirs = (duckdb.sql(f"FROM '{tmp_path}/{name}.parquet'").fetchall() for name in ("ours", "theirs"))
    assert [row[0] for row in ours] == [Decimal(7), Decimal(2**64), None]
    assert [row[1:] for row in ours] == [row[1:] for row in theirs]


def test_partition_keys(plain_db, tmp_path):
    plain_db.execute(f"COPY (SELECT h, b, 1 AS n {ROWS} LIMIT 1) TO '{tmp_path}/t' (PARTITION_BY (h, b))")
    assert [path.name for path in (tmp_path / "t" / "h=7").iterdir()] == ["b=0101"]


def test_python_functions(plain_db):
    plain_db.create_function("before", lambda number: number - 1, ["UHUGEINT"], "UHUGEINT")
    plain_db.create_function("shown", repr, ["UNION(i INT, s TEXT)"], "VARCHAR")
    plain_db.create_function("later", lambda time: time.replace(hour=9), ["TIMETZ"], "TIMETZ")
    plain_db.create_function("doubled", lambda bits: bits * 2, ["BIT"], "BIT")
    rows = plain_db.sql(
        f"SELECT before({MOST}), shown(u), later(z)::TEXT, doubled(b) {ROWS} LIMIT 1"
    ).fetchall()
    assert rows == [(MOST - 1, "1", "09:02:03.5+05:30", "01010101")]
