"""Compares the answer to a random query with DuckDB's."""

import random
from collections import Counter

import duckdb
from analyst_generator import CONSTRUCTS
from query_generator import QueryGenerator

import pelton

LONGEST_QUERY = 1500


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
            f"{place}_text",
            lambda text, swap=swap: swap.get(text, text),
            [str],
            str,
            null_handling="special",
            **options,
        )
        oracle.sql(f"CREATE MACRO {place}_test(truth) AS truth::BOOLEAN")
        oracle.sql(
            f"CREATE MACRO {place}_text(x) AS CASE WHEN x IS NULL THEN 'a' ELSE nullif(x::VARCHAR, 'a') END"
        )


def compare(db, oracle, query):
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
        expected = answer(oracle, query)
        oracle.sql("PRAGMA enable_optimizer")
        assert actual == expected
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
