"""Runs a reduction of lists as one generated loop, which keeps the carried value in a register."""

from collections.abc import Sequence

from pelton.kernels.compiler.memory import U32, Bools
from pelton.kernels.evaluator import fusion
from pelton.kernels.evaluator.calls import is_native
from pelton.kernels.expression.generator.scalars import ScalarWriter, Value
from pelton.kernels.expression.step import Step
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.common.nesting import SHALLOW
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.types import NULL

# What it costs to take a step of all lists without the loop, counted in rows.
_ROWS_PER_STEP = 100_000


class Folding:
    """`body` reads the carried value as column 0. Texts are left out, since a loop would keep each one."""

    def __init__(self, body: Expr) -> None:
        self._inputs = sorted(
            (column for column in body.references if column.id), key=lambda column: column.id
        )
        self._fuses, self._step = fusion.FusionChoice(fusion.operations(body)), None
        is_plain = not (body.type.is_text or body.type is NULL or body.definitions or body.depth > SHALLOW)
        if is_plain and fusion.can_fuse([body], building_text=False) and all(map(is_native, body.walk())):
            self._step = Step(self._inputs, _fold, [Column(0, body.type, ""), body])

    def __call__(self, spans: Spans, skipped: int, batch: Batch) -> Vector | None:
        if not self._step:
            return None
        vectors = [batch.columns[column.id].flat() for column in self._inputs]
        program, start = self._step.program(vectors), batch.columns[0].flat()
        if not self._fuses(program, spans.items + _ROWS_PER_STEP * spans.longest()):
            return None
        result = Vector(start.type, spans.rows, allocate(start.type.width * spans.rows), allocate(spans.rows))
        start.copy_to(result.data, result.valid)
        self._step.run(program, spans.rows, vectors, (spans.offsets, skipped, result.data, result.valid))
        return result


def _fold(writer: ScalarWriter, values: Sequence[Expr]) -> list[bool]:
    source, (carried, body) = writer.source, values
    offsets, skipped = source.parameter("offsets", source.use(U32)), source.parameter("skipped", "int")
    source.parameter("results", source.pointer(carried.type))
    source.parameter("results_valid", source.use(Bools))
    source.row_range = f"{offsets}[run] + {skipped}, {offsets}[run + 1]"
    source.in_runs(
        ["carried, carried_valid = results[run], results_valid[run]"],
        ["results[run], results_valid[run] = carried, carried_valid"],
    )
    writer.define(carried, Value("carried", "carried_valid"))
    result = writer.value(body)
    source.line(f"carried, carried_valid = {writer.held(result.name, body.type)}, {result.valid or True}")
    return []
