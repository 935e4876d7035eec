"""Recursions of many small rounds, which one task runs, and the ways in and out of that."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton

CHAIN = pa.table(
    {"id": range(700), "parent": [None, *range(699)], "name": [f"node {n:020}" for n in range(700)]}
)
STEPS = {
    "counting": "r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 9000)",
    "late-nulls": "r(n, m) AS (SELECT 1, 1 UNION ALL SELECT n + 1, nullif(n % 50, 40) FROM r WHERE n < 300)",
    "growing-text": "r(n, s) AS (SELECT 1, '' UNION ALL SELECT n + 1, s || n || ',' FROM r WHERE n < 900)",
    "huge-text": "r(n, s) AS (SELECT 1, '' UNION ALL SELECT n + 1, repeat('x', 300000) FROM r WHERE n < 40)",
    "list": "r(n, l) AS (SELECT 1, [0] UNION ALL SELECT n + 1, list_append(l, n) FROM r WHERE n < 200)",
    "swapped": "r(a, b) AS (SELECT 0, 1 UNION ALL SELECT b, a + 2 FROM r WHERE a < 500)",
    "unread-column": "r(n, k) AS (SELECT 1, 5 UNION ALL SELECT n + 1, 7 FROM r WHERE n < 99)",
    "doubling": "r(n) AS (SELECT 1 UNION ALL SELECT unnest([2 * n, 2 * n + 1]) FROM r WHERE n < 40000)",
    "burst": """r(n, k) AS (SELECT 1, 0::BIGINT UNION ALL
        SELECT n + 1, unnest(range(if(n = 30, 20000, 1))) FROM r WHERE n < 90 AND k = 0)""",
    "chain": """r(id, name) AS (SELECT 0::BIGINT, '' UNION ALL
        SELECT c.id, c.name FROM chain c JOIN r ON parent = r.id)""",
    "distinct-chain": "r(id) AS (SELECT 0::BIGINT UNION SELECT c.id FROM chain c JOIN r ON parent = r.id)",
    "cycle": "r(n) AS (SELECT 1 UNION SELECT n * 3 % 1009 FROM r)",
    "cycle-through-null": "r(n) AS (SELECT 1 UNION SELECT nullif(coalesce(n, 60) + 1, 60) % 200 FROM r)",
    "distinct-swapped": "r(a, b) AS (SELECT 0, 1 UNION SELECT b, (a + b) % 50 FROM r)",
    "distinct-twice": "r(a, b) AS (SELECT 0, 1 UNION SELECT (a + 1) % 90, (a + 1) % 90 FROM r)",
    "distinct-texts": """r(s, f) AS (SELECT 'a text that is not short', 0.0::DOUBLE UNION
        SELECT s[2:] || s[1], -f FROM r)""",
    "distinct-doubling": "r(n) AS (SELECT 1 UNION SELECT unnest([2 * n % 30011, (n + 7) % 30011]) FROM r)",
    "distinct-step-only": "r(n) AS (SELECT 1 UNION ALL SELECT DISTINCT n + 1 FROM r, range(3) WHERE n < 80)",
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_many_rounds_give_duckdbs_rows(db, step):
    assert_same_answer(db, f"WITH RECURSIVE {step} FROM r", {"chain": CHAIN})


def test_rounds_come_in_order(db):
    assert db.sql(f"WITH RECURSIVE {STEPS['counting']} FROM r").fetchall() == [(n,) for n in range(1, 9001)]


def test_a_limit_ends_an_endless_loop_before_its_error(db):
    loop = "WITH RECURSIVE r(n) AS (SELECT 1::TINYINT UNION ALL SELECT n + 1::TINYINT FROM r) FROM r"
    assert db.sql(f"{loop} LIMIT 100").fetchall() == [(n,) for n in range(1, 101)]
    with pytest.raises(pelton.OutOfRangeException):
        db.sql(loop).fetchall()


def test_a_join_that_does_not_fit_breaks_the_loop_into_passes():
    links = "(SELECT range AS id, range + 1 AS next, repeat('x', 40) || range AS pad FROM range(600_000))"
    step = f"SELECT next, pad FROM r JOIN {links} USING (id) WHERE next + id < 9"
    with pelton.connect(memory_limit="32MB", workers=1) as db:
        rows = db.sql(f"WITH RECURSIVE r(id, s) AS (SELECT 0::BIGINT, '' UNION ALL {step}) SELECT id FROM r")
        assert rows.fetchall() == [(n,) for n in range(5)]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 30), st.none() | st.integers(0, 30)), min_size=1, max_size=60))
def test_reachable_vertices(edges):
    table = pa.table([pa.array(each, pa.int32()) for each in zip(*edges, strict=True)], ["a", "b"])
    sql = f"WITH RECURSIVE r(v) AS (SELECT {edges[0][0]} UNION SELECT b FROM r JOIN edges ON a = v) FROM r"
    with pelton.connect(workers=1) as db:
        assert_same_answer(db, sql, {"edges": table})
