"""Files that are encoded a chunk at a time, by any thread, and grow in the order of their chunks."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, BinaryIO, Self

import pyarrow as pa

_MOST_PENDING = 256


class Assembly:
    """Makes one file of its chunks. This one lets them follow each other as they are."""

    def added(self, chunk: Sequence[Any]) -> Sequence[Any]:
        return chunk

    def ending(self) -> Iterable[Any]:
        return ()


class Encoding:
    """How a format turns rows into bytes. `chunk_rows` is the size that chunks should have."""

    extension = ""
    chunk_rows = 1 << 17

    def encode(self, table: pa.Table, *, is_first: bool) -> Sequence[Any]:
        """Encode one chunk of rows as buffers of bytes."""
        raise NotImplementedError

    def opening(self) -> Sequence[Any] | None:
        """A chunk of no rows that starts a file, if the first chunk differs from the others."""
        return None

    def for_files_of(self, size: int) -> "Encoding":
        """The encoding for files that end at the first chunk to reach `size` bytes."""
        return self

    def assembly(self) -> Assembly:
        return Assembly()


class OutputFile:
    """A file that is open only while a chunk is added, so there can be any number. A `stream` replaces it."""

    def __init__(self, path: str, encoding: Encoding, stream: BinaryIO | None = None) -> None:
        self.path, self.encoding, self._stream = path, encoding, stream
        self._assembly = encoding.assembly()
        self.latest: Future[None] | None = None

    def add(self, rows: Callable[[], pa.Table] | None, earlier: Future[None] | None, is_last: bool) -> None:
        chunk = self.encoding.encode(rows(), is_first=earlier is None) if rows else None
        if earlier:
            earlier.result()
        elif not self._stream:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with nullcontext(self._stream) if self._stream else open(self.path, "ab") as file:
            file.writelines(self._assembly.added(chunk) if chunk is not None else ())
            file.writelines(self._assembly.ending() if is_last else ())


class FileSeries(OutputFile):
    """Files that take chunks in turn. Each ends once it has `most_bytes`, and `new_path` names the next."""

    def __init__(self, new_path: Callable[[], str], encoding: Encoding, most_bytes: int) -> None:
        super().__init__("", encoding)
        self._new_path, self._most_bytes = new_path, most_bytes

    def add(self, rows: Callable[[], pa.Table] | None, earlier: Future[None] | None, is_last: bool) -> None:
        table = rows() if rows else None
        chunks = [] if table is None else [self.encoding.encode(table, is_first=False)]
        if earlier:
            earlier.result()
        if not self.path:
            if table is None:
                return
            self.path, self._assembly = self._new_path(), self.encoding.assembly()
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            chunks[:0] = filter(None, [self.encoding.opening()])
        with open(self.path, "ab") as file:
            for chunk in chunks:
                file.writelines(self._assembly.added(chunk))
            if is_last or file.tell() >= self._most_bytes:
                file.writelines(self._assembly.ending())
                self.path = ""


class Encoders:
    """Threads that add chunks to files, with about `most_bytes` of rows waiting for them."""

    def __init__(
        self,
        threads: int,
        most_bytes: int,
        prepare_thread: Callable[[], None],
        check_interrupt: Callable[[], None],
    ) -> None:
        self._check_interrupt = check_interrupt
        self._pool = ThreadPoolExecutor(threads, "pelton-writing", prepare_thread)
        self.most_bytes, self.prepare_thread = most_bytes, prepare_thread
        self._pending: deque[tuple[Future[None], float]] = deque()
        self._bytes = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def add(
        self, file: OutputFile, rows: Callable[[], pa.Table] | None, size: float, *, is_last: bool
    ) -> None:
        """Queue a chunk. It may wait for the one before, which has started, since the pool goes in order."""
        pending = self._pending
        while pending and (
            pending[0][0].done() or self._bytes > self.most_bytes or len(pending) > _MOST_PENDING
        ):
            self._finish_one()
        file.latest = self._pool.submit(file.add, rows, file.latest, is_last)
        pending.append((file.latest, size))
        self._bytes += size

    def wait(self) -> None:
        while self._pending:
            self._finish_one()

    def _finish_one(self) -> None:
        self._check_interrupt()
        future, size = self._pending.popleft()
        self._bytes -= size
        future.result()
