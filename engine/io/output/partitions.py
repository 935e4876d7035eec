"""Divides rows among the files of their partitions, in bounded memory however many there are.

Rows come in buffers. A partition with a good share of one has its rows encoded at once. The many small ones
would get tiny row groups, so they are spilled to a few buckets, each of which is divided in its turn. So
every partition ends as one file, with its rows in order.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.io.filesystem.cases import DistinctFolders
from pelton.io.filesystem.partitions import PartitionKey
from pelton.io.output.buffering import buffered_tables
from pelton.io.output.files import Encoders, Encoding, OutputFile
from pelton.kernels.vectors.bins import order_by_bin
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.values import printable

_BUCKETS = 64
_MOST_DIRECT = 128
_LONGEST_NAME_BYTES = 255

Key = tuple[str | None, ...]


class _Spilling(Encoding):
    """Encodes each chunk of a spill file as a whole Arrow stream."""

    def encode(self, table: pa.Table, *, is_first: bool) -> Sequence[Any]:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return [sink.getvalue()]


def _unspilled(path: str) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(path) as file:
        while file.tell() < file.size():
            yield from pa.ipc.open_stream(file)
    os.unlink(path)


class Partitioner:
    """Divides batches by their last columns, the `keys` as text. `new_file` takes a partition's folder."""

    def __init__(
        self,
        keys: Sequence[PartitionKey],
        new_file: Callable[[str], OutputFile],
        encoders: Encoders,
        spill_folder: str,
        buffer_bytes: int,
        check_interrupt: Callable[[], None],
    ) -> None:
        self._keys, self._new_file, self._encoders = keys, new_file, encoders
        self._spill_folder, self._buffer_bytes = spill_folder, buffer_bytes
        self._check_interrupt = check_interrupt
        self._numbers: dict[Key, int] = {}
        self._folders = DistinctFolders(spill_folder)
        self.spilled_bytes = 0

    def write(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema, level: int = 0) -> None:
        """Write all the batches. A thread divides each buffer while the next is gathered."""
        routes: dict[Key, OutputFile] = {}
        buckets: dict[int, OutputFile] = {}
        with ThreadPoolExecutor(1, "pelton-dividing", self._encoders.prepare_thread) as thread:
            latest: Future[None] | None = None
            for table, is_last in buffered_tables(batches, schema, sys.maxsize, self._buffer_bytes):
                self._check_interrupt()
                if latest:
                    latest.result()
                latest = thread.submit(self._divide, table, routes, buckets, level, is_last)
                del table
            assert latest
            latest.result()
        if buckets:
            self._encoders.wait()
        for bucket in buckets.values():
            self.spilled_bytes += os.path.getsize(bucket.path)
            self.write(_unspilled(bucket.path), schema, level + 1)

    def _divide(
        self,
        table: pa.Table,
        routes: dict[Key, OutputFile],
        buckets: dict[int, OutputFile],
        level: int,
        is_last: bool,
    ) -> None:
        table, width = table.combine_chunks(), table.num_columns - len(self._keys)
        codes, keys = _coded(table.columns[width:])
        shares = np.bincount(codes, minlength=len(keys)) / max(len(table), 1)
        spills = set(buckets.values())
        direct = len(set(routes.values()) - spills)
        for key, share in zip(keys, shares, strict=True):
            if key in routes:
                continue
            number = self._numbers.setdefault(key, len(self._numbers))
            if is_last or (share * _MOST_DIRECT >= 1 and direct < _MOST_DIRECT):
                routes[key], direct = self._new_file(self._folder(key)), direct + 1
                continue
            if (at := number // _BUCKETS**level % _BUCKETS) not in buckets:
                buckets[at] = OutputFile(os.path.join(self._spill_folder, f"spill-{level}-{at}"), _Spilling())
            routes[key] = buckets[at]
        spills, files = set(buckets.values()), list(dict.fromkeys(routes[key] for key in keys))
        places = {file: at for at, file in enumerate(files)}
        order, ends = _ordered(codes, [places[routes[key]] for key in keys], len(files))
        stored, row_bytes = table.select(range(width)), table.nbytes / max(len(table), 1)
        for file, (start, end) in zip(files, pairwise([0, *ends]), strict=True):
            for first in range(start, end, file.encoding.chunk_rows):
                self._check_interrupt()
                rows = order[first : min(first + file.encoding.chunk_rows, end)]
                take = partial(pc.take, table if file in spills else stored, rows, boundscheck=False)
                self._encoders.add(
                    file, take, len(rows) * row_bytes, is_last=is_last and first + len(rows) == end
                )
        for file in set(routes.values()) - spills - set(files) if is_last else ():
            self._encoders.add(file, None, 0, is_last=True)

    def _folder(self, key: Key) -> str:
        names = list(map(PartitionKey.folder, self._keys, key))
        for column, value, name in zip(self._keys, key, names, strict=True):
            if len(name.encode()) > _LONGEST_NAME_BYTES:
                shown = printable(str(value)[:40])
                raise InvalidDataError(
                    f"The value '{shown}…' of \"{column.name}\" is too long for the name of a folder"
                )
        return self._folders.folder("/".join(names))


def _coded(columns: Sequence[pa.ChunkedArray]) -> tuple[Any, list[Key]]:
    """Each row's number among the distinct keys, and those keys."""
    codes, keys = np.zeros(len(columns[0]), np.int32), list[Key]([()])
    for column in columns:
        own = column.dictionary_encode("encode").combine_chunks()
        values = own.dictionary.to_pylist()
        if len(keys) == 1:
            codes, keys = own.indices.to_numpy(), [(*keys[0], value) for value in values]
            continue
        pairs = pa.array(codes.astype(np.int64) * len(values) + own.indices.to_numpy()).dictionary_encode()
        found = (divmod(pair, len(values)) for pair in pairs.dictionary.to_pylist())
        codes, keys = pairs.indices.to_numpy(), [(*keys[first], values[second]) for first, second in found]
    return codes, keys


def _ordered(codes: Any, bins: Sequence[int], count: int) -> tuple[pa.Array, list[int]]:
    """The rows of each bin in turn, and where each bin's end."""
    bin_of_code = np.array(bins, np.int32)
    ends, order = np.zeros(count, np.int32), np.empty(len(codes), np.int32)
    order_by_bin(
        codes.ctypes.data, len(codes), bin_of_code.ctypes.data, ends.ctypes.data, count, order.ctypes.data
    )
    return pa.array(order), ends.tolist()
