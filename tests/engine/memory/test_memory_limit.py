"""Queries under a real memory limit, on inputs that are several times as large."""

import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import psutil
import pyarrow as pa
import pytest
from scripts import spill_files, wait_until

import pelton

LIMIT = 32_000_000
ROWS = 3_200_000
# Each row takes 58 bytes or more: a number, a text's view and its content.
SOURCE = f"""(
    SELECT range * 7919 % {ROWS} AS k, 'a text that is long enough: ' || 1000000 + range AS s
    FROM range({ROWS})
)"""
QUERIES = {
    "group": f"SELECT count(*), max(m), sum(n) FROM (SELECT max(s) m, count(*) n FROM {SOURCE} GROUP BY k)",
    "states": f"SELECT sum(m), sum(len(l)) "
    f"FROM (SELECT median(k) m, list(s) l FROM {SOURCE} GROUP BY k % 3000)",
    "join": f"SELECT count(*), min(a.s || b.s) FROM {SOURCE} a JOIN {SOURCE} b ON a.k = b.k + 1",
    "one key": f"SELECT count(*), count(a.s), max(b.s) "
    f"FROM {SOURCE} a FULL JOIN {SOURCE} b ON a.k = b.k * (b.k % 2)",
    "sort": f"SELECT k, s FROM {SOURCE} ORDER BY k % 1000 DESC, s",
    "window": f"SELECT sum(r * k), max(p) FROM (SELECT k, rank() OVER w r, lag(s) OVER w p FROM {SOURCE} "
    "WINDOW w AS (PARTITION BY k % 5000 ORDER BY s))",
    "one partition": f"SELECT sum(t // (k + 1)) FROM (SELECT k, sum(k) OVER (ORDER BY s) t FROM {SOURCE})",
    "shared": f"WITH w AS MATERIALIZED {SOURCE} SELECT max(s), sum(k) FROM (FROM w UNION ALL FROM w)",
}


@pytest.fixture
def tight(tmp_path):
    settings = {"workers": 2, "executor": "processes", "temp_directory": tmp_path / "spills"}
    with pelton.connect(memory_limit=LIMIT, **settings) as db:
        yield db
        db.close()
        gc.collect()
        assert not spill_files(tmp_path / "spills")


def resident_bytes(db):
    return os.fstat(db._database._pool.arena.mapping.shared.descriptor).st_blocks * 512


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in ("one key", "one partition", "states")))
        for name in QUERIES
    ],
)
def test_five_times_the_limit(tight, tmp_path, name):
    result, expected = tight.sql(QUERIES[name]), duckdb.sql(QUERIES[name]).to_arrow_table()
    rows = 0
    for batch in result.to_arrow_reader():
        assert pa.table(batch).rename_columns(expected.column_names) == expected.slice(rows, len(batch))
        assert sys.platform != "linux" or resident_bytes(tight) < 1.5 * LIMIT
        rows += len(batch)
    assert (rows, result.stats.retries) == (len(expected), 0)
    assert result.stats.peak_memory_bytes <= LIMIT < result.stats.spilled_bytes / 4
    wait_until(lambda: not spill_files(tmp_path / "spills"))
    assert os.listdir(tmp_path / "spills") == []


@pytest.mark.linux("/proc")
def test_a_created_table_lies_on_disk_until_it_is_dropped(tight, tmp_path):
    tight.sql(f"CREATE TABLE t AS {SOURCE}; INSERT INTO t VALUES (-1, 'b'); DELETE FROM t WHERE k % 2 = 0")
    assert tight.sql("SELECT count(*), max(s), min(k) FROM t").fetchall() == [(ROWS // 2 + 1, "b", -1)]
    maps = [each for each in psutil.Process().memory_maps(grouped=False) if str(tmp_path) in each.path]
    assert sum(each.size for each in maps) > 2 * LIMIT > 4 * sum(each.rss for each in maps)
    tight.sql("DROP TABLE t")
    gc.collect()
    assert not spill_files(tmp_path / "spills")


def test_tables_count_against_the_limit_and_leave_room_for_queries(tight):
    for number in range(12):
        tight.sql(f"CREATE TABLE t{number} AS FROM range(400000)")
    assert LIMIT * 2 / 3 <= tight._database._pool.arena.free_bytes(LIMIT) < LIMIT * 0.8
    tight.sql("SET memory_limit = '16MB'")
    assert tight.sql("SELECT count(*) FROM t0 JOIN t11 USING (range)").fetchall() == [(400_000,)]


@pytest.mark.slow
def test_partial_results_that_are_larger_than_the_limit(tight, tmp_path):
    query = f"SELECT k // 3 AS g, max(s) m, count(DISTINCT k % 7) d FROM {SOURCE} WHERE k % 3 = ? GROUP BY g"
    paths = [tmp_path / f"{part}.partial" for part in range(3)]
    for part, path in enumerate(paths):
        tight.sql(query, [part]).partial().save(path)
    tight.merge(paths[:2]).save(tmp_path / "merged.partial")
    expected = duckdb.sql(query.replace("= ?", "< 3") + " ORDER BY g").to_arrow_table()
    for given in (paths, [tmp_path / "merged.partial", paths[2]]):
        result = tight.finalize(given)
        assert result.to_arrow_table().sort_by("g") == expected


def test_a_stream_that_is_read_twice(tight):
    batches = duckdb.sql(f"FROM {SOURCE}").to_arrow_table().to_batches(50_000)
    tight.register("once", pa.RecordBatchReader.from_batches(batches[0].schema, iter(batches)))
    result = tight.sql("SELECT count(*), max(s) FROM once WHERE k > (SELECT avg(k) FROM once)")
    assert result.fetchall()[0][0] == ROWS // 2
    assert result.stats.spilled_bytes > 3 * LIMIT


def test_rows_that_are_far_longer_than_was_guessed_cost_one_more_attempt(tight):
    result = tight.sql("SELECT sum(len(reverse(repeat(range::VARCHAR, 300)))) FROM range(100000, 130000)")
    assert (result.fetchall(), result.stats.retries) == ([(30_000 * 1800,)], 1)


@pytest.mark.parametrize(
    ("sql", "operator"),
    [
        (f"FROM pagerank((SELECT k, k + 1 AS j FROM {SOURCE}), 'k', 'j')", r"the graph of pagerank\(\)"),
        (f"SELECT string_agg(s) FROM {SOURCE}", "the aggregation"),
        (f"SELECT median(k) OVER () FROM {SOURCE}", r"the window function quantile_cont\(\)"),
    ],
    ids=["graph", "state", "window"],
)
def test_what_cannot_spill_is_named(tight, sql, operator):
    with pytest.raises(
        pelton.OperationalError, match=f"{operator}.* needed [0-9,]+ more bytes.* of {LIMIT:,}"
    ):
        tight.sql(sql).fetchall()
    assert tight.sql("SELECT count(DISTINCT range) FROM range(900000)").fetchall() == [(900_000,)]


@pytest.mark.parametrize("limit", ["32MB", "200MB"])
def test_queries_from_many_threads_share_the_limit(limit):
    query = (
        "SELECT count(*) FROM (SELECT DISTINCT range * 2 AS a FROM range(?)) JOIN range(900000) ON a = range"
    )
    with pelton.connect(workers=2, memory_limit=limit) as db, ThreadPoolExecutor(8) as threads:
        paused = db.sql("FROM range(3000000) ORDER BY -range").to_arrow_reader()
        first = paused.read_next_batch()
        counts = threads.map(lambda rows: db.sql(query, [rows]).fetchall(), range(900_000, 900_008))
        assert list(counts) == [[(450_000,)]] * 8
        assert len(first) + len(paused.read_all()) == 3_000_000


def test_a_query_within_another_does_not_wait_for_its_turn(tight):
    lock = threading.Lock()

    def counted(number: int) -> int:
        with lock:
            return tight.sql("SELECT count(*) FROM range(?)", [number]).fetchall()[0][0]

    tight.sql("SET executor = 'threads'")
    tight.function(counted)
    stream = tight.sql("FROM range(5)").to_arrow_reader()
    assert tight.register("stream", stream).sql("SELECT sum(counted(range)) FROM stream").fetchall() == [
        (10,)
    ]
