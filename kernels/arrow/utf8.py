"""A quick proof that text is valid UTF-8, which spares most of it Arrow's check of every character."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import below_mask, match_mask

_BLOCK_BYTES = 32


@helper
def is_surely_utf8(content: U8, size: int) -> bool:
    """Whether the bytes are surely UTF-8: False for 4-byte characters and 3-byte ones with a restricted byte.

    It reads whole blocks. A mask has a bit for each byte of one, and bytes from 0x80 on compare as negative.
    """
    doubts = expected = 0
    for start in range(0, size, _BLOCK_BYTES):
        block, own = content + start, (1 << min(size - start, _BLOCK_BYTES)) - 1
        following, overlong = below_mask(block, 0xC0), below_mask(block, 0xC2)
        up_to_pairs = below_mask(block, 0xE0)
        up_to_triples, not_ascii = below_mask(block, 0xF0), below_mask(block, 0)
        leads, long_leads = (up_to_triples ^ overlong) & own, (up_to_triples ^ up_to_pairs) & own
        rare = (
            following ^ overlong
            | up_to_triples ^ not_ascii
            | match_mask(block, 0xE0)
            | match_mask(block, 0xED)
        )
        expected |= leads << 1 | long_leads << 2
        doubts |= rare & own | (expected & 0xFFFFFFFF) ^ (following & own)
        expected >>= _BLOCK_BYTES
    return doubts | expected == 0
