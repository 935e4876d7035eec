"""What the running Python knows of each character, in pages that are made when a row first needs them.

The directory has a word for each page: the address of its `Character` records, or 0. Pages are never freed or
changed, so any thread may read them while another adds one. Its address is stored by an atomic, which
releases, or else ARM could show the address before the records. A reader needs no acquire: it finds the
records by the address that it has loaded, and neither x86 nor ARM reorders such loads.
"""

import struct
import unicodedata
from collections.abc import Callable
from functools import cache

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, Record, window
from pelton.kernels.compiler.primitives import atomic_exchange
from pelton.kernels.vectors.buffers import HeapBuffer

PAGE_BITS = 8
LAST_POINT = 0x10FFFF
# A case mapping has its UTF-8 in the low bytes of a word, and its size from this bit up.
SIZE_SHIFT = 56
CATEGORIES = "CcCfCnCoCsLlLmLoLtLuMcMeMnNdNlNoPcPdPePfPiPoPsScSkSmSoZlZpZs"

_TESTS: list[Callable[[str], bool]] = []
_pages: dict[bytes, HeapBuffer] = {}
_directory = HeapBuffer.of(I64.width * ((LAST_POINT >> PAGE_BITS) + 1))


def _flag(test: Callable[[str], bool]) -> int:
    _TESTS.append(test)
    return 1 << len(_TESTS) - 1


ALPHA, ALNUM, SPACE = _flag(str.isalpha), _flag(str.isalnum), _flag(str.isspace)
DECIMAL, DIGIT, NUMERIC = _flag(str.isdecimal), _flag(str.isdigit), _flag(str.isnumeric)
LOWER, UPPER, PRINTABLE = _flag(str.islower), _flag(str.isupper), _flag(str.isprintable)
TITLE = _flag(lambda c: c.istitle() and not c.isupper())
SPACE_IN_BYTES = _flag(lambda c: c.isascii() and c.encode().isspace())
STARTS_NAME, CONTINUES_NAME = _flag(str.isidentifier), _flag(lambda c: f"a{c}".isidentifier())
# Python has no test for these two properties, but shows them in what it does with the next letter.
CASED = _flag(lambda c: f"{c}a".title()[-1] == "a")
CASE_IGNORABLE = _flag(lambda c: f"a{c}Σ".lower()[-1] != f"{c}Σ".lower()[-1])


class Character(Record):
    """`category` is a position in `CATEGORIES`. A case mapping is 0 if it leaves the character as it is."""

    flags: int
    decimal: int
    combining: int
    category: int
    lower: int
    upper: int
    title: int
    folded: int


@cache
def directory() -> int:
    """The directory's address. The first page is always there."""
    # A plain store will do, since no kernel has the directory yet.
    window(_directory, I64.width).cast("q")[0] = _page(0)
    return _directory


def load(number: int) -> None:
    _publish(_directory, number, _page(number))


@kernel
def _publish(directory: I64, number: int, page: int) -> None:
    atomic_exchange(directory + number, page)


def _page(number: int) -> int:
    points = range(number << PAGE_BITS, number + 1 << PAGE_BITS)
    content = b"".join(_record(chr(point)) for point in points)
    # Most pages are alike, being all unassigned or all ideographs.
    return _pages.setdefault(content, HeapBuffer.of(len(content), content))


def _record(character: str) -> bytes:
    cases = character.lower(), character.upper(), character.title(), character.casefold()
    return struct.pack(
        f"{len(Character.fields)}q",
        sum(test(character) << bit for bit, test in enumerate(_TESTS)),
        unicodedata.decimal(character, 0),
        unicodedata.combining(character),
        CATEGORIES.index(unicodedata.category(character)),
        *(0 if changed == character else _packed(changed.encode()) for changed in cases),
    )


def _packed(content: bytes) -> int:
    assert 8 * len(content) <= SIZE_SHIFT
    return int.from_bytes(content, "little") | len(content) << SIZE_SHIFT
