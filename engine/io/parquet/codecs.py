"""Parquet's compression codecs."""

import math
from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.compression import lz4

UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD, LZ4_RAW = range(8)
# The most that each can expand. A page that claims more is refused before it takes any memory.
GREATEST_RATIOS = {
    UNCOMPRESSED: 1,
    SNAPPY: 22,
    GZIP: 1032,
    BROTLI: math.inf,
    LZ4: 255,
    ZSTD: 1 << 15,
    LZ4_RAW: 255,
}
# The kernels decompress these themselves, only as far as they read.
ON_DEMAND = (UNCOMPRESSED, SNAPPY)
_MODULES = {ZSTD: "zstd", GZIP: "gzip", BROTLI: "brotli"}


def decompress(codec: int, source: int, end: int, target: int, size: int) -> bool:
    """Decompress a page at once, and tell whether it had exactly `size` bytes."""
    if codec not in _MODULES:
        # Writers have put both Hadoop's frames and raw blocks under the older name.
        is_framed = codec == LZ4 and lz4.decompress_framed(source, end, target, target + size)
        return bool(is_framed or lz4.decompress(source, end, target, target + size))
    import cramjam

    into: Callable[[Any, Any], int] = getattr(cramjam, _MODULES[codec]).decompress_into
    try:
        return into(window(source, end - source), window(target, size)) == size
    except cramjam.DecompressionError:
        return False
