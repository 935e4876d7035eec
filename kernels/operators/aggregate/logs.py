"""Folds the logs of a user's aggregate into states, by calling it on runs of rows and then on runs of states.

A log is shortened to its one state only when as many bytes have been added as that had. So each byte is
restored and stored a few times at most, however many batches a group's rows come in.
"""

from collections.abc import Sequence
from functools import partial
from typing import cast

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, U32, Bools, Record, Texts, window
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.evaluator.application import Application
from pelton.kernels.evaluator.python_runs import PythonAggregate
from pelton.kernels.functions.aggregate.growing import Room, resize, size_of, words_of
from pelton.kernels.functions.aggregate.logs import HEADER_BYTES, append_state, segment_at
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.udf.python.classes import LoggedAggregate
from pelton.kernels.vectors.assembling import as_type
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.from_bytes import field_of
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.spans import offsets_for
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector
from pelton.planner.types import BLOB, BOOLEAN, END_TAG, UINTEGER
from pelton.planner.types.nested_types import list_of

# Fewer new bytes than this aren't worth a call.
_LEAST_BYTES_FOLDED = 256
# A segment's state may be this, with which no item starts, and then the number of a live object.
_LIVE = bytes([END_TAG])


class _Log(Record):
    """A `Log`, as it lies in its row, in words that Python can read."""

    length: int
    content: int
    capacity: int
    last: int
    live: int


class Logs:
    """The logs that lie at `offset` in the rows of tables."""

    def __init__(self, aggregate: LoggedAggregate, offset: int) -> None:
        self.aggregate, self.offset = aggregate, offset
        self._python = python = PythonAggregate(aggregate)
        self._update = Application(aggregate.update, python.update)
        self._merge = Application(aggregate.merge, python.merge)
        self._finalize = Application(aggregate.finalize, python.finalize)
        self._initial = vector_of([aggregate.initial], aggregate.state_type)
        self._latest: tuple[object, int, Vector] | None = None

    def shorten(self, table: GroupTable, touched: Selection) -> None:
        place, due = (table.rows + self.offset, table.layout.stride), allocate(U32.width * touched.rows)
        groups = Selection(due, _list_due(*place, touched.data, touched.rows, due))
        if groups.rows:
            self._put(table, groups, self._folded(*place, groups, table), replaces=True)

    def finalize(self, rows: int, stride: int, count: int, owner: object) -> Vector:
        states = self._folded(rows + self.offset, stride, Selection.span(0, count), owner)
        return self._finalize([states], count)[0].flat()

    def field(self, number: int, rows: int, stride: int, count: int, owner: object) -> Vector:
        """One of the columns that a partial result keeps."""
        if number == len(self.aggregate.state_type.children):
            flags = allocate(count)
            _flag_filled(rows + self.offset, stride, count, flags)
            return Vector(BOOLEAN, count, flags)
        if not (self._latest and self._latest[0] is owner and self._latest[1] == rows):
            self._latest = (
                owner,
                rows,
                self._folded(rows + self.offset, stride, Selection.span(0, count), owner),
            )
        values = field_of(self._latest[2], number).flat()
        if number + 1 == len(self.aggregate.state_type.children):
            self._latest = None
        return as_type(values, self.aggregate.stored[number][1])

    def restore(self, table: GroupTable, groups: Selection, columns: Sequence[AnyVector]) -> None:
        """Start the groups' logs with the states that a partial result has kept."""
        type, filled = self.aggregate.state_type, Selection.where_true(columns[-1])
        fields = [as_type(each.flat(), own) for each, own in zip(columns[:-1], type.children, strict=True)]
        states = StructVector(type, groups.rows, fields).gather(filled).flat()
        self._put(table, filled.of(groups), states, replaces=True)

    def update_live(self, table: GroupTable, groups: Selection, rows: StructVector) -> None:
        """Make the calls of an aggregate that has state, at once and in the rows' order."""
        live, first, stride = self.aggregate.live, table.rows + self.offset, table.layout.stride
        numbers = window(groups.data, U32.width * groups.rows).cast("I")
        logs = {group: _Log.view(first + group * stride) for group in dict.fromkeys(numbers)}
        new = [group for group, log in logs.items() if not log.live]
        for group, state in zip(new, self._python.new_states(len(new)), strict=True):
            live.append(state)
            logs[group].live = len(live)
        marks = vector_of([_LIVE + logs[group].live.to_bytes(8) for group in new], BLOB)
        started = vector_of(new, UINTEGER)
        self._put(table, Selection(started.data, len(new)), marks, replaces=False)
        self._python.update_each([live[logs[group].live - 1] for group in numbers], rows)

    def _put(self, table: GroupTable, groups: Selection, states: Vector, *, replaces: bool) -> None:
        place = table.rows + self.offset, table.layout.stride, groups.data, groups.rows
        table.chunks.supply(partial(_put_states, *place, states.data, replaces, table.chunks.room))

    def _folded(self, first: int, stride: int, groups: Selection, owner: object) -> Vector:
        """The state that each group's log stands for."""
        own, place, offsets = (
            self.aggregate,
            (first, stride, groups.data, groups.rows),
            offsets_for(groups.rows),
        )
        has_others = allocate(groups.rows)
        count = _count_segments(*place, offsets, has_others)
        held: list[object] = [owner, self._initial]
        states = Vector(own.state_type, count, allocate(Texts.width * count), 0, held)
        rows, has_rows = Vector(list_of(own.row_type), count, allocate(Texts.width * count)), allocate(count)
        _list_segments(*place, self._initial.data, states.data, rows.data, has_rows)
        if own.is_serial:
            states = self._with_live_states(states)
            states.owner = held = [states.owner]
        if (updated := Selection.where(has_rows, 0, count)).rows:
            (new,) = self._update([states.gather(updated), rows.gather(updated)], updated.rows)
            held.append(new := new.flat())
            updated.scatter(Texts.width, new.data, states.data)
        if count == groups.rows:
            return states
        firsts, merged = (
            states.gather(Selection(offsets, groups.rows)),
            Selection.where(has_others, 0, groups.rows),
        )
        seconds = allocate(U32.width * groups.rows)
        _add_one(offsets, groups.rows, seconds)
        others = ListVector(list_of(own.state_type), groups.rows, seconds, offsets + U32.width, count, states)
        (new,) = self._merge([firsts.gather(merged), others.gather(merged)], merged.rows)
        firsts.owner = states, (new := new.flat())
        merged.scatter(Texts.width, new.data, firsts.data)
        return firsts

    def _with_live_states(self, states: Vector) -> Vector:
        raws = [cast(bytes, value_at(states, row)) for row in range(states.rows)]
        places = [at for at, raw in enumerate(raws) if raw.startswith(_LIVE)]
        stored = self._python.stored(
            [self.aggregate.live[int.from_bytes(raws[at]) - 1] for at in places]
        ).flat()
        for row, at in enumerate(places):
            raws[at] = cast(bytes, value_at(stored, row))
        return vector_of(raws, states.type)


@helper
def _log_of(first: int, stride: int, group: int) -> _Log:
    return _Log(first + group * stride)


@kernel
def _list_due(first: int, stride: int, groups: U32, rows: int, due: U32) -> int:
    """List each log that should be shortened once, and mark it by a negative `live` until it has been."""
    count = 0
    for row in range(rows):
        log = _log_of(first, stride, groups[row])
        if size_of(log) > _LEAST_BYTES_FOLDED and log.live >= 0:
            kept = HEADER_BYTES + segment_at(log, 0).state_bytes
            if size_of(log) - kept > max(kept, _LEAST_BYTES_FOLDED):
                due[count], log.live = groups[row], -1
                count += 1
    return count


@kernel
def _flag_filled(first: int, stride: int, rows: int, flags: Bools) -> None:
    for row in range(rows):
        flags[row] = size_of(_log_of(first, stride, row)) > 0


@kernel
def _put_states(
    first: int, stride: int, groups: U32, rows: int, states: Texts, replaces: int, room: Room
) -> None:
    for row in range(room.row, rows):
        log = _log_of(first, stride, groups[row])
        if replaces:
            resize(log, 0)
            log.live = 0
        if not append_state(log, room, states[row]):
            room.row = row
            break


@kernel
def _count_segments(first: int, stride: int, groups: U32, rows: int, offsets: U32, has_others: Bools) -> int:
    """An empty log counts as one segment."""
    count = offsets[0] = 0
    for row in range(rows):
        log, offset = _log_of(first, stride, groups[row]), 0
        while offset < log.last:
            segment = segment_at(log, offset)
            offset += HEADER_BYTES + segment.state_bytes + segment.row_bytes
            count += 1
        count += 1
        offsets[row + 1], has_others[row] = count, log.last > 0
    return count


@kernel
def _list_segments(
    first: int,
    stride: int,
    groups: U32,
    rows: int,
    initial: Texts,
    states: Texts,
    runs: Texts,
    has_rows: Bools,
) -> None:
    count = 0
    for row in range(rows):
        log, offset = _log_of(first, stride, groups[row]), 0
        if size_of(log) == 0:
            states[count], has_rows[count] = initial[0], False
            count += 1
        while offset < size_of(log):
            segment, start = segment_at(log, offset), U8(words_of(log)) + offset + HEADER_BYTES
            states[count] = make_text(start, segment.state_bytes) if segment.state_bytes else initial[0]
            runs[count] = make_text(start + segment.state_bytes, segment.row_bytes)
            has_rows[count] = segment.row_bytes > 0
            offset += HEADER_BYTES + segment.state_bytes + segment.row_bytes
            count += 1


@kernel
def _add_one(numbers: U32, rows: int, results: U32) -> None:
    for row in range(rows):
        results[row] = numbers[row] + 1
