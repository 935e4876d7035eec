"""A column chunk's Bloom filter, which can show that a value is absent.

It is blocks of eight words. A value's hash picks a block, and one bit in each of its words.
"""

import re
import struct
from functools import lru_cache

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet.thrift import Decoder

_BLOCK = struct.Struct("<8I")
_SALTS = (0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D, 0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31)
# A header has the filter's size in bytes, and names the only algorithm, hash and compression that there are.
_HEADER = re.compile(rb"\x15[\x80-\xff]{0,4}[\x00-\x7f](\x1c\x1c\x00\x00){3}\x00")
# The header is read with this much of the filter, which is all of most.
_FIRST_BYTES = 4096

_WORD = (1 << 64) - 1
_PRIMES = (0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5)


class BloomFilter:
    """The filter at a file's `offset`. One that makes no sense may have anything."""

    def __init__(self, file: OpenFile, offset: int) -> None:
        self._file, self._offset, room = file, offset, max(file.identity.size - offset, 0)
        self._held = file.bytes_at(offset, min(_FIRST_BYTES, room)) if room else b""
        self._start = self._blocks = 0
        if header := _HEADER.match(self._held):
            size = Decoder(header[0]).struct()[1][1]
            if 0 < size <= room - header.end() and size % _BLOCK.size == 0:
                self._start, self._blocks = header.end(), size // _BLOCK.size

    def may_have(self, stored: bytes) -> bool:
        if not self._blocks:
            return True
        high, low = divmod(xxh64(stored), 1 << 32)
        at = self._start + (high * self._blocks >> 32) * _BLOCK.size
        block = self._held[at : at + _BLOCK.size]
        words = _BLOCK.unpack(
            block if len(block) == _BLOCK.size else self._file.bytes_at(self._offset + at, _BLOCK.size)
        )
        return all(word >> (low * salt >> 27 & 31) & 1 for word, salt in zip(words, _SALTS, strict=True))


@lru_cache(1024)
def xxh64(content: bytes) -> int:
    """Hash bytes by XXH64, with the seed 0.

    >>> hex(xxh64(b""))
    '0xef46db3751d8e999'
    """
    first, second, third, fourth, fifth = _PRIMES
    at, state = len(content) & -32, fifth
    if at:
        lanes = [first + second, second, 0, -first]
        for stripe in struct.iter_unpack("<4Q", content[:at]):
            lanes = list(map(_round, lanes, stripe))
        state = sum(map(_rotated, lanes, (1, 7, 12, 18)))
        for lane in lanes:
            state = (state ^ _round(0, lane)) * first + fourth
    state += len(content)
    while at < len(content):
        size = next(size for size in (8, 4, 1) if at + size <= len(content))
        number, at = int.from_bytes(content[at : at + size], "little"), at + size
        if size == 8:
            state = _rotated(state ^ _round(0, number), 27) * first + fourth
        elif size == 4:
            state = _rotated(state ^ number * first, 23) * second + third
        else:
            state = _rotated(state ^ number * fifth, 11) * first
    state &= _WORD
    state = (state ^ state >> 33) * second & _WORD
    state = (state ^ state >> 29) * third & _WORD
    return state ^ state >> 32


def _rotated(number: int, bits: int) -> int:
    number &= _WORD
    return (number << bits | number >> 64 - bits) & _WORD


def _round(lane: int, word: int) -> int:
    return _rotated(lane + word * _PRIMES[1], 31) * _PRIMES[0] & _WORD
