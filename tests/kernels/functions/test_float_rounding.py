"""Answers that depend on exactly how floats are rounded, so they are compared without a tolerance."""

import math
import random
from fractions import Fraction

import duckdb
import pyarrow as pa
import pytest


def assert_identical(db, query, table):
    with duckdb.connect() as rival:
        want = rival.register("t", table).sql(query).fetchall()
    got = db.register("t", table).sql(query).fetchall()
    assert [(ours, theirs) for ours, theirs in zip(got, want, strict=True) if ours != theirs] == []


def test_round_even_takes_only_a_true_half_for_one(db):
    draw, rows = random.Random(1), [{"x": 45.55, "places": 1}, {"x": 1e300, "places": 20}]
    for _ in range(5000):
        places, size = draw.randint(-4, 9), 10 ** draw.randint(1, 17)
        half = float(Fraction(2 * draw.randint(-size, size) + 1, 2) / Fraction(10) ** places)
        rows.append({"x": math.nextafter(half, draw.choice([half, half, 0, math.inf])), "places": places})
    query = "SELECT *, round_even(x, places::INT), round_even(least(x, 1e30)::FLOAT, places::INT) FROM t"
    assert_identical(db, query, pa.Table.from_pylist(rows))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(x ORDER BY n DESC), sum(x ORDER BY abs(x), n), avg(x ORDER BY x) FROM t",
        "SELECT sum(x::FLOAT ORDER BY x), sum(DISTINCT x ORDER BY x DESC) FROM t",
        "SELECT sum(x ORDER BY x) FILTER (n > 190) FROM t GROUP BY n % 20 ORDER BY n % 20",
        "SELECT sum(x ORDER BY x DESC) OVER (PARTITION BY n % 3) FROM t ORDER BY n",
        "SELECT sum(x ORDER BY x), max(x ORDER BY n) FROM t WHERE n < 0",
    ],
)
def test_floats_are_added_in_the_order_asked_for(db, query):
    draw = random.Random(2)
    values = [draw.choice([1e16, -1e16, 1.0, 0.1, None, draw.random()]) for _ in range(200)]
    assert_identical(db, query, pa.table({"n": range(200), "x": values}))


@pytest.mark.parametrize("y_scale", [1, 1e120, 1e230, 1e-230])
@pytest.mark.parametrize("x_scale", [1, 1e120, 1e230, 1e-230])
def test_regr_r2_of_extreme_values(plain_db, y_scale, x_scale):
    points = pa.table({"y": [y_scale * n for n in (1.0, 2, 4)], "x": [x_scale * n for n in (1.0, 3, 1)]})
    (got,), (want,) = (
        engine.register("t", points).sql("SELECT regr_r2(y, x) FROM t").fetchall()[0]
        for engine in (plain_db, duckdb.connect())
    )
    assert got == pytest.approx(want, nan_ok=True)
