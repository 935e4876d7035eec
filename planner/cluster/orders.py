"""Places sorts and limits. Tasks are numbered, so rows that are spread can be in order too."""

from dataclasses import replace
from typing import cast

from pelton.planner.cluster.placed import Placed
from pelton.planner.logical.building import column_for, distinct, keeping, new_let_name, passed, ref_to
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.plan import Aggregate, Direction, Exchange, Let, Limit, Project, Sort
from pelton.planner.logical.sending import Route, Site
from pelton.planner.physical.pipelines import OrderKeys
from pelton.planner.types import BIGINT_MAX

_SAMPLED_PER_RANGE = 256


def rows_wanted(limit: Limit) -> int | None:
    return None if limit.count is None else min(limit.offset + limit.count, BIGINT_MAX)


def limited(limit: Limit, source: Placed, *, stops_early: bool) -> Placed:
    if source.is_spread:
        send = replace(source.send(Route.GATHER), count=rows_wanted(limit) if stops_early else None)
        source = Placed(Exchange(source.plan, send), Site.ONE, "it applies a limit", (), source.is_sorted)
    return source.under(replace(limit, source=source.plan))


def first_distinct(limit: Limit, aggregate: Aggregate, source: Placed) -> Placed:
    """Place a limited DISTINCT. If one task finds enough distinct rows by itself, no other is needed."""
    own = distinct(Project(source.plan, tuple((column.copy(), key) for column, key in aggregate.keys)))
    send = replace(source.send(Route.GATHER), count=rows_wanted(limit), is_distinct=True)
    merged = Aggregate(Exchange(own, send), tuple(zip(aggregate.columns, own.columns, strict=True)), ())
    return Placed(replace(limit, source=merged), Site.ONE, "it applies a limit")


def best(limit: Limit, sort: Sort, source: Placed) -> Placed:
    """Place a top-N, for which each task sends its own best rows."""
    if source.is_spread:
        source, sort = _sorted_on_columns(source, sort)
        source = source.under(Limit(sort, rows_wanted(limit))).gathered("it picks the best of each task's")
    plan = replace(limit, source=replace(sort, source=source.plan))
    return replace(source, plan=keeping(plan, limit.columns), is_sorted=True)


def sorted_in_one_task(sort: Sort, source: Placed) -> Placed:
    source = source.gathered("it sorts few rows")
    return replace(source, plan=replace(sort, source=source.plan), is_sorted=True)


def sorted_in_ranges(sort: Sort, source: Placed, functions: Functions, partitions: int) -> Placed:
    """Place a sort by ranges. The rows wait where they are until a sample has said where the ranges end."""
    source, keyed = _sorted_on_columns(source, sort)
    order = cast(OrderKeys, keyed.keys)
    name = new_let_name()
    rows = ref_to(name, source.plan.columns)
    random = functions.scalars["random"][0].build()
    draw, copies = column_for(random), tuple((key.copy(), key) for key, _ in order)
    drawn = Sort(Project(rows, (*copies, (draw, random))), ((draw, Direction()),))
    sample = best(Limit(drawn, _SAMPLED_PER_RANGE * partitions), drawn, Placed(drawn.source, Site.EVERY))
    sampled = tuple((copy, own) for (copy, _), (_, own) in zip(copies, order, strict=True))
    in_order = Sort(Project(sample.plan, passed(copy for copy, _ in copies)), sampled)
    ends = Exchange(in_order, replace(sample, is_sorted=True).send(Route.BROADCAST, "a sample of the keys"))
    plan = replace(keyed, source=Exchange(rows, source.send(Route.RANGE), order, ends))
    whole = Let(name, Exchange(source.plan, source.send(Route.KEEP)), keeping(plan, sort.columns))
    return Placed(whole, Site.EVERY, is_sorted=True)


def _sorted_on_columns(source: Placed, sort: Sort) -> tuple[Placed, Sort]:
    source, columns = source.with_columns([key for key, _ in sort.keys])
    return source, Sort(source.plan, tuple(zip(columns, (own for _, own in sort.keys), strict=True)))
