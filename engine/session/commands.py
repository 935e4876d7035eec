"""Carries out the statements that are no queries. One that fails changes nothing."""

from functools import partial

from pelton.config.settings import is_ignored
from pelton.io.filesystem.stores import path_of
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.logical import statements
from pelton.planner.logical.catalog import Constraints, Index
from pelton.session.catalog import StatementCatalog
from pelton.session.changes import apply_change, check_constraints, commit
from pelton.session.explain import explain, explanation
from pelton.session.prepared import Bound
from pelton.session.query import PlannedQuery
from pelton.session.session import Session
from pelton.session.transactions.entries import Entry
from pelton.tables.created import CreatedTable


def execute(session: Session, bound: Bound) -> Bound | None:
    """Carry out a statement. Only EXPLAIN ANALYZE of a change has rows, whose query is returned."""
    names, database = session.names, session.database
    writing = partial(names.writing, commit=partial(commit, session))
    match bound.statement:
        case statements.CreateTable(name, query, replace, if_not_exists, constraints):
            if names.may_create(name, "table", replace=replace, if_not_exists=if_not_exists):
                run, types = (
                    PlannedQuery(session, query, bound.take_compiles()),
                    [c.type for c in query.plan.columns],
                )
                table = CreatedTable(name, run.stored(), run.schema, types, constraints)
                check_constraints(session, table, table, constraints)
                with writing(name):
                    names.create(Entry(name, table), replace=replace, if_not_exists=if_not_exists)
        case statements.CreateView(named, replace, if_not_exists) | statements.CreateMacro(
            named, replace, if_not_exists
        ):
            with writing(named.name):
                names.create(Entry(named.name, named), replace=replace, if_not_exists=if_not_exists)
        case statements.CreateType(name, type, replace, if_not_exists):
            with writing(name):
                names.create(Entry(name, type), replace=replace, if_not_exists=if_not_exists)
        case statements.Change(query):
            assert query.changing
            with writing(query.changing.name):
                return _change(session, *bound.current())
        case statements.Copy(query, path, given):
            from pelton.io.output.options import copy_options
            from pelton.session.write import Write

            options, remedy = (
                copy_options(path_of(path), given),
                "Add OVERWRITE, APPEND or OVERWRITE_PARTITIONS",
            )
            Write(session, query, bound.take_compiles(), path, options, remedy).carry_out()
        case statements.Store(name, stored, replace, if_not_exists):
            with writing(name):
                if names.may_create(name, stored.kind, replace=replace, if_not_exists=if_not_exists):
                    if isinstance(index := stored.value, Index) and index.unique_key:
                        indexed = StatementCatalog(session, {}).relation(index.table)
                        assert isinstance(indexed, CreatedTable)
                        check_constraints(session, indexed, indexed, Constraints(keys=(index.unique_key,)))
                    names.create(Entry(name, stored), replace=replace)
        case statements.Drop(name, kind, if_exists, cascade):
            with writing(name):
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
    return None


def end_transaction(session: Session, *, commits: bool, must_be_open: bool = False) -> None:
    session.check_open()
    session.names.end(partial(commit, session) if commits else None, must_be_open=must_be_open)


def _change(session: Session, change: statements.Statement, compiles: CompileTally) -> Bound | None:
    assert isinstance(change, statements.Change)
    apply = partial(apply_change, session, change)
    if not change.is_analyzed:
        apply(PlannedQuery(session, change.query, compiles))
        return None
    text, _ = explain(session, change.query, compiles, analyze=True, consume=apply)
    return Bound(session, lambda _: explanation("analyzed_plan", text), {})
