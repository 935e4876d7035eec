"""An open file, checked to be the one that the query was planned with."""

import io
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pelton.io.filesystem.stores import Store, changed_file, failing_as, failure
from pelton.io.filesystem.web import WebStore
from pelton.kernels.compiler.memory import window
from pelton.kernels.vectors.buffers import allocate
from pelton.planner.errors import DataError, OperationalError
from pelton.platform import files

# A file can be rewritten within one tick of its file system's clock, and keep its times.
_CLOCK_TICK_NS = 20 * 10**6
_COARSE_TICK_NS = 2 * 10**9 + _CLOCK_TICK_NS  # FAT counts in twos of seconds.
_STORE_TICK_NS = 60 * 10**9  # A store counts in seconds, by a clock of its own.
_MOST_READ_AHEAD_BYTES = 8 << 20


@dataclass(unsafe_hash=True)
class Pin:
    """The version of a stored file that was opened first. That is in planning, so workers are sent it."""

    version: str | None = field(default=None, compare=False)


class FileIdentity(NamedTuple):
    """One version of a file. `changed_ns` tells apart copies that have one size and modification time.

    A file that wasn't settled has the moment of its listing in `unsettled_ns`. So it equals no later listing,
    and nothing that is kept under its identity is taken for the file as it is then. In a store it has a `pin`
    too, since its time wouldn't show that it was replaced.
    """

    path: str
    size: int
    modified_ns: int
    changed_ns: int
    store: Store | None = None
    unsettled_ns: int = 0
    pin: Pin | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the file's times were old enough, when it was listed, for any rewrite to show in them."""
        return not self.unsettled_ns

    @property
    def is_sendable(self) -> bool:
        """Whether a worker process would read it just as this one does."""
        return self.store is None or self.store.is_sendable

    @property
    def is_portable(self) -> bool:
        """Whether a cluster's nodes can read it."""
        return self.store is None or self.store.is_portable


def local_identity(path: str, status: os.stat_result) -> FileIdentity:
    now, modified, changed = time.time_ns(), status.st_mtime_ns, files.changed_ns(path, status)
    is_settled = _end_of_tick(modified, changed, now) < now
    return FileIdentity(path, status.st_size, modified, changed, None, 0 if is_settled else now)


def has_waited_for(listed: Iterable[FileIdentity]) -> bool:
    """Wait until a rewrite of any local file would show. Tell whether they must be listed again for that."""
    if young := [file for file in listed if not file.is_settled and not file.store]:
        time.sleep(max(map(seconds_to_settle, young)))
    return bool(young)


def seconds_to_settle(file: FileIdentity) -> float:
    """How long until a local file is settled, as far as waiting can help."""
    now = time.time_ns()
    return min(max(_end_of_tick(file.modified_ns, file.changed_ns, now) - now, 0), _COARSE_TICK_NS) / 1e9


def _end_of_tick(modified: int, changed: int, now: int) -> int:
    """Return when the tick of a file's last change ends. Whole seconds are a sign of a coarse clock."""
    # A modification time that was set to the future says nothing of when the file was written.
    times = (changed,) if modified > now + _COARSE_TICK_NS else (modified, changed)
    return max(each + (_CLOCK_TICK_NS if each % 10**9 else _COARSE_TICK_NS) for each in times)


def stored_identity(path: str, size: int, modified_ns: int | None, store: Store) -> FileIdentity:
    """Return the identity of a file in a store. One whose store tells no time is never settled."""
    now = time.time_ns()
    modified = modified_ns or now
    if now - modified > _STORE_TICK_NS:
        return FileIdentity(path, size, modified, modified, store)
    return FileIdentity(path, size, modified, modified, store, now, Pin())


def web_identity(path: str, store: WebStore) -> FileIdentity:
    """Return the identity of the version that `store` has found. No cache may hold on to a copy."""
    modified = store.modified_ns or store.found_ns
    if store.found_ns - modified > _STORE_TICK_NS and not store.copy:
        return FileIdentity(path, store.size, modified, modified, store)
    pin = Pin(store.version(path)[1] if store.found.is_exact else "")
    return FileIdentity(path, store.size, modified, modified, store, store.found_ns, pin)


class OpenFile:
    """A file that is open for reading, until the last reader of it goes."""

    identity: FileIdentity
    descriptor: int | None = None  # A local file's.

    def check_unchanged(self) -> None:
        raise NotImplementedError

    def as_arrow(self) -> Any:
        """Return the file as one of pyarrow's, with a position of its own."""
        import pyarrow as pa

        return pa.PythonFile(_Cursor(self), mode="r")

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
        """Raise if the file changes during the block's reads. That also explains any damage they find."""
        try:
            yield
        except DataError:
            self.check_unchanged()
            raise
        self.check_unchanged()

    def read(self, offset: int, size: int) -> int:
        """Return a new buffer that holds `size` bytes from `offset` on."""
        buffer = allocate(size)
        self.read_into(window(buffer, size), offset)
        return buffer

    def bytes_at(self, offset: int, size: int) -> bytes:
        content = bytearray(size)
        self.read_into(memoryview(content), offset)
        return bytes(content)

    def _changed(self) -> OperationalError:
        return changed_file(self.identity.path)


class _Cursor(io.RawIOBase):
    """A file object that fetches ever more ahead while reads follow each other, since requests are slow."""

    def __init__(self, file: OpenFile) -> None:
        self._file, self._position = file, 0
        self._held, self._held_from, self._streak_bytes = b"", 0, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.identity.size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, whole = self._position, self._file.identity.size
        end = whole if size is None or size < 0 else min(start + size, whole)
        if start >= end:
            return b""
        held_to = self._held_from + len(self._held)
        if start < self._held_from or end > held_to:
            follows = self._held_from <= start <= held_to
            kept, first = (self._held[start - self._held_from :], held_to) if follows else (b"", start)
            ahead = min(self._streak_bytes, _MOST_READ_AHEAD_BYTES) if follows else 0
            fetched = self._file.bytes_at(first, min(max(end, first + ahead), whole) - first)
            self._held, self._held_from, self._streak_bytes = kept + fetched, start, ahead + len(fetched)
        self._position = end
        return self._held[start - self._held_from : end - self._held_from]


def open_file(identity: FileIdentity) -> OpenFile:
    if isinstance(identity.store, WebStore):
        return _WebFile(identity, identity.store)
    return _StoredFile(identity, identity.store) if identity.store else _LocalFile(identity)


class _LocalFile(OpenFile):
    def __init__(self, identity: FileIdentity) -> None:
        self.identity = identity
        try:
            self.descriptor = self._descriptor = files.open_for_reading(identity.path)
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
        """Use pyarrow's own reads, which are quicker, while the path still leads to the open file."""
        import pyarrow as pa

        with suppress(OSError, AttributeError):  # In older pyarrows, `fileno` raises the latter.
            file = pa.OSFile(os.fsencode(self.identity.path))
            if os.path.sameopenfile(file.fileno(), self._descriptor):
                return file
        return super().as_arrow()

    def _read_some(self, target: memoryview, offset: int) -> int:
        return files.read_at(self._descriptor, [target], offset)


class _WebFile(OpenFile):
    def __init__(self, identity: FileIdentity, store: WebStore) -> None:
        self.identity, self._store = identity, store

    def check_unchanged(self) -> None:
        """Do nothing, since each answer is checked for its version, and a copy is private."""

    def _read_some(self, target: memoryview, offset: int) -> int:
        if self._store.copy:
            with open(self._store.copy, "rb", buffering=0) as file:
                return files.read_at(file.fileno(), [target], offset)
        content = self._store.read(range(offset, offset + len(target)))
        target[: len(content)] = content
        return len(content)


class _StoredFile(OpenFile):
    """A file in a store, which answers from the latest version. So that is checked after every read."""

    def __init__(self, identity: FileIdentity, store: Store) -> None:
        self.identity, self._store, self._is_checked = identity, store, False
        if identity.pin and identity.pin.version is None:
            self.check_unchanged()
        with failing_as("open", identity.path, Exception):
            self._file = store.filesystem.open_input_file(store.inner(identity.path))
            if self._file.size() != identity.size:
                raise self._changed()

    def check_unchanged(self) -> None:
        if not self._is_checked:
            with failing_as("read", self.identity.path, Exception):
                if not self._is_same():
                    raise self._changed()
            self._is_checked = True

    def _is_same(self) -> bool:
        identity = self.identity
        if pin := identity.pin:
            size, version = self._store.version(identity.path)
            pin.version = pin.version or version
            return (size, version) == (identity.size, pin.version)
        info = self._store.info(identity.path)
        # A listing and a single object's answer may round the time differently.
        is_as_old = abs((info.mtime_ns or identity.modified_ns) - identity.modified_ns) <= _COARSE_TICK_NS
        return info.size == identity.size and is_as_old

    def _read_some(self, target: memoryview, offset: int) -> int:
        try:
            with failing_as("read", self.identity.path, Exception):
                content = self._file.read_at(len(target), offset)
        except OperationalError:
            self._is_checked = False
            self.check_unchanged()
            raise
        target[: len(content)], self._is_checked = content, False
        return len(content)
