"""Interrupts always take effect, and connections keep to one memory budget."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow as pa
import pyarrow.fs
import pytest
from scripts import has_ended, wait_until, workers_of

import pelton
from pelton.io.filesystem.stores import Store
from pelton.kernels.compiler import store
from pelton.platform import resources

SUM = "SELECT sum(range) FROM range(3000000)"
ANSWER = [(4499998500000,)]


def interrupted(db, work, has_begun):
    """`work` would never end by itself, so a failure is a timeout."""
    thread = ThreadPoolExecutor(1)
    outcome = thread.submit(work)
    wait_until(has_begun)
    db.interrupt()
    with pytest.raises(pelton.OperationalError, match="interrupted"):
        outcome.result(60)
    thread.shutdown()


@pytest.mark.parametrize("workers_used", [1, 2])
@pytest.mark.linux("SIGSTOP and waitid")
def test_stopped_workers_are_replaced_after_an_interrupt(workers_used):
    before = set(workers_of())
    with pelton.connect(workers=2, executor="processes") as db:
        assert db.sql(SUM).fetchall() == ANSWER
        workers = set(workers_of()) - before
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
        wait_until(lambda: all(worker.status() == psutil.STATUS_STOPPED for worker in workers))
        db.sql(f"SET workers = {workers_used}")
        runner = db._database._pool._processes[0].runner
        interrupted(db, db.sql(SUM).fetchall, lambda: runner._working_on)
        db.sql("SET workers = 2")
        assert db.sql(SUM).fetchall() == ANSWER
        assert len(workers) == 2 and all(map(has_ended, workers))


def test_a_worker_that_is_stuck_in_none_of_the_users_code_is_replaced():
    before = set(workers_of())
    with pelton.connect(workers=1, executor="processes") as db:
        # This leaves the worker unable to start any later task.
        trap = "import time, pelton.scheduler.host as h\n"
        trap += "h.HostedTask.__init__ = lambda *_, **__: time.sleep(1000)"
        db.create_function("spoil", lambda: exec(trap, {}), [], int | None, parallel=True)
        db.sql("SELECT spoil()").fetchall()
        (worker,) = set(workers_of()) - before
        runner = db._database._pool._processes[0].runner
        interrupted(db, db.sql(SUM).fetchall, lambda: runner._working_on)
        assert db.sql(SUM).fetchall() == ANSWER and has_ended(worker)


@pytest.mark.parametrize(
    "step", ["api.scripts.parse", "session.prepared.bind", "planner.optimizer.cost.join_order.order_joins"]
)
def test_planning_is_interrupted_at_any_step(plain_db, monkeypatch, step):
    has_begun = threading.Event()

    def endless(*arguments):
        has_begun.set()
        while True:
            try:  # noqa: SIM105
                sum(range(99))
            except Exception:
                pass

    cursor, query = plain_db.cursor(), "SELECT count(*) FROM range(9) JOIN range(5) USING (range)"
    with monkeypatch.context() as patch:
        patch.setattr(f"pelton.{step}", endless)
        interrupted(plain_db, lambda: cursor.execute(query).fetchall(), has_begun.is_set)
    assert cursor.execute(query).fetchall() == [(5,)]


@pytest.mark.parametrize("query", ["SELECT 6 * 7", "SELECT range + 42 FROM range(1)"])
def test_a_wait_for_the_compiler_is_interrupted(tmp_path, query):
    with pelton.connect(workers=1, cache_directory=tmp_path) as db:
        before = set(threading.enumerate())
        with store._compiling:
            interrupted(
                db,
                lambda: db.sql(query).fetchall(),
                lambda: any("_compile" in thread.name for thread in set(threading.enumerate()) - before),
            )
        assert db.sql(query).fetchall() == [(42,)]


def test_a_listing_that_hangs_is_interrupted(plain_db, monkeypatch, tmp_path):
    has_begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(Store, "below", lambda *given, **named: has_begun.set() or may_end.wait())
    filesystem = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    try:
        interrupted(
            plain_db,
            lambda: plain_db.register("t", "t/*.parquet", filesystem=filesystem).sql("FROM t"),
            has_begun.is_set,
        )
    finally:
        may_end.set()


def test_an_interrupt_at_any_moment_leaves_the_connection_usable(plain_db):
    tables = ", ".join(f"range(3) t{n}(a)" for n in range(9))
    conditions = " AND ".join(f"t{n}.a = t{n + 1}.a" for n in range(8))
    for delay in range(40):
        timer = threading.Timer(delay / 1000, plain_db.interrupt)
        timer.start()
        try:
            assert plain_db.sql(f"SELECT count(*), {delay} FROM {tables} WHERE {conditions}").fetchall() == [
                (3, delay)
            ]
        except pelton.OperationalError as error:
            assert "interrupted" in str(error)
        timer.join()
        assert plain_db.sql("SELECT 1").fetchall() == [(1,)]


def test_connections_share_the_default_limit_but_not_their_own(monkeypatch, tmp_path):
    monkeypatch.setattr(resources, "usable_memory_bytes", lambda: 160_000_000)
    sort = "FROM range(5000000) ORDER BY -range"
    with pelton.connect(workers=1, temp_directory=tmp_path) as first:
        limit = first._database.settings.memory_limit
        others = [pelton.connect(workers=1, temp_directory=tmp_path) for _ in range(3)]
        readers = [db.sql(sort).to_arrow_reader() for db in (first, *others)]
        starts = [reader.read_next_batch() for reader in readers]
        arenas = [db._database._pool.arena for db in (first, *others)]
        held = sum(arena.bytes_in_use for arena in arenas)
        assert held <= limit
        with pelton.connect(workers=1, memory_limit=int(limit), temp_directory=tmp_path) as own:
            result = own.sql(sort)
            assert len(result.to_arrow_table()) == 5000000 and result.stats.peak_memory_bytes > limit - held
        for start, reader in zip(starts, readers, strict=True):
            rows = pa.Table.from_batches([start, *reader])["range"].to_numpy()
            assert len(rows) == 5000000 and (rows[:-1] - rows[1:] == 1).all()
        for db in others:
            db.close()


@pytest.mark.linux("control groups")
def test_the_default_limit_respects_memory_high(monkeypatch, tmp_path):
    (tmp_path / "memory.max").write_text("900000000\n")
    monkeypatch.setattr(resources, "_control_groups", lambda controller: [tmp_path])
    for high, usable in [("max", 900_000_000), ("300000000", 300_000_000)]:
        (tmp_path / "memory.high").write_text(f"{high}\n")
        assert resources.usable_memory_bytes() == usable
