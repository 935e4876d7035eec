"""One generated kernel over flat vectors: calling it, and turning its status into an error."""

from collections.abc import Sequence

from pelton.kernels.compiler.memory import MAX_TEXT_BYTES, Bools, read_integer
from pelton.kernels.declarations.scalar import body_of
from pelton.kernels.expression.generator.scalars import NEEDS_HEAP, REPORT_SLOT_BYTES, ScalarWriter
from pelton.kernels.expression.programs import Body, Program, StepRecipe, program_of
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.raw import decode
from pelton.kernels.vectors.vector import Vector
from pelton.planner.errors import ConversionException, DataError, InvalidDataError, OutOfRangeException
from pelton.planner.logical.expressions import Call, Column, Expr
from pelton.planner.logical.values import describe
from pelton.planner.types import Raw

_REPORT_SLOTS = 16


class Step:
    """A kernel in two variants: for inputs of which none has a NULL, and for any others."""

    def __init__(self, inputs: Sequence[Column], body: Body, values: Sequence[Expr], *options: bool) -> None:
        """Make a step whose code `body` writes from `values` and `options`, and from nothing else."""
        self._recipe = StepRecipe(tuple(inputs), body, tuple(values), options)
        self._programs: dict[bool, Program] = {}
        self._report = 0
        self._heap_bytes_per_row = 16.0

    def program(self, vectors: Sequence[Vector]) -> Program:
        nullable = any(vector.valid for vector in vectors)
        program = self._programs.get(nullable)
        if program is None:
            program = self._programs[nullable] = program_of(self._recipe, nullable)
            self._report = self._report or HeapBuffer.of(REPORT_SLOT_BYTES * _REPORT_SLOTS)
        return program

    def run(self, program: Program, rows: int, vectors: Sequence[Vector], own: Sequence[int]) -> object:
        """Run the kernel with `own`, the arguments that its body declared. Returns what holds new texts."""
        if program.nullable_inputs:
            inputs = [address for vector in vectors for address in (vector.data, vector.validity())]
        else:
            inputs = [vector.data for vector in vectors]
        size = int(self._heap_bytes_per_row * rows) if program.builds_text else 0
        while True:
            heap = allocate(size) if program.builds_text else 0
            status = program.kernel(rows, program.constants, self._report, heap, heap + size, *inputs, *own)
            if status > 0:
                raise self._failure(program.failures[status - 1])
            texts = program.reruns.finish(status)
            if status != NEEDS_HEAP:
                return (heap, texts) if texts else heap
            size = self._larger_heap(size, rows)

    def _larger_heap(self, size: int, rows: int) -> int:
        needed, row = read_integer(self._report), read_integer(self._report + REPORT_SLOT_BYTES)
        if needed > MAX_TEXT_BYTES:
            raise DataError(f"A text would be longer than the limit of {MAX_TEXT_BYTES} bytes")
        # Extrapolate from the rows that fitted, but don't let a few long ones ask for the earth.
        size = max(2 * size, min(size * rows * 5 // (4 * row + 4), 8 * size)) + needed
        self._heap_bytes_per_row = min(size / rows, 256)
        return size

    def _failure(self, call: Call) -> DataError:
        slots = enumerate(call.arguments)
        return failure(
            call, [decode(self._report + REPORT_SLOT_BYTES * slot, each.type) for slot, each in slots]
        )


def failure(call: Call, arguments: Sequence[Raw]) -> DataError:
    """The error of a call that has failed on these arguments."""
    values = [describe(raw, argument.type) for raw, argument in zip(arguments, call.arguments, strict=True)]
    template = body_of(call.function).fails or ""
    return _error_class(call, template)(template.format(*values, type=call.type) + naming_columns(call))


def _error_class(call: Call, template: str) -> type[DataError]:
    """Choose the class that DuckDB raises for this kind of failure, from the words that declare it."""
    if ".casts" in call.function.key or template.startswith(("Could not convert", "There is no {type}")):
        return ConversionException
    is_out_of_range = template.startswith("Overflow") or "out of range" in template
    return OutOfRangeException if is_out_of_range else InvalidDataError


def naming_columns(expression: Expr) -> str:
    names = sorted({f'"{column.name}"' for column in expression.references if column.name})
    return f" (column {', '.join(names)})" if names else ""


class Projecting(Step):
    """A step that stores each of `expressions` in a new vector."""

    def __init__(self, inputs: Sequence[Column], expressions: Sequence[Expr]) -> None:
        super().__init__(inputs, _store, expressions)
        self._types = [expression.type for expression in expressions]

    def project(self, program: Program, rows: int, vectors: Sequence[Vector]) -> list[Vector]:
        outputs = []
        own: list[int] = []
        for type, nullable in zip(self._types, program.nullable_outputs, strict=True):
            output = Vector(type, rows, allocate(type.width * rows), allocate(rows) if nullable else 0)
            outputs.append(output)
            own += (output.data, output.valid) if nullable else (output.data,)
        heap = self.run(program, rows, vectors, own)
        for output in outputs:
            if output.type.is_text:
                output.owner = heap, vectors, program
        return outputs


def _store(writer: ScalarWriter, expressions: Sequence[Expr]) -> list[bool]:
    source = writer.source
    values = [writer.value(expression) for expression in expressions]
    for index, (expression, value) in enumerate(zip(expressions, values, strict=True)):
        source.line(
            f"{source.parameter(f'output{index}', source.pointer(expression.type))}[row] = {value.name}"
        )
        if value.valid:
            source.line(f"{source.parameter(f'output{index}_valid', source.use(Bools))}[row] = {value.valid}")
    return [value.valid is not None for value in values]
