"""Scans whose conditions name a few values of a key, and so read only the rows that its index finds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from pelton.execution.reader import Reader, ScanRequest
from pelton.kernels.libraries import np
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Batch
from pelton.planner.logical.expressions import Column, Compare, Comparison, InList, Literal, conjuncts
from pelton.planner.types import Raw
from pelton.scheduler.task import Task
from pelton.tables.keys import KeyIndex
from pelton.tables.picked import PicksReader
from pelton.tables.rows import TableRows

_MOST_KEYS = 1024
_CLOSED = (Comparison.GREATER_OR_EQUAL, Comparison.LESS_OR_EQUAL)


class LookupReader(Reader):
    splits, is_local = 1, True

    def __init__(
        self, request: ScanRequest, table: TableRows, index: KeyIndex, keys: Sequence[tuple[Raw, ...]]
    ) -> None:
        self._request, self._table, self._index, self._keys, self.rows = (
            request,
            table,
            index,
            keys,
            len(keys),
        )

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        table, columns = self._table, zip(zip(*self._keys, strict=True), self._index.key, strict=True)
        vectors = [vector_of(values, table.types[at]) for values, at in columns]
        ids = np.unique(self._index.found(table, vectors, len(self._keys))[1])
        picked = PicksReader(self._request, table.picks(ids))
        for part in range(picked.splits):
            yield from picked.read(part, task)


def wanted_values(request: ScanRequest) -> dict[int, Sequence[Raw]]:
    """Return, by position, the values to which the conditions limit a column."""
    positions = dict(zip(request.columns, request.positions, strict=True))
    values: dict[int, Sequence[Raw]] = {}
    bounds: dict[tuple[Column, Comparison], Raw] = {}
    for term in (term for condition in request.conditions for term in conjuncts(condition)):
        match term:
            case Compare(comparison, Column() as column, Literal(value)) if column in positions:
                bounds[column, comparison] = value
                # A join's runtime filter gives one key as a range.
                ends = [bounds.get((column, each)) for each in _CLOSED]
                if comparison is Comparison.EQUAL or (comparison in _CLOSED and ends[0] == ends[1]):
                    values[positions[column]] = [value]
            case InList(Column() as column, listed) if column in positions and len(listed) <= _MOST_KEYS:
                values.setdefault(positions[column], list(listed))
    return values


def keys_among(values: Mapping[int, Sequence[Raw]], key: Sequence[int]) -> list[tuple[Raw, ...]] | None:
    """List the keys that those values allow, or None if there are many."""
    if not all(at in values for at in key) or math.prod(len(values[at]) for at in key) > _MOST_KEYS:
        return None
    return list(product(*(values[at] for at in key)))
