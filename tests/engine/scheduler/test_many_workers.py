"""What many workers cost their parent: tasks, messages, and memory that they take without asking."""

import ctypes
import gc
import os
from collections import Counter
from contextlib import closing
from itertools import pairwise

import duckdb
import pytest
from scripts import wait_until, workers_of

import pelton
from pelton.memory.arena import Arena
from pelton.memory.grant import Grant, compare_and_swap
from pelton.memory.reservation import MemoryRefusedError
from pelton.scheduler.handle import TaskHandle

MEGABYTE = 1 << 20
LIMIT = 64 * MEGABYTE
JOINED = """
    SELECT count(*), sum(n) FROM (
        SELECT a.range % 500000, count(*) n FROM range(2000000) a JOIN range(0, 4000000, 3) b USING (range)
        GROUP BY 1
    )"""


@pytest.fixture
def arena():
    with closing(Arena()) as arena:
        yield arena


def granted(arena):
    allotment = arena.allot(LIMIT, MEGABYTE, LIMIT, compare_and_swap)
    return allotment, Grant(allotment.table, arena.mapping)


def test_workers_seldom_ask_for_memory(monkeypatch):
    calls = Counter()

    def counted(name, count):
        method = getattr(TaskHandle, name)
        monkeypatch.setattr(
            TaskHandle, name, lambda own, *given: calls.update({name: count(*given)}) or method(own, *given)
        )

    counted("reserve", lambda *_: 1)
    counted("claim", len)
    with pelton.connect(workers=4, executor="processes", memory_limit="2GB") as db:
        assert db.sql(JOINED).fetchall() == duckdb.sql(JOINED).fetchall()
    assert calls["reserve"] * 3 < calls["claim"]


def test_what_tasks_have_not_taken_comes_back_before_a_request_is_refused(arena):
    allotment, grant = granted(arena)
    taken = grant.take(4 * MEGABYTE)
    ctypes.memset(arena.mapping.address(taken), 1, taken.size)
    rest = [arena.reserve(MEGABYTE, LIMIT) for _ in range(60)]
    with pytest.raises(MemoryRefusedError):
        arena.reserve(1, LIMIT)
    assert grant.take(1) is None
    for each in rest:
        ctypes.memset(each.address, 2, MEGABYTE)
    assert ctypes.string_at(arena.claim(allotment, taken).address, taken.size) == b"\1" * taken.size


def test_blocks_that_were_never_named_are_free_once_no_task_has_the_grant(arena):
    allotment, grant = granted(arena)
    blocks = [grant.take(MEGABYTE) for _ in range(5)]
    assert all(one.offset + one.size <= other.offset for one, other in pairwise(blocks))
    kept = [arena.claim(allotment, block) for block in blocks[1::2]]
    assert arena.free_bytes(LIMIT) == LIMIT - 5 * MEGABYTE
    del allotment
    assert arena.free_bytes(LIMIT) == LIMIT - 2 * MEGABYTE
    del kept
    assert arena.free_bytes(LIMIT) == LIMIT
    assert all(each.free == [(each.start, each.start + each.size)] for each in arena._segments.values())


def test_paused_streams_leave_their_grants_to_a_query_that_needs_them():
    with pelton.connect(workers=2, executor="processes", memory_limit="200MB") as db:
        readers = [db.sql("FROM range(1000000000000)").to_arrow_reader() for _ in range(4)]
        assert [reader.read_next_batch()[0][0].as_py() for reader in readers] == [0] * 4
        result = db.sql(JOINED)
        assert result.fetchall() == duckdb.sql(JOINED).fetchall()
        assert result.stats.peak_memory_bytes <= 200_000_000
        for reader in readers:
            numbers = [n for _ in range(8) for n in reader.read_next_batch()[0].to_pylist()]
            assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        del readers, reader
        wait_until(lambda: gc.collect() >= 0 and db._database._pool.arena.free_bytes(LIMIT) == LIMIT)


def test_a_job_begins_with_tasks_for_its_rows_and_gains_more_if_it_is_long(monkeypatch):
    def tasks(sql):
        result = db.sql(sql)
        assert result.fetchall() == duckdb.sql(sql).fetchall()
        return result.stats.workers_used

    sql = "SELECT max(md5(md5(range::VARCHAR))) FROM range(2000000)"
    with pelton.connect(workers=6, scan_shuffle_strategy="disabled") as db:
        assert tasks(sql) == 6
        monkeypatch.setattr("pelton.scheduler.task_group.LEAST_TASK_SECONDS", 1000)
        assert tasks(sql) == 2


def test_a_query_does_not_wait_for_workers_to_start(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import time\ntime.sleep(1000)\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pelton.connect(workers=2) as db:
        assert db.sql(JOINED).fetchall() == duckdb.sql(JOINED).fetchall()
        assert db._database._pool.has_processes
        rare = "FROM range(100000000) WHERE range % 1000000 = 999999 LIMIT 3"
        assert db.sql(rare).fetchall() == [(999999,), (1999999,), (2999999,)]


@pytest.mark.parametrize("options", ["", ", PARTITION_BY k", ", FILE_SIZE_BYTES '1MB'"])
@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_workers_encode_a_write(monkeypatch, tmp_path, format, options):
    for encoding in ("parquet.writer.ParquetEncoding", "text.writer.LineEncoding"):
        monkeypatch.delattr(f"pelton.io.{encoding}.encode")
    rows = "SELECT range AS n, range % 3 AS k FROM range(700000)"
    with pelton.connect(workers=3, executor="processes", memory_limit="100MB") as db:
        db.sql(f"COPY ({rows}) TO '{tmp_path}/out' (FORMAT {format}{options})")
    found = f"read_{format}('{tmp_path}/out{'/**/*' * bool(options)}', filename = true)"
    in_order = duckdb.connect(config={"threads": 1})
    files = in_order.sql(f"SELECT list(n), list(k::BIGINT) FROM {found} GROUP BY filename").fetchall()
    assert all(numbers == sorted(numbers) for numbers, _ in files) and (len(files) > 1) == bool(options)
    assert sorted(row for file in files for row in zip(*file, strict=True)) == duckdb.sql(rows).fetchall()


def test_a_write_starts_again_when_a_worker_dies_while_encoding(monkeypatch, tmp_path):
    from pelton.io.output.files import GrowingFile

    others, append, chunks = set(workers_of()), GrowingFile.append, []

    def killing(file, chunk):
        chunks.append(append(file, chunk))
        if len(chunks) == 3:
            for worker in set(workers_of()) - others:
                worker.kill()

    monkeypatch.setattr(GrowingFile, "append", killing)
    with pelton.connect(workers=2, executor="processes", memory_limit="100MB") as db:
        db.sql("FROM range(9000000)").write_parquet(tmp_path / "out.parquet")
    assert len(chunks) > 9000000 / 122880 + 3 and os.listdir(tmp_path) == ["out.parquet"]
    found = f"read_parquet('{tmp_path}/out.parquet', file_row_number = true)"
    assert duckdb.sql(f"SELECT count(*) FROM {found} WHERE range = file_row_number").fetchall() == [
        (9000000,)
    ]
