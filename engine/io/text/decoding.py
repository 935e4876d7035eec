"""Text is in the encoding that its byte-order mark names, or else in the one that is given, or else UTF-8."""

import codecs

from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.text.rows import is_ascii

UTF8 = "UTF-8"
# Longest first, since the mark of UTF-32 starts as that of UTF-16 does.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CHECKED_BYTES = 16 << 10


def marked_encoding(first_bytes: bytes) -> str:
    """The encoding that a byte-order mark names, if there is one. It decodes the mark as U+FEFF."""
    return next((name for mark, name in _MARKS.items() if first_bytes.startswith(mark)), "")


def bad_bytes(data: int, size: int) -> list[int]:
    """Return the offsets of the bytes that are no UTF-8."""
    if is_ascii(data, size):
        return []
    content, places, position = window(data, size), [], 0
    while position < size:
        try:
            position += codecs.utf_8_decode(
                content[position : position + _CHECKED_BYTES], "strict", position + _CHECKED_BYTES >= size
            )[1]
        except UnicodeDecodeError as error:
            places.append(position + error.start)
            position += error.end
    return places


def decoded(content: bytes) -> str:
    """Decode bytes for a look or a message. Bad ones are replaced here, and refused where rows are read."""
    return content.decode(errors="replace")


def naming_encoding(option: str = "encoding = '{}'") -> str:
    return f"Name the file's encoding, as in {option.format('cp1252')} for what Excel saves on Windows"
