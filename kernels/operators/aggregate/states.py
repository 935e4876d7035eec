"""The aggregate states in a table's rows: updating them from batches, merging them, and reading them out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, starmap
from typing import TYPE_CHECKING, Protocol, cast

from pelton.kernels.compiler.memory import Texts, window
from pelton.kernels.evaluator import fusion
from pelton.kernels.evaluator.calls import NodeBuilder
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.expression.generator.lower import lower
from pelton.kernels.expression.generator.states import write_finalize, write_merge, write_update
from pelton.kernels.expression.nodes import flatten
from pelton.kernels.expression.programs import Body
from pelton.kernels.expression.state_fields import fields_of, stored_fields
from pelton.kernels.expression.step import Step, naming_columns
from pelton.kernels.functions.aggregate.declare import is_appending, is_growing, ranking_of
from pelton.kernels.keys.packing import copy_strided
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.operators.aggregate.codes import FrequentRepeats, code_sizes, frequent_repeats
from pelton.kernels.operators.aggregate.contenders import contenders, is_worth_finding
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.operators.aggregate.visits import by_group
from pelton.kernels.udf.python.classes import LoggedAggregate
from pelton.kernels.values.nested.encoding import encoded
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, ones, zeros
from pelton.kernels.vectors.nested import StructVector
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.planner.common.tree import map_children
from pelton.planner.errors import OutOfRangeException
from pelton.planner.logical.expressions import (
    TRUE,
    AggregateCall,
    Call,
    Column,
    Expr,
    IsNull,
    Literal,
    Not,
    conjunction,
    references,
)
from pelton.planner.types import BIGINT, BOOLEAN, UINTEGER

if TYPE_CHECKING:
    from pelton.kernels.operators.aggregate.logs import Logs


class States:
    def __init__(self, keys: GroupKeys, calls: Sequence[AggregateCall]) -> None:
        """Lay out a state for each of the `calls`, but only one for those that can share it."""
        self.calls, owners = calls, list({call.state: call for call in calls}.values())
        *offsets, size = accumulate((fields_of(call)[1] for call in owners), initial=0)
        contents = [offset for call, offset in zip(owners, offsets, strict=True) if is_growing(call)]
        texts = [
            offset + field_offset
            for call, offset in zip(owners, offsets, strict=True)
            for _, storage, field_offset in fields_of(call)[0]
            if storage is Texts and offset not in contents
        ]
        self.layout = RowLayout(keys, size, texts, contents)
        places = {call.state: self.layout.states + at for call, at in zip(owners, offsets, strict=True)}
        self.offsets = [places[call.state] for call in calls]
        self.placed = [(call, places[call.state]) for call in owners]
        self._steps: dict[tuple[Body, int], Step] = {}
        self.logs = {at: _logs_of(call, at) for call, at in self.placed if is_logged(call)}

    def merge(self, table: GroupTable, groups: Selection, others: int) -> object:
        """Merge `others` into the groups. Returns what holds any texts built, until the table adopts them."""
        stride = self.layout.stride
        texts = [
            change_states(
                call,
                self._step(write_merge, call),
                table,
                groups.rows,
                (),
                (table.rows + at, stride, groups.data, others + at),
            )
            for call, at in self.placed
        ]
        for logs in self.logs.values():
            logs.shorten(table, groups)
        return texts

    def finalize(self, index: int, rows: int, count: int, owner: object) -> Vector:
        """The results of one aggregate for the `count` rows at `rows`."""
        if logs := self.logs.get(self.offsets[index]):
            return logs.finalize(rows, self.layout.stride, count, owner)
        call = self.calls[index]
        step = self._step(write_finalize, call)
        result = Vector(call.type, count, allocate(call.type.width * count), allocate(count))
        outcome = HeapBuffer.of(2, b"\1\1")
        own = rows + self.offsets[index], self.layout.stride, result.data, result.valid, outcome
        result.owner = owner, self, step.run(step.program(()), count, (), own)
        all_present, all_fit = window(outcome, 2)
        if not all_fit:
            raise OutOfRangeException(
                f"Overflow: {call.name}() is out of range for {call.type}{naming_columns(call)}"
            )
        if all_present:
            result.valid = 0
        return result

    def field(self, index: int, number: int, rows: int, count: int, owner: object) -> Vector:
        """One stored field of one aggregate's states."""
        if logs := self.logs.get(self.offsets[index]):
            return logs.field(number, rows, self.layout.stride, count, owner)
        _, type, offset = stored_fields(self.calls[index])[number]
        values, first = allocate(type.width * count), rows + self.offsets[index] + offset
        copy_strided(type.width, first, self.layout.stride, values, type.width, ones(count), count)
        return Vector(type, count, values, 0, (owner, self))

    def _step(self, body: Body, call: AggregateCall) -> Step:
        """Make a step that reads only states. It names none of the query's columns, so its code is shared."""
        if (body, id(call)) not in self._steps:
            self._steps[body, id(call)] = Step((), body, [standing_in(call)[2]])
        return self._steps[body, id(call)]


def is_logged(call: AggregateCall) -> bool:
    return isinstance(call.definition, LoggedAggregate)


def _logs_of(call: AggregateCall, offset: int) -> "Logs":
    from pelton.kernels.operators.aggregate.logs import Logs

    return Logs(cast(LoggedAggregate, call.definition), offset)


def change_states(
    call: AggregateCall,
    step: Step,
    table: GroupTable,
    rows: int,
    vectors: Sequence[Vector],
    own: Sequence[int],
) -> object:
    """Update or merge one aggregate's states. Returns what holds any text built."""
    run = partial(step.run, step.program(vectors), rows, vectors)
    if not is_growing(call):
        return run(own)
    table.chunks.supply(partial(run, (*own, table.chunks.room)))
    return None


class _Updating(Protocol):
    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object: ...


class Updater:
    """Adds batches to the states. Fused, one kernel computes the arguments and updates several states."""

    def __init__(self, states: States, *, grouped: bool) -> None:
        placed = [(map_children(call, Expr, lower), offset) for call, offset in states.placed]
        self._groups: list[_Updating] = []
        for (has_log, is_stored), adjacent in groupby(placed, lambda p: (is_logged(p[0]), bool(p[0].stored))):
            if has_log:
                self._groups += [_Logger(call, states.logs[at], grouped) for call, at in adjacent]
            elif is_stored:
                self._groups += starmap(_Restorer, adjacent)
            else:
                sized = ((pair, _operations(pair[0])) for pair in adjacent)
                self._groups += [_group_of(each, grouped) for each in fusion.in_kernel_sized_groups(sized)]

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        """Add a batch to the groups. Returns what holds the arguments' texts, until the table adopts them."""
        batch = Batch(batch.rows, dict(batch.columns))
        return [group.update(batch, table, groups) for group in self._groups]


def _operations(call: AggregateCall) -> int:
    """How much of a fused kernel a call takes. A growing state fills one, since it may have to resume."""
    if is_growing(call):
        return fusion.MAX_FUSED_OPERATIONS
    return 1 + sum(map(fusion.operations, call.operands))


def _group_of(placed: Sequence[tuple[AggregateCall, int]], grouped: bool) -> _Updating:
    """Choose how to update some states. Where their arguments are pure, most rows may be passed over."""
    calls, each_row = [call for call, _ in placed], _UpdateGroup(placed, grouped)
    if any(call.is_volatile or call.definitions for call in calls) or not references(calls):
        return each_row
    if ranking := ranking_of(calls[0]):
        return _Contenders(each_row, *ranking, grouped)
    is_costly = any(value.type.is_text or value.operands for call in calls for value in call.arguments)
    if is_costly and all(each.properties.ignores_duplicates or each.properties.takes_count for each in calls):
        return _ByCodes(_by_range(placed, grouped) or each_row, placed, grouped)
    return each_row


def _by_range(placed: Sequence[tuple[AggregateCall, int]], grouped: bool) -> "_ByRange | None":
    (call, offset), *others = placed
    if others or not call.properties.takes_count or len(call.arguments) > 1:
        return None
    source = call.arguments[0]
    while (
        source.type.is_text and isinstance(source, Call) and len(varying := _varying(source.arguments)) == 1
    ):
        source = varying[0]
    return None if source.type.is_text else _ByRange(call, offset, source, grouped)


def _varying(operands: Sequence[Expr]) -> list[Expr]:
    return [each for each in dict.fromkeys(operands) if not isinstance(each, Literal)]


def _counting(placed: Sequence[tuple[AggregateCall, int]], count: Column, grouped: bool) -> _Updating:
    """What updates states with rows that each stand for `count` equal ones."""
    return _UpdateGroup(
        [(replace(call, arguments=(*call.arguments, count)), at) for call, at in placed], grouped
    )


class _Contenders:
    """Updates a state that keeps the `wanted` best rows by `key`, with only the rows that could be those."""

    def __init__(self, each_row: _Updating, key: Expr, wanted: int, grouped: bool) -> None:
        self._each_row, self._wanted, self._grouped = each_row, wanted, grouped
        self._keys = Projection([sortable(key)])

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        if is_worth_finding(self._wanted, table.count, batch.rows):
            rows = contenders(
                self._keys(batch)[0].flat(), self._wanted, groups if self._grouped else None, table.count
            )
            batch, groups = batch.take(rows), rows.of(groups) if self._grouped else groups
        return self._each_row.update(batch, table, groups)


class _ByCodes:
    """Updates states once for each combination of group and dictionary codes, if a batch has few."""

    def __init__(
        self, each_row: _Updating, placed: Sequence[tuple[AggregateCall, int]], grouped: bool
    ) -> None:
        self._read, self._grouped = [column.id for column in references(call for call, _ in placed)], grouped
        self._each_row = self._each_code = each_row
        self._count = Column.new("", BIGINT)
        if any(call.properties.takes_count for call, _ in placed):
            self._each_code = _counting(placed, self._count, grouped)

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        sizes = code_sizes([batch.columns[column] for column in self._read])
        if sizes and self._grouped:
            sizes[groups] = table.count
        if not sizes or not (repeats := frequent_repeats(sizes, batch.rows)):
            return self._each_row.update(batch, table, groups)
        firsts = batch.take(repeats.firsts, self._read)
        if self._each_code is not self._each_row:
            firsts.columns[self._count.id] = Vector(BIGINT, firsts.rows, repeats.counts())
        return self._each_code.update(firsts, table, repeats.firsts.of(groups) if self._grouped else groups)


class _ByRange:
    """Updates a state once for each group and value of `source`, if a batch's values have a narrow range.

    The state's argument is made from that alone, as a histogram's item is from the number of its bin.
    """

    def __init__(self, call: AggregateCall, offset: int, source: Expr, grouped: bool) -> None:
        columns = {each: Column.new("", each.type) for each in (source, call.filter) if each}

        def standing(part: Expr) -> Expr:
            return columns.get(part) or part.map_operands(standing)

        placed, self._count = [(map_children(call, Expr, standing), offset)], Column.new("", BIGINT)
        self._each_row, self._each_value = (
            _UpdateGroup(placed, grouped),
            _counting(placed, self._count, grouped),
        )
        self._keys, self._ids = Projection(list(columns)), [column.id for column in columns.values()]
        self._repeats, self._grouped = FrequentRepeats(), grouped

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        keys = self._keys(batch)
        batch = Batch(batch.rows, dict(zip(self._ids, keys, strict=True)))
        numbers = [Vector(UINTEGER, batch.rows, groups.data)] if self._grouped else []
        if not (repeats := self._repeats([*keys, *numbers], batch.rows)):
            return self._each_row.update(batch, table, groups)
        firsts = batch.take(repeats.firsts)
        firsts.columns[self._count.id] = Vector(BIGINT, firsts.rows, repeats.counts())
        return self._each_value.update(firsts, table, repeats.firsts.of(groups) if self._grouped else groups)


class _Restorer:
    """Copies stored states into the rows that were just appended for them. A NULL field is zero."""

    def __init__(self, call: AggregateCall, offset: int) -> None:
        self._fields = Projection(call.stored)
        self._offsets = [offset + field.offset for field in stored_fields(call)]

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        stride, fields = table.layout.stride, [field.flat() for field in self._fields(batch)]
        first = table.rows + (table.count - batch.rows) * stride
        for field, offset in zip(fields, self._offsets, strict=True):
            width = field.type.width
            copy_strided(width, field.data, width, first + offset, stride, field.validity(), batch.rows)
        return fields


class _Logger:
    """Adds rows or stored states to the logs of a user's aggregate."""

    def __init__(self, call: AggregateCall, logs: "Logs", grouped: bool) -> None:
        self._call, self._logs, self._grouped, own = call, logs, grouped, logs.aggregate
        columns = [Column.new("", slot.type) for slot in own.arguments]
        keep = Column.new("", BOOLEAN)
        self._ids = [column.id for column in (keep, *columns)]
        self._operands = Projection(call.stored or [call.filter or TRUE, *call.arguments])
        required = [
            column for column, slot in zip(columns, own.arguments, strict=True) if not slot.is_optional
        ]
        self._is_wanted = Projection([conjunction([keep, *(Not(IsNull(each)) for each in required)])])
        self._row = Column.new("", own.row_type)
        appending = replace(call, arguments=(encoded(self._row),), filter=None, stored=(), definition=None)
        self._appender = _UpdateGroup([(map_children(appending, Expr, lower), logs.offset)], grouped=True)

    def update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        operands, logs = self._operands(batch), self._logs
        if self._call.stored:
            logs.restore(table, groups, operands)
            return None
        batch = Batch(batch.rows, dict(zip(self._ids, operands, strict=True)))
        groups = groups if self._grouped else Selection(zeros(4 * batch.rows), batch.rows)
        if (wanted := Selection.where_true(self._is_wanted(batch)[0])).rows < batch.rows:
            batch, groups = batch.take(wanted), wanted.of(groups)
        if not batch.rows:
            return None
        rows = StructVector(self._row.type, batch.rows, [batch.columns[id] for id in self._ids[1:]])
        if logs.aggregate.is_serial:
            logs.update_live(table, groups, rows)
        else:
            self._appender.update(Batch(batch.rows, {self._row.id: rows}), table, groups)
            logs.shorten(table, groups)
        return None


class _UpdateGroup:
    def __init__(self, placed: Sequence[tuple[AggregateCall, int]], grouped: bool) -> None:
        self._calls = calls = [call for call, _ in placed]
        self._offsets, self._grouped = [offset for _, offset in placed], grouped
        self._unfused: tuple[Projection, list[tuple[Step, list[int]]]] | None = None
        self._fused = None
        operands = [operand for call in calls for operand in call.operands]
        size = len(calls) + sum(map(fusion.operations, operands))
        # A kernel that runs out of heap starts again, which would count its first rows twice.
        if size > 1 and not is_growing(calls[0]) and fusion.can_fuse(operands, building_text=False):
            inputs = fusion.FusedInputs(NodeBuilder(Projection))
            cut = [map_children(call, Expr, inputs.cut) for call in calls]
            self._fused = Step(inputs.columns, write_update, cut, grouped), inputs.nodes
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
        for call, (step, positions), offset in zip(self._calls, steps, self._offsets, strict=True):
            vectors = [arguments[position] for position in positions]
            if is_growing(call) and not is_appending(call) and (visits := by_group(table, groups)):
                vectors, groups = [vector.gather(visits[0]) for vector in vectors], visits[1]
            own = table.rows + offset, stride, groups.data
            texts.append(change_states(call, step, table, batch.rows, vectors, own))
        return arguments, texts

    def _separate_steps(self) -> tuple[Projection, list[tuple[Step, list[int]]]]:
        arguments: dict[Expr, int] = {}
        steps = []
        for call in self._calls:
            varying, columns, standing = standing_in(call)
            positions = [arguments.setdefault(operand, len(arguments)) for operand in varying]
            steps.append((Step(columns, write_update, [standing], self._grouped), positions))
        return Projection(list(arguments)), steps


def standing_in(call: AggregateCall) -> tuple[list[Expr], list[Column], Expr]:
    """A call's operands that aren't literals, a column for each, and the call of those columns."""
    varying = _varying(call.operands)
    columns: dict[Expr, Column] = {each: Column(at, each.type, "") for at, each in enumerate(varying)}
    return varying, list(columns.values()), call.map_operands(lambda operand: columns.get(operand, operand))
