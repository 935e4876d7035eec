"""Opens a folder as a database."""

import os
import re

from pelton.io.filesystem.stores import path_of
from pelton.planner.binder.statement.databases import database_name
from pelton.planner.errors import BinderException, NotImplementedException, TransactionStateError
from pelton.planner.logical.catalog import Place, Stored
from pelton.planner.logical.statements import AttachStored
from pelton.planner.urls import url_of
from pelton.session.session import Session
from pelton.session.stored.warehouse import Warehouse
from pelton.session.transactions.entries import Entry, key_of


def attach_stored(session: Session, statement: AttachStored) -> None:
    name, path, database = statement.name, path_of(statement.path), session.database
    if url_of(path) or re.match(r"(md|motherduck|ducklake|sqlite|postgres|mysql):|.*\b(dbname|host)=", path):
        raise NotImplementedException(
            "A stored database must be a local folder. In a store, use delta_scan and write_delta. "
            "For SQLite or PostgreSQL, use ATTACH with a TYPE"
        )
    _check_no_transaction(session, "ATTACH")
    with database.transactions.committing:
        if not session.names.may_create(
            name, "database", replace=False, if_not_exists=statement.if_not_exists
        ):
            return
        for other in database.warehouses.values():
            if os.path.realpath(other.path) == os.path.realpath(path):
                raise BinderException(f'"{path}" is attached already, as "{other.name}"')
        warehouse = Warehouse(name, path, is_read_only=statement.is_read_only)
        warehouse.refresh(session)
        database.transactions.adopt({key_of(name, "database"): Entry(name, Stored("database", name))})
        database.warehouses = {**database.warehouses, name.lower(): warehouse}


def open_as_home(session: Session, path: str, *, is_read_only: bool) -> None:
    """Attach a folder as the database that every session starts in."""
    name = database_name(path)
    attach_stored(session, AttachStored(name, path, is_read_only))
    session.database.transactions.home = (Place(name),)


def detach_stored(session: Session, warehouse: Warehouse) -> None:
    _check_no_transaction(session, "DETACH")
    database = session.database
    with database.transactions.committing:
        database.warehouses = {
            name: each for name, each in database.warehouses.items() if each is not warehouse
        }
        keys = [key_of(warehouse.name, "database"), *filter(warehouse.holds, database.transactions.committed)]
        database.transactions.adopt(dict.fromkeys(keys))


def _check_no_transaction(session: Session, verb: str) -> None:
    if session.names.is_in_transaction:
        raise TransactionStateError(f"{verb} of a stored database can't be a part of a transaction")
