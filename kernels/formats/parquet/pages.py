"""Lists a column chunk's pages from their Thrift headers, and decompresses them."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, Record
from pelton.kernels.compiler.primitives import address, fill_bytes, is_below, stack_bytes
from pelton.kernels.formats.parquet import snappy, thrift

DAMAGED = -1
TABLE_FULL = -2

DATA_PAGE, INDEX_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = range(4)
PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY = 0, 2, 3, 8

_KNOWN_FIELDS = 9
_MAX_DEPTH = 8


class Page(Record):
    """One page. The sizes leave out a version 2 page's levels, which lie uncompressed before `source`."""

    kind: int
    encoding: int
    level_encoding: int
    rows: int
    source: int
    stored_size: int
    content_size: int
    level_bytes: int
    is_compressed: int
    content: int  # Where the uncompressed bytes are, once they are somewhere.
    checksum: int  # The CRC-32 of the bytes from `start`, or 0 for none.
    start: int  # Where the header ends.


class Summary(Record):
    """Totals over a column chunk's pages. `first_data` is 1 if there is a dictionary page."""

    first_data: int
    dictionary_rows: int
    coded_rows: int
    content_size: int
    greatest_size: int
    has_usual_values: int
    has_usual_levels: int
    has_checksums: int
    pages: int


@helper
def _summarize(pages: Page, count: int, summary: Summary) -> None:
    """Total up the pages. Writers start with a dictionary, and go on in plain values if it gets too large."""
    summary.has_usual_values = summary.has_usual_levels = 1
    summary.pages, takes_codes = count, False
    for index in range(count):
        page = pages + index
        summary.content_size += page.content_size
        summary.greatest_size = max(summary.greatest_size, page.content_size)
        summary.has_usual_levels &= page.level_encoding == RLE
        summary.has_checksums |= page.checksum != 0
        if page.kind == DICTIONARY_PAGE:
            summary.first_data, summary.dictionary_rows, takes_codes = 1, page.rows, True
        elif takes_codes and page.encoding in (RLE_DICTIONARY, PLAIN_DICTIONARY):
            summary.coded_rows += page.rows
        else:
            summary.has_usual_values &= page.encoding == PLAIN
            takes_codes = False


@helper
def _read_header(position: int, end: int, fields: I64) -> int:
    """Fill `fields[parent * _KNOWN_FIELDS + id]` for the two outer levels, and skip what lies deeper."""
    last_ids = I64(stack_bytes(64))
    depth = last_ids[0] = 0
    while position < end:
        kind, field, position = thrift.read_field(position, end, last_ids[depth])
        last_ids[depth] = field
        if kind == thrift.STOP:
            if depth == 0:
                return position
            depth -= 1
        elif kind == thrift.STRUCT and depth + 1 < _MAX_DEPTH:
            depth += 1
            last_ids[depth] = 0
        elif kind > thrift.BINARY:
            break
        else:
            value, position = thrift.read_scalar(kind, position, end)
            parent = last_ids[0] if depth else 0
            if depth < 2 and field < _KNOWN_FIELDS and parent < _KNOWN_FIELDS:
                fields[parent * _KNOWN_FIELDS + field] = value
    return end + 1


@helper
def listing(position: int, end: int, rows: int, pages: Page, capacity: int, summary: Summary) -> int:
    """Describe the pages that hold exactly `rows` rows, and return how many they are.

    `summary` lies before `pages`, and what is between them is cleared.
    """
    fields = I64(stack_bytes(648))
    version_1, version_2 = fields + 5 * _KNOWN_FIELDS, fields + 8 * _KNOWN_FIELDS
    dictionary = fields + 7 * _KNOWN_FIELDS
    count = 0
    while rows > 0:
        if count == capacity:
            return TABLE_FULL
        fill_bytes(fields, 0, 648)
        version_2[7] = 1
        position = _read_header(position, end, fields)
        kind, size, stored_size = fields[1], fields[2], fields[3]
        if position > end or not is_below(size, 1 << 31) or not is_below(stored_size, end - position + 1):
            return DAMAGED
        page = pages + count
        page.kind, page.level_bytes, page.level_encoding, page.is_compressed = kind, 0, RLE, 1
        page.checksum, page.start = fields[4] & 0xFFFFFFFF, position
        if kind == DATA_PAGE:
            page.rows, page.encoding, page.level_encoding = version_1[1], version_1[2], version_1[3]
        elif kind == DATA_PAGE_V2:
            page.rows, page.encoding, page.is_compressed = version_2[1], version_2[4], version_2[7]
            page.level_bytes = version_2[5]
            if not is_below(version_2[5] | version_2[6], 1 << 31):
                return DAMAGED
            levels = version_2[5] + version_2[6]
            position, size, stored_size = position + levels, size - levels, stored_size - levels
        elif kind == DICTIONARY_PAGE and count == 0:
            page.rows, page.encoding = dictionary[1], dictionary[2]
            rows += page.rows & 0x7FFFFFFF
        elif kind == INDEX_PAGE:
            page.rows = 0
        else:
            return DAMAGED
        if min(size, stored_size) < 0 or not is_below(page.rows, min(rows + 1, 1 << 31)):
            return DAMAGED
        page.source, page.content_size, page.stored_size, page.content = position, size, stored_size, 0
        position += stored_size
        rows -= page.rows
        count += int(page.rows > 0 or kind == DICTIONARY_PAGE)
    fill_bytes(summary, 0, address(pages) - address(summary))
    _summarize(pages, count, summary)
    return count


@helper
def inflating(pages: Page, count: int, is_snappy: int, target: U8, tags: snappy.CopyTag) -> int:
    """Give each page its `content`. They are Snappy or uncompressed, and `target` has room for all."""
    for index in range(count):
        page = pages + index
        if is_snappy and page.is_compressed and page.content_size:
            end = page.source + page.stored_size
            page.content = snappy.decompress(page.source, end, address(target), page.content_size, tags)
            target += page.content_size
        else:
            page.content = page.source if page.content_size <= page.stored_size else 0
        if not page.content:
            return DAMAGED
    return 0


list_pages, inflate_pages = kernel(listing), kernel(inflating)
