"""Turns sorts, limits within groups and windows into a Sort stage, and the pipeline that reads it."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import cast

from pelton.planner.logical.building import column_for, passed
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, references
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Direction, Limit, LimitPerGroup, Named, Plan, Sort, SortKey, Window
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.joins import Cut
from pelton.planner.physical.stages import Stages, as_columns, computing

# A group's bounds take a word for each row that is kept.
_MOST_KEPT_PER_GROUP = 1024


def cut_sort(
    plan: Sort | Limit | LimitPerGroup,
    needed: Set[Column],
    tests: Sequence[p.RuntimeFilter],
    stages: Stages,
    cut: Cut,
) -> p.Pipeline:
    """Cut a sort, a limit within groups, or a Limit that lies directly on a Sort."""
    sort = cast(Sort | LimitPerGroup, plan.source if isinstance(plan, Limit) else plan)
    groups = plan.groups if isinstance(plan, LimitPerGroup) else ()
    offset, count = (0, None) if isinstance(plan, Sort) else (plan.offset, plan.count)
    kept = tuple(column for column in sort.columns if column in needed)
    below, sink = _ordered(sort.source, kept, (), groups, sort.keys, tests, cut)
    below = _with_top_n(below, sink, None if count is None else offset + count)
    stage = stages.add(below, replace(sink, offset=offset, count=count))
    return p.Pipeline(p.read_all(stage, kept))


def cut_window(
    window: Window, needed: Set[Column], tests: Sequence[p.RuntimeFilter], stages: Stages, cut: Cut
) -> p.Pipeline:
    computed: dict[Expr, Column] = {}

    def prepared(value: Expr) -> Expr:
        """Move users' functions into the pipeline below, which knows how to place and pace them."""
        if isinstance(value, WindowCall | AggregateCall):
            return value.map_operands(prepared)
        return computed.setdefault(value, column_for(value)) if value.definitions else value

    calls = tuple((column, cast(WindowCall, prepared(call))) for column, call in window.added)
    read = references(call for _, call in calls)
    kept = tuple(column for column in window.source.columns if column in needed)
    stored = kept + tuple(c for c in window.source.columns if c in read and c not in needed)
    named = tuple((column, value) for value, column in computed.items())
    below, sink = _ordered(window.source, stored, named, window.groups, window.keys, tests, cut)
    if window.groups or (window.best is not None and all(call.name == "row_number" for _, call in calls)):
        below = _with_top_n(below, sink, window.best)
    columns = kept + tuple(column for column, _ in calls)
    if sink.keys or not all(call.streaming for _, call in calls):
        stage = stages.add(below, p.Window(sink.columns, sink.keys, groups=sink.groups, calls=len(calls)))
    else:
        stage = stages.add(below, p.StreamingWindow(sink.columns))
    return p.Pipeline(p.ReadWindows(stage, columns, tuple(range(len(kept))), calls))


def _ordered(
    source: Plan,
    kept: p.Columns,
    computed: tuple[Named, ...],
    groups: Sequence[Expr],
    keys: Sequence[SortKey],
    tests: Sequence[p.RuntimeFilter],
    cut: Cut,
) -> tuple[list[p.Pipeline], p.Sort]:
    keys = (*((group, Direction()) for group in groups), *keys)
    key_columns, computed_keys = as_columns([key for key, _ in keys])
    computed += computed_keys
    stored = tuple(dict.fromkeys((*kept, *key_columns, *(column for column, _ in computed))))
    below = cut(
        source, references(value for _, value in computed) | set(stored) - dict(computed).keys(), tests
    )
    if computed:
        below = computing(below, passed(c for c in stored if c not in dict(computed)) + computed)
    order = tuple(zip(key_columns, (direction for _, direction in keys), strict=True))
    return below, p.Sort(stored, order, groups=len(groups))


def _with_top_n(below: list[p.Pipeline], sink: p.Sort, count: int | None) -> list[p.Pipeline]:
    groups, keys = tuple(column for column, _ in sink.keys[: sink.groups]), sink.keys[sink.groups :]
    if count is None or (groups and not (keys and 0 < count <= _MOST_KEPT_PER_GROUP)):
        return below
    best = p.TopNPerGroup(groups, *keys[0], count) if groups else p.TopN(keys, count)
    return [pipeline.then(best) for pipeline in below]
