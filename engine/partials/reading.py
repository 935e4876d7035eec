"""From the Arrow tables of partial results to the scans that their aggregation's plans read."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.kernels.arrow.types import arrow_type, sql_type
from pelton.memory.file_views import let_go, visiting
from pelton.partials.checksum import is_list, value_bytes
from pelton.partials.held import Later, scan_of
from pelton.planner.errors import DataError
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import printable
from pelton.planner.partials.recipe import widened
from pelton.planner.partials.states import Aggregation


class StateTable(NamedTuple):
    """A table of states, and the aggregation that they are of, with that part's own types."""

    states: pa.Table
    aggregation: Aggregation

    def check(self) -> None:
        """Raise unless the states fit the aggregation. An aggregate may have changed, or the file lie."""
        aggregation, schema = self.aggregation, self.states.schema
        if len(schema) != len(aggregation.keys) + len(aggregation.states) + len(aggregation.sets):
            raise DataError("its columns are not those of its query")
        if any(column.null_count for column in self.states.columns[len(aggregation.keys) :]):
            raise DataError("it has NULL in place of a state")
        columns = iter(schema)
        for key in aggregation.key_fields:
            _check_fields("its keys are", pa.struct([next(columns).with_name(key.name)]), [key])
        for state in aggregation.states:
            _check_fields(
                f"its state for {printable(state.name)} has the fields", next(columns).type, state.fields
            )
        for values, column in zip(aggregation.sets, columns, strict=True):
            held = column.type.value_type if is_list(column.type) else None
            _check_fields(f"its values for {printable(values.name)} are", held, values.fields)

    def is_blank(self, position: int) -> bool:
        """Whether nothing is held of a key or an operand but NULLs, or empty states."""
        aggregation, columns = self.aggregation, self.states.columns
        keys, states = len(aggregation.keys), len(aggregation.states)
        if position < keys:
            return bool(columns[position].null_count == len(self.states))
        operand = aggregation.operands[position - keys]
        for state, column in zip(aggregation.states, columns[keys:], strict=False):
            if operand in state.call.references and not all(map(_is_zero, column.flatten())):
                return False
        for values, column in zip(aggregation.sets, columns[keys + states :], strict=True):
            is_read = any(operand in call.references for _, call in values.totals)
            if is_read and any(field.null_count < len(field) for field in pc.list_flatten(column).flatten()):
                return False
        return True

    def is_typed(self, position: int) -> bool:
        """Whether the values of a key or an operand are only counted, or held in fields of their own type."""
        aggregation = self.aggregation
        held = (*aggregation.keys, *aggregation.operands)[position]
        return all(
            state.call.properties.counts_values or any(field.type is held.type for field in state.fields)
            for state in aggregation.states
            if held in state.call.references
        )


def _is_zero(field: pa.ChunkedArray) -> bool:
    type, values = sql_type(field.type), field.drop_null().combine_chunks()
    if not len(values):
        return True
    return not np.frombuffer(
        value_bytes(pc.binary_length(values) if type.is_text else values), np.uint8
    ).any()


def _check_fields(subject: str, type: object, fields: Sequence[Field]) -> None:
    held = [(f.name, sql_type(f.type)) for f in type] if isinstance(type, pa.StructType) else []
    # By Arrow's types, which don't tell HUGEINT from a decimal.
    if dict(held) != {f.name: sql_type(arrow_type(f.type)) for f in fields} or len(held) != len(fields):
        found = ", ".join(f"{name} {type}" for name, type in held)
        wanted = ", ".join(f"{field.name} {field.type}" for field in fields)
        raise DataError(f"{subject} ({printable(found)}), where ({printable(wanted)}) are expected")


def finalized(tables: Sequence[StateTable], target: Aggregation) -> Plan:
    """Return the plan for the output of `target`, over all the tables of states."""
    values = [values_of(tables, target, number) for number in range(len(target.sets))]
    return target.finalized(lambda: groups_of(tables, target), values)


def groups_of(tables: Sequence[StateTable], target: Aggregation) -> Plan:
    fields = target.key_fields
    for state in target.states:  # An error names the columns that a call reads.
        name = ", ".join(sorted(operand.name for operand in state.call.references))
        fields += [Field(name, field.type) for field in state.fields]
    return scan_of(fields, (batch for table in tables for batch in _groups(table, target)))


def values_of(tables: Sequence[StateTable], target: Aggregation, number: int) -> Plan:
    values = target.sets[number]
    batches = (batch for table in tables for batch in _values(table, values.name, values.fields))
    return scan_of([*target.key_fields, *values.fields], batches)


def _groups(table: StateTable, target: Aggregation) -> Iterator[pa.RecordBatch]:
    """Yield a part's groups. A field that it lacks is zero: its sum couldn't overflow, or had no values."""
    keys = len(target.keys)
    own = {
        (state.name, field.name): (at, field.type)
        for at, state in enumerate(table.aggregation.states, keys)
        for field in state.fields
    }
    for batch in table.states.to_batches() if keys or target.states else ():
        arrays = batch.columns[:keys]
        for state in target.states:
            for field in state.fields:
                at, type = own.get((state.name, field.name), (0, None))
                fits = type and widened(type, field.type) is field.type
                arrays.append(batch.column(at).field(field.name) if fits else pa.nulls(len(batch)))
        yield _batch(arrays)


def _values(table: StateTable, name: str, fields: Sequence[Field]) -> Iterator[Later]:
    aggregation = table.aggregation
    keys = len(aggregation.keys)
    places = {values.name: at for at, values in enumerate(aggregation.sets, keys + len(aggregation.states))}
    for batch in visiting(table.states.to_batches()) if name in places else ():
        lists = batch.column(places[name])
        count = lists.offsets[-1].as_py() - lists.offsets[0].as_py() if len(lists) else 0
        yield Later(count, partial(_some_values, batch.columns[:keys], lists, fields))


def _some_values(
    keys: Sequence[pa.Array], lists: pa.Array, fields: Sequence[Field], start: int, rows: int
) -> pa.RecordBatch:
    """Return a range of the lists' values, each beside the keys of its group."""
    offsets = lists.offsets.to_numpy()
    start += int(offsets[0])
    first, end = np.searchsorted(offsets, start, "right") - 1, np.searchsorted(offsets, start + rows)
    counts = np.diff(np.clip(offsets[first : end + 1], start, start + rows))
    values = lists.values.slice(start, rows)
    groups = np.repeat(np.arange(end - first, dtype=np.int32), counts)
    repeated = [key.slice(first, end - first).take(groups) for key in keys]
    let_go(lists.offsets, *keys)
    return _batch([*repeated, *(values.field(field.name) for field in fields)])


def _batch(arrays: Sequence[pa.Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(arrays, [""] * len(arrays))
