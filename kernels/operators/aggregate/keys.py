"""Group keys, whose first few NULL flags ride in the hash.

Nearly every column of a file may be NULL, and a flag of its own would often cost the key a whole word. A
table compares hashes as well as keys, so a NULL never equals a zero.
"""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, Bools
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.keys.packing import KeyLayout
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Vector
from pelton.planner.types import SqlType

HASH_BYTES = 8
# Keys that differ only in these bits want the same slot, so there must be few.
_FLAG_BITS = [1 << bit for bit in range(32, 36)]


class GroupKeys:
    def __init__(self, types: Sequence[SqlType], nullable: Sequence[bool]) -> None:
        self._bits = dict(zip((at for at, may in enumerate(nullable) if may), _FLAG_BITS, strict=False))
        self._layout = KeyLayout(types, [may and at not in self._bits for at, may in enumerate(nullable)])
        self.count, self.words, self.texts = len(types), self._layout.words, self._layout.texts

    def pack(self, vectors: Sequence[Vector], rows: int) -> tuple[int, int]:
        """Pack the keys, and return them with their hashes."""
        keys = self._layout.pack(vectors, rows, zero_nulls=True)
        hashes = self._layout.hashes(keys, rows, kept_bits=~sum(self._bits.values()))
        for index, bit in self._bits.items():
            if vectors[index].valid:
                _flag_nulls(vectors[index].valid, bit, rows, hashes)
        return keys, hashes

    def unpack(self, index: int, rows: int, stride: int, count: int, owner: object) -> Vector:
        """Unpack one key column from rows that are each a hash and then a key."""
        vector = self._layout.unpack(index, rows + HASH_BYTES, stride, count, owner)
        if index in self._bits:
            valid = allocate(count)
            vector.valid = valid if _read_flags(rows, stride >> 3, self._bits[index], count, valid) else 0
        return vector


@kernel
def _flag_nulls(valid: Bools, bit: int, rows: int, hashes: I64) -> None:
    for row in range(rows):
        hashes[row] |= choose(valid[row], 0, bit)


@kernel
def _read_flags(hashes: I64, words: int, bit: int, rows: int, valid: Bools) -> int:
    """Read a column's validity from its bit of the hashes. Returns 0 unless some row is NULL."""
    found = 0
    for row in range(rows):
        flag = hashes[row * words] & bit
        valid[row] = flag == 0
        found |= flag
    return found
