"""A function gives what it would if this process called it row after row, wherever it runs."""

import contextvars
import datetime
import functools
import importlib
import itertools
import json
import os
import signal
import sys
import threading
import time
import tomllib
import urllib.parse
import uuid
from pathlib import Path

import pyarrow as pa
import pytest

import pelton

CASES = tomllib.loads(Path(__file__).with_name("function_state.toml").read_text("utf-8"))
IMPORTS = """
import bisect, collections, copy, dataclasses, datetime, decimal, enum, functools, hashlib, heapq, io
import itertools, json, math, operator, os, random, re, string, sys, typing, unicodedata, urllib.parse
import numpy as np
"""
MANY = 400_000


def defined(source):
    namespace = {"__name__": "case"}
    exec(IMPORTS + source, namespace)
    return namespace["f"]


@pytest.fixture(scope="module")
def _connection():
    with pelton.connect(workers=2, executor="processes") as connection:
        yield connection


@pytest.fixture
def spread(_connection, monkeypatch):
    """A connection that sends all it can to processes."""
    monkeypatch.setenv("PELTON_TEST", "")
    yield _connection
    for name in _connection._database.functions:
        _connection.remove_function(name)


def place_of(db, query, name="f"):
    lines = db.sql(query).explain().splitlines()
    return next(line for line in lines if line.startswith(f"Function {name}: "))


def column(db, query):
    return [row[0] for row in db.sql(query).fetchall()]


@pytest.mark.parametrize("case", CASES["with_state"])
def test_state_is_found_and_carries_over_to_the_next_query(spread, case):
    model = defined(CASES["with_state"][case])
    wanted = [model(n) for n in range(41)]
    function = defined(CASES["with_state"][case])
    spread.create_function("f", function, [int], int)
    assert "in the calling process, row after row, since it " in place_of(spread, "SELECT f(1)")
    got = column(spread, "SELECT f(range) FROM range(20)") + column(
        spread, "SELECT f(range) FROM range(20, 40)"
    )
    assert [*got, function(40)] == wanted


@pytest.mark.parametrize("case", CASES["without_state"])
def test_ordinary_functions_go_to_the_workers(spread, case):
    function = defined(CASES["without_state"][case])
    spread.create_function("f", function, [int], int, compile=False)
    assert "workers, since it has no state" in place_of(spread, "SELECT f(1)")
    result = spread.sql("SELECT f(range) FROM range(20)")
    assert result.fetchall() == [(function(n),) for n in range(20)] and not result.stats.retries


@pytest.mark.parametrize("draw", [uuid.uuid4, time.time_ns, lambda: datetime.datetime.now()])
def test_cache_of_drawn_values_gives_each_key_one(spread, draw):
    @functools.cache
    def alias(key: int) -> str:
        return f"{key} {draw()}"

    spread.create_function("alias", alias, [int], str)
    got = column(spread, f"SELECT DISTINCT alias(range % 3) FROM range({MANY}) ORDER BY 1")
    assert got == [alias(key) for key in range(3)]


def recorder(db, **options):
    """Declares `note`, which gives how many calls came before it. Returns the list of their arguments."""
    calls = []

    def note(n: int) -> int:
        calls.append(n)
        return len(calls) - 1

    db.function(note, **options)
    return calls


def test_many_splits_are_taken_in_order(db, tmp_path):
    path = tmp_path / "rows.parquet"
    db.sql(f"COPY (FROM range({MANY})) TO '{path}' (ROW_GROUP_SIZE 30000)")
    calls = recorder(db)
    assert db.sql(f"SELECT count(*) FROM '{path}' WHERE note(range) = range").fetchall() == [(MANY,)]
    assert calls == list(range(MANY))


@pytest.mark.parametrize(
    ("query", "rows", "arguments"),
    [
        ("SELECT note(n), note(n) FROM t LIMIT 2", [(0, 1), (2, 3)], [0, 0, 1, 1]),
        ("SELECT note(note(n) + 10) FROM t LIMIT 2", [(1,), (3,)], [0, 10, 1, 12]),
        ("SELECT note(7), note(NULL), note(7) FROM t LIMIT 2", [(0, None, 1), (2, None, 3)], [7] * 4),
        ("SELECT note(-n) FROM t WHERE note(n) < 4", [(1,), (3,)], [0, 0, 1, -1, 2, 3, 4, 5]),
        ("SELECT note(-n) FROM t WHERE note(n) > 1 LIMIT 2", [(3,), (5,)], [0, 1, 2, -2, 3, -3]),
        ("SELECT n FROM t WHERE note(n) % 2 = 1 LIMIT 2", [(1,), (3,)], [0, 1, 2, 3]),
        ("SELECT note(n) FROM t LIMIT 2 OFFSET 3", [(3,), (4,)], [0, 1, 2, 3, 4]),
        ("SELECT c FROM (SELECT n, note(n) AS c FROM t) WHERE n > 4", [(5,)], range(6)),
        ("SELECT n FROM (FROM t WHERE note(n) >= 0) WHERE n > 4", [(5,)], range(6)),
        ("SELECT count(*) FROM (SELECT note(n) FROM t)", [(6,)], range(6)),
        ("SELECT max(if(n = 5, c, 0)) FROM (SELECT n, note(n) AS c FROM t)", [(5,)], range(6)),
        ("SELECT if(n = 5, c, NULL) FROM (SELECT n, note(n) AS c FROM t) OFFSET 5", [(5,)], range(6)),
        ("SELECT c FROM (SELECT n, note(n) AS c FROM t) JOIN (VALUES (4)) v(n) USING (n)", [(4,)], range(6)),
        ("SELECT sum(note(n)) FROM (FROM t ORDER BY n DESC)", [(15,)], [5, 4, 3, 2, 1, 0]),
        ("SELECT sum(note(n)), max(note(n)) FROM t WHERE n < 2", [(2, 3)], [0, 0, 1, 1]),
        ("SELECT sum(note(n)) FROM t GROUP BY n HAVING n = 5", [(5,)], range(6)),
        ("SELECT count(*) FROM t WHERE note(n) BETWEEN 1 AND 2", [(2,)], range(6)),
        ("SELECT count(nullif(note(n), 1)) FROM t", [(5,)], range(6)),
        ("SELECT count(*) FROM t WHERE note(n) IN (1, n + 9)", [(1,)], range(6)),
        ("SELECT count(*) FROM t WHERE note(n) < 99 AND note(n) < 99 AND n < 2", [(2,)], [0, 0, 1, 1]),
        ("SELECT n FROM t WHERE note(n) = 1 AND ['x', '1'][n + 1]::INT = 1", [(1,)], range(6)),
        ("SELECT if(n % 2 = 0, note(n), note(-n)) FROM t LIMIT 3", [(0,), (1,), (2,)], [0, -1, 2]),
        ("SELECT note(n) AS c FROM t ORDER BY c DESC LIMIT 1", [(5,)], range(6)),
        ("SELECT max(c) FROM (SELECT note(n) AS c FROM t GROUP BY c)", [(5,)], range(6)),
        (
            "WITH c AS (SELECT note(n) AS c FROM t) SELECT count(*) FROM c JOIN c d USING (c)",
            [(6,)],
            range(6),
        ),
        ("SELECT [note(x) * note(-x) FOR x IN [1, 2]]", [([0, 6],)], [1, -1, 2, -2]),
        ("VALUES (note(4)), (note(4))", [(0,), (1,)], [4, 4]),
        (
            "SELECT note(n) FROM t WHERE n < 2 UNION ALL SELECT note(-n) FROM t LIMIT 3",
            [(0,), (1,), (2,)],
            [0, 1, 0],
        ),
    ],
)
def test_each_written_call_is_made_once_for_a_row_in_order(db, query, rows, arguments):
    db.sql("CREATE VIEW t AS SELECT range AS n FROM range(6)")
    calls = recorder(db)
    assert (db.sql(query).fetchall(), calls) == (rows, list(arguments))


def test_statements_that_change_tables_call_once_for_a_row(plain_db):
    calls = recorder(plain_db)
    plain_db.sql("CREATE TABLE t (n INT PRIMARY KEY, a INT, b INT)")
    plain_db.sql("INSERT INTO t SELECT note(range), 0, 0 FROM range(3)")
    plain_db.sql("UPDATE t SET a = note(n + 10), b = 1 WHERE note(n) != 5")
    plain_db.sql("DELETE FROM t WHERE note(n + 20) = 10")
    assert calls == [0, 1, 2, 0, 10, 1, 2, 12, 20, 21, 22]
    assert plain_db.sql("FROM t ORDER BY n").fetchall() == [(0, 4, 1), (1, 0, 0)]


TOTAL = 0


def add(n: int) -> int:
    global TOTAL
    TOTAL += n
    return n


def total(n: int) -> int:
    return TOTAL


def twice(n: int) -> int:
    return 2 * n


def test_a_function_sees_what_another_of_the_query_changes(spread, monkeypatch):
    monkeypatch.setitem(globals(), "TOTAL", 0)
    for function in (add, total, twice):
        spread.function(function)
    query = "SELECT total(0), twice(add(range)), total(0) FROM range(1, 4)"
    assert spread.sql(query).fetchall() == [(0, 2, 1), (1, 4, 3), (3, 6, 6)]
    assert place_of(spread, query, "total").endswith('since it reads what "add" may change')
    assert "compiled; on the workers" in place_of(spread, query, "twice")
    assert "compiled; on the workers" in place_of(spread, "SELECT total(0)", "total")


def test_a_function_beside_one_with_state_keeps_the_workers(spread):
    calls = recorder(spread)
    spread.create_function("process", lambda n: os.getpid(), [int], int)
    rows = spread.sql("SELECT process(range), note(range), process(-range) FROM range(50)").fetchall()
    assert calls == list(range(50)) and os.getpid() not in {process for row in rows for process in row[::2]}


def test_parallel_overrides_what_is_found(spread):
    calls = recorder(spread, parallel=True)
    assert len(column(spread, "SELECT note(range) FROM range(9)")) == 9 and not calls
    assert place_of(spread, "SELECT note(1)", "note").endswith("on the workers, since parallel=True")
    spread.create_function("f", lambda: os.getpid(), [], int, parallel=False)
    assert column(spread, "SELECT f()") == [os.getpid()]
    with pytest.raises(pelton.ProgrammingError, match=r"compile=True, but .*assigning to a global"):
        spread.function(add, compile=True)
    with pytest.raises(pelton.ProgrammingError, match="doesn't apply with remote=True"):
        spread.function(twice, remote=True, parallel=True)


def test_equal_calls_that_draw_entropy_are_not_shared(spread):
    spread.create_function("f", lambda n: uuid.uuid4().hex, [int], str)
    assert "on the workers" in place_of(spread, "SELECT f(1)")
    assert column(spread, "SELECT f(1) = f(1)") == [False]


def test_no_row_is_passed_again_around_one_that_fails(db):
    calls = []

    def picky(n: int) -> int:
        calls.append(n)
        return 10 // (5 - n)

    db.function(picky)
    assert len(db.sql("SELECT DISTINCT picky(range) FROM range(9) LIMIT 2").fetchall()) == 2
    assert calls == list(range(6))
    calls.clear()
    db.create_function(
        "batch", lambda ns: [picky(n) for n in ns.to_pylist()], [int], int, type="arrow", on_error="null"
    )
    assert column(db, "SELECT count(batch(range)) FROM range(9)") == [8] and calls == list(range(9))


def test_a_vectorized_function_takes_its_batches_in_order(db):
    ids = itertools.count()
    db.create_function("f", lambda ns: list(itertools.islice(ids, len(ns))), [int], int, type="arrow")
    assert column(db, f"SELECT count(*) FROM range({MANY}) WHERE f(range) = range") == [MANY]


def test_a_query_with_state_does_not_start_again(spread):
    calls = recorder(spread)
    spread.create_function("fatal", lambda n: os._exit(9), [int], int)
    with pytest.raises(pelton.OperationalError, match="can't be given its rows again"):
        spread.sql("SELECT fatal(note(range)) FROM range(3)").fetchall()
    assert calls == [0, 1, 2]
    with pytest.raises(pelton.NotSupportedError, match="would call it twice"):
        spread.sql("PIVOT (SELECT note(range) AS n FROM range(3)) ON n").fetchall()


def test_an_aggregate_that_changes_more_than_its_fields(db):
    seen = []

    @db.aggregate
    class noting:
        rows: int

        def update(self, n: int) -> None:
            seen.append(n)
            self.rows += 1

        def merge(self, other) -> None:
            self.rows += other.rows

        def finalize(self) -> int:
            return self.rows

    query = "SELECT noting(range) FROM range(140000) GROUP BY range % 2"
    assert column(db, query) == [70000] * 2 and seen == list(range(140000))
    assert place_of(db, query, "noting").endswith("row after row, since it changes seen")


def test_one_remote_call_at_a_time_goes_in_order(db):
    calls = recorder(db, remote=True, concurrency=1)
    assert column(db, "SELECT note(range) FROM range(300)") == calls == list(range(300))


def test_the_callers_context_and_thread(spread):
    user, local = contextvars.ContextVar("user", default="nobody"), threading.local()
    user.set("Ada")
    local.title = "Countess"
    spread.create_function("f", lambda: f"{local.title} {user.get()}", [], str)
    assert column(spread, "SELECT f()") == ["Countess Ada"]
    spread.remove_function("f").create_function(
        "f", lambda: local and signal.raise_signal(signal.SIGINT), [], str
    )
    with pytest.raises(KeyboardInterrupt):
        spread.sql("SELECT f()").fetchall()


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """The user's modules `rates` and `fees`, and the installed `tariffs`."""
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (installed / "tariffs.py").write_text("RATE = 1\ndef charge(n): return n * RATE\n")
    (tmp_path / "rates.py").write_text("RATE = 1\nTABLE = {}\ndef base(n): return n\n")
    (tmp_path / "fees.py").write_text(
        "import rates\ndef fee(n): return rates.base(n) * rates.RATE + rates.TABLE.get(str(n), 0)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(installed)
    yield [importlib.import_module(name) for name in ("rates", "fees", "tariffs")]
    for name in ("rates", "fees", "tariffs"):
        del sys.modules[name]


def importing(n):
    from fees import fee

    return fee(n)


@pytest.mark.parametrize("parallel", [None, True])
@pytest.mark.parametrize("imports", [False, True])
def test_warm_workers_miss_no_change_to_the_users_modules(spread, modules, imports, parallel):
    rates, fees, _ = modules
    spread.create_function(
        "f", importing if imports else fees.fee, [int], int, compile=False, parallel=parallel
    )
    assert "workers" in place_of(spread, "SELECT f(1)")
    for change, wanted in [
        (lambda: None, 5),
        (lambda: setattr(rates, "RATE", 2), 10),
        (lambda: rates.TABLE.update({"5": 1}), 11),
        (lambda: setattr(rates, "base", lambda n: -n), -9),
        (lambda: importlib.reload(rates), 5),
    ]:
        change()
        assert column(spread, "SELECT f(5)") == [wanted]


def test_changes_to_installed_modules_are_not_missed(spread, modules, monkeypatch):
    tariffs = modules[2]
    tariffs.RATE = 3
    spread.create_function("f", lambda n: tariffs.charge(n), [int], int, compile=False)
    assert column(spread, "SELECT f(5)") == [15]
    spread.remove_function("f").create_function("f", lambda s: urllib.parse.urljoin(s, "b"), [str], str)
    assert column(spread, "SELECT f('bucket://h/a')") == ["b"]
    for name in ("uses_relative", "uses_netloc"):
        monkeypatch.setattr(urllib.parse, name, [*getattr(urllib.parse, name), "bucket"])
    assert column(spread, "SELECT f('bucket://h/a')") == ["bucket://h/b"]
    spread.remove_function("f").create_function("f", lambda n: json.dumps(n), [int], str)
    monkeypatch.setattr(json, "dumps", hex)
    assert column(spread, "SELECT f(1)") == ["0x1"]
    monkeypatch.setattr(json, "dumps", lambda value: "patched")
    assert column(spread, "SELECT f(1)") == ["patched"]


def test_arrow_arithmetic_goes_to_the_workers(spread):
    import pyarrow.compute as pc

    def doubled(numbers):
        values = numbers.to_numpy().copy()
        values *= 2
        return pc.add(pa.array(values, pa.int64()), pc.cast(pc.is_null(numbers), pa.int64()))

    spread.create_function("f", doubled, [int], int, type="arrow")
    assert "on the workers" in place_of(spread, "SELECT f(1)") and column(spread, "SELECT f(4)") == [8]
