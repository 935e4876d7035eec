"""Finds groups by dictionary codes, so that each distinct key of a batch is hashed once."""

import math
from collections.abc import Sequence

from pelton.kernels.native.declare import kernel
from pelton.kernels.native.memory import U8, U32
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import Lazy, Selection


class CodedKeys:
    """One code for each row's whole key, and the first row that has each."""

    def __init__(self, codes: Selection, possible: int) -> None:
        self._codes, self._possible = codes, possible
        seen, firsts = zeroed(possible), allocate(4 * codes.rows)
        self.firsts = Selection(firsts, _first_rows(codes.data, codes.rows, seen, firsts))

    @staticmethod
    def of(keys: Sequence[Lazy], rows: int) -> "CodedKeys | None":
        """None unless the keys are all dictionaries, with few combinations for this many rows."""
        encoded = []
        for key in keys:
            values, codes = key.encoded()
            if codes is None:
                return None
            encoded.append((values.rows, codes))
        possible = math.prod(size for size, _ in encoded)
        if 2 * possible > rows:
            return None
        combined = encoded[0][1]
        for size, codes in encoded[1:]:
            data = allocate(4 * rows)
            _combine(combined.data, size, codes.data, rows, data)
            combined = Selection(data, rows)
        return CodedKeys(combined, possible)

    def spread(self, groups: Selection) -> Selection:
        """Every row's group, from those of the `firsts`."""
        by_code = allocate(4 * self._possible)
        self.firsts.of(self._codes).scatter(4, groups.data, by_code)
        return Selection(self._codes.gather(4, by_code), self._codes.rows)


@kernel
def _combine(codes: U32, size: int, next_codes: U32, rows: int, combined: U32) -> int:
    for row in range(rows):
        combined[row] = codes[row] * size + next_codes[row]
    return 0


@kernel
def _first_rows(codes: U32, rows: int, seen: U8, firsts: U32) -> int:
    count = 0
    for row in range(rows):
        code = codes[row]
        firsts[count] = row
        count += 1 - seen[code]
        seen[code] = 1
    return count
