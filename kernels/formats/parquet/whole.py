"""Takes the usual column chunk from its file to its codes, or to its plain values, in one call.

Each step pushes the interpreter out of the CPU's cache, so going back to Python between them is costly.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, U32
from pelton.kernels.compiler.primitives import address, c_read_at, copy_bytes, stack_bytes
from pelton.kernels.formats.parquet.levels import CURSOR_BYTES, Cursor, defining
from pelton.kernels.formats.parquet.pages import (
    DICTIONARY_PAGE,
    EVERYTHING,
    INDEX_PAGE,
    PLAIN,
    PLAIN_DICTIONARY,
    RLE,
    RLE_DICTIONARY,
    Page,
    Piece,
    inflating,
    listing,
)
from pelton.kernels.formats.parquet.values import SPREAD_GAP, reading_codes, spreading_codes
from pelton.kernels.vectors.buffers import PADDING
from pelton.kernels.vectors.moves import moving

UNUSUAL = -1
_MOST_PAGES = 64
_PIECES_BYTES = _MOST_PAGES * Piece.size
# The working memory is the pages, and then the stored bytes and the inflated ones, each padded.
_STORED_AT = _MOST_PAGES * Page.size
EXTRA_BYTES = _STORED_AT + 2 * PADDING


@helper
def _is_usual(page: Page, first: Page, greatest: int, may_be_plain: bool) -> bool:
    """Whether a page is the dictionary, or has its codes or plain values. The first tells of checksums."""
    if page.kind == DICTIONARY_PAGE:
        return address(page) == address(first) and page.encoding in (PLAIN, PLAIN_DICTIONARY)
    is_plain = may_be_plain and page.encoding == PLAIN
    is_coded = page.encoding in (RLE_DICTIONARY, PLAIN_DICTIONARY) and first.kind == DICTIONARY_PAGE
    has_usual_levels = page.definition_encoding == RLE or greatest == 0
    is_data = page.kind != INDEX_PAGE
    return (
        is_data
        and (is_plain or is_coded)
        and has_usual_levels
        and (first.checksum != 0 or page.checksum == 0)
    )


@helper
def _read_values(
    cursor: Cursor, first: Page, pieces: Piece, count: int, width: int, codes: U32, values: U8
) -> bool:
    if first.kind == DICTIONARY_PAGE and first.entries * width > first.content_size:
        return False
    for index in range(count):
        piece = pieces + index
        page, length = Page(piece.page), piece.end - piece.first
        if page.encoding == PLAIN:
            if length * width > page.content_size - page.values:
                return False
            copy_bytes(values, page.content + page.values, length * width)
        elif reading_codes(cursor, piece, 1, first.entries, codes):
            return False
        else:
            moving(width, first.content, address(values), codes, length, 0)
        values += length * width
    return True


@kernel
def read_whole(
    descriptor: int,
    offset: int,
    stored_size: int,
    size: int,
    is_snappy: int,
    greatest: int,
    rows: int,
    memory: U8,
    levels: U8,
    width: int,
    codes: U32,
    values: U8,
) -> int:
    """Read a chunk, and return how many rows have a value: negative unless all is usual and sound.

    Without a `width` it leaves each row's code. With one, it leaves the `values` side by side.
    """
    pages, stored, pieces = Page(memory), address(memory + _STORED_AT), Piece(stack_bytes(_PIECES_BYTES))
    if c_read_at(descriptor, stored, stored_size, offset) != stored_size:
        return UNUSUAL
    count = listing(stored, stored + stored_size, offset, pages, _MOST_PAGES)
    content, entries = stored + stored_size + PADDING, 0
    for index in range(count):
        page, piece = pages + index, pieces + index
        if not _is_usual(page, pages, greatest, width > 0):
            return UNUSUAL
        if is_snappy and page.is_compressed:
            page.content, content, size = content, content + page.content_size, size - page.content_size
        elif page.content_size <= page.end - page.source:
            page.content, page.ready = page.source, page.content_size
        else:
            return UNUSUAL
        piece.page, piece.first, piece.end = address(page), 0, page.entries
        entries += page.entries * (page.kind != DICTIONARY_PAGE)
    if entries != rows or size < 0 or (pages + count).offset != offset + stored_size:
        return UNUSUAL
    if inflating(pieces, count, 0, greatest, EVERYTHING):
        return UNUSUAL
    cursor, first, present = Cursor(stack_bytes(CURSOR_BYTES)), int(pages.kind == DICTIONARY_PAGE), rows
    cursor.offset = 0
    if greatest:
        present = defining(cursor, pieces + first, count - first, greatest, levels)
    if present < 0:
        return UNUSUAL
    for row in range(rows if greatest > 1 and present < rows else 0):
        levels[row] = levels[row] == greatest
    cursor.offset = 0
    if width:
        is_sound = _read_values(cursor, pages, pieces + first, count - first, width, codes, values)
        return present if is_sound else UNUSUAL
    dense = codes + (rows - present + SPREAD_GAP if present < rows else 0)
    if reading_codes(cursor, pieces + 1, count - 1, pages.entries, dense):
        return UNUSUAL
    if present < rows:
        spreading_codes(codes, present, levels, rows, pages.entries)
    return present
