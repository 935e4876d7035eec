"""Keeps rows for longer than a query: in memory up to a share of the limit, and then on disk."""

from __future__ import annotations

import ctypes
import mmap
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

from pelton.kernels.compiler.memory import window
from pelton.kernels.libraries import pa
from pelton.kernels.vectors.buffers import HeapBuffer, aligned
from pelton.memory.arena import Arena
from pelton.memory.disk import new_nameless_file, spilling_to, write_at
from pelton.memory.file_views import let_go, nameless, view_of, visiting, writable_view
from pelton.memory.mapping import Block
from pelton.memory.reservation import MemoryRefusedError, Reservation
from pelton.memory.stored import MOST_COPIED_BYTES, StoredMemory

# Each file takes one of the mappings of which a process has a fixed number.
_LEAST_FILE_BYTES = 256 << 10
_COPIED_BYTES, _MOST_FILE_BYTES = 4 << 20, 256 << 20


class StoredBatch(NamedTuple):
    """A kept batch. In memory, it counts against the limit for as long as its `charge` is held."""

    batch: pa.RecordBatch
    charge: object = None


class TableStore:
    def __init__(self, arena: Arena, limit: int, folder: str) -> None:
        self._arena, self._limit, self._folder = arena, limit, folder
        self.bytes_written, self._spare_bytes = 0, _LEAST_FILE_BYTES
        # The file that chunks are being written to, its view, and where its free part starts.
        self._file: tuple[BinaryIO, pa.Buffer, int] | None = None

    @property
    def limit(self) -> int:
        return self._limit

    def adopt(self, reservation: Reservation, block: Block) -> StoredMemory:
        """Keep what a task has written. It stays in place if it has its reservation to itself."""
        address = reservation.address_of(block)
        is_alone = block.size > max(reservation.block.size - mmap.PAGESIZE, MOST_COPIED_BYTES)
        if is_alone and (charge := self._arena.charge(block.size, self._limit)):
            reservation.give_away()
            return StoredMemory(address, block.size, (reservation, charge), block)
        return self.written(block.size, lambda target: ctypes.memmove(target, address, block.size))

    def written(self, size: int, write: Callable[[int], object]) -> StoredMemory:
        """Keep `size` bytes, which `write` puts at the address that it is given."""
        charge = self._arena.charge(size, self._limit)
        if charge and size > MOST_COPIED_BYTES and (reservation := self._shared(size)):
            write(reservation.address)
            return StoredMemory(reservation.address, size, (reservation, charge), reservation.block)
        buffer = HeapBuffer.of(size)
        write(buffer)
        self._spare_bytes -= 0 if charge else size
        if charge or self._spare_bytes >= 0:
            return StoredMemory(buffer, size, (buffer, charge))
        view = self._spilled(window(buffer, size))
        return StoredMemory(view.address, size, view, let_go=partial(let_go, view))

    def zeroed(self, size: int) -> StoredMemory:
        """Make memory that only this process reads and changes."""
        if (charge := self._arena.charge(size, self._limit)) or size < _LEAST_FILE_BYTES:
            buffer = HeapBuffer.of(size)
            return StoredMemory(buffer, size, (buffer, charge))
        with spilling_to(self._folder), nameless(self._folder) as file:
            view = writable_view(file, size)
        self.bytes_written += size
        return StoredMemory(view.address, size, view, let_go=partial(let_go, view))

    def keep(self, batches: Iterable[pa.RecordBatch]) -> list[StoredBatch]:
        kept, rest, spare = list[StoredBatch](), filter(len, batches), _LEAST_FILE_BYTES
        for batch in rest:
            size = batch.get_total_buffer_size()
            if (charge := self._arena.charge(size, self._limit)) is None:
                spare -= size
            if spare < 0:
                return kept + list(map(StoredBatch, self._on_disk(batch.schema, chain([batch], rest))))
            kept.append(StoredBatch(batch, charge))
        return kept

    def keep_bytes(self, size: int, read: Callable[[int], pa.Buffer]) -> pa.Buffer:
        """Keep about `size` bytes, which `read` gives some at a time. The buffer holds its own charge."""
        if (charge := self._arena.charge(size, self._limit)) or size < _LEAST_FILE_BYTES:
            content = read(size)
            return pa.foreign_buffer(content.address, content.size, (content, charge))
        with spilling_to(self._folder), nameless(self._folder) as file:
            while part := read(_COPIED_BYTES):
                file.write(part)
            self.bytes_written += size
            return view_of(file)

    def _shared(self, size: int) -> Reservation | None:
        try:
            reservation = self._arena.reserve(size, self._limit)
        except MemoryRefusedError:
            return None
        reservation.give_away()
        return reservation

    def _spilled(self, content: memoryview) -> pa.Buffer:
        """Write to a mapped file. Each is twice as long as the last, so that there are few of them."""
        with spilling_to(self._folder):
            if self._file is None or self._file[2] + len(content) > self._file[1].size:
                size = max(len(content), min(self.bytes_written, _MOST_FILE_BYTES))
                self._file = self._new_file(size)
            file, view, start = self._file
            write_at(file.fileno(), start, content)
        self._file = file, view, start + aligned(len(content))
        self.bytes_written += len(content)
        return view.slice(start, len(content))

    def _new_file(self, size: int) -> tuple[BinaryIO, pa.Buffer, int]:
        if self._file:
            self._file[0].close()
        file = open(new_nameless_file(self._folder), "w+b")  # noqa: SIM115
        weakref.finalize(self, file.close).atexit = False
        file.truncate(size)
        return file, view_of(file), 0

    def _on_disk(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch]:
        with spilling_to(self._folder), nameless(self._folder) as file:
            with pa.ipc.new_stream(file, schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
            view = view_of(file)
        self.bytes_written += view.size
        return list(visiting(pa.ipc.open_stream(view)))


def table_of(kept: Iterable[StoredBatch], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([each.batch for each in kept], schema)
