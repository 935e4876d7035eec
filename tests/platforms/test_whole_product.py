"""What must work on every system. Other tests go deeper into each subject, some only on Linux."""

import os
import shutil
import subprocess
import sys
import threading
import time

import duckdb
import psutil
import pytest
import tpch_data
from oracle import assert_same_answer
from scripts import has_ended, press_ctrl_c, run_script, spill_files, start_script, wait_until, workers_of

import pelton

pytestmark = pytest.mark.slow

ROWS = 3_000_000


@pytest.fixture(scope="module")
def two_workers():
    with pelton.connect(workers=2, executor="processes") as db:
        yield db


@pytest.fixture(scope="module")
def tpch(tmp_path_factory):
    return tpch_data.tables(0.1, tmp_path_factory.mktemp("tpch"))


def staged_in(folder):
    return [name for name in os.listdir(folder) if name.startswith(".pelton")]


@pytest.mark.parametrize("name", tpch_data.QUERIES)
def test_tpch_on_two_worker_processes(two_workers, tpch, name):
    assert assert_same_answer(two_workers, tpch_data.QUERIES[name], tpch, ordered=True).num_rows
    assert two_workers._database._pool.has_processes


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), sum(n), max(k) FROM (SELECT 'k' || range AS k, count(*) AS n FROM t GROUP BY k)",
        "SELECT count(*), sum(a.range - b.range // 2) FROM t a JOIN t b ON a.range * 3 = b.range * 6",
        "SELECT sum(range * (n % 7)) FROM (SELECT *, rank() OVER (ORDER BY range * 79 % 1000003) n FROM t)",
    ],
    ids=["aggregate", "join", "sort"],
)
def test_a_query_that_spills(tmp_path, query):
    query = query.replace(" t", f" range({ROWS})")
    with pelton.connect(workers=2, executor="processes", memory_limit="48MB", temp_directory=tmp_path) as db:
        result = db.sql(query)
        assert result.fetchall() == duckdb.sql(query).fetchall()
        assert result.stats.spilled_bytes > 0
    wait_until(lambda: not spill_files(tmp_path))


def test_a_table_that_outgrows_memory(tmp_path):
    with pelton.connect(workers=2, memory_limit="48MB", temp_directory=tmp_path) as db:
        db.sql(f"CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT); INSERT INTO t (id) FROM range({ROWS})")
        assert spill_files(tmp_path)
        assert db.sql("SELECT count(*), sum(id) FROM t").fetchall() == [(ROWS, sum(range(ROWS)))]


def test_a_compiled_and_a_plain_function(two_workers):
    @two_workers.function
    def steps(n: int) -> int:
        count = 0
        while n > 1:
            n, count = n // 2 if n % 2 == 0 else 3 * n + 1, count + 1
        return count

    @two_workers.function(parallel=True)
    def process_of(n: int) -> str:
        return f"{os.getpid()} {sys.prefix}"

    def expected(n):
        return 0 if n <= 1 else 1 + expected(n // 2 if n % 2 == 0 else 3 * n + 1)

    compiled = two_workers.sql("SELECT sum(steps(range)) FROM range(20000)")
    assert compiled.fetchall() == [(sum(map(expected, range(20000))),)]
    assert "compiled" in compiled.explain() and compiled.stats.rows_left_to_python == 0
    places = two_workers.sql("SELECT DISTINCT process_of(range) FROM range(300000)").fetchall()
    assert places and set(places) <= {(f"{each.pid} {sys.prefix}",) for each in workers_of()}


def test_a_killed_worker_is_replaced(two_workers, tmp_path):
    mark, parent = str(tmp_path / "killed"), os.getpid()

    @two_workers.function(vectorized=True, parallel=True)
    def fatal(numbers: int) -> int:
        if numbers[0].as_py() > ROWS // 2 and os.getpid() != parent and not os.path.exists(mark):
            open(mark, "w").close()
            os.kill(os.getpid(), 9)
        return numbers

    result = two_workers.sql(f"SELECT count(*), sum(fatal(range)) FROM range({ROWS})")
    assert (result.fetchall(), result.stats.retries) == ([(ROWS, sum(range(ROWS)))], 1)


@pytest.mark.parametrize("mode", ["overwrite", "overwrite_partitions", "append"])
def test_ctrl_c_during_a_partitioned_write_leaves_the_old_rows_and_the_workers(two_workers, tmp_path, mode):
    out, mark = tmp_path / "out", tmp_path / "asleep"
    two_workers.sql("SELECT range AS n, range % 4 AS k FROM range(8)").write_parquet(out, partition_by=["k"])

    def sleepy(numbers: int) -> int:
        if numbers[0].as_py() >= 8 * ROWS:
            mark.touch()
            time.sleep(300)
        return numbers

    def interrupt():
        wait_until(lambda: mark.exists() and list(tmp_path.glob(".pelton*/output/k=*/*")))
        workers.extend(workers_of())
        press_ctrl_c()

    two_workers.function(sleepy, name=f"sleepy_{mode}", vectorized=True, parallel=True)
    rows = two_workers.sql(f"SELECT sleepy_{mode}(range) AS n, range % 4 AS k FROM range({10 * ROWS})")
    workers, started = [], time.monotonic()
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        rows.write_parquet(out, partition_by=["k"], mode=mode)
    assert staged_in(tmp_path) == []
    assert two_workers.sql("SELECT count(*), sum(n) FROM ?", [out]).fetchall() == [(8, 28)]
    assert time.monotonic() - started < 200 and not any(map(has_ended, workers))


def test_a_killed_writer_leaves_the_old_rows_and_no_worker(plain_db, tmp_path):
    code = """
        import os, time, pelton
        db = pelton.connect(workers=2, executor="processes")
        writer = os.getpid()

        @db.function(vectorized=True, parallel=True)
        def sleepy(numbers: int) -> int:
            print(writer, os.getpid(), flush=True)
            time.sleep(300)

        rows = db.sql("SELECT sleepy(range) AS n, 0 AS k FROM range(9)")
        rows.write_csv("out", partition_by="k", mode="overwrite")
    """
    old = plain_db.sql("SELECT 7 AS n, 0 AS k")
    old.write_csv(tmp_path / "out", partition_by="k")
    with start_script(tmp_path, code) as script:
        writer, worker = (psutil.Process(int(pid)) for pid in script.stdout.readline().split())
        writer.kill()
        wait_until(lambda: has_ended(worker))
    assert plain_db.sql("FROM ?", [tmp_path / "out"]).fetchall() == [(7, 0)]
    assert len(staged_in(tmp_path)) == 1
    old.write_csv(tmp_path / "next.csv")
    assert staged_in(tmp_path) == []


def test_no_file_or_folder_is_held_between_queries(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    with pelton.connect(workers=2, executor="processes") as db:
        for name in ("t.parquet", "t.csv", "t.json"):
            db.sql(f"COPY (FROM range(500000)) TO '{name}'")
            db.sql(f"COPY (SELECT range + 1 AS range FROM '{name}') TO '{name}'")
            assert db.sql(f"SELECT min(range), count(*) FROM '{name}'").fetchall() == [(1, 500000)]
        monkeypatch.chdir(tmp_path)
        shutil.rmtree(folder.rename(tmp_path / "moved"))
        assert os.listdir(tmp_path) == []


def test_a_file_that_is_written_over_with_its_old_size_and_time_is_read_afresh(plain_db, tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"n\n1\n")
    before = path.stat()
    plain_db.sql(f"CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM '{tmp_path}/*.csv'")
    path.write_bytes(b"n\n2\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert plain_db.sql("FROM total").fetchall() == [(2,)]


def test_a_stored_database_with_a_materialized_view(tmp_path):
    with pelton.connect(tmp_path / "shop") as db:
        db.sql("""
            CREATE SEQUENCE ids; CREATE TABLE sales (id BIGINT DEFAULT nextval('ids'), cents BIGINT);
            INSERT INTO sales (cents) FROM range(100); DELETE FROM sales WHERE cents >= 10;
            ALTER TABLE sales RENAME TO sold; CREATE TABLE gone AS SELECT 1 AS n; DROP TABLE gone;
            CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(cents) FROM sold
        """)
    with pelton.connect(tmp_path / "shop") as db:
        db.sql("INSERT INTO sold (cents) VALUES (1000)")
        total = db.sql("FROM total")
        assert (total.fetchall(), total.stats.rows_scanned) == ([(11, 1045)], 1)
        db.sql("REFRESH MATERIALIZED VIEW total; DROP MATERIALIZED VIEW total")
    assert os.listdir(tmp_path / "shop" / "main") == ["sold"]
    assert not list((tmp_path / "shop").glob(".pelton/*/*"))


def test_the_command_reads_and_prints_utf8_whatever_the_locale():
    query = "SELECT name || ' 東京' AS place FROM read_csv('/dev/stdin')"
    command = [sys.executable, "-m", "pelton", "--format", "csv", "-c", query]
    given, environment = "name\r\nZü\x1arich\r\n".encode(), os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run(command, input=given, capture_output=True, env=environment)
    assert (run.stdout.decode(), run.stderr) == ("place\nZü\x1arich 東京\n", b"")


def test_show_prints_to_an_output_that_lacks_its_characters(tmp_path):
    code = """import pelton; pelton.sql("SELECT '東' AS a").show()"""
    lines = run_script(tmp_path, code, PYTHONIOENCODING="cp1252").splitlines()
    assert lines[0].startswith("+--") and any(line.startswith("| \\u6771") for line in lines)
