"""Carries out the statements that are no queries. One that fails changes nothing."""

import dataclasses
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from pelton.config.settings import is_ignored
from pelton.io.filesystem.stores import path_of
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.logical import statements
from pelton.planner.logical.catalog import Constraints, Index, View
from pelton.session.catalog import StatementCatalog
from pelton.session.changes.applying import apply_change
from pelton.session.changes.constraints import check_constraints, check_key
from pelton.session.changes.work import Work
from pelton.session.external.targets import external_target
from pelton.session.planning import PlanMemo
from pelton.session.prepared import Bound
from pelton.session.query import PlannedQuery
from pelton.session.session import Session
from pelton.session.transactions.entries import Entry
from pelton.session.writing import end_transaction, writing
from pelton.tables.created import CreatedTable
from pelton.tables.rows import TableRows

if TYPE_CHECKING:
    from pelton.session.stored.warehouse import Warehouse
    from pelton.tables.stored import StoredTable


class Outcome(NamedTuple):
    """The query for the rows that a statement gives, and how many it has `written`."""

    rows: Bound | None = None
    written: int | None = None


def execute(session: Session, bound: Bound) -> Outcome:
    names, database = session.names, session.database
    if database.warehouses and _is_detached(session, bound.statement):
        return Outcome()
    if target := external_target(names, bound.statement):
        from pelton.session.external.commands import write_external

        return Outcome(written=write_external(session, target, bound.statement, bound.take_compiles()))
    match bound.statement:
        case statements.AttachExternal(name):
            from pelton.session.external.commands import attach

            with writing(session, name):
                attach(session, bound.statement)
        case statements.AttachStored():
            from pelton.session.stored.attaching import attach_stored

            attach_stored(session, bound.statement)
        case statements.Upkeep() if database.warehouses:
            from pelton.session.stored.upkeep import tidy

            tidy(session, bound.statement)
        case statements.CreateTable(name, replace=replace, if_not_exists=if_not_exists):
            if names.may_create(name, "table", replace=replace, if_not_exists=if_not_exists):
                return (_create_stored if database.warehouse_of(name) else _create_table)(session, bound)
        case statements.AlterTable(table):
            with writing(session, table.name):
                alteration, compiles = bound.current()
                if isinstance(alteration, statements.AlterTable):
                    _alter(Work(session, compiles), alteration)
        case statements.RenameView(name, new_name):
            with writing(session, name):
                bound.current()  # The view must still be there.
                view = StatementCatalog(session, {}).relation(name)
                if isinstance(view, View):
                    names.alter(name, Entry(new_name, dataclasses.replace(view, name=new_name)))
        case statements.CreateMaterializedView():
            database.views().create(session, bound.statement)
        case statements.Refresh(view):
            database.views().refresh(session, view)
        case statements.CreateView(named, replace, if_not_exists) | statements.CreateMacro(
            named, replace, if_not_exists
        ):
            with writing(session, named.name):
                names.create(Entry(named.name, named), replace=replace, if_not_exists=if_not_exists)
        case statements.CreateType(name, type, replace, if_not_exists):
            with writing(session, name):
                names.create(Entry(name, type), replace=replace, if_not_exists=if_not_exists)
        case (
            statements.Attach(name)
            | statements.CreateSequence(name)
            | statements.OwnSequence(name)
            | statements.Comment(name)
        ):
            from pelton.session.objects import write_object

            with writing(session, name):
                write_object(session, bound.current()[0])
        case statements.Use(search_path):
            names.search_path = search_path
        case statements.Change(query):
            assert query.changing
            with writing(session, query.changing.name):
                return _change(session, bound)
        case statements.Copy(query, path, given):
            from pelton.io.output.options import DeltaOptions, copy_options
            from pelton.session.write import Write

            options, remedy = (
                copy_options(path_of(path), given),
                "Add OVERWRITE, APPEND or OVERWRITE_PARTITIONS",
            )
            if isinstance(options, DeltaOptions):
                from pelton.session.write_delta import write_delta

                return Outcome(
                    written=write_delta(Work(session, bound.take_compiles()), query, path, options, remedy)
                )
            write = Write(session, query, bound.take_compiles(), path, options, remedy)
            return Outcome(written=write.carry_out())
        case statements.Store(name, stored, replace, if_not_exists):
            with writing(session, name):
                if names.may_create(name, stored.kind, replace=replace, if_not_exists=if_not_exists):
                    if isinstance(index := stored.value, Index) and index.unique_key:
                        _check_index(Work(session, bound.take_compiles()), index)
                    names.create(Entry(name, stored), replace=replace)
        case statements.Drop(name, kind, if_exists, cascade):
            with writing(session, name):
                names.drop(name, kind, if_exists=if_exists, cascade=cascade)
        case statements.Transaction("BEGIN"):
            names.begin()
        case statements.Transaction(step):
            end_transaction(session, commits=step == "COMMIT", must_be_open=True)
        case statements.Set(name, value) if not is_ignored(name):
            with database.lock:
                database.settings = database.settings.changed({name: value})
        case statements.Reset(name) if not is_ignored(name):
            with database.lock:
                database.settings = database.settings.reset(name)
    return Outcome()


def _create_table(session: Session, bound: Bound) -> Outcome:
    creation, work = bound.statement, Work(session, bound.take_compiles())
    assert isinstance(creation, statements.CreateTable)
    rows = (
        work.rows_of(creation.query)
        if creation.query
        else TableRows([field.type for field in creation.fields])
    )
    table = CreatedTable(creation.name, creation.fields, rows, creation.constraints)
    work.run(lambda: check_constraints(work, table, None, creation.constraints))
    with writing(session, creation.name):
        if creation.constraints.foreign_keys:
            bound.current()  # The tables that it refers to must still be there.
        session.names.create(
            Entry(table.name, table), replace=creation.replace, if_not_exists=creation.if_not_exists
        )
    return Outcome(written=rows.count if creation.query else None)


def _create_stored(session: Session, bound: Bound) -> Outcome:
    """Its query runs in the database's turn, since it may read the table that it replaces."""
    from pelton.session.stored.creating import create_stored

    first = bound.statement
    assert isinstance(first, statements.CreateTable)
    with writing(session, first.name):
        creation, compiles = bound.current()
        assert isinstance(creation, statements.CreateTable)
        if not session.names.may_create(
            first.name, "table", replace=first.replace, if_not_exists=first.if_not_exists
        ):
            return Outcome()
        count = create_stored(_warehouse(session, first.name), Work(session, compiles), creation)
    return Outcome(written=count if creation.query else None)


def _warehouse(session: Session, name: str) -> "Warehouse":
    return cast("Warehouse", session.database.warehouse_of(name))


def _is_detached(session: Session, statement: statements.Statement) -> bool:
    """Detach a stored database that the statement drops or replaces, and tell whether that is all it does."""
    match statement:
        case (
            statements.Drop(name, "database")
            | statements.Attach(name, replace=True)
            | statements.AttachExternal(name, replace=True)
            | statements.AttachStored(name, replace=True)
        ) if warehouse := _warehouse(session, f"{name}."):
            from pelton.session.stored.attaching import detach_stored

            detach_stored(session, warehouse)
            return isinstance(statement, statements.Drop)
    return False


def _alter(work: Work, alteration: statements.AlterTable) -> None:
    if warehouse := _warehouse(work.session, alteration.table.name):
        from pelton.session.stored.creating import alter_stored

        alter_stored(warehouse, work, alteration)
    else:
        from pelton.session.changes.altering import alter_table

        alter_table(work, alteration)


def _check_index(work: Work, index: Index) -> None:
    indexed = work.run(lambda: work.catalog.relation(index.table))
    if isinstance(indexed, CreatedTable):
        work.run(lambda: check_key(work, indexed, index.unique_key))
    else:
        from pelton.session.stored.creating import check_whole

        check_whole(work, cast("StoredTable", indexed), Constraints(indexed=(index.unique_key,)))


def _change(session: Session, bound: Bound) -> Outcome:
    change, compiles = bound.current()
    assert isinstance(change, statements.Change)
    if not change.draws:
        return _apply(session, compiles, change, bound.memo)
    from pelton.session.sequences import drawing

    with drawing(session, change, bound.memo) as (drawn, memo):
        return _apply(session, compiles, drawn, memo)


def _apply(
    session: Session, compiles: CompileTally, change: statements.Change, memo: PlanMemo | None
) -> Outcome:
    assert change.query.changing
    work = Work(session, compiles)
    consume = partial(apply_change, work, change)
    if warehouse := _warehouse(session, change.query.changing.name):
        from pelton.session.stored.changes import apply_stored_change

        consume = partial(apply_stored_change, warehouse, work, change)
    if format := change.analyzed_as:
        from pelton.session.explain import Analyzed, explain

        plan, _ = explain(session, change.query, compiles, analyze=True, format=format, consume=consume)
        return Outcome(Analyzed(session, plan))
    count, returned = consume(PlannedQuery(session, change.query, compiles, memo=memo))
    return Outcome(Bound(session, lambda _: returned, {}) if returned else None, count)
