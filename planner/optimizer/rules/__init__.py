"""The logical rewrites, in the order that they run. Each turns a plan into an equivalent one."""

from collections.abc import Callable
from typing import NamedTuple

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical import plan as logical
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.plan import Plan
from pelton.planner.optimizer.rules.bound_rankings import bound_rankings
from pelton.planner.optimizer.rules.drop_repeated_rows import drop_repeated_rows
from pelton.planner.optimizer.rules.drop_sorts import drop_sorts
from pelton.planner.optimizer.rules.merge_projections import merge_projections
from pelton.planner.optimizer.rules.prune_columns import prune_columns
from pelton.planner.optimizer.rules.push_filters import push_filters
from pelton.planner.optimizer.rules.push_limits import push_limits
from pelton.planner.optimizer.rules.read_fields import read_fields
from pelton.planner.optimizer.rules.read_verbatim import read_verbatim
from pelton.planner.optimizer.rules.reduce_existence_tests import reduce_existence_tests
from pelton.planner.optimizer.rules.share_aggregated_rows import share_aggregated_rows
from pelton.planner.optimizer.rules.simplify import simplify
from pelton.planner.optimizer.rules.split_distinct_aggregates import split_distinct_aggregates
from pelton.planner.optimizer.rules.split_values import split_values
from pelton.planner.optimizer.rules.subqueries.join_with_domain import join_with_domain
from pelton.planner.optimizer.rules.subqueries.limit_existence_tests import limit_existence_tests
from pelton.planner.optimizer.rules.subqueries.marks_to_semi_joins import marks_to_semi_joins
from pelton.planner.optimizer.rules.subqueries.pull_up_correlation import pull_up_correlation
from pelton.planner.optimizer.rules.subqueries.relax_single_joins import relax_single_joins
from pelton.planner.optimizer.rules.tighten_outer_joins import tighten_outer_joins


class Rule(NamedTuple):
    """A rewrite of a whole plan, which is skipped unless the plan, as it was bound, has a `trigger` node."""

    name: str
    trigger: type[Plan]
    apply: Callable[[Plan, Functions], Plan]


RULES = (
    Rule("read_verbatim", logical.Scan, lambda plan, _: read_verbatim(plan)),
    Rule("read_fields", logical.Scan, read_fields),
    Rule("simplify", Plan, simplify),
    Rule("split_values", logical.Values, lambda plan, _: plan.rewrite(split_values)),
    Rule("marks_to_semi_joins", logical.DependentJoin, lambda plan, _: plan.rewrite(marks_to_semi_joins)),
    # Filters go down before unnesting, so that an outer side that must be shared is never a cross product.
    Rule("tighten_outer_joins", logical.Joining, lambda plan, _: tighten_outer_joins(plan)),
    Rule("push_filters", Plan, push_filters),
    Rule(
        "pull_up_correlation",
        logical.DependentJoin,
        lambda plan, functions: plan.rewrite(lambda node: pull_up_correlation(node, functions)),
    ),
    Rule("join_with_domain", logical.DependentJoin, join_with_domain),
    Rule("relax_single_joins", logical.DependentJoin, lambda plan, _: plan.rewrite(relax_single_joins)),
    Rule("tighten_outer_joins", logical.DependentJoin, lambda plan, _: tighten_outer_joins(plan)),
    Rule("push_filters", logical.DependentJoin, push_filters),
    Rule(
        "reduce_existence_tests",
        logical.Joining,
        lambda plan, functions: plan.rewrite(lambda node: reduce_existence_tests(node, functions)),
    ),
    Rule("drop_repeated_rows", logical.Recursion, lambda plan, _: plan.rewrite(drop_repeated_rows)),
    Rule("push_limits", logical.Limit, lambda plan, _: plan.rewrite(push_limits)),
    Rule("limit_existence_tests", logical.DependentJoin, lambda plan, _: plan.rewrite(limit_existence_tests)),
    Rule("drop_sorts", logical.Sort, lambda plan, _: plan.rewrite(drop_sorts)),
    Rule("prune_columns", Plan, lambda plan, _: prune_columns(plan, plan.columns)),
    Rule("split_distinct_aggregates", logical.Aggregate, split_distinct_aggregates),
    Rule("merge_projections", Plan, lambda plan, _: merge_projections(plan)),
    Rule("share_aggregated_rows", logical.Aggregate, lambda plan, _: share_aggregated_rows(plan)),
    Rule("bound_rankings", logical.Window, lambda plan, _: plan.rewrite(bound_rankings)),
)


@allowing_deep_nesting
def rewrite(plan: Plan, functions: Functions, trace: Callable[[str, Plan], None] | None = None) -> Plan:
    """Return `plan` with its columns, no DependentJoin or DISTINCT aggregate, and only Literals in Values.

    `trace` is told of each rule that changed the plan.
    """
    kinds = {type(node) for node in plan.walk()}
    for rule in RULES:
        if any(issubclass(kind, rule.trigger) for kind in kinds):
            before, plan = plan, rule.apply(plan, functions)
            if trace and plan != before:
                trace(rule.name, plan)
    return plan
