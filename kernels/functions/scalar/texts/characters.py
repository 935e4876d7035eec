"""Code points, and letter case."""

from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import arrow, native
from pelton.planner.errors import DataError
from pelton.planner.types import INTEGER, VARCHAR

_LAST_CODE_POINT = 0x10FFFF
_FIRST_SURROGATE, _LAST_SURROGATE = 0xD800, 0xDFFF


@native("unicode ord", ((VARCHAR,), INTEGER), examples={"unicode('é')": 233, "unicode('')": -1})
def first_code_point(text: Text) -> int:
    """The code point of the first character, or -1."""
    if len(text) == 0:
        return -1
    lead = text.data[0]
    following = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & 0x7F >> following
    for position in range(1, min(following + 1, len(text))):
        point = point << 6 | text.data[position] & 0x3F
    return point


@native("ascii", ((VARCHAR,), INTEGER), examples={"ascii('Abc')": 65})
def ascii_code(text: Text) -> int:
    """The code point of the first character, or 0."""
    return max(first_code_point(text), 0)


@helper
def _character_size(point: int) -> int:
    return 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)


@native(
    "chr",
    ((INTEGER,), VARCHAR),
    examples={"chr(233)": "é"},
    size=_character_size,
    fails="{0} is not the code point of a character",
)
def character(space: U8, point: int) -> tuple[Text, bool]:
    """The character with a code point."""
    size, rest = _character_size(point), point
    for position in range(size - 1, 0, -1):
        space[position] = 0x80 | rest & 0x3F
        rest >>= 6
    space[0] = rest if size == 1 else 0xFF00 >> size | rest
    exists = 0 <= point <= _LAST_CODE_POINT and not _FIRST_SURROGATE <= point <= _LAST_SURROGATE
    return make_text(space, size), exists


@arrow("upper ucase", ((VARCHAR,), VARCHAR), examples={"upper('año')": "AÑO"})
def upper(texts: Any) -> Any:
    """The text with every letter in upper case."""
    return _by_arrow("utf8_upper", texts)


@arrow("lower lcase", ((VARCHAR,), VARCHAR), examples={"lower('AÑO')": "año"})
def lower(texts: Any) -> Any:
    """The text with every letter in lower case."""
    return _by_arrow("utf8_lower", texts)


def lower_constant(text: str) -> str:
    """What SQL's `lower` gives for a constant. Beyond ASCII, Python's own rules differ."""
    return text.lower() if text.isascii() else str(lower(text).as_py())


def _by_arrow(function: str, texts: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        return getattr(pc, function)(texts)
    except pa.ArrowInvalid as error:
        raise DataError(f"Could not change the case of a VARCHAR: {error}") from None
