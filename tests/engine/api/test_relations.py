"""A relation's steps are lazy, end up in one plan, and mean what they do in DuckDB."""

import functools
import gc
import inspect
import io
import pydoc

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_table

import pelton
from pelton.session import prepared

ROWS = pa.table({"k": [1, 2, None, 2, 3, 1, 1], "x": [5, None, 7, -1, 0, 5, 9]})

# Each keeps the columns `k` and `x`, so that any may follow any other.
STEPS = {
    "filter": lambda rel, n: rel.filter(f"x > {n} OR k IS NULL"),
    "project": lambda rel, n: rel.project(f"x % 3 AS k, k + {n} AS x"),
    "top": lambda rel, n: rel.order("x DESC, k").limit(n + 2, n % 2),
    "distinct": lambda rel, n: rel.distinct(),
    "aggregate": lambda rel, n: rel.aggregate("k, max(x) AS x"),
    "window": lambda rel, n: rel.project("k, rank() OVER (PARTITION BY k ORDER BY x) AS x"),
    "union": lambda rel, n: rel.union(rel.filter(f"k = {n}")),
    "except": lambda rel, n: rel.except_(rel.filter(f"x < {n}").distinct()),
    "query": lambda rel, n: rel.query("r", f"SELECT k, coalesce(x, {n}) AS x FROM r"),
    "join": lambda rel, n: (
        rel.set_alias("a")
        .join(rel.set_alias("b"), "a.k = b.x", how=("inner", "left", "outer")[n % 3])
        .select("a.k, b.x")
    ),
}


def test_any_chain_of_steps_agrees(db):
    rival = duckdb.connect()

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(st.sampled_from(sorted(STEPS)), st.integers(0, 5)), max_size=5))
    def check(steps):
        ours, theirs = db.from_arrow(ROWS), rival.from_arrow(ROWS)
        for name, number in steps:
            ours, theirs = STEPS[name](ours, number), STEPS[name](theirs, number)
        assert_same_table(ours.to_arrow_table(), theirs.to_arrow_table())

    check()


def test_steps_run_nothing_and_reach_the_scan(plain_db, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"id": range(10_000), "text": ["x"] * 10_000}), path, row_group_size=1000)
    rows = plain_db.read_parquet(path).select("id, error('ran') AS never, text::INT AS bad")
    wanted = rows.select("id").order("id DESC").filter("id < 500").limit(2)
    assert wanted.fetchall() == [(499,), (498,)]
    assert (wanted.stats.splits_pruned, "TopN" in wanted.explain()) == (9, True)


def test_long_chain_is_one_query(plain_db):
    rows = plain_db.sql("SELECT range AS n FROM range(3)")
    for _ in range(60):
        rows = rows.select("n + 1 AS n").filter("n > 0")
    assert rows.fetchall() == [(60,), (61,), (62,)]


def test_union_in_a_loop_binds_each_part_only_a_few_times(plain_db, monkeypatch):
    binds, bind = [], prepared.bind
    monkeypatch.setattr(prepared, "bind", lambda *given: binds.append(given) or bind(*given))
    parts = [plain_db.sql(f"SELECT {number} AS n") for number in range(150)]
    whole = functools.reduce(pelton.Result.union, parts)
    assert (whole.columns, whole.fetchall()) == (["n"], [(number,) for number in range(150)])
    assert len(binds) == len(parts) + 1


def test_relation_keeps_the_frame_that_it_was_made_of(plain_db):
    frame = pd.DataFrame({"n": [1, 2]})
    first = plain_db.sql("FROM frame WHERE n > ?", [1])
    frame = pd.DataFrame({"n": [7, 8]})
    both = first.union(plain_db.sql("FROM frame"))
    del frame
    gc.collect()
    assert both.fetchall() == [(2,), (7,), (8,)]


def test_view_cannot_come_to_read_itself(plain_db):
    plain_db.sql("SELECT 1 AS n").create_view("v")
    with pytest.raises(pelton.ProgrammingError):
        plain_db.view("v").filter("n > 0").create_view("v")
        plain_db.sql("FROM v").fetchall()


def test_partial_results_of_steps_merge(plain_db, tmp_path):
    parts = []
    for number in (1, 2):
        pq.write_table(pa.table({"k": ["a", "b"], "x": [number, -1]}), path := tmp_path / f"{number}.parquet")
        parts.append(plain_db.read_parquet(path).filter("x > 0").aggregate("k, sum(x)").partial())
    assert plain_db.finalize(parts).fetchall() == [("a", 3)]


@pytest.mark.parametrize("name", ['a"b', "x; DROP TABLE t", "1 + 1", "it's", "a.b", "--"])
def test_names_and_values_stay_text(plain_db, name):
    rows = plain_db.from_arrow(pa.table({name: [name, "other"]}))
    kept = rows.filter(pelton.col(name) == pelton.lit(name))[name].set_alias(name).rename(**{name: "n"})
    assert kept.fetchall() == [(name,)]


@pytest.mark.parametrize("text", ["true) OR (true", "true; SELECT 1", "true UNION SELECT 1", ""])
def test_fragment_cannot_leave_its_clause(plain_db, text):
    with pytest.raises(pelton.ProgrammingError):
        plain_db.sql("SELECT 1").filter(text)


def test_open_file_is_read_again_by_each_run(plain_db):
    with io.BytesIO(b"n\n1\n2\n") as file:
        rows = plain_db.read_csv(file).filter("n > 1")
    gc.collect()
    assert rows.fetchall() == rows.fetchall() == [(2,)]


def test_failed_flush_applies_no_row(plain_db):
    plain_db.sql("CREATE TABLE t (n INT PRIMARY KEY)")
    with pytest.raises(pelton.ConstraintException), plain_db.appender("t") as rows:
        rows.append_rows([(1,), (2,), (1,)])
    assert plain_db.table("t").fetchall() == []


def test_altair_and_seaborn_take_a_result(plain_db):
    import altair
    import seaborn
    from matplotlib.figure import Figure

    result = plain_db.sql("SELECT range AS x, range * 1.5 AS y, DATE '2026-01-01' AS day FROM range(3)")
    chart = altair.Chart(result).mark_line().encode(x="x", y="y", color="day").to_dict()
    assert [row["y"] for rows in chart["datasets"].values() for row in rows] == [0, 1.5, 3]
    assert [each["type"] for each in map(chart["encoding"].get, ["y", "color"])] == [
        "quantitative",
        "temporal",
    ]
    axes = seaborn.lineplot(result, x="x", y="y", ax=Figure().subplots())
    assert axes.lines[0].get_ydata().tolist() == [0, 1.5, 3]


def test_help_and_completion_show_settings_and_options(plain_db):
    assert "memory_limit: The working memory" in pydoc.render_doc(pelton.connect)
    assert "nullstr" in pydoc.render_doc(plain_db.read_csv)
    for call, keyword in [
        (pelton.connect, "workers"),
        (pelton.read_csv, "delim"),
        (plain_db.read_parquet, "union_by_name"),
        (plain_db.sql("SELECT 1").write_parquet, "partition_by"),
    ]:
        assert keyword in inspect.signature(call).parameters


def test_public_classes_say_that_they_are_peltons():
    classes = [each for name in pelton.__all__ if isinstance(each := getattr(pelton, name), type)]
    assert {each.__module__ for each in classes} == {"pelton", "builtins", "datetime"}
