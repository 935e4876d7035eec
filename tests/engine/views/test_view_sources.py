"""The files that a materialized view follows: formats, stores, Delta tables, and the ways they change."""

import os
import random
from pathlib import Path

import pyarrow.feather
import pytest
from s3_server import bucket, s3, server, url  # noqa: F401
from view_samples import ROWS, TOTALS, TRIPS, refreshed, scanned, trips, use_of, write_day

import pelton
from pelton.io.filesystem import opening
from pelton.views import tree
from pelton.views.upkeep import Upkeep


def create(db, query):
    db.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
    assert scanned(db, query) == 0


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_a_query_reads_only_what_changed_and_only_a_refresh_keeps_it(plain_db):
    create(plain_db, TOTALS)
    result = plain_db.sql("FROM v")
    write_day(40)
    write_day(20, seed=1)
    os.rename("trips/0010.parquet", "trips/0011.parquet")
    assert (scanned(plain_db, TOTALS), scanned(plain_db, TOTALS)) == (3 * ROWS, 3 * ROWS)
    assert result.explain().startswith(
        "Materialized view v\n"
        "  Reused 1 file, in 1 state: trips/0030.parquet\n"
        "  Read 3 files: trips/0011.parquet, trips/0020.parquet, trips/0040.parquet\n"
        "  Dropped 1 file: trips/0010.parquet\n"
    )
    assert "Dropped 1 file" in result.explain(format="html")
    assert "Read 3 files" in result.explain(analyze=True)
    assert result.stats.rows_scanned == 3 * ROWS
    assert refreshed(plain_db, TOTALS) == 0
    assert sum(row[1] for row in result.fetchall()) == 4 * ROWS


@pytest.mark.parametrize(
    "format",
    ["csv", *(pytest.param(each, marks=pytest.mark.slow) for each in ("json", "csv.gz", "arrow", "xlsx"))],
)
def test_a_folder_of_any_format(plain_db, format):
    def write_as(day):
        if format == "arrow":
            return pyarrow.feather.write_feather(trips(day), f"days/{day}.arrow")
        plain_db.register("day", trips(day))
        return plain_db.sql(f"COPY day TO 'days/{day}.{format}'")

    os.mkdir("days")
    write_as(1), write_as(2)
    create(plain_db, query := TOTALS.replace(TRIPS, "'days'"))
    write_as(3)
    assert (scanned(plain_db, query), refreshed(plain_db, query)) == (ROWS, 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [("1", "2.5"), ("1", "many"), ("1.10", "x"), ("2024-01-02", "2024-01-02 03:04:05")],
)
def test_a_new_csv_file_that_widens_a_type_rebuilds_all(plain_db, old, new):
    write("days/1.csv", f"k,v\na,{old}\n")
    create(plain_db, query := "SELECT k, list(v), max(v::VARCHAR) FROM 'days/*.csv' GROUP BY k")
    write("days/2.csv", f"k,v\na,{new}\n")
    assert (scanned(plain_db, query), refreshed(plain_db, query)) == (2, 0)


def test_a_new_csv_file_may_show_that_the_others_mean_other_dates(plain_db):
    write("days/1.csv", "k,day\na,01/02/2024\n")
    write("days/2.csv", "k,day\nb,25/02/2024\n")
    create(plain_db, query := "SELECT k, min(day) FROM 'days/*.csv' GROUP BY k")
    write("days/2.csv", "k,day\nb,02/25/2024\n")
    assert scanned(plain_db, query) == 2


def test_partition_keys_and_their_types(plain_db):
    for year in (1, 2):
        write_day(year, folder=f"hive/year={year}")
    create(plain_db, query := "SELECT year, sum(fare) FROM 'hive' GROUP BY year")
    os.rename("hive/year=2", "hive/year=3")
    assert (scanned(plain_db, query), refreshed(plain_db, query)) == (ROWS, 0)
    write_day(4, folder="hive/year=late")
    assert scanned(plain_db, query) == 3 * ROWS


def test_a_rewrite_shows_even_with_the_same_size_and_time(plain_db):
    write("days/1.csv", "v\n0\n")
    create(plain_db, "SELECT sum(v) FROM 'days/*.csv'")
    for value in range(1, 10):
        status = os.stat("days/1.csv")
        write("days/1.csv", f"v\n{value}\n")
        os.utime("days/1.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
        assert plain_db.sql("FROM v").fetchall() == [(value,)]
        plain_db.sql("REFRESH MATERIALIZED VIEW v")


def test_a_file_whose_rewrite_would_not_show_is_never_trusted(plain_db, monkeypatch):
    monkeypatch.setattr(opening, "_CLOCK_TICK_NS", 10**12)
    monkeypatch.setattr(opening, "seconds_to_settle", lambda _: 0)
    plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {TOTALS}")
    assert scanned(plain_db, TOTALS) == 3 * ROWS


def test_a_file_that_is_rewritten_during_a_refresh_fails_it_and_spoils_nothing(plain_db, monkeypatch):
    create(plain_db, TOTALS)
    write_day(40)
    with monkeypatch.context() as patch:
        answer = Upkeep.answer
        patch.setattr(Upkeep, "answer", lambda *given: write_day(40, seed=1) or answer(*given))
        with pytest.raises(pelton.OperationalError, match="changed"):
            plain_db.sql("REFRESH MATERIALIZED VIEW v")
    assert (scanned(plain_db, TOTALS), refreshed(plain_db, TOTALS)) == (ROWS, 0)


def test_an_empty_glob_is_the_plain_querys_error(plain_db):
    create(plain_db, TOTALS)
    os.rename("trips", "away")
    for statement in (TOTALS, "FROM v", "REFRESH MATERIALIZED VIEW v"):
        with pytest.raises(pelton.IOException, match="No Parquet file found"):
            plain_db.sql(statement).fetchall()
    os.rename("away", "trips")
    assert scanned(plain_db, TOTALS) == 0


def test_a_file_that_two_patterns_find_counts_twice(plain_db):
    create(plain_db, query := f"SELECT count(*) FROM read_parquet([{TRIPS}, 'trips/*10.parquet'])")
    write_day(110)
    assert (scanned(plain_db, query), refreshed(plain_db, query)) == (2 * ROWS, 0)


def test_globs_of_one_shape_keep_states_apart(plain_db):
    write_day(1, folder="other")
    create(plain_db, query := f"SELECT list(fare) FROM (FROM {TRIPS} UNION ALL FROM 'other/*.parquet')")
    write_day(2, folder="other")
    assert (scanned(plain_db, query), refreshed(plain_db, query)) == (ROWS, 0)


@pytest.mark.parametrize(("aggregate", "files_read"), [("sum", 1), ("list", 5)])
def test_small_files_share_a_state_which_only_order_splits(aggregate, files_read):
    for day in range(100, 222, 2):
        write_day(day)
    with pelton.connect(workers=2, fusion="never") as db:
        create(db, query := f"SELECT city, {aggregate}(fare) FROM {TRIPS} GROUP BY city")
        write_day(15)
        assert (scanned(db, query), refreshed(db, query)) == (files_read * ROWS, 0)


@pytest.mark.slow
def test_one_change_among_ten_thousand_files_merges_few_states():
    for day in range(10_000):
        write(f"days/{day:05}.csv", f"k,v\n{day % 7},{day}\n")
    with pelton.connect("w") as db:
        create(db, query := "SELECT k, sum(v), last(v) FROM 'days/*.csv' GROUP BY k")
        for name in ("05000", "07000x", "10000"):
            write(f"days/{name}.csv", "k,v\n1,1\n")
            assert scanned(db, query) <= 33
            assert use_of(db)["states"] <= 5 * tree.FAN_OUT
            assert refreshed(db, query) == 0


def test_the_tree_stays_shallow_and_narrow_whatever_changes():
    chance, files, roots = random.Random(1), [], []
    for step in range(1200):
        if step % 4 == 3:
            del files[chance.randrange(len(files))]
        else:
            files.insert(
                chance.choice([len(files), chance.randint(0, len(files))]), tree.Version("", str(step), 1)
            )
        kept = list(tree.surviving(roots, {f.token: at for at, f in enumerate(files)}, is_ordered=True))
        roots = tree.joined(tree.completed(kept, files, tree.one_leaf, is_ordered=True))
        assert [file for root in roots for file in root.versions] == files
        assert len(kept) <= 50
        assert max(root.height for root in roots) <= 10


def test_a_stored_table_as_the_source():
    with pelton.connect("w", workers=1, fusion="never") as db:
        db.sql("CREATE TABLE t AS FROM 'trips/0010.parquet'; INSERT INTO t FROM 'trips/0020.parquet'")
        create(db, query := TOTALS.replace(TRIPS, "t"))
        db.sql("INSERT INTO t FROM 'trips/0030.parquet'")
        assert (scanned(db, query), refreshed(db, query)) == (ROWS, 0)
        db.sql("BEGIN; INSERT INTO t VALUES (1, 'a', 5); REFRESH MATERIALIZED VIEW v")
        assert scanned(db, query) == 0
        db.sql("ROLLBACK")
        assert scanned(db, query) == 0
        db.sql("UPDATE t SET fare = fare + 1 WHERE city = 1")
        assert scanned(db, query) == 3 * ROWS
        db.sql("DELETE FROM t")
        assert (scanned(db, query), refreshed(db, query)) == (0, 0)


def test_an_empty_delta_table_has_the_totals_of_no_rows():
    with pelton.connect("w", workers=1, fusion="never") as db:
        db.sql("CREATE TABLE t (x INT)")
        create(db, query := "SELECT count(*), sum(x), count(DISTINCT x) FROM t")
        db.sql("INSERT INTO t VALUES (4)")
        assert (scanned(db, query), refreshed(db, query)) == (1, 0)


@pytest.mark.slow
def test_files_in_a_store_that_are_replaced_within_a_second(plain_db, s3, bucket, url, monkeypatch):  # noqa: F811
    def put(name, value):
        with s3.open_output_stream(f"{bucket}/days/{name}.csv") as file:
            file.write(f"v\n{value}\n".encode())

    put("a", 1), put("b", 2)
    create(plain_db, query := f"SELECT sum(v) FROM '{url('days/*.csv')}'")
    for value in range(3, 9):
        put("a", value)
        assert (scanned(plain_db, query), refreshed(plain_db, query)) == (1, 0)
    assert "hush" not in plain_db.sql("FROM v").explain()
    monkeypatch.setattr(opening, "_STORE_TICK_NS", -(10**10))
    assert (scanned(plain_db, query), refreshed(plain_db, query)) == (0, 0)
