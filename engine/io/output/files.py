"""Files that grow in the order of their chunks, although tasks encode and write those in any order.

Once a chunk and those before it are encoded, their sizes say where it belongs, and a task writes it there.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

from pelton.io.output.encoders import Encoders
from pelton.io.output.encoding import Assembly
from pelton.io.output.pieces import Piece
from pelton.io.output.steps import Encode, Place, Step, WriteWhole, write_into
from pelton.kernels.compiler.memory import window
from pelton.platform import paths
from pelton.scheduler.reorder import Output


class Target:
    """Takes the chunks of one file, or of a series of them."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders, self._encoding = encoders, encoders.format.encoding
        self.chunk_rows, self._is_new = self._encoding.chunk_rows, True
        self._pending, self._has_all = 0, False

    def add(self, pieces: Sequence[Piece], *, is_last: bool) -> None:
        """Add the rows of one chunk. There may be none, if it is the last."""
        if pieces or self._is_new:
            self._encoders.add(self._step(pieces), pieces, self._encoded)
            self._pending += 1
        self._is_new, self._has_all = False, is_last
        if is_last and not self._pending:
            self._end()

    def _step(self, pieces: Sequence[Piece]) -> Step:
        return Encode(pieces, self._is_new)

    def _encoded(self, chunk: Output) -> None:
        self._append(chunk)
        self._pending -= 1
        if self._has_all and not self._pending:
            self._end()

    def _append(self, chunk: Output) -> None:
        raise NotImplementedError

    def _end(self) -> None:
        raise NotImplementedError


class GrowingFile:
    """A file that is open only while a chunk is written, so there can be any number."""

    def __init__(self, path: str, assembly: Assembly, encoders: Encoders, opening: bytes = b"") -> None:
        self.path, self.size = create(path, opening), len(opening)
        self._assembly, self._encoders = assembly, encoders
        self._notes: list[Any] = []
        self._chunks, self._has_ended = 0, False

    def append(self, chunk: Output) -> None:
        result = chunk.value
        front = self._assembly.added(result.size, result.note)
        self._encoders.add_to_next_job(Place(self.path, self.size, front, result), chunk, self._placed)
        self.size, self._chunks = self.size + len(front) + result.size, self._chunks + 1

    def end(self) -> None:
        """Write the ending, as soon as every chunk is in its place."""
        self._has_ended = True
        if len(self._notes) == self._chunks:
            write_into(self.path, self.size, self._assembly.ending(self._notes))
            self._notes, self._assembly = [], Assembly()

    def _placed(self, output: Output) -> None:
        self._notes.append(output.value.note)
        if self._has_ended:
            self.end()


class OneFile(Target):
    def __init__(self, path: str, encoders: Encoders) -> None:
        super().__init__(encoders)
        self._path = path
        self._file: GrowingFile | None = None

    def add(self, pieces: Sequence[Piece], *, is_last: bool) -> None:
        if self._is_new and is_last and not self._encoding.is_serial:
            self._encoders.add(WriteWhole(create(self._path), pieces), pieces)
        else:
            super().add(pieces, is_last=is_last)

    def _append(self, chunk: Output) -> None:
        self._file = self._file or GrowingFile(self._path, self._encoding.assembly(), self._encoders)
        self._file.append(chunk)

    def _end(self) -> None:
        assert self._file
        self._file.end()


class FileSeries(Target):
    """Files that take chunks in turn. Each ends once it has `most_bytes`, and `new_path` names the next."""

    def __init__(self, new_path: Callable[[], str], encoders: Encoders, most_bytes: int) -> None:
        super().__init__(encoders)
        self._new_path, self._most_bytes, self._opening = new_path, most_bytes, self._encoding.opening()
        self._file: GrowingFile | None = None

    def _step(self, pieces: Sequence[Piece]) -> Step:
        return Encode(pieces, is_first=False)

    def _append(self, chunk: Output) -> None:
        if self._file is None:
            self._file = GrowingFile(
                self._new_path(), self._encoding.assembly(), self._encoders, self._opening
            )
        self._file.append(chunk)
        if self._file.size >= self._most_bytes:
            self._end()

    def _end(self) -> None:
        if self._file:
            self._file.end()
        self._file = None


class Stream(Target):
    """A stream of the caller's, which only this process can write to."""

    def __init__(self, stream: BinaryIO, encoders: Encoders) -> None:
        super().__init__(encoders)
        self._stream, self._assembly, self._size = stream, self._encoding.assembly(), 0
        self._notes: list[Any] = []

    def _append(self, chunk: Output) -> None:
        _, size, note = chunk.value
        front = self._assembly.added(size, note)
        self._stream.writelines([front, bytes(window(chunk.address, size))])
        self._notes.append(self._encoding.placed(note, self._size + len(front)))
        self._size += len(front) + size

    def _end(self) -> None:
        self._stream.writelines(self._assembly.ending(self._notes))


def create(path: str, content: bytes = b"") -> str:
    """Make a file, and return a path by which a worker in another folder finds it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    return paths.absolute(path)
