"""Turns a join into a build stage, a probe, and where the build side is preserved, a read of its rows."""

from collections.abc import Callable, Sequence, Set

from pelton.planner.common.tree import map_children
from pelton.planner.logical.building import passed
from pelton.planner.logical.equalities import split_equalities, split_inequalities
from pelton.planner.logical.expressions import TRUE, Column, Expr, conjunction, conjuncts, references
from pelton.planner.logical.plan import Join, JoinKind, Plan
from pelton.planner.physical.pipelines import (
    Bound,
    Build,
    Columns,
    Pipeline,
    Probe,
    ReadBuild,
    RuntimeFilter,
    Yields,
)
from pelton.planner.physical.runtime_filters import fits_in_a_word, tested_column
from pelton.planner.physical.stages import Stages, as_columns, computing

Cut = Callable[[Plan, Set[Column], Sequence[RuntimeFilter]], list[Pipeline]]

# By kind and whether the left side is built: what the probe yields, and which build rows follow it
# (True for the matched, False for the unmatched, None for none).
STRATEGIES: dict[tuple[JoinKind, bool], tuple[Yields, bool | None]] = {
    (JoinKind.INNER, False): (Yields.PAIRS, None),
    (JoinKind.INNER, True): (Yields.PAIRS, None),
    (JoinKind.LEFT, False): (Yields.PAIRS_AND_UNMATCHED, None),
    (JoinKind.LEFT, True): (Yields.PAIRS, False),
    (JoinKind.FULL, False): (Yields.PAIRS_AND_UNMATCHED, False),
    (JoinKind.FULL, True): (Yields.PAIRS_AND_UNMATCHED, False),
    (JoinKind.SEMI, False): (Yields.MATCHED, None),
    (JoinKind.SEMI, True): (Yields.NOTHING, True),
    (JoinKind.ANTI, False): (Yields.UNMATCHED, None),
    (JoinKind.ANTI, True): (Yields.NOTHING, False),
    (JoinKind.MARK, False): (Yields.MARKED, None),
    (JoinKind.SINGLE, False): (Yields.PAIR_OR_UNMATCHED, None),
}
DROPS_UNMATCHED = (Yields.PAIRS, Yields.MATCHED, Yields.NOTHING)


def cut_join(
    join: Join, needed: Set[Column], tests: list[list[RuntimeFilter]], stages: Stages, cut: Cut
) -> list[Pipeline]:
    yields, build_rows = STRATEGIES[join.kind, join.build_left]
    probed, built = (join.right, join.left) if join.build_left else (join.left, join.right)
    probe_tests, build_tests = reversed(tests) if join.build_left else tests
    sides = set(probed.columns), set(built.columns)
    keys, rest = split_equalities(conjuncts(join.condition), *sides)
    test, key_is_test = join.test, False
    if join.condition == TRUE and (test_keys := split_equalities([test], *sides)[0]):
        keys, test, key_is_test = test_keys, TRUE, not test_keys[0].nulls_match
    read = references([*rest, test]) | needed

    pipelines, stored, key_columns = _side(built, read, [key.right for key in keys], build_tests, cut)
    nulls_match = tuple(key.nulls_match for key in keys)
    bounds = _bounds(rest, *sides)
    build = Build(stored, key_columns, nulls_match, build_rows is not None, (), bounds)
    stage, renames = stages.add_build(pipelines, build, sides[0])

    if yields in DROPS_UNMATCHED:
        probe_tests = probe_tests + [
            RuntimeFilter(stage, index, column)
            for index, key in enumerate(keys)
            if not key.nulls_match and fits_in_a_word(key.left.type) and (column := tested_column(key.left))
        ]
    pipelines, _, key_columns = _side(probed, read, [key.left for key in keys], probe_tests, cut)
    kept, added = (tuple(column for column in side.columns if column in needed) for side in (probed, built))
    probe = Probe(stage, key_columns, conjunction(rest), yields, kept, added, join.mark, test, key_is_test)
    if renames:  # The probe gets the other join's columns, and gives them this one's names at once.
        outputs = tuple((column, column.substitute(renames)) for column in probe.output_columns(()))
        probe = map_children(probe, Expr, lambda value: value.substitute(renames))
        return computing([pipeline.then(probe) for pipeline in pipelines], outputs)
    result = [pipeline.then(probe) for pipeline in pipelines]
    if build_rows is not None:
        result.append(Pipeline(ReadBuild(stage, added, tuple(map(stored.index, added)), build_rows, kept)))
    return result


def _bounds(terms: Sequence[Expr], probed: Set[Column], built: Set[Column]) -> tuple[Bound, ...]:
    """Choose bounds: those on the value that has the most, which sorts the build, and one on another."""
    by_value: dict[Expr, dict[bool, Bound]] = {}
    for each in split_inequalities(terms, probed, built):
        if not (each.left.definitions or each.right.definitions):
            bound = Bound(each.left, each.right, each.is_right_greater, each.is_open, each.is_strict)
            by_value.setdefault(each.right, {}).setdefault(bound.is_least, bound)
    ranked = [list(own.values()) for own in sorted(by_value.values(), key=len, reverse=True)]
    return (*ranked[0], *(own[0] for own in ranked[1:2])) if ranked else ()


def _side(
    side: Plan, read: Set[Column], keys: Sequence[Expr], tests: Sequence[RuntimeFilter], cut: Cut
) -> tuple[list[Pipeline], Columns, Columns]:
    """Cut one input, and return its pipelines, their columns, and which of those are the keys."""
    key_columns, computed = as_columns(keys)
    own = tuple(column for column in side.columns if column in read or column in key_columns)
    pipelines = computing(cut(side, references(keys).union(own), tests), passed(own) + computed)
    return pipelines, own + tuple(column for column, _ in computed), key_columns
