"""Nested values on their way in and out, and through the operators that see them only as bytes."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.values.nested.encoding import canonical, encoded
from pelton.kernels.vectors.from_bytes import as_lists
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import Batch
from pelton.planner import types
from pelton.planner.logical.expressions import Column
from pelton.planner.types import items
from pelton.planner.types.nested_types import list_of

LONG = "a text that is too long to lie inline"
ORDERS = pa.table(
    {
        "id": range(6),
        "tags": [["b", LONG], [], None, ["b", None], ["b", LONG], ["\0\1"]],
        "buyer": [{"name": "x", "visits": [1, -300]}, None, {"name": None, "visits": None}] * 2,
        "counts": pa.array([[("a", 1)], [], None] * 2, pa.map_(pa.string(), pa.int64())),
    }
)


def raw_values(type):
    if type.bounds:
        return st.integers(*type.bounds) | st.integers(-2, 2).map(lambda power: power * 128)
    part = st.integers(-(2**31), 2**31 - 1)
    intervals = st.builds(types.pack_interval, part, part, st.integers(-(2**63), 2**63 - 1))
    blobs = st.binary() | st.lists(st.sampled_from(b"\0\1\2\xff")).map(bytes)
    return {types.DOUBLE: st.floats(), types.BLOB: blobs, types.INTERVAL: intervals}[type]


def sql_order(raw, type):
    if type is types.INTERVAL and raw is not None:
        months, days, microseconds = types.unpack_interval(raw)
        raw = (30 * months + days) * 86_400_000_000 + microseconds
    return (2,) if raw is None else (1,) if raw != raw else (0, raw)


@pytest.mark.parametrize(
    "type", [types.BIGINT, types.HUGEINT, types.DOUBLE, types.BLOB, types.INTERVAL], ids=str
)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(data=st.data())
def test_items_read_back_and_order_as_their_values_do(type, data):
    raws = data.draw(st.lists(st.none() | raw_values(type), min_size=1, max_size=12))

    def contents(vector):
        return [value_at(vector, row) for row in range(vector.rows)]

    def computed(build, vector):
        return Projection([build(Column(0, vector.type, ""))])(Batch(vector.rows, {0: vector}))[0].flat()

    written = computed(encoded, vector_of(raws, type))
    assert contents(written) == [items.item(raw, type) for raw in raws]
    assert repr([raw for raw, _ in items.parts_of(b"".join(contents(written)), list_of(type))]) == repr(raws)
    lists = as_lists(vector_of([None, b"".join(contents(written)), b""], list_of(type)))
    assert repr(contents(lists.child.flat())) == repr(raws)
    assert contents(lists.flat()) == [None, b"".join(contents(written)), b""]
    keys = contents(computed(lambda item: canonical(item, type), written))
    orders = [sql_order(raw, type) for raw in raws]
    assert [a < b for a in keys for b in keys] == [a < b for a in orders for b in orders]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM orders ORDER BY tags DESC, id",
        "SELECT buyer, list_sort(list(id)) FROM orders GROUP BY buyer ORDER BY buyer",
        "SELECT a.id, b.id FROM orders a JOIN orders b ON a.tags = b.tags ORDER BY 1, 2",
        "SELECT buyer.visits[2], counts['a'], [len(t) + id FOR t IN tags] FROM orders ORDER BY id",
    ],
)
def test_operators_carry_nested_values(db, sql):
    assert_same_answer(db, sql, {"orders": ORDERS}, ordered=True)


@pytest.mark.slow
def test_long_lists_are_gathered_across_splits(db):
    rows = pa.table({"n": np.arange(400_000)})
    sql = """
        SELECT n % 7 AS k, list_sort(list(n))[-3:], list_sum(list(n)), histogram(n % 3), max([n % 11, n])
        FROM rows GROUP BY k ORDER BY k
    """
    assert_same_answer(db, sql, {"rows": rows}, ordered=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "type",
    [
        pa.list_(pa.int16()),
        pa.large_list(pa.int16()),
        pa.list_view(pa.int16()),
        pa.list_(pa.int16(), 2),
        pa.list_(pa.dictionary(pa.int8(), pa.int16())),
    ],
    ids=str,
)
def test_every_arrow_list_is_read_from_a_slice(plain_db, type):
    values = [[9, 9], [1, None], None, [3, 4], [9, 9]]
    plain_db.register("t", pa.table({"v": pa.array(values, type)}).slice(1, 3))
    assert plain_db.sql("SELECT v FROM t").to_arrow_table()["v"].to_pylist() == values[1:4]


EVERY_TYPE = """
    SELECT range AS id,
        if(range > 0, [{'at': TIMESTAMP '2026-01-02 03:04', 'cost': 1.50 * range}, NULL], NULL) AS events,
        MAP {'k': [range, NULL]} AS lookup,
        CASE WHEN range > 0 THEN TIME '23:59:58.5' END AS time,
        CASE WHEN range > 0 THEN TIMESTAMPTZ '2026-01-02 03:04:05+02' END AS instant,
        CASE WHEN range > 0 THEN UUID 'f0e1d2c3-b4a5-4697-8879-6a5b4c3d2e1f' END AS key,
        to_json([range]) AS json
    FROM range(3)
"""


@pytest.mark.slow
def test_parquet_files_pass_between_the_engines(plain_db, tmp_path):
    ours, theirs = tmp_path / "ours.parquet", tmp_path / "theirs.parquet"
    plain_db.sql(EVERY_TYPE).write_parquet(ours)
    duckdb.sql(EVERY_TYPE).write_parquet(str(theirs))
    described = (
        "SELECT typeof(events), typeof(lookup), typeof(time), typeof(instant), typeof(key), typeof(json), *"
    )
    wanted = duckdb.sql(f"{described} FROM '{theirs}'").fetchall()
    assert duckdb.sql(f"{described} FROM '{ours}'").fetchall() == wanted
    for path in (ours, theirs):
        assert plain_db.sql(f"{described} FROM '{path}'").fetchall() == wanted


@pytest.mark.slow
def test_statistics_within_a_list_prune_nothing(plain_db, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"v": [[None], [], None, [1]], "t": pa.array([1, 2, 3, 4], pa.time32("ms"))}), path, 1
    )
    for condition in ("v IS NOT NULL", "v IS NULL", "v = []", "t > TIME '00:00:00.002'"):
        assert_same_answer(plain_db, f"SELECT * FROM t WHERE {condition}", {"t": path})


@pytest.mark.slow
def test_frames_hold_what_duckdbs_do(plain_db):
    sql = "SELECT [1, NULL] a, ['x'] b, [[1.5]] c, {'k': [1]} d, MAP {1: 2} e, NULL::INT[] f, (1, 2) g"
    ours, theirs = plain_db.sql(sql), duckdb.sql(sql)
    assert list(map(repr, ours.df().iloc[0])) == list(map(repr, theirs.df().iloc[0]))
    assert ours.pl().equals(theirs.pl())
    assert "{'k': [1]}" in repr(plain_db.sql("SELECT {'k': [1]} AS d"))


@pytest.mark.slow
def test_frames_are_read(plain_db):
    columns = {"a": [[1, 2], None], "b": [{"k": "x"}, {"k": None}]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert plain_db.register("t", frame).sql("SELECT a[2], b.k FROM t").fetchall() == [
            (2, "x"),
            (None, None),
        ]
    plain_db.register("t", pd.DataFrame({"m": [{"a": 1}, {"b": 2}], "n": [np.arange(2), (5,)]}))
    assert plain_db.sql("FROM t").fetchall() == [({"a": 1}, [0, 1]), ({"b": 2}, [5])]


@pytest.mark.parametrize(
    "value",
    [
        [1, None, 2**40],
        (1, 2.5),
        [[], [Decimal("1.5"), Decimal("10.25")]],
        {"day": dt.date(2026, 1, 2), "ids": [uuid.UUID(int=7)]},
        {"key": ["a"], "value": [dt.timedelta(days=-1, seconds=5)]},
        [{"a": None}, {"a": b"\0"}],
    ],
    ids=repr,
)
@pytest.mark.slow
def test_parameters_are_typed_as_in_duckdb(plain_db, value):
    sql = "SELECT typeof($1), $1"
    assert plain_db.sql(sql, [value]).fetchall() == duckdb.execute(sql, [value]).fetchall()


def test_a_parameter_of_mixed_types_is_refused(plain_db):
    with pytest.raises(pelton.NotSupportedError, match="mixes INTEGER and VARCHAR"):
        plain_db.sql("SELECT ?", [[1, "a"]])


def test_python_functions_take_and_give_lists(db):
    @db.function
    def running(numbers: list[int]) -> list[float]:
        return [sum(numbers[: at + 1]) for at in range(len(numbers))]

    @db.function
    def twice(number: int) -> int:
        return 2 * number

    sql = "SELECT running([twice(n) FOR n IN v]) FROM (VALUES ([1, 2]), ([]), (NULL)) t(v)"
    assert db.sql(sql).fetchall() == [([2.0, 6.0],), ([],), (None,)]


def test_a_result_that_its_list_cannot_hold_is_an_error(plain_db):
    plain_db.create_function("wrong", lambda n: [n, "x"], ["INT"], "INT[]")
    with pytest.raises(pelton.FunctionError, match=r"INTEGER\[\]"):
        plain_db.sql("SELECT wrong(1)").fetchall()


@pytest.mark.slow
def test_lists_and_histograms_merge_as_partial_results(plain_db, tmp_path):
    sql = "SELECT [n % 2] AS k, list(n), histogram(n % 3) FROM range({}, {}) t(n) GROUP BY k ORDER BY k"
    paths = [tmp_path / f"{start}.partial" for start in (0, 5)]
    for start, path in zip((0, 5), paths, strict=True):
        plain_db.sql(sql.format(start, start + 5)).partial().save(path)
    assert plain_db.finalize(plain_db.merge(paths)).fetchall() == duckdb.sql(sql.format(0, 10)).fetchall()


@pytest.mark.slow
def test_moments_come_out_in_the_sessions_zone(plain_db):
    sql = """
        SELECT t, {'t': t}, range(t, t + INTERVAL 3 DAY, INTERVAL 1 DAY), 'infinity'::TIMESTAMPTZ
        FROM (SELECT TIMESTAMPTZ '2026-03-28 12:00:00+00' AS t)
    """
    with duckdb.connect() as rival:
        for engine in (plain_db, rival):
            engine.sql("SET TimeZone = 'Europe/Oslo'")
        assert repr(plain_db.sql(sql).fetchall()) == repr(rival.sql(sql).fetchall())
        assert plain_db.sql(sql).to_arrow_table().schema.types == rival.sql(sql).to_arrow_table().schema.types
        assert plain_db.sql(sql).df().dtypes["t"] == rival.sql(sql).df().dtypes["t"]
