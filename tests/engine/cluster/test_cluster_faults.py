"""Lost workers, interrupts and mismatched nodes change no answer, and leave nothing behind."""

import os
import random
import signal
import threading
import time

import duckdb
import pytest
import tpch_data
from clusters import assert_nothing_is_left, cluster_client, in_a_file
from oracle import assert_same_table
from scripts import run_script, wait_until

import pelton

slow = pytest.mark.slow
COUNT = 3000
ENDLESS = "SELECT count(*) FROM range(20000000) a, range(1000000) b WHERE a.range + b.range = -1"


@pytest.fixture(scope="module")
def client():
    with cluster_client(2) as client:
        yield client


@pytest.fixture
def db(client, tmp_path_factory):
    wait_until(lambda: len(client.nthreads()) == 2)
    rows = duckdb.sql(f"SELECT range AS id, range % 3 AS till FROM range({COUNT})").to_arrow_table()
    with pelton.connect(executor=client, fusion="never", cluster_task_rows=500) as db:
        yield db.register("sales", in_a_file(rows, tmp_path_factory.mktemp("sales"), row_groups=6))
    assert_nothing_is_left(client)


@pytest.fixture
def fatal_marker(db, tmp_path_factory):
    """`fatal(id)` kills its worker at one late row, the first time that it gets there."""
    marker = tmp_path_factory.mktemp("marker") / "killed"

    @db.function(compile=False, parallel=True)
    def fatal(id: int) -> int:
        if id == COUNT - 600 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return id

    return marker


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*), sum(fatal(a.id) * b.till) FROM sales a JOIN sales b ON a.id = b.id + 1",
        *(
            pytest.param(sql, marks=slow)
            for sql in [
                "SELECT fatal(id) % 1000 AS k, count(*) FROM sales GROUP BY 1 ORDER BY 1",
                "SELECT fatal(id) FROM sales ORDER BY 1 DESC",
                f"SELECT fatal(id) FROM sales LIMIT {COUNT - 100} OFFSET 1",
            ]
        ),
    ],
)
def test_a_worker_killed_in_a_query(db, fatal_marker, sql):
    query = db.sql(sql)
    assert query.fetchall() == db.sql(sql.replace("fatal", "")).fetchall()
    assert fatal_marker.exists() and query.stats.retries


@pytest.mark.parametrize("keys", [["till"], pytest.param([], marks=slow)])
def test_a_worker_killed_in_a_write(db, fatal_marker, tmp_path, keys):
    target = tmp_path / ("out" if keys else "out.parquet")
    db.sql("SELECT fatal(id) AS id, till FROM sales").write_parquet(target, partition_by=keys or None)
    ids = duckdb.sql(f"SELECT id FROM '{target}{'/*/*.parquet' if keys else ''}' ORDER BY 1").fetchall()
    assert fatal_marker.exists() and ids == [(id,) for id in range(COUNT)]
    assert os.listdir(tmp_path) == [target.name]
    assert [path for path in target.rglob("*") if path.is_file() and path.suffix != ".parquet"] == []


@slow
def test_a_colocation_group_survives_its_worker(db, fatal_marker):
    db.sql("CREATE VIEW e AS SELECT id AS a, till AS b FROM sales")
    query = db.sql("SELECT fatal(vertex), component FROM connected_components('e', 'a', 'b')")
    assert query.fetchall() == [(id, id % 3) for id in range(COUNT)]
    assert fatal_marker.exists() and query.stats.colocation_groups == 1


@slow
def test_a_function_that_always_kills_its_worker_is_named(db):
    db.create_function("crash", lambda id: os._exit(1), [int], int)
    with pytest.raises(pelton.OperationalError, match=r"lost .*worker.*crash"):
        db.sql("SELECT crash(id) FROM sales WHERE id = 5").fetchall()


@slow
@pytest.mark.parametrize("seed", range(8))
def test_workers_killed_at_random(client, db, tmp_path, seed):
    chance, tables = random.Random(seed), tpch_data.tables(0.1)
    sql = list(tpch_data.QUERIES.values())[chance.choice([3, 9, 13, 18, 21]) - 1]
    if is_written := seed % 2:
        sql = (
            "SELECT l_orderkey, l_partkey, o_orderstatus FROM lineitem, orders WHERE l_orderkey = o_orderkey"
        )
    db.sql("SET cluster_task_rows = 100000; SET cluster_broadcast_size = 0")
    for name, path in tables.items():
        db.register(name, path)

    def answer():
        if not is_written:
            return db.sql(sql).to_arrow_table()
        db.sql(sql).write_parquet(tmp_path / "out", partition_by=["o_orderstatus"], mode="overwrite")
        return duckdb.sql(f"FROM '{tmp_path}/out/*/*.parquet' ORDER BY ALL").to_arrow_table()

    wanted, started = answer(), time.monotonic()
    answer()
    victim = chance.choice(list(client.run(os.getpid).values()))
    killer = threading.Timer((time.monotonic() - started) * chance.random(), os.kill, [victim, 9])
    killer.start()
    assert_same_table(answer(), wanted, ordered=True)
    killer.join()
    wait_until(lambda: len(set(client.run(os.getpid, on_error="ignore").values()) - {victim}) == 2)
    assert os.listdir(tmp_path) == ["out"] * is_written


def is_executing(client):
    return any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())


@pytest.fixture
def ctrl_c():
    """A process that was started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.parametrize("by_signal", [True, False])
def test_an_interrupt_stops_the_workers(client, db, tmp_path, by_signal):
    def interrupt():
        wait_until(lambda: is_executing(client))
        signal.raise_signal(signal.SIGINT) if by_signal else db.interrupt()

    interrupter = threading.Thread(target=interrupt)
    with pytest.raises(KeyboardInterrupt if by_signal else pelton.OperationalError):
        interrupter.start()
        db.sql(ENDLESS).write_parquet(tmp_path / "out.parquet")
    interrupter.join()
    wait_until(lambda: not is_executing(client))
    assert os.listdir(tmp_path) == []
    assert db.sql("SELECT count(*) FROM sales WHERE till = 0").fetchall() == [(COUNT // 3,)]


@slow
def test_interrupts_at_any_moment_leave_the_client_usable(client, db):
    chance, joined = random.Random(0), "SELECT count(*) FROM sales a JOIN sales b USING (id)"
    db.sql("SET cluster_broadcast_size = 0")
    for _ in range(30):
        interrupter = threading.Timer(chance.random() * 0.3, db.interrupt)
        interrupter.start()
        try:
            assert db.sql(joined).fetchall() == [(COUNT,)]
        except pelton.OperationalError as error:
            assert "interrupt" in str(error).lower()
        interrupter.join()
    assert db.sql(joined).fetchall() == [(COUNT,)]


def test_a_node_with_another_version(client, db):
    def set_version(version):
        from pelton.cluster import node

        node.VERSION = version

    odd = min(client.nthreads())
    client.run(set_version, "0.0.1", workers=[odd])
    try:
        with pytest.raises(pelton.OperationalError, match=f"{odd} has Pelton 0.0.1 .* the client has Pelton"):
            db.sql("SELECT sum(id) FROM sales").fetchall()
    finally:
        client.run(set_version, pelton.__version__)


def test_a_file_that_is_gone_when_workers_come_to_read_it(db, tmp_path):
    path = in_a_file(db.sql("FROM sales").to_arrow_table(), tmp_path)
    db.create_function("removing", lambda id: path.unlink(missing_ok=True) or id, [int], int)
    sql = f"SELECT sum(id) FROM '{path}' WHERE till IN (SELECT removing(id) FROM sales WHERE id = 1)"
    with pytest.raises(pelton.OperationalError, match=path.name):
        db.sql(sql).fetchall()


def test_a_client_that_is_closed(client):
    with type(client)(client.cluster, set_as_default=False) as other:
        db = pelton.connect(executor=other)
        assert db.sql("SELECT sum(range) FROM range(5)").fetchall() == [(10,)]
    with db, pytest.raises(pelton.OperationalError, match="The Dask client is closed"):
        db.sql("SELECT sum(range) FROM range(5)").fetchall()


def test_nothing_else_imports_dask(tmp_path):
    code = """
        import sys, pelton
        pelton.sql("FROM range(3)").write_parquet("out/")
        pelton.sql("SELECT sum(range) FROM 'out'").explain(analyze=True)
        print([name for name in sys.modules if name.startswith(("dask", "distributed", "pelton.cluster"))])
    """
    assert run_script(tmp_path, code) == "[]"
