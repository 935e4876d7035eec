"""The probe side of every kind of join."""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from pelton.kernels.evaluator.predicate import Predicate
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.operators.join.index import ALL_MATCHES, FIRST_MATCH, MARK_BUILD, pairs_by_code
from pelton.kernels.operators.join.keys import JoinKeys
from pelton.kernels.operators.join.passes import carry
from pelton.kernels.vectors.buffers import allocate, ones, zeroed, zeros
from pelton.kernels.vectors.vector import (
    NO_ROWS,
    AnyVector,
    Batch,
    DictionaryVector,
    LazyVector,
    Selection,
    Vector,
    nulls,
)
from pelton.operators.join.hash_table import HashTable
from pelton.planner.errors import DataError, InvalidDataError
from pelton.planner.logical.expressions import TRUE, Compare, Comparison, conjunction
from pelton.planner.physical.pipelines import Probe, Yields
from pelton.planner.types import BOOLEAN
from pelton.scheduler.task import Task

_EQUALITIES = {False: Comparison.EQUAL, True: Comparison.NOT_DISTINCT}
_MORE_THAN_ONE_ROW = "A scalar subquery returned more than one row"
_MOST_ROWS_PADDED = 1 << 15
_YIELDING_PAIRS = (Yields.PAIRS, Yields.PAIRS_AND_UNMATCHED, Yields.PAIR_OR_UNMATCHED)


class LocalProbe:
    def __init__(self, probe: Probe, table: HashTable, task: Task) -> None:
        self._probe, self._table, self._task = probe, table, task
        self._index, self._stored = table.open_index(task), table.batch(task)
        self._keys = JoinKeys(probe.keys, table.sink.nulls_match)
        self._ranges, residual = table.open_ranges(task), probe.residual
        if self._ranges:  # It knows the keys only by their hash.
            pairs = zip(table.sink.nulls_match, probe.keys, table.sink.keys, strict=True)
            residual = conjunction(
                [*(Compare(_EQUALITIES[nulls], *pair) for nulls, *pair in pairs), residual]
            )
        self._residual = Predicate(residual) if residual != TRUE else None
        self._test = Projection([probe.test]) if probe.test != TRUE else None
        self._read = [column.id for column in residual.references | probe.test.references]
        self._kept, self._added = ([column.id for column in side] for side in (probe.kept, probe.added))
        self._want = ALL_MATCHES
        if probe.yields not in _YIELDING_PAIRS and not self._residual and not self._test:
            self._want = MARK_BUILD if probe.yields is Yields.NOTHING else FIRST_MATCH
        has_one_partner = self._want == FIRST_MATCH or not (
            self._want == MARK_BUILD or self._index.has_chains
        )
        self._may_use_codes = len(probe.keys) == 1 and has_one_partner and not (self._ranges or probe.mark)
        self._dictionary: Vector | None = None
        self._partners = 0

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        yields, rows = self._probe.yields, batch.rows
        candidates, usable = self._candidates(batch)
        seen = 0 if yields in (Yields.PAIRS, Yields.NOTHING) else zeroed(rows)
        certain = self._certainty(usable, rows) if yields is Yields.MARKED else 0
        pairs = 0
        # While no row has two, the pairs can go on in one batch with the unmatched rows.
        held: list[tuple[Selection, Selection]] | None = [] if self._is_worth_padding(rows) else None
        for left, right in candidates:
            if self._residual and (passing := self._residual.select(self._paired(batch, left, right))):
                left, right = passing.of(left), passing.of(right)
            if self._test and left.rows:
                left = self._passing_test(batch, left, right, certain)
            if seen:
                _set(left, seen)
            if self._table.sink.tracks_matches:
                _set(right, self._index.matched)
            pairs += left.rows
            is_single = yields is Yields.PAIR_OR_UNMATCHED
            if (is_single or held is not None) and pairs > Selection.where(seen, 0, rows).rows:
                if is_single:
                    raise InvalidDataError(_MORE_THAN_ONE_ROW)
                yield from (self._output(batch, *each) for each in held or ())
                held = None
            if held is not None and left.rows:
                held.append((left, right))
            yield self._output(batch, left, right) if yields in _YIELDING_PAIRS and held is None else NO_ROWS
        if held:
            yield self._padded(batch, held, seen)
            return
        if seen and (probe_pass := self._table.probe_pass):
            numbers, flags = batch.columns[probe_pass.numbers.id].flat(), self._task.address(probe_pass.flags)
            is_repeated = carry(numbers.data, rows, flags, probe_pass.is_first, seen, certain)
            if is_repeated and yields is Yields.PAIR_OR_UNMATCHED:
                raise InvalidDataError(_MORE_THAN_ONE_ROW)
            seen = seen if probe_pass.is_last else 0
        if seen:
            yield self._by_row(batch, seen, certain)

    def _is_worth_padding(self, rows: int) -> bool:
        """Tell whether unmatched rows share the pairs' batch.

        Apart, build columns stay codes. But each of many outer joins would then cut every batch in two.
        """
        yields = self._probe.yields
        is_small = yields is Yields.PAIRS_AND_UNMATCHED and rows <= _MOST_ROWS_PADDED
        return (is_small or yields is Yields.PAIR_OR_UNMATCHED) and not self._table.probe_pass

    def _padded(self, batch: Batch, pairs: list[tuple[Selection, Selection]], seen: int) -> Batch:
        partners = Selection(zeroed(4 * batch.rows), batch.rows)
        for left, right in pairs:
            left.scatter(4, right.data, partners.data)
        output = self._stored.take(partners, self._added)
        if (alone := Selection.where(seen, 0, batch.rows, wanted=False)).rows:
            for id, column in output.columns.items():
                output.columns[id] = LazyVector(partial(_nulled, column, alone, seen))
        output.columns.update({id: batch.columns[id] for id in self._kept})
        return output

    def _candidates(self, batch: Batch) -> tuple[Iterable[tuple[Selection, Selection]], int]:
        """Find the pairs whose keys are equal, and which rows have a key, where a mark needs to know."""
        if self._may_use_codes:
            dictionary, codes = batch.columns[self._probe.keys[0].id].encoded()
            if codes and 2 * dictionary.rows <= batch.rows:
                pairs = pairs_by_code(self._partners_of(dictionary), codes)
                return [pairs] if pairs[0].rows else [], 0
        keys, usable = self._keys.of(batch)
        if self._ranges:
            with suppress(DataError):  # A bounded value fails for some row, which a pair might never reach.
                return self._ranges.probe(self._keys, batch, self._task.most_batch_rows), usable
        return self._index.probe(keys, usable, batch.rows, self._want, self._task.most_batch_rows), usable

    def _partners_of(self, dictionary: Vector) -> int:
        if dictionary is not self._dictionary:
            keys, usable = self._keys.of(Batch(dictionary.rows, {self._probe.keys[0].id: dictionary}))
            self._dictionary, self._partners = dictionary, self._index.partners(keys, usable, dictionary.rows)
        return self._partners

    def _paired(self, batch: Batch, left: Selection, right: Selection) -> Batch:
        """Gather the columns that the residual and the test read."""
        stored = self._stored.columns
        columns: dict[int, AnyVector] = {
            id: DictionaryVector(stored[id], right)
            if id in stored
            else DictionaryVector(batch.columns[id], left)
            for id in self._read
        }
        return Batch(left.rows, columns)

    def _output(self, batch: Batch, left: Selection, right: Selection) -> Batch:
        output = self._stored.take(right, self._added)
        if left.rows == batch.rows and not self._index.has_chains:
            output.columns.update({id: batch.columns[id] for id in self._kept})
        else:
            output.columns.update(batch.take(left, self._kept).columns)
        return output

    def _by_row(self, batch: Batch, seen: int, certain: int) -> Batch:
        """Make the output that follows from which rows had a pair."""
        probe = self._probe
        selection = Selection.where(
            seen, 0, batch.rows, wanted=probe.yields in (Yields.MATCHED, Yields.MARKED)
        )
        if probe.mark:
            if certain:
                _set(selection, certain)
            return Batch(
                batch.rows, batch.columns | {probe.mark.id: Vector(BOOLEAN, batch.rows, seen, certain)}
            )
        output = batch.take(selection, self._kept)
        output.columns.update({column.id: nulls(column.type, selection.rows) for column in probe.added})
        return output

    def _certainty(self, usable: int, rows: int) -> int:
        """Return a mark's validity where the row has no true pair, or 0 if it is always valid."""
        if self._probe.key_is_test and self._table.has_rows:
            source = zeros(rows) if self._table.has_null_key else usable
        else:
            source = ones(rows) if self._test else 0
        certain = source and allocate(rows)
        if certain:
            ctypes.memmove(certain, source, rows)
        return certain

    def _passing_test(self, batch: Batch, left: Selection, right: Selection, certain: int) -> Selection:
        assert self._test
        outcome = self._test(self._paired(batch, left, right))[0].flat()
        if outcome.valid:
            unknown = Selection.where(outcome.valid, 0, left.rows, wanted=False).of(left)
            unknown.scatter(1, zeros(unknown.rows), certain)
        return Selection.where(outcome.data, outcome.valid, left.rows).of(left)


def _nulled(gathered: AnyVector, rows: Selection, others: int) -> Vector:
    """Make some `rows` NULL. `others` has a byte set for each of the rest."""
    vector = gathered.flat()
    if vector.valid:
        rows.scatter(1, zeros(rows.rows), vector.valid)
    vector.valid = vector.valid or others
    return vector


def _set(rows: Selection, flags: int) -> None:
    rows.scatter(1, ones(rows.rows), flags)
