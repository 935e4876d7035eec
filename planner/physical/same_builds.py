"""Tells whether a build would repeat an earlier one, as when several subqueries join one filtered table.

The traps: a build whose rows are marked belongs to one join, and a volatile or a user's function may pick
other rows each time.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import methodcaller

from pelton.planner.common.tree import map_children
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import Table
from pelton.planner.physical import pipelines as p

Renames = dict[Column, Expr]


def shape_of(stage: p.Stage, tables: Sequence[Table]) -> object:
    """Sum up a build of one scan by what any equal one shares with it. None if it can't be shared."""
    sink, (pipeline, *others) = stage.sink, stage.pipelines
    assert isinstance(sink, p.Build)
    if others or sink.tracks_matches or sink.bounds or not isinstance(scan := pipeline.source, p.ReadTable):
        return None
    steps = tuple(map(type, pipeline.operators))
    return id(tables[scan.table]), scan.positions, steps, len(sink.columns), sink.nulls_match


def renames_to(earlier: p.Stage, stage: p.Stage) -> Renames | None:
    """If two stages of one shape hold the same rows, map the later one's columns to the earlier one's."""
    (old,), (new,) = earlier.pipelines, stage.pipelines
    renames: Renames = dict(zip(new.source.columns, old.source.columns, strict=True))
    rename = methodcaller("substitute", renames)
    for own, other in zip(new.operators, old.operators, strict=True):
        if any(each.is_volatile or each.definitions for each in own.expressions()):
            return None
        if isinstance(own, p.Project) and isinstance(other, p.Project):
            for (column, _), (twin, _) in zip(own.outputs, other.outputs, strict=False):
                renames.setdefault(column, twin)
        renamed = map_children(own, Expr, rename)
        if isinstance(renamed, p.Filter):
            tests = (map_children(test, Expr, rename) for test in renamed.runtime_filters)
            renamed = replace(renamed, runtime_filters=tuple(tests))
        if renamed != other:
            return None
    is_same = list(map(rename, stage.sink.expressions())) == earlier.sink.expressions()
    return renames if is_same else None
