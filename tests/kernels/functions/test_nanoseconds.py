"""TIMESTAMPTZ_NS and TIME_NS keep every digit, and do all that the types in microseconds do."""

import datetime as dt

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_table

import pelton

START = 1_700_000_000_000_000_000
ZONED, OF_DAY = pa.timestamp("ns", "UTC"), pa.time64("ns")
TIMES = pa.table(
    {
        "z": pa.array([START + 999_999_789, -1, START + 7, None], ZONED),
        "t": pa.array([86_399_999_999_789, 1, 3_600_000_000_007, None], OF_DAY),
    }
)
LAST = """(
    SELECT '2024-12-31 23:59:59.999999789+01'::TIMESTAMPTZ_NS AS z, '23:59:59.999999789'::TIME_NS AS t,
    '2024-12-31 23:59:59.999999789'::TIMESTAMP_NS AS n FROM range(1))"""
AS_IN_DUCKDB = [
    "z, t, z::TIMESTAMPTZ, z::TIMESTAMP, z::TIMESTAMP_NS, t::TIME, z::VARCHAR::TIMESTAMPTZ_NS",
    "z::TIMESTAMP_NS::TIMESTAMPTZ_NS, z::TIMESTAMP_NS::TIME_NS, z::DATE, t::TIME::TIME_NS, [z], to_json(t)",
    "hour(z), second(z), nanosecond(z), nanosecond(t), minute(t), epoch_ns(z), epoch_ns(t), epoch_us(t)",
    "z + INTERVAL 200 DAY, z - INTERVAL '1 month 1 hour', t::VARCHAR::TIME_NS, year(z), dayname(z)",
    "date_trunc('second', z), time_bucket(INTERVAL 1 HOUR, z), least(z, TIMESTAMPTZ '2000-01-01')",
    "strftime(z, '%c.%n %z'), timezone('Asia/Tokyo', z), timezone('Asia/Tokyo', z::TIMESTAMP_NS)",
    "strptime(strftime(z, '%c.%n %z'), '%c.%n %z'), z = z::TIMESTAMPTZ, z > '2023-11-14 23:13:20'",
    "min(z), max(t), avg(z), avg(t), median(z), median(t), count(DISTINCT z), histogram(t)",
]
# DuckDB refuses these, ignores the zone in them, or rounds them into the next year.
BEYOND_DUCKDB = {
    "t + INTERVAL 2 HOUR": "01:59:59.999999789",
    "DATE '2024-01-01' + t": "2024-01-01 23:59:59.999999789",
    "t > TIME '23:59:59.999999'": "true",
    "time_bucket(INTERVAL 1 HOUR, t)": "23:00:00",
    "date_diff('hour', TIME '20:00', t)": "3",
    "z - TIMESTAMPTZ '2024-12-30 00:00:00'": "2 days",
    "age(z, TIMESTAMPTZ '2024-12-01 00:00:00')": "30 days 23:59:59.999999",
    "epoch_us(z)": "1735685999999999",
    "isfinite(z)": "true",
    "z = n": "true",
    "DATE '2024-01-01'::TIMESTAMPTZ_NS": "2024-01-01 00:00:00+01",
    "z < DATE '2025-01-01' AND z > TIMESTAMP '2024-12-31 23:59:59.999999'": "true",
    "z BETWEEN TIMESTAMPTZ '0001-01-01' AND '9999-12-31' AND n < DATE '9999-12-31'": "true",
    "z IN (TIMESTAMPTZ '9999-12-31', TIMESTAMPTZ '2025-01-01')": "false",
    "TIMESTAMPTZ '9999-12-31' < 'infinity'::TIMESTAMPTZ_NS": "true",
    "strptime('2024 1.000000007 Asia/Tokyo', '%Y %S.%n %Z')": "2023-12-31 16:00:01.000000007+01",
    "[year(n), day(n), day(last_day(n)), day(n::DATE)]": "[2024, 31, 31, 31]",
    "date_trunc('day', n)": "2024-12-31 00:00:00",
    "time_bucket(INTERVAL 1 SECOND, n)": "2024-12-31 23:59:59",
    "TRY_CAST(TIMESTAMPTZ '3000-01-01' AS TIMESTAMPTZ_NS)": None,
    "TRY_CAST('24:00:00.0000001' AS TIME_NS)": None,
}


@pytest.fixture
def in_oslo(plain_db):
    plain_db.sql("SET TimeZone = 'Europe/Oslo'")
    plain_db.register("times", TIMES)
    return plain_db


@pytest.mark.slow
@pytest.mark.parametrize("expressions", AS_IN_DUCKDB)
def test_functions_agree_with_duckdb(in_oslo, expressions):
    query = f"SELECT COLUMNS(*)::VARCHAR, typeof(COLUMNS(*)) FROM (SELECT {expressions} FROM times)"
    with duckdb.connect() as rival:
        rival.sql("SET TimeZone = 'Europe/Oslo'")
        rival.register("times", TIMES)
        assert_same_table(in_oslo.sql(query).to_arrow_table(), rival.sql(query).to_arrow_table())


@pytest.mark.parametrize(("expression", "text"), BEYOND_DUCKDB.items())
def test_what_microseconds_can_do_nanoseconds_can(in_oslo, expression, text):
    assert in_oslo.sql(f"SELECT ({expression})::VARCHAR FROM {LAST}").fetchall() == [(text,)]


@pytest.mark.parametrize("source", ["arrow", "parquet", "polars", "pandas", "table", "written"])
def test_every_digit_comes_in_and_goes_out(plain_db, tmp_path, source):
    plain_db.sql("SET TimeZone = 'UTC'")
    nested = pa.ListArray.from_arrays([0, 2, 2, 3, 4], TIMES.to_struct_array().combine_chunks())
    table, path = TIMES.append_column("nested", nested), tmp_path / "t.parquet"
    pq.write_table(table, path)
    frames = {"polars": pl.from_arrow(table), "pandas": table.to_pandas(types_mapper=pd.ArrowDtype)}
    plain_db.register("t", path if source == "parquet" else frames.get(source, table))
    if source == "table":
        plain_db.sql("CREATE OR REPLACE TABLE u AS FROM t")
    elif source == "written":
        plain_db.sql("FROM t").write_parquet(tmp_path / "u.parquet")
        plain_db.register("u", tmp_path / "u.parquet")
    result = plain_db.sql("FROM u" if source in ("table", "written") else "FROM t")
    assert result.to_arrow_table().equals(table)
    assert result.pl().equals(frames["polars"])
    assert result.df()["z"].equals(table["z"].to_pandas())


def test_python_s_own_times_have_the_whole_microseconds(in_oslo):
    result = in_oslo.sql(f"SELECT z, t, [t] FROM {LAST}")
    moment, time = dt.datetime(2024, 12, 31, 22, 59, 59, 999_999, dt.UTC), dt.time(23, 59, 59, 999_999)
    assert result.fetchall() == [(moment, time, [time])]
    assert result.fetchall()[0][0].utcoffset() == dt.timedelta(hours=1)
    assert result.df()["t"].tolist() == [time]
    assert "23:59:59.999999789" in repr(result)


def test_joins_groups_and_sorts_tell_nanoseconds_apart(db, tmp_path):
    quotes = {"t": pa.array([START + 900, START - 5000, START + 101, START + 900], ZONED), "price": range(4)}
    pq.write_table(pa.table(quotes), tmp_path / "quotes.parquet", row_group_size=1)
    db.register("quotes", tmp_path / "quotes.parquet")
    db.register("trades", pd.DataFrame({"t": pd.to_datetime([START + 100, START + 101], utc=True)}))
    joined = "SELECT price FROM trades {} JOIN quotes ON trades.t {} quotes.t ORDER BY price"
    assert db.sql(joined.format("ASOF", ">=")).fetchall() == [(1,), (2,)]
    assert db.sql(joined.format("", "=")).fetchall() == [(2,)]
    assert db.sql("SELECT sum(price) FROM quotes GROUP BY t ORDER BY t").fetchall() == [(1,), (2,), (3,)]
    for moment in (pd.Timestamp(START + 101, tz="Asia/Tokyo"), "2023-11-14 22:13:20.000000101Z"):
        found = db.sql("SELECT price FROM quotes WHERE t = ?", [moment])
        assert (found.fetchall(), found.stats.splits_pruned) == ([(2,)], 3)


def test_a_period_may_end_beyond_the_range_of_nanoseconds(in_oslo):
    periods = "(VALUES (TIMESTAMPTZ '0001-01-01', TIMESTAMPTZ '2000-01-01'), ('2000-01-01', '9999-12-31'))"
    query = f"SELECT count(*) FROM times JOIN {periods} p(a, b) ON z BETWEEN a AND b GROUP BY a ORDER BY a"
    assert in_oslo.sql(query).fetchall() == [(1,), (2,)]


def test_parameters_keep_their_nanoseconds(plain_db):
    moments = [pd.Timestamp(7), np.datetime64(-7, "ns"), [pd.Timestamp(7), dt.datetime(1970, 1, 1)]]
    assert plain_db.sql("SELECT epoch_ns($1), epoch_ns($2), epoch_ns($3[1])", moments).fetchall() == [
        (7, -7, 7)
    ]


def test_functions_in_microseconds_take_nanoseconds(in_oslo):
    @in_oslo.function
    def hour_of(time: dt.time) -> int:
        return time.hour

    assert in_oslo.sql("SELECT hour_of(t) FROM times").fetchall() == [(23,), (0,), (1,), (None,)]


@pytest.mark.slow
@pytest.mark.parametrize("type", [ZONED, OF_DAY, pa.timestamp("ns")])
def test_fill_and_frames_count_nanoseconds(plain_db, type):
    plain_db.register("t", pa.table({"i": [0, 1, 2], "x": pa.array([5001, None, 6003], type)}))
    filled = plain_db.sql("SELECT epoch_ns(fill(x) OVER (ORDER BY i)) FROM t ORDER BY i")
    assert filled.fetchall() == [(5001,), (5502,), (6003,)]
    counted = "SELECT count(x) OVER (ORDER BY x RANGE INTERVAL 1 MICROSECOND PRECEDING) FROM t ORDER BY i"
    assert plain_db.sql(counted).fetchall() == [(1,), (0,), (1,)]


def test_partial_results_in_microseconds_merge_with_those_in_nanoseconds(plain_db, tmp_path):
    def parts(query):
        for label, unit, ticks in (("old", "us", 5), ("new", "ns", 5007)):
            plain_db.register("t", pa.table({"z": pa.array([5000, ticks], pa.timestamp(unit, "UTC"))}))
            plain_db.sql(query).partial(label=label).save(tmp_path / f"{label}{len(query)}")
            yield tmp_path / f"{label}{len(query)}"

    query = "SELECT epoch_ns(min(z)), epoch_ns(max(z)), count(z), count(DISTINCT z) FROM t"
    assert plain_db.finalize(list(parts(query))).fetchall() == [(5000, 5_000_000, 4, 3)]
    query = "SELECT epoch_ns(z) AS n, count(*) FROM t GROUP BY z ORDER BY z"
    assert plain_db.finalize(list(parts(query))).fetchall() == [(5000, 2), (5007, 1), (5_000_000, 1)]
    with pytest.raises(pelton.DataError, match="is of type TIMESTAMPTZ_NS, not TIMESTAMP WITH TIME ZONE"):
        plain_db.finalize(list(parts("SELECT avg(z) FROM t")))


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame])
def test_duration_is_never_cut(plain_db, make):
    plain_db.register("t", make({"whole": np.array([-2000], "m8[ns]"), "fine": np.array([-350], "m8[ns]")}))
    assert plain_db.sql("SELECT whole FROM t").fetchall() == [(dt.timedelta(microseconds=-2),)]
    with pytest.raises(pelton.DataError, match="fraction of a microsecond"):
        plain_db.sql("SELECT fine FROM t").fetchall()


def test_int96_keeps_its_digits_or_its_years(db, tmp_path):
    fine, far = pa.array([START + 7, None, -1], pa.timestamp("ns")), [dt.datetime(9999, 12, 31), None, None]
    nested = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 2, 2, 3], fine)], ["at"])
    table = pa.table({"fine": fine, "far": far, "nested": nested})
    pq.write_table(table, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert db.sql("FROM ?", [path]).to_arrow_table().to_pylist() == table.to_pylist()
    cut = db.sql("SELECT epoch_ns(fine) FROM read_parquet(?, int96_unit = 'us')", [path])
    assert cut.fetchall() == [(START,), (None,), (-1000,)]
    with pytest.raises(pelton.DataError, match=r'"far".*year'):
        db.sql("SELECT far FROM read_parquet(?, int96_unit = 'ns')", [path]).fetchall()


def test_late_nanoseconds_of_int96_are_not_cut(plain_db, tmp_path):
    table = pa.table({"t": pa.array([START] * 5000 + [START + 1], pa.timestamp("ns"))})
    pq.write_table(table, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    query = "SELECT epoch_ns(max(t)) FROM read_parquet(?{})"
    with pytest.raises(pelton.DataError, match="int96_unit"):
        plain_db.sql(query.format(""), [path]).fetchall()
    assert plain_db.sql(query.format(", int96_unit = 'ns'"), [path]).fetchall() == [(START + 1,)]


@pytest.mark.parametrize("nanoseconds", [-7000, -7])
def test_int96_with_a_negative_time_of_day(plain_db, tmp_path, nanoseconds):
    table = pa.table({"t": pa.array([123_000, 0], pa.timestamp("ns")), "far": [dt.datetime(2400, 1, 1)] * 2})
    plain = {"use_dictionary": False, "compression": "none"}
    pq.write_table(table, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, **plain)
    written, negative = (n.to_bytes(8, "little", signed=True) for n in (123_000, nanoseconds))
    path.write_bytes(path.read_bytes().replace(written, negative))
    rows = plain_db.sql("SELECT epoch_ns(t), year(far) FROM ?", [path]).fetchall()
    assert rows == [(nanoseconds, 2400), (0, 2400)]
