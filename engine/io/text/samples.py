"""The bytes that a file's layout and types are guessed from."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pelton.io.filesystem.opening import FileIdentity
from pelton.io.text.chunks import CHUNK_BYTES, Body, Chunk
from pelton.io.text.content import Content, content_of, count_lines
from pelton.io.text.decoding import UTF8, bad_bytes, naming_encoding
from pelton.planner.errors import InvalidDataError

# A file of up to this size is looked at whole. A larger one gives its head, its tail, and spots in between.
WHOLE_BYTES = 4 << 20
_HEAD_BYTES = 1 << 20
_SPOTS, _SPOT_BYTES = 8, 64 << 10
# Many files share one allowance.
_ALL_FILES_BYTES, _LEAST_HEAD_BYTES = 16 << 20, 4 << 10
# Plain letters in UTF-16 or UTF-32 would pass for UTF-8, with NULs between them.
_WIDE_LETTERS = re.compile(rb"\0{0,3}(?:[^\0]{1,2}\0{1,3}){3}")


class Head(NamedTuple):
    """The first bytes of a file's content."""

    content: Content
    text: bytes
    is_whole: bool

    def longer(self) -> "Head":
        return _read(self.content, 8 * len(self.text))

    def check_encoding(self, start: int, end: int) -> None:
        """Raise unless these whole lines are text. It is for lines that no row would be refused for."""
        chunk, place = Chunk.of(self.text[start:end]), f'"{self.content.file.path}", line'
        for bad in bad_bytes(chunk.data, chunk.size):
            line, encoding = count_lines(self.text[: start + bad]) + 1, self.content.encoding or UTF8
            raise InvalidDataError(f"{place} {line} is not valid {encoding}. {naming_encoding()}")


def head_of(file: FileIdentity, encoding: str, files: int) -> Head:
    share = max(_ALL_FILES_BYTES // files, _LEAST_HEAD_BYTES)
    size = min(share, WHOLE_BYTES if file.size < WHOLE_BYTES else _HEAD_BYTES)
    raw = _read(Content(file), size)
    content = content_of(file, encoding, raw.text)
    head = raw if content.is_seekable else _read(content, size)
    if _WIDE_LETTERS.match(head.text):
        raise InvalidDataError(
            f'"{file.path}", line 1 has NUL bytes, as UTF-16 with no byte-order mark would. '
            f"{naming_encoding()}, or encoding = 'utf-16-le'"
        )
    return head


def _read(content: Content, size: int) -> Head:
    text = content.bytes_at(0, size)
    return Head(content, text, len(text) < size)


def first_rows(head: Head, body: Body) -> bytes:
    """The whole rows of the head."""
    text = head.text[body.start : body.end]
    if head.is_whole:
        return text
    chunk = Chunk.of(text)
    return text[: body.framing.last_end(chunk.data, chunk.size)]


def later_rows(head: Head, body: Body, files: int, wanted_bytes: float) -> Iterator[Chunk]:
    """Rows from beyond the head: spots of them, and all those within `wanted_bytes` of the start."""
    if head.is_whole:
        return
    if wanted_bytes > len(head.text):
        for chunk in body.chunks():
            yield chunk
            if chunk.is_last or chunk.offset + chunk.size >= wanted_bytes:
                break
    spots = min(_SPOTS, _ALL_FILES_BYTES // files // _SPOT_BYTES // 4) if body.is_splittable else 0
    first, last = max(len(head.text), body.start), body.limit - _SPOT_BYTES
    places = {max(first + (last - first) * (at + 1) // spots, first) for at in range(spots)}
    if text := b"\n".join(body.spot(place, _SPOT_BYTES).rstrip(b"\r\n") for place in sorted(places)):
        yield Chunk.of(text)


def joined(texts: Sequence[bytes]) -> list[Chunk]:
    """The rows of many files in few chunks."""
    groups: list[list[bytes]] = [[]]
    size = 0
    for text in texts:
        if size > CHUNK_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(text)
        groups[-1] += [b"\n"] * (text[-1:] not in b"\r\n")
        size += len(text)
    return [Chunk.of(b"".join(group)) for group in groups]
