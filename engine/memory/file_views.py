"""Nameless files that are read in place. A page takes memory only from its use until it is let go."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, TypeAlias

from pelton.kernels.libraries import pa
from pelton.memory.disk import new_nameless_file
from pelton.memory.mapping import HUGE_PAGE_BYTES, as_out_of_memory
from pelton.platform import memory

Read: TypeAlias = "pa.Buffer | pa.Array | pa.RecordBatch"

# The end of each view, by its start. One leaves here before its addresses could be reused.
_views: dict[int, int] = {}


@contextmanager
def nameless(folder: str) -> Iterator[BinaryIO]:
    with open(new_nameless_file(folder), "w+b") as file:
        yield file


class _View:
    def __init__(self, descriptor: int, size: int, *, is_writable: bool = False) -> None:
        with as_out_of_memory(f"map {size} bytes of memory"):
            self.start = memory.map_file(descriptor, size, is_writable=is_writable)
        weakref.finalize(self, _unmap, self.start, size).atexit = False
        _views[self.start] = self.start + size


def _unmap(start: int, size: int) -> None:
    _views.pop(start, None)
    memory.unmap_file(start, size)


def view_of(file: BinaryIO) -> pa.Buffer:
    """Map all of a file that isn't empty. The file may then be closed."""
    file.flush()
    size = os.fstat(file.fileno()).st_size
    view = _View(file.fileno(), size)
    return pa.foreign_buffer(view.start, size, view)


def writable_view(file: BinaryIO, size: int) -> pa.Buffer:
    """Fill an empty file with zeros, and map it. A full disk shows now, and not as a signal later."""
    for start in range(0, size, HUGE_PAGE_BYTES):
        file.write(bytes(min(HUGE_PAGE_BYTES, size - start)))
    file.flush()
    view = _View(file.fileno(), size, is_writable=True)
    return pa.foreign_buffer(view.start, size, view)


def let_go(*read: Read) -> None:
    """Give back the pages of a view that these values lie in. They can still be read."""
    if not _views:
        return
    views = _views.copy().items()
    for buffer in (buffer for each in read for buffer in _buffers(each) if buffer):
        for start, end in views:
            if start <= buffer.address < end:
                # The system maps a page's neighbours along with it.
                first = max(buffer.address // HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, start)
                last = min(buffer.address + buffer.size + HUGE_PAGE_BYTES, end)
                memory.let_go(first, last - first)


def visiting(items: Iterable[Read]) -> Iterator[Read]:
    """Yield the items, and give back the pages of each when the next is asked for."""
    for item in items:
        yield item
        let_go(item)


def _buffers(read: Read) -> list[pa.Buffer]:
    if isinstance(read, pa.RecordBatch):
        return [buffer for column in read.columns for buffer in column.buffers()]
    return [read] if isinstance(read, pa.Buffer) else list(read.buffers())
