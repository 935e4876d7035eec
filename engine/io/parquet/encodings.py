"""Decodes pieces of pages to values as they are stored, side by side, by the kernel of their encoding."""

import ctypes
import struct
from collections.abc import Sequence

from pelton.io.parquet.layout import Leaf
from pelton.io.parquet.pages import HeldPage
from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.compiler.memory import I32, I64, VIEW_BYTES, window
from pelton.kernels.formats.parquet import deltas, values
from pelton.kernels.formats.parquet import pages as native
from pelton.kernels.formats.parquet.pages import EVERYTHING, LEVELS, PLAIN, Page, Piece, inflate_pieces
from pelton.kernels.vectors.buffers import allocate
from pelton.planner.common import limits
from pelton.planner.errors import DataError

_FIXED = ("INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY")
_KERNELS: dict[tuple[int, str], Kernel] = {
    **{(PLAIN, physical): values.read_plain for physical in _FIXED},
    **{(native.BYTE_STREAM_SPLIT, physical): values.read_byte_streams for physical in _FIXED},
    (PLAIN, "BYTE_ARRAY"): values.read_texts,
    (PLAIN, "BOOLEAN"): values.read_bits,
    (native.RLE, "BOOLEAN"): values.read_bit_runs,
    (native.DELTA_BINARY_PACKED, "INT32"): deltas.read_deltas.of(I32),
    (native.DELTA_BINARY_PACKED, "INT64"): deltas.read_deltas.of(I64),
    (native.DELTA_LENGTH_BYTE_ARRAY, "BYTE_ARRAY"): deltas.read_delta_lengths,
}


class Pieces:
    """Ranges of `pages`, as a table of the kernels' `Piece` at `address`."""

    __slots__ = ("address", "pages", "words")

    def __init__(self, pages: Sequence[HeldPage], words: Sequence[int]) -> None:
        self.pages, self.address = pages, allocate(8 * len(words))
        self.words = window(self.address, 8 * len(words)).cast("q")
        struct.pack_into(f"{len(words)}q", self.words, 0, *words)

    def __len__(self) -> int:
        return len(self.pages)

    def part(self, first: int, end: int) -> "Pieces":
        return Pieces(self.pages[first:end], self.words[3 * first : 3 * end].tolist())

    def total(self) -> int:
        return sum(self.words[2::3]) - sum(self.words[1::3])

    def inflate(self, leaf: Leaf, width: int) -> bool:
        """Decompress as much as `inflate_pieces` takes `width` to mean, and tell whether that is sound."""
        return not inflate_pieces(self.address, len(self), leaf.levels.depth, leaf.levels.defined, width)


def stored_values(leaf: Leaf, encoding: int, cursor: int, pieces: Pieces, count: int) -> int | None:
    """Decode `count` values, or return None for damage. Texts, and perhaps all, stay in the pieces' pages."""
    if encoding == native.DELTA_BYTE_ARRAY and leaf.physical.endswith("BYTE_ARRAY"):
        return _from_prefixes(leaf, cursor, pieces, count)
    read = _KERNELS.get((encoding, leaf.physical))
    wanted = leaf.width if read is values.read_plain else LEVELS if read is values.read_texts else EVERYTHING
    if read is None or (wanted != LEVELS and not pieces.inflate(leaf, wanted)):
        return None
    if read is values.read_plain and len(pieces) == 1:
        page = pieces.pages[0].view
        return page.content + page.values + Piece.view(pieces.address).first * leaf.width
    target = allocate(count * (leaf.width or VIEW_BYTES))
    return None if read(cursor, pieces.address, len(pieces), leaf.width, target) else target


def _from_prefixes(leaf: Leaf, cursor: int, pieces: Pieces, count: int) -> int | None:
    """Each of these texts is made from the one before, so a page is rewritten whole as a plain one."""
    if not pieces.inflate(leaf, EVERYTHING):
        return None
    plain = [page.expanded or _expanded(leaf, page) for page in pieces.pages]
    pages, words = list(filter(None, plain)), pieces.words.tolist()
    if len(pages) < len(plain):
        return None
    words[::3] = [page.address for page in pages]
    return stored_values(leaf, PLAIN, cursor, Pieces(pages, words), count)


def _expanded(leaf: Leaf, page: HeldPage) -> HeldPage | None:
    size = deltas.expand_prefixes(page.address, leaf.width, 0)
    if size < 0:
        return None
    limits.PAGE_BYTES.check(size, f'Column "{leaf.name}"', DataError)
    memory = allocate(Page.size + size)
    ctypes.memmove(memory, page.address, Page.size)
    plain = page.expanded = HeldPage(memory, memory)
    view = plain.view
    view.kind, view.content, view.values = native.DATA_PAGE_V2, memory + Page.size, 0
    view.content_size = view.ready = deltas.expand_prefixes(page.address, leaf.width, view.content)
    return plain
