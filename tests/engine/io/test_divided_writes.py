"""FILENAME_PATTERN, PER_THREAD_OUTPUT and FILE_SIZE_BYTES."""

import re
import uuid

import duckdb
import pytest

import pelton

ROWS = "SELECT range AS n, range % 2 AS k, md5(range::VARCHAR) AS s FROM range(20000)"


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "options",
    [
        "FORMAT csv, PER_THREAD_OUTPUT",
        "FORMAT parquet, PER_THREAD_OUTPUT, FILENAME_PATTERN 'a {i}{i}{j}'",
        "FORMAT json, FILE_SIZE_BYTES '1GB'",
        "FORMAT csv, PARTITION_BY k, FILENAME_PATTERN 'orders_'",
        "FORMAT csv, PARTITION_BY k, FILE_SIZE_BYTES '1 GiB', FILENAME_PATTERN '{i}_x', OVERWRITE",
        "FORMAT csv, FILENAME_PATTERN 'unused', PER_THREAD_OUTPUT false",
    ],
)
def test_files_are_named_as_in_duckdb(plain_db, tmp_path, options):
    with duckdb.connect(config={"threads": 1}) as rival:
        for engine, name in ((plain_db, "ours"), (rival, "theirs")):
            (tmp_path / name).mkdir()
            engine.sql(f"COPY ({ROWS}) TO '{tmp_path}/{name}/out' ({options})")
    assert files_in(tmp_path / "ours") == files_in(tmp_path / "theirs")


@pytest.mark.parametrize("options", ["csv", "csv, COMPRESSION gzip", "json", "parquet, ROW_GROUP_SIZE 1000"])
def test_a_file_ends_once_it_has_its_size(db, tmp_path, options):
    db.sql(f"COPY ({ROWS}) TO '{tmp_path}/out' (FORMAT {options}, FILE_SIZE_BYTES '100kb')")
    paths = sorted((tmp_path / "out").iterdir(), key=lambda path: int(re.findall(r"\d+", path.name)[0]))
    assert len(paths) > 2
    assert all(100_000 <= path.stat().st_size < 250_000 for path in paths[:-1])
    with duckdb.connect() as rival:
        assert [row for path in paths for row in rival.sql(f"FROM '{path}'").fetchall()] == rival.sql(
            ROWS
        ).fetchall()


def test_each_partition_has_a_series_of_files(db, tmp_path):
    db.sql(ROWS).write_parquet(tmp_path / "out", partition_by=["k"], file_size_bytes=1, row_group_size=4000)
    assert files_in(tmp_path / "out") == [f"k={k}/data_{i}.parquet" for k in range(2) for i in range(3)]
    assert db.sql(f"SELECT n, k, s FROM '{tmp_path}/out/' ORDER BY n").fetchall() == db.sql(ROWS).fetchall()


def test_no_rows_give_one_file(plain_db, tmp_path):
    plain_db.sql(f"COPY ({ROWS} LIMIT 0) TO '{tmp_path}/out' (FILE_SIZE_BYTES 1)")
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").iterdir()] == [
        ("data_0.csv", "n,k,s\n")
    ]


@pytest.mark.parametrize(("label", "version"), [("uuid", 4), ("uuidv4", 4), ("uuidv7", 7)])
def test_appends_get_new_names(plain_db, tmp_path, label, version):
    for _ in range(2):
        plain_db.sql(
            f"COPY ({ROWS}) TO '{tmp_path}' (FILENAME_PATTERN '{{{label}}}', FILE_SIZE_BYTES '500kb', APPEND)"
        )
    assert [uuid.UUID(path.stem).version for path in tmp_path.iterdir()] == [version] * 4
    assert plain_db.sql(f"SELECT count(*) FROM '{tmp_path}/'").fetchall() == [(40000,)]


def test_a_folder_is_replaced_whole_or_not_at_all(plain_db, tmp_path):
    def copy(query, mode):
        plain_db.sql(f"COPY ({query}) TO '{tmp_path}/out' (FILE_SIZE_BYTES 1{mode})")

    copy(ROWS, "")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.csv")}
    with pytest.raises(pelton.OperationalError, match="already exists"):
        copy(ROWS, "")
    with pytest.raises(pelton.DataError, match="late"):
        copy("SELECT if(range < 400000, range, error('late')) FROM range(400001)", ", OVERWRITE")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.csv")} == before
    copy("SELECT 1", ", OVERWRITE")
    assert files_in(tmp_path) == ["out/data_0.csv"]


@pytest.mark.parametrize("pattern", ["../x", "/x", "a/{i}", "..", "a\\b", "a\0", ".x", "_x", "", 5])
def test_a_pattern_names_a_visible_file_within_the_folder(plain_db, tmp_path, pattern):
    with pytest.raises(pelton.ProgrammingError, match="filename_pattern"):
        plain_db.sql(ROWS).write_csv(tmp_path / "out", per_thread_output=True, filename_pattern=pattern)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("PARTITION_BY k, FILENAME_PATTERN 'a{i}', APPEND", "needs {uuid}"),
        ("PARTITION_BY k, PER_THREAD_OUTPUT", "together with partition_by"),
        ("FILE_SIZE_BYTES 'large'", "must be bytes"),
    ],
)
def test_options_that_cannot_be_met_are_refused(plain_db, tmp_path, options, message):
    with pytest.raises(pelton.Error, match=re.escape(message)):
        plain_db.sql(f"COPY ({ROWS}) TO '{tmp_path}/out' ({options})")


def test_a_store_never_replaces_an_object_in_place_unasked(plain_db):
    import fsspec

    options = {"filesystem": fsspec.filesystem("memory"), "file_size_bytes": "500kb"}
    folder, rows = f"/{uuid.uuid4()}", plain_db.sql(ROWS)
    rows.write_csv(folder, filename_pattern="a", **options)
    with pytest.raises(pelton.NotSupportedError, match=r"needs \{uuid\}"):
        rows.write_csv(folder, filename_pattern="a", mode="overwrite", **options)
    for _ in range(2):
        rows.write_csv(folder, mode="overwrite", **options)
    listed = plain_db.sql(
        "SELECT content FROM read_text(?, filesystem = ?)", params=[f"{folder}/*", options["filesystem"]]
    )
    assert [content.count("\n") - 1 for (content,) in listed.fetchall()] == [14336, 5664]
    options["filesystem"].rm(folder, recursive=True)
