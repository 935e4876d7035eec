"""Takes the usual column chunk from its file to its codes in one call.

Each step pushes the interpreter out of the CPU's cache, so going back to Python between them is costly.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, U32
from pelton.kernels.compiler.primitives import address, c_read_at, stack_bytes
from pelton.kernels.formats.parquet.levels import CURSOR_BYTES, Cursor, defining
from pelton.kernels.formats.parquet.pages import (
    DICTIONARY_PAGE,
    EVERYTHING,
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

UNUSUAL = -1
_MOST_PAGES = 64
_PIECES_BYTES = _MOST_PAGES * Piece.size
# The working memory is the pages, and then the stored bytes, the inflated ones and the levels, each padded.
_STORED_AT = _MOST_PAGES * Page.size
EXTRA_BYTES = _STORED_AT + 2 * PADDING


@helper
def _is_usual(page: Page, first: Page, greatest: int) -> bool:
    """Whether a page is the dictionary or has its codes. The first tells whether any has a checksum."""
    if address(page) == address(first):
        return page.kind == DICTIONARY_PAGE
    is_coded = page.kind != DICTIONARY_PAGE and page.encoding in (RLE_DICTIONARY, PLAIN_DICTIONARY)
    has_usual_levels = page.definition_encoding == RLE or greatest == 0
    return is_coded and has_usual_levels and (first.checksum != 0 or page.checksum == 0)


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
    codes: U32,
) -> int:
    """Read a chunk's codes, and return how many rows have a value: negative unless all are sound codes."""
    pages, stored = Page(memory), address(memory + _STORED_AT)
    if c_read_at(descriptor, stored, stored_size, offset) != stored_size:
        return UNUSUAL
    count, pieces = (
        listing(stored, stored + stored_size, offset, pages, _MOST_PAGES),
        Piece(stack_bytes(_PIECES_BYTES)),
    )
    content, entries = stored + stored_size + PADDING, 0
    levels = U8(content + size * is_snappy + PADDING)
    for index in range(count):
        page, piece = pages + index, pieces + index
        if not _is_usual(page, pages, greatest):
            return UNUSUAL
        if is_snappy and page.is_compressed:
            page.content, content, size = content, content + page.content_size, size - page.content_size
        elif page.content_size <= page.end - page.source:
            page.content, page.ready = page.source, page.content_size
        else:
            return UNUSUAL
        piece.page, piece.first, piece.end = address(page), 0, page.entries
        entries += page.entries * (index > 0)
    if entries != rows or size < 0 or (pages + count).offset != offset + stored_size:
        return UNUSUAL
    if inflating(pieces, count, 0, greatest, EVERYTHING):
        return UNUSUAL
    cursor, present = Cursor(stack_bytes(CURSOR_BYTES)), rows
    cursor.offset = 0
    if greatest:
        present = defining(cursor, pieces + 1, count - 1, greatest, levels)
    cursor.offset, first = 0, codes + (rows - present + SPREAD_GAP if present < rows else 0)
    if present < 0 or reading_codes(cursor, pieces + 1, count - 1, pages.entries, first):
        return UNUSUAL
    if present < rows:
        for row in range(rows if greatest > 1 else 0):
            levels[row] = levels[row] == greatest
        spreading_codes(codes, present, levels, rows, pages.entries)
    return present
