"""Writes the kernel that runs one routine over whole columns, and lists the rows on which it gives up."""

from pelton.kernels.compiler.declare import Kernel, helper
from pelton.kernels.compiler.memory import INLINE_BYTES, U8, U32, Bools, Record, Text
from pelton.kernels.compiler.primitives import address, copy_bytes, empty_text, is_below, make_text, unlikely
from pelton.kernels.compiler.routine import GAVE_UP
from pelton.kernels.expression.generator.procedures import Argument, write_routine
from pelton.kernels.expression.generator.source import Source
from pelton.kernels.udf.python.definitions import Procedure
from pelton.kernels.udf.runtime.scratch import Scratch, is_lacking

FINISHED, NEEDS_SCRATCH, NEEDS_HEAP = range(3)


class Progress(Record):
    """The kernel starts at `row`, and leaves there the one that it stopped at. It has listed `missed` rows.

    Texts that were built are copied to `heap`. If one doesn't fit before `heap_end`, its size is `wanted`.
    """

    row: int
    missed: int
    heap: int
    heap_end: int
    wanted: int


@helper
def _kept(progress: Progress, scratch: int, text: Text) -> Text:
    """The text, where it will outlive the row."""
    space, size = Scratch(scratch), len(text)
    if size <= INLINE_BYTES or not is_below(address(text.data) - space.start, space.end - space.start):
        return text
    if unlikely(size > progress.heap_end - progress.heap):
        progress.wanted += size
        return text
    copy_bytes(progress.heap, text.data, size)
    progress.heap += size
    return make_text(U8(progress.heap - size), size)


def application_kernel(procedure: Procedure) -> tuple[Kernel, int]:
    """The kernel and its constants. Each input and output is passed as its data and its validity."""
    source = Source()
    source.row_range = "progress.row, rows"
    source.parameter("progress", source.use(Progress))
    source.parameter("scratch", "int")
    source.parameter("missed", source.use(U32))
    arguments: list[Argument] = []
    for at, slot in enumerate(procedure.inputs):
        data = source.parameter(f"input{at}", "int" if slot.type.is_nested else source.pointer(slot.type))
        valid = source.parameter(f"input{at}_valid", source.use(Bools))
        arguments.append((data if slot.type.is_nested else f"{data}[row]", f"{valid}[row]"))
    for at, slot in enumerate(procedure.outputs):
        source.parameter(f"stored{at}", source.pointer(slot.type))
        source.line(f"{source.parameter(f'stored{at}_valid', source.use(Bools))}[row] = False")
        if slot.type.is_text:
            source.line(f"stored{at}[row] = {source.use(empty_text)}()")
    required = " and ".join(
        str(valid) for _, valid in procedure.required(arguments[procedure.state_fields :])
    )
    with source.block(required and f"if {required}"):
        _write_row(source, procedure, arguments)
    return source.kernel(), source.constants()


def _write_row(source: Source, procedure: Procedure, arguments: list[Argument]) -> None:
    rarely = source.use(unlikely)
    outputs: list[Argument] = [
        (f"output{at}", f"valid{at}" if slot.is_optional else None)
        for at, slot in enumerate(procedure.outputs)
    ]
    write_routine(source, procedure, "scratch", arguments, "status", outputs)
    with source.block(f"if {rarely}(status == {GAVE_UP})"):
        _stop_if(source, f"{source.use(is_lacking)}(scratch)", NEEDS_SCRATCH)
        source.line("missed[progress.missed] = row")
        source.line("progress.missed += 1")
    with source.block("else"):
        for at, (slot, (name, valid)) in enumerate(zip(procedure.outputs, outputs, strict=True)):
            kept = f"{source.use(_kept)}(progress, scratch, {name})" if slot.type.is_text else name
            source.line(f"stored{at}[row] = {kept}")
            source.line(f"stored{at}_valid[row] = {valid or True}")
        _stop_if(source, f"{rarely}(progress.wanted > 0)", NEEDS_HEAP)


def _stop_if(source: Source, condition: str, status: int) -> None:
    with source.block(f"if {condition}"):
        source.line("progress.row = row")
        source.line(f"return {status}")
