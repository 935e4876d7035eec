"""Page indexes, Bloom filters and sparse selections skip rows, and large row groups are shared out."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer
from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

import pelton

ROWS = 50_000


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    ids, path = np.arange(ROWS), tmp_path_factory.mktemp("indexed") / "t.parquet"
    columns = {
        "id": ids,
        "name": [f"name {id:06}" for id in ids],
        "real": np.where(ids == 3, np.nan, ids),
        "late": pa.array(ids, mask=ids < 45_000),
        "s": pa.StructArray.from_arrays([-ids], ["down"], mask=pa.array(ids == 7)),
        "lists": pa.ListArray.from_arrays(np.arange(ROWS + 1) * 3 // 2, np.arange(ROWS * 3 // 2) * 7919),
    }
    pq.write_table(
        pa.table(columns), path, write_page_index=True, max_rows_per_page=1000, use_dictionary=False
    )
    return path


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("id = 20500", 1000),
        ("id BETWEEN 999 AND 1000", 2000),
        ("id IN (5, 49999) OR name = 'name 030000'", 3000),
        ("id >= 10000 AND name < 'name 012000'", 2000),
        ("id < 1000 AND late > 0", 0),
        ("late IS NOT NULL", 5000),
        ("late IS NULL", 45_000),
        ("s.down > -10", 1000),
        ("s.down IS NULL", ROWS),
        ("id IN (SELECT range FROM range(3100, 3200))", 1000 + 100),
    ],
)
def test_pages_are_pruned_by_their_index(db, indexed, where, rows):
    assert_same_answer(db, query := f"FROM t WHERE {where}", {"t": indexed})
    (result := db.sql(query)).fetchall()
    assert result.stats.rows_scanned == rows


def test_no_page_with_a_nan_is_pruned(plain_db, indexed):
    assert plain_db.sql("SELECT id FROM ? WHERE real > 1e6", [indexed]).fetchall() == [(3,)]


def test_the_index_of_polars(plain_db, tmp_path):
    frame = pl.DataFrame({"id": range(ROWS)}).with_columns(lists=pl.int_ranges(pl.col("id") % 4))
    frame.write_parquet(path := tmp_path / "t.parquet", data_page_size=4000)
    result = plain_db.sql("FROM ? WHERE id = 30003", [path])
    assert result.fetchall() == [(30003, [0, 1, 2])]
    assert result.stats.rows_scanned < ROWS / 10


@pytest.mark.parametrize("has_index", [False, True])
def test_only_pages_with_surviving_rows_are_decoded(plain_db, tmp_path, has_index):
    names, path = [f"name {id:06}" for id in range(ROWS)], tmp_path / "t.parquet"
    options = {
        "use_dictionary": False,
        "compression": "none",
        "write_statistics": False,
        "max_rows_per_page": 1000,
    }
    table = pa.table({"id": range(ROWS), "name": names})
    pq.write_table(table, path, write_page_checksum=True, write_page_index=has_index, **options)
    path.write_bytes(path.read_bytes().replace(b"name 025000", b"name ??????"))
    query = "SELECT name FROM ? WHERE id % 40000 = "
    assert plain_db.sql(query + "9", [path]).fetchall() == [("name 000009",), ("name 040009",)]
    with pytest.raises(pelton.DataError, match="checksum"):
        plain_db.sql(query + "25001", [path]).fetchall()


def test_a_column_that_is_wanted_first_for_few_rows_and_then_for_all(db, indexed):
    query = "SELECT CASE WHEN id + 0 BETWEEN 700 AND 900 THEN name || lists[1] END, name, lists FROM t"
    assert_same_answer(db, query, {"t": indexed}, ordered=True)


@pytest.mark.parametrize(
    "value",
    [
        "{}::INTEGER",
        "-{}::BIGINT",
        "({} + 3000000000)::UINTEGER",
        "({} / 4)::DECIMAL(9, 2)",
        "({} / 4)::DOUBLE",
        "({} / 4)::FLOAT",
        "DATE '2026-01-01' + {}::INTEGER",
        "'text ' || {}",
        "{} || ' is a text of over thirty-two bytes, and then some'",
    ],
)
def test_row_groups_are_pruned_by_their_bloom_filters(plain_db, tmp_path, value):
    """Each row group has every eighth number, so their bounds rule nothing out."""
    rows = f"SELECT {value.format('(i % 20 * 8 + i // 2048)')} AS v FROM range(8 * 2048) t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t.parquet' (ROW_GROUP_SIZE 2048)")
    for wanted in ([80], [83, 87], range(40, 48)):
        query = f"SELECT count(*) FROM t WHERE v IN ({', '.join(value.format(f'({n})') for n in wanted)})"
        assert_same_answer(plain_db, query, {"t": tmp_path / "t.parquet"})
        (result := plain_db.sql(query)).fetchall()
        # A filter may wrongly say that it has a value.
        assert 6 - len(wanted) <= result.stats.splits_pruned <= 8 - len(wanted)


def test_a_bloom_filter_loses_no_zero_or_nan(plain_db, tmp_path):
    rows = "SELECT ['-0.0', 'nan', '-1', '1'][i % 4 + 1]::DOUBLE AS v FROM range(400) t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t.parquet'")
    for value in ("0", "'nan'"):
        assert plain_db.sql(f"SELECT count(*) FROM '{tmp_path}/t.parquet' WHERE v = {value}").fetchall() == [
            (100,)
        ]


@pytest.mark.parametrize("options", [{}, {"write_page_index": True, "compression": "zstd"}])
def test_one_large_row_group_is_shared_among_workers(tmp_path, options):
    rows, path = 800_000, tmp_path / "t.parquet"
    ids = np.arange(rows)
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * 2 // 3, ids)
    table = pa.table({"id": ids, "code": pa.array(ids % 99, mask=ids % 7 == 0), "lists": lists})
    pq.write_table(table, path, row_group_size=rows, **options)
    with pelton.connect(workers=2, fusion="never") as db:
        result = db.sql("FROM ?", [path])
        assert result.to_arrow_table().equals(table)
        assert (result.stats.splits_total, result.stats.rows_scanned) == (3, rows)


@pytest.mark.parametrize("has_index", [False, True])
def test_a_store_is_asked_only_for_the_pages_that_an_index_points_to(plain_db, tmp_path, has_index):
    ids, path = np.arange(2_500_000), tmp_path / "t.parquet"
    options = {"use_dictionary": False, "compression": "none", "write_page_index": has_index}
    pq.write_table(pa.table({"id": ids, "twice": 2 * ids}), path, row_group_size=len(ids), **options)
    plain_db.register("t", "t.parquet", filesystem=SubTreeFileSystem(str(tmp_path), LocalFileSystem()))
    result = plain_db.sql("SELECT twice FROM t WHERE id = 1_700_000")
    assert result.fetchall() == [(3_400_000,)]
    assert (result.stats.bytes_scanned < path.stat().st_size / 2) == has_index
