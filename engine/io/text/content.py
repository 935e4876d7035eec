"""A text file's *content*: its bytes once decompressed, and in UTF-8."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pelton.io.filesystem.opening import FileIdentity, open_file
from pelton.io.filesystem.stores import failure
from pelton.io.text.decoding import marked_encoding
from pelton.planner.errors import InvalidDataError, NotImplementedException

Fill = Callable[[memoryview], int]

_BLOCK_BYTES = 1 << 20
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "lz4": rb"\x04\x22\x4d\x18",
}
_NO_TEXT = {
    "a ZIP archive or an Excel workbook": rb"PK\x03\x04",
    "an old Excel workbook": rb"\xd0\xcf\x11\xe0",
    "compressed with xz": rb"\xfd7zXZ",
    "a Parquet file": rb"PAR1\x15",
    "an Arrow file": rb"ARROW1\0",
}
_PEEKED_BYTES = 512
# What can't be decoded becomes a lone surrogate, which is no UTF-8 either. So it is refused with its row.
_SPOILING = "pelton.spoil"
codecs.register_error(_SPOILING, lambda error: ("\udcff", getattr(error, "end", 0)))


class Content(NamedTuple):
    """A file's bytes as UTF-8 text. `encoding` is one that must be transcoded, if any."""

    file: FileIdentity
    compression: str = ""
    encoding: str = ""

    @property
    def is_seekable(self) -> bool:
        return not self.compression and not self.encoding

    def opened(self, start: int = 0, end: int | None = None) -> Fill:
        """A function that fills a buffer with the next bytes, and says how many: too few only at the end."""
        if self.is_seekable:
            return self._range(start, self.file.size if end is None else end)
        return _filling(_between(self._blocks(), start, end))

    def bytes_at(self, start: int, size: int) -> bytes:
        buffer = bytearray(min(size, self.file.size - start) if self.is_seekable else size)
        return bytes(buffer[: self.opened(start)(memoryview(buffer))])

    def lines_before(self, offsets: Iterable[int]) -> dict[int, int]:
        """How many lines end before each offset, none of which divides a CRLF."""
        counts, position, lines, follows_return = {}, 0, 0, False
        fill, buffer = self.opened(), bytearray(_BLOCK_BYTES)
        for offset in sorted(set(offsets)):
            while size := fill(memoryview(buffer)[: offset - position]):
                lines += count_lines(bytes(buffer[:size])) - (follows_return and buffer[:1] == b"\n")
                position, follows_return = position + size, buffer[size - 1 : size] == b"\r"
            counts[offset] = lines
        return counts

    def _range(self, start: int, end: int) -> Fill:
        file = open_file(self.file)

        def fill(target: memoryview) -> int:
            nonlocal start
            size = max(min(len(target), end - start), 0)
            file.read_into(target[:size], start)
            start += size
            return size

        return fill

    def _blocks(self) -> Iterator[bytes]:
        import pyarrow as pa

        file, path = open_file(self.file), self.file.path
        decoder = codecs.getincrementaldecoder(self.encoding)(_SPOILING) if self.encoding else None
        # Blocks start small, since many files are opened only for their first rows.
        size = _PEEKED_BYTES
        try:
            with pa.input_stream(file.as_arrow(), self.compression or None) as stream:
                while block := stream.read(size):
                    yield decoder.decode(block).encode(errors="surrogatepass") if decoder else block
                    size = min(8 * size, _BLOCK_BYTES)
            file.check_unchanged()
            yield decoder.decode(b"", final=True).encode(errors="surrogatepass") if decoder else b""
        except UnicodeError as error:
            raise InvalidDataError(
                f'"{path}", line 1 is not {self.encoding} text: {error}. Set the option encoding, as to '
                "'utf-16-le' or 'utf-16-be'"
            ) from None
        except (OSError, pa.ArrowException) as error:
            if isinstance(error, OSError) and error.errno:
                raise failure("read", path, error) from None
            file.check_unchanged()
            raise InvalidDataError(f'"{path}" is damaged or cut short: {error}') from None


def content_of(file: FileIdentity, encoding: str, first_bytes: bytes) -> Content:
    """Detect compression and encoding by the bytes, since names lie. A byte-order mark beats `encoding`."""
    compression = _found(_COMPRESSIONS, first_bytes)
    if compression:
        first_bytes = Content(file, compression).bytes_at(0, _PEEKED_BYTES)
    if kind := _found(_NO_TEXT, first_bytes):
        raise NotImplementedException(f'"{file.path}" is {kind}, which can\'t be read as text')
    encoding = marked_encoding(first_bytes) or encoding
    return Content(file, compression, "" if encoding in ("utf-8", "utf-8-sig", "ascii") else encoding)


def _found(signatures: dict[str, bytes], first_bytes: bytes) -> str:
    return next((name for name, signature in signatures.items() if re.match(signature, first_bytes)), "")


def count_lines(text: bytes) -> int:
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def _between(blocks: Iterator[bytes], start: int, end: int | None) -> Iterator[memoryview]:
    position = 0
    for block in blocks:
        yield memoryview(block)[max(start - position, 0) : None if end is None else end - position]
        position += len(block)
        if end is not None and position >= end:
            return


def _filling(blocks: Iterator[memoryview]) -> Fill:
    rest: memoryview | None = memoryview(b"")

    def fill(target: memoryview) -> int:
        nonlocal rest
        done = 0
        while rest is not None and done < len(target):
            count = min(len(rest), len(target) - done)
            target[done : done + count] = rest[:count]
            done += count
            rest = rest[count:] if done == len(target) else next(blocks, None)
        return done

    return fill
