"""Writes to a folder that holds data: which files are replaced, and what the keys read back as."""

import datetime as dt
import os
from decimal import Decimal

import duckdb
import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pelton

TEN = dt.datetime(2026, 1, 1, 10)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"v": ["old"]}), folder / name)


@pytest.fixture(params=["local", "store"])
def write(request, plain_db, tmp_path):
    """Writes to `tmp_path`, by renames or as if to a store."""
    store = fsspec.filesystem("dir", path=tmp_path.parent.as_posix(), target_protocol="file")
    path, store = (tmp_path.name, store) if request.param == "store" else (tmp_path, None)

    def write(select, mode="overwrite_partitions"):
        rows = plain_db.sql(f"SELECT 'new' AS v, {select}")
        rows.write_parquet(path, partition_by=rows.columns[1:], mode=mode, filesystem=store)

    return write


def versions(db, folder):
    return sorted(v for (v,) in db.sql("SELECT v FROM ?", [folder]).fetchall())


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb"])
@pytest.mark.parametrize(
    "values",
    [
        [TEN, TEN.replace(microsecond=1)],
        pa.array([TEN, TEN.replace(hour=11)], pa.timestamp("ms", "Europe/Oslo")),
        [dt.time(1, 2), dt.time(1, 2, 3)],
        [1.0, 1.5],
        [1e20, float("nan")],
        [Decimal("1.50"), Decimal("1.51")],
        [True, False],
        ["a b+c:é", "a b c:é"],
        [None, 0],
    ],
    ids=lambda values: str(values[0]),
)
def test_partition_is_replaced_whoever_wrote_it(plain_db, tmp_path, writer, values):
    table = pa.table({"v": ["old", "kept"], "k": values})
    if writer == "pyarrow":
        pq.write_to_dataset(table, tmp_path, partition_cols=["k"])
    elif writer == "polars":
        pl.from_arrow(table).write_parquet(tmp_path, partition_by="k")
    else:
        duckdb.sql(f"COPY (FROM \"table\") TO '{tmp_path}' (FORMAT parquet, PARTITION_BY k)")
    folders = sorted(os.listdir(tmp_path))
    for zone in ("Asia/Kolkata", "America/New_York"):
        plain_db.sql(f"SET TimeZone = '{zone}'")
        rows = plain_db.sql("SELECT 'new' AS v, k FROM \"table\" WHERE v = 'old'")
        rows.write_parquet(
            tmp_path,
            partition_by="k",
            mode="overwrite_partitions",
        )
        assert (versions(plain_db, tmp_path), sorted(os.listdir(tmp_path))) == (["kept", "new"], folders)


@pytest.mark.parametrize(
    ("key", "same", "different"),
    [
        ("1", ["01", "1", "1.0"], ["1.4", "10", "one", "true"]),
        ("0.8", ["0.80"], ["0.75"]),
        ("'1'", ["%31"], ["01", "1.0"]),
        pytest.param("'a'", ["a"], ["A"], marks=pytest.mark.linux("names that differ in case")),
        ("DATE '2026-01-05'", ["2026-1-5", "2026-01-05 00:00:00"], ["2026-01-05 10:00:00", "2026-13-05"]),
        ("true", ["True"], ["False"]),
        ("NULL::INT", ["NULL", "__HIVE_DEFAULT_PARTITION__"], ["0", ""]),
    ],
)
def test_only_equal_values_are_replaced(plain_db, tmp_path, write, key, same, different):
    lay_out(tmp_path, *(f"y=02/k={value}/a.parquet" for value in same + different))
    write(f"2 AS y, {key} AS k")
    assert versions(plain_db, tmp_path) == ["new"] + ["old"] * len(different)
    assert all((tmp_path / f"y=02/k={value}/a.parquet").exists() for value in different)
    assert os.listdir(tmp_path) == ["y=02"]


def test_two_spellings_in_one_write_both_stay(plain_db, tmp_path, write):
    lay_out(tmp_path, "k=0/a.parquet")
    write("unnest([0, '-0']::DOUBLE[]) AS k")
    assert versions(plain_db, tmp_path) == ["new", "new"]


@pytest.mark.parametrize("mode", ["append", "overwrite_partitions", "overwrite_or_ignore"])
@pytest.mark.parametrize("keys", ["1 AS y", "1 AS m, 1 AS y", "1 AS y, 1 AS d", "1 AS y, 1 AS m, 1 AS d"])
def test_every_level_of_keys_must_agree(tmp_path, write, mode, keys):
    lay_out(tmp_path, "y=1/m=1/a.parquet", "y=1/m=2/a.parquet")
    before = contents(tmp_path)
    with pytest.raises(pelton.OperationalError, match="partitioned otherwise, by y/m"):
        write(keys, mode)
    assert contents(tmp_path) == before


def test_times_with_and_without_a_zone_are_not_matched(tmp_path, write):
    lay_out(tmp_path, "k=2026-01-01 10%3A00%3A00/a.parquet")
    with pytest.raises(pelton.OperationalError, match="no time zone"):
        write("TIMESTAMPTZ '2026-01-01 10:00:00+00' AS k")


@pytest.mark.parametrize(
    ("first", "later", "type"),
    [
        ("0.5", "0.75", "DECIMAL(38,2)"),
        ("1", "2.5", "DECIMAL(38,1)"),
        ("1", "99999999999999999999", "HUGEINT"),
        ("0.5::FLOAT", "0.5000000001::DOUBLE", "DECIMAL(38,10)"),
        ("0.5", "1e300", "DOUBLE"),
        ("DATE '2026-01-01'", "TIMESTAMP '2026-01-01 10:00'", "TIMESTAMP"),
        ("TIMESTAMP_S '2026-01-01'", "TIMESTAMP_NS '2026-01-02 00:00:00.000000001'", "TIMESTAMP_NS"),
        ("TIME '10:00'", "TIME_NS '11:00:00.000000001'", "TIME_NS"),
        ("0", "'007'", "VARCHAR"),
        ("1", "'NULL'", "VARCHAR"),
        ("false", "'y'", "VARCHAR"),
    ],
)
def test_first_file_s_note_changes_no_later_key(plain_db, tmp_path, first, later, type):
    for number, key in enumerate((first, later)):
        plain_db.sql(f"SELECT {number} AS v, {key} AS k").write_parquet(
            tmp_path, partition_by="k", mode="append"
        )
    got = plain_db.sql("SELECT typeof(k), k FROM ? ORDER BY v", [tmp_path]).to_arrow_table()
    want = f"SELECT typeof(k), k FROM (SELECT unnest([({first})::TEXT, ({later})::TEXT])::{type} AS k)"
    assert got.equals(plain_db.sql(want).to_arrow_table())


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
@pytest.mark.parametrize(
    "keys",
    [
        ["007", "7"],
        ["NULL", "1", None],
        ["null", "2026-01-01"],
        ["2026-1-5"],
        ["2026-01-01", "2026-01-01 10:00:00"],
        ["2026-01-01T10:00"],
        ["-0", "+1", "1e3"],
        ["99999999999999999999", "1"],
    ],
    ids=str,
)
def test_text_keys_keep_their_text(plain_db, tmp_path, format, keys):
    select = "SELECT i, ?[i] AS k FROM range(1, ?) t(i)"
    plain_db.sql(f"COPY ({select}) TO ? (FORMAT {format}, PARTITION_BY k)", [keys, len(keys) + 1, tmp_path])
    assert plain_db.sql("FROM ? ORDER BY i", [tmp_path]).fetchall() == list(enumerate(keys, 1))


@pytest.mark.parametrize("moment", ["2026-10-25 00:30:00+00", "1880-01-01 00:00:00+00"])
def test_zoned_key_is_the_same_instant_under_any_zone(plain_db, tmp_path, moment):
    for zone in ("Europe/Berlin", "Asia/Kolkata", "UTC"):
        plain_db.sql(f"SET TimeZone = '{zone}'")
        rows = plain_db.sql(f"SELECT 1 AS v, TIMESTAMPTZ '{moment}' AS k")
        rows.write_parquet(tmp_path, partition_by="k", mode="overwrite_partitions")
        assert plain_db.sql("FROM ?", [tmp_path]).to_arrow_table().equals(rows.to_arrow_table())


@pytest.mark.parametrize("options", ["FORMAT parquet", "FORMAT csv, COMPRESSION gzip", "FORMAT json"])
def test_overwrite_or_ignore_leaves_the_files_that_duckdb_does(plain_db, tmp_path, options):
    for name, engine in (("ours", plain_db), ("theirs", duckdb)):
        lay_out(tmp_path / name, "k=1/history.parquet")
        (tmp_path / name / "thesis.docx").write_text("years of work")
        for rows in ("SELECT 1 AS v, range AS k FROM range(3)", "SELECT 2 AS v, 1 AS k"):
            engine.sql(
                f"COPY ({rows}) TO '{tmp_path / name}' ({options}, PARTITION_BY k, OVERWRITE_OR_IGNORE)"
            )
    assert contents(tmp_path / "ours").keys() == contents(tmp_path / "theirs").keys()
    assert plain_db.sql("FROM ?", [tmp_path / "ours/*/data_*"]).fetchall() == [(1, 0), (2, 1), (1, 2)]


def test_overwrite_or_ignore_without_partitions(plain_db, tmp_path):
    lay_out(tmp_path, "t/a.parquet", "one.parquet")
    for target in ("t/", "t/", "one.parquet"):
        plain_db.sql(
            f"COPY (SELECT 'new' AS v) TO '{tmp_path}/{target}' (FORMAT parquet, OVERWRITE_OR_IGNORE)"
        )
    assert versions(plain_db, tmp_path) == ["new", "new", "old"]


@pytest.mark.parametrize("mode", ["overwrite", "overwrite_partitions"])
@pytest.mark.parametrize("name", ["notes/thesis.docx", "notes.txt", "id_rsa", ".git/HEAD", "_draft.md"])
def test_overwrite_spares_what_is_not_data(tmp_path, write, mode, name):
    lay_out(tmp_path, "k=1/a.parquet", f"k=1/{name}")
    before = contents(tmp_path)
    with pytest.raises(pelton.OperationalError, match=name):
        write("1 AS k", mode)
    assert contents(tmp_path) == before


def test_overwrite_takes_data_and_its_markers(plain_db, tmp_path, write):
    markers = ("_SUCCESS", "_metadata", "j=1/.a.parquet.crc", "j=1_$folder$", "_temporary/0/x", ".DS_Store")
    lay_out(tmp_path, "j=1/a.snappy.parquet", "j=1/000000_0", "b.csv.gz", "part-0.json", *markers)
    write("1 AS k", "overwrite")
    assert [name.partition("/")[0] for name in contents(tmp_path)] == ["k=1"]


def test_document_that_appears_during_an_overwrite_is_spared(plain_db, tmp_path):
    @plain_db.function(remote=True)
    def intrude(n: int) -> int:
        return (tmp_path / "thesis.docx").write_text("years of work")

    with pytest.raises(pelton.OperationalError, match=r"thesis\.docx"):
        plain_db.sql("SELECT intrude(range) FROM range(1)").write_csv(f"{tmp_path}/", mode="overwrite")
    assert os.listdir(tmp_path) == ["thesis.docx"]
