"""Any aggregate over any frames, from its own `update`, `merge` and `finalize`.

    leaves     a state for each row
    levels     a state for each aligned run of 2, 4, 8... rows, as far as the frames need
    carried    the last result of the block before
    results    a state for each different frame of the current block of rows

A kernel lists which states make up each frame, in order, and the aggregate's kernel then merges them. A
frame that only extends the one before starts from its result, so a running total needs no levels.
"""

import ctypes
from itertools import accumulate
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Record
from pelton.kernels.compiler.primitives import leading_zeros, trailing_zeros
from pelton.kernels.expression.generator.states import write_merge
from pelton.kernels.expression.step import Step
from pelton.kernels.functions.aggregate.declare import is_growing
from pelton.kernels.functions.aggregate.growing import Chunks
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.states import States, Updater, change_states
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.operators.window.frames import Frames
from pelton.kernels.operators.window.sliding_distinct import merges, move_forward
from pelton.kernels.vectors.assembling import detached
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, zeroed, zeros
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Batch, DictionaryVector, Selection, Vector
from pelton.planner.errors import OperationalError
from pelton.planner.logical.expressions import AggregateCall

_RESULTS_PER_BLOCK = 4096
_MERGES_PER_BLOCK = 1 << 16
# A growing state is about as large as its frame, so a block ends after frames of this many rows in all.
_GROWING_ROWS_PER_BLOCK = 1 << 20
_LOGGED_BYTES_PER_BLOCK = 4 << 20
_MOST_STATES = (1 << 32) - 1


class Block(Record):
    """The progress of listing merges. `row` is the next to list. The other counts are of the last block."""

    row: int
    results: int
    merges: int
    carried: int
    most_merges: int
    most_rows: int


class _Numbered(GroupTable):
    """Empty states that are known by number, and have no keys."""

    def __init__(self, layout: RowLayout, count: int) -> None:
        if count > _MOST_STATES:
            raise OperationalError(f"A window can hold {_MOST_STATES:,} states, and this one needs {count:,}")
        super().__init__(layout, 1)
        self.rows, self._table.count = zeroed(layout.stride * count), count


class Summaries(NamedTuple):
    """The address and the number of some states that lie side by side."""

    rows: int
    total: int


class Merger:
    """One aggregate's kernels, for the batches of one task.

    The states `outside` a batch count as if they came with its first row and with its last.
    """

    def __init__(self, call: AggregateCall) -> None:
        self._call, self._states = call, States(GroupKeys([], []), [call])
        self._updater = Updater(self._states, grouped=True)
        self.layout, indexed = self._states.layout, True
        self._merging = Step((), write_merge, [call], indexed)
        self.outside: tuple[Summaries | None, Summaries | None] = None, None

    def summaries(self, count: int) -> GroupTable:
        return _Numbered(self._states.layout, count)

    def summarize(self, batch: Batch, table: GroupTable, groups: Selection) -> None:
        """Add a batch to the groups' states, so that the table needs nothing of the batch afterwards."""
        texts = self._update(batch, table, groups)
        table.adopt_texts(groups)
        del texts

    def start_from(self, table: GroupTable, earlier: Summaries) -> None:
        """Merge states into the table's only one, so that it needs nothing of theirs afterwards."""
        only = Selection(zeros(4), 1)
        texts = self._take_in(table, only, earlier)
        table.adopt_texts(only)
        del texts

    def by_group(self, batch: Batch, groups: Selection, count: int) -> AnyVector:
        """For each row, the aggregate of its whole group."""
        table = _Numbered(self._states.layout, count)
        texts = self._update(batch, table, groups)
        return DictionaryVector(self._states.finalize(0, table.rows, count, (table, texts)), groups)

    def over_distinct(self, batch: Batch, frames: Frames, codes: int) -> AnyVector:
        """The aggregate over each frame, in which only the first row with each code counts."""
        rows, layout = batch.rows, self._states.layout
        if is_growing(self._call) or self._call.is_order_dependent or not move_forward(frames, rows):
            return self.over(batch, frames, codes)
        table = _Numbered(layout, 3 * rows)
        held = [table, self._update(batch, table, Selection.span(0, rows))]
        held += [self._merge(table, *block) for block in merges(frames, codes, rows)]
        return self._states.finalize(0, table.rows + 2 * rows * layout.stride, rows, held)

    def over(self, batch: Batch, frames: Frames, codes: int = 0) -> AnyVector:
        """The aggregate over each frame. With `codes`, as for `over_distinct`, no levels can help."""
        rows, type, stride = batch.rows, self._call.type, self._states.layout.stride
        # A log that extended the frame before would have all its rows taken in again.
        from_nothing = bool(codes or self._states.logs)
        longest = _longest_addition(*frames, rows, from_nothing)
        levels = 1 if codes else max(longest.bit_length(), 1)
        *starts, carried = accumulate((rows >> level for level in range(levels)), initial=0)
        table = _Numbered(self._states.layout, carried + 1 + _RESULTS_PER_BLOCK)
        held = [table.chunks, self._update(batch, table, Selection.span(0, rows))]
        for level in range(1, levels):
            count = rows >> level << 1
            targets, sources = allocate(4 * count), Selection.span(starts[level - 1], count).data
            _list_parents(starts[level], count, targets)
            held.append(self._merge(table, targets, sources, count))

        memory, offsets = HeapBuffer.of(Block.size), HeapBuffer.of_words(starts)
        block = Block.view(memory)
        block.carried, block.most_merges = carried, _MERGES_PER_BLOCK
        # A result that is a text may lie in its state, which is then kept however short the block is.
        is_freed = is_growing(self._call) and (not type.is_text or bool(self._states.logs))
        block.most_rows = _GROWING_ROWS_PER_BLOCK if is_freed else rows * _RESULTS_PER_BLOCK
        capacity = _MERGES_PER_BLOCK + (longest if codes else 2 * frames.parts * levels) + 1
        targets, sources, slots = allocate(4 * capacity), allocate(4 * capacity), allocate(4 * rows)
        seen = zeroed(4 * rows) if codes else 0
        result = Vector(type, rows, allocate(type.width * rows), allocate(rows), held)
        first_result = table.rows + (carried + 1) * stride
        while (start := block.row) < rows:
            _list_merges(
                memory, *frames, rows, offsets, levels, from_nothing, codes, seen, targets, sources, slots
            )
            earlier, table.chunks = table.chunks, Chunks()
            held.append(self._merge(table, targets, sources, block.merges))
            del earlier
            values = self._states.finalize(0, first_result, block.results, table.chunks)
            if self._states.logs:  # Only a block tells how large a user's states are.
                values = detached(values)
                growth = min(_LOGGED_BYTES_PER_BLOCK / max(table.chunks.size, 1), 2)
                block.most_rows = min(int(block.most_rows * growth) + 1, rows * _RESULTS_PER_BLOCK)
            chosen = Selection(slots + 4 * start, block.row - start)
            values.gather(chosen).copy_to(result.data + type.width * start, result.valid + start)
            held += [values] * type.is_text
            ctypes.memmove(first_result - stride, first_result + (block.results - 1) * stride, stride)
            ctypes.memset(first_result, 0, block.results * stride)
        return result

    def _update(self, batch: Batch, table: GroupTable, groups: Selection) -> object:
        """Add a batch and the states outside it to the groups. Returns what holds the states' texts."""
        (head, tail), last = self.outside, batch.rows - 1
        spans = [(start, min(BATCH_ROWS, batch.rows - start)) for start in range(0, batch.rows, BATCH_ROWS)]
        return (
            batch,
            head and self._take_in(table, groups.slice(0, 1), head),
            [self._updater.update(batch.slice(*span), table, groups.slice(*span)) for span in spans],
            tail and self._take_in(table, groups.slice(last, 1), tail),
        )

    def _take_in(self, table: GroupTable, group: Selection, others: Summaries) -> object:
        return self._states.merge(
            table, Selection(zeros(4 * others.total), others.total).of(group), others.rows
        )

    def _merge(self, table: GroupTable, targets: int, sources: int, count: int) -> object:
        states = table.rows + self._states.offsets[0]
        own = states, table.layout.stride, targets, states, sources
        texts = change_states(self._call, self._merging, table, count, (), own) if count else None
        for logs in self._states.logs.values():
            logs.shorten(table, Selection(targets, count))
        return texts


@helper
def _shared_rows(bounds: U32, parts: int, row: int) -> int:
    """The size of the frame before, if this one starts with all of it. Otherwise 0."""
    own = bounds + 2 * row
    return own[-1] - own[0] if parts == 1 and row > 0 and own[0] == own[-2] and own[1] >= own[-1] else 0


@kernel
def _longest_addition(bounds: U32, parts: int, rows: int, from_nothing: int) -> int:
    longest = 0
    for row in range(rows):
        own = bounds + 2 * parts * row
        shared = 0 if from_nothing else _shared_rows(bounds, parts, row)
        longest = max(longest, own[2 * parts - 1] - own[0] - shared)
    return longest


@kernel
def _list_parents(first: int, count: int, targets: U32) -> None:
    for child in range(count):
        targets[child] = first + (child >> 1)


@kernel
def _list_merges(
    block: Block,
    bounds: U32,
    parts: int,
    rows: int,
    offsets: I64,
    levels: int,
    from_nothing: int,
    codes: int,
    seen: U32,
    targets: U32,
    sources: U32,
    slots: U32,
) -> None:
    """List the merges for a block of frames. A row's slot is its frame's place among the block's results."""
    row, results, merges, covered = block.row, 0, 0, 0
    while (
        row < rows
        and results < _RESULTS_PER_BLOCK
        and merges < block.most_merges
        and covered < block.most_rows
    ):
        own, shared = bounds + 2 * parts * row, _shared_rows(bounds, parts, row)
        if results == 0 or shared == 0 or own[1] - own[0] > shared:
            results += 1
            target = block.carried + results
            covered += own[2 * parts - 1] - own[0]
            if from_nothing:
                shared = 0
            if shared:
                targets[merges], sources[merges] = target, target - 1
                merges += 1
            for part in range(parts):
                start, end = own[2 * part] + shared, own[2 * part + 1]
                while start < end:
                    level = min(trailing_zeros(start), 63 - leading_zeros(end - start), levels - 1)
                    targets[merges], sources[merges] = target, offsets[level] + (start >> level)
                    if codes:
                        code = U32(codes)[start]
                        merges += int(seen[code] != row + 1)
                        seen[code] = row + 1
                    else:
                        merges += 1
                    start += 1 << level
        slots[row] = results - 1
        row += 1
    block.row, block.results, block.merges = row, results, merges
