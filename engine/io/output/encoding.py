"""What a format must offer to be written. Any task encodes a chunk, and the parent puts chunks in order."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa


class Chunk(NamedTuple):
    """Some rows as buffers of bytes, and a `note` of them for the file's assembly."""

    buffers: Sequence[Any]
    note: Any = None


class Assembly:
    """Makes one file of its chunks, which it knows only by their sizes and notes."""

    def added(self, size: int, note: Any) -> bytes:
        """Learn of the next chunk, and return what goes in front of it."""
        return b""

    def ending(self, notes: Sequence[Any]) -> Iterable[Any]:
        """Yield the buffers that end the file, given what `Encoding.placed` made of each chunk's note."""
        return ()


class Encoding:
    """How a format turns rows into bytes. `chunk_rows` is the size that chunks should have.

    One that `is_serial` leaves its work to the assembly, and so stays on the calling thread.
    """

    extension = ""
    chunk_rows = 1 << 17
    is_serial = False

    def encode(self, table: pa.Table, *, is_first: bool) -> Chunk:
        raise NotImplementedError

    def placed(self, note: Any, offset: int) -> Any:
        """Return what the file's ending needs to know of a chunk that lies at this offset."""
        return None

    def opening(self) -> bytes:
        """What starts a file, where no chunk has been encoded as the first."""
        return b""

    def for_files_of(self, size: int) -> "Encoding":
        """The encoding for files that end at the first chunk to reach `size` bytes."""
        return self

    def assembly(self) -> Assembly:
        return Assembly()
