"""The pages of one column chunk: read whole, and decompressed as decoding reaches them."""

import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from pelton.files.opening import OpenFile
from pelton.kernels.native.memory import window
from pelton.kernels.parquet import pages as native
from pelton.kernels.parquet.pages import Page
from pelton.kernels.parquet.snappy import COPY_TAGS
from pelton.kernels.vectors.buffers import allocate
from pelton.planner import limits
from pelton.sources.parquet.layout import Chunk

_NATIVE_CODECS = ("UNCOMPRESSED", "SNAPPY")
_LIBRARY_CODECS = {"ZSTD": "zstd", "GZIP": "gzip", "BROTLI": "brotli"}
# The most that each codec can expand. A page that claims more is refused before it takes any memory.
_GREATEST_RATIOS = {"UNCOMPRESSED": 1, "SNAPPY": 22, "GZIP": 1032, "ZSTD": 1 << 15}
_FIELDS = [name for name, _, _ in Page.fields]


class UnfamiliarError(Exception):
    """The chunk is in a form that the kernels don't know, or its page headers make no sense to them."""


class DamagedError(Exception):
    """A page's content contradicts its header."""


class Pages:
    """`first_data` is 1 where there is a dictionary page. `starts` has each data page's first row."""

    def __init__(self, file: OpenFile, chunk: Chunk, rows: int) -> None:
        is_in_file = chunk.offset > 0 and 0 <= chunk.stored_size <= file.identity.size - chunk.offset
        if not is_in_file or chunk.codec not in (*_NATIVE_CODECS, *_LIBRARY_CODECS):
            raise UnfamiliarError
        self._codec, self.stored = chunk.codec, file.read(chunk.offset, chunk.stored_size)
        count, capacity = native.TABLE_FULL, 16
        while count == native.TABLE_FULL:
            capacity *= 4
            self.table = allocate(capacity * Page.size)
            count = native.list_pages(
                self.stored, self.stored + chunk.stored_size, rows, self.table, capacity
            )
        if count <= 0:
            raise UnfamiliarError
        self._words = window(self.table, count * Page.size).cast("q").tolist()
        self._sizes = self.field("content_size")
        limits.PAGE_BYTES.check_file(max(self._sizes), file.identity.path)
        if sum(self._sizes) > _GREATEST_RATIOS.get(chunk.codec, math.inf) * chunk.stored_size:
            raise DamagedError
        if max(self._sizes) > chunk.size:
            raise UnfamiliarError
        self.first_data = int(self.field("kind")[0] == native.DICTIONARY_PAGE)
        self.starts = list(accumulate(self.field("rows")[self.first_data :], initial=0))
        # Writers start with a dictionary, and fall back to plain values once it has grown too large.
        encodings = self.field("encoding")[self.first_data :]
        coded = sum(encoding in (native.RLE_DICTIONARY, native.PLAIN_DICTIONARY) for encoding in encodings)
        if encodings[coded:] != [native.PLAIN] * (len(encodings) - coded) or (coded and not self.first_data):
            raise UnfamiliarError
        self.coded_rows = self.starts[coded]

    def field(self, name: str) -> list[int]:
        """One of `Page`'s fields, for every page."""
        return self._words[_FIELDS.index(name) :: len(_FIELDS)]

    def page(self, number: int) -> Page:
        return Page.view(self.table + number * Page.size)

    def inflate(self, first: int, end: int) -> int:
        """Give these pages their content, which lasts as long as the buffer returned and `stored`."""
        is_compressed = self._codec != "UNCOMPRESSED"
        buffer = allocate(sum(self._sizes[first:end]) * is_compressed)
        if self._codec in _NATIVE_CODECS:
            if native.inflate_pages(
                self.table + first * Page.size, end - first, is_compressed, buffer, COPY_TAGS
            ):
                raise DamagedError
            return buffer
        target = int(buffer)
        for page in map(self.page, range(first, end)):
            if page.is_compressed and page.content_size:
                _decompress(
                    self._codec, window(page.source, page.stored_size), window(target, page.content_size)
                )
                page.content, target = target, target + page.content_size
            elif page.content_size <= page.stored_size:
                page.content = page.source
            else:
                raise DamagedError
        return buffer


def _decompress(codec: str, source: memoryview, target: memoryview) -> None:
    import cramjam

    into: Callable[[Any, Any], int] = getattr(cramjam, _LIBRARY_CODECS[codec]).decompress_into
    try:
        written = into(source, target)
    except cramjam.DecompressionError:
        raise DamagedError from None
    if written != len(target):
        raise DamagedError
