"""Local shuffle: each condition of a co-location group, what a group saves, and the fallback."""

import re

import pyarrow.parquet as pq
import pytest

import pelton
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.explain.physical import outline
from pelton.planner.explain.text import as_text
from pelton.session.query import PlannedQuery

VERTICES = 200_001
GRAPH = "connected_components('e', 'a', 'b')"
MAPPED = f"SELECT vertex + component FROM {GRAPH} WHERE vertex % 2 = 0"
EVEN = [(vertex,) for vertex in range(0, VERTICES, 2)]


def prepared(db):
    db.sql(f"CREATE VIEW e AS SELECT i AS a, i + 1 AS b FROM range({VERTICES - 1}) t(i)")
    db.sql("CREATE VIEW few AS FROM e LIMIT 99")
    db.create_function("plain", abs, [int], int, compile=False)
    db.create_function("ask", abs, [int], int, remote=True)
    return db


def verdicts(text):
    """For each edge that has one: "group", or the numbers of the conditions that fail."""
    edges = [step for step in text.split("Pipeline") if "o-location" in step]
    return ["group" if "Co-location group" in e else "".join(re.findall(r"condition (\d)", e)) for e in edges]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"FROM {GRAPH}", ["group"]),
        (MAPPED, ["group"]),
        (f"{MAPPED} LIMIT 3", ["group", "1"]),
        (f"FROM {GRAPH} LIMIT 3", ["group"]),
        (f"SELECT plain(vertex) FROM {GRAPH} WHERE plain(component) = 0", ["group"]),
        (f"SELECT vertex + 1 FROM (FROM {GRAPH} LIMIT 3) WHERE vertex > 0", ["group", "1"]),
        ("SELECT a + 1 FROM e", []),
        (f"SELECT sum(vertex) + 1 FROM {GRAPH}", ["2", "1"]),
        (f"SELECT component, count(*) FROM {GRAPH} GROUP BY 1", ["23", "1"]),
        (f"FROM {GRAPH} ORDER BY component", ["23", "1"]),
        (f"FROM pagerank((FROM {GRAPH}), vertex, component)", ["23", "group"]),
        (f"FROM {GRAPH} UNION ALL FROM e", ["4"]),
        (f"FROM {GRAPH} JOIN range(3) ON range = vertex", ["24"]),
        (f"FROM {GRAPH} JOIN range(9000000) ON range = vertex", ["234"]),
    ],
)
def test_each_condition(sql, expected):
    with prepared(pelton.connect(workers=2, scan_shuffle_strategy="disabled")) as db:
        result = db.sql(sql)
        text = result.explain()
        assert verdicts(text) == expected
        assert text.count("Round-robin exchange") == sum(each not in ("group", "1") for each in expected)
        result.to_arrow_table()
        assert (result.stats.colocation_groups, result.stats.round_robin_exchanges) == (
            expected.count("group"),
            0,
        )


@pytest.mark.parametrize(
    ("workers", "sink_tasks", "sql", "line"),
    [
        (8, None, f"FROM {GRAPH}", "group 1: .* 8 to 8"),
        (8, 4, f"FROM {GRAPH}", "group 1: .* 8 to 4"),
        (12, 4, f"FROM {GRAPH}", "group 1: .* 12 to 4"),
        (7, 1, f"FROM {GRAPH}", "group 1: .* 7 to 1"),
        (2, 9, f"FROM {GRAPH}", "group 1: .* 2 to 2"),
        (8, 3, MAPPED, "group 1: .* 8 to 8"),
        (8, 3, f"FROM {GRAPH}", r"condition 5 fails, .* not a multiple .* 8 to 3\)\n +Round-robin exchange"),
    ],
)
def test_parallelism_must_divide(workers, sink_tasks, sql, line):
    with prepared(pelton.connect(workers=workers, executor="threads")) as db:
        result = db.sql(sql)
        run = PlannedQuery(db._session, result._bound.statement, CompileTally(), sink_tasks=sink_tasks)
        assert re.search(line, as_text(outline(run.plan)))
        assert run.table() == result.to_arrow_table()
        assert run.stats.colocation_groups == ("group" in line) == (run.stats.exchanged_bytes == 0)
        assert "group" not in line or run.profile.pipelines[1, 0].tasks == int(line[-1])


def bytes_by_edge(text):
    edges = re.search("Bytes exchanged: (.*)", text)[1].split("; ")
    return {name: int(size.replace(",", "")) for name, _, size in (edge.rpartition(" ") for edge in edges)}


def test_bytes_on_each_edge(db):
    result = prepared(db).sql(MAPPED)
    assert bytes_by_edge(result.explain(analyze=True)) == {
        "graph to filter": 0,
        "filter to map": 0,
        "map to sink": 0,
    }
    assert (result.fetchall(), result.stats.exchanged_bytes, result.stats.colocation_groups) == (EVEN, 0, 1)
    db.sql("SET local_shuffle = false")
    text = result.explain(analyze=True)
    first, *others = bytes_by_edge(text).values()
    assert "No co-location: local_shuffle is off" in text
    assert (first, others) == (pytest.approx(16 * VERTICES, rel=0.01), [0, 0])
    assert (result.fetchall(), result.stats.exchanged_bytes, result.stats.colocation_groups) == (
        EVEN,
        first,
        0,
    )


@pytest.mark.parametrize("local_shuffle", [True, False])
def test_writing_one_file(db, tmp_path, local_shuffle):
    prepared(db).sql(f"SET local_shuffle = {local_shuffle}")
    result = db.sql(f"FROM {GRAPH}")
    result.write_parquet(tmp_path / "out.parquet")
    assert result.stats.colocation_groups == local_shuffle == (result.stats.exchanged_bytes == 0)
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "vertex": list(range(VERTICES)),
        "component": [0] * VERTICES,
    }


def test_plain_python_stays_in_the_group_on_every_worker():
    with prepared(pelton.connect(workers=3)) as db:
        result = db.sql("SELECT plain(-vertex) FROM connected_components(few, a, b)")
        assert result.fetchall() == [(vertex,) for vertex in range(100)]
        assert (result.stats.colocation_groups, result.stats.exchanged_bytes, result.stats.workers_used) == (
            1,
            0,
            3,
        )


def test_a_group_that_cannot_be_honoured_falls_back_on_an_exchange(db):
    result = prepared(db).sql("SELECT ask(vertex) FROM connected_components(few, a, b)")
    assert verdicts(result.explain()) == ["group"]
    text = result.explain(analyze=True)
    assert "The group was not honoured, since a remote function" in text
    assert bytes_by_edge(text)["graph to map"] == result.stats.exchanged_bytes >= 8 * 100
    assert (result.fetchall(), result.stats.colocation_groups) == ([(vertex,) for vertex in range(100)], 0)


def test_a_group_ends_before_a_later_remote_call(db):
    result = prepared(db).sql("SELECT ask(vertex) FROM connected_components(few, a, b) WHERE vertex < 2")
    edges = bytes_by_edge(result.explain(analyze=True))
    assert edges["graph to filter"] == 0 < edges["filter to map"] == result.stats.exchanged_bytes
    assert (result.fetchall(), result.stats.colocation_groups) == ([(0,), (1,)], 1)


def test_a_group_leaves_the_supersteps_alone(db):
    result = prepared(db).sql("SELECT rank FROM pagerank(few, a, b) LIMIT 1")
    runs = []
    for local_shuffle in (True, False):
        db.sql(f"SET local_shuffle = {local_shuffle}")
        runs.append((re.search(r"\d+ supersteps", result.explain(analyze=True))[0], result.fetchall()))
    assert runs[0] == runs[1]
