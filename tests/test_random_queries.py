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


class CallingGenerator(QueryGenerator):
    """Passes texts and conditions through Python functions, which DuckDB has as macros."""

    def value(self, scope, kind):
        value = super().value(scope, kind)
        return f"{self.pick('far', 'near')}_text({value})" if kind == "text" and self.chance(0.5) else value

    def link(self, ours, theirs):
        link = super().link(ours, theirs)
        return f"{self.pick('far', 'near')}_test({link})" if self.chance(0.25) else link


def declare_functions(db, oracle):
    for place, options in (("far", {"remote": True}), ("near", {"compile": False})):
        db.create_function(f"{place}_test", lambda truth: truth, [bool], bool, **options)
        swap = {None: "a", "a": None}
        db.create_function(
            f"{place}_text", lambda text, swap=swap: swap.get(text, text), [str | None], str, **options
        )
        oracle.sql(f"CREATE MACRO {place}_test(truth) AS truth::BOOLEAN")
        oracle.sql(
            f"CREATE MACRO {place}_text(x) AS CASE WHEN x IS NULL THEN 'a' ELSE nullif(x::VARCHAR, 'a') END"
        )


def compare_batch(batch, count, generator=QueryGenerator, **settings):
    with pelton.connect(**settings) as db, duckdb.connect() as oracle:
        declare_functions(db, oracle)
        for statement in table_definitions(batch):
            db.sql(statement)
            oracle.sql(statement)
        answered = 0
        for seed in range(batch * QUERIES_PER_BATCH, batch * QUERIES_PER_BATCH + count):
            query = generator(seed).statement()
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


@pytest.mark.parametrize(
    "batch", [7, 8, *(pytest.param(batch, marks=pytest.mark.slow) for batch in range(300, 330))]
)
def test_with_python_functions_and_exchanges(batch):
    strategy = "always" if batch % 2 else "cost_based"
    settings = {"fusion": "never", "workers": 1 + batch % 3, "scan_shuffle_strategy": strategy}
    compare_batch(batch, QUERIES_PER_BATCH, CallingGenerator, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(100, 300))
def test_at_length(batch):
    compare_batch(batch, QUERIES_PER_BATCH, fusion="never" if batch % 20 else "always", workers=1 + batch % 3)
