"""Reads a nested column of a JSON file a part at a time, so that an unread field is never converted."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.functions.scalar.json.casts import Reading
from pelton.kernels.vectors.from_bytes import as_lists, as_structs
from pelton.kernels.vectors.nested import StructVector
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector, nulls
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Column
from pelton.planner.types import JSON, Family, SqlType
from pelton.planner.types.nested_types import element_of
from pelton.scheduler.task import Task

VALUE = Column(0, JSON, "")


class LazyParts(NamedTuple):
    """Where a part doesn't fit its type, `read_whole` finds the row, and raises the error that names it."""

    reading: Reading
    task: Task
    read_whole: Callable[[], object]

    def of(self, json: AnyVector, rows: int, type: SqlType) -> AnyVector:
        if not rows:
            return nulls(type, 0)
        is_taken_apart = (bool(type.labels) and not type.is_union) or type.family is Family.LIST
        build = self.reading.parts_of if is_taken_apart else self.reading.read
        projections = self.task.remembered(LazyParts, dict[tuple[Reading, SqlType], Projection])
        if (self.reading, type) not in projections:
            projections[self.reading, type] = Projection([build(VALUE, type)])
        try:
            (found,) = projections[self.reading, type](Batch(rows, {VALUE.id: json}))
        except DataError:
            self.read_whole()
            raise
        if not is_taken_apart:
            return found
        if type.is_list:
            lists = as_lists(found)
            child = LazyVector(partial(self.of, lists.child, lists.items, element_of(type)))
            return lists.within(type, lists.starts, lists.ends, child)
        structs = as_structs(found)
        pairs = zip(structs.fields, type.children, strict=True)
        fields = [LazyVector(partial(self.of, field, rows, own)) for field, own in pairs]
        return StructVector(type, rows, fields, structs.valid, structs)
