"""Large statements and files work, and those past a limit are refused."""

import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer

import pelton
from pelton.planner.common import limits

TABLE = pa.table({"i": range(50_000), "s": [f"v{i}" for i in range(50_000)]})


def each(count, pattern, separator=", "):
    return separator.join(pattern.format(at, 3 * at) for at in range(count))


@pytest.fixture
def small_db():
    with pelton.connect(workers=2, memory_limit="200MB") as db:
        yield db


LARGE = {
    "IN": f"SELECT count(*), sum(i) FROM t WHERE i IN ({each(100_000, '{1}')})",
    "CASE": f"SELECT max(CASE {each(2000, 'WHEN i = {1} THEN s || {0}', ' ')} END) FROM t",
    "OR": f"SELECT count(*) FROM t WHERE {each(600, '(i = {1} AND s > {0}::VARCHAR)', ' OR ')}",
    "UNION ALL": each(1000, "SELECT {0}, s FROM t WHERE i = {1}", " UNION ALL "),
    "joins": "SELECT count(*) FROM t " + each(40, "JOIN t t{0} ON t{0}.i = t.i + {1}", " "),
    "outer joins": f"SELECT {each(40, 'sum(t{0}.i)')} FROM t "
    + each(40, "LEFT JOIN t t{0} ON t{0}.i = t.i * (2 + {1}) % 100003", " "),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in ("IN", "CASE", "UNION ALL"))) for name in LARGE],
)
def test_a_large_statement_needs_little_memory(small_db, name):
    small_db.register("t", TABLE)
    result = small_db.sql(LARGE[name])
    assert_same_answer(small_db, LARGE[name], {"t": TABLE})
    assert result.fetchall()
    assert result.stats.retries == 0


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_five_thousand_columns(small_db, tmp_path, format):
    table = pa.table(
        {f"c{at}": [at + 1, None, -at] if at % 2 else ["x", f"t{at}", None] for at in range(5000)}
    )
    small_db.register("wide", table).sql(f"COPY wide TO '{tmp_path}/wide.{format}'")
    assert small_db.sql(
        f"FROM '{tmp_path}/wide.{format}' ORDER BY c1 NULLS FIRST"
    ).to_arrow_table() == table.take([1, 2, 0])


def doubling(first, step, levels):
    return first + "".join(step.format(level + 1, level) for level in range(levels))


@pytest.mark.parametrize(
    ("limit", "most", "sql"),
    [
        ("SQL_LENGTH", None, "SELECT 1" + " " * (16 << 20)),
        ("JOINED_TABLES", None, "FROM " + each(501, "range(1) r{0}")),
        (
            "JOINED_TABLES",
            9,
            f"SELECT {each(10, '(SELECT max(range) FROM range({1}) WHERE range = i)')} FROM t",
        ),
        ("EXPRESSION_SIZE", 50, "SELECT " + "i + " * 40 + "i FROM t"),
        ("COLUMNS", None, "SELECT *, *, *, * FROM (" * 9 + "FROM t" + ")" * 9),
        (
            "QUERIES",
            300,
            doubling("CREATE VIEW v0 AS FROM t;", "CREATE VIEW v{0} AS FROM v{1} UNION ALL FROM v{1};", 30),
        ),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_statement_past_a_limit(plain_db, monkeypatch, limit, most, sql):
    lowered = getattr(limits, limit)._replace(most=most or getattr(limits, limit).most)
    monkeypatch.setattr(limits, limit, lowered)
    with pytest.raises(pelton.ProgrammingError, match=f"limit of {lowered.most:,} {lowered.counted}"):
        plain_db.register("t", TABLE).sql(sql).fetchall()


def test_a_statement_that_nests_too_deeply(plain_db):
    for sql in ("SELECT " + "(" * 100_000 + "1" + ")" * 100_000, "FROM (" * 5000 + "SELECT 1" + ")" * 5000):
        with pytest.raises(pelton.ProgrammingError, match="nested too deeply"):
            plain_db.sql(sql)


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.csv", each(200_000, "c{0}", ",") + "\n"), ("t.jsonl", "{" + each(200_000, '"c{0}": 1') + "}\n")],
    ids=["csv", "json"],
)
def test_a_file_with_too_many_columns(plain_db, tmp_path, name, content):
    (tmp_path / name).write_text(content * 2)
    with pytest.raises(pelton.DataError, match=f"{name}.* limit of 100,000 columns"):
        plain_db.sql(f"FROM '{tmp_path / name}'")


@pytest.mark.parametrize("limit", ["COLUMNS", "FOOTER_BYTES", "GROUP_ROWS", "PAGE_BYTES"])
def test_a_parquet_file_past_a_limit(plain_db, tmp_path, monkeypatch, limit):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    monkeypatch.setattr(limits, limit, getattr(limits, limit)._replace(most=1))
    with pytest.raises(pelton.DataError, match=f"t.parquet.* limit of 1 {getattr(limits, limit).counted}"):
        plain_db.sql(f"SELECT s FROM '{tmp_path}/t.parquet'").fetchall()


def test_a_page_that_claims_more_than_it_could_hold_takes_no_memory(plain_db, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": ["a" * 2_000_000]}), path, use_dictionary=False, write_statistics=False)
    content = bytearray(path.read_bytes())
    size = re.match(rb"PAR1\x15[\x00\x06]\x15([\x80-\xff]{3}[\x00-\x7f])", content)
    content[size.start(1) : size.end(1)] = b"\xfe" + b"\xff" * (len(size[1]) - 2) + b"\x7f"
    path.write_bytes(content)
    with pytest.raises(pelton.DataError, match="is damaged"):
        plain_db.sql("SET memory_limit = '16MB'; SELECT max(x) FROM '" + str(path) + "'").fetchall()


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    for limit in (each for each in vars(limits).values() if isinstance(each, limits.Limit)):
        assert f"| {limit.counted[0].upper()}{limit.counted[1:]} | {limit.most:,} |" in manual


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("greatest(", ", i + 1)"),
        ("nullif(", ", 7 - i)"),
        ("CASE ", " WHEN 1 THEN 2 WHEN 2 THEN 4 ELSE i END"),
        ("(", " BETWEEN 1 AND 3)::INTEGER"),
        ("(", " IN (i, i - 1))::INTEGER"),
    ],
)
def test_an_operand_that_is_read_twice_does_not_double_with_depth(db, before, after):
    """The oracle takes one level at a time, in a query of its own."""
    nested, rows = (
        before * 60 + "i" + after * 60,
        duckdb.sql("SELECT i, i AS x FROM range(6) t(i)").to_arrow_table(),
    )
    for _ in range(60):
        rows = duckdb.from_arrow(rows).select(f"i, {before}x{after} AS x").to_arrow_table()
    result = db.sql(f"SELECT i, {nested} FROM range(6) t(i) GROUP BY i, {nested} ORDER BY i")
    assert result.fetchall() == [(row["i"], row["x"]) for row in rows.to_pylist()]
    assert len(result.explain()) < 50 * len(nested)


def test_a_shared_operand_sees_only_the_rows_that_reach_it(plain_db):
    fallible = "nullif(" * 12 + "x::INTEGER" + ", 0)" * 12
    query = f"SELECT if(x <> 'no', {fallible}, -1) FROM (VALUES ('no'), ('0'), ('5')) t(x)"
    assert plain_db.sql(query).fetchall() == [(-1,), (None,), (5,)]


def test_a_macro_that_reads_its_parameter_twice_does_not_double_with_depth(plain_db):
    plain_db.sql("CREATE TEMP MACRO collatz(n) AS if(n % 2 = 0, n // 2, 3 * n + 1)")
    expected = list(range(1, 30))
    for _ in range(40):
        expected = [3 * n + 1 if n % 2 else n // 2 for n in expected]
    query = f"SELECT {'collatz(' * 40}i{')' * 40} FROM range(1, 30) t(i) ORDER BY i"
    assert plain_db.sql(query).fetchall() == [(n,) for n in expected]
