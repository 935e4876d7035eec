"""The statements about materialized views, and their states in a stored database."""

import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from view_samples import ROWS, TOTALS, TRIPS, refreshed, scanned, write_day

import pelton
from pelton.views import stores


def connect(**options):
    return pelton.connect("w", **{"workers": 1, "fusion": "never"} | options)


def state_files():
    return sorted(Path("w/.pelton/views").glob("*/*.partial"))


@pytest.fixture
def stored():
    with connect() as db:
        db.sql(f"CREATE MATERIALIZED VIEW v AS {TOTALS}")
        yield db


def test_creating_replacing_renaming_and_dropping(plain_db):
    db, count = plain_db, f"SELECT count(*) FROM {TRIPS}"
    db.sql(
        f"CREATE MATERIALIZED VIEW v (a, b) AS {TOTALS}; CREATE MATERIALIZED VIEW IF NOT EXISTS v AS {count}"
    )
    assert [row[0] for row in db.sql("DESCRIBE v").fetchall()] == ["a", "b", "fares"]
    assert (
        db.sql("SELECT sql FROM duckdb_views()")
        .fetchone()[0]
        .startswith("CREATE MATERIALIZED VIEW v (a, b) AS")
    )
    with pytest.raises(pelton.CatalogException, match="already exists"):
        db.sql(f"CREATE MATERIALIZED VIEW v AS {count}")
    db.sql(f"CREATE OR REPLACE MATERIALIZED VIEW v AS {count} WITH NO DATA")
    assert (scanned(db, count), refreshed(db, count)) == (3 * ROWS, 0)
    db.sql("ALTER MATERIALIZED VIEW v RENAME TO u; COMMENT ON MATERIALIZED VIEW u IS 'all trips'")
    assert scanned(db, count, "u") == 0
    assert db.sql("SELECT view_name, comment FROM duckdb_views()").fetchall() == [("u", "all trips")]
    db.sql("DROP MATERIALIZED VIEW u; DROP MATERIALIZED VIEW IF EXISTS u")
    assert db.sql("SHOW TABLES").fetchall() == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("REFRESH MATERIALIZED VIEW plain", "is not a materialized view"),
        ("DROP MATERIALIZED VIEW plain", "is not a materialized view"),
        ("REFRESH MATERIALIZED VIEW w", "was not found"),
        ("REFRESH VIEW v", "Syntax error"),
        ("INSERT INTO v VALUES (1, 2, 3)", '"v"'),
        ("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT count(*) FROM v", "refer to itself"),
        (f"CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT sum(rider::INT) FROM {TRIPS}", "rider"),
    ],
)
def test_a_statement_that_fails_changes_nothing(plain_db, statement, message):
    plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {TOTALS}; CREATE VIEW plain AS SELECT 1")
    with pytest.raises(pelton.Error, match=message):
        plain_db.sql(statement)
    assert scanned(plain_db, TOTALS) == 0


def test_a_rollback_brings_a_view_back_with_its_states(stored):
    stored.sql(f"BEGIN; DROP MATERIALIZED VIEW v; CREATE MATERIALIZED VIEW u AS {TOTALS}")
    assert scanned(stored, TOTALS, "u") == 0
    stored.sql("ROLLBACK")
    assert stored.sql("SHOW TABLES").fetchall() == [("v",)]
    assert scanned(stored, TOTALS) == 0
    stored.sql("DROP MATERIALIZED VIEW v")
    assert list(Path("w/.pelton/views").iterdir()) == []


def test_a_read_only_database_answers_and_writes_nothing(stored):
    write_day(40)
    before = state_files()
    with connect(read_only=True) as db:
        assert scanned(db, TOTALS) == ROWS
        for statement in ("REFRESH MATERIALIZED VIEW v", f"CREATE MATERIALIZED VIEW u AS {TOTALS}"):
            with pytest.raises(pelton.Error, match="read-only"):
                db.sql(statement)
        db.sql(f"CREATE TEMP MATERIALIZED VIEW own AS {TOTALS}")
        assert (scanned(db, TOTALS, "own"), state_files()) == (0, before)
        stored.sql("REFRESH MATERIALIZED VIEW v")
        assert scanned(db, TOTALS) == 0


def test_states_are_partial_results_and_move_with_their_database(stored, plain_db):
    rows = [sum(t.rows for t in pelton.Partial.load(file).trace.values()) for file in state_files()]
    assert sorted(rows) == [0, ROWS, ROWS, ROWS]
    shutil.copytree("w", "elsewhere")
    plain_db.sql("ATTACH 'elsewhere' AS e")
    assert scanned(plain_db, TOTALS, "e.v") == 0


DAMAGES = {
    "deleted": lambda file, _: file.unlink(),
    "truncated": lambda file, _: file.write_bytes(file.read_bytes()[:-20]),
    "flipped": lambda file, _: file.write_bytes(
        file.read_bytes().replace(b"\x01", b"\x02").replace(b"1", b"2")
    ),
    "another's": lambda file, other: file.write_bytes(other),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_states_are_computed_again(stored, damage):
    write_day(40)
    write_day(50)
    stored.sql("REFRESH MATERIALIZED VIEW v")
    for file in (files := state_files()):
        whole = file.read_bytes()
        DAMAGES[damage](file, files[files.index(file) - 1].read_bytes())
        assert scanned(stored, TOTALS) == 0
        file.write_bytes(whole)
    contents = [file.read_bytes() for file in files]
    for at, file in enumerate(files):
        DAMAGES[damage](file, contents[at - 1])
    assert (scanned(stored, TOTALS), refreshed(stored, TOTALS)) == (5 * ROWS, 0)
    write_day(10, seed=1)
    assert (scanned(stored, TOTALS), refreshed(stored, TOTALS)) == (ROWS, 0)
    DAMAGES[damage](files[0].with_name("index"), contents[0])
    assert (scanned(stored, TOTALS), refreshed(stored, TOTALS)) == (5 * ROWS, 0)
    assert len(state_files()) == len(files)


def test_a_reader_outlasts_the_states_that_it_was_about_to_load(stored, monkeypatch):
    load = stores._Folder.load

    def after_a_refresh(*arguments):
        monkeypatch.setattr(stores._Folder, "load", load)
        with connect() as other:
            other.sql(f"CREATE OR REPLACE MATERIALIZED VIEW v AS {TOTALS}")
        return load(*arguments)

    monkeypatch.setattr(stores._Folder, "load", after_a_refresh)
    assert scanned(stored, TOTALS) == 3 * ROWS


@pytest.mark.parametrize("name", ["w", ":memory:views"])
def test_refreshes_and_readers_side_by_side(name):
    def work(turn):
        with pelton.connect(name, workers=2, fusion="never") as own:
            return (refreshed if turn % 2 else scanned)(own, TOTALS)

    with pelton.connect(name, workers=2, fusion="never") as db, ThreadPoolExecutor(4) as threads:
        db.sql(f"CREATE MATERIALIZED VIEW v AS {TOTALS}")
        for day in range(40, 46):
            write_day(day)
        assert list(threads.map(work, range(8)))[1::2] == [0] * 4


def test_an_interrupt_between_two_states_ends_a_refresh(stored, monkeypatch):
    for day in range(40, 46):
        write_day(day)
    with monkeypatch.context() as patch:
        patch.setattr(stores._Folder, "save", lambda *_: stored.interrupt())
        with pytest.raises(pelton.InterruptException):
            stored.sql("REFRESH MATERIALIZED VIEW v")
    assert scanned(stored, TOTALS) == 6 * ROWS


@pytest.mark.slow
def test_the_daily_rollup(plain_db, capsys):
    Path("visits").mkdir()
    for day, visitors in ((1, 1234), (2, 2345)):
        visits = f"SELECT '/home' AS page, range AS visitor, 5 AS seconds FROM range({visitors})"
        plain_db.sql(visits).write_parquet(f"visits/{day}.parquet")
        runpy.run_module("daily_rollup")
        assert str(visitors) in capsys.readouterr().out
    with pelton.connect("rollup") as db:
        pages = db.sql("SELECT visits, visitors FROM pages")
        assert (pages.fetchall(), pages.stats.rows_scanned) == ([(3579, 2345)], 0)
