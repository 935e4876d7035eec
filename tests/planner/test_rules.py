"""The shapes that the logical rules give a plan. Their answers are checked by the SQL and random tests."""

import pytest
from planning import Catalog

from pelton.planner.logical.expressions import conjuncts
from pelton.planner.logical.nullability import non_null_columns
from pelton.planner.logical.plan import Filter, Joining, Scan
from pelton.planner.optimizer.rules import rewrite


@pytest.fixture(scope="module")
def catalog():
    return Catalog()


def shape(plan):
    """Node kinds as nested text, with each Filter's number of terms."""
    match plan:
        case Scan():
            return plan.table.name
        case Joining():
            name = plan.kind.name
        case Filter():
            name = f"Filter{len(conjuncts(plan.predicate))}"
        case _:
            name = type(plan).__name__
    return f"{name}({', '.join(map(shape, plan.inputs))})" if plan.inputs else name


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT b FROM t WHERE 1 = 2", "Values"),
        ("SELECT b FROM t WHERE b IN (SELECT z FROM u)", "SEMI(t, u)"),
        ("SELECT b FROM t WHERE b NOT IN (SELECT z FROM u)", "ANTI(t, u)"),
        ("SELECT b FROM t WHERE b NOT IN (SELECT a FROM u)", "Project(Filter1(MARK(t, u)))"),
        ("SELECT b FROM t WHERE NOT EXISTS (FROM u WHERE z = b AND u.a <> b)", "ANTI(t, u)"),
        ("SELECT b FROM t WHERE b < (SELECT max(z) FROM u)", "Project(INNER(t, Aggregate(u)))"),
        (
            "SELECT b FROM t WHERE b < (SELECT 2 * max(z) FROM u WHERE a = b)",
            "Project(INNER(t, Aggregate(u)))",
        ),
        ("SELECT (SELECT count(*) FROM u WHERE a = b) FROM t", "Project(LEFT(t, Aggregate(u)))"),
        ("SELECT (SELECT z FROM u WHERE a = b) FROM t", "Project(SINGLE(t, u))"),
        (
            "SELECT (SELECT z FROM u WHERE a = b ORDER BY z LIMIT 1) FROM t",
            "Project(LEFT(t, LimitPerGroup(u)))",
        ),
        (
            "SELECT (SELECT max(z) FROM u WHERE a < b) FROM t WHERE f",
            "Project(Let(Project(Filter1(t)), "
            "LEFT(Ref, LEFT(Aggregate(Ref), Aggregate(INNER(Aggregate(Ref), u))))))",
        ),
        ("SELECT b, z FROM t, u WHERE b = z AND b > 5", "INNER(Filter1(t), Filter1(u))"),
        (
            "SELECT b, z FROM t, u WHERE (b = 1 AND z = 2) OR (b = 3 AND z = 4)",
            "INNER(Filter1(t), Filter1(u))",
        ),
        ("SELECT b, z FROM t FULL JOIN u ON b < z WHERE z > 0", "Project(LEFT(Filter1(u), t))"),
        ("SELECT b, z FROM t LEFT JOIN u ON b = z WHERE z IS NULL", "Filter1(LEFT(t, u))"),
        ("SELECT b, z FROM t, u WHERE b = z AND draw() < 0.5", "Filter1(INNER(t, u))"),
        ("FROM (SELECT draw() AS x FROM t) WHERE x < 0.5", "Filter1(Project(t))"),
        ("SELECT b FROM t GROUP BY b HAVING b > 1", "Aggregate(Filter1(t))"),
        ("SELECT b + 1 FROM (FROM t ORDER BY s) LIMIT 3", "Project(Limit(Sort(t)))"),
        ("SELECT b FROM t UNION ALL SELECT z FROM u LIMIT 3", "Limit(UnionAll(Limit(t), Limit(u)))"),
        ("SELECT sum(b) FROM (FROM t ORDER BY s)", "Aggregate(t)"),
        ("SELECT x + 1 FROM (SELECT b * b AS x FROM t)", "Project(t)"),
        ("SELECT x + x FROM (SELECT b * b AS x FROM t)", "Project(Project(t))"),
        ("SELECT s, count(DISTINCT b) FROM t GROUP BY s", "Aggregate(Aggregate(t))"),
        (
            "SELECT count(DISTINCT b), sum(b) FROM t",
            "Let(t, Aggregate(UnionAll(Project(Aggregate(Aggregate(Ref))), Project(Aggregate(Ref)))))",
        ),
        ("SELECT b FROM t WHERE EXISTS (FROM u)", "SEMI(t, Limit(u))"),
    ],
)
def test_shape(catalog, sql, expected):
    assert shape(rewrite(catalog.bind(sql).plan, catalog.functions)) == expected


def test_scans_read_only_what_is_used_and_compare_it_without_a_cast(catalog):
    plan = rewrite(catalog.bind("SELECT s FROM t WHERE 2.5 < a").plan, catalog.functions)
    _, filter, scan = plan.walk()
    assert [column.name for column in scan.columns] == ["a", "s"]
    assert (filter.predicate.left, filter.predicate.right.value) == (scan.columns[0], 2)


def test_the_trace_names_only_the_rules_that_changed_the_plan(catalog):
    names = []
    rewrite(catalog.bind("FROM t, u WHERE b = z").plan, catalog.functions, lambda name, _: names.append(name))
    assert names == ["push_filters", "merge_projections"]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT a, b, b + 1, b + a, coalesce(a, 0), a IS NULL, TRY_CAST(b AS TINYINT) FROM t", "-++-++-"),
        ("SELECT a, s FROM t WHERE a > 0 OR s = '' AND a < 0", "+-"),
        ("SELECT b, z, u.a FROM t LEFT JOIN u ON b = u.a", "+--"),
        ("SELECT b, z FROM t FULL JOIN u ON b = z", "--"),
        ("SELECT count(a), min(b) FROM t", "+-"),
        ("SELECT a, min(b), min(b) FILTER (WHERE f) FROM t GROUP BY a", "-+-"),
        ("SELECT b, b FROM t UNION ALL SELECT z, a FROM u", "+-"),
        ("SELECT b IN (SELECT z FROM u), b IN (SELECT a FROM u), (SELECT z FROM u) FROM t", "+--"),
    ],
)
def test_columns_known_to_be_free_of_nulls(catalog, sql, expected):
    plan = catalog.bind(sql).plan
    known = non_null_columns(plan)
    assert "".join("+" if column in known else "-" for column in plan.columns) == expected
