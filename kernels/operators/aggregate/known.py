"""Remembers the group of each combination of codes, so that only a new one's key is packed and looked up.

What is remembered serves later batches too, for as long as the codes mean the same. They do for a join's
build side, and for an integer that stays within a range. A file's dictionaries change with each row group.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32
from pelton.kernels.compiler.primitives import choose, unlikely
from pelton.kernels.operators.aggregate.codes import combined, range_codes
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.table import GroupTable, RowLayout
from pelton.kernels.vectors.bounds import bounds_of, integer_storage
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import AnyVector, NestedVector, Selection, Vector, resolved
from pelton.planner.types import BIGINT_MAX

_UNKNOWN = 0xFFFFFFFF
# With more, a look-up misses the cache as the group table's would.
_MOST_CODES = 1 << 21
_CODES_PER_ROW_SEEN = 16
# With so many rows for each combination, finding their groups again for each batch costs nothing.
_ROWS_PER_CHEAP_CODE = 64
# Where new codes come more often, looking for them without a branch is quicker.
_ROWS_PER_MISPREDICTION = 16
_MOST_COMPACTED_ENTRIES = 1 << 15
_LEAST_ROWS = 2048
_BATCHES_BETWEEN_RETRIES = 16

_Values = Vector | NestedVector


class _Coding(NamedTuple):
    """Codes below `size` for some keys. Two batches' codes mean the same if they have one `meaning`."""

    meaning: object
    size: int
    is_lasting: bool
    codes: Callable[[], Selection]


class _Dictionaries:
    """The values of keys that share their codes."""

    def __init__(self, values: Sequence[_Values]) -> None:
        self.values, self.entries, self.is_lasting = values, min(each.rows for each in values), True
        self._compacted: tuple[Selection, int] | None = None

    def coding(self, codes: Selection) -> _Coding:
        if not self._compacted:
            return _Coding(self, self.entries, self.is_lasting, lambda: codes)
        numbers, size = self._compacted
        return _Coding(numbers, size, True, partial(codes.of, numbers))

    def compact(self, most_entries: int) -> bool:
        """Give equal entries one code, as the days of a year may have. Returns whether it has done so now."""
        if self._compacted or not self.is_lasting or not 1 < self.entries <= most_entries:
            return False
        vectors = [each.flat() for each in self.values]
        keys = GroupKeys([each.type for each in vectors], [bool(each.valid) for each in vectors])
        table = GroupTable(RowLayout(keys, 0, (), ()), self.entries)
        packed, hashes = keys.pack(vectors, self.entries)
        self._compacted = table.find(packed, 8 * keys.words, hashes, 8, self.entries), table.count
        return True


class _Range:
    """The integers that one key has had, and the wider range that its codes cover."""

    def __init__(self) -> None:
        self._seen: tuple[int, int] | None = None
        self._covered = 0, -1

    def coding(self, key: AnyVector, rows: int) -> _Coding:
        values, codes = key.encoded()
        if codes and values.rows > rows:
            values, codes = key.flat(), None
        least, greatest = bounds_of(values) or self._seen or (0, 0)
        first, last = self._seen or (least, greatest)
        is_covered = self._covered[0] <= least and greatest <= self._covered[1]
        # Sorted keys move on, and never come back.
        is_lasting = is_covered or not self._seen or (least < last and first < greatest)
        if is_lasting:
            least, greatest = min(least, first), max(greatest, last)
        self._seen = least, greatest
        if not is_covered:
            slack = (greatest - least) // 16 * is_lasting
            self._covered = max(least - slack, -BIGINT_MAX - 1), min(greatest + slack, BIGINT_MAX)
        start, end = self._covered

        def coded() -> Selection:
            own = range_codes(values, start)
            return Selection(codes.gather(4, own.data), rows) if codes else own

        return _Coding(self._covered, end - start + 2, is_lasting, coded)


class KnownGroups:
    """Finds the groups of one table by their keys' codes, in at most `most_bytes`."""

    def __init__(self, most_bytes: int) -> None:
        self._most_codes = min(most_bytes // U32.width, _MOST_CODES)
        self._dictionaries: dict[tuple[int, ...], _Dictionaries] = {}
        self._ranges: dict[int, _Range] = {}
        self._meanings: list[object] | None = None
        self._groups = self._unseen = self._rows_seen = self._resting = 0
        # Whether the last batch's codes will serve the next, and whether many of its rows had new ones.
        self.is_lasting = self._had_many_new = False

    def forget(self) -> None:
        """Note that the table has been cleared."""
        self._meanings = None

    def __call__(
        self, keys: Sequence[AnyVector], rows: int, find: Callable[[Selection], Selection]
    ) -> Selection | None:
        """Every row's group, or None if codes are no help. `find` gives the groups of some rows."""
        self._rows_seen += rows
        codings = self._codings(keys, rows)
        self.is_lasting = codings is not None and all(each.is_lasting for each in codings)
        if not codings:
            return None
        codes = combined([(each.codes(), each.size) for each in codings])
        meanings = [each.meaning for each in codings]
        if meanings != self._meanings:
            self._unseen = math.prod(each.size for each in codings)
            self._groups = allocate(U32.width * self._unseen)
            ctypes.memset(self._groups, 0xFF, U32.width * self._unseen)
        self._meanings = None  # Until the new codes have their groups, which may fail.
        groups, firsts = allocate(4 * rows), allocate(4 * min(rows, self._unseen))
        count = _find_new(codes.data, rows, self._groups, self._unseen, self._had_many_new, firsts, groups)
        self._had_many_new = _ROWS_PER_MISPREDICTION * count > rows
        if count:
            new = Selection(firsts, count)
            Selection(new.gather(4, codes.data), count).scatter(4, find(new).data, self._groups)
            self._unseen -= count
            groups = codes.gather(4, self._groups)
        self._meanings = meanings
        return Selection(groups, rows)

    def _codings(self, keys: Sequence[AnyVector], rows: int) -> list[_Coding] | None:
        parts = self._parts(keys)
        coded = [shared[0].coding(shared[1]) for shared in parts.values() if shared]
        is_all_coded = len(coded) == len(parts)
        if is_all_coded and _ROWS_PER_CHEAP_CODE * math.prod(each.size for each in coded) <= rows:
            return coded
        self._resting -= 1
        if self._resting <= 0 and self._rows_seen >= _LEAST_ROWS:
            codings = self._longest_lasting(keys, parts, rows)
            # Unless they last, ranges are only more work than codes that are at hand.
            is_needless = is_all_coded and not all(each.is_lasting for each in codings or ())
            if codings and not (is_needless and self._fits(coded, rows)):
                return codings
            # Only the second batch shows which dictionaries don't last.
            self._resting = _BATCHES_BETWEEN_RETRIES * (self._rows_seen > rows)
        return coded if is_all_coded and self._fits(coded, rows) else None

    def _parts(
        self, keys: Sequence[AnyVector]
    ) -> dict[tuple[int, ...], tuple[_Dictionaries, Selection] | None]:
        """Gather the positions of the keys that share codes. One that has none stands alone."""
        parts: dict[tuple[int, ...], tuple[_Dictionaries, Selection] | None] = {}
        sharing: dict[Selection, dict[int, _Values]] = {}
        for at, key in enumerate(keys):
            values, codes = resolved(key)
            if codes:
                sharing.setdefault(codes, {})[at] = values
            else:
                parts[at,] = None
        earlier, self._dictionaries = self._dictionaries, {}
        for codes, own in sharing.items():
            known = earlier.get(places := tuple(own))
            if known and all(map(operator.is_, known.values, own.values())):
                known.is_lasting = True
            else:  # The first are taken to last, until others replace them.
                known = _Dictionaries(list(own.values()))
                known.is_lasting = not earlier
            self._dictionaries[places], parts[places] = known, (known, codes)
        return parts

    def _longest_lasting(
        self,
        keys: Sequence[AnyVector],
        parts: dict[tuple[int, ...], tuple[_Dictionaries, Selection] | None],
        rows: int,
    ) -> list[_Coding] | None:
        """Code integers by their ranges, unless their dictionary lasts."""
        ranged: list[_Coding] = []
        kept: list[tuple[_Dictionaries, Selection]] = []
        for places, shared in parts.items():
            are_integers = all(integer_storage(resolved(keys[at])[0].type) for at in places)
            if shared and (shared[0].is_lasting or not are_integers):
                kept.append(shared)
            elif are_integers:
                for at in places:
                    own = self._ranges.setdefault(at, _Range()).coding(keys[at], rows)
                    ranged.append(own._replace(meaning=(at, own.meaning)))
                    if math.prod(each.size for each in ranged) > self._most_codes:
                        return None
            else:
                return None
        while True:
            codings = ranged + [dictionaries.coding(codes) for dictionaries, codes in kept]
            if self._fits(codings, rows):
                return codings
            most_entries = min(self._rows_seen, _MOST_COMPACTED_ENTRIES)
            if not any(
                each.compact(most_entries) for each in sorted((each for each, _ in kept), key=_ENTRIES)
            ):
                return None

    def _fits(self, codings: Sequence[_Coding], rows: int) -> bool:
        possible = math.prod(each.size for each in codings)
        if all(each.is_lasting for each in codings):
            return possible <= min(self._most_codes, _CODES_PER_ROW_SEEN * self._rows_seen)
        return 2 * possible <= rows


_ENTRIES = operator.attrgetter("entries")


@kernel
def _find_new(codes: U32, rows: int, known: U32, unseen: int, are_many: int, firsts: U32, groups: U32) -> int:
    """List the first row of each code that has no group. If there is none, `groups` has each row's."""
    count = 0
    if are_many:
        for row in range(rows):
            groups[row] = group = known[codes[row]]
            known[codes[row]], firsts[count] = choose(group == _UNKNOWN, 0, group), row
            count += int(group == _UNKNOWN)
        return count
    for row in range(rows):
        groups[row] = group = known[codes[row]]
        if unlikely(group == _UNKNOWN):
            known[codes[row]], firsts[count] = 0, row
            count += 1
            if count == unseen:
                break
    return count
