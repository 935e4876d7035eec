"""The Snappy kernel beside cramjam, on streams that no compressor would write, sound or not."""

import random

import cramjam
from hypothesis import given, settings
from hypothesis import strategies as st

from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet.pages import Page
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer

INFLATE = Kernel("from pelton.kernels.formats.parquet.pages import inflate as kernel\n", 2)
FENCE = b"\xa5" * 256


def literal(rng, length):
    return bytes([length - 1 << 2]) + rng.randbytes(length)


def copy(rng, length, offset):
    if 4 <= length < 12 and offset < 2048 and rng.random() < 0.6:
        return bytes([offset >> 8 << 5 | length - 4 << 2 | 1, offset & 255])
    kind = 3 if rng.random() < 0.02 else 2
    return bytes([length - 1 << 2 | kind]) + offset.to_bytes(2 * (kind - 1), "little")


def elements(rng, words, odd_share):
    """Mostly a literal and a copy to each word, in stretches that count upwards or don't."""
    stream, size, is_counting = bytearray(literal(rng, 8)), 8, False
    for _ in range(words):
        is_counting ^= rng.random() < 0.02
        own, offset = rng.randint(1, 4), rng.randint(8, min(size, 65535))
        copied = 8 - own
        if rng.random() < odd_share:
            own, copied, offset = rng.randint(0, 20), rng.randint(1, 64), rng.randint(1, 8)
            copied += -(own + copied) % 8 * (copied < 57 and rng.random() < 0.9)
        elif is_counting:
            own, copied, offset = 1, 7, 8
        stream += literal(rng, own) if own else b""
        stream += b"\x0d\x08" if (copied, offset) == (7, 8) else copy(rng, copied, offset)
        size += own + copied
    return stream, size


def any_elements(rng, count):
    """Literals and copies of every length, from near and far."""
    stream, size = bytearray(literal(rng, 1)), 1
    for _ in range(count):
        length = rng.randint(1, rng.choice([8, 8, 20, 60]))
        if rng.random() < 0.3:
            stream += literal(rng, length)
        else:
            length += rng.choice([0, 4])
            stream += copy(rng, length, rng.randint(1, min(size, rng.choice([40, 2000, 65535, 65535]))))
        size += length
    return stream, size


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def ours(stream, size):
    source, room = HeapBuffer.of(len(stream), stream), size + PADDING
    target = HeapBuffer.of(room + 2 * len(FENCE), FENCE + bytes(room) + FENCE)
    page = Page.view(record := HeapBuffer.of(Page.size))
    page.source, page.end, page.content, page.content_size = (
        source,
        source + len(stream),
        target + len(FENCE),
        size,
    )
    is_sound = all(INFLATE(record, wanted) for wanted in (size // 7, size // 2, size))
    assert window(target, len(FENCE)) == FENCE == window(target + len(FENCE) + room, len(FENCE))
    return bytes(window(page.content, size)) if is_sound else None


def theirs(stream):
    try:
        return bytes(cramjam.snappy.decompress_raw(stream))
    except cramjam.DecompressionError:
        return None


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(), st.sampled_from([3, 40, 300, 3000]), st.sampled_from([0, 0.01, 0.3, None]))
def test_streams_and_their_damaged_copies(seed, words, odd_share):
    rng = random.Random(seed)
    body, size = any_elements(rng, words) if odd_share is None else elements(rng, words, odd_share)
    assert ours(varint(size) + body, size) == theirs(varint(size) + body) is not None
    for _ in range(20):
        damaged, claimed = bytearray(body), size
        if (fault := rng.random()) < 0.7:
            damaged[rng.randrange(len(body) if fault < 0.4 else min(len(body), 20))] = rng.choice(
                [0, 7, 8, rng.randrange(256)]
            )
        elif fault < 0.85:
            del damaged[rng.randrange(len(body)) :]
        else:
            claimed = rng.randint(1, size + 20)
        stream = varint(claimed) + damaged
        assert ours(stream, claimed) == theirs(stream)
