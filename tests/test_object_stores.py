"""URLs and file systems, against an S3 server that runs here."""

import itertools
import threading

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import create_backend_app
from pyarrow import fs
from werkzeug.serving import WSGIRequestHandler, make_server

import pelton

_buckets = itertools.count()


class Server:
    """Keeps each request's method, path and the bytes that answered it."""

    def __init__(self):
        self.requests, self.refused, self._app = [], "", create_backend_app("s3")

    def __call__(self, environ, start_response):
        def start(status, headers):
            self.requests.append(
                (environ["REQUEST_METHOD"], environ["PATH_INFO"], int(dict(headers).get("Content-Length", 0)))
            )
            return start_response(status, headers)

        if (
            self.refused
            and self.refused in environ["PATH_INFO"]
            and environ["REQUEST_METHOD"] in ("PUT", "POST")
        ):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start("403 Forbidden", [("Content-Length", "0")])
            return []
        return self._app(environ, start)


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    app = Server()
    http = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    app.endpoint = f"127.0.0.1:{http.port}"
    threading.Thread(target=http.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield app
    http.shutdown()


@pytest.fixture(scope="module", params=["threads", "processes"])
def db(request, server):
    """Its workers start after the server's environment is set."""
    with pelton.connect(workers=2, executor=request.param) as connection:
        yield connection


@pytest.fixture
def s3(server):
    server.refused = ""
    keys = {"access_key": "key", "secret_key": "hush", "region": "us-east-1"}
    return fs.S3FileSystem(
        endpoint_override=server.endpoint, scheme="http", allow_bucket_creation=True, **keys
    )


@pytest.fixture
def bucket(s3):
    s3.create_dir(name := f"bucket{next(_buckets)}")
    return name


@pytest.fixture
def url(server, bucket):
    return lambda path: (
        f"s3://key:hush@{bucket}/{path}?region=us-east-1&scheme=http&endpoint_override={server.endpoint}"
    )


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


@pytest.fixture(params=["s3", "subtree", "fsspec"])
def place(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3"), f"{request.getfixturevalue('bucket')}/out"
    if request.param == "subtree":
        return fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), "out"
    return fsspec.filesystem("memory"), f"memory://{tmp_path.name}{next(_buckets)}/out"


def test_modes(db, place):
    filesystem, path = place

    def after(mode, version, keys):
        rows = db.sql("SELECT ? AS version, unnest(?) AS k", [version, keys])
        rows.write_parquet(path, partition_by=["k"], mode=mode, filesystem=filesystem)
        return db.sql("FROM read_parquet(?, filesystem = ?)", [path, filesystem]).fetchall()

    assert after("error", 1, [1, 2]) == [(1, 1), (1, 2)]
    assert after("append", 2, [2]) == [(1, 1), (1, 2), (2, 2)]
    assert after("overwrite_partitions", 3, [2]) == [(1, 1), (3, 2)]
    assert after("overwrite", 4, [3]) == [(4, 3)]
    with pytest.raises(pelton.OperationalError, match="already exists"):
        after("error", 5, [4])


def test_upload_that_is_refused_is_taken_back(db, server, url):
    db.sql("SELECT 'old' AS v, 1 AS k").write_csv(url("out"), partition_by="k")
    server.refused = "k=2"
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
