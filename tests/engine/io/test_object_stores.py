"""URLs and file systems, against an S3 server that runs here."""

# ruff: noqa: F811

import datetime as dt
import functools
import pickle
import re
import subprocess
import sys
import threading

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import s3fs
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from pyarrow import fs
from s3_server import BUCKET_NUMBERS, Quiet, bucket, s3, s3_at, server, url  # noqa: F401  Fixtures.
from werkzeug.exceptions import Forbidden
from werkzeug.serving import make_server
from werkzeug.utils import send_file

import pelton
from pelton.io.commit import store as store_commit
from pelton.io.filesystem import opening
from pelton.io.filesystem.fsspec_handler import FsspecHandler
from pelton.io.filesystem.locations import locate


@pytest.fixture(scope="module", params=["threads", "processes"])
def db(request, server):
    """Its workers start after the server's environment is set."""
    with pelton.connect(workers=2, executor=request.param) as connection:
        yield connection


def s3fs_at(server):
    where = {"endpoint_url": f"http://{server.endpoint}", "client_kwargs": {"region_name": "us-east-1"}}
    return s3fs.S3FileSystem(key="key", secret="hush", skip_instance_cache=True, **where)


@pytest.fixture(params=["pyarrow", "s3fs"])
def client(request, server, s3):
    return s3 if request.param == "pyarrow" else s3fs_at(server)


def put(s3, path, content):
    with s3.open_output_stream(path, compression=None) as stream:
        stream.write(content.encode())


def objects(s3, folder):
    return sorted(i.path for i in s3.get_file_info(fs.FileSelector(folder, recursive=True)) if i.is_file)


def test_only_the_footer_and_wanted_columns_are_fetched(db, server, s3, bucket, url):
    db.sql("SELECT range AS n, md5(range::TEXT) AS s FROM range(400000)").write_parquet(url("t.parquet"))
    server.requests.clear()
    assert db.sql("SELECT count(*), max(n) FROM ? WHERE n > 390000", [url("t.parquet")]).fetchall() == [
        (9999, 399_999)
    ]
    fetched = sum(size for method, _, size in server.requests if method == "GET")
    assert 0 < fetched < s3.get_file_info(f"{bucket}/t.parquet").size / 20


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl"])
def test_text_files(db, url, name):
    db.sql("COPY (SELECT range AS n, 'a, b' AS s FROM range(400000)) TO ?", [url(name)])
    assert db.sql("SELECT sum(n), max(s) FROM ?", [url(name)]).fetchall() == [(79_999_800_000, "a, b")]


def test_folders_globs_and_pruning(db, server, s3, bucket, url):
    db.sql("SELECT [range] AS x, range % 3 || ' /' AS k FROM range(6)").write_parquet(
        url("out"), partition_by="k"
    )
    s3.open_output_stream(f"{bucket}/out/_SUCCESS").close()
    for pattern in ("out", "out/", "out/*/*.parquet", "ou?/**"):
        server.requests.clear()
        assert db.sql("SELECT x FROM ? WHERE k = '1 /'", [url(pattern)]).fetchall() == [([1],), ([4],)]
        assert not [path for _, path, _ in server.requests if "k=2" in path]
    (name,) = db.sql("SELECT min(filename) FROM read_parquet(?, filename = true)", [url("out")]).fetchone()
    assert name.startswith(f"s3://{bucket}/out/k=0") and "hush" not in name


def test_keys_are_in_no_message_or_saved_file(db, url, tmp_path):
    with pytest.raises(pelton.OperationalError, match="No Parquet file found") as caught:
        db.sql("FROM ?", [url("absent.parquet")])
    db.sql("SELECT 1 AS n").write_parquet(url("t.parquet"))
    result = db.sql("SELECT sum(n) FROM ?", [url("t.parquet")])
    result.partial().save(tmp_path / "state")
    assert "hush" not in str(caught.value) + result.explain() + (tmp_path / "state").read_text("latin-1")


def test_object_that_is_replaced_at_once_is_read_afresh(db, s3, bucket):
    for value in (1, 2):
        pq.write_table(pa.table({"n": [value]}), f"{bucket}/t.parquet", filesystem=s3)
        db.register("t", f"s3://{bucket}/t.parquet", filesystem=s3)
        assert db.sql("FROM t WHERE n = ?", [value]).fetchall() == [(value,)]


@pytest.fixture(params=["s3", "s3fs", "subtree", "fsspec"])
def place(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3"), f"{request.getfixturevalue('bucket')}/out"
    if request.param == "s3fs":
        return s3fs_at(request.getfixturevalue("server")), f"s3://{request.getfixturevalue('bucket')}/out"
    if request.param == "subtree":
        return fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), "out"
    return fsspec.filesystem("memory"), f"memory://{tmp_path.name}{next(BUCKET_NUMBERS)}/out"


def test_modes(plain_db, place):
    db, (filesystem, path) = plain_db, place

    def after(mode, version, keys):
        rows = db.sql("SELECT ? AS version, unnest(?) AS k", [version, keys])
        rows.write_parquet(path, partition_by=["k"], mode=mode, filesystem=filesystem)
        return db.sql("FROM read_parquet(?, filesystem = ?)", [path, filesystem]).fetchall()

    assert after("error", 1, [1, 2]) == [(1, 1), (1, 2)]
    assert after("append", 2, [2]) == [(1, 1), (1, 2), (2, 2)]
    assert after("overwrite_partitions", 3, [2]) == [(1, 1), (3, 2)]
    assert after("overwrite", 4, [3]) == [(4, 3)]
    assert after("overwrite_or_ignore", 5, [3]) == [(5, 3), (4, 3)]
    assert after("overwrite_or_ignore", 6, [3]) == [(6, 3), (4, 3)]
    with pytest.raises(pelton.OperationalError, match="already exists"):
        after("error", 5, [4])


def test_upload_that_is_refused_is_taken_back(db, server, url):
    db.sql("SELECT 'old' AS v, 1 AS k").write_csv(url("out"), partition_by="k")
    server.refuse("(PUT|POST) .*k=2")
    with pytest.raises(pelton.OperationalError, match="Could not write"):
        db.sql("SELECT 'new' AS v, range AS k FROM range(4)").write_csv(
            url("out"), partition_by="k", mode="overwrite"
        )
    assert db.sql("FROM ?", [url("out")]).fetchall() == [("old", 1)]


def test_other_urls(plain_db, tmp_path):
    plain_db.sql("SELECT 1 AS n").write_csv((tmp_path / "a b.csv").as_uri())
    assert plain_db.sql("FROM ?", [(tmp_path / "a b.csv").as_uri()]).fetchall() == [(1,)]
    with pytest.raises(pelton.NotSupportedError, match="nowhere://"):
        plain_db.sql("FROM 'nowhere://place/t.csv'")
    with pytest.raises(pelton.ProgrammingError, match="pyarrow's or fsspec's"):
        plain_db.register("t", "t.csv", filesystem="s3")


def test_markers_are_skipped_and_brackets_are_a_name(plain_db, s3, client, bucket):
    for name in ("d[1]/k=1/a.csv", "d[1]/.k=1.tmp/a.csv"):
        put(s3, f"{bucket}/{name}", "v\n1\n")
    put(s3, f"{bucket}/d[1]/k=1_$folder$", "")
    for pattern in ("d[1]", "d[1]/", "d[1]/**", "d[1]/*/*.csv"):
        rows = plain_db.sql("FROM read_csv(?, filesystem = ?)", [f"{bucket}/{pattern}", client])
        assert rows.fetchall() == [(1, 1)]
    put(s3, f"{bucket}/d1/k=1/a.csv", "v\n3\n")
    rows = plain_db.sql("SELECT 2 AS v, 1 AS k")
    rows.write_csv(f"{bucket}/d[1]", partition_by="k", mode="overwrite_partitions", filesystem=client)
    both = plain_db.sql("FROM read_csv(?, filesystem = ?)", [[f"{bucket}/d[1]", f"{bucket}/d1"], client])
    assert both.fetchall() == [(2, 1), (3, 1)]


def test_empty_object_that_marks_a_folder(plain_db, s3, bucket, url):
    for name, content in {"t": "", "t/k=1": "", "t/k=1/a.csv": "v\n1\n"}.items():
        put(s3, f"{bucket}/{name}", content)
    assert plain_db.sql("FROM read_csv(?)", [url("t")]).fetchall() == [(1, 1)]


@pytest.mark.parametrize("pattern", ["t", "t/*.csv", "t/**"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_s3fs_lists_afresh(plain_db, server, s3, bucket, pattern, wrapped):
    own, path = s3fs_at(server), f"{bucket}/{pattern}"
    put(s3, f"{bucket}/t/a.csv", "v\n1\n")
    own.ls(f"{bucket}/t")
    if wrapped:
        own, path = fs.SubTreeFileSystem(bucket, fs.PyFileSystem(fs.FSSpecHandler(own))), pattern
    result = plain_db.register("t", path, filesystem=own).sql("FROM t")
    assert result.fetchall() == [(1,)]
    put(s3, f"{bucket}/t/a.csv", "v\n10\n")
    put(s3, f"{bucket}/t/b.csv", "v\n2\n")
    assert result.fetchall() == [(10,), (2,)]


@pytest.mark.parametrize("way", ["url", "settled", "s3fs"])
def test_object_replaced_by_one_of_the_same_size_is_not_mixed(db, server, s3, bucket, url, monkeypatch, way):
    def store(value):
        table = pa.table({"n": [value] * 4})
        pq.write_table(table, f"{bucket}/t.parquet", filesystem=s3, row_group_size=1, compression="none")

    def replace_once(method, path, environ):
        # The footer and the first row group have been read by then.
        if method == "GET" and int(environ.get("HTTP_RANGE", "bytes=0-")[6:].split("-")[0]) == last_chunk:
            server.intercept = None
            store(2)

    store(1)
    last_chunk = pq.read_metadata(f"{bucket}/t.parquet", filesystem=s3).row_group(3).column(0)
    last_chunk = last_chunk.dictionary_page_offset
    if way == "settled":
        monkeypatch.setattr(opening, "_STORE_TICK_NS", -1)
        s3_backends[DEFAULT_ACCOUNT_ID]["aws"].get_object(bucket, "t.parquet").last_modified -= dt.timedelta(
            1
        )
    given = [f"{bucket}/t.parquet", s3fs_at(server)] if way == "s3fs" else [url("t.parquet"), None]
    result = db.sql("FROM read_parquet(?, filesystem = ?)", given)
    server.intercept = replace_once
    with pytest.raises(pelton.OperationalError, match="changed while"):
        result.fetchall()
    assert result.fetchall() == [(2,)] * 4


def test_partial_result_of_a_young_object_turns_stale(plain_db, server, s3, bucket, monkeypatch):
    credentials = {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "hush", "DEFAULT_REGION": "us-east-1"}
    for name, value in credentials.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    stored = functools.partial(s3_backends[DEFAULT_ACCOUNT_ID]["aws"].get_object, bucket, "t.csv")
    # A URL with options is private, so the endpoint is given behind its back.
    real = locate(f"s3://{bucket}/t.csv?region=us-east-1&scheme=http&endpoint_override={server.endpoint}")
    monkeypatch.setattr("pelton.io.filesystem.listing.locate", lambda *_: real)
    put(s3, f"{bucket}/t.csv", "v\n1\n")
    partial, moment = plain_db.sql("SELECT sum(v) FROM ?", [real.path]).partial(), stored().last_modified
    assert not partial.is_stale()
    put(s3, f"{bucket}/t.csv", "v\n2\n")
    stored().last_modified = moment
    assert partial.is_stale()


def test_workers_keep_the_retry_strategy(db, server, s3, bucket):
    pq.write_table(pa.table({"n": range(4)}), f"{bucket}/t.parquet", filesystem=s3, row_group_size=1)
    once = s3_at(server, retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1))
    result = db.sql("FROM read_parquet(?, filesystem = ?)", [f"{bucket}/t.parquet", once])
    failures = ["503 Slow Down"]
    server.intercept = lambda _, __, environ: (
        environ.get("HTTP_RANGE", "").startswith("bytes=4-") and failures and failures.pop()
    )
    with pytest.raises(pelton.OperationalError, match="Could not read"):
        result.fetchall()
    assert result.fetchall() == [(0,), (1,), (2,), (3,)]


def test_workers_get_credentials_that_were_renewed(db, server, s3, bucket, monkeypatch):
    pq.write_table(pa.table({"n": range(4)}), f"{bucket}/t.parquet", filesystem=s3, row_group_size=1)
    url = f"s3://{bucket}/t.parquet?region=us-east-1&scheme=http&endpoint_override={server.endpoint}"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    for key in ("first", "second"):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
        server.intercept = lambda _, __, environ, key=key: (
            f"={key}/" not in environ["HTTP_AUTHORIZATION"] and "403 Forbidden"
        )
        assert db.sql("SELECT sum(n) FROM ?", [url]).fetchall() == [(6,)]


@pytest.mark.parametrize(
    ("url", "inner"),
    [
        ("abfss://box@account.dfs.core.windows.net/in/t.csv", "box/in/t.csv"),
        ("abfs://account.blob.core.windows.net/box/in/t.csv", "box/in/t.csv"),
        ("abfs://box@account.blob.core.windows.net/a@b/t.csv", "box/a@b/t.csv"),
        ("abfs://account@box/in/t.csv", "box/in/t.csv"),
        ("abfs://account@127.0.0.1:9/box/t.csv", "box/t.csv"),
    ],
)
def test_azure_urls(url, inner):
    own = fs.AzureFileSystem("account", account_key="aHVzaA==")
    for path, store in (locate(f"{url}?credential_kind=anonymous"), locate(url, own)):
        copy = pickle.loads(pickle.dumps(store))
        assert (path, copy.inner(path)) == (url, inner)
        assert copy.filesystem.__reduce__()[1][0]["account_name"] == "account"


@pytest.mark.parametrize(
    ("url", "root", "shown", "inner"),
    [
        ("hdfs://node:8020/user/me@REALM/t.csv", "hdfs://node:8020/", None, "/user/me@REALM/t.csv"),
        ("hdfs://me@node:8020/a:b@c", "hdfs://me@node:8020/", "hdfs://node:8020/a:b@c", "/a:b@c"),
        ("hdfs:///user/me@REALM/t?.csv", "hdfs:///", None, "/user/me@REALM/t?.csv"),
        ("gs://anonymous@box/y?ar=1/a@b", "gs://anonymous@box/", "gs://box/y?ar=1/a@b", "box/y?ar=1/a@b"),
    ],
)
def test_other_stores_urls(monkeypatch, url, root, shown, inner):
    """pyarrow would connect, so it is only asked."""
    asked = []

    class FileSystem:
        def from_uri(uri):
            asked.append(uri)
            return fs.LocalFileSystem(), "/" if uri.startswith("hdfs") else "box"

    monkeypatch.setattr(fs, "FileSystem", FileSystem)
    path, store = locate(url)
    assert (asked, path, store.inner(path)) == ([root], shown or url, inner)


def test_secret_with_a_slash(plain_db, url):
    plain_db.sql("SELECT 1 AS n").write_csv(target := url("t.csv").replace("hush", "/hu/sh+"))
    assert plain_db.sql("FROM ?", [target]).fetchall() == [(1,)]


def test_web_server(plain_db, tmp_path):
    def app(environ, start_response):
        is_let_in = environ["QUERY_STRING"] == "token=hush"
        return (send_file(tmp_path / "t.csv", environ) if is_let_in else Forbidden())(environ, start_response)

    (tmp_path / "t.csv").write_text("n\n1\n")
    served = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    threading.Thread(target=served.serve_forever, daemon=True).start()
    shown = f"http://127.0.0.1:{served.port}/t.csv"
    given = [f"{shown}?token=hush", fsspec.filesystem("http")]
    rows = plain_db.sql("FROM read_csv(?, filesystem = ?, filename = true)", given).fetchall()
    served.shutdown()
    assert rows == [(1, shown)]


def rewrite(db, target, version, mode="overwrite", **options):
    rows = db.sql("SELECT ? AS v, range AS k FROM range(3)", [version])
    rows.write_csv(target, partition_by="k", mode=mode, **options)


def named_in(error):
    return sorted(re.findall(r'"s3://([^"]*)"', str(error).partition("remain")[2]))


@pytest.mark.parametrize("mode", ["overwrite", "overwrite_partitions"])
def test_old_objects_that_stay_are_named_and_not_read(plain_db, server, s3, bucket, url, mode):
    rewrite(plain_db, url("out"), "old")
    old = objects(s3, bucket)
    server.refuse("DELETE .*k=[12]")
    with pytest.raises(pelton.OperationalError, match="old objects remain") as caught:
        rewrite(plain_db, url("out"), "new", mode)
    assert named_in(caught.value) == [path for path in objects(s3, bucket) if path in old] == old[1:]
    for pattern, count in (("out", 3), ("out/*/*.csv", 3), ("out/k=1", 1), ("out/k=1/*", 1), ("", 3)):
        assert plain_db.sql("SELECT v FROM ?", [url(pattern)]).fetchall() == [("new",)] * count
    server.intercept = None
    rewrite(plain_db, url("out"), "last")
    assert len(objects(s3, bucket)) == 3


@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_new_objects_that_stay_are_named(plain_db, server, s3, bucket, url, mode):
    rewrite(plain_db, url("out"), "old")
    old = objects(s3, bucket)
    server.refuse("(PUT|POST) .*k=2", "DELETE .*k=1")
    with pytest.raises(pelton.OperationalError, match="new objects remain") as caught:
        rewrite(plain_db, url("out"), "new", mode)
    (left,) = [path for path in objects(s3, bucket) if path not in old and path.endswith(".csv")]
    assert named_in(caught.value) == [left]
    if mode == "overwrite":
        assert plain_db.sql("SELECT v FROM ?", [url("out")]).fetchall() == [("old",)] * 3


def test_reader_gets_the_old_rows_or_the_new_at_every_step(plain_db, tmp_path, monkeypatch):
    def watched(step):
        def call(*arguments):
            with looking:
                step(*arguments)
                seen.append(reader.sql("SELECT list(v) FROM t").fetchone()[0])

        return call

    memory, seen, looking = fsspec.filesystem("memory"), [], threading.Lock()
    rewrite(plain_db, target := f"/{tmp_path.name}/out", "old", filesystem=memory)
    with pelton.connect(workers=1) as reader:
        reader.register("t", target, filesystem=memory)
        for name in ("move", "delete_file"):
            monkeypatch.setattr(FsspecHandler, name, watched(getattr(FsspecHandler, name)))
        rewrite(plain_db, target, "new", filesystem=memory)
    assert seen == [["old"] * 3] * 4 + [["new"] * 3] * 6


@pytest.mark.parametrize("mode", ["error", "overwrite", "overwrite_partitions"])
def test_of_two_writers_at_once_one_raises(plain_db, s3, bucket, url, monkeypatch, mode):
    check = store_commit.StoreDestination._record

    def intruded(*arguments):
        monkeypatch.undo()
        with pelton.connect(workers=1) as other:
            rewrite(other, url("out"), "theirs", mode)
        check(*arguments)

    monkeypatch.setattr(store_commit.StoreDestination, "_record", intruded)
    with pytest.raises(pelton.OperationalError, match=r"already exists|another write"):
        rewrite(plain_db, url("out"), "ours", mode)
    assert plain_db.sql("SELECT v FROM ?", [url("out")]).fetchall() == [("theirs",)] * 3
    assert len(objects(s3, bucket)) == 3


def test_file_that_a_folder_replaces_outlasts_a_failure(plain_db, server, s3, client, bucket):
    put(s3, f"{bucket}/out", "old")
    server.refuse("(PUT|POST) .*k=2")
    with pytest.raises(pelton.OperationalError, match="Could not write"):
        rewrite(plain_db, f"{bucket}/out", "new", filesystem=client)
    assert objects(s3, bucket) == [f"{bucket}/out"]
    server.intercept = None
    rewrite(plain_db, f"{bucket}/out", "new", filesystem=client)
    assert [path.split("/")[2] for path in objects(s3, bucket)] == ["k=0", "k=1", "k=2"]


def test_paths_that_fsspec_would_spell_otherwise(plain_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for protocol, target, pattern in [("file", "out/", "out"), ("memory", "own.csv", "memory://ow*.csv")]:
        filesystem = fsspec.filesystem(protocol)
        plain_db.sql("SELECT 1 AS n").write_csv(target, mode="overwrite", filesystem=filesystem)
        assert plain_db.sql("FROM read_csv(?, filesystem = ?)", [pattern, filesystem]).fetchall() == [(1,)]


def test_interrupted_upload_is_taken_back(plain_db, tmp_path, monkeypatch):
    def interrupted(handler, source, target, move=FsspecHandler.move):
        move(handler, source, target)
        if "k=1" in target:
            raise KeyboardInterrupt

    memory = fsspec.filesystem("memory")
    rewrite(plain_db, target := f"/{tmp_path.name}/out", "old", filesystem=memory)
    before = memory.find(target)
    monkeypatch.setattr(FsspecHandler, "move", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rewrite(plain_db, target, "new", filesystem=memory)
    assert memory.find(target) == before


def test_of_two_writers_of_one_new_file_one_raises(plain_db, s3, bucket, url, monkeypatch):
    upload = store_commit.StoreDestination._upload

    def intruded(*arguments):
        monkeypatch.undo()
        with pelton.connect(workers=1) as other:
            other.sql("SELECT 'beside' AS v").write_parquet(url("day/other.parquet"))
            with pytest.raises(pelton.OperationalError, match="another write is making it"):
                other.sql("SELECT 'theirs' AS v").write_parquet(url("day/one.parquet"))
        upload(*arguments)

    monkeypatch.setattr(store_commit.StoreDestination, "_upload", intruded)
    plain_db.sql("SELECT 'ours' AS v").write_parquet(url("day/one.parquet"))
    assert plain_db.sql("FROM ?", [url("day")]).fetchall() == [("ours",), ("beside",)]
    assert len(objects(s3, bucket)) == 2


def test_claim_of_a_dead_writer_is_cleared(plain_db, s3, bucket, url):
    script = f"from pelton.io.commit.claims import new_claim; print(new_claim('{bucket}/one.csv'), end='')"
    put(s3, subprocess.check_output([sys.executable, "-c", script], text=True), "")
    plain_db.sql("SELECT 1 AS v").write_csv(url("one.csv"))
    assert objects(s3, bucket) == [f"{bucket}/one.csv"]
