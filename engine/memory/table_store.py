"""Keeps Arrow batches for longer than a query: in memory up to a share of the limit, and then on disk."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from pelton.memory.arena import Arena
from pelton.memory.disk import spilling_to
from pelton.memory.file_views import nameless, view_of, visiting

# Each file takes one of the mappings of which a process has a fixed number.
_LEAST_FILE_BYTES = 256 << 10
_COPIED_BYTES = 4 << 20


class StoredBatch(NamedTuple):
    """A kept batch. In memory, it counts against the limit for as long as its `charge` is held."""

    batch: pa.RecordBatch
    charge: object = None


class TableStore:
    def __init__(self, arena: Arena, limit: int, folder: str) -> None:
        self._arena, self._limit, self._folder = arena, limit, folder
        self.bytes_written = 0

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
