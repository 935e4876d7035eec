"""A Delta Lake, Iceberg or Hudi table's files are never taken for plain ones, however they are reached."""

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs
from s3_server import bucket, s3, server, url  # noqa: F401  Fixtures.

import pelton

SIGNS = {"Iceberg": "metadata/00001-a1b2.metadata.json", "Hudi": ".hoodie/hoodie.properties"}


@pytest.fixture(params=["Delta", *SIGNS])
def lake(request, tmp_path):
    """The format's name, and where the table's partitions are within `lake/t`."""
    table, rows = tmp_path / "lake" / "t", pa.table({"v": [1], "k": [1]})
    if request.param == "Delta":
        for mode in ("error", "overwrite"):
            deltalake.write_deltalake(table, rows, partition_by=["k"], mode=mode)
        return "Delta", "t"
    data = "t/data" if request.param == "Iceberg" else "t"
    pq.write_to_dataset(rows, table.parent / data, partition_cols=["k"])
    (table / SIGNS[request.param]).parent.mkdir()
    (table / SIGNS[request.param]).write_text("{}")
    return request.param, data


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path, lake):
    if request.param == "local":
        return lambda path: f"{tmp_path}/lake/{path}"
    store, name, at = map(request.getfixturevalue, ("s3", "bucket", "url"))
    fs.copy_files(str(tmp_path / "lake"), f"{name}/lake", destination_filesystem=store)
    return lambda path: at(f"lake/{path}")


def test_reading_is_refused(plain_db, lake, place):
    name, data = lake
    below = (f"{data}/k=1", f"{data}/k=1/*.parquet", f"{data}/*/*.parquet")
    for path in ("t", "t/", "", "**/*.parquet", "t/**", "*/**/k=1/*", data, *below):
        is_whole = name == "Delta" and path in ("t", "t/")
        for source in ("?", "read_parquet(?)")[is_whole:]:
            with pytest.raises(pelton.NotSupportedError, match=f"lake/t.*{name}"):
                plain_db.sql(f"FROM {source}", [place(path)])


def test_writing_is_refused(plain_db, lake, place):
    name, data = lake
    rows = plain_db.sql("SELECT 5 AS v, 1 AS k")
    for mode in ("error", "overwrite", "append", "overwrite_partitions", "overwrite_or_ignore"):
        for path in ("t", f"{data}/k=1", "t/new/deep", *[""] * (mode != "error")):
            with pytest.raises(pelton.NotSupportedError, match=name):
                rows.write_parquet(place(path), partition_by="k", mode=mode)
    with pytest.raises(pelton.NotSupportedError, match=name):
        rows.write_parquet(place(f"{data}/k=1/new.parquet"))


@pytest.mark.posix("links")
def test_links_and_the_working_folder_lead_there_too(plain_db, lake, tmp_path, monkeypatch):
    name, data = lake
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "one").symlink_to(tmp_path / "lake" / data / "k=1")
    monkeypatch.chdir(tmp_path / "links" / "one")
    for path in ("*.parquet", "./", tmp_path / "links", tmp_path / "links" / "one"):
        with pytest.raises(pelton.NotSupportedError, match=name):
            plain_db.sql("FROM ?", [path])
    with pytest.raises(pelton.NotSupportedError, match=name):
        plain_db.sql("COPY (SELECT 1) TO 'new.parquet'")


def test_named_files_the_log_and_neighbours_can_be_read(plain_db, tmp_path):
    for value, mode in ((1, "error"), (2, "overwrite")):
        deltalake.write_deltalake(tmp_path / "t", pa.table({"v": [value]}), mode=mode)
    live = deltalake.DeltaTable(tmp_path / "t").file_uris()
    assert plain_db.sql("FROM read_parquet(?)", [live]).fetchall() == [(2,)]
    log = plain_db.sql("SELECT count(remove) FROM ?", [tmp_path / "t" / "_delta_log" / "*.json"])
    assert log.fetchall() == [(1,)]
    for folder in ("metadata", "data"):
        plain_db.sql("SELECT 3 AS v").write_csv(f"{tmp_path}/{folder}/")
    assert plain_db.sql("FROM ?", [tmp_path / "**" / "*.csv"]).fetchall() == [(3,), (3,)]
