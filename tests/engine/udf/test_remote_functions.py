"""Remote functions: how often they are called, how many at once, and what a failure or a stop does."""

import asyncio
import itertools
import os
import threading
import time
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_table

import pelton

TABLE = pa.table({"id": range(200), "kind": [None if n % 10 == 0 else n % 4 for n in range(200)]})


class Service:
    """Holds a lock, so it could not be sent to a process."""

    def __init__(self, db, answer=lambda n: n % 7, **options):
        self.calls, self.running, self.most_running, self._lock = [], 0, 0, threading.Lock()

        def ask(n: int) -> int:
            with self._lock:
                self.calls.append(n)
                self.running += 1
                self.most_running = max(self.most_running, self.running)
            try:
                return answer(n)
            finally:
                with self._lock:
                    self.running -= 1

        db.function(ask, remote=True, **options)
        db.register("t", TABLE)


@pytest.mark.parametrize(
    ("query", "calls"),
    [
        ("SELECT ask(id) FROM t", 200),
        ("SELECT ask(kind) FROM t", 180),
        ("SELECT ask(1) FROM t", 200),
        ("SELECT id FROM t WHERE ask(id) > 2 AND id + 1 <= 50 AND kind IS NOT NULL", 45),
        ("SELECT ask(id) AS a, a + 1, ask(id) * 2 FROM t WHERE a BETWEEN 1 AND 3 ORDER BY a", 200),
        ("SELECT * FROM (SELECT id, ask(id) AS a FROM t) WHERE a > 1 AND id * 2 < 60", 30),
        ("SELECT * FROM (SELECT ask(id) AS a, ask(id + 1000) AS b FROM t) WHERE a = 0", 229),
        ("SELECT ask(id) AS a FROM t WHERE id < 100 OR a = 1", 200),
        (
            "SELECT CASE WHEN id < 20 THEN ask(id) END, if(id BETWEEN 10 AND 29, ask(id), 0) FROM t",
            30,
        ),
        ("SELECT coalesce(kind, ask(id)), nullif(ask(id + 1000), 3) FROM t", 220),
        ("SELECT CASE ask(id) WHEN 1 THEN 'a' WHEN 2 THEN 'b' END, ask(id) IN (1, kind) FROM t", 200),
        ("SELECT ask(id), count(*), sum(ask(id)), count(DISTINCT ask(id) + kind) FROM t GROUP BY 1", 200),
        ("SELECT kind FROM t GROUP BY kind HAVING ask(kind) > 0", 4),
        ("SELECT ask(id) FROM t LIMIT 5 OFFSET 3", 5),
        ("SELECT id, ask(id) FROM t ORDER BY id DESC LIMIT 5", 5),
        ("SELECT id FROM t WHERE ask(id) > 1 AND id IN (SELECT range * 3 FROM range(10))", 10),
        ("SELECT id FROM t WHERE ask(id) > 1 AND id >= (SELECT avg(id) FROM t)", 100),
        ("SELECT ask(id) FROM t JOIN range(10) ON id = range WHERE ask(id) > 1", 10),
        ("SELECT id FROM t JOIN range(9) ON kind = range WHERE ask(range) > 1", 4),
        ("SELECT a FROM (SELECT ask(id) AS a, kind FROM t) JOIN t u USING (kind)", 180),
        ("SELECT t.id FROM t JOIN t u USING (kind) WHERE ask(t.id) = 1 AND u.id < 2", 50),
        ("SELECT t.id FROM t JOIN (SELECT DISTINCT id // 50 AS id FROM t) USING (id) WHERE ask(t.id) > 1", 4),
        ("SELECT id FROM t WHERE ask(id) > ANY (SELECT kind FROM t)", 200),
        ("SELECT t.id FROM t JOIN t u ON ask(t.id) < u.kind", 200),
        ("SELECT t.id FROM t LEFT JOIN t u ON t.kind = u.kind AND ask(t.id) = 1", 200),
        ("SELECT t.id FROM t JOIN t u ON t.id = u.kind AND ask(t.id + u.id) = 1", 180),
        ("SELECT count(ask(range)) FROM range(9)", 9),
        ("SELECT sum(ask(id)) FILTER (id < 10) FROM t", 10),
        ("SELECT ask(id), range FROM t JOIN range(3) ON ask(id) = range", 200),
        ("WITH c AS (SELECT id, ask(id) AS a FROM t) SELECT x.a + y.a FROM c x JOIN c y ON x.id = y.a", 200),
    ],
)
def test_each_row_is_asked_once_after_the_other_filters(db, query, calls):
    service, result = Service(db), db.sql(query)
    assert not service.calls and "Function ask: remote" in result.explain()
    with duckdb.connect() as rival:
        rival.register("t", TABLE).execute("CREATE MACRO ask(n) AS n::BIGINT % 7")
        assert_same_table(result.to_arrow_table(), rival.sql(query).to_arrow_table())
    assert len(service.calls) == result.stats.remote_calls == calls


@pytest.mark.parametrize("strategy", ["cost_based", "disabled"])
@pytest.mark.parametrize("rows_per_group", [1, 48])
def test_calls_overlap_up_to_the_concurrency(tmp_path, strategy, rows_per_group):
    pq.write_table(TABLE[:48], tmp_path / "t.parquet", row_group_size=rows_per_group)
    together = threading.Barrier(12, timeout=60)
    with pelton.connect(workers=2, scan_shuffle_strategy=strategy) as db:
        service = Service(db, lambda n: together.wait() * 0 + n, concurrency=12)
        rows = db.sql("SELECT ask(id) FROM read_parquet(?)", [str(tmp_path / "t.parquet")]).fetchall()
    assert rows == [(n,) for n in range(48)] and service.most_running == 12


def test_the_limits_hold_for_all_queries_together(plain_db):
    starts = []
    service = Service(
        plain_db,
        lambda n: starts.append(time.monotonic()) or time.sleep(0.02) or n,
        concurrency=2,
        rate_limit=200,
    )
    threads = [
        threading.Thread(target=plain_db.sql("SELECT ask(id) FROM t WHERE id < 10").fetchall)
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(starts) == 30 and service.most_running <= 2


def test_a_remote_filter_still_guards_what_follows_it(db):
    service = Service(db, lambda n: n <= 12)
    query = "FROM (SELECT (id * 10)::TINYINT AS n FROM t WHERE ask(id) = 1) WHERE n > 100"
    assert db.sql(query).fetchall() == [(110,), (120,)] and min(service.calls) == 11


def test_rate_limit(plain_db):
    Service(plain_db, concurrency=20, rate_limit=50)
    result = plain_db.sql("SELECT ask(id) FROM t WHERE id <= 20")
    for _ in range(2):
        started = time.monotonic()
        result.fetchall()
        assert time.monotonic() - started >= 20 / 50


def test_retries_back_off(plain_db):
    times = {n: [] for n in range(4)}

    def flaky(n):
        times[n].append(time.monotonic())
        if len(times[n]) <= n:
            raise ConnectionError("try again")
        return n

    Service(plain_db, flaky, retries=2, on_error="null")
    result = plain_db.sql("SELECT ask(id) FROM t WHERE id < 4")
    assert result.fetchall() == [(0,), (1,), (2,), (None,)] and result.stats.remote_calls == 9
    first, second = (later - earlier for earlier, later in itertools.pairwise(times[3]))
    assert first >= 0.05 and second >= 0.1


def test_a_failure_stops_new_calls(db):
    service = Service(db, lambda n: time.sleep(0.01) or 1 // (n - 3), concurrency=2)
    with pytest.raises(pelton.FunctionError, match=r'"ask" raised ZeroDivisionError.*for \(3\)'):
        db.sql("SELECT ask(id) FROM t WHERE id > 0").fetchall()
    assert len(service.calls) < 100 and max(Counter(service.calls).values()) == 1


def test_calls_that_outlive_a_failed_query_keep_their_places(plain_db):
    service = Service(plain_db, lambda n: time.sleep(0.3 if n else 0.05) or 1 // n, concurrency=4)
    for _ in range(4):
        with pytest.raises(pelton.FunctionError):
            plain_db.sql("SELECT ask(id) FROM t").fetchall()
    assert service.most_running <= 4


@pytest.mark.parametrize("answer", [lambda n: n // (n != 5), lambda n: n if n != 5 else "five"])
def test_an_error_past_a_limit_is_discarded_and_no_call_repeated(db, answer):
    service = Service(db, answer)
    assert db.sql("SELECT id FROM t WHERE ask(id) > 2 LIMIT 2").fetchall() == [(3,), (4,)]
    assert max(Counter(service.calls).values()) == 1
    with pytest.raises(pelton.FunctionError):
        db.sql("SELECT id FROM t WHERE ask(id) > 2 LIMIT 3").fetchall()


def test_a_call_that_hangs_past_its_timeout(db):
    released = threading.Event()
    try:
        for on_error in ("raise", "null"):
            Service(
                db, lambda n: (n == 1 and released.wait()) or n, timeout=0.5, concurrency=1, on_error=on_error
            )
            result = db.sql("SELECT ask(id) FROM t WHERE id < 3")
            if on_error == "null":
                assert result.fetchall() == [(0,), (None,), (2,)]
                continue
            with pytest.raises(pelton.FunctionError, match=r"timeout of 0.5 s, for \(1\)"):
                result.fetchall()
            assert db.sql("SELECT ask(5)").fetchall() == [(5,)]
    finally:
        released.set()


def test_a_timeout_is_retried(plain_db):
    released = threading.Event()
    service = Service(
        plain_db, lambda n: (len(service.calls) == 1 and released.wait()) or n, timeout=0.3, retries=1
    )
    assert plain_db.sql("SELECT ask(4)").fetchall() == [(4,)] and service.calls == [4, 4]
    released.set()


@pytest.mark.parametrize("query", ["FROM range(1000000000)", "FROM t"])
def test_few_calls_are_made_past_a_limit(db, query):
    service = Service(db, concurrency=4)
    rows = db.sql(f"SELECT n FROM ({query}) u(n) WHERE ask(n) = 6 LIMIT 3").fetchall()
    assert rows == [(6,), (13,), (20,)] and len(service.calls) <= 21 + 8


def test_an_interrupt_stops_new_calls(plain_db):
    interrupted = threading.Event()
    service = Service(
        plain_db,
        lambda n: (n == 5 and plain_db.interrupt(), n >= 5 and interrupted.wait(), n)[2],
        concurrency=2,
    )
    with pytest.raises(pelton.OperationalError, match="interrupted"):
        plain_db.sql("SELECT ask(id) FROM t").fetchall()
    interrupted.set()
    assert plain_db.sql("SELECT ask(0)").fetchall() == [(0,)]
    assert len(service.calls) <= 8


def test_beside_plain_python_each_runs_where_it_should():
    with pelton.connect(workers=2) as db:
        db.create_function("process", lambda n: os.getpid() + n // 10**9, [int], int)
        # It would deadlock if waiting for the call held the worker that this query needs.
        Service(db, lambda n: db.sql("SELECT process(1)").fetchall() and os.getpid())
        query = "SELECT ask(process(id)) AS a, process(a) FROM t WHERE id < 4"
        for ending in ("", " AND a > 0 LIMIT 2", " AND process(id) < 0"):
            rows = db.sql(query + ending).fetchall()
            assert len(rows) == (4 if not ending else 2 * ("LIMIT" in ending))
            assert all(remote == os.getpid() != plain for remote, plain in rows)


def test_async_and_vectorized(db):
    one_at_a_time = asyncio.Semaphore()

    @db.function(remote=True)
    async def later(text: str) -> str:
        async with one_at_a_time:
            await asyncio.sleep(0.001)
        return text * 2

    @db.function(remote=True, vectorized=True)
    def in_bulk(numbers: int) -> int:
        return pc.add(numbers, 1)

    assert db.sql("SELECT later('ab') FROM range(9)").fetchall() == [("abab",)] * 9
    result = db.sql("SELECT sum(in_bulk(range)) FROM range(5000)")
    assert result.fetchall() == [(12502500,)] and result.stats.remote_calls == 3
