"""Lists, structs and maps, read from their levels."""

import datetime as dt
import random
from contextlib import nullcontext
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer, assert_same_table
from parquet_files import (
    AS_LIST,
    BYTE_ARRAY,
    MAP,
    MAP_KEY_VALUE,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    Node,
    group,
    ints,
    small_windows,
    write,
)

import pelton

LEAVES = {
    pa.int32(): lambda rng: rng.randrange(9),
    pa.int64(): lambda rng: rng.getrandbits(60),
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.float32(): lambda rng: rng.randrange(999) / 4,
    pa.string(): lambda rng: "é" * rng.randrange(9) + str(rng.randrange(99)),
    pa.decimal128(20, 2): lambda rng: Decimal(rng.randint(-999, 999)).scaleb(-2),
    pa.timestamp("us"): lambda rng: dt.datetime(1960, 1, 1) + dt.timedelta(rng.random() * 9999),
}
FIELDS = st.recursive(
    st.builds(pa.field, st.just("f"), st.sampled_from(list(LEAVES)), st.booleans()),
    lambda inner: st.builds(
        pa.field,
        st.just("f"),
        st.one_of(
            inner.map(pa.list_),
            inner.map(lambda field: pa.map_(pa.int32(), field.with_name("value"))),
            st.lists(inner, min_size=1, max_size=3).map(
                lambda fields: pa.struct([field.with_name(f"f{at}") for at, field in enumerate(fields)])
            ),
        ),
        st.booleans(),
    ),
    max_leaves=5,
)
SMALL_PAGES = {"data_page_size": 200, "write_batch_size": 30}
WRITINGS = [
    {},
    {**SMALL_PAGES, "dictionary_pagesize_limit": 300},
    {**SMALL_PAGES, "use_dictionary": False, "write_page_index": True, "compression": "zstd"},
    {**SMALL_PAGES, "data_page_version": "2.0", "use_compliant_nested_type": False},
    {"row_group_size": 900, "compression": "none", "use_deprecated_int96_timestamps": True},
]


def value_of(field, rng, null_share):
    type = field.type
    if field.nullable and rng.random() < null_share:
        return None
    if pa.types.is_struct(type):
        return {own.name: value_of(own, rng, null_share) for own in type}
    if pa.types.is_map(type):
        return [(key, value_of(type.item_field, rng, null_share)) for key in range(rng.randrange(3))]
    if pa.types.is_list(type):
        return [value_of(type.value_field, rng, null_share) for _ in range(rng.randrange(4))]
    return LEAVES[type](rng)


@settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(FIELDS, st.sampled_from(WRITINGS), st.sampled_from([0, 0.02, 0.4]), st.integers())
def test_any_nesting_is_read_as_it_was_written(plain_db, tmp_path, field, writing, null_share, seed):
    rng, path = random.Random(seed), tmp_path / "t.parquet"
    values = [value_of(field, rng, null_share) for _ in range(2500)]
    pq.write_table(pa.table([range(2500), values], pa.schema([("id", pa.int64()), field])), path, **writing)
    few = sorted(rng.sample(range(2500), 6))
    for where, rows in (
        ("true", range(2500)),
        (f"id + 0 IN {tuple(few)}", few),
        ("id > 2100", range(2101, 2500)),
    ):
        for windows in (nullcontext, small_windows):
            with windows():
                found = plain_db.sql(f"SELECT f FROM ? WHERE {where}", [path]).to_arrow_table()
            assert found["f"].to_pylist() == [values[row] for row in rows]


@pytest.mark.parametrize("writer", ["duckdb", "duckdb v2", "polars"])
def test_other_writers(db, tmp_path, writer):
    path = tmp_path / "t.parquet"
    rows = """
        SELECT i, if(i % 5 > 0, [nullif(j, 2) FOR j IN range(i % 4)], NULL) AS numbers,
            if(i % 7 > 0, {'n': nullif('n' || i % 9, 'n3'), 'l': [{'x': i / 2, 'on': i % 3 = 0}]}, NULL) AS s
    """
    if writer == "polars":
        pl.DataFrame(duckdb.sql(f"{rows} FROM range(3000) t(i)")).write_parquet(path, data_page_size=999)
    else:
        rare = "[to_days(i::INT), NULL] AS spans, MAP {md5(i::TEXT)::UUID: [i::DECIMAL(30, 2)]} AS ids"
        version = "v2" if "v2" in writer else "v1"
        duckdb.sql(f"COPY ({rows}, {rare} FROM range(3000) t(i)) TO '{path}' (PARQUET_VERSION {version})")
    assert_same_answer(db, "FROM t", {"t": path}, ordered=True)


ITEMS = (0, 2, 1), (1, 2, 2), (1, 2, 3), (0, 0), (0, 1), (0, 2, 4)
LISTS = [[1, 2, 3], None, [], [4]]
OF_STRUCTS = [own and [{"x": item} for item in own] for own in LISTS]
X, Y = ints("x", REQUIRED, *ITEMS), ints("y", REQUIRED, *ITEMS)
OF_PAIRS = [own and [{"x": item, "y": item} for item in own] for own in LISTS]
MAPS = [None if own is None else {item: item for item in own} for own in LISTS]
LAYOUTS = {
    "three levels, any names": (AS_LIST, group("bag", REPEATED, X), LISTS),
    "repeated leaf": (AS_LIST, ints("array", REPEATED, *ITEMS), LISTS),
    "array": (AS_LIST, group("array", REPEATED, X), OF_STRUCTS),
    "tuple": (AS_LIST, group("v_tuple", REPEATED, X), OF_STRUCTS),
    "several fields": (AS_LIST, group("element", REPEATED, X, Y), OF_PAIRS),
    "no annotation": (
        None,
        ints("x", REPEATED, *ITEMS),
        [None if own is None else {"x": own} for own in LISTS],
    ),
    "map, any names": (MAP, group("map", REPEATED, X, Y, converted=MAP_KEY_VALUE), MAPS),
    "map annotated outside": (MAP_KEY_VALUE, group("map", REPEATED, X, Y), MAPS),
    "map of keys alone": (MAP, group("key_value", REPEATED, X), LISTS),
    "map of optional keys": (
        MAP,
        group("map", REPEATED, ints("x", OPTIONAL, *((r, d + len(v), *v) for r, d, *v in ITEMS)), Y),
        MAPS,
    ),
    "two levels twice": (
        AS_LIST,
        group(
            "array",
            REPEATED,
            ints("array", REPEATED, (0, 3, 1), (2, 3, 2), (1, 2), (0, 0)),
            converted=AS_LIST,
        ),
        [[[1, 2], []], None],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_legacy_layouts(plain_db, tmp_path, layout):
    converted, inner, wanted = LAYOUTS[layout]
    path = write(tmp_path / "t.parquet", len(wanted), group("v", OPTIONAL, inner, converted=converted))
    assert plain_db.sql("FROM ?", [path]).fetchall() == [(value,) for value in wanted]


@pytest.mark.parametrize("page_entries", [1, 7, 5000])
def test_rows_that_span_pages(db, tmp_path, page_entries):
    lists = [list(range(row, row + (row % 4 if row % 500 else 40))) for row in range(3000)]
    entries = [entry for own in lists for entry in [(int(n > own[0]), 1, n) for n in own] or [(0, 0)]]
    columns = ints("id", REQUIRED, *((0, 0, row) for row in range(3000))), ints("v", REPEATED, *entries)
    db.register("t", write(tmp_path / "t.parquet", 3000, *columns, page_entries=page_entries))
    assert db.sql("SELECT v FROM t").fetchall() == [(own,) for own in lists]
    assert db.sql("SELECT v FROM t LIMIT 2 OFFSET 2499").fetchall() == [(lists[2499],), (lists[2500],)]
    few = (63, 64, 511, 1500, 2999)
    assert db.sql(f"SELECT v FROM t WHERE id + 0 IN {few}").fetchall() == [(lists[row],) for row in few]


@pytest.mark.parametrize(
    ("rows", "other"),
    [
        (3, Y),
        (5, Y),
        (4, ints("y", REQUIRED, *ITEMS[:2], *ITEMS[3:])),
        (4, ints("y", REQUIRED, *ITEMS, (1, 2, 5))),
        (4, ints("y", REQUIRED, *ITEMS[:-1], (0, 3, 4))),
    ],
    ids=["too many rows", "too few rows", "an item short", "an item over", "too high a level"],
)
def test_levels_that_contradict_each_other(plain_db, tmp_path, rows, other):
    path = write(
        tmp_path / "t.parquet", rows, group("v", OPTIONAL, group("e", REPEATED, X, other), converted=AS_LIST)
    )
    with pytest.raises(pelton.DataError, match=r"t\.parquet.*damaged"):
        plain_db.sql("FROM ?", [path]).fetchall()


def test_a_map_with_a_null_key_is_an_error(plain_db, tmp_path):
    entry = group("map", REPEATED, ints("key", OPTIONAL, (0, 2)), ints("value", REQUIRED, (0, 2, 1)))
    path = write(tmp_path / "t.parquet", 1, group("v", OPTIONAL, entry, converted=MAP))
    with pytest.raises(pelton.DataError, match="NULL key"):
        plain_db.sql("FROM ?", [path]).fetchall()


def test_long_vectors_in_one_row_group_need_little_memory(tmp_path):
    rows, size, path = 30_000, 768, tmp_path / "t.parquet"
    items = np.arange(rows * size, dtype=np.float32) % 1009
    pq.write_table(
        pa.table({"e": pa.FixedSizeListArray.from_arrays(items, size)}),
        path,
        use_dictionary=False,
        compression="none",
    )
    with pelton.connect(workers=2, memory_limit="80MB") as db:
        first = db.sql("SELECT e[5] FROM ? LIMIT 1", [path])
        assert first.fetchall() == [(4,)]
        assert first.stats.bytes_scanned < path.stat().st_size / 4
        whole = db.sql("SELECT sum(e[5]) FROM ?", [path])
        assert (whole.fetchall(), whole.stats.retries) == ([(items[4::size].sum(dtype=float),)], 0)


@pytest.fixture
def devices(tmp_path):
    rows = """
        SELECT i AS id, if(i % 11 > 0, {'version': i // 2048, 'agent': md5(i::TEXT),
            'geo': if(i % 7 > 0, {'lat': nullif(i % 90, 5), 'tags': ['a', 't' || i % 3]}, NULL)}, NULL) AS d
        FROM range(8192) t(i)
    """
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t.parquet' (ROW_GROUP_SIZE 2048)")
    return tmp_path / "t.parquet"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT d.version, avg(d.geo.lat), count(d.geo.tags) FROM t GROUP BY 1",
        "SELECT d.geo.lat FROM t ORDER BY id DESC LIMIT 5000",
        "SELECT g.lat, g.tags[2] FROM (SELECT d.geo AS g, id + 1 AS n FROM t) WHERE n % 5 = 0",
        "SELECT a.d.version, b.d.geo FROM t a FULL JOIN t b ON a.id = b.id + 4000",
        "WITH c AS MATERIALIZED (FROM t) SELECT a.d.version, b.d.geo.lat FROM c a JOIN c b USING (id)",
        "SELECT g.lat FROM (SELECT d.geo AS g FROM t UNION ALL SELECT {'lat': 7, 'tags': ['z']})",
        "SELECT id FROM t a WHERE d.geo.lat > (SELECT avg(d.geo.lat) FROM t WHERE d.version < a.d.version)",
        "SELECT d.version, sum(d.geo.lat) OVER (ORDER BY id), [x || d.version FOR x IN d.geo.tags] FROM t",
        "SELECT d.version, d.geo.lat, count(*) FROM t GROUP BY ROLLUP (1, 2)",
        """WITH RECURSIVE r AS (SELECT d.geo AS g, 0 AS n FROM t WHERE d.version = 1
            UNION ALL SELECT g, n + 1 FROM r WHERE n < g.lat % 2) SELECT g.lat, n FROM r""",
    ],
)
def test_only_the_leaves_that_a_query_names_are_read(db, devices, query):
    wanted = assert_same_answer(db, query, {"t": devices})
    agent = pq.read_metadata(devices).row_group(0).column(2)
    with devices.open("r+b") as file:
        file.seek(agent.data_page_offset)
        file.write(b"\xff" * 99)
    assert_same_table(db.sql(query).to_arrow_table(), wanted)
    with pytest.raises(pelton.DataError, match=r'"d\.agent"'):
        db.sql("SELECT d FROM t").fetchall()


@pytest.mark.parametrize(
    ("where", "pruned"),
    [
        ("d.version = 2", 3),
        ("d.geo.lat > 90", 4),
        ("d.version IS NULL", 0),
        ("d.version IN (SELECT range FROM range(2))", 2),
    ],
)
def test_row_groups_are_pruned_by_the_fields_of_structs(plain_db, devices, where, pruned):
    assert_same_answer(plain_db, query := f"FROM t WHERE {where}", {"t": devices})
    (result := plain_db.sql(query)).fetchall()
    assert result.stats.splits_pruned == pruned


@pytest.mark.parametrize(
    ("options", "structs"),
    [
        ("", ["{'a': 1, 'b': {'c': 2}}", "{'b': {'c': 3::BIGINT}, 'a': 4::BIGINT}"]),
        (", union_by_name = true", ["{'a': 1, 'b': {'c': 2}}", "{'z': 0, 'B': {'C': 2.5}}", "{'a': 7}"]),
    ],
)
def test_fields_of_files_whose_structs_differ(db, tmp_path, options, structs):
    for number, struct in enumerate(structs):
        duckdb.sql(f"COPY (SELECT {struct} AS s) TO '{tmp_path}/{number}.parquet'")
    files = f"read_parquet('{tmp_path}/*.parquet'{options})"
    whole = [s for (s,) in db.sql(f"SELECT s FROM {files}").fetchall()]
    wanted = [(s["a"], s["b"] and s["b"]["c"], s["b"]) for s in whole]
    assert db.sql(f"SELECT s.a, s.b.c, s.b FROM {files}").fetchall() == wanted
    assert db.sql(f"SELECT s.a, s.b.c, s.b FROM {files} WHERE s.b.c > 2").fetchall() == wanted[1:2]


def test_many_small_files_of_nested_values(db, tmp_path):
    value = "if(i % 4 > 0, [{'a': range(i % 3), 'm': MAP {'k': i}}], NULL)"
    rows = f"SELECT i, i // 3 AS k, {value} AS v FROM range(300) t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t' (FORMAT parquet, PARTITION_BY k)")
    assert_same_answer(db, f"SELECT i, v, v[1].a[2] FROM '{tmp_path}/t/*/*.parquet' ORDER BY i", ordered=True)


def test_batches_are_cut_where_the_lists_turn_long(tmp_path):
    ends, path = np.cumsum([0, *[0] * 200_000, *[6000] * 6000, *[0] * 200_000]), tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"e": pa.ListArray.from_arrays(ends, np.ones(ends[-1], np.float32))}),
        path,
        use_dictionary=False,
    )
    with pelton.connect(workers=1, memory_limit="150MB") as db:
        result = db.sql("SELECT sum(e[9]), count(*) FROM ?", [path])
        assert (result.fetchall(), result.stats.retries) == ([(6000, 406_000)], 0)


def test_the_length_of_a_list_needs_none_of_its_values(plain_db, tmp_path):
    cut_off = Node("v", REPEATED, entries=((0, 1, b"\xff" * 4), (1, 1, b""), (0, 0)), physical=BYTE_ARRAY)
    plain_db.register("t", write(tmp_path / "t.parquet", 2, cut_off))
    assert plain_db.sql("SELECT len(v) FROM t").fetchall() == [(2,), (0,)]
    with pytest.raises(pelton.DataError, match="damaged"):
        plain_db.sql("SELECT v FROM t").fetchall()
