"""Transactions that write to a stored database.

Outside BEGIN, a statement has the database's turn from before it reads until it has committed, so it never
conflicts with another of Pelton's. A transaction takes the turn only to commit, and fails if it comes late.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

from pelton.planner.errors import NotImplementedException, TransactionException
from pelton.session.changes.committing import commit
from pelton.session.session import Session
from pelton.session.stored.committing import persist, table_change
from pelton.session.stored.warehouse import Warehouse
from pelton.session.transactions.manager import Transaction


@contextmanager
def writing_stored(session: Session, warehouse: Warehouse, name: str) -> Iterator[None]:
    names = session.names
    warehouse.check_writable()
    with names.in_turn():
        if not names.is_in_transaction:
            with warehouse.turn(session), names.writing(name, partial(_commit, session, warehouse)):
                yield
            return
        yield
        transaction = names.transaction
        transaction.warehouses.add(warehouse)
        if len(transaction.warehouses) > 1:
            raise NotImplementedException("A transaction can change only one stored database")
        table_change(list(filter(warehouse.holds, transaction.written)), transaction.snapshot, names.shared())


def commit_stored(session: Session, transaction: Transaction) -> None:
    """Commit what BEGIN has opened."""
    (warehouse,) = cast("set[Warehouse]", transaction.warehouses)
    if warehouse not in session.database.warehouses.values():
        raise TransactionException(f'Conflict: "{warehouse.name}" has been detached')
    with warehouse.turn(session):
        _commit(session, warehouse, transaction)


def _commit(session: Session, warehouse: Warehouse, transaction: Transaction) -> None:
    commit(session, transaction, partial(persist, warehouse, transaction))
