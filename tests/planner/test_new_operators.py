"""Every pass over logical plans is safe with a node of one input that it has never heard of."""

from dataclasses import replace

import pytest
from planning import Catalog, EmptyTable

import pelton
from pelton.planner.cluster.placed import ClusterPolicy
from pelton.planner.cluster.placing import Adapting, Placer
from pelton.planner.common.frozen import frozen
from pelton.planner.explain.logical import render
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.nullability import non_null_columns
from pelton.planner.logical.plan import Exchange, Extending, Join, Passing, Plan, Scan, Window
from pelton.planner.logical.sending import Route, Site
from pelton.planner.logical.tables import ColumnStatistics, ScanSize
from pelton.planner.logical.uniqueness import matches_once
from pelton.planner.optimizer.cost.estimates import Estimator
from pelton.planner.optimizer.cost.join_order import order_joins
from pelton.planner.optimizer.rules import rewrite
from pelton.planner.optimizer.rules.delay_costly_calls import delay_costly_calls
from pelton.planner.optimizer.rules.share_costly_calls import share_costly_calls
from pelton.planner.partials.cut import cut_at_aggregation
from pelton.planner.partials.lineage import Lineage

CATALOG = Catalog()
ROWS = 10**9


@frozen
class Smoothing(Extending):
    key: Expr


@frozen
class Outliers(Passing):
    key: Expr


@frozen
class Clusters(Plan):
    source: Plan
    key: Expr
    columns: tuple[Column, ...]


def smoothing(window):
    ((column, _),), ((key, _),) = window.added, window.keys
    return Smoothing(window.source, ((column, key),), key)


def outliers(window):
    return Outliers(window.source, window.keys[0][0])


def clusters(window):
    return Clusters(window.source, window.keys[0][0], (window.added[0][0],))


# Each maker of a node, and a column of its output.
each_node = pytest.mark.parametrize(("make", "column"), [(smoothing, "a"), (outliers, "a"), (clusters, "n")])


@pytest.fixture(autouse=True)
def large_tables(monkeypatch):
    for name, value in {
        "is_portable": True,
        "origins": property(lambda table: {table.name}),
        "definition": lambda _: None,
        "estimated_rows": lambda _: ROWS,
        "scan_size": lambda *_: ScanSize(ROWS, 1.0),
        "statistics": lambda *_: ColumnStatistics(),
        "selectivity": lambda *_: None,
    }.items():
        monkeypatch.setattr(EmptyTable, name, value, raising=False)


def bound(make, column, sql, rows="t"):
    """A Window stands in for the new node until the query is bound. It passes `a` on, and defines `n`."""
    source = f"(SELECT {column} FROM (SELECT a, row_number() OVER (ORDER BY d) AS n FROM {rows}))"
    plan = CATALOG.bind(sql.format(source=source, column=column)).plan
    return plan.rewrite(lambda node: make(node) if isinstance(node, Window) else node)


def optimized(plan):
    plan = order_joins(rewrite(plan, CATALOG.functions), Estimator())
    return share_costly_calls(delay_costly_calls(plan, Estimator()))


def new_node(plan):
    (node,) = [node for node in plan.walk() if isinstance(node, Smoothing | Outliers | Clusters)]
    return node


@each_node
def test_nothing_moves_through_it_and_what_it_reads_is_kept(make, column):
    node = new_node(optimized(bound(make, column, "SELECT 1 FROM {source} WHERE {column} > 1 LIMIT 3")))
    assert type(node.source) is Scan
    assert node.key in node.source.columns
    assert "s" not in [each.name for each in node.source.columns]


@each_node
def test_it_is_estimated_and_explained(make, column):
    plan = optimized(bound(make, column, "SELECT z FROM {source} s JOIN u ON s.{column} = z"))
    node = new_node(plan)
    assert Estimator().rows(node) == ROWS
    assert any(line.split()[0] == type(node).__name__ for line in render(plan))


def test_nothing_is_assumed_of_columns_that_it_defines():
    node = new_node(bound(clusters, "n", "SELECT n FROM {source}"))
    one_row = CATALOG.bind("SELECT 1").plan
    assert not non_null_columns(node)
    assert not matches_once(Join(one_row, replace(node, source=one_row)))


@each_node
def test_on_a_cluster_it_runs_in_one_task(make, column):
    plan = optimized(bound(make, column, "SELECT {column} FROM {source}"))
    policy = ClusterPolicy(workers=4, threads=8, task_rows=10**6, broadcast_bytes=0, preserves_order=True)
    placed = Placer(plan, CATALOG.functions, policy, Adapting({}, True, True, True)).place(plan)
    below = new_node(placed.plan).source
    assert placed.site is Site.ONE
    assert isinstance(below, Exchange) and (below.send.route, below.send.site) == (Route.GATHER, Site.EVERY)


@each_node
def test_it_is_refused_over_the_rows_of_a_correlated_subquery(make, column):
    plan = bound(make, column, "SELECT (SELECT max({column}) FROM {source}) FROM u", "t WHERE b < z")
    with pytest.raises(pelton.NotSupportedError, match="in a correlated subquery"):
        optimized(plan)


@each_node
def test_a_partial_result_of_its_output_is_refused(make, column):
    plan = bound(make, column, "SELECT sum({column}) FROM {source}")
    with pytest.raises(pelton.ProgrammingError, match=f"reads the result of {type(new_node(plan)).__name__}"):
        cut_at_aggregation(plan)


def test_in_a_lookup_its_columns_have_formulas():
    cut = cut_at_aggregation(bound(clusters, "n", "SELECT sum(n) FROM u JOIN {source} ON n = z"))
    ((_, total),) = cut.aggregate.aggregates
    (formula,) = Lineage(cut, CATALOG.functions).formulas(total)
    assert formula.kind == "computed" and "Clusters(d" in formula.sql
