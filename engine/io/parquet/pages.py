"""The pages of one column chunk, read in order, a window of the file at a time."""

import zlib
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator

from pelton.common.stats import Tally
from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet import codecs
from pelton.io.parquet.indexes import OffsetIndex, offset_index
from pelton.io.parquet.layout import Leaf, RowGroup
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet import levels
from pelton.kernels.formats.parquet import pages as native
from pelton.kernels.formats.parquet.pages import DICTIONARY_PAGE, RLE, Page
from pelton.kernels.vectors.buffers import allocate
from pelton.planner.common import limits
from pelton.planner.common.lazy import cached_property
from pelton.planner.errors import DataError, InvalidDataError, NotImplementedException

MOST_WINDOW_BYTES = 16 << 20
_LEAST_LOCAL_WINDOW_BYTES, _LEAST_REMOTE_WINDOW_BYTES = 256 << 10, 4 << 20
# Enough for most headers. Beyond a page that is larger than a few of these, it pays to read only that much.
_PROBE_BYTES = 4096
_LISTED_AT_ONCE = 32
# Old writers left the dictionary's header out of a chunk's size, so its last page may pass its end.
_MOST_UNCOUNTED_BYTES = 100
# A page that is larger than this must be borne out by its chunk's size.
_PLAUSIBLE_PAGE_BYTES = 16 << 20


class HeldPage:
    """A page's record at `address`, what holds its bytes, and the rows that start in it."""

    __slots__ = ("address", "end_row", "expanded", "first_row", "owner", "view")

    def __init__(self, address: int, owner: object) -> None:
        self.address, self.view, self.owner = address, Page.view(address), owner
        self.first_row = self.end_row = 0
        self.expanded: HeldPage | None = None  # Its values as plain ones, if they have to be made so.

    def passes_checksum(self) -> bool:
        view = self.view
        return not view.checksum or zlib.crc32(window(view.start, view.end - view.start)) == view.checksum


class Pages:
    """Gives the pages of ranges of rows. Each range must lie after the one before."""

    def __init__(self, file: OpenFile, group: RowGroup, leaf: Leaf, stats: Tally) -> None:
        self._file, self._group, self._leaf, self._stats = file, group, leaf, stats
        self._chunk = chunk = group.chunks[leaf.number]
        if chunk.codec == codecs.LZO:
            raise NotImplementedException(
                f'"{group.file.path}" is compressed with LZO, which is not supported'
            )
        is_in_file = chunk.offset > 0 and 0 < chunk.stored_size <= file.identity.size - chunk.offset
        if not is_in_file or chunk.codec not in codecs.GREATEST_RATIOS:
            raise self.damaged()
        self._end = chunk.offset + chunk.stored_size
        # The whole pages that have been read and not yet passed, and what follows them.
        self._listed: deque[HeldPage] = deque()
        self._offset = chunk.offset
        self._ahead: HeldPage | None = None
        # How many rows and entries the pages that have been passed have.
        self._row = self._entries = 0
        self._kept: list[HeldPage] = []  # Those of them that a later range may need.
        self._dictionary: HeldPage | None = None
        self._indexed_rows: dict[int, int] = {}  # By their pages' offsets, once the index has been relied on.

    def damaged(self, fault: str = "can't be decoded") -> DataError:
        self._file.check_unchanged()
        return InvalidDataError(
            f'"{self._group.file.path}" is damaged: a page of column "{self._leaf.name}" '
            f"in row group {self._group.number} {fault}"
        )

    def within(self, first: int, end: int) -> list[HeldPage]:
        """Return the data pages that have a part of these rows, each with room for its content."""
        pages = list(map(self._prepared, self._walk(first, end)))
        # A list's last row is whole only once the next has started, or the chunk has ended.
        if not min(end + bool(self._leaf.levels.depth), self._group.rows) <= self._row <= self._group.rows:
            raise self.damaged("has too many or too few rows")
        self._kept = [page for page in self._kept if page.end_row > end]
        return pages

    def end_within(self, first: int, end: int, most_bytes: float) -> int:
        """Return where these rows must end to take about `most_bytes`, which is after one at least."""
        for page in self._walk(first, end):
            size = self._leaf.decoded_size(page.view.content_size, page.view.entries)
            start, rows = max(first, page.first_row), page.end_row - page.first_row
            own = size * (page.end_row - start) / rows if rows else size
            if own > most_bytes:
                return min(max(start + int(rows * most_bytes / size), first + 1), end)
            most_bytes -= own
        return end

    def _walk(self, first: int, end: int) -> Iterator[HeldPage]:
        # A list may go on in any page up to the one in which the next row starts.
        is_repeated = self._leaf.levels.depth > 0
        reach = end + is_repeated
        self._kept = [page for page in self._kept if page.end_row > first]
        yield from [page for page in self._kept if page.first_row < reach]
        while self._row < reach and (page := self._next(first, end)):
            page.first_row = self._row
            self._row += self._count_rows(page) if is_repeated else page.view.entries
            page.end_row = self._row
            if self._indexed_rows.get(page.view.next_offset, self._row) != self._row:
                raise self.damaged("has other rows than its index says")
            if self._row > first:
                self._kept.append(page)
                yield page

    def dictionary(self) -> HeldPage:
        if self._dictionary is None:
            listed, ahead = self._read(self._chunk.offset, _PROBE_BYTES)
            first = (listed or self._read(self._chunk.offset, _stored_size(ahead))[0])[0]
            if first.view.kind != DICTIONARY_PAGE:
                raise self.damaged()
            self._dictionary = first
        return self._prepared(self._dictionary)

    def dictionary_size(self) -> tuple[int, int]:
        """Return how many values the dictionary has, and how many entries of the first window are codes."""
        listed, _ = self._read(self._chunk.offset, min(self._chunk.stored_size, MOST_WINDOW_BYTES))
        views = [page.view for page in listed]
        if not views or views[0].kind != DICTIONARY_PAGE:
            return 0, 0
        return views[0].entries, sum(view.entries for view in views[1:] if view.encoding in native.CODED)

    def _next(self, first: int, end: int) -> HeldPage | None:
        while True:
            while self._listed:
                page = self._listed.popleft()
                if page.view.kind == DICTIONARY_PAGE:
                    if page.view.offset != self._chunk.offset:
                        raise self.damaged()
                    self._dictionary = page
                elif page.view.entries:
                    return page
            if self._offset >= self._end or 0 < self._chunk.entries <= self._entries:
                return None
            size = self._window_size(first, end)
            listed, ahead = self._read(self._offset, size)
            self._listed.extend(page for page in listed if page.view.offset < self._end)
            self._offset, self._ahead = ahead.view.offset, ahead if ahead.view.next_offset else None

    def _window_size(self, first: int, end: int) -> int:
        """Skip what is known to lie before the row `first`, and decide how much to read from there."""
        is_local = self._file.descriptor is not None
        least = _LEAST_LOCAL_WINDOW_BYTES if is_local else _LEAST_REMOTE_WINDOW_BYTES
        rest, ahead = self._end - self._offset, self._ahead
        if self._row < first and rest > least:
            if index := self._index:
                at = bisect_right(index.first_rows, first) - 1
                if index.offsets[at] > self._offset:
                    self._offset, self._row, ahead = index.offsets[at], index.first_rows[at], None
                    self._indexed_rows = self._indexed_rows or dict(zip(*index, strict=True))
            elif not self._leaf.levels.depth:
                if ahead is None:
                    return least
                rows = ahead.view.entries * (ahead.view.kind != DICTIONARY_PAGE)
                if self._row + rows <= first:
                    self._offset, self._row = ahead.view.next_offset, self._row + rows
                    return _PROBE_BYTES if is_local and _stored_size(ahead) > 8 * _PROBE_BYTES else least
        likely = (end - self._row) * self._chunk.stored_size // self._group.rows
        size = min(max(likely, least), MOST_WINDOW_BYTES)
        size = rest if rest < size + least else size
        return max(size, _stored_size(ahead) + _PROBE_BYTES) if ahead else size

    @cached_property
    def _index(self) -> OffsetIndex | None:
        return offset_index(self._file, self._chunk, self._group.rows)

    def _read(self, offset: int, size: int) -> tuple[list[HeldPage], HeldPage]:
        """Read a window, and return its whole pages and the record after them. It has a header at least."""
        end = min(self._end + _MOST_UNCOUNTED_BYTES, self._file.identity.size)
        if (size := min(size, end - offset)) <= 0:
            raise self.damaged()
        stored, listed = self._file.read(offset, size), list[HeldPage]()
        self._stats.count("bytes_scanned", size)
        position = offset
        while True:
            table = allocate(_LISTED_AT_ONCE * Page.size)
            count = native.list_pages(
                stored + position - offset, stored + size, position, table, _LISTED_AT_ONCE
            )
            listed += [HeldPage(table + at * Page.size, (stored, table)) for at in range(count)]
            ahead = HeldPage(table + count * Page.size, table)
            if count + 1 < _LISTED_AT_ONCE:
                break
            position = ahead.view.offset
        if listed or 0 < ahead.view.next_offset <= end:
            return listed, ahead
        if ahead.view.next_offset or size >= min(end - offset, MOST_WINDOW_BYTES):
            raise self.damaged()
        return self._read(offset, 8 * size)

    def _prepared(self, page: HeldPage) -> HeldPage:
        """Check a page, and give it its content or, for Snappy, room for that."""
        view, chunk = page.view, self._chunk
        if view.content:
            return page
        if not page.passes_checksum():
            raise self.damaged("fails its checksum")
        depth, _, defined = self._leaf.levels
        if (defined and view.definition_encoding != RLE) or (depth and view.repetition_encoding != RLE):
            raise self.damaged("has its levels in another encoding than RLE")
        size, codec = view.content_size, chunk.codec if view.is_compressed else codecs.UNCOMPRESSED
        limits.PAGE_BYTES.check_file(size, self._group.file.path)
        stored_size = view.end - view.source
        most = stored_size and codecs.GREATEST_RATIOS[codec] * stored_size
        if size > min(most, max(chunk.size, _PLAUSIBLE_PAGE_BYTES)):
            raise self.damaged()
        if codec == codecs.UNCOMPRESSED:
            view.content, view.ready = view.source, size
            return page
        content = allocate(size)
        if codec != codecs.SNAPPY:
            if not codecs.decompress(codec, view.source, view.end, content, size):
                raise self.damaged()
            view.ready = size
        view.content, page.owner = content, (page.owner, content)
        return page

    def _count_rows(self, page: HeldPage) -> int:
        self._entries += page.view.entries
        rows = levels.count_rows(self._prepared(page).address, self._leaf.levels.depth)
        if rows < 0 or self._entries > self._chunk.entries:
            raise self.damaged()
        return rows


def _stored_size(page: HeldPage) -> int:
    return page.view.next_offset - page.view.offset
