"""A footer's bytes, and what they say of the whole file."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pelton.io.filesystem.formats import PARQUET_MAGIC, PARQUET_TRAILER_BYTES
from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet import thrift
from pelton.io.parquet.bounds import bytes_at
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet.outline import Outline, outline_footer
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.planner.common import limits
from pelton.planner.errors import (
    InvalidDataError,
    IOException,
    NotImplementedException,
)

_ENCRYPTED = b"PARE"
_USUAL_ROOM = 256
_CLOSING_BYTES = bytes(16)


class StoredSchema(NamedTuple):
    """A schema in Thrift, which files that are alike have in common."""

    content: bytes
    length: int

    def elements(self) -> list[thrift.Struct]:
        decoder = thrift.Decoder(self.content + _CLOSING_BYTES)
        return [decoder.struct() for _ in range(self.length)]


class Metadata(NamedTuple):
    schema: StoredSchema
    rows: int
    group_rows: list[int]
    notes: dict[bytes, bytes]
    writer: str


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn what reading a footer raises into Pelton's errors."""
    try:
        yield
    except (OSError, ValueError, LookupError) as error:
        if isinstance(error, OSError) and error.errno:
            raise IOException(f'Could not read "{path}": {os.strerror(error.errno)}') from None
        raise InvalidDataError(
            f'"{path}" is damaged, or is not a Parquet file: {str(error).strip()}'
        ) from None


def content_of(file: OpenFile) -> bytes:
    """The footer with its trailer, and nothing else of the file."""
    size = file.identity.size
    trailer = file.bytes_at(max(size - PARQUET_TRAILER_BYTES, 0), min(size, PARQUET_TRAILER_BYTES))
    if trailer.endswith(_ENCRYPTED):
        raise NotImplementedException(f'"{file.identity.path}" is encrypted, which is not supported')
    length = int.from_bytes(trailer[:4], "little") + PARQUET_TRAILER_BYTES
    if not trailer.endswith(PARQUET_MAGIC) or length > size:
        raise ValueError("it doesn't end with a footer" if size else "it is empty")
    limits.FOOTER_BYTES.check_file(length, file.identity.path)
    return file.bytes_at(size - length, length)


def metadata_of(footer: bytes, room: int = _USUAL_ROOM) -> Metadata:
    """Parse a footer without its trailer, at first with `room` for so many row groups and notes."""
    content, record = HeapBuffer.of(len(footer), footer), HeapBuffer.of(Outline.size)
    group_rows, notes = HeapBuffer.of(8 * room), HeapBuffer.of(16 * room)
    if not outline_footer(content, content + len(footer), record, room, group_rows, notes):
        raise ValueError("its footer is malformed")
    outline = Outline.view(record)
    if (needed := max(outline.groups, outline.notes)) > room:
        return metadata_of(footer, needed)
    pairs = struct.iter_unpack("2q", window(notes, 16 * outline.notes))
    return Metadata(
        StoredSchema(footer[outline.schema_start : outline.schema_end], outline.elements),
        outline.rows,
        list(struct.unpack(f"{outline.groups}q", window(group_rows, 8 * outline.groups))),
        {bytes_at(footer, key): bytes_at(footer, value) for key, value in pairs},
        bytes_at(footer, outline.writer).decode(errors="replace"),
    )
