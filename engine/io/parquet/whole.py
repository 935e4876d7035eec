"""A shortcut for a chunk that is wanted whole. `ChunkDecoder` reads or refuses whatever it declines.

`asv_benchmarks/parquet.py` measures its gain on TPC-H.
"""

from itertools import count, takewhile

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet import codecs
from pelton.io.parquet.dictionaries import dictionary_of, with_null
from pelton.io.parquet.layout import Chunk, Leaf
from pelton.io.parquet.pages import HeldPage
from pelton.kernels.formats.parquet.pages import Page
from pelton.kernels.formats.parquet.values import SPREAD_GAP
from pelton.kernels.formats.parquet.whole import EXTRA_BYTES, read_whole
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import DictionaryVector, Selection
from pelton.planner.common import limits
from pelton.planner.types import NULL

# Writers give up on a dictionary at about a megabyte, so a larger chunk is unlikely to be all codes.
_MOST_BYTES = 4 << 20


def may_be_whole(file: OpenFile, leaf: Leaf, chunk: Chunk) -> bool:
    """Whether the shortcut is worth trying for a leaf that lies in no list."""
    return (
        chunk.has_codes
        and chunk.codec in codecs.ON_DEMAND
        and chunk.offset > 0
        and 0 < chunk.stored_size <= _MOST_BYTES
        and 0 < chunk.size <= min(_MOST_BYTES, limits.PAGE_BYTES.most)
        and file.descriptor is not None
        and leaf.type is not NULL
    )


def whole_chunk(file: OpenFile, leaf: Leaf, chunk: Chunk, rows: int) -> DictionaryVector | None:
    """Read a chunk that `may_be_whole`, if all its pages are codes."""
    offset, stored_size, size, codec = chunk[:4]
    assert file.descriptor is not None
    is_snappy, defined = codec == codecs.SNAPPY, leaf.levels.defined
    memory = allocate(EXTRA_BYTES + stored_size + size * is_snappy + rows * bool(defined))
    codes = allocate(4 * (rows + SPREAD_GAP))
    present = read_whole(file.descriptor, offset, stored_size, size, is_snappy, defined, rows, memory, codes)
    if present < 0:
        return None
    file.check_unchanged()
    first = HeldPage(memory, memory)
    if first.view.checksum:
        records = (HeldPage(address, memory) for address in count(memory, Page.size))
        if not all(page.passes_checksum() for page in takewhile(lambda page: page.view.next_offset, records)):
            return None
    dictionary = dictionary_of(leaf, first)
    if dictionary is None:
        return None
    return DictionaryVector(with_null(dictionary) if present < rows else dictionary, Selection(codes, rows))
