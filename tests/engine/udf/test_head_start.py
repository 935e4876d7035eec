"""Plain Python over few rows begins on a thread, and gets workers only once it has proved long."""

import json
import os
import re
import time

import pyarrow as pa
import pytest
from scripts import workers_of

import pelton
from pelton.scheduler import crew

SOURCES = {
    "range": "range(40) AS t(n)",
    "frame": "frame",
    "files": "'*.parquet'",
    "limit": "(FROM range(100000) AS t(n) LIMIT 40)",
}


def quoted(n: int) -> str:
    return json.dumps([n])


def slowly_quoted(n: int) -> str:
    end = time.monotonic() + 0.03
    while time.monotonic() < end:
        pass
    return json.dumps([n])


@pytest.fixture(params=[1, 2])
def fresh(request, tmp_path, monkeypatch):
    monkeypatch.setattr(crew, "_HEAD_START_SECONDS", 600)
    monkeypatch.chdir(tmp_path)
    with pelton.connect(workers=request.param) as db:
        db.register("frame", pa.table({"n": range(40)}))
        for part in range(8):
            db.sql(f"FROM range({5 * part}, {5 * part + 5}) AS t(n)").write_parquet(f"{part}.parquet")
        yield db


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize(("function", "seconds"), [(quoted, 600), (slowly_quoted, 0.1)])
def test_workers_start_only_once_the_head_start_is_used_up(fresh, source, function, seconds):
    fresh._session.database._pool._head_start.seconds = seconds
    before = set(workers_of())
    fresh.function(function)
    rows = fresh.sql(f"SELECT {function.__name__}(n) FROM {source}").fetchall()
    assert rows == [(f"[{n}]",) for n in range(40)]
    if function is slowly_quoted:  # If the thread finished first, this query waits for them.
        assert fresh.sql("SELECT slowly_quoted(1)").fetchall() == [("[1]",)]
    assert bool(set(workers_of()) - before) == (function is slowly_quoted)


def test_short_queries_use_it_up_together(monkeypatch):
    monkeypatch.setattr(crew, "_HEAD_START_SECONDS", 0.2)
    with pelton.connect(workers=2) as db:
        before = set(workers_of())
        db.function(slowly_quoted)
        for n in range(9):
            assert db.sql(f"SELECT slowly_quoted({n})").fetchall() == [(f"[{n}]",)]
        assert set(workers_of()) - before


def test_an_error_on_the_thread_names_the_function(fresh):
    fresh.create_function("parsed", lambda n: json.loads("[" * n + "1"), [int], int)
    with pytest.raises(pelton.FunctionError, match="parsed"):
        fresh.sql("SELECT parsed(n) FROM frame").fetchall()


PATTERN = re.compile("(1+)+$")


@pytest.mark.parametrize(
    "function",
    [
        lambda n: len(json.dumps(PATTERN.findall(str(n)))),
        lambda n: len(json.dumps(re.split("1", str(n)))),
        lambda n: sum(map(os._exit, [9] * (n < 0))),
    ],
)
def test_what_could_hang_or_end_the_process_goes_to_workers_at_once(fresh, function):
    before = set(workers_of())
    fresh.create_function("f", function, [int], int)
    assert fresh.sql("SELECT f(n) FROM frame").fetchall() == [(function(n),) for n in range(40)]
    assert set(workers_of()) - before
