"""TIMESTAMPTZ, TIME and the formats of times, against DuckDB, around changes of the clocks."""

import time

import duckdb
import pytest
from oracle import assert_same_table

import pelton

AROUND_CHANGES = """(
    SELECT i, day::TIMESTAMPTZ + to_minutes(i * 97) AS a, day::TIMESTAMPTZ + to_minutes(i * i * 31 % 90000) AS
    b FROM range(70) t(i), (VALUES ('2024-03-08'), ('2024-11-01'), ('2024-01-29'), ('2024-04-05'),
    ('2710-03-11')) u(day) )"""
EVERY_SPECIFIER = " ".join(
    f"%{s}" for s in [*"aAbBcdfgGhHIjmMnpSTuUVwWxXyYzZ%", *(f"-{s}" for s in "dHIjmMSy")]
)
EXPRESSIONS = [
    "a, a::DATE, a::TIMESTAMP::TIMESTAMPTZ, a::VARCHAR::TIMESTAMPTZ, hour(a), epoch(a)",
    "timezone(a), julian(a), a + INTERVAL '-1 day 2 hours'",
    "a + INTERVAL 1 DAY, a - INTERVAL '1 day 2 hours', a + INTERVAL '1 month -1 day'",
    "a - b, age(a, b), date_sub('day', a, b), date_sub('month', a, b)",
    "date_diff('hour', a, b), date_diff('day', a, b), date_diff('week', a, b), date_diff('month', a, b)",
    "date_trunc('minute', a), date_trunc('hour', a), date_trunc('week', a), last_day(a), dayname(a)",
    "date_trunc(['day', 'HOURS'][i % 2 + 1], a), date_part(['dow', 'epoch'][i % 2 + 1], a)",
    "time_bucket(INTERVAL 5 HOUR, a, 'Europe/Oslo'), time_bucket(INTERVAL 2 DAY, a, 'Europe/Oslo')",
    "time_bucket(INTERVAL 1 MONTH, a, b), time_bucket(INTERVAL 1 DAY, a, INTERVAL 1 HOUR)",
    "timezone(['Asia/Tokyo', 'Europe/Oslo'][i % 2 + 1], a), timezone('UTC+2', a::TIMESTAMP)",
    "a::TIMESTAMP::TIME - INTERVAL 30 HOUR, a::DATE + a::TIMESTAMP::TIME::VARCHAR::TIME, epoch_ms(a)",
    f"strftime(a, '{EVERY_SPECIFIER}')",
    *[
        f"strptime(strftime(a, '{format}'), '{format}')"
        for format in ("%c %Z", "%A %-d %b %y %I%p %z", "%Y %U %w", "%Y %W", "%G %V %u", "%Y %j %S.%g")
    ],
]
SPELLINGS = """
    2024-03-10 02:30|2024-11-03 01:30|1800-01-01|0044-03-15 (BC) 12:00|epoch|-infinity|2024-01-01T00:00:00Z
    2024-01-01 00:00 europe/oslo|2024-01-01 00:00 PST|2024-01-01 00:00:00-0230|2024-01-01 00:00 GMT+02:30
    2024-01-01 00:00:00 +02|2024-01-01 00:00:00+2|2024-01-01 00:00 Mars/Olympus|1:2|12|24:00:00|24:00:01
    12:00:00.1234567|12:00:00+02|12:00:00 pm|{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A11}|a0eebc99
"""


def assert_same_in_zone(db, zone, query):
    with duckdb.connect() as rival:
        for engine in (db, rival):
            engine.sql(f"SET TimeZone = '{zone}'")
        query = f"SELECT COLUMNS(*)::VARCHAR, typeof(COLUMNS(*)) FROM ({query})"
        assert_same_table(db.sql(query).to_arrow_table(), rival.sql(query).to_arrow_table(), context=query)


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("expressions", EXPRESSIONS)
def test_functions_around_changes_of_the_clocks(plain_db, zone, expressions):
    assert_same_in_zone(plain_db, zone, f"SELECT {expressions} FROM {AROUND_CHANGES}")


@pytest.mark.slow
@pytest.mark.parametrize("type", ["TIMESTAMPTZ", "TIME", "UUID"])
def test_spellings(plain_db, type):
    values = ", ".join(
        f"('{text}')" for line in SPELLINGS.strip().splitlines() for text in line.strip().split("|")
    )
    assert_same_in_zone(
        plain_db, "America/New_York", f"SELECT s, TRY_CAST(s AS {type}) FROM (VALUES {values}) t(s)"
    )


def test_the_zone_reaches_workers_and_bound_queries(db):
    query = db.sql(
        "SELECT DISTINCT hour(to_timestamp(range % 2)::TIMESTAMP), hour(to_timestamp(0)) FROM range(9)"
    )
    for zone, hour in (("Asia/Tokyo", 9), ("America/Lima", 19)):
        db.sql(f"SET TimeZone = '{zone}'")
        assert query.fetchall() == [(hour, hour)]


def test_the_present_is_one_moment_for_each_run(plain_db):
    query = plain_db.sql("SELECT epoch_us(now()), now() = (SELECT now())")
    for _ in range(2):
        before = time.time_ns() // 1000
        ((now, is_same),) = query.fetchall()
        assert is_same and before <= now <= time.time_ns() // 1000


def test_an_unknown_zone_is_named(plain_db):
    with pytest.raises(pelton.DataError, match="Mars/Olympus"):
        plain_db.sql("SELECT timezone('Mars/Olympus', now())")
