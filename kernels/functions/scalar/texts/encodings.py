"""Between texts and their UTF-8 bytes, and the escapes of URLs."""

import re

from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import is_below, make_text
from pelton.kernels.declarations.scalar import Space, native
from pelton.kernels.functions.scalar.casts.scanning import LOWER_CASE, byte_at, hex_digit, is_digit
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, UPPER_A, digit_of
from pelton.kernels.functions.scalar.per_row import per_row
from pelton.kernels.functions.scalar.texts.scanning import continues_character
from pelton.planner.errors import DataError
from pelton.planner.types import BIGINT, BLOB, VARCHAR

_PERCENT = ord("%")
_UNRESERVED = tuple(b"-._~")
_ESCAPED_BYTE = re.compile(r"[\udc80-\udcff]")
_TEXT = ((VARCHAR,), VARCHAR)


@native("encode", ((VARCHAR,), BLOB), examples={"encode('é')": b"\xc3\xa9"})
def encode(text: Text) -> Text:
    """The bytes of a text, in UTF-8."""
    return text


@native(
    "decode", ((BLOB,), VARCHAR), examples={r"decode('\xC3\xA9'::BLOB)": "é"}, fails="{0} is not valid UTF-8"
)
def decode(blob: Text) -> tuple[Text, bool]:
    """The text that bytes spell in UTF-8."""
    at, ok = 0, True
    while ok and at < len(blob):
        lead, second = blob.data[at], byte_at(blob, at + 1)
        following = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
        # These ranges rule out overlong forms, surrogates, and points beyond Unicode's last.
        least = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        greatest = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        ok = lead < 0x80 or (0xC2 <= lead <= 0xF4 and least <= second <= greatest)
        for later in range(2, following + 1):
            ok &= continues_character(byte_at(blob, at + later))
        at += 1 + following
    return blob, ok


@native("bit_length", ((VARCHAR,), BIGINT), examples={"bit_length('é')": 16})
def bit_length(text: Text) -> int:
    """The number of bits in a text."""
    return 8 * len(text)


@native("url_encode", _TEXT, examples={"url_encode('a b/c')": "a%20b%2Fc"}, size=Space(per_byte=3))
def url_encode(space: U8, text: Text) -> Text:
    """The text with every byte escaped but letters, digits and `-._~`."""
    end = 0
    for at in range(len(text)):
        byte = text.data[at]
        if is_below((byte | LOWER_CASE) - LOWER_A, 26) or is_digit(byte) or byte in _UNRESERVED:
            space[end] = byte
            end += 1
        else:
            space[end] = _PERCENT
            space[end + 1], space[end + 2] = digit_of(byte >> 4, UPPER_A), digit_of(byte & 15, UPPER_A)
            end += 3
    return make_text(space, end)


@native(
    "url_decode",
    _TEXT,
    examples={"url_decode('a%20b+c')": "a b+c"},
    size=Space(per_byte=1),
    fails="The escapes in {0} are not valid UTF-8",
)
def url_decode(space: U8, text: Text) -> tuple[Text, bool]:
    """The text with the bytes that its escapes stand for."""
    at = end = 0
    while at < len(text):
        high, low = hex_digit(byte_at(text, at + 1)), hex_digit(byte_at(text, at + 2))
        is_escape = text.data[at] == _PERCENT and max(high, low) < 16
        space[end] = high << 4 | low if is_escape else text.data[at]
        at, end = at + 1 + 2 * is_escape, end + 1
    return decode(make_text(space, end))


@per_row(
    "decode", ((BLOB, VARCHAR), VARCHAR), examples={r"decode('a\xFF'::BLOB, 'replace')": "a?"}, can_fail=True
)
def decode_leniently(blob: bytes, treatment: str) -> str:
    """The same, where `replace` puts `?` for each byte that isn't valid, `ignore` drops it and `strict`
    fails."""
    replacement = {"replace": "?", "ignore": "", "strict": None}.get(treatment.lower(), False)
    text = blob.decode(errors="surrogateescape")
    if replacement is False or (replacement is None and _ESCAPED_BYTE.search(text)):
        raise DataError(f"{blob!r} can't be decoded as UTF-8 with the treatment {treatment!r}")
    return _ESCAPED_BYTE.sub(str(replacement), text)
