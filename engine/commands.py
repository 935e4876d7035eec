"""Carries out the statements that are no queries. One that fails changes nothing."""

import dataclasses

from pelton.bound import Bound
from pelton.files.stores import path_of
from pelton.kernels.native.store import CompileTally
from pelton.names import Entry
from pelton.planner import statements
from pelton.planner.binder import violations
from pelton.planner.catalog import Constraints, Index
from pelton.planner.errors import DataError, IntegrityError
from pelton.results.explain import explain
from pelton.results.result import Result, explanation
from pelton.results.run import Run
from pelton.session import Session
from pelton.settings import is_ignored
from pelton.sources.created import CreatedTable


def execute(session: Session, bound: Bound) -> Result | None:
    """Only EXPLAIN ANALYZE of a change has a result."""
    try:
        return _execute(session, bound)
    except (DataError, IntegrityError):
        session.names.fail_transaction()
        raise


def _execute(session: Session, bound: Bound) -> Result | None:
    names = session.names
    match bound.statement:
        case statements.CreateTable(name, query, replace, if_not_exists, constraints):
            if names.may_create(name, "table", replace=replace, if_not_exists=if_not_exists):
                run, types = Run(session, query, bound.take_compiles()), [c.type for c in query.plan.columns]
                table = CreatedTable(name, run.shelved(), run.schema, types, constraints)
                _check(session, table, table, constraints)
                names.create(Entry(name, table), replace=replace, if_not_exists=if_not_exists)
        case statements.CreateView(view, replace, if_not_exists):
            names.create(Entry(view.name, view), replace=replace, if_not_exists=if_not_exists)
        case statements.CreateMacro(macro, replace, if_not_exists):
            names.create(Entry(macro.name, macro), replace=replace, if_not_exists=if_not_exists)
        case statements.CreateType(name, type, replace, if_not_exists):
            names.create(Entry(name, type), replace=replace, if_not_exists=if_not_exists)
        case statements.Change():
            with names.changing:  # Or of two threads' changes, one would be lost.
                return _change(session, *bound.current())
        case statements.Copy(query, path, given):
            from pelton.writing.options import copy_options
            from pelton.writing.write import Write

            options, remedy = (
                copy_options(path_of(path), given),
                "Add OVERWRITE, APPEND or OVERWRITE_PARTITIONS",
            )
            Write(session, query, bound.take_compiles(), path, options, remedy).carry_out()
        case statements.Store(name, stored, replace, if_not_exists):
            with names.changing:
                if names.may_create(name, stored.kind, replace=replace, if_not_exists=if_not_exists):
                    if isinstance(index := stored.value, Index) and index.unique_key:
                        indexed = session.catalog({}).relation(index.table)
                        assert isinstance(indexed, CreatedTable)
                        _check(session, indexed, indexed, Constraints(keys=(index.unique_key,)))
                    names.create(Entry(name, stored), replace=replace)
        case statements.Drop(name, kind, if_exists, cascade):
            names.drop(name, kind, if_exists=if_exists, cascade=cascade)
        case statements.Transaction(step):
            with names.changing:
                names.transact(step)
        case statements.Set(name, value) if not is_ignored(name):
            with session.lock:
                session.settings = session.settings.changed({name: value})
        case statements.Reset(name) if not is_ignored(name):
            with session.lock:
                session.settings = session.settings.reset(name)
    return None


def _change(session: Session, change: statements.Statement, compiles: CompileTally) -> Result | None:
    assert isinstance(change, statements.Change) and isinstance(change.query.changing, CreatedTable)
    before, appends = change.query.changing, change.appends

    def apply(run: Run) -> None:
        written = before.holding(run.shelved())
        after = before.followed_by(written, run.shelf) if appends else written
        keys = [index.unique_key for index in session.names.indexes(before.name).values() if index.unique_key]
        is_moved = bool(keys) and not appends
        after.has_row_ids = before.has_row_ids and change.keeps_row_ids and not is_moved
        _check(
            session,
            after,
            written,
            dataclasses.replace(after.constraints, keys=(*after.constraints.keys, *keys)),
        )
        session.names.swap(before, after)

    if not change.is_analyzed:
        apply(Run(session, change.query, compiles))
        return None
    text, _ = explain(session, change.query, compiles, analyze=True, consume=apply)
    return Result(session, Bound(session, lambda _: explanation("analyzed_plan", text), {}))


def _check(session: Session, table: CreatedTable, written: CreatedTable, constraints: Constraints) -> None:
    catalog = session.catalog({})
    plans = session.planning(CompileTally(), lambda: violations(table, written, constraints, catalog))
    for plan in plans if written.estimated_rows() else ():
        for message in session.texts_of(plan):
            raise IntegrityError(message)
