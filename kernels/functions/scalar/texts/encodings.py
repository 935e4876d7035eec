"""Between texts and their UTF-8 bytes, and the escapes of URLs."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, is_below, make_text
from pelton.kernels.declarations.scalar import Space, native
from pelton.kernels.functions.scalar.casts.scanning import (
    LOWER_CASE,
    byte_at,
    hex_digit,
    is_digit,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, UPPER_A, digit_of
from pelton.kernels.functions.scalar.texts.scanning import continues_character
from pelton.planner.types import BIGINT, BLOB, VARCHAR

_PERCENT = ord("%")
_UNRESERVED = tuple(b"-._~")
_QUESTION, _REPLACE, _IGNORE, _STRICT = map(word, ("?", "replace", "ignore", "strict"))
_HIGH_BITS = ~0x7F7F7F7F7F7F7F7F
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
    return blob, _valid_until(blob, 0) == len(blob)


@helper
def _valid_until(blob: Text, at: int) -> int:
    while at < len(blob):
        if at + 8 <= len(blob) and not I64(blob.data + at)[0] & _HIGH_BITS:
            at += 8
            continue
        lead, second = blob.data[at], byte_at(blob, at + 1)
        if lead < 0x80:
            at += 1
            continue
        following = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
        # These ranges rule out overlong forms, surrogates, and points beyond Unicode's last.
        least = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        greatest = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        ok = 0xC2 <= lead <= 0xF4 and least <= second <= greatest
        for later in range(2, following + 1):
            ok &= continues_character(byte_at(blob, at + later))
        if not ok:
            break
        at += 1 + following
    return at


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
        space[end] = text.data[at]
        if text.data[at] == _PERCENT:
            high, low = hex_digit(byte_at(text, at + 1)), hex_digit(byte_at(text, at + 2))
            if max(high, low) < 16:
                space[end], at = high << 4 | low, at + 2
        at, end = at + 1, end + 1
    return decode(make_text(space, end))


@native(
    "decode",
    ((BLOB, VARCHAR), VARCHAR),
    examples={r"decode('a\xFF'::BLOB, 'replace')": "a?"},
    size=Space(per_byte=1),
    fails="{0} can't be decoded as UTF-8 with the treatment {1}",
)
def decode_leniently(space: U8, blob: Text, treatment: Text) -> tuple[Text, bool]:
    """The same, where `replace` puts `?` for each byte that isn't valid, `ignore` drops it and `strict`
    fails."""
    name, length = read_word(treatment, 0)
    start, end, ok = 0, 0, length == len(treatment) and name in (_REPLACE, _IGNORE, _STRICT)
    while start < len(blob):
        stop = _valid_until(blob, start)
        copy_bytes(space + end, blob.data + start, stop - start)
        start, end = stop + 1, end + stop - start
        if stop < len(blob):
            space[end], end, ok = _QUESTION, end + (name == _REPLACE), ok and name != _STRICT
    return make_text(space, end), ok
