import datetime as dt
import math
import os
import random
import struct
import time
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer, assert_same_table

import pelton
from pelton.io.parquet import thrift
from pelton.io.parquet.whole import whole_chunk


def every_type(rows, null_share):
    rng = np.random.default_rng(4)
    numbers = rng.integers(-(2**62), 2**62, rows)
    small = numbers % 5000 - 2500
    columns = {
        "flag": pa.array(numbers % 3 == 0),
        **{f"as_{name}": pa.array(numbers.astype(name)) for name in np.typecodes["Integer"][:4] + "BHIL"},
        "counting": pa.array(np.arange(rows) * 3),
        "single": pa.array((small / 7).astype(np.float32)),
        "double": pa.array(numbers / 7),
        "text": pa.array([f"{'ü' * (n % 11)}{n}" for n in small]),
        "unique_text": pa.array([f"row number {n}" for n in numbers]),
        "blob": pa.array([bytes([n % 256]) * (n % 20) for n in small]),
        "day": pa.array(small.astype(np.int32)).view(pa.date32()),
        **{f"at_{unit}": pa.array(small * 999_983, pa.timestamp(unit)) for unit in ("ms", "us", "ns")},
        "cents": pa.array([Decimal(int(n)).scaleb(-2) for n in small], pa.decimal128(7, 2)),
        "wide": pa.array([Decimal(int(n) * 10**8).scaleb(-4) for n in numbers], pa.decimal128(28, 4)),
    }
    present = pa.array(np.arange(rows), mask=rng.random(rows) < null_share)
    names = [f"{name}_{position}" for position, name in enumerate(columns)]
    return pa.table([column.take(present) for column in columns.values()], names)


WRITINGS = {
    "default": {},
    "plain": {"use_dictionary": False, "compression": "none"},
    "small pages, overflowing dictionary": {
        "data_page_size": 900,
        "dictionary_pagesize_limit": 3000,
        "write_batch_size": 77,
    },
    "version 2": {"data_page_version": "2.0", "data_page_size": 4000, "store_decimal_as_integer": True},
    "version 2, zstd": {"data_page_version": "2.0", "compression": "zstd", "use_dictionary": False},
    "gzip, row groups": {"compression": "gzip", "row_group_size": 1700},
    "brotli": {"compression": "brotli", "compression_level": 1},
    "lz4": {"compression": "lz4"},
    "int96, checksums, indexes": {
        "use_deprecated_int96_timestamps": True,
        "write_page_checksum": True,
        "write_page_index": True,
    },
    "delta": {
        "use_dictionary": False,
        "column_encoding": {
            "counting_9": "DELTA_BINARY_PACKED",
            "text_12": "DELTA_BYTE_ARRAY",
            "double_11": "BYTE_STREAM_SPLIT",
        },
    },
}


@pytest.mark.parametrize("null_share", [0, 0.3, 1])
@pytest.mark.parametrize("writing", WRITINGS)
def test_every_type_as_pyarrow_writes_it(plain_db, tmp_path, writing, null_share):
    table = every_type(5000, null_share)
    if "int96" in writing:  # DuckDB drops their nanoseconds, which another test checks that Pelton keeps.
        table = table.set_column(18, "at_ns", pc.floor_temporal(table["at_ns_18"], unit="microsecond"))
    pq.write_table(table, tmp_path / "t.parquet", **WRITINGS[writing])
    assert_same_answer(plain_db, "FROM t", {"t": tmp_path / "t.parquet"}, ordered=True, names=True)


@pytest.mark.parametrize("writer", ["duckdb", "polars"])
def test_other_writers(db, tmp_path, writer):
    table, path = every_type(5000, 0.1), tmp_path / "t.parquet"
    if writer == "duckdb":
        duckdb.from_arrow(table).write_parquet(str(path))
    else:
        pl.from_arrow(table).write_parquet(path)
    assert_same_answer(db, "FROM t", {"t": path}, ordered=True)


@pytest.mark.parametrize("page_bytes", [50_000, 100_000_000])
@pytest.mark.parametrize("where", ["true", "id % 1000 = 3", "id + 0 > 390000", "id + 0 IN (5, 399999)"])
def test_row_group_of_many_batches_with_some_skipped(db, tmp_path, page_bytes, where):
    ids = np.arange(400_000)
    mask = ids % 7 == 0
    table = pa.table(
        {
            "id": ids,
            "code": pa.array(ids % 1000, mask=mask),
            "text": pa.array(ids * 10**9, mask=mask).cast(pa.string()),
        }
    )
    pq.write_table(table, tmp_path / "t.parquet", data_page_size=page_bytes, max_rows_per_page=page_bytes)
    assert_same_answer(db, f"FROM t WHERE {where}", {"t": tmp_path / "t.parquet"}, ordered=True)


def test_snappy_streams_of_every_shape(plain_db, tmp_path):
    rng = random.Random(5)
    blobs = [rng.randbytes(period) * repeats for period in range(1, 70) for repeats in (1, 2, 40)]
    blobs += [rng.randbytes(70_000), np.cumsum(np.ones(9000, np.int64)).tobytes()]
    blobs += [np.random.default_rng(0).integers(0, 1 << bits, 9000).tobytes() for bits in range(4, 64, 4)]
    table = pa.table({"blob": blobs})
    pq.write_table(table, tmp_path / "t.parquet")
    assert_same_table(
        plain_db.sql("FROM read_parquet(?)", [str(tmp_path / "t.parquet")]).to_arrow_table(),
        table,
        ordered=True,
    )


@pytest.fixture
def ordered_file(tmp_path):
    ids = np.arange(1000)
    table = pa.table(
        {
            "id": ids,
            "big": ids.astype(np.uint64) + np.uint64(2**63 - 500),
            "name": [f"n{n:04}" for n in ids],
            "real": np.where(ids == 3, np.nan, ids),
            "late": pa.array(ids, mask=ids < 900),
            "moment": pa.array(ids * 86_400_000, pa.timestamp("ms")),
            "cents": pa.array([Decimal(int(n) - 500).scaleb(-2) for n in ids], pa.decimal128(9, 2)),
        }
    )
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=100)
    return table, tmp_path / "t.parquet"


@pytest.mark.parametrize(
    ("where", "pruned"),
    [
        ("id = 250", 9),
        ("id < 100", 9),
        ("id <= 100", 8),
        ("id IN (5, 950) OR id = 400", 7),
        ("big > 9223372036854775807", 5),
        ("name >= 'n0900'", 9),
        ("real < 100", 9),
        ("real > 5000", 0),
        ("late IS NULL", 1),
        ("late > 0", 9),
        ("moment >= '1972-06-19'", 9),
        ("cents < -4.00", 9),
        ("id IN (SELECT range FROM range(310, 320))", 9),
    ],
)
def test_row_groups_are_pruned_by_their_statistics(plain_db, ordered_file, where, pruned):
    table, path = ordered_file
    result = plain_db.sql(f"SELECT id FROM '{path}' WHERE {where}")
    assert (
        result.fetchall()
        == duckdb.from_arrow(table).query("t", f"SELECT id FROM (FROM t OFFSET 0) WHERE {where}").fetchall()
    )
    assert result.stats.splits_pruned == pruned


def rewrite_statistics(path, change):
    """`change` gets the fields of each chunk's statistics, by their numbers in parquet.thrift."""
    content = path.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = thrift.Decoder(content[start:]).struct()
    for group in footer[4][1][1]:
        for chunk in group[1][1][1]:
            chunk[3][1][12] = thrift.STRUCT, change(chunk[3][1][12][1])
    changed = thrift.encoded(thrift.STRUCT, footer)
    path.write_bytes(content[:start] + changed + len(changed).to_bytes(4, "little") + b"PAR1")


NAN, ONE = (struct.pack("<d", number) for number in (math.nan, 1))


@pytest.mark.parametrize(
    ("values", "statistics", "wanted"),
    [
        (["a", "é", "z"], {1: b"z", 2: "é".encode()}, "v = 'a'"),  # Old writers compared signed bytes.
        (["a", "b", "é"], {1: b"b", 2: b"a"}, "v = 'é'"),
        (pa.array([1, 2**31 + 5], pa.uint32()), {1: b"\1\0\0\0", 2: b"\5\0\0\x80"}, "v > 5"),
        ([math.nan, 0.5], {5: NAN, 6: NAN}, "v < 1"),
        ([math.nan, 1.0], {5: ONE, 6: ONE}, "v > 2"),
        ([math.nan, 1.0], {5: ONE, 6: ONE}, "v = 'NaN'"),
        ([None, 1], {}, "v IS NULL"),
    ],
)
def test_statistics_that_are_missing_or_unreliable_prune_nothing(
    plain_db, tmp_path, values, statistics, wanted
):
    pq.write_table(pa.table({"v": values}), path := tmp_path / "t.parquet")
    rewrite_statistics(
        path, lambda _: {number: (thrift.BINARY, value) for number, value in statistics.items()}
    )
    assert plain_db.sql(f"SELECT count(*) FROM ? WHERE {wanted}", [path]).fetchall() == [(1,)]


def test_types_that_only_some_writers_have(plain_db, tmp_path):
    noon, path = dt.time(12, 30, 1, 5000), tmp_path / "t.parquet"
    times = {
        unit: pa.array([noon, None], type(unit)) for type, unit in ((pa.time32, "ms"), (pa.time64, "ns"))
    }
    huge = pa.array([Decimal(10**45), None], pa.decimal256(50, 2))
    pq.write_table(pa.table({**times, "huge": huge}), path, write_time_adjusted_to_utc=True)
    assert plain_db.sql("FROM ? WHERE ns > TIME '12:00'", [path]).fetchall() == [(noon, noon, 1e45)]
    spans = "SELECT to_months(i) + to_days(3) + to_hours(nullif(i, 0)) AS span FROM range(9) t(i)"
    duckdb.sql(f"COPY ({spans}) TO '{path}'")
    assert_same_answer(plain_db, "FROM t", {"t": path}, ordered=True)


def test_globs_folders_and_lists(db, tmp_path):
    (tmp_path / "deeper").mkdir()
    for name, table in {
        "a.parquet": {"x": [1], "y": ["p"]},
        "deeper/b[1].parquet": {"Y": ["q"], "X": [2]},
    }.items():
        pq.write_table(pa.table(table), tmp_path / name)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "notes.txt").write_text("not data")
    both = [(1, "p"), (2, "q")]
    for source in (
        tmp_path,
        f"{tmp_path}/**/*.parquet",
        [tmp_path / "a.parquet", tmp_path / "deeper/b[1].parquet"],
    ):
        assert db.register("t", source).sql("FROM t").fetchall() == both
    assert db.sql(f"FROM '{tmp_path}/*.parquet'").fetchall() == both[:1]


def test_working_folder_is_no_glob(plain_db, tmp_path, monkeypatch):
    (tmp_path / "a [1]" / "é").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a [1]")
    pq.write_table(pa.table({"x": [1]}), "é/t.parquet")
    for source in ("é", "é/t.parquet", "é/*.parquet"):
        assert plain_db.register("t", source).sql("FROM t").fetchall() == [(1,)]


def test_file_replaced_by_one_of_the_same_size_and_modification_time(plain_db, tmp_path):
    path = tmp_path / "t.parquet"
    for value in (1, 2):
        time.sleep(0.02)  # File times move in ticks.
        pq.write_table(pa.table({"x": [value]}), path)
        os.utime(path, (5, 5))
        assert plain_db.sql(f"FROM '{path}' WHERE x = {value}").fetchall() == [(value,)]


def test_file_with_no_rows(db, tmp_path):
    pq.write_table(every_type(0, 0), tmp_path / "t.parquet")
    assert_same_answer(db, "FROM t a JOIN t b USING (counting_9)", {"t": tmp_path / "t.parquet"})
    assert db.sql("SELECT count(*), max(text_12) FROM t").fetchall() == [(0, None)]


def test_files_whose_columns_differ(plain_db, tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": ["1"]}), tmp_path / "b.parquet")
    with pytest.raises(pelton.DataError, match=r"a\.parquet.*b\.parquet.*union_by_name"):
        plain_db.sql(f"FROM '{tmp_path}/*.parquet'")


def test_each_run_reads_the_files_as_they_are_now(plain_db, tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    result = plain_db.sql(f"SELECT sum(x) FROM '{tmp_path}/*.parquet'")
    assert result.fetchall() == [(1,)]
    pq.write_table(pa.table({"x": [10, 20]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": [300]}), tmp_path / "b.parquet")
    os.utime(tmp_path / "b.parquet", (86_400, 86_400))
    assert result.fetchall() == [(330,)]
    assert result.stats.freshness == dt.datetime(1970, 1, 2, tzinfo=dt.UTC)


def test_file_replaced_during_a_query(plain_db, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": np.arange(4_000_000)}), path, row_group_size=100_000)
    reader = plain_db.sql(f"FROM '{path}'").to_arrow_reader()
    reader.read_next_batch()
    pq.write_table(pa.table({"x": [1]}), path)
    with pytest.raises(pelton.OperationalError, match="changed while"):
        reader.read_all()


def test_missing_file(plain_db, tmp_path):
    for path in (tmp_path / "absent.parquet", tmp_path / "*.parquet"):
        with pytest.raises(pelton.OperationalError, match="No Parquet file found"):
            plain_db.sql(f"FROM '{path}'")


@pytest.mark.parametrize(
    "content", [b"", b"PAR1", b"x,y\n1,2\n" * 9, b"PAR1" + bytes(50) + b"\xff\xff\xff\x7fPAR1"]
)
def test_file_that_is_not_parquet(plain_db, tmp_path, content):
    (tmp_path / "t.parquet").write_bytes(content)
    with pytest.raises(pelton.DataError, match=r"t\.parquet"):
        plain_db.sql(f"FROM '{tmp_path}/t.parquet'")


def test_error_names_the_file_the_column_and_the_value(db, tmp_path):
    pq.write_table(pa.table({"price": ["12", "n/a"]}), tmp_path / "prices.parquet")
    with pytest.raises(pelton.DataError, match=r"'n/a'.*\"price\".*prices\.parquet"):
        db.sql(f"SELECT price::INTEGER FROM '{tmp_path}/prices.parquet'").fetchall()


def damage_files(db, folder, rounds):
    """In this process, so that a crash fails the run."""
    rng, table, errors = random.Random(rounds), every_type(300, 0.2), 0
    originals = []
    for writing in (
        "default",
        "plain",
        "small pages, overflowing dictionary",
        "version 2",
        "version 2, zstd",
    ):
        pq.write_table(table, folder / "clean.parquet", **WRITINGS[writing])
        originals.append((folder / "clean.parquet").read_bytes())
    for round in range(rounds):
        content = bytearray(rng.choice(originals))
        footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        start, end = (footer, len(content)) if round % 3 == 0 else (0, footer)
        for _ in range(rng.choice([1, 3, 30])):
            content[rng.randrange(start, end)] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
        path = folder / f"{round}.parquet"
        path.write_bytes(content)
        try:
            db.sql(f"FROM '{path}' WHERE counting_9 > 0 ORDER BY text_12").to_arrow_table()
        except pelton.Error as error:
            assert not isinstance(error, pelton.InternalError | pelton.OperationalError), round
            errors += 1
        path.unlink()
    assert errors > rounds // 10


def test_damaged_files_raise_and_never_crash(plain_db, tmp_path):
    damage_files(plain_db, tmp_path, 400)


def test_no_byte_of_a_footer_can_crash_the_process(plain_db, tmp_path):
    pq.write_table(
        pa.table({"x": [1, None], "s": ["a", "b"], "b": [True, None]}), tmp_path / "clean", store_schema=False
    )
    clean, errors = (tmp_path / "clean").read_bytes(), 0
    for position in range(len(clean) - 8 - int.from_bytes(clean[-8:-4], "little"), len(clean) - 8):
        for change in (2, 16):
            path = tmp_path / f"{position}-{change}.parquet"
            path.write_bytes(clean[:position] + bytes([clean[position] ^ change]) + clean[position + 1 :])
            try:
                plain_db.sql(f"FROM '{path}' WHERE x > 0 AND s >= 'a' AND b").fetchall()
            except (pelton.DataError, pelton.ProgrammingError, pelton.NotSupportedError):
                errors += 1
    assert errors > 100


@pytest.mark.slow
def test_many_damaged_files(plain_db, tmp_path):
    damage_files(plain_db, tmp_path, 15_000)


def test_repeated_column_names_are_told_apart_as_duckdb_does(plain_db, tmp_path):
    names = ["a", "a_1", "a", "A"]
    pq.write_table(pa.table([[1]] * 4, names=names), tmp_path / "t.parquet")
    (tmp_path / "t.csv").write_text(f"{','.join(names)}\n1,2,3,4\n")
    for name in ("t.parquet", "t.csv"):
        assert_same_answer(plain_db, f"FROM '{tmp_path / name}'", names=True)


@pytest.mark.parametrize(
    "coding", [{}, {"use_dictionary": False}, {"dictionary_pagesize_limit": 500, "write_batch_size": 200}]
)
@pytest.mark.parametrize("null_share", [0, 0.3])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("compression", ["snappy", "none"])
def test_whole_chunks_read_as_the_general_decoder_reads_them(
    plain_db, tmp_path, monkeypatch, compression, version, null_share, coding
):
    path, taken = tmp_path / "t.parquet", []
    options = {"compression": compression, "data_page_version": version, "data_page_size": 900}
    pq.write_table(every_type(3000, null_share), path, row_group_size=1100, **options, **coding)

    def watched(*arguments, as_codes):
        taken.append(column := whole_chunk(*arguments, as_codes=as_codes))
        return column

    monkeypatch.setattr("pelton.io.parquet.group.whole_chunk", watched)
    quick = plain_db.sql("FROM ?", [path]).to_arrow_table()
    monkeypatch.setattr("pelton.io.parquet.group.whole_chunk", lambda *_, **__: None)
    assert quick.equals(plain_db.sql("FROM ?", [path]).to_arrow_table())
    assert sum(column is not None for column in taken) > len(taken) / 2
