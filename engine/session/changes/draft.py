"""The next version of a table, as a statement makes it a step at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce

from pelton.kernels.keys.hints import same_keys
from pelton.kernels.libraries import np
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector
from pelton.memory.table_store import TableStore
from pelton.planner.logical.catalog import Constraints
from pelton.session.transactions.row_changes import EXISTENCE, Cells, united
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids, firsts_of_runs, joined, listed, no_ids, selection_of, union
from pelton.tables.rows import TableRows

# Some rows' ascending ids, and their new values by the positions of their columns.
Updates = tuple[Ids, Mapping[int, AnyVector]]


class Draft:
    """Of the cells that the statement has `chosen`, the `altered` have new values.

    Unless it `compares` old values with new ones, all are taken to differ. `steps` has each kind of change
    that was made, with the version that shows its rows and their ids.
    """

    def __init__(
        self, before: CreatedTable, constraints: Constraints, store: TableStore, *, compares: bool
    ) -> None:
        self.before = self.table = before
        self.constraints, self._store, self._compares = constraints, store, compares
        self.chosen: Cells = {}
        self.altered: Cells = {}
        self.steps: list[tuple[str, CreatedTable, Ids]] = []

    @property
    def written(self) -> Ids:
        """The ids of the rows that are new or updated, and are still there."""
        return self._still_there([ids for kind, _, ids in self.steps if kind != "DELETE"])

    @property
    def keyed_positions(self) -> set[int]:
        references = (each.columns for each in self.constraints.foreign_keys)
        return {at for key in (*self.constraints.all_keys, *references) for at in key}

    @property
    def removed(self) -> Ids:
        """The ids of the rows that are deleted, or of which a key is updated."""
        deleted = [ids for kind, _, ids in self.steps if kind == "DELETE"]
        return reduce(union, [*deleted, *self._chosen_in(self.keyed_positions)], no_ids())

    def written_in(self, positions: Iterable[int]) -> Ids:
        """Those of the `written` rows that have new values in any of these columns."""
        added = [ids for kind, _, ids in self.steps if kind == "INSERT"]
        return self._still_there([*added, *self._chosen_in(positions)])

    def insert(self, rows: TableRows) -> None:
        first, self.table = self.table.rows.id_count, self.table.followed_by(rows, self._store)
        self.steps.append(("INSERT", self.table, np.arange(first, self.table.rows.id_count)))

    def delete(self, ids: Ids) -> None:
        """Delete rows, whose ascending ids may repeat."""
        ids = ids[firsts_of_runs(ids)]
        self.steps.append(("DELETE", self.before, ids))
        self.table = self.table.without(ids, self._store)
        self._claim({EXISTENCE: ids}, {EXISTENCE: ids})

    def update(self, positions: Sequence[int], batches: Iterator[Updates]) -> None:
        """Update rows, whose ids ascend through the batches. Of two updates of a row, the first counts."""
        chosen, altered = list[Ids](), {at: list[Ids]() for at in positions}
        for ids, values in batches:
            is_first = firsts_of_runs(ids, chosen[-1][-1] if chosen else -1)
            if np.count_nonzero(is_first) < len(ids):
                firsts = selection_of(np.flatnonzero(is_first))
                ids, values = ids[is_first], {at: DictionaryVector(v, firsts) for at, v in values.items()}
            if len(ids):
                for at in positions if self._compares else ():
                    same = same_keys([self.table.rows.column_of(ids, at).flat()], [values[at].flat()])
                    altered[at].append(np.delete(ids, listed(same)))
                self.table = self.table.updated(ids, values, self._store)
                chosen.append(ids)
        self.steps.append(("UPDATE", self.table, ids := joined(chosen)))
        # DuckDB deletes a row whose key or nested value it updates, and adds it again.
        moving = self.keyed_positions
        moving |= {at for at, field in enumerate(self.table.fields) if field.type.is_nested}
        moved = {EXISTENCE: ids} if moving.intersection(positions) else {}
        if moved and chosen:
            self.table.has_row_ids = False
        differing = {at: joined(parts) if self._compares else ids for at, parts in altered.items()}
        self._claim(dict.fromkeys(positions, ids) | moved, differing | moved)

    def _chosen_in(self, positions: Iterable[int]) -> list[Ids]:
        return [self.chosen[at] for at in positions if at in self.chosen]

    def _still_there(self, parts: Sequence[Ids]) -> Ids:
        ids = reduce(union, parts, no_ids())
        return ids[self.table.rows.holds(ids)] if any(kind == "DELETE" for kind, *_ in self.steps) else ids

    def _claim(self, chosen: Cells, altered: Cells) -> None:
        self.chosen, self.altered = united(self.chosen, chosen), united(self.altered, altered)
