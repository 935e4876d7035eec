"""The steps of a write that tasks carry out. Each leaves its result in shared memory, or in a file."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from pelton.io.output.encoding import Chunk, Encoding
from pelton.io.output.pieces import Piece, PieceReader
from pelton.kernels.compiler.memory import window
from pelton.memory.mapping import Block
from pelton.planner.common.frozen import frozen
from pelton.planner.types import SqlType
from pelton.scheduler.task import Task


class Format:
    """What all the steps of a write share. The first `width` of the columns go in the files."""

    def __init__(self, encoding: Encoding, types: Sequence[SqlType], width: int) -> None:
        self.encoding, self.types, self.width = encoding, types, width
        self._pickled = b""

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle it once, however many jobs it goes with."""
        self._pickled = self._pickled or pickle.dumps((self.encoding, self.types, self.width))
        return _format, (self._pickled,)


def _format(pickled: bytes) -> Format:
    return Format(*pickle.loads(pickled))


class Result(NamedTuple):
    """What a step has made: `size` bytes in a block, and a note."""

    block: Block
    size: int = 0
    note: Any = None


class Workshop(NamedTuple):
    """What a task has for its steps."""

    format: Format
    reader: PieceReader
    task: Task

    def result(self, size: int = 0, note: Any = None) -> Result:
        return Result(self.task.output_block(max(size, 1)), size, note)

    def stored(self, chunk: Chunk) -> Result:
        result = self.result(sum(map(len, chunk.buffers)), chunk.note)
        address = self.task.address(result.block)
        for buffer in chunk.buffers:
            window(address, len(buffer))[:] = memoryview(buffer).cast("B")
            address += len(buffer)
        return result

    def streamed(self, table: pa.Table, note: Any = None) -> Result:
        """Store a table as an Arrow stream."""

        def write(sink: pa.NativeFile) -> None:
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)

        write(counter := pa.MockOutputStream())
        result = self.result(counter.size(), note)
        write(pa.FixedSizeBufferWriter(pa.py_buffer(window(self.task.address(result.block), result.size))))
        return result

    def encoded(self, pieces: Sequence[Piece], *, is_first: bool) -> Chunk:
        table = self.reader.table(pieces).select(range(self.format.width))
        return self.format.encoding.encode(table, is_first=is_first)


class Step(Protocol):
    def run(self, shop: Workshop) -> Result: ...


class Encode(NamedTuple):
    """Encodes a chunk of a file."""

    pieces: Sequence[Piece]
    is_first: bool

    def run(self, shop: Workshop) -> Result:
        return shop.stored(shop.encoded(self.pieces, is_first=self.is_first))


class Place(NamedTuple):
    """Writes an encoded chunk where it belongs in its file, with what goes in `front` of it."""

    path: str
    offset: int
    front: bytes
    chunk: Result

    def run(self, shop: Workshop) -> Result:
        block, size, note = self.chunk
        write_into(self.path, self.offset, [self.front, window(shop.task.address(block), size)])
        return shop.result(note=shop.format.encoding.placed(note, self.offset + len(self.front)))


class WriteWhole(NamedTuple):
    """Encodes and writes a file that has only one chunk."""

    path: str
    pieces: Sequence[Piece]

    def run(self, shop: Workshop) -> Result:
        (buffers, note), encoding = shop.encoded(self.pieces, is_first=True), shop.format.encoding
        assembly = encoding.assembly()
        front = assembly.added(sum(map(len, buffers)), note)
        write_into(self.path, 0, [front, *buffers, *assembly.ending([encoding.placed(note, len(front))])])
        return shop.result()


def write_into(path: str, offset: int, buffers: Any) -> None:
    """The parent has made the file, so it has the caller's permissions, and no late task can make another."""
    with open(path, "r+b") as file:
        file.seek(offset)
        file.writelines(buffers)


@frozen
class Steps:
    """A job of one task. It emits each step's result, whose note is the system's error if there was one."""

    format: Format
    steps: Sequence[Step]
    splits = 1

    def run(self, task: Task) -> Iterator[None]:
        shop = Workshop(self.format, PieceReader(self.format.types, task.address), task)
        for _ in task.splits():
            for step in self.steps:
                if task.control.stop:
                    return
                try:
                    result = step.run(shop)
                except OSError as error:
                    result = shop.result(note=error.with_traceback(None))
                task.emit(result, 0, result.block)
        yield from ()
