"""A shortcut for a chunk that is wanted whole. `ChunkDecoder` reads or refuses whatever it declines.

`asv_benchmarks/parquet.py` measures its gain on TPC-H.
"""

import ctypes
from itertools import count, takewhile

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet import codecs
from pelton.io.parquet.conversions import converted, spread
from pelton.io.parquet.dictionaries import dictionary_of, with_null
from pelton.io.parquet.layout import Chunk, Leaf
from pelton.io.parquet.pages import HeldPage
from pelton.kernels.formats.parquet.pages import Page
from pelton.kernels.formats.parquet.values import SPREAD_GAP
from pelton.kernels.formats.parquet.whole import EXTRA_BYTES, read_whole
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import DictionaryVector, Selection, Vector
from pelton.planner.common import limits
from pelton.planner.types import NULL

# Writers give up on a dictionary at about a megabyte, so a larger chunk is unlikely to be all codes.
_MOST_BYTES = 4 << 20
NUMBERS = frozenset(("INT32", "INT64", "FLOAT", "DOUBLE"))


def may_be_whole(file: OpenFile, leaf: Leaf, chunk: Chunk) -> bool:
    """Whether the shortcut is worth trying for a leaf that lies in no list."""
    return (
        chunk.codec in codecs.ON_DEMAND
        and chunk.offset > 0
        and 0 < chunk.stored_size <= _MOST_BYTES
        and 0 < chunk.size <= min(_MOST_BYTES, limits.PAGE_BYTES.most)
        and file.descriptor is not None
        and leaf.type is not NULL
    )


def whole_chunk(
    file: OpenFile, leaf: Leaf, chunk: Chunk, rows: int, *, as_codes: bool
) -> Vector | DictionaryVector | None:
    """Read a chunk that `may_be_whole`: `as_codes` if all its pages are, or else as a vector of NUMBERS."""
    offset, stored_size, size, codec = chunk[:4]
    assert file.descriptor is not None
    is_snappy, defined, width = codec == codecs.SNAPPY, leaf.levels.defined, 0 if as_codes else leaf.width
    end = EXTRA_BYTES + stored_size + size * is_snappy
    memory, codes = allocate(end + rows * bool(defined)), allocate(4 * (rows + SPREAD_GAP))
    values = width and allocate(width * rows)
    present = read_whole(
        file.descriptor,
        offset,
        stored_size,
        size,
        is_snappy,
        defined,
        rows,
        memory,
        memory + end,
        width,
        codes,
        values,
    )
    if present < 0:
        return None
    file.check_unchanged()
    first = HeldPage(memory, memory)
    if first.view.checksum:
        records = (HeldPage(address, memory) for address in count(memory, Page.size))
        if not all(page.passes_checksum() for page in takewhile(lambda page: page.view.next_offset, records)):
            return None
    if width:
        dense = converted(leaf, values, present, None) if present else None
        if dense and present < rows:
            valid = allocate(rows)
            ctypes.memmove(valid, memory + end, rows)
            return spread(dense, valid, rows)
        return dense
    dictionary = dictionary_of(leaf, first)
    if dictionary is None:
        return None
    return DictionaryVector(with_null(dictionary) if present < rows else dictionary, Selection(codes, rows))
