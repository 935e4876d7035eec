"""Many files as one table: partitions, columns that drift, and Arrow files."""

import datetime as dt
import gzip
import lzma
import os
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer
from pyarrow import feather
from scripts import run_script

import pelton
from pelton.io.filesystem import opening


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table(columns)
    if path.suffix == ".csv":
        path.write_text(
            "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])
        )
    elif path.suffix == ".jsonl":
        table.to_pandas().to_json(path, orient="records", lines=True)
    else:
        (pq.write_table if path.suffix == ".parquet" else feather.write_feather)(table, path)


@pytest.fixture(params=["parquet", "csv", "jsonl"])
def partitioned(request, tmp_path):
    for day in (1, 2, 3):
        for at, shop in enumerate(("007", "a%2Fb", "__HIVE_DEFAULT_PARTITION__")):
            folder = tmp_path / f"shop={shop}" / f"day=2026-03-0{day}" / f"n={at - 1}"
            write(folder / f"part.{request.param}", {"x": [day, at], "s": ["a", "b"]})
    reader = {"jsonl": "json"}.get(request.param, request.param)
    return lambda options="": f"read_{reader}('{tmp_path}/*/*/*/*.{request.param}'{options})"


@pytest.mark.parametrize(
    "options",
    [
        "",
        ", filename = true",
        ", hive_partitioning = false",
        ", hive_types = {'n': 'DOUBLE'}",
        ", union_by_name = true",
    ],
)
def test_partitions_are_columns(db, partitioned, options):
    assert_same_answer(db, f"FROM {partitioned(options)}", ordered=True, names=True)


@pytest.mark.parametrize(
    ("where", "pruned"),
    [
        ("day = '2026-03-02'", 6),
        ("dayofweek(day) = 0 AND shop LIKE 'a/%'", 8),
        ("shop IS NULL", 6),
        ("n IN (5, 6)", 9),
        ("n = 1 OR x = 1", 0),
        ("filename LIKE '%007%'", 6),
    ],
)
def test_partitions_are_pruned(plain_db, partitioned, where, pruned):
    sql = f"SELECT x, n FROM {partitioned(', filename = true')} WHERE {where}"
    assert_same_answer(plain_db, sql)
    result = plain_db.sql(sql)
    result.fetchall()
    assert (result.stats.splits_total, result.stats.splits_pruned) == (9, pruned)


def test_pruned_parquet_partition_is_never_opened(db, tmp_path):
    for k in range(3):
        write(tmp_path / f"k={k}" / "a.parquet", {"x": [k]})
    (tmp_path / "k=2" / "a.parquet").write_text("damaged")
    assert db.sql("SELECT x FROM ? JOIN range(9) ON x = range WHERE k = 1", [tmp_path]).fetchall() == [(1,)]
    with pytest.raises(pelton.DataError, match="k=2"):
        db.sql("FROM ?", [tmp_path]).fetchall()


def test_partitions_whose_keys_differ(plain_db, tmp_path):
    write(tmp_path / "a=1" / "f.parquet", {"x": [1]})
    write(tmp_path / "a=2" / "b=3" / "f.parquet", {"x": [2]})
    with pytest.raises(pelton.DataError, match=r"partition keys.*union_by_name"):
        plain_db.sql("FROM read_parquet(?, hive_partitioning = true)", [tmp_path])
    rows = plain_db.sql("FROM read_parquet(?, union_by_name = true)", [tmp_path]).fetchall()
    assert rows == [(1, 1, None), (2, 2, 3)]


def test_union_by_name_widens(db, tmp_path):
    day, moment = dt.date(2026, 1, 2), dt.datetime(2026, 1, 2, 3)
    first = {"a": pa.array([1], pa.int16()), "b": [1], "c": [day], "d": [1], "e": [{"x": 1}], "f": [None]}
    write(tmp_path / "1.parquet", first)
    write(
        tmp_path / "2.parquet",
        {"new": [True], "e": [{"x": 2, "y": "z"}], "D": ["x"], "c": [moment], "b": [0.5]},
    )
    write(tmp_path / "3.parquet", {"a": [2**40], "f": ["text"]})
    source = f"read_parquet('{tmp_path}/*.parquet', union_by_name = true)"
    for where in ("true", "a > 0", "b < 1", "d = '1'", "new IS NULL"):
        assert_same_answer(db, f"FROM {source} WHERE {where}", ordered=True, names=True)


def test_csv_files_share_types_and_may_each_be_saved_otherwise(db, tmp_path):
    (tmp_path / "1.csv").write_text("code,n,day,later\n1.50,1,03/04/2026,\n")
    (tmp_path / "2.csv").write_bytes("Export\n\nn;CODE;later;day\n2,5;é;7;13/04/2026\n".encode("utf-16"))
    (tmp_path / "3.csv").write_text("")
    rows = [("1.50", 1.0, dt.date(2026, 4, 3), None), ("é", 2.5, dt.date(2026, 4, 13), 7)]
    assert db.sql("FROM ?", [tmp_path]).fetchall() == rows
    (tmp_path / "4.csv").write_text("n,extra\n3,x\n")
    with pytest.raises(pelton.DataError, match=r"1\.csv.*4\.csv.*union_by_name"):
        db.sql("FROM ?", [tmp_path])
    result = db.sql("SELECT n, extra FROM read_csv(?, union_by_name = true)", [tmp_path])
    assert result.fetchall() == [(1, None), (2.5, None), (3, "x")]


@pytest.mark.parametrize("pattern", ["", "/", "/*", "/**", "/**/*.csv"])
def test_markers_and_hidden_files_are_skipped(plain_db, tmp_path, pattern):
    write(tmp_path / "a.csv", {"x": [1]})
    for name in ("_SUCCESS", ".a.csv.crc", ".b.csv", "_temporary/0/c.csv", ".git/d.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x\n2\n")
    assert plain_db.sql("FROM ?", [f"{tmp_path}{pattern}"]).fetchall() == [(1,)]


def test_filename_is_the_path_as_it_was_given(plain_db, tmp_path, monkeypatch):
    write(tmp_path / "in" / "a.csv", {"filename": ["own"]})
    monkeypatch.chdir(tmp_path)
    assert plain_db.sql("FROM read_csv('in/*', filename = 'path')").fetchall() == [("own", "in/a.csv")]
    with pytest.raises(pelton.ProgrammingError, match="another name"):
        plain_db.sql("FROM read_csv('in/*', filename = true)")


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_small_files_share_batches(db, tmp_path, extension):
    for number in range(700):
        write(
            tmp_path / f"k={number:03}" / f"a.{extension}",
            {"x": [number, -1], "s": [f"long text number {number}", "b"]},
        )
    table = db.sql("FROM ?", [tmp_path]).to_arrow_table()
    assert table["x"].to_pylist()[::2] == list(range(700))
    assert table.slice(1398, 1).to_pylist() == [{"x": 699, "s": "long text number 699", "k": "699"}]
    assert table["x"].num_chunks < 70


@pytest.mark.parametrize("form", ["uncompressed", "zstd", "stream"])
def test_arrow_files(db, tmp_path, form):
    numbers = pa.array(range(600_000))
    table = pa.table(
        {
            "n": numbers,
            "s": numbers.cast(pa.string()),
            "d": pa.array(["a", "b"] * 300_000).dictionary_encode(),
        }
    )
    path = tmp_path / "t.arrow"
    if form == "stream":
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table, 50_000)
    else:
        feather.write_feather(table, path, compression=form)
    db.register("t", table)
    for query in ("SELECT d, n FROM {} WHERE s LIKE '%77'", "SELECT count(*) FROM {}"):
        assert db.sql(query.format(f"'{path}'")).fetchall() == db.sql(query.format("t")).fetchall()
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(pelton.DataError, match=r"t\.arrow.*damaged"):
        db.sql("FROM read_arrow(?)", [path]).fetchall()


def test_format_must_be_clear(plain_db, tmp_path):
    write(tmp_path / "a.csv", {"x": [1]})
    write(tmp_path / "b.parquet", {"x": [2]})
    with pytest.raises(pelton.DataError, match="differ in their format"):
        plain_db.sql("FROM ?", [tmp_path / "*"])
    assert [plain_db.sql(f"FROM read_{f}(?)", [tmp_path]).fetchall() for f in ("csv", "parquet")] == [
        [(1,)],
        [(2,)],
    ]
    with pytest.raises(pelton.NotSupportedError, match="read_csv"):
        plain_db.sql("FROM ?", [(tmp_path / "a.csv").rename(tmp_path / "a.dat")])


def test_partial_result_of_csv_knows_its_files(plain_db, tmp_path):
    write(tmp_path / "a.csv", {"x": [1]})
    write(tmp_path / "b.parquet", {"x": [2]})
    partial = plain_db.sql("SELECT sum(x) FROM read_csv(?)", [tmp_path]).partial()
    assert not partial.is_stale()
    write(tmp_path / "c.csv", {"x": [3]})
    assert partial.is_stale()


@pytest.mark.parametrize("pattern", ["", "/**", "/*/*"])
def test_hidden_partitions_and_hadoop_s_markers_are_skipped(plain_db, tmp_path, pattern):
    for folder in ("_k=1", "._k=1.tmp"):
        write(tmp_path / folder / "a.parquet", {"x": [1]})
    for marker in ("_k=1_$folder$", "_k=1/logs_$folder$", "_k=1/.a=b.parquet"):
        (tmp_path / marker).touch()
    assert plain_db.sql("FROM ?", [f"{tmp_path}{pattern}"]).fetchall() == [(1, 1)]


def lz4(content):
    return pa.compress(content, "lz4", asbytes=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("b.csv.lz4", lz4),
        ("B.CSV.GZIP", gzip.compress),
        ("part-1.gz", gzip.compress),
        ("b.txt", bytes),
        ("2026Q1", bytes),
        ("version_2", bytes),
        ("notes_1.txt", bytes),
        ("deep/er/b.tsv", bytes),
    ],
)
def test_every_data_file_is_read(plain_db, tmp_path, name, pack):
    write(tmp_path / "a.csv", {"n": [1]})
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(pack(b"n\n2\n"))
    for aside in ("README", "LICENSE.txt", "manifest.json", "load.py", "a.csv.bak", "a.csv~", "_SUCCESS"):
        (tmp_path / aside).write_text("n\n100\n")
    for source in ("?", "read_csv(?)"):
        assert plain_db.sql(f"SELECT sum(n) FROM {source}", [tmp_path]).fetchall() == [(3,)]


def test_parquet_that_is_named_as_pandas_does(plain_db, tmp_path):
    for name in ("a.parquet", "b.parquet.gzip"):
        pq.write_table(pa.table({"n": [1]}), tmp_path / name)
    assert plain_db.sql("SELECT sum(n) FROM ?", [tmp_path]).fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("b.csv.xz", lambda path: path.write_bytes(lzma.compress(b"n\n2\n"))),
        ("b.csv.snappy", lambda path: path.write_bytes(pa.compress(b"n\n2\n", "snappy", asbytes=True))),
        ("b.dat", lambda path: path.write_text("n\n2\n")),
        ("a.csv.1", lambda path: path.write_text("n\r\n2\r\n")),
        ("b.parquet", lambda path: write(path, {"n": [2]})),
        ("b.jsonl", lambda path: write(path, {"n": [2]})),
        pytest.param("b.csv", lambda path: path.symlink_to("nowhere"), marks=pytest.mark.posix("links")),
        pytest.param("b.csv", lambda path: os.mkfifo(path), marks=pytest.mark.posix("named pipes")),
    ],
)
@pytest.mark.parametrize("pattern", ["", "/*.csv"])
def test_data_file_that_cannot_be_read_is_named(plain_db, tmp_path, name, make, pattern):
    write(tmp_path / "a.csv", {"n": [1]})
    make(tmp_path / name)
    if pattern and name != "b.csv":
        assert plain_db.sql("FROM ?", [f"{tmp_path}{pattern}"]).fetchall() == [(1,)]
    else:
        with pytest.raises(pelton.Error, match=name):
            plain_db.sql("FROM ?", [f"{tmp_path}{pattern}"]).fetchall()


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("b.orc", ""), ("b.json", ""), ("b.zip", ""), ("_b.csv", ""), ("out.csv/part-0.csv", "/*.csv")],
)
def test_file_that_may_be_data_is_warned_of(plain_db, tmp_path, name, pattern):
    write(tmp_path / "a.csv", {"n": [1]})
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("other")
    with pytest.warns(pelton.DataWarning, match=name.partition("/")[0]):
        assert plain_db.sql("FROM ?", [f"{tmp_path}{pattern}"]).fetchall() == [(1,)]


@pytest.mark.parametrize("pattern", ["", "/**/*.csv", "/*/*.csv", "/*/a.csv"])
def test_folder_that_cannot_be_listed_is_an_error(plain_db, tmp_path, monkeypatch, pattern):
    def guarded(path, scan=os.scandir):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return scan(path)

    for folder in ("open", "closed"):
        write(tmp_path / folder / "a.csv", {"n": [1]})
    monkeypatch.setattr(os, "scandir", guarded)  # Permissions don't hold for root.
    with pytest.raises(pelton.OperationalError, match=r"closed.*denied"):
        plain_db.sql("FROM ?", [f"{tmp_path}{pattern}"])


@pytest.mark.parametrize("pattern", ["t[1]", "t[1]/**", "t[1]/**/**/*.csv"])
@pytest.mark.posix("links")
def test_linked_folders_are_read_but_no_loop_is(plain_db, tmp_path, pattern):
    write(tmp_path / "t[1]" / "a.csv", {"n": [1]})
    write(tmp_path / "elsewhere" / "b.csv", {"n": [2]})
    (tmp_path / "t[1]" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "t[1]")
    assert plain_db.sql("FROM ?", [tmp_path / pattern]).fetchall() == [(1,), (2,)]


def test_partial_result_waits_until_a_rewrite_would_show(plain_db, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(opening, "_CLOCK_TICK_NS", 10**12)
    monkeypatch.setattr(time, "sleep", waits.append)
    write(tmp_path / "a.csv", {"x": [1]})
    assert plain_db.sql("SELECT sum(x) FROM ?", [tmp_path]).partial().is_stale()
    assert len(waits) == 1


def test_nothing_needs_links_to_descriptors(tmp_path):
    script = """
        import os, sys, pyarrow, pelton

        def check(event, arguments):
            if event == "open" and str(arguments[0]).startswith(("/proc", "/dev")):
                raise FileNotFoundError(arguments[0])

        def checked(path, real=pyarrow.OSFile):
            check("open", [os.fsdecode(path)])
            return real(path)

        sys.addaudithook(check)
        pyarrow.OSFile = checked
        theirs, ours = os.pipe()
        os.write(ours, b"n\\n1\\n")
        os.close(ours)
        os.dup2(theirs, 0)
        db = pelton.connect(workers=1)
        db.sql("COPY (SELECT n, true AS b FROM read_csv('/dev/stdin')) TO 't.parquet'")
        db.sql("COPY 't.parquet' TO 't.csv.gz'; COPY 't.csv.gz' TO STDOUT")
    """
    (temporary := tmp_path / "temporary").mkdir()
    assert run_script(tmp_path, script, TMPDIR=str(temporary)) == "n,b\n1,true"
    assert os.listdir(temporary) == []
