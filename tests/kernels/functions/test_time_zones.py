"""TIMESTAMPTZ, TIME and the formats of times, against DuckDB, around changes of the clocks."""

import datetime as dt
import time
import zoneinfo

import duckdb
import pytest
import tzlocal
from oracle import assert_same_table

import pelton
from pelton.kernels.compiler import target
from pelton.kernels.functions import clock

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


@pytest.fixture
def set_variable(monkeypatch):
    tell_c = getattr(time, "tzset", lambda: None)

    def set_to(value):
        monkeypatch.setenv("TZ", value)
        tell_c()

    yield set_to
    monkeypatch.undo()
    tell_c()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the C library can't be told of a new TZ")
@pytest.mark.parametrize(
    "variable",
    [
        *(
            "UTC+3",
            "GMT-2",
            "UTC0",
            "JST-9",
            "",
            "IST-5:30",
            "<+0545>-5:45",
            "AAA+20",
            "EST5EDT",
            ":Asia/Tokyo",
        ),
        "CET-1CEST,M3.5.0,M10.5.0/3",
        "NZST-12NZDT,M9.5.0,M4.1.0/3",
        "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
        "AAA3BBB1:30,J60/1:30,70",
    ],
)
def test_the_variable_means_what_it_does_to_the_c_library(plain_db, set_variable, variable):
    set_variable(variable)
    seconds = range(1_672_531_200, 1_736_000_000, 1800)
    query = (
        f"SELECT timezone(to_timestamp(range)) FROM range({seconds.start}, {seconds.stop}, {seconds.step})"
    )
    wanted = [(time.localtime(second).tm_gmtoff,) for second in seconds]
    assert plain_db.sql(query).fetchall() == wanted
    # A cluster's workers are given the zone by this name.
    ((name,),) = plain_db.sql("SELECT current_setting('TimeZone')").fetchall()
    set_variable("America/Lima")
    plain_db.sql(f"SET TimeZone = '{name}'")
    assert plain_db.sql(query).fetchall() == wanted


def test_a_variable_of_whole_hours_labels_results(plain_db, set_variable):
    set_variable("UTC+3")
    ((moment,),) = plain_db.sql("SELECT TIMESTAMPTZ '2026-01-01 12:00'").fetchall()
    assert moment.isoformat() == "2026-01-01T12:00:00-03:00"


@pytest.mark.posix("the zone is a symbolic link")
@pytest.mark.parametrize("folder", ["var/db/timezone/tz/2025b.1.0/zoneinfo", "usr/share/zoneinfo.default"])
def test_the_systems_zone_is_named_by_its_link_as_macos_has_it(tmp_path, monkeypatch, folder):
    (tmp_path / "localtime").symlink_to(tmp_path / folder / "America/Lima")
    monkeypatch.setattr(clock, "_SYSTEM_FILE", str(tmp_path / "localtime"))
    monkeypatch.delenv("TZ", raising=False)
    assert clock.system_zone() == "America/Lima"


def test_windows_is_asked_for_its_zone_unless_the_variable_names_one(monkeypatch):
    monkeypatch.setattr(clock, "SYSTEM", target.WINDOWS)
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: "Asia/Tokyo")
    monkeypatch.setenv("TZ", "America/Lima")
    assert clock.system_zone() == "America/Lima"
    monkeypatch.delenv("TZ")
    assert clock.system_zone() == "Asia/Tokyo"
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: zoneinfo.ZoneInfo("Mars Standard Time"))
    with pytest.raises(pelton.DataError, match=r"Mars Standard Time.*Set TimeZone"):
        clock.system_zone()


def test_a_bad_variable_is_named(plain_db, set_variable):
    set_variable("CET-1CEST,M13.1.0")
    with pytest.raises(pelton.DataError, match="TZ=CET-1CEST,M13"):
        plain_db.sql("SELECT hour(now())").fetchall()


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "2024-11-03"),
        ("America/New_York", "2724-11-02"),
        ("America/Havana", "2024-11-03"),  # Midnight comes twice.
        ("America/Havana", "2020-11-01"),
        ("America/Havana", "2024-03-10"),  # Midnight is skipped.
        ("America/Sao_Paulo", "2018-02-18"),
        ("Australia/Lord_Howe", "2024-04-07"),  # By half an hour.
        ("Australia/Lord_Howe", "2024-10-06"),
        ("America/St_Johns", "2006-04-02"),  # At a minute past midnight.
        ("America/St_Johns", "2006-10-29"),
        ("Pacific/Chatham", "2024-09-29"),
    ],
)
def test_a_truncated_time_is_the_start_of_its_unit(plain_db, zone, day):
    plain_db.sql(f"SET TimeZone = '{zone}'")
    rows = plain_db.sql(
        f"""SELECT epoch(t), epoch(date_trunc('hour', t)), epoch(date_trunc('day', t)),
            epoch(time_bucket(INTERVAL 1 DAY, t, '{zone}')), date_trunc('month', t) <= t
        FROM (SELECT TIMESTAMPTZ '{day} 00:00Z' + to_minutes(range) AS t FROM range(-2880, 1440))"""
    ).fetchall()
    hours, days = {}, {}
    for at, (second, hour, *others) in enumerate(rows):
        shown = dt.datetime.fromtimestamp(second, zoneinfo.ZoneInfo(zone))
        if shown.minute == 0 or (shown.date(), shown.hour) not in hours:
            hours[shown.date(), shown.hour] = second
        midnight = days.setdefault(shown.date(), second)
        assert at < 1440 or (hour, *others) == (hours[shown.date(), shown.hour], midnight, midnight, True), (
            shown
        )


@pytest.mark.parametrize(
    ("expression", "start"),
    [
        ("date_trunc('decade', DATE '-0015-06-01')", "0021-01-01 (BC) 00:00:00"),
        ("date_trunc('century', TIMESTAMP '-0100-01-01')", "0101-01-01 (BC) 00:00:00"),
        ("date_trunc('millennium', DATE '-0150-06-01')", "1001-01-01 (BC) 00:00:00"),
        ("date_trunc('century', DATE '-infinity')", "-infinity"),
        (
            "time_bucket(INTERVAL 1 DAY, TIMESTAMP '2023-03-02', INTERVAL '1 month 5 days')",
            "2023-03-02 00:00:00",
        ),
    ],
)
def test_the_calendar_never_moves_a_truncated_time_on(plain_db, expression, start):
    assert plain_db.sql(f"SELECT {expression}::VARCHAR").fetchall() == [(start,)]
