"""Lists a column chunk's pages from their Thrift headers, and decompresses as much of each as is needed."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Record
from pelton.kernels.compiler.primitives import fill_bytes, is_below, stack_bytes
from pelton.kernels.formats.compression import snappy
from pelton.kernels.formats.parquet import thrift
from pelton.kernels.formats.parquet.varint import read_varint

DAMAGED = -1

DATA_PAGE, INDEX_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = range(4)
PLAIN, _, PLAIN_DICTIONARY, RLE, BIT_PACKED = range(5)
DELTA_BINARY_PACKED, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY, RLE_DICTIONARY, BYTE_STREAM_SPLIT = range(
    5, 10
)
CODED = frozenset((PLAIN_DICTIONARY, RLE_DICTIONARY))

_KNOWN_FIELDS = 9
_MAX_DEPTH = 8


class Page(Record):
    """One page. It has an *entry* for each value, NULL and empty list: a pair of levels.

    Its `content_size` bytes leave out a version 2 page's levels, which lie uncompressed at `start`. The
    first `ready` of them are at `content`, and Snappy goes on from `source` to make the rest.
    """

    kind: int
    encoding: int
    entries: int
    offset: int  # Where its header lies in the file.
    next_offset: int
    checksum: int  # The CRC-32 of the bytes from `start` to `end`, or 0 for none.
    start: int
    source: int
    end: int
    is_compressed: int
    content: int
    content_size: int
    ready: int
    # The encodings of a version 1 page's levels, and where the levels and the values are once that is known.
    repetition_encoding: int
    definition_encoding: int
    repetitions: int
    repetition_bytes: int
    definitions: int
    definition_bytes: int
    values: int  # Counted from `content`.


class Piece(Record):
    """A range of one page. It counts rows at first, then entries, and at last values."""

    page: int
    first: int
    end: int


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
def _describe(page: Page, position: int, end: int) -> bool:
    """Describe the page whose header is at `position`. False if that is cut off or makes no sense."""
    fields = I64(stack_bytes(648))
    version_1, version_2 = fields + 5 * _KNOWN_FIELDS, fields + 8 * _KNOWN_FIELDS
    dictionary = fields + 7 * _KNOWN_FIELDS
    fill_bytes(fields, 0, 648)
    version_2[7] = 1
    start = _read_header(position, end, fields)
    page.kind, page.content_size, stored_size, page.checksum = (
        fields[1],
        fields[2],
        fields[3],
        fields[4] & 0xFFFFFFFF,
    )
    page.entries, page.is_compressed, page.repetition_bytes, page.definition_bytes = 0, 1, 0, 0
    page.repetition_encoding = page.definition_encoding = RLE
    if page.kind == DATA_PAGE:
        page.entries, page.encoding = version_1[1], version_1[2]
        page.definition_encoding, page.repetition_encoding = version_1[3], version_1[4]
    elif page.kind == DATA_PAGE_V2:
        page.entries, page.encoding, page.is_compressed = version_2[1], version_2[4], version_2[7]
        page.definition_bytes, page.repetition_bytes = version_2[5], version_2[6]
    elif page.kind == DICTIONARY_PAGE:
        page.entries, page.encoding = dictionary[1], dictionary[2]
    elif page.kind != INDEX_PAGE:
        return False
    numbers = page.content_size | stored_size | page.entries | page.repetition_bytes | page.definition_bytes
    if start > end or not is_below(numbers, 1 << 31):
        return False
    levels = page.repetition_bytes + page.definition_bytes
    page.start, page.source, page.end = start, start + levels, start + stored_size
    page.repetitions, page.definitions = start, start + page.repetition_bytes
    page.content_size, page.content, page.ready, page.values = page.content_size - levels, 0, 0, 0
    # Old pyarrows compressed pages that they marked as not compressed.
    is_resized = stored_size - levels != page.content_size
    page.is_compressed = int(page.content_size > 0 and (page.is_compressed != 0 or is_resized))
    return min(page.content_size, stored_size - levels) >= 0


@helper
def listing(position: int, end: int, offset: int, pages: Page, capacity: int) -> int:
    """Describe the whole pages in bytes from the file's `offset`, and return how many they are.

    One more record has the `offset` that follows them, and a `next_offset` if a header could be read there.
    """
    count = 0
    while True:
        page = pages + count
        page.offset, page.next_offset = offset, 0
        if position >= end or not _describe(page, position, end):
            return count
        page.next_offset = offset + (page.end - position)
        if page.end > end or count + 1 == capacity:
            return count
        position, offset, count = page.end, page.next_offset, count + 1


list_pages = kernel(listing)


@helper
def inflate(page: Page, wanted: int) -> bool:
    """Make at least `wanted` bytes of the content ready, or all. Only Snappy's are ever missing."""
    wanted, source, end = min(wanted, page.content_size), page.source, page.end
    if page.ready >= wanted:
        return True
    if page.ready == 0:
        claimed, source = read_varint(source, end)
        if claimed != page.content_size or source >= end:
            return False
        content, length = snappy.literal_extent(source)
        if U8(source)[0] & 3 == 0 and length == claimed and content + length == end:
            page.content, page.ready = content, length  # It lies uncompressed in the stream.
            return True
    start, limit = page.content, page.content + page.content_size
    source, target = snappy.expand(source, end, start, start + page.ready, start + wanted, limit)
    if source > end or not start + wanted <= target <= limit or (target == limit and source < end):
        return False
    page.source, page.ready = source, target - start
    return True


@helper
def _find_parts(page: Page, has_repetitions: int, has_definitions: int) -> int:
    """Set where the levels and the values are. Returns how many bytes must be ready for that to be right."""
    at = 0
    if page.kind == DATA_PAGE and has_repetitions:
        if page.ready < 4:
            return 4
        page.repetitions, page.repetition_bytes = page.content + 4, U32(page.content)[0]
        at = 4 + page.repetition_bytes
    if page.kind == DATA_PAGE and has_definitions:
        if page.ready < at + 4:
            return at + 4
        page.definitions, page.definition_bytes = page.content + at + 4, U32(page.content + at)[0]
        at += 4 + page.definition_bytes
    page.values = at
    return at


@helper
def values_of(page: Page) -> tuple[int, int]:
    """Where the values of a page that is all ready start and end."""
    return page.content + page.values, page.content + page.content_size


# What to make ready besides the levels, where that isn't a piece's plain values of some width.
LEVELS, EVERYTHING = 0, -1


@helper
def inflating(pieces: Piece, count: int, has_repetitions: int, has_definitions: int, width: int) -> int:
    """Make each piece's levels ready, and its values as far as `width` says."""
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        while True:
            wanted = _find_parts(page, has_repetitions, has_definitions)
            wanted = max(wanted, page.content_size) if width == EVERYTHING else wanted + piece.end * width
            if wanted <= page.ready:
                break
            if wanted > page.content_size or not inflate(page, wanted):
                return DAMAGED
    return 0


inflate_pieces = kernel(inflating)
