"""Checks foreign keys. A row finds the one that it refers to by that table's index."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from pelton.kernels.compiler.memory import window
from pelton.kernels.libraries import np
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import ones
from pelton.planner.binder.statement.constraints import referred_rows, spelt_keys
from pelton.planner.errors import ConstraintException, TransactionException
from pelton.planner.logical.catalog import ForeignKey
from pelton.session.changes.draft import Draft
from pelton.session.changes.work import Work
from pelton.session.transactions.entries import Entries, Key, created, key_of, referrers
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids


def check_references(work: Work, draft: Draft, entries: Entries) -> None:
    """Raise if a statement leaves a row that refers to none, or as in DuckDB to one that it has added."""
    before, table = draft.before, draft.table
    for reference in table.constraints.foreign_keys:
        is_own = key_of(reference.table) == key_of(table.name)
        for parent in (before, table) if is_own else (created(entries[key_of(reference.table)]),):
            check_referring(
                work, table, table.rows.batched(draft.written_in(reference.columns)), reference, parent
            )
    check_unreferred(work, draft, entries)


def check_unreferred(work: Work, draft: Draft, entries: Entries) -> None:
    """Raise if a row that has gone, or has lost its key, is still referred to."""
    before, table = draft.before, draft.table
    if len(removed := draft.removed):
        for child, reference in referrers(entries, table.name):
            gone = before.picked(removed)
            for key in work.texts_of(referred_rows(gone, child.rebound(), reference, work.catalog)):
                raise ConstraintException(
                    f'A foreign key of "{child.name}" still refers to {key} in "{table.name}"'
                )


def check_merged_references(work: Work, entries: Entries, own: Entries, touched: Collection[Key]) -> None:
    """Check the foreign keys of which a transaction has `touched` one end, and others have changed one."""
    for entry in entries.values():
        for reference in (
            entry.source.constraints.foreign_keys if isinstance(entry.source, CreatedTable) else ()
        ):
            child, ends = created(entry), (key_of(entry.name), key_of(reference.table))
            if not any(end in touched for end in ends) or all(entries.get(e) is own.get(e) for e in ends):
                continue
            parent = getattr(entries.get(ends[1]), "source", None)
            types = [child.rows.types[at] for at in reference.columns]
            if not (
                isinstance(parent, CreatedTable)
                and reference.key in parent.constraints.keys
                and [parent.rows.types[at] for at in reference.key] == types
            ):
                raise TransactionException(
                    f'Conflict: "{reference.table}" was changed as "{child.name}" came to need it'
                )
            check_referring(work, child, child.rows.id_batches(), reference, parent)


def check_referring(
    work: Work, child: CreatedTable, batches: Iterable[Ids], reference: ForeignKey, parent: CreatedTable
) -> None:
    for ids in batches:
        parent.repeated(reference.key, work.store, is_tolerated=True)
        values, valid = [each.flat() for each in child.rows.taken(ids, reference.columns)], 0
        for vector in values:
            valid = both_valid(valid, vector.valid, len(ids))
        is_missing = np.frombuffer(window(valid or ones(len(ids)), len(ids)), bool).copy()
        is_missing[parent.found(reference.key, values, len(ids))[0]] = False
        if len(missing := np.flatnonzero(is_missing)):
            (key,) = work.texts_of(
                spelt_keys(child.picked(ids[missing[:1]]), reference.columns, work.catalog)
            )
            raise ConstraintException(f'The foreign key {key} of "{child.name}" is not in "{parent.name}"')
