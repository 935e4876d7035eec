"""What goes wrong at night gives the right answer or a clear error, and leaves nothing behind."""

import contextlib
import gc
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from scripts import has_ended, run_script, spill_files, start_script, wait_until, workers_of

import pelton
from pelton.io.filesystem import opening

SPILLING = "SELECT count(*) FROM (SELECT DISTINCT range, -range FROM range(6000000))"
SOURCE = "(SELECT range * 7919 % 400009 AS k, 'a text that is long enough: ' || range AS s FROM range({}))"
MIXED = [
    f"SELECT count(*), max(m) FROM (SELECT max(s) m FROM {SOURCE} GROUP BY k)",
    f"SELECT count(*), min(a.s || b.s) FROM {SOURCE} a FULL JOIN {SOURCE} b ON a.k = b.k + 1",
    f"SELECT s FROM {SOURCE} ORDER BY k, s LIMIT 3 OFFSET 900",
    f"SELECT sum(r * k) FROM (SELECT k, rank() OVER (PARTITION BY k % 90 ORDER BY s) r FROM {SOURCE})",
    f"SELECT sum(t) FROM (SELECT sum(k) OVER (ORDER BY s) t FROM {SOURCE})",
    f"WITH w AS MATERIALIZED {SOURCE} SELECT max(s), sum(k) FROM (FROM w UNION ALL FROM w)",
    f"SELECT s FROM {SOURCE} WHERE k % 2 = 1 LIMIT 2",
]


def with_answers(rows):
    return [(sql, duckdb.sql(sql).fetchall()) for sql in (each.replace("{}", str(rows)) for each in MIXED)]


def is_all_free(db, folder):
    gc.collect()
    return db._database._pool.arena.free_bytes(1) == 1 and not spill_files(folder)


@pytest.mark.linux("/proc")
def test_a_parent_that_is_killed_while_it_spills_leaves_nothing(tmp_path):
    code = f"""
        import pelton
        db = pelton.connect(workers=2, executor="processes", memory_limit="40MB", temp_directory="spills")
        while True:
            db.sql({SPILLING!r}).fetchall()
    """
    shared = set(os.listdir("/dev/shm"))
    with start_script(tmp_path, code) as parent:
        wait_until(lambda: spill_files(tmp_path / "spills"))
        workers = workers_of(parent.pid)
        parent.send_signal(signal.SIGKILL)
    assert len(workers) == 2
    wait_until(lambda: all(map(has_ended, workers)))
    assert os.listdir(tmp_path / "spills") == []
    assert not [name for name in set(os.listdir("/dev/shm")) - shared if "pelton" in name]


@pytest.mark.parametrize("sql", [SPILLING, "CREATE OR REPLACE TABLE t AS FROM range(9000000)"])
@pytest.mark.posix("ulimit")
def test_a_temporary_folder_that_is_full_or_unusable(tmp_path, sql):
    (tmp_path / "file").touch()
    code = f"""
        import resource
        import pelton

        db = pelton.connect(workers=2, executor="processes", memory_limit="40MB")
        for folder, size in [("file/within", -1), ("spills", 55_000_000), ("spills", -1)]:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))
            try:
                db.sql(f"SET temp_directory = '{{folder}}'; " + {sql!r} + "; " + {SPILLING!r}).fetchall()
                print("done")
            except pelton.OperationalError as error:
                print(error)
    """
    unusable, full, usable = run_script(tmp_path, code).splitlines()
    assert unusable.startswith(f'Could not spill to "{tmp_path}/file/within": Not a directory')
    assert full.startswith(f'Could not spill to "{tmp_path}/spills": File too large')
    assert usable == "done"


def test_processes_that_fill_one_cache_at_once(tmp_path):
    code = """
        import pelton
        result = pelton.connect().sql("SELECT range * 2 FROM range(3)")
        print(result.fetchall(), result.stats.kernels_compiled)
    """
    with contextlib.ExitStack() as stack:
        folders = [tmp_path / str(number) for number in range(4)]
        for folder in folders:
            folder.mkdir()
        cache = {"PELTON_CACHE_DIR": str(tmp_path / "cache")}
        processes = [stack.enter_context(start_script(folder, code, **cache)) for folder in folders[1:]]
        outputs = [process.communicate() for process in processes]
    assert all(out.startswith("[(0,), (2,), (4,)]") and not errors for out, errors in outputs)
    assert run_script(folders[0], code, **cache) == "[(0,), (2,), (4,)] 0"
    suffixes = sorted(
        path.suffix for path in (tmp_path / "cache" / "kernels").iterdir() if path.suffix != ".lock"
    )
    assert suffixes == [".o"] * sum(int(out.split()[-1]) for out, _ in outputs)


WRITERS = {
    "parquet": lambda table, file: pq.write_table(table, file, compression="none", use_dictionary=False),
    "csv": pyarrow.csv.write_csv,
}


@pytest.mark.parametrize("format", WRITERS)
def test_a_file_that_is_written_over_in_place_after_it_was_opened(plain_db, tmp_path, monkeypatch, format):
    path, read_some = tmp_path / f"t.{format}", opening._LocalFile._read_some

    def write(value):
        with open(path, "r+b" if path.exists() else "wb") as file:
            WRITERS[format](pa.table({"x": np.full(1000, value)}), file)
        os.utime(path, (value, value))

    write(1)
    result = plain_db.sql(f"SELECT sum(x) FROM '{path}'")
    monkeypatch.setattr(opening._LocalFile, "_read_some", lambda *given: write(2) or read_some(*given))
    with pytest.raises(pelton.OperationalError, match="changed while the query was reading it"):
        result.fetchall()


@pytest.mark.parametrize("gigabytes", [2, 4])
@pytest.mark.linux("ulimit -v")
def test_little_address_space_and_no_home(tmp_path, gigabytes):
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, ({gigabytes} << 30, {gigabytes} << 30))
        import pelton

        db = pelton.connect(workers=2, cache_directory={pelton.connect()._session.settings.cache_directory!r})
        result = db.sql("SELECT count(*) FROM (SELECT DISTINCT range, -range FROM range(30000000))")
        print(result.fetchall(), result.stats.spilled_bytes > 0)
        print(pelton.sql("SELECT max(range) FROM range(3)").fetchall() if {gigabytes} > 2 else [(2,)])
    """
    homeless = {"HOME": "/proc/nobody", "XDG_CACHE_HOME": "", "PELTON_CACHE_DIR": ""}
    assert run_script(tmp_path, code, **homeless).splitlines() == ["[(30000000,)] True", "[(2,)]"]


@pytest.mark.parametrize("rounds", [4, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.linux("/proc")
def test_killing_workers_and_interrupting_at_random(tmp_path, rounds):
    chance, others, queries = random.Random(rounds), set(workers_of()), with_answers(400_000)
    settings = {"workers": 2, "executor": "processes", "memory_limit": "40MB", "temp_directory": tmp_path}
    outcomes = set()

    def kill():
        for worker in sorted(set(workers_of()) - others, key=lambda each: each.pid)[-1:]:
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()

    with pelton.connect(**settings) as db, ThreadPoolExecutor(1) as thread:
        seconds = []
        for sql, answer in queries * 2:
            started = time.monotonic()
            assert db.sql(sql).fetchall() == answer
            seconds.append(time.monotonic() - started)
        files = psutil.Process().num_fds()
        for _ in range(rounds):
            number = chance.randrange(len(queries))
            (sql, answer), faults = (
                queries[number],
                chance.choices([kill, kill, db.interrupt], k=chance.randint(1, 3)),
            )
            result = db.sql(sql)
            running = thread.submit(result.fetchall)
            for fault in faults:
                time.sleep(chance.random() * seconds[len(queries) + number])
                fault()
            try:
                assert running.result(timeout=200) == answer
                outcomes.add("restarted" if result.stats.retries else "missed")
            except pelton.OperationalError as error:
                is_interrupted = db.interrupt in faults and "interrupted" in str(error)
                assert is_interrupted or (faults == [kill] * 3 and "each of 3 attempts" in str(error)), error
                outcomes.add("failed")
            wait_until(lambda: is_all_free(db, tmp_path))
        assert psutil.Process().num_fds() <= files
    assert outcomes >= {"restarted", "failed"}
    assert set(workers_of()) <= others


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.linux("/proc")
def test_many_queries_from_many_threads_leave_memory_and_files_level(tmp_path, count):
    queries, spills = (
        with_answers(1000) * 8 + with_answers(50_000) * 2 + with_answers(300_000)[:2],
        tmp_path / "s",
    )
    pq.write_table(pa.table({"x": np.arange(300_000)}), tmp_path / "t.parquet", row_group_size=50_000)
    others = set(workers_of())

    def work(number):
        own = f"t{threading.get_ident()}"
        if number % 10 == 0:
            db.sql(f"CREATE OR REPLACE TABLE {own} AS FROM '{tmp_path}/t.parquet'")
            assert db.sql(f"SELECT max(x) FROM {own}").fetchall() == [(299_999,)]
            db.sql(f"DROP TABLE {own}")
        elif number % 10 == 1:
            assert len(db.sql(f"FROM '{tmp_path}/t.parquet'").to_arrow_reader().read_next_batch())
        elif number % 10 == 2:
            with pytest.raises(pelton.DataError):
                db.sql(f"SELECT x::TINYINT FROM '{tmp_path}/t.parquet'").fetchall()
        else:
            sql, answer = random.Random(number).choice(queries)
            assert db.sql(sql).fetchall() == answer

    def level_after(numbers):
        list(threads.map(work, numbers))
        wait_until(lambda: is_all_free(db, spills))
        processes = [psutil.Process(), *(set(workers_of()) - others)]
        private = sum(each.memory_info().rss - each.memory_info().shared for each in processes)
        return private, sum(each.num_fds() for each in processes)

    settings = {"workers": 2, "executor": "processes", "fusion": "never", "temp_directory": spills}
    with pelton.connect(memory_limit="256MB", **settings) as db, ThreadPoolExecutor(8) as threads:
        for sql, _ in queries:
            db.sql(sql).fetchall()
        before, after = level_after(range(count // 2)), level_after(range(count))
    assert after[1] == before[1]
    assert after[0] < before[0] + (40 << 20), (before, after)
