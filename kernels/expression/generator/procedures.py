"""Writes a call of a user's code: its routine, and then Python for a row on which that gives up."""

from collections.abc import Sequence

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.memory import I64, U8, Bools
from pelton.kernels.compiler.routine import GAVE_UP
from pelton.kernels.expression.generator.source import Source
from pelton.kernels.udf.python import supervision
from pelton.kernels.udf.python.definitions import Procedure
from pelton.kernels.udf.python.reruns import RERUN_FAILED, Reruns
from pelton.kernels.udf.runtime.scratch import empty
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.planner.types import BIGINT, FLOAT, SqlType

# A value's name, and that of its validity if it can be NULL.
Argument = tuple[str, str | None]


def write_procedure(
    source: Source, reruns: Reruns, procedure: Procedure, arguments: Sequence[Argument]
) -> tuple[list[str], str]:
    """Write a call of a user's code. Returns the names of its outputs, and the test that they aren't NULL."""
    status, rerun = source.name("status"), reruns.add(procedure)
    outputs: list[Argument] = [
        (source.name("output"), source.name("valid") if slot.is_optional else None)
        for slot in procedure.outputs
    ]
    if translation := procedure.translation:
        scratch = source.constant(int(rerun.scratch.address), BIGINT) if translation.uses_scratch else "0"
        write_routine(source, procedure, scratch, arguments, status, outputs)
    with source.block(translation and f"if {source.use(primitives.unlikely)}({status} == {GAVE_UP})"):
        callback, base = (source.constant(number, BIGINT) for number in (rerun.callback, int(rerun.memory)))
        for at, (slot, (name, valid)) in enumerate(zip(procedure.inputs, arguments, strict=True)):
            source.line(f"{source.pointer(slot.type)}({base} + {rerun.value_offset(at)})[0] = {name}")
            source.line(f"{source.use(Bools)}({base} + {rerun.valid_offset(at)})[0] = {valid or True}")
        source.line(f"{source.use(I64)}({base})[0] = {GAVE_UP}")
        source.line(f"{source.use(primitives.call_back)}({callback})")
        with source.block(f"if {source.use(I64)}({base})[0] == {GAVE_UP}"):
            source.line(f"return {RERUN_FAILED}")
        for at, (slot, (name, valid)) in enumerate(zip(procedure.outputs, outputs, strict=True)):
            source.line(f"{name} = {source.pointer(slot.type)}({base} + {rerun.value_offset(at)})[0]")
            if valid:
                source.line(f"{valid} = {source.use(Bools)}({base} + {rerun.valid_offset(at)})[0]")
    return [name for name, _ in outputs], outputs[0][1] or "True"


def write_routine(
    source: Source,
    procedure: Procedure,
    scratch: str,
    arguments: Sequence[Argument],
    status: str,
    outputs: Sequence[Argument],
) -> None:
    """Write a call of the compiled form. A nested argument is the address of its columns' records."""
    translation = procedure.translation
    assert translation
    routine, data = source.name("routine"), HeapBuffer.of(len(translation.data), translation.data)
    source.declare(*translation.imports, f"{routine} = {translation.source}", "")
    source.hold(data)
    passed = [
        source.constant(address, BIGINT) for address in (supervision.current.get().stop_address, int(data))
    ]
    passed += [scratch, "0"]
    if translation.uses_scratch:
        source.line(f"{source.use(empty)}({scratch})")
    for slot, (name, valid) in zip(procedure.inputs, arguments, strict=True):
        if slot.type.is_nested:
            passed += [name, "row"]
        elif slot.type.is_text:
            passed += [f"{source.use(primitives.address)}({name}.data)", f"len({name})"]
        else:
            passed.append(f"float({name})" if slot.type is FLOAT else name)
        passed += [valid or "True"] * slot.is_optional
    results = [[source.name("result") for _ in range(1 + slot.type.is_text)] for slot in procedure.outputs]
    targets = [name for names, (_, valid) in zip(results, outputs, strict=True) for name in (*names, valid)]
    source.line(f"({', '.join([status, *filter(None, targets)])},) = {routine}(({', '.join(passed)}))")
    for slot, (output, _), names in zip(procedure.outputs, outputs, results, strict=True):
        source.line(f"{output} = {_held(source, slot.type, names)}")


def _held(source: Source, type: SqlType, names: Sequence[str]) -> str:
    if type.is_text:
        return f"{source.use(primitives.make_text)}({source.use(U8)}({names[0]}), {names[1]})"
    return f"{source.use(primitives.single)}({names[0]})" if type is FLOAT else names[0]
