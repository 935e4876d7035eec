"""The bytes that a file's layout and types are guessed from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pelton.files.opening import FileIdentity
from pelton.sources.text.content import Content, content_of
from pelton.sources.text.decoding import decoded
from pelton.sources.text.pieces import PIECE_BYTES, Body, Piece

# A file of up to this size is looked at whole. A larger one gives its head, its tail, and spots in between.
WHOLE_BYTES = 4 << 20
_HEAD_BYTES = 1 << 20
_SPOTS, _SPOT_BYTES = 8, 64 << 10
# Many files share one allowance.
_ALL_FILES_BYTES, _LEAST_HEAD_BYTES = 16 << 20, 4 << 10


class Head(NamedTuple):
    """The first bytes of a file's content."""

    content: Content
    text: bytes
    is_whole: bool

    def longer(self) -> "Head":
        return _read(self.content, 8 * len(self.text))


def head_of(file: FileIdentity, encoding: str, files: int) -> Head:
    share = max(_ALL_FILES_BYTES // files, _LEAST_HEAD_BYTES)
    size = min(share, WHOLE_BYTES if file.size < WHOLE_BYTES else _HEAD_BYTES)
    raw = _read(Content(file), size)
    content = content_of(file, encoding, raw.text)
    return raw if content.is_seekable else _read(content, size)


def _read(content: Content, size: int) -> Head:
    text = content.bytes_at(0, size)
    return Head(content, text, len(text) < size)


def first_rows(head: Head, body: Body) -> bytes:
    """The whole rows of the head."""
    text = head.text[body.start : body.end]
    if head.is_whole:
        return text
    piece = Piece.of(text)
    return text[: body.framing.last_end(piece.data, piece.size)]


def later_rows(head: Head, body: Body, files: int, wanted_bytes: float) -> Iterator[Piece]:
    """Rows from beyond the head: spots of them, and all those within `wanted_bytes` of the start."""
    if head.is_whole:
        return
    if wanted_bytes > len(head.text):
        for piece in body.pieces():
            yield piece
            if piece.is_last or piece.offset + piece.size >= wanted_bytes:
                break
    spots = min(_SPOTS, _ALL_FILES_BYTES // files // _SPOT_BYTES // 4) if body.is_splittable else 0
    first, last = max(len(head.text), body.start), body.limit - _SPOT_BYTES
    places = {max(first + (last - first) * (at + 1) // spots, first) for at in range(spots)}
    if text := b"\n".join(body.spot(place, _SPOT_BYTES).rstrip(b"\r\n") for place in sorted(places)):
        yield Piece.of(text)


def joined(texts: Sequence[bytes]) -> list[Piece]:
    """The rows of many files in few pieces. Each is decoded first, since their encodings may differ."""
    groups: list[list[bytes]] = [[]]
    size = 0
    for text in texts:
        if size > PIECE_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(text if text.isascii() or len(texts) == 1 else decoded(text).encode())
        groups[-1] += [b"\n"] * (text[-1:] not in b"\r\n")
        size += len(text)
    return [Piece.of(b"".join(group)) for group in groups]
