"""Writes the update, merge and finalize of a user's aggregate.

Zeroed bytes must be the empty state, whatever the class starts with. So a flag says whether the state has
seen a row, and the user's `merge` only ever meets two that have.
"""

from collections.abc import Sequence

from pelton.kernels.expression.generator.procedures import write_procedure
from pelton.kernels.expression.generator.scalars import ScalarWriter, Value
from pelton.kernels.udf.python.classes import SEEN_FIELD, FusedAggregate


def write_update(writer: ScalarWriter, own: FusedAggregate, state: str, arguments: Sequence[Value]) -> None:
    state = writer.source.assign("state", state)
    fields = _current(writer, own, state)
    outputs, _ = write_procedure(writer.source, writer.reruns, own.update, [*fields, *arguments])
    _assign(writer, own, state, outputs)


def write_merge(writer: ScalarWriter, own: FusedAggregate, state: str, other: str) -> None:
    source = writer.source
    state, other = source.assign("state", state), source.assign("other", other)
    ours, theirs = ([Value(f"{record}.{name}") for name in own.field_names] for record in (state, other))
    with source.block(f"if {other}.{SEEN_FIELD} and {state}.{SEEN_FIELD}"):
        _assign(writer, own, state, write_procedure(source, writer.reruns, own.merge, ours + theirs)[0])
    with source.block(f"elif {other}.{SEEN_FIELD}"):
        _assign(writer, own, state, [field.name for field in theirs])


def write_finalize(writer: ScalarWriter, own: FusedAggregate, state: str) -> str:
    """Write a call of `finalize`, and return the code for its result and for whether that is present."""
    fields = _current(writer, own, state)
    (output,), is_present = write_procedure(writer.source, writer.reruns, own.finalize, fields)
    return f"{output}, {is_present}"


def _current(writer: ScalarWriter, own: FusedAggregate, state: str) -> list[Value]:
    source, fields = writer.source, []
    for name, slot, initial in zip(own.field_names, own.finalize.inputs, own.initial_fields, strict=True):
        start = source.constant(initial, slot.type)
        fields.append(Value(source.assign("field", f"{state}.{name} if {state}.{SEEN_FIELD} else {start}")))
    return fields


def _assign(writer: ScalarWriter, own: FusedAggregate, state: str, values: Sequence[str]) -> None:
    for name, value in [*zip(own.field_names, values, strict=True), (SEEN_FIELD, "True")]:
        writer.source.line(f"{state}.{name} = {value}")
