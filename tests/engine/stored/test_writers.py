"""Writers that are killed, or that race, leave a readable table with exactly what was committed."""

import random
import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from scripts import start_script

import pelton

# After step n, the table has the ids from n - 4 to n, and each row has n. Every step is one commit.
STEPPING = """
    import itertools, pelton
    db = pelton.connect("shop", workers=1, fusion="never", vacuum_retention_hours=0)
    rows = "SELECT range AS id, {n} AS step, uuid() AS code FROM range({n} - 4, {n} + 1)"
    steps = [
        f"MERGE INTO t USING ({rows}) s USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT "
        "WHEN NOT MATCHED BY SOURCE THEN DELETE",
        "BEGIN; DELETE FROM t WHERE id < {n} - 4; INSERT INTO t VALUES ({n}, 0, NULL); "
        "UPDATE t SET step = {n}; COMMIT; CHECKPOINT",
        "BEGIN; CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, step INT, code UUID); "
        f"INSERT INTO t {rows}; CREATE OR REPLACE VIEW v AS FROM t; COMMIT; VACUUM",
    ]
    for n in itertools.count(db.sql("SELECT max(step) + 1 FROM t").fetchone()[0]):
        db.sql(steps[n % 3].format(n=n))
        print(n, flush=True)
"""
RACING = """
    import os, pelton
    db, own = pelton.connect("shop", workers=1, fusion="never"), int(os.environ["WRITER"])
    count = "UPDATE t SET n = n + 1 WHERE id = 0"
    for turn in range(5):
        db.sql(count)
        db.sql("INSERT INTO t VALUES (nextval('ids'), ?)", [own])
        db.sql("SELECT ? AS own, ? AS turn", [own, turn]).write_delta("log", "append")
        while True:
            try:
                db.sql(f"BEGIN; {count}; INSERT INTO t VALUES (nextval('ids'), {own}); COMMIT")
                break
            except pelton.TransactionException:
                db.rollback()
"""


def read_by_deltalake(path):
    return pa.table(DeltaTable(path).scan()).to_pydict()


@pytest.mark.parametrize(
    "seeds",
    [range(6), *(pytest.param(range(n, n + 50), marks=pytest.mark.slow) for n in range(6, 206, 50))],
    ids=str,
)
def test_killed_writer(shop, folder, tmp_path, seeds):
    shop.sql("CREATE TABLE t (id INT PRIMARY KEY, step INT, code UUID)")
    shop.sql("INSERT INTO t SELECT range, 4, NULL FROM range(5)")
    for seed in seeds:
        with start_script(tmp_path, STEPPING) as writer:
            first = writer.stdout.readline()
            assert first, writer.stderr.read()
            time.sleep(random.Random(seed).uniform(0, 0.3))
            writer.kill()
            acknowledged = int([first, *writer.stdout][-1])
        rows = shop.sql("SELECT id, step FROM t ORDER BY id").fetchall()
        step = rows[0][1]
        assert step in (acknowledged, acknowledged + 1), seed
        assert rows == [(id, step) for id in range(step - 4, step + 1)], seed
        theirs = read_by_deltalake(folder / "main" / "t")
        assert sorted(zip(theirs["id"], theirs["step"], strict=True)) == rows, seed
        with pytest.raises(pelton.ConstraintException):
            shop.sql("INSERT INTO t (id) VALUES (?)", [step])


@pytest.mark.slow
@pytest.mark.posix("links")
def test_four_writers_lose_no_update(shop, folder, tmp_path):
    shop.sql("CREATE SEQUENCE ids; CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (0, 0)")
    shop.sql("SELECT 0 AS own, 0 AS turn LIMIT 0").write_delta(tmp_path / "log")
    writers = []
    for own in range(4):
        (home := tmp_path / str(own)).mkdir()
        for name in ("shop", "log"):
            (home / name).symlink_to(tmp_path / name)
        writers.append(start_script(home, RACING, WRITER=str(own)))
    while any(writer.poll() is None for writer in writers):
        assert shop.sql("SELECT count(*) FROM t WHERE id = 0").fetchall() == [(1,)]
        time.sleep(0.05)
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 4
    assert shop.sql("SELECT n FROM t WHERE id = 0").fetchall() == [(40,)]
    assert sorted(read_by_deltalake(folder / "main" / "t")["n"]) == [*sorted([0, 1, 2, 3] * 10), 40]
    log = shop.sql("FROM ? ORDER BY ALL", [tmp_path / "log"]).fetchall()
    assert log == [(own, turn) for own in range(4) for turn in range(5)]
