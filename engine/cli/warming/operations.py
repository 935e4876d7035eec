"""Compiles the kernels of the common operators and formats, by running each on each common type."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.api.connection import Connection

_NUMBERS = {"i": "INTEGER", "b": "BIGINT", "f": "DOUBLE", "d": "DECIMAL(15,2)", "p": "DECIMAL(7,2)"}
_COLUMNS = {
    **{name: f"(n % 97 + 1)::{type}" for name, type in _NUMBERS.items()},
    "w": "(n % 97 + 1)::DECIMAL(38,2)",
    "h": "(n % 97 + 1)::HUGEINT",
    "small": "(n % 97 + 1)::SMALLINT",
    "day": "DATE '2026-01-01' + (n % 97)::INTEGER",
    "moment": "TIMESTAMP '2026-01-01 08:30:00' + INTERVAL (n % 97) HOUR",
    "span": "to_minutes(n % 97)",
    "s": "'a text that is long ' || n % 97",
    "flag": "n % 2 = 0",
    "id": "n",
    "kind": "'kind ' || n % 3",
}
# Sums are this wide, and are then computed with.
_OPERANDS = [*_NUMBERS, "w", "h"]
_CONSTANTS = {
    **dict.fromkeys([*_OPERANDS, "small"], ("5", "7")),
    **dict.fromkeys(["day", "moment"], ("'2026-01-02'", "'2026-01-05'")),
    "span": ("INTERVAL 5 MINUTE", "INTERVAL 7 MINUTE"),
    "s": ("'a'", "'b'"),
}
_PAIRS = "t JOIN t AS u USING (id)"
_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_PATTERNS = ("a%", "%7", "%long%", "a%long%7", "a_t%")
_SHAPES = (
    "SELECT year(day), month(day), day(day), date_trunc('month', day), day + 1, day - day FROM t",
    "SELECT year(moment), month(moment), hour(moment), minute(moment), moment::DATE, day::TIMESTAMP FROM t",
    "SELECT date_trunc('day', moment), date_trunc('month', moment), day + INTERVAL 1 MONTH FROM t",
    "SELECT day - INTERVAL 1 DAY, moment - INTERVAL 1 DAY, DATE '2026-01-01' - INTERVAL 1 DAY FROM t",
    "SELECT left(s, 2), right(s, 2), upper(s) FROM t",
    "SELECT lower(s), length(s), s[2:5], substring(s, 1, 2), s || 'a', concat(s, s), trim(s) FROM t",
    "SELECT flag AND i > 1, flag OR i > 1, NOT flag, i % 7, b % 7, b // 7, flag IS NULL, s || s FROM t",
    "SELECT if(flag, 1, 0), if(flag, 1, NULL) FROM t",
    "SELECT * FROM t WHERE s LIKE '%long%' AND id % 2 = 0 ORDER BY s, i DESC",
    "SELECT * FROM t WHERE i > 1 ORDER BY id DESC LIMIT 3",
    "SELECT s, kind, count(*) FROM t GROUP BY ALL",
    "SELECT s, i, day, count(*) FROM t GROUP BY ROLLUP (s, i, day)",
    "SELECT id, median(f), stddev(f), count(DISTINCT i) FROM t GROUP BY id",
    "FROM t JOIN t AS u USING (id, i) WHERE t.b <= u.b",
    "FROM t FULL JOIN (FROM t WHERE i < 9) AS u USING (id)",
    "FROM t WHERE EXISTS (FROM t AS u WHERE u.i = t.i AND u.id <> t.id AND u.id < 200)",
    "FROM t WHERE i NOT IN (SELECT i FROM t WHERE i < 9) AND b > (SELECT avg(b) FROM t)",
    "FROM t QUALIFY row_number() OVER (PARTITION BY i ORDER BY f DESC) <= 2",
    *(f"SELECT {call} OVER (PARTITION BY s ORDER BY i) FROM t" for call in ("rank()", "sum(b)", "lag(b)")),
    *(f"SELECT s LIKE '{pattern}' FROM t" for pattern in _PATTERNS),
)


def _queries() -> Iterator[str]:
    """Yield the common queries of a table `t` that has the `_COLUMNS`."""
    for x, y in product(_OPERANDS, repeat=2):
        yield f"SELECT t.{x} + u.{y}, t.{x} - u.{y}, t.{x} * u.{y}, t.{x} / u.{y} FROM {_PAIRS}"
        yield f"SELECT t.{x} < u.{y}, t.{x} * t.{y} FROM {_PAIRS}"
    for x in [*_OPERANDS, "small"]:
        terms = [
            term for symbol in "+-*/" for term in (f"{x} {symbol} 2", f"2 {symbol} {x}", f"{x} {symbol} 0.5")
        ]
        yield f"SELECT {', '.join(terms)}, 0.5 * {x}, -{x}, abs({x}), round({x}, 1), {x} * (1 - {x}) FROM t"
        totals = f"sum({x}), avg({x}), sum({x} * {x}), sum({x}) FILTER (flag), count(*) FILTER (flag)"
        yield f"SELECT {totals} FROM twice"
        yield f"SELECT id, {totals} FROM twice GROUP BY id"
    for x, (constant, second) in _CONSTANTS.items():
        tests = [f"t.{x} {symbol} {other}" for symbol in _COMPARISONS for other in (constant, f"u.{x}")]
        tests += [f"t.{x} IN ({constant}, {second})", f"t.{x} IS NULL", f"coalesce(t.{x}, {constant})"]
        tests += [f"if(t.flag, t.{x}, {other})" for other in (constant, f"u.{x}", "NULL")]
        yield f"SELECT {', '.join(tests)} FROM {_PAIRS}"
    for x, step in product(("small", "i", "b", "s"), (1, 10**6)):
        members = ", ".join(f"'{n}'" if x == "s" else str(n * step) for n in range(1, 99))
        yield f"SELECT {x} IN ({members}) FROM t"
    for x, frame in product(_OPERANDS, ("PARTITION BY s", "PARTITION BY s ORDER BY id")):
        calls = ", ".join(f"{name}({x}) OVER w" for name in ("sum", "avg", "min", "max"))
        yield f"SELECT {calls} FROM t WINDOW w AS ({frame})"
    for x in _COLUMNS:
        yield f"SELECT count(*), count({x}), min({x}), max({x}), count(DISTINCT {x}), first({x}) FROM twice"
        yield f"SELECT {x}, count({x}), min({x}), max({x}), {x}::TEXT FROM twice GROUP BY 1 ORDER BY 1"
        yield f"SELECT count(*) FROM t LEFT JOIN (SELECT DISTINCT {x} FROM t) AS u USING ({x})"
        yield f"SELECT count(*) FROM t JOIN (FROM t LIMIT 9) AS u USING ({x})"
    yield from _SHAPES


def _of_a_table(has_nulls: bool) -> Iterator[str]:
    """Yield statements to run, with `{folder}` for where the files go."""
    table, rows = ("gappy", "nullif(n, 7)") if has_nulls else ("full", "n")
    columns = ", ".join(f"{value} AS {name}" for name, value in _COLUMNS.items())
    numbers = f"(SELECT {rows} AS n FROM range(9000) AS r(n))"
    yield f"COPY (SELECT {columns} FROM {numbers}) TO '{{folder}}/{table}.parquet' (ROW_GROUP_SIZE 4500)"
    yield f"CREATE OR REPLACE VIEW t AS FROM '{{folder}}/{table}.parquet'"
    yield "CREATE OR REPLACE VIEW twice AS FROM t UNION ALL FROM t"
    yield from _queries()
    yield "COPY t TO '{folder}/parts' (FORMAT parquet, PARTITION_BY flag, OVERWRITE)"
    yield "FROM '{folder}/parts' WHERE flag"
    yield "CREATE OR REPLACE TABLE kept AS FROM t; CREATE UNIQUE INDEX by_id ON kept (id)"
    yield "INSERT OR REPLACE INTO kept FROM t; DELETE FROM kept WHERE id = 5"
    yield "UPDATE kept SET s = s || 'a', i = 1 WHERE id = 6; FROM kept JOIN t USING (i, s) LIMIT 1"
    for extension in ("csv", "jsonl"):
        yield f"COPY t TO '{{folder}}/t.{extension}'; FROM '{{folder}}/t.{extension}'"


def _of_other_files() -> Iterator[str]:
    nested = "SELECT range AS n, [[range], NULL] AS grid, {'at': nullif(range, 7)} AS part FROM range(9000)"
    yield f"COPY ({nested}) TO '{{folder}}/nested.parquet'; FROM '{{folder}}/nested.parquet' WHERE n + 0 = 5"
    yield "FROM '{folder}/indexed.parquet' WHERE n < 5"
    # Too many values for a dictionary, and too many groups to aggregate early.
    numbers = "SELECT nullif(range, 299_999) AS n FROM range(300_000)"
    long = f"SELECT n, n::INTEGER AS i, n::TEXT AS s FROM ({numbers})"
    yield f"COPY ({long}) TO '{{folder}}/long.parquet' (ROW_GROUP_SIZE 300_000)"
    yield "SELECT *, count(*) FROM '{folder}/long.parquet' GROUP BY ALL"


def warm_table(db: Connection, *, has_nulls: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _run(db, _of_a_table(has_nulls), folder)


def warm_other_files(db: Connection) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Pelton writes no page index, but others do.
        pq.write_table(pa.table({"n": range(90_000)}), f"{folder}/indexed.parquet", write_page_index=True)
        _run(db, _of_other_files(), folder)


def _run(db: Connection, statements: Iterable[str], folder: str) -> None:
    for statement in statements:
        if result := db.sql(statement.replace("{folder}", folder.replace("'", "''"))):
            result.to_arrow_table()
