"""Turns chunks of a JSON file into columns."""

from array import array
from bisect import bisect, bisect_left
from collections.abc import Callable, Iterator, Sequence

from pelton.io.json.lazy_parts import VALUE, LazyParts
from pelton.io.text.chunks import Chunk, Framing
from pelton.io.text.conversion import SAMPLE_MORE, failures, misfit
from pelton.io.text.decoding import bad_bytes, decoded
from pelton.io.text.faults import Flaw, shown, undecodable
from pelton.io.text.reader import Parser, Rows
from pelton.kernels.compiler.memory import I64, U32, window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text import records
from pelton.kernels.formats.text.json_values import nested_reading, read_json
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.json.members import (
    ABSENT,
    NO_OBJECT,
    REPEATED_KEY,
    UNKNOWN_KEY,
    flag_without,
    members_of,
)
from pelton.kernels.functions.scalar.json.tape import parsed
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Batch, Selection, Vector
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError
from pelton.planner.types import JSON
from pelton.scheduler.task import Task

LINES, ARRAY, VALUES = "newline_delimited", "array", "unstructured"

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
        step = 2 * min(max(_MOST_TABLE_BYTES // (U32.width * max(len(positions), 1)), 1), BATCH_ROWS)
        for start in range(0, max(len(spans), 1), step):
            rows = JsonRows(self, chunk, spans[start : start + step], positions)
            limit = spans[start + step] if start + step < len(spans) else chunk.size + 1
            rows.flaws += [flaw for flaw in flaws if flaw.start < limit]
            flaws = [flaw for flaw in flaws if flaw.start >= limit]
            yield rows


class JsonRows(Rows):
    def __init__(self, parser: JsonParser, chunk: Chunk, spans: memoryview, positions: Sequence[int]) -> None:
        self.chunk, self._parser, rows = chunk, parser, len(spans) // 2
        given, texts = (
            _buffer(spans.tobytes()),
            Vector(JSON, rows, allocate(JSON.width * rows), 0, chunk.data),
        )
        records.view_spans(chunk.data, given, rows, texts.data)
        whole, are_records = parsed(texts), parser.keys is not None
        found = members_of(whole, parser.keys or (), positions if are_records else ())
        refused = ABSENT | (NO_OBJECT | REPEATED_KEY | UNKNOWN_KEY * parser.refuses_other_keys) * are_records
        is_sound = allocate(rows)
        self.count = flag_without(found.states, rows, refused, is_sound)
        self._values = dict(zip(positions, found.values if are_records else [whole], strict=False))
        self._kept, self.flaws = given, []
        if self.count < rows:
            kept, failed = (Selection.where(is_sound, 0, rows, wanted=wanted) for wanted in (True, False))
            self._kept = kept.gather(_SPAN_BYTES, given)
            for position, values in self._values.items():
                self._values[position] = values.at(kept.gather(U32.width, values.nodes), kept.rows)
            states, culprits = window(found.states, rows), window(found.culprits, I64.width * rows).cast("q")
            for row in window(failed.data, U32.width * failed.rows).cast("I"):
                self.flaws.append(
                    self._flaw(spans[2 * row], spans[2 * row + 1], states[row] & refused, culprits[row])
                )

    def rows_before(self, position: int) -> int:
        return bisect_left(self._spans()[::2], position)

    def texts(self, position: int, start: int, rows: int) -> Vector:
        values = self._values[position]
        return values.at(values.nodes + U32.width * start, rows).values(nulls_are_absent=True)

    def lazy_column(
        self, position: int, start: int, rows: int, task: Task, read: Callable[[], Vector]
    ) -> AnyVector:
        spelling = self._parser.spellings[position]
        if not spelling.type.is_nested:
            return read()
        return LazyParts(nested_reading(spelling), task, read).of(
            self.texts(position, start, rows), rows, spelling.type
        )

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
        """Describe a row by its refused state. If a key is at fault, it starts so far into the row."""
        text = shown(decoded(self.chunk.text(start, end)))
        has_key = state & (UNKNOWN_KEY | REPEATED_KEY)
        key = shown(decoded(self.chunk.text(start + key_start, end).partition(b'"')[0])) if has_key else ""
        if state == UNKNOWN_KEY:
            problem = f"the key {key} is in no row that the columns were guessed from"
            return Flaw(
                start, end, "TOO MANY COLUMNS", problem, remedy=f"Give the option columns, {SAMPLE_MORE}"
            )
        problems = {
            ABSENT: f"{text} is malformed JSON",
            NO_OBJECT: f"{text} is no object, as the other rows are",
            REPEATED_KEY: f"the key {key} is there twice",
        }
        return Flaw(start, end, "INVALID STATE", problems[state & ~UNKNOWN_KEY])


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
