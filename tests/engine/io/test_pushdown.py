"""Datasets, lazy frames and sources are given a filter, which drops no row that SQL keeps."""

import math
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sample_source import Filtered

import pelton

COLUMNS = {
    "small": pa.array([-128, 0, 5, 5, 127, None], pa.int8()),
    "big": pa.array([0, 2**63, 2**64 - 1, 5, None, 7], pa.uint64()),
    "real": pa.array([1.0, math.nan, -0.0, 0.0, math.inf, None]),
    "single": pa.array([0.1, math.nan, -0.0, 5.0, None, -1.0], pa.float32()),
    "text": pa.array(["a", "A", "é", "", None, "b"]),
    "coded": pa.array(["b", "a", None, "é", "b", "A"]).dictionary_encode(),
    "flag": pa.array([True, False, None, True, True, False]),
    "cents": pa.array(
        [Decimal("5.00"), Decimal("-0.01"), None, *map(Decimal, ("0", "5.01", "99.99"))], pa.decimal128(4, 2)
    ),
    "day": pa.array([0, -1, 1, None, 20_000, 0], pa.date32()),
    "naive": pa.array([0, -1, 1, 1000, None, 86_400 * 10**9], pa.timestamp("ns")),
    "zoned": pa.array([0, -1, 1, None, 1000, -3_600_000], pa.timestamp("ms", "Europe/Oslo")),
    "^odd.*$": pa.array([1, 2, 3, 4, 5, None]),
}
TABLE = pa.table({"id": range(6), "part": [0, 0, 1, 1, 2, 2], **COLUMNS})
NUMBERS = ["0", "5", "-0.0", "0.1", "5.005", "300", "1e0", "9223372036854775808"]
TEXTS = ["'a'", "'é'", "''", "'c'"]
TIMES = [
    "'1970-01-01'",
    "'1970-01-01 00:00:00.0005'",
    "'1969-12-31 23:59:59.9995'",
    "DATE '1970-01-02'",
    "'infinity'",
]
CONSTANTS = {
    **dict.fromkeys(["small", "big", "cents", '"^odd.*$"', "small::TEXT::INT"], NUMBERS),
    **dict.fromkeys(["real", "single"], (*NUMBERS, "'nan'", "'inf'")),
    **dict.fromkeys(["text", "coded", "lower(text)"], TEXTS),
    **dict.fromkeys(["day", "naive", "zoned", "zoned::DATE"], TIMES),
    "flag": ["true", "false"],
}
FORMS = [
    *(f"{{0}} {symbol} {{1}}" for symbol in ("=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM")),
    *("{0} IN ({1}, {2})", "{0} NOT IN ({1}, {2})", "{0} IS NULL", "{0} IS NOT NULL"),
]
TESTS = [
    form.format(column, constant, constants[at - 1])
    for column, constants in CONSTANTS.items()
    for at, constant in enumerate(constants)
    for form in FORMS
]
CONDITIONS = st.recursive(
    st.sampled_from([*TESTS, "flag"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} AND {})", "({} OR {})", "NOT {}"]), inner, inner
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A connection that has the table as `plain`, and under a name for each kind that takes a filter."""
    pq.write_table(TABLE, path := tmp_path_factory.mktemp("pushdown") / "t.parquet", row_group_size=2)
    kinds = {"dataset": ds.dataset(path), "frame": pl.from_arrow(TABLE).lazy(), "source": Filtered(TABLE)}
    with pelton.connect(workers=1, fusion="never", executor="threads") as db:
        db.sql("SET TimeZone = 'America/Lima'")
        for name, source in {"plain": TABLE, **kinds}.items():
            db.register(name, source)
        yield db


def assert_loses_no_row(db, condition):
    wanted = db.sql(f"SELECT id FROM plain WHERE {condition}").fetchall()
    for kind in ("dataset", "frame", "source"):
        assert db.sql(f"SELECT id FROM {kind} WHERE {condition}").fetchall() == wanted, (kind, condition)


@settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(CONDITIONS)
def test_no_condition_loses_a_row(sources, condition):
    assert_loses_no_row(sources, condition)


@pytest.mark.slow
@pytest.mark.parametrize("column", CONSTANTS)
def test_no_comparison_loses_a_row(sources, column):
    for condition in dict.fromkeys(test for test in TESTS if test.startswith(f"{column} ")):
        assert_loses_no_row(sources, condition)


@pytest.mark.parametrize("kind", ["dataset", "frame", "source"])
@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("small = 5 AND id % 2 = 0", 2),
        ("big > 7 OR text IN ('a', 'b')", 4),
        ("real <= 0", 2),
        ("real > 5", 6),
        ("cents BETWEEN 0 AND 5", 2),
        ("NOT flag", 2),
        ("day IS NULL", 1),
        ("day < '1970-01-01'", 1),
        ("naive > '1970-01-01 00:00:00.000001'", 1),
        ("zoned > '1970-01-01 00:00:00.0005+00'", 2),
    ],
)
def test_rows_are_left_out_at_the_source(sources, kind, condition, rows):
    assert_loses_no_row(sources, condition)
    (result := sources.sql(f"SELECT id FROM {kind} WHERE {condition}")).fetchall()
    assert result.stats.rows_scanned == rows


@pytest.mark.parametrize("kind", ["dataset", "frame"])
def test_other_partitions_are_not_opened(db, tmp_path, kind):
    pq.write_to_dataset(pa.table({"k": [1, 2, 2, 3], "v": [10, 20, 21, 30]}), tmp_path, partition_cols=["k"])
    source = ds.dataset(tmp_path, partitioning="hive") if kind == "dataset" else pl.scan_parquet(tmp_path)
    assert db.register("t", source).sql("SELECT count(*) FROM t").fetchall() == [(4,)]
    (other,) = (tmp_path / "k=3").iterdir()
    other.write_bytes(bytes(other.stat().st_size))
    assert db.sql("SELECT sum(v) FROM t WHERE k = 2").fetchall() == [(41,)]
    with pytest.raises(pelton.DataError):
        db.sql("SELECT sum(v) FROM t").fetchall()


def test_a_lazy_frame_computes_only_the_wanted_columns(plain_db):
    frame = pl.LazyFrame({"n": [1, 2], "s": ["1", "x"]}).with_columns(pl.col("s").cast(pl.Int64))
    assert plain_db.register("t", frame).sql("SELECT sum(n) FROM t").fetchall() == [(3,)]


def test_a_source_picks_its_splits_by_the_filter(db):
    result = db.register("t", Filtered(TABLE)).sql("SELECT id FROM t WHERE part = 1")
    assert (result.fetchall(), result.stats.splits_total) == ([(2,), (3,)], 1)
    assert db.sql("SELECT count(*) FROM t").fetchall() == [(6,)]


def test_a_function_with_state_sees_the_rows_that_a_later_condition_drops(sources):
    seen = []

    @sources.function
    def note(id: int) -> bool:
        seen.append(id)
        return True

    assert sources.sql("SELECT id FROM dataset WHERE note(id) AND id > 4").fetchall() == [(5,)]
    from_dataset, seen[:] = seen[:], []
    sources.sql("SELECT id FROM plain WHERE note(id) AND id > 4").fetchall()
    assert from_dataset == seen
