"""Writes the loops that update, merge and finalize aggregate states.

Each kernel takes `states`, the address of the first row's first state, and `stride`, the bytes in a row.
A growing state has a kernel to itself, which takes the table's `room` last and resumes where that says.
"""

from collections.abc import Sequence

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.memory import U32, Bools, Record
from pelton.kernels.expression.generator import user_states
from pelton.kernels.expression.generator.scalars import ScalarWriter, Value
from pelton.kernels.expression.generator.source import Source
from pelton.kernels.expression.state_fields import fields_of
from pelton.kernels.functions.aggregate.declare import is_appending, is_growing, state_of
from pelton.kernels.functions.aggregate.growing import Room, warm, warm_ends
from pelton.kernels.udf.python.classes import FusedAggregate
from pelton.kernels.vectors.buffers import PADDING
from pelton.planner.logical.expressions import AggregateCall
from pelton.planner.types import BOOLEAN, DOUBLE

OVERFLOW_FIELD = "overflowed"
_LOOKAHEAD = PADDING // U32.width


def write_update(writer: ScalarWriter, calls: Sequence[AggregateCall], grouped: bool) -> list[bool]:
    """Update the states of `calls`, which lie side by side in row `groups[row]`, or in the only row."""
    source = writer.source
    _row_parameters(source)
    total_bytes = sum(fields_of(call)[1] for call in calls)
    if grouped:
        place = source.assign("place", "states + groups[row] * stride")
        _fetch_ahead(source, total_bytes)
        if is_growing(calls[0]):
            warming = source.use(warm_ends if is_appending(calls[0]) else warm)
            source.line(f"{warming}(states, stride, groups, row, rows)")
    else:
        # A copy on the stack can live in registers, where the table's row might alias an input.
        place, copy = "local", source.use(primitives.copy_bytes)
        source.before_loop(f"local = {source.use(primitives.stack_bytes)}({total_bytes + PADDING})")
        source.before_loop(f"{copy}(local, states, {total_bytes})")
        source.after_loop(f"{copy}(states, local, {total_bytes})")
        _anticipate(writer, calls[0], place)
    _update(writer, calls, place)
    return []


def write_update_in_runs(writer: ScalarWriter, calls: Sequence[AggregateCall]) -> list[bool]:
    """Make a state of fixed size for each run of rows. Run r lies from `groups[r]` up to `groups[r + 1]`."""
    source, size = writer.source, sum(fields_of(call)[1] for call in calls)
    _row_parameters(source)
    source.before_loop(f"local = {source.use(primitives.stack_bytes)}({size + PADDING})")
    source.row_range = "groups[run], groups[run + 1]"
    source.in_runs(
        [f"{source.use(primitives.fill_bytes)}(local, 0, {size})"],
        [f"{source.use(primitives.copy_bytes)}(states + run * stride, local, {size})"],
    )
    _update(writer, calls, "local")
    return []


def _update(writer: ScalarWriter, calls: Sequence[AggregateCall], place: str) -> None:
    source, offset = writer.source, 0
    for call in calls:
        # As in DuckDB, the arguments are computed even for rows that the aggregate's FILTER leaves out.
        arguments = [writer.value(argument) for argument in call.arguments]
        conditions = [Value("", writer.value(call.filter).is_true())] if call.filter else []
        own = call.definition if isinstance(call.definition, FusedAggregate) else None
        optional = () if own else state_of(call).optional
        required = [argument for at, argument in enumerate(arguments) if at not in optional]
        condition = writer.all_valid((own.update.required(arguments) if own else required) + conditions)
        with source.block(condition and f"if {condition}"):
            state = f"{_record(source, call)}({place} + {offset})"
            if own:
                user_states.write_update(writer, own, state, arguments)
            else:
                presences = [arguments[at].valid or "True" for at in optional]
                _change(source, call, "update", state, [value.name for value in arguments] + presences)
        offset += fields_of(call)[1]


def write_merge(writer: ScalarWriter, calls: Sequence[AggregateCall], indexed: bool = False) -> list[bool]:
    """Merge the state in each row of `others`, or in its row `sources[row]`, into row `groups[row]`."""
    source, (call,) = writer.source, calls
    _row_parameters(source)
    source.parameter("others", "int")
    theirs = f"{source.parameter('sources', source.use(U32))}[row]" if indexed else "row"
    record = _record(source, call)
    state, other = f"{record}(states + groups[row] * stride)", f"{record}(others + {theirs} * stride)"
    if isinstance(call.definition, FusedAggregate):
        user_states.write_merge(writer, call.definition, state, other)
    else:
        _change(source, call, "merge", state, [other])
    return []


def write_finalize(writer: ScalarWriter, calls: Sequence[AggregateCall]) -> list[bool]:
    """Store each row's result. `outcome[0]` is cleared if any is NULL, and `outcome[1]` if any overflowed."""
    source, (call,) = writer.source, calls
    for name in ("states", "stride"):
        source.parameter(name, "int")
    source.parameter("output", source.pointer(call.type))
    for name in ("output_valid", "outcome"):
        source.parameter(name, source.use(Bools))
    state = source.assign("state", f"{_record(source, call)}(states + row * stride)")
    if isinstance(call.definition, FusedAggregate):
        outcome = user_states.write_finalize(writer, call.definition, state)
    else:
        options = [source.constant(each, BOOLEAN if type(each) is bool else DOUBLE) for each in call.options]
        outcome = f"{_method(source, call, 'finalize')}({', '.join([state, *options])})"
    source.line(f"result, present = {outcome}")
    source.line(f"output[row] = {writer.held('result', call.type)}")
    source.line("output_valid[row] = present")
    source.line("outcome[0] &= present")
    if in_range := writer.range_check("result", call.type):
        source.line(f"outcome[1] &= ({in_range}) | (not present)")
    if any(name == OVERFLOW_FIELD for name, _, _ in fields_of(call)[0]):
        source.line(f"outcome[1] &= not {state}.{OVERFLOW_FIELD}")
    return []


def _change(source: Source, call: AggregateCall, method: str, state: str, arguments: list[str]) -> None:
    name = _method(source, call, method)
    if not is_growing(call):
        source.line(f"{name}({', '.join([state, *arguments])})")
        return
    room = source.parameter("room", source.use(Room))
    source.row_range = f"{room}.row, rows"
    with source.block(f"if not {name}({', '.join([state, room, *arguments])})"):
        source.line(f"{room}.row = row")
        source.line("break")


def _row_parameters(source: Source) -> None:
    source.parameter("states", "int")
    source.parameter("stride", "int")
    source.parameter("groups", source.use(U32))


def _fetch_ahead(source: Source, size: int) -> None:
    """Prefetch a coming row's state. `groups` is padded past its end, and any address is safe to prefetch."""
    coming = source.assign("coming", f"states + groups[row + {_LOOKAHEAD}] * stride")
    for offset in (0, size - 1):
        source.line(f"{source.use(primitives.prefetch)}({coming} + {offset})")


def _anticipate(writer: ScalarWriter, call: AggregateCall, place: str) -> None:
    source = writer.source
    if is_growing(call) and hasattr(state_of(call), "anticipate") and call.arguments[0] in writer.arrays:
        coming = f"{writer.arrays[call.arguments[0]]}[min(row + {_LOOKAHEAD}, rows - 1)]"
        source.line(f"{_method(source, call, 'anticipate')}({_record(source, call)}({place}), {coming})")


def _record(source: Source, call: AggregateCall) -> str:
    name = source.name("State")
    fields = [f"    {field}: {source.use(storage)}" for field, storage, _ in fields_of(call)[0]]
    source.declare(f"class {name}({source.use(Record)}):", *fields, "")
    return name


def _method(source: Source, call: AggregateCall, method: str) -> str:
    """Import a state's method from the class that defines it, so that subclasses share its kernels."""
    name = source.name(f"{method}_")
    owner = next(ancestor for ancestor in state_of(call).__mro__ if method in vars(ancestor))
    source.declare(f"{name} = {source.use(owner)}.{method}", "")
    return name
