"""The stages of a plan while it is being cut."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.logical.building import column_for
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Named
from pelton.planner.logical.sending import Route, Send
from pelton.planner.physical import pipelines as p


class Stages:
    def __init__(self) -> None:
        self.finished: list[p.Stage] = []

    def add(self, pipelines: Sequence[p.Pipeline], sink: p.Sink) -> int:
        self.finished.append(p.Stage(tuple(pipelines), sink))
        return len(self.finished) - 1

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
