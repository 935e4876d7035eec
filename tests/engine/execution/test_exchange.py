"""The round-robin exchange: when it is added, what lies on each side, and that answers stay the same."""

import os
import re
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton
from pelton.kernels.vectors.vector import BATCH_ROWS

ROWS = 400_000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    texts = [None if n % 11 == 0 else f"some text, number {n}" for n in range(ROWS)]
    table = pa.table({"id": range(ROWS), "k": [n * 7 % 1000 for n in range(ROWS)], "s": texts})
    for name, sizes in {
        "one": [ROWS],
        "even": [ROWS // 4] * 4,
        "uneven": [10, ROWS - 20, 10],
        "small": [200],
    }.items():
        with pq.ParquetWriter(folder / f"{name}.parquet", table.schema) as writer:
            for at, size in enumerate(sizes):
                writer.write_table(table.slice(sum(sizes[:at]), size), row_group_size=ROWS)
    return {path.stem: path for path in folder.iterdir()}


def looping(n: int) -> int:
    total = 0
    for i in range(n % 50):
        total += i * n
    return total


def connect(files, workers=2, **settings):
    db = pelton.connect(workers=workers, **settings)
    for name, path in files.items():
        db.register(name, path)
    db.function(looping)
    db.create_function("cheap", lambda n: n + 1, [int], int)
    db.create_function("remote", lambda n: n + 1, [int], int, remote=True)
    return db


@pytest.mark.parametrize(
    ("query", "settings", "factor", "decision"),
    [
        ("SELECT sum(looping(id)) FROM one", {}, "0.5", "Exchange added"),
        ("SELECT sum(looping(id)) FROM one", {"workers": 4}, "0.25", "Exchange added"),
        ("SELECT looping(id) FROM small", {}, "0.5", "Exchange added"),
        ("SELECT count(*) FROM uneven WHERE looping(id) > 5", {}, "0.5", "Exchange added"),
        ("SELECT sum(looping(id)) FROM even WHERE id < 100", {}, "0.5", "Exchange added"),
        ("SELECT sum(sin(id) + ln(k + 1) * cos(k * id)) FROM one", {}, "0.5", "Exchange added"),
        ("SELECT sum(looping(id)) FROM even", {}, "1", "not below 0.9"),
        ("SELECT sum(looping(id)) FROM one", {"workers": 1}, "1", "not below 0.9"),
        (
            "SELECT sum(looping(id)) FROM one",
            {"scan_shuffle_parallelism_threshold": 0.5},
            "0.5",
            "not below 0.5",
        ),
        ("SELECT sum(id) FROM one", {}, "0.5", "would cost more"),
        ("SELECT sum(cheap(id)) FROM one WHERE k > 5", {}, "0.5", "would cost more"),
        ("SELECT sum(id) FROM even", {"scan_shuffle_strategy": "always"}, "1", "Exchange added"),
        ("SELECT sum(looping(id)) FROM one", {"scan_shuffle_strategy": "disabled"}, "0.5", "'disabled'"),
    ],
)
def test_the_decision_and_its_explanation(files, query, settings, factor, decision):
    with connect(files, **settings) as db:
        result = db.sql(query)
        figures = r"factor (.*), work above [\d.,]+ ms, exchange cost [\d.,]+ ms\n *(.*)"
        shown = re.search(figures, result.explain())
        is_spread = decision == "Exchange added"
        assert shown[1] == factor and decision in shown[2]
        result.to_arrow_table()
        assert result.stats.round_robin_exchanges == is_spread == ("Round-robin exchange" in result.explain())
        assert result.stats.exchanged_bytes > 1000 or not is_spread


PROJECTIONS = {
    "shrinking": "SELECT id + k FROM one",
    "widening": "SELECT id + 1, id + 2 FROM one",
    "costly": "SELECT looping(id + k) FROM one",
    "remote": "SELECT remote(id + k) FROM small",
}


@pytest.mark.parametrize(
    ("pushdown", "moved"),
    [
        ("cost_based", {"shrinking"}),
        ("always", set(PROJECTIONS)),
        ("skip_if_table_scan", set()),
        ("skip_if_remote", set(PROJECTIONS) - {"remote"}),
        ("skip_if_remote_on_table_scan", set(PROJECTIONS) - {"remote"}),
    ],
)
def test_which_projections_move_below(files, pushdown, moved):
    with connect(files, scan_shuffle_strategy="always", projection_pushdown_through_exchange=pushdown) as db:
        plans = {name: db.sql(query).explain() for name, query in PROJECTIONS.items()}
        assert {
            name for name, plan in plans.items() if plan.index("Project") < plan.index("Round-robin")
        } == moved
        answers = [db.sql(query).to_arrow_table() for query in PROJECTIONS.values()]
        db.sql("SET scan_shuffle_strategy = 'disabled'")
        assert answers == [db.sql(query).to_arrow_table() for query in PROJECTIONS.values()]


def test_cheap_filters_stay_below_and_costly_ones_go_above(files):
    with connect(files) as db:
        plan = db.sql("SELECT id FROM one WHERE looping(id) > 5 AND k < 500").explain()
    assert plan.index("k < 500") < plan.index("Round-robin exchange: id\n") < plan.index("looping(id)")


@pytest.mark.parametrize(
    ("query", "ordered"),
    [
        ("FROM t", True),
        ("SELECT s, id + 1 FROM t WHERE k % 3 = 0 AND s LIKE '%7' LIMIT 5000 OFFSET 3", True),
        ("SELECT id FROM t WHERE id < 0", True),
        ("SELECT id FROM t WHERE k = 7 UNION ALL SELECT k FROM t LIMIT 500", True),
        ("SELECT s FROM t ORDER BY k DESC, id LIMIT 9", True),
        ("SELECT count(*) FROM t", False),
        ("SELECT k, count(*), max(s), count(DISTINCT id % 3) FROM t GROUP BY k", False),
        (
            "SELECT a.id, b.s FROM t a FULL JOIN (FROM t LIMIT 2000) b ON a.id = b.k * 500 WHERE a.k < 9",
            False,
        ),
        ("SELECT count(*) FROM (SELECT DISTINCT k FROM t LIMIT 700)", False),
    ],
)
def test_always_gives_the_same_answers(db, files, query, ordered):
    db.sql("SET scan_shuffle_strategy = 'always'")
    for name in ("one", "uneven"):
        assert_same_answer(db, query, {"t": files[name]}, ordered=ordered)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.integers(1, 4),
    st.sampled_from(["auto", "threads"]),
    st.integers(0, 300_000),
    st.integers(0, 70),
    st.booleans(),
)
def test_order_and_limits_hold_across_it(files, workers, executor, rows, limit, is_limited):
    with connect(files, workers, executor=executor, scan_shuffle_strategy="always") as db:
        query = (
            f"SELECT range FROM range({rows}) WHERE looping(range) % 9973 = 1"
            + f" LIMIT {limit}" * is_limited
        )
        got = [n for (n,) in db.sql(query).fetchall()]
    wanted = [n for n in range(rows) if n * (n % 50) * (n % 50 - 1) // 2 % 9973 == 1]
    assert got == wanted[: limit if is_limited else None]


@pytest.mark.parametrize(
    "source", ["small", "(FROM one LIMIT 200)", "(SELECT DISTINCT id % 200 AS id FROM one)"]
)
def test_two_hundred_slow_rows_reach_every_worker(files, source):
    with connect(files) as db:

        @db.function
        def slow(n: int) -> int:
            time.sleep(0.005)
            return os.getpid()

        assert len(db.sql(f"SELECT DISTINCT slow(id) FROM {source}").fetchall()) == 2


def test_a_limit_stops_the_scan_below(files):
    with connect(files, scan_shuffle_strategy="always") as db:
        result = db.sql("FROM range(1000000000000) WHERE looping(range) > 0 LIMIT 3")
        assert result.fetchall() == [(2,), (3,), (4,)]
        assert result.stats.stopped_early and result.stats.rows_scanned < 4 * BATCH_ROWS


@pytest.mark.parametrize("workers", [1, 3])
def test_the_queue_is_bounded_and_a_paused_reader_holds_no_worker(files, workers):
    with connect(files, workers, scan_shuffle_strategy="always", memory_limit="64MB") as db:
        reader = db.sql("SELECT range + 1 FROM range(1000000000000)").to_arrow_reader()
        assert reader.read_next_batch()[0][0].as_py() == 1
        result = db.sql("SELECT sum(range % 3), max(range) FROM range(30000000)")
        assert result.fetchall() == [(30_000_000, 29_999_999)]
        assert result.stats.exchanged_bytes > 200e6


@pytest.mark.parametrize(("batches", "rows"), [(60, 1000), (1, 60_000)])
def test_the_queue_is_bounded_in_bytes(batches, rows):
    class Wide(pelton.Source):
        schema = pa.schema([("s", pa.string())])

        def splits(self):
            return range(3)

        def read(self, split, columns):
            return [pa.record_batch({"s": ["x" * 1000] * rows})] * batches

    with pelton.connect(workers=3, scan_shuffle_strategy="always", memory_limit="48MB") as db:
        assert db.register("t", Wide()).sql("SELECT count(*), length(max(s)) FROM t").fetchall() == [
            (180_000, 1000)
        ]


def test_an_error_above_it_names_the_file(files):
    with (
        connect(files, scan_shuffle_strategy="always") as db,
        pytest.raises(pelton.DataError, match=r"one\.parquet"),
    ):
        db.sql("SELECT sum((id + 1)::TINYINT) FROM one").fetchall()
