"""Every encoding and codec, read whole and in parts."""

import datetime as dt
import random
import struct
import uuid
from decimal import Decimal

import cramjam
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer
from parquet_files import BYTE_ARRAY, DECIMAL, FIXED, INT96, REQUIRED, Node, ints, small_windows, write

import pelton
from pelton.io.parquet.thrift import I32

ROWS = 6000


def integers(rng, bits):
    """Stretches whose deltas have every width."""
    widths = np.repeat(rng.integers(0, bits + 1, ROWS // 100), 100)
    return [int.from_bytes(rng.bytes(8), "little", signed=True) >> 64 - int(width) for width in widths]


def texts(rng):
    return [
        f"{'prefix/' * (row // 700)}{row // 3}{'é' * length}"
        for row, length in enumerate(rng.integers(0, 30, ROWS))
    ]


def decimals(rng):
    return [Decimal(number).scaleb(-3) for number in integers(rng, 60)]


FIXED_WIDTH = ("PLAIN", "BYTE_STREAM_SPLIT")
KINDS = [
    (
        pa.bool_(),
        lambda rng: np.repeat(rng.random(ROWS) < 0.5, rng.choice([1, 40], ROWS))[:ROWS],
        ("PLAIN", "RLE"),
    ),
    (pa.int32(), lambda rng: integers(rng, 32), (*FIXED_WIDTH, "DELTA_BINARY_PACKED")),
    (pa.int64(), lambda rng: integers(rng, 64), (*FIXED_WIDTH, "DELTA_BINARY_PACKED")),
    (pa.int8(), lambda rng: integers(rng, 8), ("DELTA_BINARY_PACKED",)),
    (
        pa.float16(),
        lambda rng: (
            rng.integers(0, 0x7C01, ROWS, np.uint16).view(np.float16)
            * np.float16(-1) ** (np.arange(ROWS) % 2).astype(np.float16)
        ),
        FIXED_WIDTH,
    ),
    (pa.float32(), lambda rng: rng.random(ROWS, np.float32), FIXED_WIDTH),
    (pa.float64(), lambda rng: rng.random(ROWS), FIXED_WIDTH),
    (pa.string(), texts, ("PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY")),
    (
        pa.binary(13),
        lambda rng: sorted(rng.bytes(13) for _ in range(ROWS)),
        (*FIXED_WIDTH, "DELTA_BYTE_ARRAY"),
    ),
    (pa.binary(2), lambda rng: sorted(rng.bytes(2) for _ in range(ROWS)), ("DELTA_BYTE_ARRAY",)),
    (pa.decimal128(22, 3), decimals, (*FIXED_WIDTH, "DELTA_BYTE_ARRAY")),
]


@pytest.mark.parametrize(
    ("type", "make", "encoding"),
    [pytest.param(type, make, each, id=f"{type} {each}") for type, make, known in KINDS for each in known],
)
@settings(
    max_examples=5, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.integers(0, 999))
def test_each_encoding(plain_db, tmp_path, type, make, encoding, seed):
    rng, choose, path = np.random.default_rng(seed), random.Random(seed).choice, tmp_path / "t.parquet"
    is_null = (rng.random(ROWS) < choose([0, 0.3])) | (np.arange(ROWS) // 900 == choose([-1, 2]))
    values = pa.array(make(rng), type).take(pa.array(np.arange(ROWS), mask=is_null))
    pq.write_table(
        pa.table({"id": np.arange(ROWS), "v": values}),
        path,
        use_dictionary=False,
        column_encoding={"v": encoding},
        compression=choose(["none", "snappy", "lz4", "zstd"]),
        data_page_version=choose(["1.0", "2.0"]),
        max_rows_per_page=choose([333, ROWS]),
    )
    wanted, few = values.to_pylist(), sorted(rng.choice(ROWS, 7, replace=False).tolist())
    assert plain_db.sql("SELECT v FROM ?", [path]).fetchall() == [(value,) for value in wanted]
    some = plain_db.sql(f"SELECT v FROM ? WHERE id + 0 IN {tuple(few)}", [path])
    with small_windows():
        assert some.fetchall() == [(wanted[row],) for row in few]


@pytest.mark.parametrize("options", ["PARQUET_VERSION v2", "COMPRESSION lz4_raw"])
def test_a_long_row_group_of_duckdb(db, tmp_path, options):
    rows = """
        SELECT i, nullif(hash(i) % 99999, 7)::INT AS n, 'text ' || nullif(i, 9) AS s, i / 7 AS f,
            i % 3 = 0 AS b, md5(i::TEXT)::UUID AS u
        FROM range(300_000) t(i)
    """
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t.parquet' ({options}, ROW_GROUP_SIZE 300_000)")
    assert_same_answer(db, "FROM t WHERE i % 100_000 < 9000", {"t": tmp_path / "t.parquet"}, ordered=True)


def raw_lz4(content):
    return bytes(cramjam.lz4.compress_block(content, store_size=False))


def framed_lz4(content, blocks):
    parts = [
        raw_lz4(content[len(content) * at // blocks : len(content) * (at + 1) // blocks])
        for at in range(blocks)
    ]
    return struct.pack(">I", len(content)) + b"".join(struct.pack(">I", len(part)) + part for part in parts)


@pytest.mark.parametrize(
    "compress",
    [
        raw_lz4,
        lambda page: framed_lz4(page, 1),
        lambda page: framed_lz4(page[:99], 1) + framed_lz4(page[99:], 3),
    ],
    ids=["raw", "one frame", "frames of several blocks"],
)
def test_the_older_lz4(plain_db, tmp_path, compress):
    numbers = [row // 90 if row < 1000 else row * row % 1013 for row in range(2000)]
    column = ints("v", REQUIRED, *((0, 0, number) for number in numbers))
    path = write(tmp_path / "t.parquet", 2000, column, page_entries=700, codec=5, compress=compress)
    assert plain_db.sql("FROM ?", [path]).fetchall() == [(number,) for number in numbers]


def test_lzo_is_refused_by_name(plain_db, tmp_path):
    path = write(tmp_path / "t.parquet", 1, ints("v", REQUIRED, (0, 0, 1)), codec=3)
    with pytest.raises(pelton.NotSupportedError, match="LZO"):
        plain_db.sql("FROM ?", [path]).fetchall()


@pytest.mark.parametrize("precision", [9, 38])
@pytest.mark.parametrize("width", [None, 20])
def test_decimals_of_any_length(plain_db, tmp_path, precision, width):
    def written(*numbers):
        stored = [n.to_bytes(width or n.bit_length() // 8 + 1, "big", signed=True) for n in numbers]
        entries = [(0, 0, own if width else struct.pack("<I", len(own)) + own) for own in stored]
        more = {7: (I32, 0), 8: (I32, precision), **({2: (I32, width)} if width else {})}
        column = Node("v", REQUIRED, (), tuple(entries), DECIMAL, FIXED if width else BYTE_ARRAY, more)
        return write(tmp_path / "t.parquet", len(numbers), column)

    numbers = [0, -1, 128, -129, 10**precision - 1, 1 - 10**precision]
    assert plain_db.sql("FROM ?", [written(*numbers)]).fetchall() == [(Decimal(n),) for n in numbers]
    with pytest.raises(pelton.DataError, match="more digits"):
        plain_db.sql("FROM ?", [written(1 << 127)]).fetchall()


@pytest.mark.parametrize("option", ["", ", int96_unit = 'us'", ", int96_unit = 'ns'"])
def test_int96_before_1970_with_a_negative_time_of_day(plain_db, tmp_path, option):
    entries = tuple((0, 0, struct.pack("<qi", time, 2_440_588 - 3)) for time in (-3600 * 10**9, 3600 * 10**9))
    path = write(tmp_path / "t.parquet", 2, Node("v", REQUIRED, entries=entries, physical=INT96))
    found = plain_db.sql(f"SELECT v::TIMESTAMP FROM read_parquet(?{option})", [path]).fetchall()
    assert found == [(dt.datetime(1969, 12, 28, 23),), (dt.datetime(1969, 12, 29, 1),)]


def test_uuids_are_read_and_pruned_in_their_order(plain_db, tmp_path):
    ids, path = [uuid.UUID(int=number << 124 | 5) for number in range(16)], tmp_path / "t.parquet"
    pq.write_table(pa.table({"id": pa.array([own.bytes for own in ids], pa.uuid())}), path, row_group_size=4)
    result = plain_db.sql(f"FROM ? WHERE id BETWEEN '{ids[7]}' AND '{ids[8]}'", [path])
    assert (result.fetchall(), result.stats.splits_pruned) == ([(ids[7],), (ids[8],)], 2)
