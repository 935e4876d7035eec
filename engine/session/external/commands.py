"""Carries out ATTACH of an external database, and the statements that write to one.

A write's query runs to its end before the other database is locked. So it may read the table that it
writes, and can start again like any query.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from pelton.io.databases.columns import Relation
from pelton.io.databases.connector import Connector, Target
from pelton.io.databases.inspection import Inspection
from pelton.io.databases.opening import connector_for
from pelton.io.databases.table import DatabaseTable
from pelton.io.databases.writing import Rows, creating, dropping, write
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.common.interrupts import Heeding
from pelton.planner.errors import CatalogException, InvalidInputException, NotImplementedException
from pelton.planner.logical.building import projected
from pelton.planner.logical.catalog import Stored
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.external import CONNECTOR, DEFAULT_SCHEMA, part_name
from pelton.planner.logical.statements import AttachExternal, Change, CreateTable, Drop, Query, Statement
from pelton.session.external.names import ExternalNames
from pelton.session.query import PlannedQuery
from pelton.session.session import Session
from pelton.session.transactions.entries import Entry, key_of


def attach(session: Session, statement: AttachExternal) -> None:
    names, name = session.names, statement.name
    if names.may_create(name, "database", replace=statement.replace, if_not_exists=statement.if_not_exists):
        connector = connector_for(statement.type, statement.address, statement.options)
        schema = session.planning(CompileTally(), connector.attach)
        names.create(Entry(name, Stored("database", name)), replace=statement.replace)
        for stored in (Stored(CONNECTOR, connector), Stored(DEFAULT_SCHEMA, schema)):
            names.put(key_of(part_name(name), stored.kind), Entry(part_name(name), stored))


def write_external(session: Session, name: str, statement: Statement, compiles: CompileTally) -> int | None:
    """Carry out a statement that writes `name` in an external database, and count the rows that it adds."""
    inspection = ExternalNames().inspection(session.names.shared(), name)
    assert inspection
    database, connector = inspection.database, inspection.connector
    if connector.is_read_only:
        raise InvalidInputException(f'The database "{database}" is attached in read-only mode')
    if session.names.is_in_transaction:
        raise NotImplementedException(
            f'Writing to "{database}" within a transaction is not supported, since ROLLBACK couldn\'t undo it'
        )
    scheduler = session.scheduler(session.settings, compiles)
    with Heeding(scheduler.check_interrupt), closing(inspection):
        match statement:
            case CreateTable():
                return _create(session, inspection, statement, compiles)
            case Change(analyzed_as=None):
                return _insert(session, statement, compiles)
            case Drop(kind="table" | "view", cascade=False):
                _drop(inspection, statement)
                return None
    raise NotImplementedException(
        f'This is not supported in "{database}", which takes CREATE TABLE, INSERT, COPY, DROP TABLE and '
        "DROP VIEW, without CASCADE or EXPLAIN ANALYZE"
    )


def _create(
    session: Session, inspection: Inspection, creation: CreateTable, compiles: CompileTally
) -> int | None:
    connector, existing = inspection.connector, inspection.relation(creation.name)
    if existing and creation.if_not_exists:
        return None
    if existing and (existing.is_view or not creation.replace):
        raise CatalogException(f'A {_kind(existing)} named "{inspection.name_of(existing)}" already exists')
    if not creation.query and any(field.collation for field in creation.fields):
        raise NotImplementedException("COLLATE on a column in another database is not supported")
    relation = existing or _placed(inspection, creation.name)
    inspection.close()
    definitions = [dropping(existing)] if existing else []
    definitions.append(creating(connector, relation, creation.fields, creation.constraints))
    if creation.query is None:
        write(connector, relation, definitions, None)
        return None
    targets = [Target(field.name, connector.declaration(field), field.type) for field in creation.fields]
    return _write_rows(session, connector, relation, definitions, targets, creation.query, compiles)


def _placed(inspection: Inspection, name: str) -> Relation:
    """Split a new table's full name, in which the schema's name and its own may both have dots."""
    for at in (at for at, character in enumerate(name) if character == "."):
        if schema := inspection.schema(name[:at]):
            return Relation(schema, name[at + 1 :])
    raise CatalogException(f'The schema of "{name}" was not found')


def _insert(session: Session, change: Change, compiles: CompileTally) -> int:
    table = change.query.changing
    assert isinstance(table, DatabaseTable)
    pairs = zip([table.columns[at] for at in change.positions], change.query.plan.columns, strict=True)
    targets = [Target(column.name, column.declared, value.type) for column, value in pairs]
    return _write_rows(session, table.connector, table.relation, (), targets, change.query, compiles)


def _write_rows(
    session: Session,
    connector: Connector,
    relation: Relation,
    definitions: Sequence[str],
    targets: Sequence[Target],
    query: Query,
    compiles: CompileTally,
) -> int:
    sent = [
        cast(value, connector.sent_type(target.type, target.declared))
        for value, target in zip(query.plan.columns, targets, strict=True)
    ]
    kept = PlannedQuery(session, replace(query, plan=projected(query.plan, sent)), compiles).stored()
    return write(connector, relation, definitions, Rows(targets, (each.batch for each in kept)))


def _drop(inspection: Inspection, drop: Drop) -> None:
    if (relation := inspection.relation(drop.name)) is None:
        if not drop.if_exists:
            raise CatalogException(f'The {drop.kind} "{drop.name}" was not found')
    elif _kind(relation) != drop.kind:
        raise CatalogException(f'"{drop.name}" is a {_kind(relation)}, not a {drop.kind}')
    else:
        write(inspection.connector, relation, [dropping(relation)], None)


def _kind(relation: Relation) -> str:
    return "view" if relation.is_view else "table"
