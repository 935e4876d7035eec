"""The file that a query spills to. It has no name, so it can't outlive the processes that hold it."""

import os
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from pelton.kernels.compiler.memory import window
from pelton.kernels.operators.aggregate.sections import UNREADABLE
from pelton.memory.mapping import ON_DISK, Block
from pelton.memory.reservation import Reservation
from pelton.planner.errors import IOException
from pelton.planner.logical.values import printable
from pelton.platform import files


@contextmanager
def spilling_to(folder: str) -> Iterator[None]:
    """Turn a failure to spill into an error that names the folder. An empty one is the system's."""
    try:
        yield
    except OSError as error:
        place = f'"{printable(folder or tempfile.tempdir or "the temporary folder")}"'
        raise IOException(
            f"Could not spill to {place}: {error.strerror}. Set temp_directory to a folder with room, "
            "or raise memory_limit"
        ) from None


def new_nameless_file(folder: str) -> int:
    if folder:
        os.makedirs(folder, exist_ok=True)
    return files.new_nameless_file(folder or tempfile.gettempdir())


def write_at(descriptor: int, offset: int, content: memoryview) -> None:
    while content:
        written = files.write_at(descriptor, content, offset)
        offset, content = offset + written, content[written:]


def read_at(descriptor: int, offset: int, address: int, size: int) -> None:
    target = window(address, size)
    while target:
        if not (count := files.read_at(descriptor, [target], offset)):
            raise IOException(UNREADABLE)
        offset, target = offset + count, target[count:]


class _File:
    def __init__(self, folder: str) -> None:
        self.descriptor, self.end = new_nameless_file(folder), 0
        self.unused: deque[Block] = deque()
        weakref.finalize(self, os.close, self.descriptor).atexit = False


class _Extent(Reservation):
    def __init__(self, file: _File, size: int) -> None:
        super().__init__(Block(ON_DISK, 0, file.end, file.end, size))
        self._file = file
        file.end += size

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.unused.append(self.block)


class Disk:
    """A query's spill file, which is open for as long as anything in it is held."""

    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._file: weakref.ref[_File] | None = None
        self.bytes_written = 0

    @property
    def descriptor(self) -> int:
        """The file's descriptor, which is valid for whoever holds a reservation in it."""
        file = self._file and self._file()
        assert file
        return file.descriptor

    def write(self, reservation: Reservation) -> Reservation:
        size = reservation.block.size
        with spilling_to(self._folder):
            with self._lock:
                file = (self._file and self._file()) or _File(self._folder)
                self._file, extent = weakref.ref(file), _Extent(file, size)
                unused = [file.unused.pop() for _ in range(len(file.unused))]
                self.bytes_written += size
            for block in unused:
                files.punch_hole(file.descriptor, block.offset, block.size)
            write_at(file.descriptor, extent.block.offset, window(reservation.address, size))
        return extent
