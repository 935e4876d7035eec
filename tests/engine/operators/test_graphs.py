"""The graph functions give NetworkX's answers, and compose with the rest of SQL."""

import gc
import math
import re
from concurrent.futures import ThreadPoolExecutor, wait
from decimal import Decimal

import graph_samples
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from graph_oracle import Expected, answer, edge_table, skewed_edges
from hypothesis import given, settings
from hypothesis import strategies as st

import pelton

LEAST, GREATEST = -(2**63), 2**63 - 1
CASES = {
    "one edge": edge_table([(1, 2)]),
    "one loop": edge_table([(5, 5)]),
    "loops": edge_table([(1, 1), (1, 1), (1, 2), (2, 2), (3, 3), (2, 1)]),
    "repeated edges": edge_table([(1, 2, 9), (1, 2, 2), (1, 2, 5), (1, 3, 1), (3, 1, 1), (2, 1, 4)]),
    "no way out": edge_table([(1, 2), (1, 3), (1, 4), (4, 5), (7, 6)]),
    "null ends": edge_table([(1, 2, 1), (None, 3, None), (4, None, -1), (None, None, 1), (2, 5, 2)]),
    "negative ids": edge_table([(-3, -1), (-1, 0), (0, 2), (-7, -9)]),
    "sparse ids": edge_table([(10**9, 5), (5, -(10**9)), (77, 2 * 10**9)]),
    "extreme ids": edge_table([(GREATEST, LEAST), (LEAST, 0), (GREATEST - 1, LEAST + 1), (0, GREATEST)]),
    "the greatest ids": edge_table([(GREATEST, GREATEST - 2), (GREATEST - 2, GREATEST - 1)]),
    "tiny integers": edge_table([(-128, 127), (127, 0), (5, 4)], pa.int8()),
    "sparse unsigned integers": edge_table([(2**32 - 1, 9), (9, 2**31), (5, 4)], pa.uint32()),
    "unsigned words": edge_table([(2**64 - 1, 2**63), (2**63, 1), (2**64 - 2, 2**63 + 5)], pa.uint64()),
    "text": edge_table([("b", ""), ("", "é"), ("é", "z"), ("😀", "\uffff"), ("a\0", "a"), ("B", "b")]),
    "long text": edge_table([("x" * 40 + a, "x" * 40 + b) for a, b in ["ba", "ac", "ed", "ab"]]),
    "dictionary": edge_table([("b", "a"), ("a", None), ("c", "b")], pa.dictionary(pa.int8(), pa.string())),
    "zero weights": edge_table([(1, 2, 0.0), (2, 1, -0.0), (2, 3, 0.5), (1, 3, 0.75)]),
    "infinite weights": edge_table([(1, 2, math.inf), (2, 3, 1.0), (1, 4, math.inf), (1, 4, 2.0)]),
    "exact weights": edge_table([(1, 2, 2**60 + 1), (2, 3, 2**60 + 2), (1, 3, 2**61 + 4), (1, 4, 0)]),
}
IDS = {
    "dense": lambda numbers: numbers - 1000,
    "within 32 bits": lambda numbers: numbers * 20_011,
    "sparse": lambda numbers: (numbers - 1000) * 2**44,
    "text": lambda numbers: np.char.add(np.where(numbers % 2, "v", "a long name, "), numbers.astype(str)),
}


@pytest.mark.parametrize("local_shuffle", [True, False])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.in_turn
def test_special_cases(db, directed, local_shuffle, subtests):
    db.sql(f"SET local_shuffle = {local_shuffle}")
    for name, table in CASES.items():
        with subtests.test(name):
            Expected(table, directed=directed).check(db.register("e", table))


@pytest.mark.parametrize("examples", [25, pytest.param(600, marks=pytest.mark.slow)])
def test_small_random_graphs(db, examples):
    ids = st.integers(-4, 8) | st.none()
    edges = st.lists(st.tuples(ids, ids, st.integers(0, 9)), max_size=40).map(lambda e: [(0, 1, 3), *e])

    @settings(max_examples=examples, deadline=None, derandomize=True, database=None)
    @given(edges, st.sampled_from([1, 10**6, 10**15]), st.booleans(), st.booleans(), st.integers(0, 4))
    def check(edges, spread, directed, local_shuffle, hops):
        table = edge_table([(a and a * spread, b and b * spread, weight) for a, b, weight in edges])
        db.register("e", table).sql(f"SET local_shuffle = {local_shuffle}")
        expected = Expected(table, directed=directed)
        expected.check(db)
        options = {"source": expected.source, "max_hops": hops, "directed": directed}
        assert answer(db, "shortest_paths", **options) == expected.hops(hops)
        assert answer(db, "shortest_paths", weight="w", **options) == expected.distances_within(hops)

    check()


@pytest.mark.parametrize(
    ("seed", "ids", "directed"),
    [
        (0, "dense", True),
        *(pytest.param(2, ids, way, marks=pytest.mark.slow) for ids in IDS for way in (True, False)),
    ],
)
def test_large_graphs_on_any_number_of_workers(tmp_path, seed, ids, directed):
    table = skewed_edges(seed, 100_000, 210_000, IDS[ids])
    expected = Expected(table, directed=directed)
    pq.write_table(table, path := tmp_path / "edges.parquet", row_group_size=30_000)
    ranks = []
    for workers, executor in [(1, "auto"), (2, "processes"), (5, "threads")]:
        with pelton.connect(workers=workers, executor=executor) as db:
            for local_shuffle in (True, False):
                db.sql(f"SET local_shuffle = {local_shuffle}")
                expected.check(db, str(path))
            ranks.append(answer(db, "pagerank", str(path), directed=directed))
    assert ranks[0] == ranks[1] == ranks[2]


@pytest.mark.parametrize("ids", IDS)
def test_each_kind_of_id_gives_the_same_graph(db, ids):
    """With more ids than a batch, in several sorted ranges. In the last chunk, they lie close together."""
    plain = pa.concat_tables([skewed_edges(3, 400_000, 500_000), edge_table([(1001, 1001, 1.0)])])
    named = pa.table({"a": IDS[ids](plain["a"].to_numpy()), "b": IDS[ids](plain["b"].to_numpy())})
    numbers = np.unique(np.concatenate([plain["a"], plain["b"]]))
    db.register("plain", plain).register("names", pa.table({"n": numbers, "id": IDS[ids](numbers)}))
    db.register("e", pa.concat_tables([named[:-1], named[-1:]]))
    assert db.sql(
        """SELECT count(*), count(id), count(*) FILTER (abs(e.rank / p.rank - 1) < 1e-9)
        FROM pagerank('e', 'a', 'b') e LEFT JOIN names ON id = e.vertex
        LEFT JOIN pagerank('plain', 'a', 'b') p ON n = p.vertex"""
    ).fetchall() == [(len(numbers),) * 3]


def test_hop_limits_hold_when_supersteps_are_shared(db):
    table = skewed_edges(4, 20_000, 400_000)
    a, b, weights = (column.to_numpy() for column in table.columns)
    distances = np.full(20_000, np.inf)
    distances[source := int(np.bincount(a).argmax())] = 0
    db.register("e", table)
    for hops in range(1, 6):
        np.minimum.at(distances, b, distances[a] + weights)
        wanted = {vertex: distance for vertex, distance in enumerate(distances) if distance < np.inf}
        assert answer(db, "shortest_paths", source=source, weight="w", max_hops=hops) == wanted


def supersteps(db, sql):
    return int(re.search(r"([\d,]+) supersteps?", db.sql(sql).explain(analyze=True))[1].replace(",", ""))


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
def test_a_chain_of_a_million_vertices(db, order):
    count = 1_000_000
    ids = {"rising": np.arange(count), "falling": np.arange(count)[::-1]}.get(order)
    ids = np.random.default_rng(0).permutation(count) if ids is None else ids
    db.register("e", pa.table({"a": ids[:-1], "b": ids[1:]}))
    components = "SELECT count(*), min(component), max(component) FROM connected_components('e', 'a', 'b')"
    assert db.sql(components).fetchall() == [(count, 0, 0)]
    assert supersteps(db, components) == 3
    paths = db.sql(f"FROM shortest_paths('e', 'a', 'b', source := {ids[0]})").to_arrow_table()
    assert np.array_equal(paths["distance"].to_numpy()[ids], np.arange(count))
    assert db.sql("SELECT round(sum(rank), 9) FROM pagerank('e', 'a', 'b')").fetchall() == [(1,)]


def test_shortcuts_that_keep_improving_are_not_quadratic(db):
    """In supersteps alone, vertex n would change n times."""
    db.sql(
        """CREATE VIEW e AS SELECT i AS a, i + 1 AS b, 1 AS w FROM range(300000) t(i)
        UNION ALL SELECT 0, i, 2 * i FROM range(300001) t(i)"""
    )
    sql = """SELECT count(*), count(*) FILTER (distance = vertex)
        FROM shortest_paths(e, a, b, source := 0, weight := w)"""
    assert db.sql(sql).fetchall() == [(300_001, 300_001)]
    assert supersteps(db, sql) < 100


def test_a_grid_that_is_finished_in_order_of_distance(db):
    side, random = 90, np.random.default_rng(0)
    cells = [(side * x + y, step) for x in range(side - 1) for y in range(side - 1) for step in (1, side)]
    edges = [(cell, cell + step, random.random() ** 8) for cell, step in cells]
    table = edge_table(edges + [(0, cell, 50 + cell / 99) for cell in range(side**2)])
    expected = Expected(table, directed=False)
    found = answer(db.register("e", table), "shortest_paths", source=0, weight="w", directed=False)
    assert found == expected.distances()
    call = "FROM shortest_paths(e, a, b, source := 0, weight := w, directed := false"
    assert supersteps(db, f"{call})") < supersteps(db, f"{call}, max_hops := 1e30)")


@pytest.mark.parametrize(
    "edges",
    [
        "SELECT 1 AS a, 2 AS b WHERE false",
        "SELECT 'x' AS a, 'y' AS b FROM range(5) WHERE range > 9",
        "SELECT NULL AS a, NULL AS b",
        "SELECT 1 AS a, NULL AS b",
    ],
)
def test_an_empty_graph(db, edges):
    db.sql(f"CREATE VIEW e AS {edges}")
    assert answer(db, "pagerank") == answer(db, "connected_components") == {}
    assert db.sql("SELECT count(*), sum(rank) FROM pagerank('e', 'a', 'b')").fetchall() == [(0, None)]
    with pytest.raises(pelton.DataError, match="is not a vertex"):
        answer(db, "shortest_paths", source="x" if "'x'" in edges else 1)


def test_pagerank_options(plain_db):
    db, table = plain_db, CASES["no way out"]
    db.register("e", table)
    assert answer(db, "pagerank", damping=0.5) == pytest.approx(Expected(table).ranks(0.5))
    uniform = pytest.approx(dict.fromkeys(range(1, 8), 1 / 7))
    assert answer(db, "pagerank", damping=0) == uniform == answer(db, "pagerank", iterations=0)
    once = answer(db, "pagerank", damping=1, iterations=1)
    assert once == pytest.approx(
        {v: (4 / 7 + got) / 7 for v, got in enumerate([0, *[1 / 3] * 3, 1, 1, 0], 1)}
    )
    steps = [answer(db, "pagerank", iterations=count, tolerance=0) for count in range(12)]
    changes = [sum(abs(steps[at][v] - steps[at - 1][v]) for v in once) for at in range(1, 12)]
    assert answer(db, "pagerank", tolerance=1e-3) == steps[1 + [c < 1e-3 for c in changes].index(True)]


@pytest.mark.parametrize(
    ("ends", "weight", "types"),
    [
        ("1::TINYINT, 2::INTEGER", "1::SMALLINT", ["INTEGER", "BIGINT"]),
        ("1::BIGINT, 2::UBIGINT", "1::HUGEINT", ["HUGEINT", "BIGINT"]),
        ("1::USMALLINT, 2::USMALLINT", "1.0", ["USMALLINT", "DOUBLE"]),
        ("1, 2", "1::FLOAT", ["INTEGER", "DOUBLE"]),
    ],
)
def test_types(db, ends, weight, types):
    db.sql(f"CREATE VIEW e(a, b, w) AS SELECT {ends}, {weight}")
    paths = (
        "SELECT typeof(vertex), typeof(distance), * FROM shortest_paths(e, a, b, source := 1, weight := w)"
    )
    assert db.sql(paths).fetchall() == [(*types, 1, 0), (*types, 2, 1)]
    components = "SELECT DISTINCT typeof(component), component FROM connected_components(e, a, b)"
    assert db.sql(components).fetchall() == [(types[0], 1)]


def test_an_overflow_is_an_error_only_in_a_shortest_path(plain_db):
    edges = [(1, 2, 2**62), (2, 3, 2**62), (3, 4, GREATEST)]
    with pytest.raises(pelton.DataError, match="Overflow"):
        answer(plain_db.register("e", edge_table(edges)), "shortest_paths", source=1, weight="w")
    plain_db.register("e", edge_table([*edges, (1, 5, 1), (5, 6, 1), (6, 7, 1), (7, 3, 1), (7, 4, 1)]))
    assert answer(plain_db, "shortest_paths", source=1, weight="w")[4] == 4


@pytest.mark.parametrize(
    ("weight", "shown"),
    [(-1, "-1"), (-0.5, "-0.5"), (None, "NULL"), (math.nan, "NaN"), (Decimal(-2), "-2.0")],
)
def test_a_bad_weight_is_an_error_even_where_no_path_leads(db, weight, shown):
    db.register("e", edge_table([("a", "b", type(weight or 1)(1)), ("x", "y", weight)]))
    with pytest.raises(pelton.DataError, match=f"\"w\" is {shown} on the edge from 'x' to 'y'"):
        answer(db, "shortest_paths", source="a", weight="W")
    assert answer(db, "shortest_paths", source="a", weight=None) == {"a": 0, "b": 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            "pagerank('e', 'a', 'b', damping := 1.01)",
            "damping of pagerank.. must be a number from 0 to 1, not 1.01",
        ),
        ("pagerank('e', 'a', 'b', damping := -0.1)", "from 0 to 1, not -0.1"),
        ("pagerank('e', 'a', 'b', damping := 'nan'::DOUBLE)", "from 0 to 1, not nan"),
        ("pagerank('e', 'a', 'b', damping := NULL)", "from 0 to 1, not NULL"),
        ("pagerank('e', 'a', 'b', iterations := 1.5)", "iterations .* whole number"),
        ("pagerank('e', 'a', 'b', tolerance := -1)", "tolerance .* from 0 up"),
        ("pagerank('e', 'a', 'b', directed := 'maybe')", "true or false, not 'maybe'"),
        ("pagerank('e', 'a', 'b', dampng := 1)", 'Did you mean "damping"'),
        ("pagerank('e', 'a', 'b', 0.5)", "any other argument by name"),
        ("pagerank('e', 'a')", "a table of edges and two of its columns"),
        ("pagerank('e', 'a', 2)", "name of a column is needed here, not 2"),
        ("pagerank(NULL, 'a', 'b')", "name of a table is needed"),
        ("pagerank('ee', 'a', 'b')", 'Table "ee" not found'),
        ("pagerank('e', 'a', 'nam')", 'Column "nam" not found.*Did you mean "name"'),
        ("pagerank('e', 'a', 'w')", 'integers or text, but "w" is DECIMAL'),
        ("pagerank('e', 'a', 'name')", "both be integers or both be text"),
        ("page_rank('e', 'a', 'b')", 'Did you mean "pagerank"'),
        ("connected_components('e', 'a', 'b', xyz := 1)", "It has directed"),
        ("shortest_paths('e', 'a', 'b')", "needs a vertex for source"),
        ("shortest_paths('e', 'a', 'b', source := NULL)", "needs a vertex for source"),
        ("shortest_paths('e', 'a', 'b', source := 2)", "source 2 of shortest_paths.. is not a vertex"),
        ("shortest_paths('e', 'a', 'b', source := 99999999999999999999)", "is not a vertex"),
        ("shortest_paths('e', 'name', 'name', source := 'y')", "source 'y' .* is not a vertex"),
        ("shortest_paths('e', 'a', 'b', source := 'x')", "vertices are INTEGER, but source is 'x'"),
        ("shortest_paths('e', 'a', 'b', source := 1, weight := 'km')", 'Column "km" not found'),
        ("shortest_paths('e', 'a', 'b', source := 1, weight := 'name')", "Weights must be numbers"),
        ("shortest_paths('e', 'a', 'b', source := 1, max_hops := -1)", "max_hops .* from 0 up"),
    ],
)
def test_misuse(plain_db, call, message):
    plain_db.sql("CREATE TABLE e AS SELECT 1 AS a, 3 AS b, 1.5 AS w, 'x' AS name")
    with pytest.raises(pelton.ProgrammingError, match=message):
        plain_db.sql(f"FROM {call}").fetchall()


def test_edges_of_an_outer_row_are_refused(plain_db):
    with pytest.raises(pelton.NotSupportedError, match="outer query's row"):
        plain_db.sql("FROM range(3) t(i), (WITH e AS (SELECT i AS a, 1 AS b) FROM pagerank('e', 'a', 'b'))")


@pytest.mark.parametrize(
    "sql",
    [
        "FROM connected_components('frame', 'A', 'B')",
        "FROM connected_components('main.e', 'a', 'b')",
        "FROM connected_components('edges.parquet', 'a', 'b')",
        "FROM connected_components('stream', 'a', 'b')",
        "FROM connected_components((FROM e ORDER BY a LIMIT 9), a, b)",
        "WITH e(x, y) AS (SELECT b, a FROM frame) FROM connected_components('e', 'x', 'y')",
        "WITH c AS (FROM e) FROM connected_components('c', 'a', 'b') WHERE EXISTS (FROM c)",
        "WITH c AS (SELECT same(a) AS a, ask(b) AS b FROM e) FROM connected_components('c', 'a', 'b')",
        "WITH c AS (FROM e WHERE a < 2 UNION ALL FROM e WHERE a >= 2) FROM connected_components(c, a, b)",
        "WITH c AS (FROM connected_components(e, a, b)) FROM connected_components(c, vertex, component)",
        "SET scan_shuffle_strategy = 'always'; FROM connected_components('e', 'a', 'b')",
        "CREATE TABLE kept AS FROM connected_components('e', 'a', 'b'); FROM kept",
    ],
)
def test_edges_come_from_anywhere(db, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    table = CASES["no way out"]
    frame, stream = table.to_pandas(), table.to_reader(2)  # noqa: F841
    pq.write_table(table, "edges.parquet")
    db.register("e", table).create_function("same", abs, [int], int)
    db.create_function("ask", abs, [int], int, remote=True)
    assert db.sql(sql).fetchall() == sorted(Expected(table).components().items())


@pytest.mark.parametrize("local_shuffle", [True, False])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT component, count(*), max(vertex) FROM {g} GROUP BY ALL HAVING count(*) > 1",
        "SELECT count(*) FROM {g}",
        "SELECT 1 FROM {g}",
        "SELECT vertex + 1 FROM {g} g WHERE g.vertex > 100 AND component < 50",
        "FROM {g} LIMIT 5 OFFSET 7",
        "FROM {g} ORDER BY component DESC, vertex LIMIT 9",
        "SELECT a, c FROM e JOIN {g} g(v, c) ON v = b WHERE w < 1",
        "SELECT vertex FROM {g} JOIN (SELECT DISTINCT a FROM e WHERE w < 1) t(vertex) USING (vertex)",
        "FROM range(400) LEFT JOIN {g} ON range = vertex",
        "FROM range(400) FULL JOIN {g} ON range = component + 200",
        "SELECT a, (SELECT component FROM {g} WHERE vertex = a) FROM e",
        "SELECT range FROM range(9) WHERE range < (SELECT count(*) FROM {g} WHERE component < range)",
        "FROM range(400) WHERE range NOT IN (SELECT component FROM {g})",
        "WITH c AS (FROM {g}) FROM c x JOIN c y ON x.component = y.vertex",
        "SELECT vertex FROM {g} EXCEPT SELECT component FROM {g}",
    ],
)
def test_results_compose(db, sql, local_shuffle):
    table = skewed_edges(5, 400, 200)
    vertices, components = zip(*sorted(Expected(table).components().items()), strict=True)
    db.register("e", table).register("known", pd.DataFrame({"vertex": vertices, "component": components}))
    db.sql(f"SET local_shuffle = {local_shuffle}")
    found, wanted = (
        db.sql(sql.format(g=g)).fetchall() for g in ("connected_components('e', 'a', 'b')", "known")
    )
    assert sorted(found, key=repr) == sorted(wanted, key=repr) != []


def test_a_partial_result_may_look_a_graph_up_but_not_split_it(plain_db):
    plain_db.register("e", CASES["no way out"])
    graph = "connected_components('e', 'a', 'b')"
    sql = f"SELECT component, count(*) FROM range(?, ?) JOIN {graph} ON range = vertex GROUP BY 1 ORDER BY 1"
    parts = [plain_db.sql(sql, bounds).partial() for bounds in ([0, 3], [3, 7])]
    assert plain_db.finalize(parts).fetchall() == [(1, 5), (6, 1)]
    with pytest.raises(pelton.ProgrammingError, match="the result of a graph function"):
        plain_db.sql(f"SELECT count(*) FROM {graph}").partial()


def test_a_fourth_algorithm_is_one_small_file(db):
    db.register("e", edge_table([(1, 2, 1.0), (3, 2, 2.0), (2, 3, 1.0)]))
    assert answer(db, graph_samples.share_of_weight.__name__, weight="w") == {1: 0, 2: 0.75, 3: 0.25}


def test_an_endless_iteration_can_be_interrupted(db):
    db.register("e", CASES["loops"])
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(answer, db, "pagerank", iterations=10**15, tolerance=0)
        while wait([running], 0.2).not_done:
            db.interrupt()
    with pytest.raises(pelton.OperationalError, match="interrupted"):
        running.result()


@pytest.mark.parametrize("ids", ["dense", "text"])
def test_memory_is_limited_and_given_back_at_once(ids):
    table = skewed_edges(6, 100_000, 600_000, IDS[ids])
    gc.disable()
    try:
        with pelton.connect(workers=2) as db:
            db.register("e", table).sql("SELECT max(rank) FROM pagerank(e, a, b)").fetchall()
            pool = db._database._pool
            db.sql("SET memory_limit = '6MB'")
            with pytest.raises(pelton.OperationalError, match="Out of memory"):
                answer(db, "pagerank")
            pool.settle()
            assert pool.arena.free_bytes(1) == 1
    finally:
        gc.enable()
