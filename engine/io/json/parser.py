"""Turns chunks of a JSON file into columns."""

import struct
from array import array
from bisect import bisect, bisect_left
from collections.abc import Callable, Iterator, Sequence

from pelton.io.text.chunks import Chunk, Framing
from pelton.io.text.conversion import SAMPLE_MORE, failures, misfit
from pelton.io.text.decoding import bad_bytes, decoded
from pelton.io.text.faults import Flaw, shown, undecodable
from pelton.io.text.reader import Parser, Rows
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text import records
from pelton.kernels.formats.text.json_values import read_json
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch, Vector
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Column
from pelton.planner.types import JSON, VARCHAR
from pelton.scheduler.task import Task

LINES, ARRAY, VALUES = "newline_delimited", "array", "unstructured"

VALUE = Column(0, JSON, "")
_SPAN_BYTES = 8
_MOST_TABLE_BYTES = 4 << 20


@frozen
class JsonFraming(Framing):
    """Finds where JSON values end. The body of an array starts after its `[`."""

    size_option = "maximum_object_size"

    format: str

    @property
    def is_splittable(self) -> bool:  # type: ignore[override]
        return self.format == LINES

    def last_end(self, data: int, size: int) -> int:
        if self.format != LINES:
            return records.last_value_end(data, size)
        for start in (max(size - 4096, 0), 0):
            text = bytes(window(data + start, size - start))
            if (found := max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1))) >= 0:
                return start + found + 1
        return 0

    def spans(self, chunk: Chunk) -> memoryview:
        """The start and the end of each value, one after the other."""
        spans = allocate(_SPAN_BYTES * (chunk.size + 1 if self.format != LINES else chunk.size // 2 + 2))
        find = records.find_lines if self.format == LINES else records.find_values
        count = find(chunk.data, chunk.size, spans)
        return memoryview(bytes(window(spans, _SPAN_BYTES * count))).cast("i")


@frozen
class JsonParser(Parser):
    """Parses JSON values into the columns of their `keys`, or without those into rows of one column."""

    framing: JsonFraming
    ignores_errors: bool = False
    keys: tuple[str, ...] | None = None
    names: tuple[str, ...] = ("json",)
    spellings: tuple[Spelling, ...] = (Spelling(JSON),)
    refuses_other_keys: bool = False

    def rows_of(self, chunk: Chunk, positions: Sequence[int]) -> Iterator["JsonRows"]:
        spans, flaws = self.framing.spans(chunk), list[Flaw]()
        if self.framing.format == ARRAY and chunk.is_last:
            if spans and chunk.text(spans[-2], spans[-1]) == b"]":
                spans = spans[:-2]
            else:
                flaws.append(Flaw(chunk.size, chunk.size, "INVALID STATE", "the array is cut short"))
        if places := bad_bytes(chunk.data, chunk.size):
            bad = {bisect(spans[::2], place) - 1 for place in places}
            flaws += [undecodable(chunk, spans[2 * at], spans[2 * at + 1]) for at in bad]
            spans = memoryview(array("i", (end for at, end in enumerate(spans) if at // 2 not in bad)))
        step = 2 * min(max(_MOST_TABLE_BYTES // (_SPAN_BYTES * max(len(positions), 1)), 1), BATCH_ROWS)
        for start in range(0, max(len(spans), 1), step):
            rows = JsonRows(self, chunk, spans[start : start + step], positions)
            limit = spans[start + step] if start + step < len(spans) else chunk.size + 1
            rows.flaws += [flaw for flaw in flaws if flaw.start < limit]
            flaws = [flaw for flaw in flaws if flaw.start >= limit]
            yield rows


class JsonRows(Rows):
    def __init__(self, parser: JsonParser, chunk: Chunk, spans: memoryview, positions: Sequence[int]) -> None:
        self.chunk, self._parser, values = chunk, parser, len(spans) // 2
        self._slots = {position: slot for slot, position in enumerate(positions)}
        self._stride = 2 * max(len(positions), 1)
        keys, space = vector_of(parser.keys or (), VARCHAR), allocate(chunk.size)
        slots = _buffer(array("i", (self._slots.get(at, -1) for at in range(keys.rows))).tobytes())
        switches = parser.keys is not None, parser.refuses_other_keys
        members = HeapBuffer.of_words([keys.data, keys.rows, slots, len(positions), *switches, space])
        self._table, self._kept = allocate(4 * self._stride * values), allocate(_SPAN_BYTES * values)
        faults, given = allocate(2 * _SPAN_BYTES * values), _buffer(spans.tobytes())
        self.count = records.find_members(chunk.data, given, values, members, self._table, self._kept, faults)
        failed = struct.iter_unpack("4i", window(faults, 2 * _SPAN_BYTES * (values - self.count)))
        self.flaws = [self._flaw(*fault) for fault in failed]

    def rows_before(self, position: int) -> int:
        return bisect_left(self._spans()[::2], position)

    def texts(self, position: int, start: int, rows: int) -> Vector:
        data, valid = allocate(JSON.width * rows), allocate(rows)
        first = self._table + 4 * (self._stride * start + 2 * self._slots[position])
        nulls = records.member_texts(self.chunk.data, first, self._stride, rows, data, valid)
        return Vector(JSON, rows, data, valid if nulls else 0, self.chunk.data)

    def column(
        self, position: int, start: int, rows: int, task: Task
    ) -> tuple[Vector, Iterator[tuple[int, Flaw]]]:
        spelling, texts = self._parser.spellings[position], self.texts(position, start, rows)
        projection = task.remembered(spelling, lambda: Projection([read_json(VALUE, spelling)]))

        def read(part: Vector) -> Vector:
            return projection(Batch(part.rows, {VALUE.id: part}))[0].flat()

        try:
            values = read(texts)
        except DataError:
            valid = _buffer(bytes(window(texts.validity(), rows)))
            for row in _raising(read, texts, 0):
                end = row + 1 if self._parser.ignores_errors else rows
                window(valid, rows)[row:end] = bytes(end - row)
                if end == rows:
                    break
            values = read(Vector(JSON, rows, texts.data, valid, texts))
        column, spans = (position + 1, self._parser.names[position]), self._spans()[2 * start :]

        def flaw(row: int) -> Flaw:
            text = str(value_at(texts, row))
            return misfit(spans[2 * row], spans[2 * row + 1], column, text, spelling, "columns")

        return values, ((row, flaw(row)) for row in failures(texts, values))

    def _spans(self) -> memoryview:
        return window(self._kept, _SPAN_BYTES * self.count).cast("i")

    def _flaw(self, start: int, end: int, state: int, key_start: int) -> Flaw:
        text = shown(decoded(self.chunk.text(start, end)))
        key = shown(decoded(self.chunk.text(key_start + 1, end).partition(b'"')[0]))
        if state == records.UNKNOWN_KEY:
            problem = f"the key {key} is in no row that the columns were guessed from"
            return Flaw(
                start, end, "TOO MANY COLUMNS", problem, remedy=f"Give the option columns, {SAMPLE_MORE}"
            )
        problems = {
            records.BROKEN: f"{text} is malformed JSON",
            records.NO_OBJECT: f"{text} is no object, as the other rows are",
            records.REPEATED_KEY: f"the key {key} is there twice",
        }
        return Flaw(start, end, "INVALID STATE", problems[state])


def _buffer(content: bytes) -> int:
    return HeapBuffer.of(len(content), content)


def _raising(read: Callable[[Vector], Vector], texts: Vector, first: int) -> Iterator[int]:
    """The rows on which `read` raises, found by halves."""
    try:
        read(texts)
    except DataError:
        half = texts.rows // 2
        if not half:
            yield first
            return
        yield from _raising(read, texts.slice(0, half), first)
        yield from _raising(read, texts.slice(half, texts.rows - half), first + half)
