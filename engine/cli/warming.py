"""Compiles the common kernels, by running the common operations on each common type."""

import sys
import tempfile
import time
from collections.abc import Iterator, Mapping

import pelton

_NUMBERS = {"i": "INTEGER", "b": "BIGINT", "f": "DOUBLE", "d": "DECIMAL(15,2)"}
_COLUMNS = {
    **{name: f"(n % 97 + 1)::{type}" for name, type in _NUMBERS.items()},
    "day": "DATE '2026-01-01' + (n % 97)::INTEGER",
    "moment": "TIMESTAMP '2026-01-01 08:30:00' + INTERVAL (n % 97) HOUR",
    "s": "'a text that is long ' || n % 97",
    "flag": "n % 2 = 0",
}


def _statements() -> Iterator[str]:
    """With `{folder}` for where the files go."""
    for table, rows in (("full", "n"), ("gappy", "nullif(n, 7)")):
        columns = ", ".join(f"{value} AS {name}" for name, value in _COLUMNS.items())
        numbers = f"(SELECT {rows} AS n FROM range(3000) AS r(n))"
        yield f"COPY (SELECT {columns} FROM {numbers}) TO '{{folder}}/{table}.parquet'"
        yield f"CREATE OR REPLACE VIEW t AS FROM '{{folder}}/{table}.parquet'"
        for x in _NUMBERS:
            yield f"SELECT {x} + {x}, {x} - 1, {x} * {x}, {x} / 2, round({x}, 1), coalesce({x}, 0) FROM t"
            yield f"SELECT sum({x}), avg({x}), sum({x} * {x}) FROM t WHERE {x} BETWEEN 2 AND 50"
            yield f"SELECT s, sum({x}), avg({x}), sum({x} * {x}) FROM t WHERE {x} IN (1, 2, 3) GROUP BY s"
        for x in _COLUMNS:
            yield f"SELECT count(*), count({x}), min({x}), max({x}), count(DISTINCT {x}) FROM t"
            yield f"SELECT {x}, count(*), min({x}), max({x}), {x}::TEXT FROM t GROUP BY 1 ORDER BY 1 LIMIT 5"
            yield f"SELECT count(*) FROM t LEFT JOIN (SELECT DISTINCT {x} FROM t) AS u USING ({x})"
            yield f"SELECT count(*) FROM t JOIN (FROM t LIMIT 9) AS u USING ({x})"
        yield "SELECT year(day), month(day), date_trunc('month', moment), lower(s), length(s), s[2:5] FROM t"
        yield "SELECT * FROM t WHERE s LIKE '%long%' AND s <> 'a' AND day >= '2026-01-05' ORDER BY s, i DESC"
        for call in ("row_number()", "rank()", "sum(b)", "lag(b)"):
            yield f"SELECT {call} OVER (PARTITION BY s ORDER BY i) FROM t"
        yield "COPY t TO '{folder}/parts' (FORMAT parquet, PARTITION_BY flag, OVERWRITE)"
        yield "FROM '{folder}/parts' WHERE flag"
        for extension in ("csv", "jsonl"):
            yield f"COPY t TO '{{folder}}/t.{extension}'; FROM '{{folder}}/t.{extension}'"


def warm(settings: Mapping[str, object]) -> None:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, pelton.connect(**{**settings, "fusion": "never"}) as db:
        for statement in _statements():
            if result := db.sql(statement.replace("{folder}", folder.replace("'", "''"))):
                result.to_arrow_table()
        cache = db._session.settings.cache_directory
    print(
        f'The common kernels are in "{cache}", after {time.perf_counter() - started:.0f} s.', file=sys.stderr
    )
