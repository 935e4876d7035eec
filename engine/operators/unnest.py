"""UNNEST: a row for each element of a list."""

from collections.abc import Iterator

from pelton.execution.protocols import LocalOperator, Operator
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.from_bytes import as_lists
from pelton.kernels.vectors.vector import Batch
from pelton.operators.table import implements
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task


@implements(p.Unnest)
class Unnest(Operator):
    node: p.Unnest

    def start(self, task: Task) -> LocalOperator:
        lists, kept = Projection([self.node.elements]), [column.id for column in self.node.kept]

        def unnest(batch: Batch) -> Iterator[Batch]:
            nested = as_lists(lists(batch)[0])
            spans, elements = nested.packed()
            parents = spans.parents() if kept else None
            for start in range(0, spans.items, task.most_batch_rows):
                rows = min(task.most_batch_rows, spans.items - start)
                output = batch.take(parents.slice(start, rows), kept) if parents else Batch(rows, {})
                output.columns[self.node.element.id] = elements.slice(start, rows)
                yield output

        return unnest
