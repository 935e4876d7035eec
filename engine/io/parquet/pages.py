"""The pages of one column chunk: read whole, and decompressed as decoding reaches them."""

import math
import zlib
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet.layout import Chunk
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet import pages as native
from pelton.kernels.formats.parquet.pages import Page, Summary
from pelton.kernels.formats.parquet.snappy import COPY_TAGS
from pelton.kernels.formats.parquet.values import STATE_BYTES
from pelton.kernels.vectors.buffers import allocate
from pelton.planner.common import limits
from pelton.planner.common.lazy import cached_property

NATIVE_CODECS = ("UNCOMPRESSED", "SNAPPY")
_LIBRARY_CODECS = {"ZSTD": "zstd", "GZIP": "gzip", "BROTLI": "brotli"}
# The most that each codec can expand. A page that claims more is refused before it takes any memory.
_GREATEST_RATIOS = {"UNCOMPRESSED": 1, "SNAPPY": 22, "GZIP": 1032, "ZSTD": 1 << 15}
_FIELDS = [name for name, _, _ in Page.fields]


class UnfamiliarError(Exception):
    """The chunk is in a form that the kernels don't know, or its page headers make no sense to them."""


class DamagedError(Exception):
    """A page's content contradicts its header."""


class ChecksumError(DamagedError):
    """A page's bytes are not those that were written."""


def check_sums(table: int, first: int, end: int) -> None:
    """Verify the checksums of those of a listing's pages that have one."""
    for number in range(first, end):
        page = Page.view(table + number * Page.size)
        size = page.source + page.stored_size - page.start
        if page.checksum and zlib.crc32(window(page.start, size)) != page.checksum:
            raise ChecksumError


class Pages:
    def __init__(self, file: OpenFile, chunk: Chunk, rows: int) -> None:
        is_in_file = chunk.offset > 0 and 0 <= chunk.stored_size <= file.identity.size - chunk.offset
        if not is_in_file or (chunk.codec not in NATIVE_CODECS and chunk.codec not in _LIBRARY_CODECS):
            raise UnfamiliarError
        self._codec, self.rows = chunk.codec, rows
        self.stored = stored = file.read(chunk.offset, chunk.stored_size)
        count, capacity = native.TABLE_FULL, 16
        while count == native.TABLE_FULL:
            capacity *= 4
            self.state = listing = allocate(STATE_BYTES + capacity * Page.size)
            self.table = listing + STATE_BYTES
            count = native.list_pages(stored, stored + chunk.stored_size, rows, self.table, capacity, listing)
        if count <= 0:
            raise UnfamiliarError
        self.count, self.summary = count, (summary := Summary.view(listing))
        limits.PAGE_BYTES.check_file(summary.greatest_size, file.identity.path)
        if summary.content_size > _GREATEST_RATIOS.get(chunk.codec, math.inf) * chunk.stored_size:
            raise DamagedError
        if summary.greatest_size > chunk.size or not summary.has_usual_values:
            raise UnfamiliarError

    @cached_property
    def starts(self) -> list[int]:
        """Each page's first row, and then the end. A dictionary has no rows."""
        rows, first = self._field("rows"), self.summary.first_data
        return [0] * first + list(accumulate(rows[first:], initial=0))

    @cached_property
    def _sizes(self) -> list[int]:
        return self._field("content_size")

    def _field(self, name: str) -> list[int]:
        words = window(self.table, self.count * Page.size).cast("q")
        return words[_FIELDS.index(name) :: len(_FIELDS)].tolist()

    def page(self, number: int) -> Page:
        return Page.view(self.table + number * Page.size)

    def inflate(self, first: int, end: int) -> int:
        """Give these pages their content, which lasts as long as the buffer returned and `stored`."""
        if self.summary.has_checksums:
            check_sums(self.table, first, end)
        is_compressed = self._codec != "UNCOMPRESSED"
        size = self.summary.content_size if end - first == self.count else sum(self._sizes[first:end])
        buffer = allocate(size * is_compressed)
        if self._codec in NATIVE_CODECS:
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
