"""Creates and refreshes materialized views, and puts their states into the plans that read them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from pelton.common.stats import Stats, Tally
from pelton.io.filesystem.opening import has_waited_for
from pelton.io.folders.table import FilesTable
from pelton.io.lakes.table import LakeTable
from pelton.kernels.functions import clock
from pelton.planner.binder import bind_materialized
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import Error, NoPartialError
from pelton.planner.explain.outline import ViewUse
from pelton.planner.logical.catalog import View
from pelton.planner.logical.plan import Materialized, Plan, Scan
from pelton.planner.logical.statements import CreateMaterializedView, Query
from pelton.planner.logical.values import printable
from pelton.session.catalog import StatementCatalog
from pelton.session.materialized import Materialization, ViewsUsed
from pelton.session.prepared import Bound
from pelton.session.session import Session
from pelton.session.transactions.entries import Entry
from pelton.session.writing import writing
from pelton.views.analysis import Analysis, Signed
from pelton.views.signatures import check_repeatable
from pelton.views.states import Purpose
from pelton.views.stores import store_of
from pelton.views.upkeep import Upkeep

if TYPE_CHECKING:
    from pelton.session.stored.warehouse import Warehouse


def create(session: Session, creation: CreateMaterializedView) -> None:
    """The states come first, so that a view whose query fails is never created, and no writer waits."""
    name, manner = creation.view.name, {"replace": creation.replace, "if_not_exists": creation.if_not_exists}
    warehouse = _writable_warehouse(session, name)
    if not session.names.may_create(name, "view", **manner):
        return
    view = replace(
        creation.view, materialization=Materialization(warehouse.own_folder if warehouse else None)
    )
    if warehouse:
        warehouse.check_storable(Entry(name, view))
    reading = _Reading(session, Purpose())
    node, aggregations = reading.maintainable(view)
    with _turn(session, view):
        if creation.is_filled:
            reading.keep(node, aggregations)
        with writing(session, name):
            session.names.create(Entry(name, view), **manner)


def refresh(session: Session, view: View) -> None:
    _writable_warehouse(session, view.name)
    with _turn(session, view):
        reading = _Reading(session, Purpose())
        reading.keep(*reading.maintainable(view))


@allowing_deep_nesting
def with_states(session: Session, plan: Plan, *, is_dry: bool) -> tuple[Plan, ViewsUsed]:
    reading = _Reading(session, Purpose(is_dry=is_dry))
    return reading.with_states(plan), ViewsUsed(reading.uses(), Stats(**reading.stats))


@contextmanager
def _turn(session: Session, view: View) -> Iterator[None]:
    """Surrounds a refresh. If it fails, the states that it has saved go."""
    with (store := store_of(view.materialization)).turn(session):
        try:
            yield
        except Exception:
            with suppress(Error):
                store.publish(store.index())
            raise


def _writable_warehouse(session: Session, name: str) -> "Warehouse | None":
    if warehouse := cast("Warehouse | None", session.database.warehouse_of(name)):
        warehouse.check_writable()
    return warehouse


class _Reading:
    """One statement's reading of views, however often it names each."""

    def __init__(self, session: Session, purpose: Purpose) -> None:
        self._session, self._purpose, self._analysis = session, purpose, Analysis(session)
        self._upkeeps: dict[object, Upkeep] = {}
        self._plain: list[ViewUse] = []
        self.stats = Tally()

    def uses(self) -> list[ViewUse]:
        return [*(upkeep.use() for upkeep in self._upkeeps.values()), *self._plain]

    def with_states(self, plan: Plan) -> Plan:
        if not isinstance(plan, Materialized):
            return plan.map_inputs(self.with_states)
        try:
            query, aggregations = self._analysis.of(plan)
        except NoPartialError as error:  # Something that it names has changed since it was created.
            self._plain.append(ViewUse(plan.view, note=f"Runs as a plain query, since {error}"))
            return self.with_states(plan.source)
        if plan.materialization not in self._upkeeps:
            self._upkeeps[plan.materialization] = self._upkeep(plan, self._purpose)
        upkeep = self._upkeeps[plan.materialization]
        answers = {id(signed.kept.aggregate): upkeep.answer(signed) for signed in aggregations}

        def answered(node: Plan) -> Plan:
            return answers.get(id(node)) or node.map_inputs(answered)

        return self.with_states(answered(query))

    def maintainable(self, view: View) -> tuple[Materialized, list[Signed]]:
        """Bind a view to files whose rewrites would show, or raise if it can't be maintained."""
        with _refusing(view):
            node = self._bound(view)
            tables = {each.table for each in node.walk() if isinstance(each, Scan)}
            listed = (
                each for each in tables if isinstance(each, FilesTable) and not isinstance(each, LakeTable)
            )
            if has_waited_for(file for table in listed for file in table.file_set().files):
                node = self._bound(view)
            return node, self._analysis.of(node)[1]

    @allowing_deep_nesting
    def keep(self, view: Materialized, aggregations: list[Signed]) -> None:
        upkeep = self._upkeep(view, Purpose(keeps=True))
        for signed in aggregations:
            upkeep.answer(signed)
        upkeep.publish()

    def _upkeep(self, view: Materialized, purpose: Purpose) -> Upkeep:
        return Upkeep(self._session, view, purpose, self.stats, self.with_states)

    def _bound(self, view: View) -> Materialized:
        def bind(catalog: StatementCatalog) -> Query:
            query = bind_materialized(view, catalog)
            check_repeatable(query.plan)
            if clock.running().was_read:
                raise NoPartialError("it depends on the present time, as now() and current_date do")
            if catalog.has_run_a_query:
                raise NoPartialError("its columns depend on all its rows. Give PIVOT an IN list")
            return query

        return cast(Materialized, cast(Query, Bound(self._session, bind, {}).statement).plan)


@contextmanager
def _refusing(view: View) -> Iterator[None]:
    try:
        yield
    except NoPartialError as error:
        raise NoPartialError(
            f'The materialized view "{printable(view.name)}" can\'t be maintained, since {error}'
        ) from None
