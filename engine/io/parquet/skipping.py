"""Finds the rows of a row group that its Bloom filters and page indexes can't rule out.

A task does that, so that the look-ups run in parallel, and only for the row groups that a limit gets to.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet.bloom import BloomFilter
from pelton.io.parquet.bounds import stored_form
from pelton.io.parquet.group import GroupReader
from pelton.io.parquet.indexes import offset_index, page_extents
from pelton.io.parquet.layout import Leaf, Ranges, RowGroup, joined
from pelton.io.pruning import may_pass
from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr, conjuncts, references
from pelton.planner.logical.tables import Extent

_Leaves = Mapping[Column, Leaf]

_MOST_VALUES_LOOKED_UP = 64
_RANGE_OVER_MARGIN = 64


class _Backoff:
    """Passes over ever more row groups, once more than `patience` looks in a row have gained nothing."""

    def __init__(self, patience: int) -> None:
        self._patience, self._failures, self._left = patience, 0, 0

    def is_due(self) -> bool:
        self._left -= 1
        return self._left < 0

    def note(self, *, has_gained: bool) -> None:
        self._failures = 0 if has_gained else self._failures + 1
        self._left = 8 << self._failures - self._patience if self._failures > self._patience else 0


class Skipping:
    """Judges row groups in turn, for as long as that pays."""

    def __init__(self) -> None:
        # A row group with the wanted value says little of the next, but one whose pages are alike does.
        self._filters, self._indexes = _Backoff(4), _Backoff(0)

    def ranges(self, file: OpenFile, reader: GroupReader, condition: Expr, leaves: _Leaves) -> Ranges:
        group = reader.group
        if self._filters.is_due():
            is_absent = not _may_have(file, group, condition, leaves)
            self._filters.note(has_gained=is_absent)
            if is_absent:
                return []
        everything = [(0, group.rows)]
        if not self._indexes.is_due():
            return everything
        ranges = everything if reader.is_quicker_whole() else _by_pages(file, group, condition, leaves)
        self._indexes.note(has_gained=ranges != everything)
        return ranges


def _may_have(file: OpenFile, group: RowGroup, condition: Expr, leaves: _Leaves) -> bool:
    """Whether the Bloom filters allow that some row passes."""
    values: Sequence[object]
    match condition:
        case ex.And(terms):
            return all(_may_have(file, group, term, leaves) for term in terms)
        case ex.Or(terms):
            return any(_may_have(file, group, term, leaves) for term in terms)
        case ex.Compare(Comparison.EQUAL, Column() as column, ex.Literal(value)):
            values = [value]
        case ex.InList(Column() as column, listed) if len(listed) <= _MOST_VALUES_LOOKED_UP:
            values = list(listed)
        case _:
            return True
    leaf = leaves.get(column)
    if leaf is None or (offset := group.chunks[leaf.number].bloom_filter) < 0:
        return True
    bloom = BloomFilter(file, offset)
    forms = (stored_form(leaf, value) for value in values if value is not None)
    return any(stored is None or bloom.may_have(stored) for stored in forms)


def _passes_most(term: Expr, group: RowGroup, leaves: _Leaves) -> bool:
    """Whether a bound leaves nearly all of a chunk's range, as those of a join's keys often do."""
    match term:
        case ex.Compare(comparison, Column() as column, ex.Literal(int() as value)) if column in leaves:
            chunk = group.chunks[leaves[column].number]
            margin = (chunk.greatest - chunk.least) // _RANGE_OVER_MARGIN
            if margin >= 0 and comparison is Comparison.GREATER_OR_EQUAL:
                return value <= chunk.least + margin
            if margin >= 0 and comparison is Comparison.LESS_OR_EQUAL:
                return value >= chunk.greatest - margin
    return False


def _by_pages(file: OpenFile, group: RowGroup, condition: Expr, leaves: _Leaves) -> Ranges:
    """Judge each stretch of rows in which no column starts a new page."""
    narrowed = references(term for term in conjuncts(condition) if not _passes_most(term, group, leaves))
    indexed: dict[Column, tuple[list[int], list[Extent]]] = {}
    for column, leaf in leaves.items():
        chunk = group.chunks[leaf.number]
        index = column in narrowed and chunk.column_index > 0 and offset_index(file, chunk, group.rows)
        if index and index.offsets[1:]:
            page_rows = [end - first for first, end in pairwise([*index.first_rows, group.rows])]
            if extents := page_extents(file, leaf, chunk, page_rows):
                indexed[column] = index.first_rows, extents
    if not indexed:
        return [(0, group.rows)]
    starts = sorted({0}.union(*(first_rows for first_rows, _ in indexed.values())))

    def extents_of(column: Column) -> list[Extent]:
        first_rows, extents = indexed.get(column) or ([0], [Extent()])
        return [extents[bisect_right(first_rows, start) - 1] for start in starts]

    ends, passing = (
        [*starts[1:], group.rows],
        may_pass(condition, list(range(len(starts))), extents_of),
    )
    return joined((starts[at], ends[at]) for at in passing)
