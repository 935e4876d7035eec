"""What a Parquet file says of itself may be wrong, foreign or damaged. Its rows are true or an error."""

import random
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_files import small_windows

import pelton
from pelton.io.parquet import thrift

MARK = 0x1122334455667788
# The numbers of fields in parquet.thrift.
SCHEMA, ROWS, GROUPS, WRITER = 2, 3, 4, 6
CONVERTED_TYPE, LOGICAL_TYPE = 6, 10


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def rewrite_footer(path, change):
    content = path.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = thrift.Decoder(content[start:]).struct()
    change(footer)
    changed = thrift.encoded(thrift.STRUCT, footer)
    path.write_bytes(content[:start] + changed + len(changed).to_bytes(4, "little") + b"PAR1")


def annotate(path, element, fields):
    rewrite_footer(path, lambda footer: footer[SCHEMA][1][1][element].update(fields))


@pytest.mark.parametrize(
    ("values", "writing"),
    [
        ([1, MARK], {}),
        ([1, MARK], {"compression": "snappy"}),
        ([1, MARK], {"compression": "zstd"}),
        ([1, MARK], {"compression": "lz4"}),
        ([None, MARK], {"use_dictionary": False}),
        ([None, MARK], {"use_dictionary": False, "data_page_version": "2.0"}),
        ([[1], [MARK]], {}),
        (np.append(np.arange(300_000), MARK), {"row_group_size": 400_000}),
    ],
)
def test_a_page_must_match_its_checksum(plain_db, path, values, writing):
    table = pa.table({"v": values, "sound": np.arange(len(values))})
    pq.write_table(
        table, path, write_page_checksum=True, write_statistics=False, **{"compression": "none"} | writing
    )
    assert plain_db.sql("FROM ?", [path]).to_arrow_table().equals(table)
    content = bytearray(path.read_bytes())
    content[content.index(MARK.to_bytes(8, "little")[1:5])] ^= 1
    path.write_bytes(content)
    with pytest.raises(pelton.DataError, match=r"t\.parquet.*checksum"):
        plain_db.sql("SELECT v FROM ?", [path]).to_arrow_table()
    assert plain_db.sql("SELECT max(sound) FROM ?", [path]).fetchall() == [(len(values) - 1,)]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_no_changed_bit_of_a_checked_page_gives_other_rows(plain_db, path, version):
    table = pa.table({"v": [7, None, 9, 7, None, 8]})
    pq.write_table(table, path, write_page_checksum=True, data_page_version=version, write_statistics=False)
    clean, chunk = path.read_bytes(), pq.read_metadata(path).row_group(0).column(0)
    end = chunk.dictionary_page_offset + chunk.total_compressed_size
    for position in range(end - 6, end):  # The levels and the codes.
        path.write_bytes(clean[:position] + bytes([clean[position] ^ 1]) + clean[position + 1 :])
        with pytest.raises(pelton.DataError, match="checksum"):
            plain_db.sql("FROM ?", [path]).fetchall()


@pytest.mark.parametrize(
    ("writer", "is_trusted"),
    [
        ("parquet-cpp version 1.5.1-SNAPSHOT", False),
        ("parquet-cpp-arrow version 3.0.0", False),
        ("parquet-cpp-arrow version 4.0.0", True),
        ("parquet-cpp-arrow version 21.0.0", True),
    ],
)
def test_old_bounds_on_decimals_prune_nothing(plain_db, path, writer, is_trusted):
    cents = [0x0101, 0x0180, 0x0201]
    pq.write_table(
        pa.table({"v": pa.array([Decimal(n).scaleb(-2) for n in cents], pa.decimal128(4, 2))}), path
    )

    def as_written_then(footer):
        footer[WRITER] = thrift.BINARY, writer.encode()
        if not is_trusted:  # As signed bytes, 0x80 is less than 0x01.
            footer[GROUPS][1][1][0][1][1][1][0][3][1][12][1][6] = thrift.BINARY, b"\x01\x80"

    rewrite_footer(path, as_written_then)
    assert plain_db.sql("FROM ? WHERE v < 3", [path]).fetchall() == [(Decimal("2.57"),)]
    beyond = plain_db.sql("FROM ? WHERE v > 9", [path])
    assert (beyond.fetchall(), beyond.stats.splits_pruned) == ([], is_trusted)


@pytest.mark.parametrize("order", [("legacy", "zoned"), ("zoned", "legacy")])
@pytest.mark.parametrize("unit", ["ms", "us"])
def test_a_type_does_not_depend_on_the_file_before(plain_db, tmp_path, order, unit):
    for name in order:
        path = tmp_path / f"{name}.parquet"
        pq.write_table(
            pa.table({order[0]: pa.array([1], pa.timestamp(unit, "UTC"))}), path, store_schema=False
        )
        if name == "legacy":
            rewrite_footer(path, lambda footer: footer[SCHEMA][1][1][1].pop(LOGICAL_TYPE))
        query = f"SELECT typeof({order[0]}) FROM '{path}'"
        assert plain_db.sql(query).fetchall() == duckdb.sql(query).fetchall()


@pytest.mark.parametrize(("value", "element"), [(b"x", 1), (5, 1), ([5], 3)])
def test_a_column_of_an_unknown_type_has_its_stored_values(plain_db, path, value, element):
    pq.write_table(pa.table({"new": [value], "flag": [True]}), path, store_schema=False)
    annotate(path, element, {LOGICAL_TYPE: (thrift.STRUCT, {2555: (thrift.STRUCT, {})})})
    assert plain_db.sql("FROM ?", [path]).fetchall() == [(value, True)]
    others = plain_db.sql("FROM ? WHERE new > ?", [path, value])
    assert (others.fetchall(), others.stats.splits_pruned) == ([], 0)


@pytest.mark.parametrize(
    "annotation",
    [
        {CONVERTED_TYPE: (thrift.I32, 77)},
        {LOGICAL_TYPE: (thrift.STRUCT, {5: (thrift.STRUCT, {1: (thrift.I32, 2), 2: (thrift.I32, 30)})})},
        {
            LOGICAL_TYPE: (
                thrift.STRUCT,
                {10: (thrift.STRUCT, {1: (thrift.BYTE, b"\x18"), 2: (thrift.TRUE, None)})},
            )
        },
    ],
    ids=["converted", "decimal of 30 digits", "integer of 24 bits"],
)
def test_an_invalid_annotation_spoils_only_its_column(plain_db, path, annotation):
    pq.write_table(pa.table({"bad": [5], "flag": [True], "names": [["a"]], "n": [1]}), path)
    annotate(path, 1, annotation)
    assert plain_db.sql("SELECT flag, names, n FROM ?", [path]).fetchall() == [(True, ["a"], 1)]
    with pytest.raises(pelton.NotSupportedError, match='invalid annotation of column "bad"'):
        plain_db.sql("SELECT bad FROM ?", [path])


def test_an_arrow_schema_that_pyarrow_refuses_is_ignored(db, path):
    pl.DataFrame({"wide": pl.Series([1], dtype=pl.Int128), "flag": [True], "names": [["a"]]}).write_parquet(
        path
    )
    assert db.sql("FROM ?", [path]).fetchall() == duckdb.sql(f"FROM '{path}'").fetchall()


@pytest.mark.parametrize("total", [0, 2, 99, -1])
def test_a_wrong_total_of_rows_is_outvoted(plain_db, path, total):
    table = pa.table({"n": [1, 2, 3], "flag": [True, None, False], "lists": [[1, 2], [], None]})
    pq.write_table(table, path, row_group_size=2)
    rewrite_footer(path, lambda footer: footer.update({ROWS: (thrift.I64, total)}))
    assert plain_db.sql("FROM ?", [path]).to_arrow_table().equals(table)
    assert plain_db.sql("SELECT count(*) FROM ?", [path]).fetchall() == [(3,)]


def test_a_wrong_count_of_a_row_group_is_damage(plain_db, path):
    pq.write_table(pa.table({"n": [1, 2, 3]}), path)
    rewrite_footer(path, lambda footer: footer[GROUPS][1][1][0].update({ROWS: (thrift.I64, 2)}))
    with pytest.raises(pelton.DataError, match="don't add up"):
        plain_db.sql("SELECT count(*) FROM ?", [path])


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_wide_decimal_loses_no_digit(plain_db, path, is_nested):
    def write(*texts):
        values = pa.array([text and Decimal(text) for text in texts], pa.decimal256(76, 38))
        column = pa.ListArray.from_arrays(range(len(texts) + 1), values) if is_nested else values
        pq.write_table(pa.table({"v": column, "n": range(len(texts))}), path)

    value, short = "v[1]" if is_nested else "v", ["0", "-0.1", "1e37", "123456789.012345", "1e-38", None]
    write(*short)
    assert plain_db.sql(f"SELECT {value} FROM ?", [path]).fetchall() == [(s and float(s),) for s in short]
    write(long := "12345678901234567890123456789012345678.12345678901234567890123456789012345678")
    assert plain_db.sql("SELECT n FROM ?", [path]).fetchall() == [(0,)]
    with pytest.raises(pelton.DataError, match=rf'{long}.*"v".*wide_decimals_as_text'):
        plain_db.sql(f"SELECT {value} FROM ?", [path]).fetchall()
    as_text = f"SELECT {value} FROM read_parquet(?, wide_decimals_as_text = true)"
    assert plain_db.sql(as_text, [path]).fetchall() == [(long,)]


@pytest.mark.parametrize("values", [["a", "b", "a"], [["a"], ["b", "a"]]])
def test_a_chunk_whose_size_leaves_out_its_dictionarys_header(plain_db, path, values):
    pq.write_table(table := pa.table({"v": values, "w": values}), path, write_statistics=False)

    def as_written_then(footer):
        for chunk in footer[GROUPS][1][1][0][1][1][1]:
            chunk[3][1][7] = thrift.I64, chunk[3][1][7][1] - 16

    rewrite_footer(path, as_written_then)
    assert plain_db.sql("FROM ?", [path]).to_arrow_table().equals(table)


def test_a_compressed_page_that_says_it_is_not(plain_db, path):
    table = pa.table({"v": [7] * 500})
    pq.write_table(table, path, data_page_version="2.0", use_dictionary=False, write_statistics=False)
    # The header's length of repetition levels, and then its flag.
    said, unsaid = b"\x15\x00\x11", b"\x15\x00\x12"
    content = path.read_bytes()
    assert said in content[:40]
    path.write_bytes(content.replace(said, unsaid, 1))
    assert plain_db.sql("FROM ?", [path]).to_arrow_table().equals(table)


def test_an_offset_index_that_contradicts_its_pages(plain_db, path):
    options = {"write_page_index": True, "use_dictionary": False, "max_rows_per_page": 1000}
    pq.write_table(pa.table({"id": np.arange(9000), "v": np.arange(9000)}), path, **options)
    true, false = (thrift.encoded(thrift.STRUCT, {1: (thrift.I64, row)}) for row in (5000, 4999))
    before, _, after = path.read_bytes().rpartition(true)
    path.write_bytes(before + false + after)
    with small_windows(), pytest.raises(pelton.DataError, match="its index"):
        plain_db.sql("SELECT v FROM ? WHERE id + 0 = 5500", [path]).fetchall()


def test_any_changed_byte_of_a_schema_gives_rows_or_a_clear_error(plain_db, tmp_path):
    values = "{'a': [1.5]} AS s, MAP {'k': TIMESTAMP '2026-01-01'} AS m, 7::UTINYINT AS u, uuid() AS id"
    plain_db.sql(f"COPY (SELECT {values}) TO '{tmp_path}/whole.parquet'")
    content, chance = (tmp_path / "whole.parquet").read_bytes(), random.Random(0)
    start, refused = len(content) - 8 - int.from_bytes(content[-8:-4], "little"), 0
    for at in range(start, start + 220):
        changed = bytes([content[at] ^ 1 << chance.randrange(8)])
        (path := tmp_path / f"{at}.parquet").write_bytes(content[:at] + changed + content[at + 1 :])
        try:
            plain_db.sql(f"FROM '{path}'").to_arrow_table()
        except (pelton.DataError, pelton.NotSupportedError):
            refused += 1
    assert 0 < refused < 220
