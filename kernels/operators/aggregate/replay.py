"""Feeds the values that some states have kept to the states of another aggregate, as a migration needs."""

from enum import IntEnum

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Text, Texts
from pelton.kernels.declarations.scalar import native
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.states import States, Updater
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.vectors.buffers import allocate, zeroed, zeros
from pelton.kernels.vectors.items import after_items, between, item_end
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, Selection, Vector
from pelton.planner.logical.expressions import AggregateCall
from pelton.planner.types import BLOB


class Kept(IntEnum):
    """How values lie in a content: after so many bytes, either as items or each after its length."""

    ITEMS = 12
    ENTRIES = 16


def replayed(call: AggregateCall, contents: Vector, kept: Kept) -> Vector:
    """The content of a growing state for each of `contents`. The call reads a value as column 0."""
    states = States(GroupKeys([], []), [call])
    table, updater, cursor = GroupTable(states.layout), Updater(states, grouped=True), zeroed(16)
    table.append(zeros(8), zeros(8 * contents.rows), contents.rows)
    values, groups = allocate(16 * BATCH_ROWS), allocate(4 * BATCH_ROWS)
    form = kept, kept is Kept.ITEMS
    while rows := _next_values(contents.data, contents.rows, *form, cursor, BATCH_ROWS, values, groups):
        updater.update(Batch(rows, {0: Vector(BLOB, rows, values)}), table, Selection(groups, rows))
    return states.field(0, 0, table.rows, contents.rows, table)


@native()
def member(struct_item: Text, position: int) -> Text:
    start = after_items(struct_item, 1, position)
    return between(struct_item, start, item_end(struct_item, start))


@kernel
def _next_values(
    contents: Texts,
    rows: int,
    skipped: int,
    are_items: int,
    cursor: I64,
    most: int,
    values: Texts,
    groups: U32,
) -> int:
    """List up to `most` more values with their rows. `cursor` has the row, and the place in its content."""
    row, start, count = cursor[0], cursor[1], 0
    while row < rows and count < most:
        content, start = contents[row], max(start, skipped)
        first = start if are_items else start + 4
        if first + are_items > len(content):
            row, start = row + 1, 0
            continue
        start = (
            item_end(content, start) if are_items else min(first + U32(content.data + start)[0], len(content))
        )
        values[count], groups[count], count = between(content, first, start), row, count + 1
    cursor[0], cursor[1] = row, start
    return count
