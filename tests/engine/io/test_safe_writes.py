"""A write that fails or is killed leaves the old output or the new one, whole."""

import errno
import itertools
import os
import random
import time

import duckdb
import psutil
import pytest
from scripts import run_script, start_script, wait_until

import pelton
from pelton.io.filesystem import staging
from pelton.platform import files

MODES = {
    "file": {"mode": "overwrite"},
    "folder": {"mode": "overwrite", "partition_by": ["k"]},
    "append": {"mode": "append", "partition_by": ["k"]},
    "partitions": {"mode": "overwrite_partitions", "partition_by": ["k"]},
}
ROWS, KEYS = 40_000, 4
QUERY = f"SELECT range AS n, ? AS version, range % {KEYS} AS k FROM range({ROWS})"


def staged_in(folder):
    return [name for name in os.listdir(folder) if name.startswith(".pelton")]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def check_whole(target, way):
    """By another engine. Returns the versions that are there."""
    source = f"read_parquet('{target}{'/**/*.parquet' * (way != 'file')}')"
    groups = duckdb.sql(f"SELECT k, version, count(*) FROM {source} GROUP BY ALL").fetchall()
    assert {count for *_, count in groups} == {ROWS // KEYS}
    assert {k for k, *_ in groups} == set(range(KEYS))
    versions = {version for _, version, _ in groups}
    assert way == "append" or len(groups) == KEYS
    assert way in ("append", "partitions") or len(versions) == 1
    return versions


@pytest.mark.parametrize("rounds", [3, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("way", MODES)
def test_writer_killed_at_random_moments(plain_db, tmp_path, way, rounds):
    script = f"""
        import itertools, os, pelton
        db = pelton.connect(workers=2)
        for version in itertools.count(os.getpid() * 10000):
            db.sql({QUERY!r}, [version]).write_parquet("out", **{MODES[way]})
            print(flush=True)
    """
    chance, left_behind = random.Random(8), 0
    for _ in range(rounds):
        with start_script(tmp_path, script) as writer:
            assert writer.stdout.readline()
            time.sleep(chance.uniform(0, 0.1))
            writer.kill()
        check_whole(tmp_path / "out", way)
        assert len(staged_in(tmp_path)) <= 1
        left_behind += len(staged_in(tmp_path))
    plain_db.sql(QUERY, [0]).write_parquet(tmp_path / "out", **MODES[way])
    assert left_behind > 0 or rounds < 10
    assert staged_in(tmp_path) == []


@pytest.mark.parametrize("exchanges", [True, False])
@pytest.mark.parametrize("way", MODES)
def test_disk_that_fails_at_any_step_changes_nothing(plain_db, tmp_path, monkeypatch, way, exchanges):
    def failing(function):
        def call(*arguments, **options):
            if next(steps) == failing_step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*arguments, **options)

        return call

    plain_db.sql(f"FROM ({QUERY}) WHERE k < 3", [1]).write_parquet(tmp_path / "out", **MODES[way])
    before = contents(tmp_path)
    if not exchanges:
        monkeypatch.setattr(files, "exchanged", lambda *_: False)
    for name in ("mkdir", "rename", "replace", "fsync", "symlink"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    monkeypatch.setattr(files, "exchanged", failing(files.exchanged))
    for failing_step in itertools.count():
        steps = itertools.count()
        try:
            plain_db.sql(QUERY, [2]).write_parquet(tmp_path / "out", **MODES[way])
        except pelton.OperationalError as error:
            assert "No space left" in str(error)
            assert contents(tmp_path) == before
        else:
            if next(steps) <= failing_step:
                break
            before = contents(tmp_path)  # `makedirs` forgives a folder that is there.
    assert failing_step > 3
    assert staged_in(tmp_path) == []


@pytest.mark.parametrize("way", MODES)
@pytest.mark.posix("ulimit")
def test_file_that_cannot_grow_changes_nothing(tmp_path, way):
    script = f"""
        import resource, pelton
        db = pelton.connect(workers=1)
        db.sql({QUERY!r}, [1]).write_parquet("out", **{MODES[way]})
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
        try:
            db.sql({QUERY!r}, [2]).write_parquet("out", **{MODES[way]})
        except pelton.OperationalError as error:
            print(error)
    """
    assert run_script(tmp_path, script) == 'Could not write "out": File too large'
    assert (check_whole(tmp_path / "out", way), staged_in(tmp_path)) == ({1}, [])


def test_live_writer_s_staging_is_left_alone(plain_db, tmp_path):
    script = """
        import os, time, pelton
        db = pelton.connect()
        @db.function(remote=True)
        def held(n: int) -> int:
            while not os.path.exists("go"):
                time.sleep(0.01)
            return n
        db.sql("SELECT held(range) AS n FROM range(3)").write_csv("slow.csv")
    """
    with start_script(tmp_path, script) as writer:
        wait_until(lambda: list(tmp_path.glob(".pelton*/lock")))
        time.sleep(0.1)
        psutil.Process(writer.pid).suspend()
        theirs = staged_in(tmp_path)
        plain_db.sql("SELECT 1").write_csv(tmp_path / "quick.csv")
        assert staged_in(tmp_path) == theirs
        psutil.Process(writer.pid).resume()
        (tmp_path / "go").touch()
    assert (writer.returncode, (tmp_path / "slow.csv").read_text()) == (0, "n\n0\n1\n2\n")


def test_folder_that_a_dead_writer_had_moved_aside_is_put_back(tmp_path):
    script = """
        import os, pelton
        from pelton.platform import files
        pelton.sql("SELECT 'old' AS v").write_csv("out/")
        files.exchanged, rename = lambda *_: False, os.rename
        os.rename = lambda *paths: (rename(*paths), os._exit(9))
        pelton.sql("SELECT 'new' AS v").write_csv("out/", mode="overwrite")
    """
    with start_script(tmp_path, script) as writer:
        assert writer.wait() == 9
    assert not (tmp_path / "out").exists()
    staging.clean_up(str(tmp_path))
    assert ([path.read_text() for path in tmp_path.glob("out/*")], staged_in(tmp_path)) == (["v\nold\n"], [])


def test_lost_worker_restarts_the_write_without_doubling_rows(tmp_path):
    with pelton.connect(workers=2, executor="processes") as db:
        mark, parent = str(tmp_path / "died"), psutil.Process().pid

        @db.function(vectorized=True, parallel=True)
        def fatal(numbers: int) -> int:
            if numbers[0].as_py() > 2_000_000 and os.getpid() != parent and not os.path.exists(mark):
                open(mark, "w").close()
                os._exit(1)
            return numbers

        rows = db.sql("SELECT fatal(range) AS n FROM range(3000000)")
        rows.write_parquet(tmp_path / "out", mode="append")
        assert rows.stats.retries == 1
        assert (
            db.sql("SELECT count(*), count(DISTINCT n) FROM ?", [tmp_path / "out"]).fetchone()
            == (3_000_000,) * 2
        )


@pytest.mark.parametrize("name", ["out", "out/"])
def test_target_that_appears_during_a_write_is_not_replaced(plain_db, tmp_path, name):
    theirs = tmp_path / ("out/theirs" if name.endswith("/") else "out")

    @plain_db.function(remote=True)
    def intrude(n: int) -> int:
        theirs.parent.mkdir(exist_ok=True)
        return theirs.write_text("theirs")

    with pytest.raises(pelton.OperationalError, match="already exists"):
        plain_db.sql("SELECT intrude(range) FROM range(1)").write_csv(f"{tmp_path}/{name}")
    assert (theirs.read_text(), staged_in(tmp_path)) == ("theirs", [])


def test_partition_that_a_dead_writer_had_moved_aside_is_not_passed_over(plain_db, tmp_path):
    script = """
        import os, pelton
        from pelton.platform import files
        pelton.sql("SELECT 'old' AS v, range AS k FROM range(2)").write_csv("out", partition_by="k")
        files.exchanged, rename = lambda *_: False, os.rename
        os.rename = lambda *paths: (rename(*paths), os._exit(9))
        rows = pelton.sql("SELECT 'new' AS v, 1 AS k")
        rows.write_csv("out", partition_by="k", mode="overwrite_partitions")
    """
    with start_script(tmp_path, script) as writer:
        assert writer.wait() == 9
    for pattern in ("out", "out/*/*.csv"):
        with pytest.raises(pelton.OperationalError, match=r"k=1.*replacing"):
            plain_db.sql("FROM ?", [tmp_path / pattern])
    plain_db.sql("SELECT 'new' AS v, 2 AS k").write_csv(tmp_path / "out", partition_by="k", mode="append")
    assert plain_db.sql("FROM ?", [tmp_path / "out"]).fetchall() == [("old", 0), ("old", 1), ("new", 2)]
    assert staged_in(tmp_path / "out") == []


@pytest.mark.posix("flock")
def test_staging_goes_where_an_open_file_keeps_its_folder(plain_db, tmp_path, monkeypatch):
    """NFS renames a file that is deleted while open, so its folder isn't empty until it is closed."""

    import fcntl

    def as_on_nfs(path, rmdir=os.rmdir, **options):
        if locks:
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))
        rmdir(path, **options)

    locks, flock, close = set(), fcntl.flock, os.close
    monkeypatch.setattr(
        fcntl, "flock", lambda descriptor, how: (locks.add(descriptor), flock(descriptor, how))
    )
    monkeypatch.setattr(os, "close", lambda descriptor: (locks.discard(descriptor), close(descriptor)))
    monkeypatch.setattr(os, "rmdir", as_on_nfs)
    (tmp_path / f".pelton-{'0' * 16}.staged").mkdir()
    plain_db.sql("SELECT 1").write_csv(tmp_path / "t.csv")
    assert os.listdir(tmp_path) == ["t.csv"]
