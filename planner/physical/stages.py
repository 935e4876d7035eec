"""The stages of a plan while it is being cut."""

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from pelton.planner.logical.building import column_for
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Named
from pelton.planner.logical.sending import Route, Send
from pelton.planner.logical.tables import Table
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.same_builds import Renames, renames_to, shape_of

# Each build is compared with only so many others, so that planning takes linear time.
_MOST_COMPARED = 8


class Stages:
    """`tables` are those that the stages scan. `may_share` tells if a build may serve several joins."""

    def __init__(self, may_share: Callable[[], bool]) -> None:
        self.finished: list[p.Stage] = []
        self.tables: list[Table] = []
        self._may_share = may_share
        self._builds: dict[object, list[int]] = {}

    def add(self, pipelines: Sequence[p.Pipeline], sink: p.Sink) -> int:
        self.finished.append(p.Stage(tuple(pipelines), sink))
        return len(self.finished) - 1

    def add_build(
        self, pipelines: Sequence[p.Pipeline], sink: p.Build, probed: Set[Column]
    ) -> tuple[int, Renames]:
        """Add a build, or find the same one and its names for the columns, if none of those is `probed`."""
        stage = p.Stage(tuple(pipelines), sink)
        if shape := shape_of(stage, self.tables):
            alike = self._builds.setdefault(shape, [])
            for number in alike[-_MOST_COMPARED:]:
                renames = renames_to(self.finished[number], stage)
                if renames and probed.isdisjoint(renames.values()) and self._may_share():
                    self.tables.pop()  # Its scan came last, since all the builds that it reads came first.
                    return number, renames
            alike.append(len(self.finished))
        return self.add(pipelines, sink), {}

    def send(self, number: int, send: Send, keys: p.OrderKeys = (), sample: int | None = None) -> None:
        self.finished[number] = replace(self.finished[number], send=send, send_keys=keys, sample=sample)

    def is_broadcast(self, number: int) -> bool:
        """Whether any task can make the stage for itself, and it will be the same in all."""
        sources = [pipeline.source for pipeline in self.finished[number].pipelines]
        sends = [
            self.finished[each.stage].send if isinstance(each, p.ReadStage) else None for each in sources
        ]
        return all(send and send.route is Route.BROADCAST for send in sends)

    def note_tests(self, tests: Sequence[p.RuntimeFilter], rows_tested: float | None) -> None:
        """Have the builds make the filters that `tests` use. One isn't worth more rows than it will test."""
        for test in tests:
            stage = self.finished[test.stage]
            assert isinstance(stage.sink, p.Build)
            filters = dict(stage.sink.filters)
            filters[test.key] = max(
                filters.get(test.key, 0), math.inf if rows_tested is None else rows_tested
            )
            self.finished[test.stage] = replace(
                stage, sink=replace(stage.sink, filters=tuple(filters.items()))
            )


def as_columns(values: Sequence[Expr]) -> tuple[p.Columns, tuple[Named, ...]]:
    """Give each value a column, and list the outputs that compute those that weren't columns already."""
    columns = tuple(value if isinstance(value, Column) else column_for(value) for value in values)
    return columns, tuple(pair for pair in zip(columns, values, strict=True) if pair[0] is not pair[1])


def computing(pipelines: Sequence[p.Pipeline], outputs: tuple[Named, ...]) -> list[p.Pipeline]:
    if all(column == value for column, value in outputs):
        return list(pipelines)
    return [pipeline.then(p.Project(outputs)) for pipeline in pipelines]
