"""The steps of a partitioned write: sorting a buffer of rows by partition, and setting rows aside."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.io.output.pieces import Piece
from pelton.io.output.steps import Result, Workshop, write_into
from pelton.kernels.compiler.memory import window
from pelton.kernels.vectors.bins import order_by_bin

Key = tuple[str | None, ...]


class Divide(NamedTuple):
    """Puts each partition's rows together, in their order. The note has each key and where its rows end."""

    pieces: Sequence[Piece]

    def run(self, shop: Workshop) -> Result:
        table = shop.reader.table(self.pieces).combine_chunks()
        codes, keys = _coded(table.columns[shop.format.width :])
        order, ends = _ordered(codes, len(keys))
        return shop.streamed(pc.take(table, order, boundscheck=False) if keys[1:] else table, (keys, ends))


class Join(NamedTuple):
    """Makes one Arrow stream of some pieces. The note counts its rows."""

    pieces: Sequence[Piece]

    def run(self, shop: Workshop) -> Result:
        table = shop.reader.table(self.pieces).combine_chunks()
        return shop.streamed(table, len(table))


class Spill(NamedTuple):
    """Writes a stream to its place in a file."""

    path: str
    offset: int
    stream: Result

    def run(self, shop: Workshop) -> Result:
        write_into(self.path, self.offset, [window(shop.task.address(self.stream.block), self.stream.size)])
        return shop.result()


def _coded(columns: Sequence[pa.ChunkedArray]) -> tuple[Any, list[Key]]:
    """Each row's number among the distinct keys, and those keys."""
    codes, keys = np.zeros(len(columns[0]), np.int32), list[Key]([()])
    for column in columns:
        own = column.dictionary_encode("encode").combine_chunks()
        values = own.dictionary.to_pylist()
        if len(keys) == 1:
            codes, keys = _indices(own), [(*keys[0], value) for value in values]
            continue
        pairs = _array(codes.astype(np.int64) * len(values) + _indices(own), pa.int64()).dictionary_encode()
        found = (divmod(pair, len(values)) for pair in pairs.dictionary.to_pylist())
        codes, keys = _indices(pairs), [(*keys[first], values[second]) for first, second in found]
    return codes, keys


def _ordered(codes: Any, count: int) -> tuple[pa.Array, list[int]]:
    """The rows of each code in turn, and where each code's end."""
    bins, ends, order = (
        np.arange(count, dtype=np.int32),
        np.zeros(count, np.int32),
        np.empty(len(codes), np.int32),
    )
    order_by_bin(codes.ctypes.data, len(codes), bins.ctypes.data, ends.ctypes.data, count, order.ctypes.data)
    return _array(order, pa.int32()), ends.tolist()


def _array(numbers: Any, type: pa.DataType) -> pa.Array:
    """`pa.array` would import pandas, in each worker, and so would `to_numpy`."""
    return pa.Array.from_buffers(type, len(numbers), [None, pa.py_buffer(numbers)])


def _indices(coded: pa.DictionaryArray) -> Any:
    return np.frombuffer(coded.indices.buffers()[1], np.int32, len(coded), 4 * coded.offset)
