"""Seeded random queries must give DuckDB's rows, names and types."""

from collections import Counter

import duckdb
import pytest
from query_generator import QueryGenerator, table_definitions

import pelton

LONGEST_QUERY = 1500
QUERIES_PER_BATCH = 50


def answer(connection, query):
    table = connection.sql(query).to_arrow_table()
    rows = Counter(zip(*[column.to_pylist() for column in table.columns], strict=True))
    return list(zip(table.schema.names, table.schema.types, strict=True)), rows


def compare_batch(batch, count, **settings):
    with pelton.connect(**settings) as db, duckdb.connect() as oracle:
        for statement in table_definitions(batch):
            db.sql(statement)
            oracle.sql(statement)
        answered = 0
        for seed in range(batch * QUERIES_PER_BATCH, batch * QUERIES_PER_BATCH + count):
            query = QueryGenerator(seed).statement()
            if len(query) > LONGEST_QUERY:
                continue
            try:
                expected = answer(oracle, query)
            except (duckdb.BinderException, duckdb.NotImplementedException):
                continue  # DuckDB can't unnest a subquery in every place.
            actual = answer(db, query)
            if actual != expected:
                # DuckDB's optimizer has faults of its own, such as losing a LEFT JOIN's rows under EXISTS.
                oracle.sql("PRAGMA disable_optimizer")
                assert actual == answer(oracle, query), f"seed {seed}: {query}"
                oracle.sql("PRAGMA enable_optimizer")
            answered += 1
        assert answered > count // 2


@pytest.mark.parametrize("batch", range(6))
def test_unfused(batch):
    compare_batch(batch, QUERIES_PER_BATCH, fusion="never", workers=1 + batch % 2)


def test_fused():
    compare_batch(6, 12, fusion="always", workers=2)


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(100, 300))
def test_at_length(batch):
    compare_batch(batch, QUERIES_PER_BATCH, fusion="never" if batch % 20 else "always", workers=1 + batch % 3)
