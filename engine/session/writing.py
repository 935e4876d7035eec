"""The transaction that a statement writes in, which is its own outside BEGIN."""

from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, cast

from pelton.session.changes.committing import commit
from pelton.session.session import Session
from pelton.session.transactions.manager import Transaction

if TYPE_CHECKING:
    from pelton.session.stored.warehouse import Warehouse


def writing(session: Session, name: str) -> AbstractContextManager[None]:
    """Surrounds a statement that writes what has this full name."""
    if warehouse := session.database.warehouse_of(name):
        from pelton.session.stored.transactions import writing_stored

        return writing_stored(session, cast("Warehouse", warehouse), name)
    return session.names.writing(name, partial(commit, session))


def end_transaction(session: Session, *, commits: bool, must_be_open: bool = False) -> None:
    session.check_open()
    session.names.end(partial(_commit, session) if commits else None, must_be_open=must_be_open)


def _commit(session: Session, transaction: Transaction) -> None:
    if transaction.warehouses:
        from pelton.session.stored.transactions import commit_stored

        commit_stored(session, transaction)
    else:
        commit(session, transaction)
