"""Seeded random queries must give DuckDB's rows, names and types."""

import itertools
import random
from collections import Counter

import duckdb
import pytest
from analyst_generator import CONSTRUCTS, AnalystGenerator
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
    """Returns how many queries were compared, were refused, had rows, and had each kind of construct."""
    tally = Counter()
    with pelton.connect(**settings) as db, duckdb.connect(config={"threads": 1}) as oracle:
        oracle.sql("SET disabled_optimizers = 'join_elimination'")  # It can fail an internal assertion.
        declare_functions(db, oracle)
        for statement in table_definitions(batch):
            db.sql(statement)
            oracle.sql(statement)
        for seed in range(batch * QUERIES_PER_BATCH, batch * QUERIES_PER_BATCH + count):
            query = generator(seed).statement()
            if len(query) <= LONGEST_QUERY:
                tally += compare(db, oracle, query, f"seed {seed}, {settings}: {query}")
    assert tally["compared"] > count // 2
    assert generator is AnalystGenerator or not tally["refused"]
    return tally


def compare(db, oracle, query, context):
    try:
        expected = answer(oracle, query)
    except (duckdb.BinderException, duckdb.NotImplementedException):
        return Counter()  # DuckDB can't unnest a subquery in every place.
    try:
        actual = answer(db, query)
    except pelton.NotSupportedError:
        return Counter(compared=1, refused=1)
    if actual != expected:
        # DuckDB's optimizer has faults of its own, such as losing a LEFT JOIN's rows under EXISTS.
        oracle.sql("PRAGMA disable_optimizer")
        assert actual == answer(oracle, query), context
        oracle.sql("PRAGMA enable_optimizer")
    kinds = [name for name, pattern in CONSTRUCTS.items() if pattern.search(query)]
    return Counter(["compared", *["with rows"] * bool(actual[1]), *kinds])


def random_settings(batch):
    pick = random.Random(batch).choice
    return {
        "workers": pick([1, 2, 3]),
        "executor": pick(["auto", "auto", "threads", "threads", "processes"]),
        "fusion": pick(["always", *["auto"] * 9, *["never"] * 30]),
        "preserve_order": pick([True, False]),
        "partial_aggregation": pick(["adaptive", "always", "never"]),
        "partial_aggregation_probe_rows": pick([2, 100_000]),
        "partial_aggregation_max_table_size": pick([1, "4MB"]),
        "limit_early_stop": pick([True, False]),
        "scan_shuffle_strategy": pick(["cost_based", "always", "disabled"]),
    }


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
