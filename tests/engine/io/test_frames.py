"""Tables in the caller's memory."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest
from oracle import assert_same_answer

import pelton

WORDS = ["", "short", None, "exactly 12 b", "longer than twelve bytes", "é"] * 3
LAYOUTS = {
    "boolean": pa.array([True, None, False] * 6),
    "uint64": pa.array([2**64 - 1, None, 0] * 6, pa.uint64()),
    "string": pa.array(WORDS),
    "large_string": pa.array(WORDS, pa.large_string()),
    "string_view": pa.array(WORDS, pa.string_view()),
    "binary_view": pa.array(WORDS, pa.binary_view()),
    "fixed_binary": pa.array([b"ab", None, b"cd"] * 6, pa.binary(2)),
    "dictionary": pa.array(WORDS).dictionary_encode(),
    "narrow_dictionary": pa.array(WORDS, pa.dictionary(pa.int8(), pa.string())),
    "run_end": pc.run_end_encode(pa.array([1, 1, None, 2, 2, 2] * 3)),
    "narrow_decimal": pa.array([Decimal("-1.25"), None, Decimal("9.99")] * 6, pa.decimal128(3, 2)),
    "decimal64": pa.array([Decimal("-1.25"), None, Decimal("9.99")] * 6, pa.decimal64(12, 2)),
    "date64": pa.array([dt.date(1960, 1, 2), None, dt.date(2026, 3, 4)] * 6, pa.date64()),
    "seconds": pa.array([-5, None, 7] * 6, pa.timestamp("s")),
    "duration": pa.array([-5, None, 90_000_000] * 6, pa.duration("ms")),
    "interval": pa.array([(1, 2, 3000), None, (-1, 0, -5000)] * 6, pa.month_day_nano_interval()),
    "null": pa.nulls(18),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sliced_and_chunked_arrow_layouts(db, layout):
    array = LAYOUTS[layout]
    table = pa.table({"v": pa.chunked_array([array.slice(5), array.slice(0, 0), array.slice(1, 9)])})
    assert_same_answer(db, "FROM t", {"t": table}, ordered=True)


def test_each_chunk_has_its_own_dictionary(db):
    chunks = [pa.array(words * 20_000).dictionary_encode() for words in (["a", "b", None], ["b", "c", "a"])]
    assert_same_answer(
        db,
        "SELECT v, v < 'b', count(*) FROM t GROUP BY ALL",
        {"t": pa.table({"v": pa.chunked_array(chunks)})},
    )


def test_what_can_fail_never_sees_dictionary_values_that_a_filter_removed(db):
    table = pa.table({"v": pa.array(["1", "x"] * 1000).dictionary_encode()})
    assert db.register("t", table).sql("SELECT sum(v::INTEGER) FROM t WHERE v <> 'x'").fetchall() == [(1000,)]


def test_bytes_under_a_null_never_raise(db):
    values = pa.array([2**63 - 1, 1, 0], mask=np.array([True, False, True]))
    result = db.register("t", pa.table({"v": values})).sql("SELECT (v + 1)::TINYINT, 6 // v FROM t")
    assert result.fetchall() == [(None, None), (2, 6), (None, None)]


def test_arrow_numbers_are_read_in_place():
    table = pa.table({"v": np.arange(20_000_000)})
    with pelton.connect(workers=2, memory_limit="20MB") as db:
        assert db.sql('SELECT max(v) FROM "table"').fetchall() == [(len(table) - 1,)]


def test_pandas(db):
    frame = pd.DataFrame(
        {
            "real": [1.5, np.nan],
            "whole": pd.array([1, None], "Int32"),
            "text": ["a", None],
            "objects": pd.Series(["a", np.nan], dtype=object),
            "mixed": pd.Series([1, "b"], dtype=object),
            "kind": pd.Categorical(["x", None]),
            "moment": pd.to_datetime(["2026-01-02", None]),
            7: [True, False],
        },
    ).set_axis(["ignored", "too"])
    result = db.sql("FROM frame")
    assert result.columns == [*map(str, frame.columns)]
    assert result.fetchall() == [
        (1.5, 1, "a", "a", "1", "x", dt.datetime(2026, 1, 2), True),
        (None, None, None, None, "b", None, None, False),
    ]
    frame.loc["too", "real"] = 2.0
    assert db.sql("SELECT sum(real), count(*) FROM frame").fetchall() == [(3.5, 2)]


DAY, MORNING = dt.date(2026, 1, 2), dt.datetime(2026, 1, 2, 5)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([DAY, MORNING], [dt.datetime(2026, 1, 2), MORNING]),
        ([MORNING, DAY, pd.NaT], [MORNING, dt.datetime(2026, 1, 2), None]),
        ([DAY, 5], ["2026-01-02", "5"]),
        ([2.5, True], ["2.5", "True"]),
        ([2**63, -1, pd.NA], [2**63, -1, None]),
        ([10**40], [1e40]),
        ([Decimal("1.5"), 2.5], [1.5, 2.5]),
        ([Decimal("1.1"), 2, Decimal("NaN")], [Decimal("1.1"), 2, None]),
        ([Decimal("Infinity")], [float("inf")]),
        ([bytearray(b"a"), b"b"], [b"a", b"b"]),
        ([b"a", "b"], ["b'a'", "b"]),
        ([None, np.nan], [None, None]),
    ],
    ids=str,
)
def test_python_objects_lose_nothing(plain_db, values, expected):
    plain_db.register("t", pd.DataFrame({"v": pd.Series(values, dtype=object)}))
    assert [value for (value,) in plain_db.sql("FROM t").fetchall()] == expected


DAY, MORNING = dt.date(2026, 1, 1), dt.datetime(2026, 1, 2, 10, 30)
IN_INDIA = MORNING.replace(tzinfo=dt.timezone(dt.timedelta(hours=5, minutes=30)))
TICK = "2026-01-02 10:30:00.000000007"
# How a column is made of times, and how each is taken out again.
CONTAINERS = {
    "plain": (lambda times: [*[times[0]] * 2000, None, *times], "v"),
    "category": (lambda times: pd.Categorical(pd.Series(times, dtype=object)), "v"),
    "list": (lambda times: [None, [], [times[0], pd.NaT, *times]], "unnest(v)"),
    "dict": (lambda times: [None, *({"at": time, "n": 1} for time in times)], "v.at"),
    "map": (lambda times: [{"at": times[0], "other": None}, None, *({"at": t} for t in times)], "v['at']"),
    "deep": (lambda times: [[{"at": (time,)}, {}] for time in times], "v[1].at[1]"),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("times", "type", "texts"),
    [
        ([DAY, MORNING], "TIMESTAMP", ["2026-01-01 00:00:00", "2026-01-02 10:30:00"]),
        ([DAY, np.datetime64(TICK)], "TIMESTAMP_NS", ["2026-01-01 00:00:00", TICK]),
        ([MORNING, pd.Timestamp(TICK)], "TIMESTAMP_NS", ["2026-01-02 10:30:00", TICK]),
        ([IN_INDIA, pd.Timestamp(TICK + "Z")], "TIMESTAMPTZ_NS", ["2026-01-02 05:00:00+00", TICK + "+00"]),
        (
            [IN_INDIA, MORNING.replace(tzinfo=dt.UTC)],
            "TIMESTAMP WITH TIME ZONE",
            ["2026-01-02 05:00:00+00", "2026-01-02 10:30:00+00"],
        ),
        ([MORNING, IN_INDIA], "VARCHAR", ["2026-01-02 10:30:00", "2026-01-02 10:30:00+05:30"]),
        ([IN_INDIA, DAY], "VARCHAR", ["2026-01-02 10:30:00+05:30", "2026-01-01"]),
        ([MORNING.time(), IN_INDIA.timetz()], "VARCHAR", ["10:30:00", "10:30:00+05:30"]),
        ([dt.datetime(9999, 1, 1), pd.Timestamp(TICK)], "VARCHAR", ["9999-01-01 00:00:00", TICK]),
        ([dt.timedelta(1), np.timedelta64(5000, "ns")], "INTERVAL", ["24:00:00", "00:00:00.000005"]),
        ([dt.timedelta(1), pd.Timedelta(7)], "VARCHAR", ["1 day, 0:00:00", "0 days 00:00:00.000000007"]),
    ],
)
def test_objects_lose_no_time_or_offset(plain_db, container, times, type, texts):
    column, taken = CONTAINERS[container]
    values = column(times)
    plain_db.register("t", pd.DataFrame({"v": pd.Series(values, dtype=getattr(values, "dtype", object))}))
    plain_db.sql("SET TimeZone = 'UTC'")
    rows = plain_db.sql(f"SELECT x::VARCHAR, typeof(x) FROM (SELECT {taken} AS x FROM t)").fetchall()
    assert rows[-2:] == [(text, type) for text in texts]


def test_dtypes_that_arrow_lacks(plain_db):
    frame = pd.DataFrame({"a": pd.arrays.SparseArray([1, 0]), "b": np.array([2, 3], ">i4"), "c": [1j, 2j]})
    assert plain_db.register("t", frame).sql("FROM t").fetchall() == [(1, 2, "1j"), (0, 3, "2j")]
    wide = pl.DataFrame({"v": pl.Series([2**100, None], dtype=pl.Int128)})
    assert plain_db.register("t", wide).sql("FROM t").fetchall() == [(2**100,), (None,)]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (pd.DataFrame(index=[1]), pelton.ProgrammingError, "no columns"),
        (pl.DataFrame({"v": [object()]}), pelton.ProgrammingError, "Python objects"),
        (pl.LazyFrame({"v": [1]}).select("absent"), pelton.ProgrammingError, "absent"),
        (pd.DataFrame({"v": pd.Series(["\ud800"], dtype=object)}), pelton.DataError, "surrogate"),
        (
            pa.table({"v": pa.array([[1]], pa.list_(pa.decimal256(50)))}),
            pelton.NotSupportedError,
            "decimal256",
        ),
    ],
)
def test_frame_that_cannot_be_read(plain_db, source, error, message):
    with pytest.raises(error, match=message):
        plain_db.register("t", source).sql("FROM t").fetchall()


def test_polars_datasets_and_results(db):
    frame = pl.DataFrame({"k": ["a", "a text that is not inline", None], "v": [1, 2, 3]})
    categorical = frame.with_columns(pl.col("k").cast(pl.Categorical))
    for source in (frame, categorical, frame.lazy(), ds.dataset(frame.to_arrow()), db.sql("FROM frame")):
        db.register("t", source)
        assert db.sql("FROM t").fetchall() == frame.rows()
        assert db.sql("SELECT count(*), (SELECT sum(v) FROM t) FROM t").fetchall() == [(3, 6)]


def test_result_keeps_its_types_as_a_table(plain_db):
    totals = plain_db.sql("SELECT sum(range) AS total FROM range(4)")
    assert totals.fetchall() == plain_db.sql("FROM totals").fetchall() == [(6,)]
    assert plain_db.sql("SELECT typeof(total) FROM totals").fetchall() == [("HUGEINT",)]


def test_default_connection_finds_the_callers_variables():
    trips = pa.table({"km": [1, 2]})
    assert pelton.sql("SELECT sum(km) FROM trips").fetchall() == [(sum(trips["km"].to_pylist()),)]
    with pytest.raises(pelton.ProgrammingError, match='Did you mean "trips"'):
        pelton.sql("FROM trip")


def reader_of(batches):
    table = pa.table({"v": np.arange(1000 * batches)})
    return pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(1000)))


class Wrapper:
    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("wrap", [lambda reader: reader, Wrapper], ids=["reader", "wrapper"])
@pytest.mark.parametrize(
    ("first", "answer"), [("SELECT count(*) FROM s a JOIN s b USING (v)", 50_000), ("FROM s LIMIT 1", 0)]
)
def test_one_shot_stream_serves_one_query_and_then_refuses(db, wrap, first, answer):
    db.register("s", wrap(reader_of(50)))
    assert db.sql(first).fetchall() == [(answer,)]
    with pytest.raises(pelton.ProgrammingError, match="read already"):
        db.sql("SELECT count(*) FROM s").fetchall()


def test_stream_that_starts_again_can_be_read_again(plain_db):
    plain_db.register("s", Wrapper(pa.table({"v": [1, 2]})))
    assert plain_db.sql("FROM s").fetchall() == plain_db.sql("FROM s").fetchall() == [(1,), (2,)]


def test_batches_that_differ_only_in_nullability(plain_db):
    loose, strict = (pa.schema([pa.field("v", pa.int64(), nullable)]) for nullable in (True, False))
    batches = [pa.record_batch([[1]], schema=schema) for schema in (loose, strict) * 2]
    plain_db.register("s", pa.RecordBatchReader.from_batches(loose, batches))
    assert plain_db.sql("SELECT sum(v) FROM s").fetchall() == [(4,)]


def test_stream_that_breaks(plain_db):
    def batches():
        yield pa.record_batch({"v": [1]})
        raise ValueError("the cable was cut")

    plain_db.register("s", pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), batches()))
    with pytest.raises(pelton.DataError, match="the cable was cut"):
        plain_db.sql("SELECT sum(v) FROM s").fetchall()


def test_register_and_unregister(plain_db):
    with pytest.raises(pelton.ProgrammingError, match="dict"):
        plain_db.register("t", {"v": [1]})
    plain_db.register("T", pa.table({"v": [1], "V": [2]}))
    assert plain_db.sql("SELECT v, v_1 FROM t").fetchall() == [(1, 2)]
    plain_db.unregister("t")
    with pytest.raises(pelton.ProgrammingError, match='"t"'):
        plain_db.sql("FROM t")
