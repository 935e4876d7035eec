"""Seeded random queries must give DuckDB's rows, names and types."""

import itertools
from collections import Counter

import duckdb
import pytest
from analyst_generator import CONSTRUCTS, AnalystGenerator
from failures import Failures
from nested_generator import NestedGenerator, file_definitions
from query_generator import QueryGenerator, table_definitions
from random_queries import LONGEST_QUERY, CallingGenerator, compare, declare_functions, random_settings

import pelton

QUERIES_PER_BATCH = 50


def compare_batch(batch, count, generator=QueryGenerator, folder=None, **settings):
    """Returns how many queries were compared, were refused, had rows, and had each kind of construct."""
    tally = Counter()
    with (
        pelton.connect(**settings) as db,
        duckdb.connect(config={"threads": 1}) as oracle,
        Failures() as failures,
    ):
        oracle.sql("SET disabled_optimizers = 'join_elimination'")  # It can fail an internal assertion.
        declare_functions(db, oracle)
        for statement in file_definitions(batch, oracle, folder) if folder else table_definitions(batch):
            db.sql(statement)
            oracle.sql(statement)
        for seed in range(batch * QUERIES_PER_BATCH, batch * QUERIES_PER_BATCH + count):
            query = generator(seed).statement()
            if len(query) <= LONGEST_QUERY:
                with failures.case(f"seed {seed}, {settings}: {query}"):
                    tally += compare(db, oracle, query)
    assert tally["compared"] > count // 2
    assert generator is AnalystGenerator or not tally["refused"]
    return tally


@pytest.mark.parametrize("batch", range(3))
def test_unfused(batch):
    compare_batch(batch, QUERIES_PER_BATCH, fusion="never", workers=1 + batch % 2)


def test_fused():
    compare_batch(6, 12, fusion="always", workers=2)


@pytest.mark.parametrize(
    "batch", [7, 8, *(pytest.param(batch, marks=pytest.mark.slow) for batch in range(300, 330))]
)
def test_with_python_functions_and_exchanges(batch):
    strategy = "always" if batch % 2 else "cost_based"
    settings = {"fusion": "never", "workers": 1 + batch % 3, "scan_shuffle_strategy": strategy}
    compare_batch(batch, QUERIES_PER_BATCH, CallingGenerator, **settings)


# A query of batch 420 fails an assertion within DuckDB, which then answers no other.
NESTED_BATCHES = [*range(400, 420), *range(421, 431)]


@pytest.mark.parametrize(
    "batch", [20, 21, *(pytest.param(batch, marks=pytest.mark.slow) for batch in NESTED_BATCHES)]
)
def test_nested_columns_of_parquet(batch, tmp_path):
    compare_batch(batch, QUERIES_PER_BATCH, NestedGenerator, tmp_path, fusion="never", workers=1 + batch % 2)


@pytest.mark.parametrize("batch", range(10, 13))
def test_analysts_queries(batch):
    settings = random_settings(batch) | {"fusion": "never"}
    assert not compare_batch(batch, QUERIES_PER_BATCH, AnalystGenerator, **settings)["refused"]


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("quarter", range(4))
def test_twenty_thousand_queries(quarter):
    tally, batches = Counter(), itertools.count(1000 * (quarter + 1))
    while tally["compared"] < 5000:
        batch = next(batches)
        tally += compare_batch(batch, QUERIES_PER_BATCH, AnalystGenerator, **random_settings(batch))
    print(dict(tally))
    assert tally["refused"] < 0.01 * tally["compared"] and tally["with rows"] > 0.7 * tally["compared"]
    assert not {name: tally[name] for name in CONSTRUCTS if tally[name] < 50}
