"""An open file, checked to be the one that the query was planned with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from pelton.files.stores import Store, failing_as, failure
from pelton.kernels.native.memory import window
from pelton.kernels.vectors.buffers import allocate
from pelton.planner.errors import DataError, OperationalError


class FileIdentity(NamedTuple):
    """`changed_ns` tells apart files that a copy or an archive gave one size and modification time."""

    path: str
    size: int
    modified_ns: int
    changed_ns: int
    store: Store | None = None

    @property
    def is_sendable(self) -> bool:
        """Whether another process can read it."""
        return self.store is None or self.store.is_sendable


class OpenFile:
    """Closed when the last reader of it goes."""

    identity: FileIdentity
    descriptor: int | None = None  # A local file's.

    def check_unchanged(self) -> None:
        raise NotImplementedError

    def as_arrow(self) -> Any:
        raise NotImplementedError

    def _read_some(self, target: memoryview, offset: int) -> int:
        raise NotImplementedError

    def read_into(self, target: memoryview, offset: int) -> None:
        """Fill `target` with bytes that must lie within the file."""
        done = 0
        while done < len(target):
            try:
                count = self._read_some(target[done:], offset + done)
            except OSError as error:
                raise failure("read", self.identity.path, error) from None
            if not count:
                raise self._changed()
            done += count
        self.check_unchanged()  # It may have been written over in place.

    @contextmanager
    def staying_unchanged(self) -> Iterator[None]:
        """Around reads of `as_arrow`. A change is also the better account of any damage that they find."""
        try:
            yield
        except DataError:
            self.check_unchanged()
            raise
        self.check_unchanged()

    def read(self, offset: int, size: int) -> int:
        """A buffer with those bytes."""
        buffer = allocate(size)
        self.read_into(window(buffer, size), offset)
        return buffer

    def bytes_at(self, offset: int, size: int) -> bytes:
        content = bytearray(size)
        self.read_into(memoryview(content), offset)
        return bytes(content)

    def _changed(self) -> OperationalError:
        return OperationalError(f'"{self.identity.path}" changed while the query was reading it')


def open_file(identity: FileIdentity) -> OpenFile:
    return _StoredFile(identity, identity.store) if identity.store else _LocalFile(identity)


class _LocalFile(OpenFile):
    def __init__(self, identity: FileIdentity) -> None:
        self.identity = identity
        try:
            self.descriptor = self._descriptor = os.open(identity.path, os.O_RDONLY)
        except OSError as error:
            raise failure("open", identity.path, error) from None
        self.check_unchanged()

    def __del__(self) -> None:
        if hasattr(self, "_descriptor"):
            os.close(self._descriptor)

    def check_unchanged(self) -> None:
        status = os.fstat(self._descriptor)
        if (status.st_size, status.st_mtime_ns) != (self.identity.size, self.identity.modified_ns):
            raise self._changed()

    def as_arrow(self) -> Any:
        """Through the descriptor, which is known to be the file that was planned."""
        import pyarrow as pa

        return pa.OSFile(f"/dev/fd/{self._descriptor}")

    def _read_some(self, target: memoryview, offset: int) -> int:
        return os.preadv(self._descriptor, [target], offset)


class _StoredFile(OpenFile):
    def __init__(self, identity: FileIdentity, store: Store) -> None:
        self.identity, self._store = identity, store
        self._file = self.as_arrow()
        self.check_unchanged()

    def check_unchanged(self) -> None:
        if self._file.size() != self.identity.size:
            raise self._changed()

    def as_arrow(self) -> Any:
        with failing_as("open", self.identity.path):
            return self._store.filesystem.open_input_file(self._store.inner(self.identity.path))

    def _read_some(self, target: memoryview, offset: int) -> int:
        content = self._file.read_at(len(target), offset)
        target[: len(content)] = content
        return len(content)
