"""The aggregate states in a table's rows: updating them from batches, merging them, and reading them out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from pelton.kernels.aggregates.declare import fields_of
from pelton.kernels.evaluator import fusion
from pelton.kernels.evaluator.nodes import NodeBuilder, flatten
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.evaluator.step import Step, naming_columns
from pelton.kernels.generator.lower import lower
from pelton.kernels.generator.states import write_finalize, write_merge, write_update
from pelton.kernels.grouping.keys import GroupKeys
from pelton.kernels.grouping.table import GroupTable, RowLayout
from pelton.kernels.native.memory import Texts, window
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.planner.errors import DataError
from pelton.planner.expressions import AggregateCall, Column, Expr
from pelton.planner.tree import map_children


class States:
    def __init__(self, keys: GroupKeys, calls: Sequence[AggregateCall]) -> None:
        self.calls = calls
        *offsets, size = accumulate((fields_of(call)[1] for call in calls), initial=0)
        texts = [
            offset + field_offset
            for call, offset in zip(calls, offsets, strict=True)
            for _, storage, field_offset in fields_of(call)[0]
            if storage is Texts
        ]
        self.layout = RowLayout(keys, size, texts)
        self.offsets = [self.layout.states + offset for offset in offsets]
        self._merges = [Step((), partial(write_merge, call=call)) for call in calls]
        self._finals = [Step((), partial(write_finalize, call=call)) for call in calls]
        self._merged_texts: list[object] = []

    def merge(self, table: GroupTable, groups: Selection, others: int) -> None:
        for step, offset in zip(self._merges, self.offsets, strict=True):
            own = table.rows + offset, self.layout.stride, groups.data, others + offset
            if texts := step.run(step.program(()), groups.rows, (), own):
                self._merged_texts.append(texts)

    def finalize(self, index: int, rows: int, count: int, owner: object) -> Vector:
        """The results of one aggregate for the `count` rows at `rows`."""
        call, step = self.calls[index], self._finals[index]
        result = Vector(call.type, count, allocate(call.type.width * count), allocate(count))
        outcome = HeapBuffer.of(2, b"\1\1")
        own = rows + self.offsets[index], self.layout.stride, result.data, result.valid, outcome
        result.owner = owner, self, step.run(step.program(()), count, (), own)
        all_present, all_fit = window(outcome, 2)
        if not all_fit:
            raise DataError(f"Overflow: {call.name}() is out of range for {call.type}{naming_columns(call)}")
        if all_present:
            result.valid = 0
        return result


class Updater:
    """Adds batches to the states. Fused, one kernel computes the arguments and updates several states."""

    def __init__(self, states: States, *, grouped: bool) -> None:
        placed = [
            (map_children(call, Expr, lower), offset)
            for call, offset in zip(states.calls, states.offsets, strict=True)
        ]
        sized = ((pair, 1 + sum(map(fusion.operations, pair[0].operands))) for pair in placed)
        self._groups = [_UpdateGroup(group, grouped) for group in fusion.in_kernel_sized_groups(sized)]

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        """Returns what holds the arguments' texts, which states may point at until the table adopts them."""
        batch = Batch(batch.rows, dict(batch.columns))
        return [group.update(batch, table, groups) for group in self._groups]


class _UpdateGroup:
    def __init__(self, placed: Sequence[tuple[AggregateCall, int]], grouped: bool) -> None:
        self._calls = calls = [call for call, _ in placed]
        self._offsets, self._grouped = [offset for _, offset in placed], grouped
        self._unfused: tuple[Projection, list[tuple[Step, list[int]]]] | None = None
        self._fused = None
        operands = [operand for call in calls for operand in call.operands]
        size = len(calls) + sum(map(fusion.operations, operands))
        # A kernel that runs out of heap starts again, which would count its first rows twice.
        if size > 1 and fusion.can_fuse(operands, building_text=False):
            inputs = fusion.FusedInputs(NodeBuilder())
            cut = [map_children(call, Expr, inputs.cut) for call in calls]
            self._fused = (
                Step(inputs.columns, partial(write_update, calls=cut, grouped=grouped)),
                inputs.nodes,
            )
            self._fuses = fusion.FusionChoice(size)

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        stride = table.layout.stride
        if self._fused:
            step, nodes = self._fused
            vectors = flatten(nodes, batch)
            program = step.program(vectors)
            if self._fuses(program, batch.rows):
                own = table.rows + self._offsets[0], stride, groups.data
                return vectors, step.run(program, batch.rows, vectors, own)
        self._unfused = projection, steps = self._unfused or self._separate_steps()
        arguments = [argument.flat() for argument in projection(batch)]
        texts = []
        for (step, positions), offset in zip(steps, self._offsets, strict=True):
            vectors = [arguments[position] for position in positions]
            own = table.rows + offset, stride, groups.data
            texts.append(step.run(step.program(vectors), batch.rows, vectors, own))
        return arguments, texts

    def _separate_steps(self) -> tuple[Projection, list[tuple[Step, list[int]]]]:
        arguments: dict[Expr, int] = {}
        steps = []
        for call in self._calls:
            positions = [arguments.setdefault(operand, len(arguments)) for operand in call.operands]
            columns = [Column(index, operand.type, "") for index, operand in enumerate(call.operands)]
            standing = replace(
                call, arguments=tuple(columns[: len(call.arguments)]), filter=call.filter and columns[-1]
            )
            steps.append(
                (Step(columns, partial(write_update, calls=[standing], grouped=self._grouped)), positions)
            )
        return Projection(list(arguments)), steps
