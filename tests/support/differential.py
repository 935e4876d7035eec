"""Runs an expression over rows in Pelton and in DuckDB, and demands the same values, type and errors."""

import itertools
import math
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from failures import Failures

from pelton.planner import types
from pelton.planner.errors import DataError

DUCKDB = duckdb.connect(config={"threads": 1})
MOST_ERRORS_TRIED = 60

INTEGER_TYPES = {type.name: type.bounds for type in types.INTEGERS}
FLOATS = ["0", "-0.0", "0.5", "-0.5", "1", "1.5", "2.5", "-2.5", "0.1", "0.285", "127.5", "-128.5", "1e-30"]
FLOATS += ["16777217", "4294967295.5", "9.223372036854775807e18", "1.7e38", "-1e25", "inf", "-inf", "nan"]
DATES = ["1970-01-01", "1969-12-31", "2000-02-29", "1900-02-28", "2021-01-03", "2024-12-30", "2020-01-31"]
DATES += ["0001-01-01", "0001-12-31 (BC)", "0151-08-18 (BC)", "12345-06-07", "infinity", "-infinity"]
TIMESTAMPS = [*DATES, "1969-12-31 23:59:59.999999", "1965-08-18 13:14:15.5", "2020-02-29 00:00:00.0005"]
INTERVALS = [
    "0 days",
    "1 month",
    "-1 month",
    "1 day",
    "-25 hours",
    "1 us",
    "13 months -45 days 100:14:15.6789",
]
INTERVALS += ["-12345 months", "2147483647 months", "-2000000000 days", "-1 us"]
TEXTS = [
    "",
    " ",
    "a",
    "ab",
    "abab",
    "  a b\t ",
    "żółw",
    "雪🦉é",
    "İẞß",
    "\u00a0a\u3000",
    "a%_\\b",
    "x" * 70 + "éab",
]


def edge_values(type):
    """Spellings of the values of `type` at which functions tend to go wrong."""
    if type in INTEGER_TYPES:
        least, greatest = INTEGER_TYPES[type]
        candidates = {
            least,
            least + 1,
            -15,
            -1,
            0,
            1,
            2,
            7,
            25,
            math.isqrt(greatest) + 1,
            greatest - 1,
            greatest,
        }
        return [str(number) for number in sorted(candidates) if number >= least]
    if type.startswith("DECIMAL"):
        precision, scale = map(int, type[8:-1].split(","))
        limit, unit = 10**precision, 10**scale
        sizes = {0, 1, unit // 2, unit, 5 * unit // 2, 245 * unit // 100, limit // 7, limit // 2, limit - 1}
        return [
            spelt_decimal(sign * size, scale) for size in sorted(sizes) if size < limit for sign in (1, -1)
        ]
    if type == "TIMESTAMP_NS":
        return ["1970-01-01", "1960-12-31 23:59:59.9999995", "2020-01-31 01:02:03.123456789", "infinity"]
    return {
        "BOOLEAN": ["true", "false"],
        "FLOAT": FLOATS,
        "DOUBLE": [*FLOATS, "1e308", "5e-324"],
        "DATE": DATES,
        "INTERVAL": INTERVALS,
        "VARCHAR": TEXTS,
        "BLOB": ["", "a", r"\x00\xFF\x5C'\x22~\x7F and a long tail"],
    }.get(type, TIMESTAMPS)


def spelt_decimal(raw, scale):
    return format(Decimal(f"{raw}e-{scale}"), "f")


def table_of(**columns):
    """A table of every combination. A column is a type's name, or a pair of that and its values."""
    typed = {name: (c, edge_values(c)) if isinstance(c, str) else c for name, c in columns.items()}
    rows = itertools.product(*[[*map(str, values), None] for _, values in typed.values()])
    spelt = pa.table([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], names=list(typed))
    # Arrow has no HUGEINT, so that travels as text.
    stored = [f"{name}::{'VARCHAR' if t == 'HUGEINT' else t} AS {name}" for name, (t, _) in typed.items()]
    read = [f"{name}::{type} AS {name}" for name, (type, _) in typed.items()]
    DUCKDB.register("spelt", spelt)
    table = DUCKDB.sql(f"SELECT {', '.join(stored)} FROM spelt").to_arrow_table()
    return table, f"(SELECT {', '.join(read)} FROM edges)"


def raw_values(column):
    """Python values that compare as SQL's do, except that -0.0 differs from 0.0."""
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        column = column.cast(pa.int32() if pa.types.is_date(column.type) else pa.int64())
    return [repr(value) if isinstance(value, float) else value for value in column.to_pylist()]


def answer(engine, table, query):
    engine.register("edges", table)
    return engine.sql(query).to_arrow_table()


def assert_agrees(db, *expressions, **columns):
    """Each expression, over every combination of the columns' values and NULL."""
    table, source = table_of(**columns)
    with Failures() as failures:
        for expression in expressions:
            with failures.case(expression):
                _assert_agrees(db, expression, table, source, columns)


def _assert_agrees(db, expression, table, source, columns):
    failing = f"SELECT TRY(coalesce(({expression})::VARCHAR, '')) IS NULL FROM {source}"
    fails = answer(DUCKDB, table, failing)[0].to_pylist()
    good = table.filter(pa.array([not failed for failed in fails]))
    query = f"SELECT {expression} AS value, typeof({expression}) AS type FROM {source}"
    expected, actual = answer(DUCKDB, good, query), answer(db, good, query)
    assert actual["type"][:1].to_pylist() == expected["type"][:1].to_pylist(), (expression, columns)
    pairs = enumerate(zip(raw_values(actual["value"]), raw_values(expected["value"]), strict=True))
    wrong = [(_row(good, row), ours, theirs) for row, (ours, theirs) in pairs if ours != theirs]
    assert not wrong, f"{expression} {source}: {len(wrong)} differ (row, Pelton, DuckDB): {wrong[:6]}"
    bad = [row for row, failed in enumerate(fails) if failed]
    for row in bad[:: len(bad) // MOST_ERRORS_TRIED + 1]:
        with pytest.raises(DataError):
            given = raw_values(answer(db, table.slice(row, 1), query)["value"])
            pytest.fail(f"{expression} {source} of {_row(table, row)} fails in DuckDB, but gave {given}")


def _row(table, row):
    return [raw_values(column.slice(row, 1))[0] for column in table.columns]
