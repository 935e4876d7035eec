"""Files on a web server."""

import base64
import gc
import gzip
import io
import logging
import os
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from web_server import Answer, web  # noqa: F401  A fixture.

import pelton

# ruff: noqa: F811

CSV, ROWS = b"n,word\n1,a\n2,b\n", [(1, "a"), (2, "b")]


def parquet(count=200_000, start=0):
    """Ten row groups, in which `pad` takes most of the bytes."""
    table = pa.table({"n": range(start, start + count), "pad": [f"{n:060}" for n in range(count)]})
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": ["n"]}
    pq.write_table(table, file := io.BytesIO(), row_group_size=count // 10, **plain)
    return file.getvalue()


@pytest.fixture(scope="module")
def large():
    return parquet()


def rows(db, url, source="?"):
    return db.sql(f"FROM {source}", [url]).fetchall()


def is_past_planning(request, content):
    """Whether a request is for a Parquet file's pages, and not for its magic or its footer."""
    first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
    return last > 3 and first < len(content) * 0.9


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.json.zst", "t.parquet", "t.xlsx"])
def test_every_format(db, web, tmp_path, name):
    db.sql(f"COPY (FROM (VALUES (1, 'a'), (2, 'b')) t(n, word)) TO '{tmp_path / name}'")
    url = web.serve(name, (tmp_path / name).read_bytes())
    assert rows(db, url) == rows(db, f"{url}?prefix=a/b.txt&x=*") == rows(db, f"{url}?bare#part") == ROWS


def test_arrow_and_names_that_tell_no_format(db, web):
    table = pa.table({"n": [1, 2], "word": ["a", "b"]})
    with pa.ipc.new_file(file := io.BytesIO(), table.schema) as writer:
        writer.write(table)
    assert rows(db, web.serve("export", file.getvalue())) == ROWS
    assert rows(db, web.serve("api/rows/", CSV), "read_csv(?)") == ROWS


def test_parquet_is_read_in_ranges(db, web, large):
    url = web.serve("t.parquet", large)
    assert db.sql("SELECT sum(n) FROM ? WHERE n < 10", [url]).fetchall() == [(45,)]
    assert web.sent_bytes < len(large) / 10
    assert db.sql("SELECT sum(n), max(len(pad)) FROM ?", [url]).fetchall() == [(sum(range(200_000)), 60)]


@pytest.mark.parametrize("has_ranges", [True, False])
def test_large_csv_is_shared_among_workers(db, web, has_ranges):
    web.has_ranges = has_ranges
    url = web.serve("t.csv", b"n,pad\n" + b"".join(b"%d,%060d\n" % (n, n) for n in range(200_000)))
    result = db.sql("SELECT sum(n) FROM ?", [url])
    assert result.fetchall() == [(sum(range(200_000)),)]
    assert result.stats.splits_total > 1


@pytest.mark.parametrize("framing", ["length", "chunks", "close"])
@pytest.mark.parametrize("encoding", [None, "gzip", "deflate"])
@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("validators", [(), ("ETag",), ("Last-Modified",)])
def test_whatever_a_server_lacks(plain_db, web, framing, encoding, has_ranges, validators):
    web.framing, web.encoding, web.has_ranges, web.validators = framing, encoding, has_ranges, validators
    assert rows(plain_db, web.serve("t.csv", CSV)) == ROWS
    assert rows(plain_db, web.serve("t.csv.gz", gzip.compress(CSV))) == ROWS
    assert rows(plain_db, web.serve("empty.csv", b"")) == []


@pytest.mark.parametrize(("encoding", "codec"), [("br", "brotli"), ("zstd", "zstd"), ("gzip", "gzip")])
def test_encoded_parquet(plain_db, web, encoding, codec):
    body = pa.compress(parquet(10), codec, asbytes=True)
    web.meddle = lambda request, answer: Answer(200, {"Content-Encoding": encoding}, body)
    assert plain_db.sql("SELECT sum(n) FROM ?", [web.url("t.parquet")]).fetchall() == [(45,)]


def test_proxy(plain_db, web, monkeypatch):
    """The server is its own proxy, which is asked for the whole URL and not only for its path."""
    monkeypatch.setenv("http_proxy", web.url(""))
    monkeypatch.setenv("no_proxy", "")
    web.files[web.url("t.csv")] = CSV
    assert rows(plain_db, web.url("t.csv")) == ROWS


def test_parquet_from_a_server_that_ignores_ranges(db, web, large):
    web.has_ranges, url = False, web.serve("t.parquet", large)
    with pytest.raises(pelton.IOException, match=r"ignores requests for a range.*force_download"):
        rows(db, url)
    assert db.sql("SELECT size FROM read_blob(?)", [url]).fetchall() == [(len(large),)]
    db.sql("SET force_download = true")
    web.requests.clear()
    assert db.sql("SELECT sum(n) FROM ?", [url]).fetchall() == [(sum(range(200_000)),)]
    assert [headers["Range"] for _, headers in web.requests] == [None, None]


@pytest.mark.parametrize("fault", ["whole", "elsewhere"])
def test_range_that_is_ignored_only_later(db, web, large, fault):
    def meddle(request, answer):
        if is_past_planning(request, large):
            del request.headers["Range"]
            if fault == "elsewhere":
                request.headers["Range"] = f"bytes=1-{len(answer.body)}"
            return web.answer(request)
        return None

    web.meddle = meddle
    with pytest.raises(pelton.IOException, match="ignores requests for a range"):
        rows(db, web.serve("t.parquet", large))


def test_server_that_caps_its_ranges(plain_db, web):
    def meddle(request, answer):
        first = int(request.headers["Range"].removeprefix("bytes=").partition("-")[0])
        request.headers.replace_header("Range", f"bytes={first}-{first + min(len(answer.body), 5) - 1}")
        return web.answer(request)

    web.meddle = meddle
    assert rows(plain_db, web.serve("t.csv", CSV)) == ROWS


@pytest.mark.parametrize("validators", [(), ("ETag",), ("Last-Modified",)])
def test_file_that_changes_during_a_query(db, web, large, validators):
    web.validators, other = validators, parquet(start=1) if validators else parquet(100_000)
    assert (len(other) == len(large)) == bool(validators)

    def meddle(request, answer):
        if is_past_planning(request, large):
            web.files["/t.parquet"], web.modified = other, "Tue, 06 Jan 2015 10:00:00 GMT"
        return web.answer(request)

    web.meddle = meddle
    with pytest.raises(pelton.IOException, match="changed while the query was reading it"):
        db.sql("SELECT sum(n) FROM ?", [web.serve("t.parquet", large)]).fetchall()


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("validators", [(), ("ETag", "Last-Modified")])
def test_each_run_sees_the_file_as_it_is(plain_db, web, has_ranges, validators):
    web.has_ranges, web.validators = has_ranges, validators
    result = plain_db.sql(f"FROM '{web.serve('t.csv', CSV)}'")
    assert result.fetchall() == ROWS
    web.serve("t.csv", b"m,word\nx,a\ny,b\n")
    assert result.fetchall() == [("x", "a"), ("y", "b")]


def test_kept_footer_is_of_one_version(plain_db, web):
    for start in (0, 50):
        url = web.serve("t.parquet", parquet(100, start))
        assert plain_db.sql(f"SELECT count(*) FROM '{url}' WHERE n >= 100").fetchall() == [(start,)]


def test_urls_that_differ_only_in_their_query(plain_db, web):
    web.meddle = lambda request, answer: Answer(200, body=b"n\n" + request.path[-1:].encode())
    urls = [web.url(f"t.csv?page={page}") for page in (1, 2)]
    assert rows(plain_db, urls, "read_csv(?)") == [(1,), (2,)]


@pytest.mark.parametrize("status", [429, 500, 503, "cut", "cut without a length"])
def test_passing_failures_are_retried(db, web, large, status):
    failed = set()

    def meddle(request, answer):
        if request.headers["Range"] in failed:
            return None
        failed.add(request.headers["Range"])
        if isinstance(status, int):
            return Answer(status, {"Retry-After": "0"})
        return Answer(answer.status, answer.headers, answer.body, len(answer.body) // 2)

    web.meddle, web.framing = meddle, "close" if status == "cut without a length" else "length"
    query = db.sql("SELECT sum(n) FROM ? WHERE n < 50000", [web.serve("t.parquet", large)])
    assert query.fetchall() == [(sum(range(50_000)),)]


@pytest.mark.parametrize(("status", "attempts"), [(401, 1), (403, 1), (404, 1), (429, 2), (502, 2)])
def test_refusals(plain_db, web, status, attempts):
    plain_db.sql("SET http_retries = 1")
    web.meddle = lambda request, answer: Answer(status, {"X-Id": "7"}, request.path.encode())
    with pytest.raises(pelton.HTTPException, match=f'/t.csv".*: HTTP {status} ') as caught:
        rows(plain_db, web.url("t.csv?code=hush"))
    assert (caught.value.status_code, caught.value.headers["X-Id"]) == (status, "7")
    assert len(web.requests) == attempts
    assert "hush" not in repr([caught.value, vars(caught.value)])


def test_refusal_in_a_worker_keeps_its_status(db, web, large):
    web.meddle = lambda request, answer: Answer(403) if is_past_planning(request, large) else None
    with pytest.raises(pelton.HTTPException) as caught:
        db.sql("SELECT sum(n) FROM ?", [web.serve("t.parquet", large)]).fetchall()
    assert (caught.value.status_code, caught.value.reason) == (403, "Forbidden")


@pytest.mark.parametrize(("framing", "encoding"), [("length", None), ("chunks", None), ("close", "gzip")])
def test_download_that_is_always_cut_short(plain_db, web, framing, encoding):
    plain_db.sql("SET http_retries = 1")
    web.has_ranges, web.framing, web.encoding = False, framing, encoding
    web.meddle = lambda request, answer: Answer(200, answer.headers, answer.body, len(answer.body) // 2)
    with pytest.raises(pelton.IOException, match=r"in 2 attempts.*cut short"):
        rows(plain_db, web.serve("t.csv", b"n\n" + b"".join(b"%d\n" % n for n in range(9999))))


def test_silent_server(plain_db, web):
    released = threading.Event()
    web.meddle = lambda request, answer: released.wait() and None
    plain_db.sql("SET http_retries = 0; SET http_timeout = 0.05")
    with pytest.raises(pelton.IOException, match="http_timeout"):
        rows(plain_db, web.serve("t.csv", CSV))
    released.set()


def test_interrupt_ends_the_wait(plain_db, web):
    released = threading.Event()
    web.meddle = lambda request, answer: plain_db.interrupt() or (released.wait() and None)
    with pytest.raises(pelton.InterruptException):
        rows(plain_db, web.serve("t.csv", CSV))
    released.set()


def test_redirects(db, web):
    signed = "/a%2Fb%7E.csv?sig=x%2Fy%3D%7E"
    web.files[signed.partition("?")[0]] = CSV
    places = {"/t.csv": signed, "/loop.csv?sig=hush": "/loop.csv?sig=hush", "/gone.csv": "/no?code=hush"}
    web.meddle = lambda request, _: request.path in places and Answer(302, {"Location": places[request.path]})
    assert rows(db, web.url("t.csv")) == ROWS
    assert {path for path, _ in web.requests} == {"/t.csv", signed}
    for name, message in (("loop.csv?sig=hush", "too many times"), ("gone.csv", "404")):
        with pytest.raises(pelton.IOException, match=message) as caught:
            rows(db, web.url(name))
        assert "hush" not in repr([caught.value, caught.value.__context__])


def test_url_is_sent_as_written(plain_db, web):
    web.serve("m%C3%A4rz%20a%2Bb.csv", CSV)
    assert rows(plain_db, web.url("märz a%2Bb.csv?s=a%2Fb+c%3d&who=me@home")) == ROWS
    assert {path for path, _ in web.requests} == {"/m%C3%A4rz%20a%2Bb.csv?s=a%2Fb+c%3d&who=me@home"}


@pytest.mark.parametrize("query", ["X-Amz-Signature=hush", "code=hush", "hush"])
@pytest.mark.parametrize("source", ["'{}'", "read_parquet('{}', filename = true)"])
def test_keys_are_sent_and_not_shown(db, web, tmp_path, caplog, source, query):
    caplog.set_level(logging.DEBUG)
    wanted = "Basic " + base64.b64encode(b"me:hush@1").decode()
    answers = iter([Answer(503)])
    web.meddle = lambda request, _: (
        next(answers, None) if request.headers["Authorization"] == wanted else Answer(401)
    )
    url = web.serve("t.parquet", parquet(10)).replace("//", "//me:hush%401@") + f"?{query}"
    result = db.sql(f"FROM {source.format(url)}")
    db.sql(f"SELECT sum(n) FROM {source.format(url)}").partial().save(tmp_path / "state")
    shown = [result.fetchall(), result.explain(True, trace_rules=True), (tmp_path / "state").read_bytes()]
    assert len(shown[0]) == 10 and "tried again" in caplog.text
    assert "hush" not in repr([shown, caplog.text])
    assert {path for path, _ in web.requests} == {f"/t.parquet?{query}"}


@pytest.mark.parametrize("query", ["X-Amz-Signature=hush", "v=1&code=hush", "jwt=hush"])
def test_keys_are_masked_in_a_quoted_statement(plain_db, web, query):
    with pytest.raises(pelton.ParserException, match=r"t\.csv\?\*\*\*") as caught:
        plain_db.sql(f"FROM t AS u '{web.url('t.csv')}?{query}'")
    assert "hush" not in str(caught.value)


def test_partial_result_knows_when_it_is_stale(plain_db, web):
    web.has_ranges, web.validators = False, ("ETag", "Last-Modified")
    part = plain_db.sql(f"SELECT sum(n) FROM '{web.serve('t.csv', CSV)}'").partial()
    assert not part.is_stale()
    web.serve("t.csv", CSV.replace(b"1", b"3"))
    assert part.is_stale()


def test_copy_is_deleted_with_the_result(web, tmp_path):
    web.has_ranges = False
    with pelton.connect(workers=1, temp_directory=str(tmp_path)) as db:
        result = db.sql(f"FROM '{web.serve('t.csv', CSV)}'")
        assert result.fetchall() == ROWS and len(list(tmp_path.glob("*/*"))) == 1
        del result
        gc.collect()
        assert os.listdir(tmp_path) == []


def test_other_ways_in(plain_db, web):
    url = web.serve("t.csv", CSV)
    plain_db.sql(f"INSTALL httpfs; LOAD httpfs; CREATE TABLE t(n INT, word TEXT); COPY t FROM '{url}?v=1'")
    plain_db.register("u", url)
    assert plain_db.sql("FROM t").fetchall() == plain_db.sql("FROM u").fetchall() == ROWS
    assert plain_db.read_csv(url).fetchall() == ROWS
    assert plain_db.sql("SELECT content FROM read_text(?)", [url]).fetchall() == [(CSV.decode(),)]
    assert rows(plain_db, url, "glob(?)") == [(url,)]


@pytest.mark.parametrize("target", ["t.csv", "folder/"])
def test_writing_is_refused(plain_db, web, target):
    with pytest.raises(pelton.NotSupportedError, match="read but not written"):
        plain_db.sql(f"COPY (SELECT 1) TO '{web.url(target)}'")
    assert web.requests == []


@pytest.mark.parametrize("module", ["aiohttp", "fsspec.implementations.http"])
def test_missing_extra(plain_db, web, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pelton.NotSupportedError, match=r"pelton\[http\]"):
        rows(plain_db, web.serve("t.csv", CSV))
