"""Workers: where they can be started from, how queries are stopped, and that nothing is left behind."""

import contextlib
import ctypes
import gc
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from scripts import has_ended, run_script, start_script, wait_until, workers_of

import pelton
from pelton.memory.arena import Arena
from pelton.scheduler.scratch import Scratch

SUM = "SELECT sum(range) FROM range(3000000)"
ANSWER = [(sum(range(3_000_000)),)]
ENDLESS = {
    "scan": "SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 9",
    "nested loop": "SELECT count(*) FROM range(3000000) a(i), range(3000000) b(j) WHERE i + j < 0",
}


class Workers:
    """The worker processes that have started since this was made."""

    def __init__(self):
        self._before = set(workers_of())

    def now(self):
        return [child for child in workers_of() if child not in self._before]

    def wait_until_busy(self):
        idle = {worker: worker.cpu_times().user for worker in self.now()}
        wait_until(lambda: any(worker.cpu_times().user > before + 0.1 for worker, before in idle.items()))


def test_workers_start_on_first_need_and_end_with_the_connection():
    workers = Workers()
    with pelton.connect(workers=3) as db:
        db.sql("SELECT count(*) FROM range(1000)").fetchall()
        assert workers.now() == []
        assert db.sql(SUM).fetchall() == ANSWER
        wait_until(lambda: len(workers.now()) == 3)
        started = workers.now()
        assert db.sql(SUM).fetchall() == ANSWER
        assert workers.now() == started
    assert workers.now() == []


@pytest.mark.linux("/proc")
def test_nothing_outlives_a_connection_even_one_that_is_never_closed():
    def held():
        gc.collect()
        me = psutil.Process()
        mapped = [
            area.path
            for area in me.memory_maps(grouped=False)
            if "pelton" in area.path and "memfd" in area.path
        ]
        return me.num_fds(), len(me.children(recursive=True)), len(mapped)

    def held_after_queries():
        for executor in ("processes", "threads"):
            assert pelton.connect(workers=2, executor=executor).sql(SUM).fetchall() == ANSWER
        return held()

    assert held_after_queries() == held_after_queries()


def test_memory_returns_to_the_account_after_any_ending(db):
    db.sql("SELECT count(*) FROM range(500000) a JOIN range(500000) b USING (range)").fetchall()
    db.sql("FROM range(10000000) LIMIT 1").fetchall()
    with pytest.raises(pelton.DataError):
        db.sql("SELECT 1 // (range - 700000) FROM range(1000000) GROUP BY range ORDER BY 1").fetchall()
    arena = db._database._pool.arena

    def is_all_free():
        gc.collect()
        reservation = arena.reserve(1, 1 << 40)
        return arena.bytes_in_use == reservation.block.size

    wait_until(is_all_free)


@pytest.mark.parametrize(("releases_holes", "megabytes"), [(False, 48), (True, 32)])
@pytest.mark.linux("memfd")
def test_a_reservation_that_releases_holes_gives_back_the_holes_that_it_cannot_use(releases_holes, megabytes):
    def filled(size, byte, **options):
        reservation = arena.reserve(size, 1 << 40, **options)
        ctypes.memset(reservation.address, byte, size)
        return reservation

    with contextlib.closing(Arena()) as arena:
        kept = [filled(4 << 20, 1) for _ in range(8)][1::2]
        filled(16 << 20, 2, releases_holes=releases_holes)
        assert os.fstat(arena.mapping.shared.descriptor).st_blocks * 512 == megabytes << 20
        assert all(
            ctypes.string_at(reservation.address, 4 << 20) == b"\1" * (4 << 20) for reservation in kept
        )


@pytest.mark.linux("memfd")
def test_pages_that_holes_have_pushed_far_past_the_limit_go_back_once_idle():
    limit, megabyte = 32 << 20, 1 << 20

    def filled(size):
        reservation = arena.reserve(size, limit)
        ctypes.memset(reservation.address, 1, size)
        return reservation

    def resident():
        return os.fstat(arena.mapping.shared.descriptor).st_blocks * 512

    with contextlib.closing(Arena()) as arena:
        scattered = [filled(megabyte) for _ in range(32)][::2]
        large = filled(16 * megabyte)
        assert resident() == 1.5 * limit
        del large
        filled(megabyte)
        assert resident() <= 1.25 * limit
        assert all(ctypes.string_at(each.address, megabyte) == b"\1" * megabyte for each in scattered)


def test_script_needs_no_main_guard_and_is_run_once(tmp_path):
    (tmp_path / "pickle.py").write_text("raise SystemExit('a file in the working folder was imported')")
    code = f"""
        import sys
        sys.path.pop(0)
        import pelton
        print(pelton.connect(workers=2, executor="processes").sql({SUM!r}).fetchall())
    """
    assert run_script(tmp_path, code) == str(ANSWER)


@pytest.mark.parametrize("method", [pytest.param("fork", marks=pytest.mark.posix("fork")), "spawn"])
def test_from_a_child_of_the_users_own_pool(tmp_path, method):
    code = f"""
        import multiprocessing, warnings
        import pelton

        warnings.simplefilter("ignore", DeprecationWarning)
        db = pelton.connect(workers=2, executor="processes")
        db.sql("CREATE TABLE t AS FROM range(3000000)")

        def total(_):
            return db.sql("SELECT sum(range) FROM t").fetchall()

        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                db.sql("CREATE OR REPLACE TABLE t AS SELECT 0 * range AS range FROM range(3000000)")
                db.sql("SELECT -range FROM range(9000000)").to_arrow_table()
                print(pool.map(total, range(2)), total(0))
    """
    assert run_script(tmp_path, code) == f"{[ANSWER] * 2} [(0,)]"


@pytest.mark.posix("fork")
def test_forked_child_cannot_disturb_its_parents_stream(tmp_path):
    code = """
        import os, signal, threading, warnings
        import pelton

        warnings.simplefilter("ignore", DeprecationWarning)
        db = pelton.connect(workers=2, executor="processes")
        reader = db.sql("FROM range(9000000)").to_arrow_reader()
        rows = len(reader.read_next_batch())
        steps = threading.Barrier(2)

        def reserve_slowly():
            with db._database._pool.arena._lock:
                steps.wait(), steps.wait()

        threading.Thread(target=reserve_slowly).start()
        steps.wait()
        if os.fork() == 0:
            signal.alarm(60)
            try:
                reader.read_next_batch()
            except pelton.OperationalError as error:
                print(error, flush=True)
            db.close()
            os._exit(0)
        steps.wait()
        assert os.wait()[1] == 0
        print(rows + reader.read_all().num_rows)
    """
    refusal, rows = run_script(tmp_path, code).splitlines()
    assert "forked child" in refusal
    assert rows == "9000000"


@pytest.mark.posix("sockets that are files")
def test_from_a_notebook_kernel(tmp_path):
    cell = f"import pelton; pelton.connect(workers=2, executor='processes').sql({SUM!r})"
    code = f"""
        from jupyter_client.manager import KernelManager

        manager, shown = KernelManager(transport="ipc", ip="kernel"), []
        manager.start_kernel()
        client = manager.client()
        client.start_channels()
        client.wait_for_ready()
        client.execute_interactive({cell!r}, output_hook=lambda message: shown.append(message["content"]))
        client.stop_channels()
        manager.shutdown_kernel()
        print([content["data"]["text/html"] for content in shown if "data" in content])
    """
    assert f"<td>{ANSWER[0][0]}</td>" in run_script(tmp_path, code, IPYTHONDIR=str(tmp_path))


@pytest.mark.parametrize("query", ENDLESS)
@pytest.mark.parametrize(
    "settings", [{"workers": 1}, {"executor": "threads"}, {"executor": "processes"}], ids=str
)
@pytest.mark.posix("process groups")
def test_ctrl_c_stops_a_query_and_leaves_the_connection_usable(tmp_path, settings, query):
    code = f"""
        import os, signal, threading
        import pelton

        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.setpgrp()
        db = pelton.connect(**{settings!r})
        threading.Timer(1.5, os.killpg, (0, signal.SIGINT)).start()
        try:
            db.sql({ENDLESS[query]!r}).fetchall()
        except KeyboardInterrupt:
            print(db.sql({SUM!r}).fetchall())
    """
    assert run_script(tmp_path, code) == str(ANSWER)


@pytest.mark.posix("signals")
def test_ctrl_c_ends_a_wait_although_polars_has_its_own_handler(tmp_path):
    code = """
        import os, signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        import pelton, polars

        db, parent = pelton.connect(workers=2, executor="processes"), os.getpid()

        @db.function(parallel=True, compile=False)
        def sleepy(n: int) -> int:
            time.sleep(0.2)
            os.kill(parent, signal.SIGINT)
            time.sleep(30)
            open("woke", "w").close()
            return n

        try:
            db.sql("SELECT sleepy(range) FROM range(1)").fetchall()
        except KeyboardInterrupt:
            print(os.path.exists("woke"))
    """
    assert run_script(tmp_path, code) == "False"


def test_no_python_code_runs_when_a_buffer_is_freed():
    """Ctrl-C could land in it, and would then be dropped."""
    start = SimpleNamespace(scratch=SimpleNamespace(size=400), slab_bytes=400, share=400)
    pool, events = Scratch(start, SimpleNamespace(address=lambda block: 4096), None), []
    buffer = pool.allocate(8)
    sys.setprofile(lambda frame, event, argument: events.append(event))
    del buffer
    sys.setprofile(None)
    assert "call" not in events
    assert pool.allocate(8) == 4096


@pytest.mark.parametrize("settings", [{"workers": 1}, {"executor": "threads"}], ids=str)
def test_task_that_cannot_be_set_up_is_an_error(monkeypatch, settings):
    def refuse(*arguments):
        raise MemoryError

    with pelton.connect(**settings) as db:
        with monkeypatch.context() as patch, pytest.raises(pelton.OperationalError, match="Out of memory"):
            patch.setattr("pelton.scheduler.host.Task", refuse)
            db.sql(SUM).fetchall()
        assert db.sql(SUM).fetchall() == ANSWER


def test_exit_with_paused_readers_is_quiet(tmp_path):
    code = """
        import pelton

        connections = [pelton.connect(workers=2, executor=name) for name in ("processes", "threads")]
        readers = [db.sql("FROM range(1000000000000)").to_arrow_reader() for db in connections * 3]
        print({reader.read_next_batch()[0][0].as_py() for reader in readers})
    """
    assert run_script(tmp_path, code) == "{0}"


def test_interrupt_from_another_thread(db):
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(db.sql(ENDLESS["scan"]).fetchall)
        wait_until(lambda: db.interrupt() or running.done())
        with pytest.raises(pelton.OperationalError, match="interrupted"):
            running.result()
    assert db.sql(SUM).fetchall() == ANSWER


def test_closing_ends_a_running_query():
    workers, db = Workers(), pelton.connect(workers=2, executor="processes")
    db.sql(SUM).fetchall()
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(db.sql(ENDLESS["scan"]).fetchall)
        workers.wait_until_busy()
        db.close()
        with pytest.raises(pelton.OperationalError, match="closed"):
            running.result()
    assert workers.now() == []


def test_threads_share_a_connection(db):
    def total(n):
        rows = 200_000 + n
        sql = f"SELECT sum(a.range) FROM range({rows}) a JOIN range({rows}) b USING (range)"
        return db.sql(sql).fetchall() == [(sum(range(rows)),)]

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(total, range(36)))


def test_query_restarts_when_a_worker_dies_and_gives_up_in_the_end():
    workers = Workers()
    with pelton.connect(workers=2, executor="processes") as db, ThreadPoolExecutor(1) as threads:
        result = db.sql("SELECT count(*) FROM range(1000000000) WHERE range % 10 = 3")
        db.sql(SUM).fetchall()
        running = threads.submit(result.fetchall)
        wait_until(lambda: all(each.runner._working_on for each in db._database._pool._processes))
        workers.now()[0].kill()
        assert (running.result(), result.stats.retries) == ([(100_000_000,)], 1)

        running = threads.submit(db.sql(ENDLESS["scan"]).fetchall)
        wait_until(lambda: kill(workers.now()) or running.done())
        with pytest.raises(pelton.OperationalError, match=r"lost.*3 attempts"):
            running.result()
        assert db.sql(SUM).fetchall() == ANSWER


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP"])
@pytest.mark.linux("the fork server")
def test_a_fork_server_that_is_killed_or_suspended_is_replaced(fault):
    others = set(psutil.Process().children(recursive=True))
    with pelton.connect(workers=2, executor="processes") as db:
        assert db.sql(SUM).fetchall() == ANSWER
        (server,) = set(psutil.Process().children()) - others
        first = [server, *server.children()]
        server.send_signal(getattr(signal, fault))
        db.sql("SET workers = 3")
        assert db.sql(SUM).fetchall() == ANSWER
        wait_until(lambda: all(map(has_ended, first)))
        (server,) = set(psutil.Process().children()) - others
        wait_until(lambda: db.sql(SUM).fetchall() == ANSWER and len(server.children()) == 3)
    assert len(first) == 3 and set(psutil.Process().children(recursive=True)) <= others


@pytest.mark.linux("the fork server")
def test_the_fork_server_has_one_thread():
    others = set(psutil.Process().children())
    with pelton.connect(workers=2, executor="processes") as db:
        assert db.sql(SUM).fetchall() == ANSWER
        assert [server.num_threads() for server in set(psutil.Process().children()) - others] == [1]


def test_workers_that_cannot_start_are_an_error_and_are_tried_again(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\nif os.path.exists(__file__ + '.on'):\n    os._exit(7)\n"
    )
    (switch := tmp_path / "sitecustomize.py.on").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pelton.connect(workers=2, executor="processes") as db:
        with pytest.raises(pelton.OperationalError, match="exit status 7"):
            db.sql(SUM).fetchall()
        switch.unlink()
        assert db.sql(SUM).fetchall() == ANSWER


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def test_stream_is_not_restarted_once_rows_have_gone_out():
    workers = Workers()
    with pelton.connect(workers=2, executor="processes") as db:
        reader = db.sql("FROM range(100000000)").to_arrow_reader()
        reader.read_next_batch()
        kill(workers.now())
        with pytest.raises(pelton.OperationalError, match="had been delivered"):
            reader.read_all()


def test_workers_end_when_their_parent_is_killed(tmp_path):
    code = f"""
        import os, pelton
        db = pelton.connect(workers=2, executor="processes")
        print(os.getpid(), db.sql({SUM!r}).fetchall(), flush=True)
        db.sql({ENDLESS["scan"]!r}).fetchall()
    """
    with start_script(tmp_path, code) as script:
        parent = psutil.Process(int(script.stdout.readline().split()[0]))
        workers, started = workers_of(parent.pid), parent.children(recursive=True)
        parent.kill()
    assert len(workers) == 2
    wait_until(lambda: all(map(has_ended, started)))


def test_worker_that_is_stuck_in_a_step_ends_with_its_parent(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "class Job:\n"
        "    splits = 1\n"
        "    def run(self, task):\n"
        "        print('stuck', flush=True)\n"
        "        for _ in range(10**10): pass\n"
        "        yield\n"
    )
    code = """
        import pelton, stuck
        from pelton.scheduler.task_group import TaskGroup

        session = pelton.connect()._session
        scheduler = session.scheduler(session.settings, None)
        TaskGroup(scheduler, stuck.Job(), scheduler.pool.processes(1), []).outputs()
    """
    with start_script(tmp_path, code) as parent:
        assert parent.stdout.readline() == "stuck\n"
        (worker,) = workers_of(parent.pid)
        parent.kill()
    wait_until(lambda: has_ended(worker))
