"""A shortcut for a chunk that is wanted whole. `ChunkDecoder` reads or refuses whatever it declines.

`asv_benchmarks/parquet.py` measures its gain, which is about a twentieth of TPC-H.
"""

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet.layout import Chunk, Leaf
from pelton.io.parquet.pages import NATIVE_CODECS, check_sums
from pelton.io.parquet.stored_values import dictionary_of, with_null
from pelton.kernels.formats.parquet.pages import Page, Summary
from pelton.kernels.formats.parquet.snappy import COPY_TAGS
from pelton.kernels.formats.parquet.values import STATE_BYTES
from pelton.kernels.formats.parquet.whole import EXTRA_BYTES, read_codes
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import DictionaryVector, Selection
from pelton.planner.common import limits

# Writers give up on a dictionary at about a megabyte, so a larger chunk is unlikely to be all codes.
_MOST_BYTES = 4 << 20


def whole_chunk(file: OpenFile, leaf: Leaf, chunk: Chunk, rows: int) -> DictionaryVector | None:
    offset, stored_size, size, codec = chunk
    if file.descriptor is None or leaf.form is None or codec not in NATIVE_CODECS:
        return None
    if not (
        offset > 0 and 0 < stored_size <= _MOST_BYTES and 0 < size <= min(_MOST_BYTES, limits.PAGE_BYTES.most)
    ):
        return None
    is_snappy = codec == "SNAPPY"
    memory, codes = allocate(EXTRA_BYTES + stored_size + size * is_snappy), allocate(4 * rows)
    present = read_codes(
        file.descriptor, offset, stored_size, size, is_snappy, leaf.has_levels, rows, memory, codes, COPY_TAGS
    )
    if present < 0:
        return None
    file.check_unchanged()
    if (summary := Summary.view(memory)).has_checksums:
        check_sums(memory + STATE_BYTES, 0, summary.pages)
    dictionary = dictionary_of(leaf, Page.view(memory + STATE_BYTES), memory)
    return DictionaryVector(with_null(dictionary) if present < rows else dictionary, Selection(codes, rows))
