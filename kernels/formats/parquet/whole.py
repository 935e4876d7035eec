"""Takes the usual column chunk from its file to its codes in one call.

Each step pushes the interpreter out of the CPU's cache, so going back to Python between them is costly.
"""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U8, Bools
from pelton.kernels.compiler.primitives import address, c_read_at
from pelton.kernels.formats.parquet.pages import Page, Summary, inflating, listing
from pelton.kernels.formats.parquet.snappy import CopyTag
from pelton.kernels.formats.parquet.values import CODES, STATE_BYTES, decoding
from pelton.kernels.vectors.buffers import PADDING

UNUSUAL = -1
_MOST_PAGES = 64
# The working memory is the state and the pages, and then the stored and the inflated bytes, each padded.
_STORED_AT = STATE_BYTES + _MOST_PAGES * Page.size
EXTRA_BYTES = _STORED_AT + PADDING


@kernel
def read_codes(
    descriptor: int,
    offset: int,
    stored_size: int,
    size: int,
    is_snappy: int,
    has_levels: int,
    rows: int,
    memory: U8,
    codes: U8,
    tags: CopyTag,
) -> int:
    """Read a chunk's codes, and return how many rows have a value: negative unless all are sound codes."""
    summary, pages, stored = Summary(memory), Page(memory + STATE_BYTES), address(memory + _STORED_AT)
    if c_read_at(descriptor, stored, stored_size, offset) != stored_size:
        return UNUSUAL
    count = listing(stored, stored + stored_size, rows, pages, _MOST_PAGES, summary)
    if count <= 0 or summary.coded_rows != rows or summary.content_size > size:
        return UNUSUAL
    inflated = memory + (EXTRA_BYTES + stored_size)
    if (has_levels and not summary.has_usual_levels) or inflating(pages, count, is_snappy, inflated, tags):
        return UNUSUAL
    return decoding(summary, pages, has_levels, CODES, rows, codes, Bools(codes))
