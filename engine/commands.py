"""Carries out the statements that are no queries. One that fails changes nothing."""

from pelton.catalog import Entry, StatementCatalog
from pelton.kernels.native.store import CompileTally
from pelton.planner import statements
from pelton.planner.binder import violations
from pelton.planner.errors import IntegrityError
from pelton.results.explain import explain
from pelton.results.result import Result, explanation
from pelton.results.run import Run
from pelton.session import Bound, Session
from pelton.sources.created import CreatedTable


def execute(session: Session, bound: Bound) -> Result | None:
    """Only EXPLAIN ANALYZE of a change has a result."""
    names = session.names
    match bound.statement:
        case statements.CreateTable(name, query, replace, if_not_exists, constraints):
            if names.may_create(name, "table", replace=replace, if_not_exists=if_not_exists):
                rows = Run(session, query, bound.take_compiles()).table()
                table = CreatedTable(name, rows, [column.type for column in query.plan.columns], constraints)
                _check(session, table, table)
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
        case statements.Drop(name, kind, if_exists):
            names.drop(name, kind, if_exists=if_exists)
        case statements.Set(name, value):
            with session.lock:
                session.settings = session.settings.changed({name: value})
        case statements.Reset(name):
            with session.lock:
                session.settings = session.settings.reset(name)
    return None


def _change(session: Session, change: statements.Statement, compiles: CompileTally) -> Result | None:
    assert isinstance(change, statements.Change) and isinstance(change.query.changing, CreatedTable)
    before, appends = change.query.changing, change.appends

    def apply(run: Run) -> None:
        written = before.holding(run.table())
        after = before.followed_by(written) if appends else written
        _check(session, after, written)
        session.names.swap(before, after)

    if not change.is_analyzed:
        apply(Run(session, change.query, compiles))
        return None
    text, _ = explain(session, change.query, compiles, analyze=True, consume=apply)
    return Result(session, Bound(session, lambda _: explanation("analyzed_plan", text), {}))


def _check(session: Session, table: CreatedTable, written: CreatedTable) -> None:
    catalog = StatementCatalog(session.names, {}, session.texts_of)
    plans = session.planning(CompileTally(), lambda: violations(table, written, table.constraints, catalog))
    for plan in plans if written.estimated_rows() else ():
        for message in session.texts_of(plan):
            raise IntegrityError(message)
