"""A planned query, and the ways to run it and take its rows as Arrow batches."""

import logging
import sys
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, TypeVar, cast

import pyarrow as pa

from pelton.common.log import log
from pelton.common.stats import Stats
from pelton.execution.profile import QueryProfile
from pelton.execution.query import QueryExecutor
from pelton.kernels.arrow.types import arrow_type
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.udf.python.definitions import ScalarFunction, UserDefinition
from pelton.memory.table_store import StoredBatch
from pelton.operators.delivery import batches_of
from pelton.operators.table import implement
from pelton.planner.logical.expressions import Cast, Column
from pelton.planner.logical.plan import Limit, Plan, Project
from pelton.planner.logical.sending import Site
from pelton.planner.logical.statements import Query
from pelton.planner.types import VARCHAR
from pelton.session.notes import decisions_made
from pelton.session.planning import PlanMemo, plan_query
from pelton.session.progress import progress_bar
from pelton.session.retries import RETRIED, Retries
from pelton.session.session import Session

if TYPE_CHECKING:
    from pelton.cluster.work import Finish

Outcome = TypeVar("Outcome")


def schema_of(query: Query, zone: str = "UTC") -> pa.Schema:
    return pa.schema(
        zip(query.names, (arrow_type(column.type, zone) for column in query.plan.columns), strict=True)
    )


def first_rows(query: Query, count: int) -> Query:
    return replace(query, plan=Limit(query.plan, count))


def as_text(query: Query) -> Query:
    """Make a query that spells this one's values by the engine's own casts."""
    outputs = tuple((Column.new(c.name, VARCHAR), Cast(c, VARCHAR)) for c in query.plan.columns)
    return replace(query, plan=Project(query.plan, outputs))


def texts_of(session: Session, plan: Plan) -> list[str | None]:
    """Run a query of one VARCHAR column, on behalf of another statement."""
    planned = PlannedQuery(session, Query(plan, ("text",)), CompileTally(), is_preliminary=True)
    return list(planned.table().column(0).to_pylist())


class PlannedQuery:
    def __init__(
        self,
        session: Session,
        query: Query,
        compiles: CompileTally,
        trace: Callable[[str, Plan], None] | None = None,
        *,
        explaining: bool = False,
        sink_tasks: int | None = None,
        zone: str = "UTC",
        lends: bool = False,
        is_one_file: bool = False,
        memo: PlanMemo | None = None,
        is_preliminary: bool = False,
    ) -> None:
        """Plan the query. If it `lends` its batches, they count against the memory limit until dropped.

        A query that `is_preliminary` runs while another statement is being bound, with that one's functions.
        """
        self._session, self._lends, settings = session, lends, session.settings
        if query.changing and not settings.preserve_order:
            # An UPDATE's or a DELETE's rows are matched with the table's by position.
            settings = replace(settings, preserve_order=True)
        self._client, self._cluster = settings.client, None
        self.scheduler = session.scheduler(
            replace(settings, executor="auto") if self._client else settings, compiles
        )
        self.table_store = self.scheduler.table_store
        self._types = [column.type for column in query.plan.columns]
        self.schema, self._zone = schema_of(query, zone), zone
        if self._client:
            from pelton.cluster.submitting import policy_for

            self._cluster = policy_for(self._client, settings, is_written_as_one=is_one_file)
        self.plan = plan_query(
            session, query, settings, compiles, self._cluster, memo, sink_tasks, explaining, trace
        )
        for definition in cast(Sequence[UserDefinition], self.plan.definitions):
            definition.whereabouts.admit(definition.name, is_preliminary=is_preliminary)
        self._retries = Retries(self.plan, self.scheduler)
        self.profile: QueryProfile | None = None
        # Where the answer `is_on_workers`, each task's rows go to this, and what it gives takes their place.
        self.finish: Finish | None = None
        self.rejects: pa.Table | None = None

    @property
    def stats(self) -> Stats:
        tally = self.scheduler.tally()
        tally.record(retries=self._retries.count)
        functions = [each for each in self.plan.definitions if isinstance(each, ScalarFunction)]
        tally.record(remote_calls=sum(function.remote_calls for function in functions))
        return Stats(**tally)

    @property
    def is_on_workers(self) -> bool:
        send = self.plan.stages[-1].send
        return send is not None and send.site is not Site.CALLER

    def check_interrupt(self) -> None:
        self.scheduler.check_interrupt()

    def table(self) -> pa.Table:
        return self.consumed_by(lambda batches: pa.Table.from_batches(list(batches), self.schema))

    def stored(self) -> list[StoredBatch]:
        return self.consumed_by(self.table_store.keep)

    def consumed_by(self, consume: Callable[[Iterator[pa.RecordBatch]], Outcome]) -> Outcome:
        """Run the query, and give its batches to `consume`, which is called afresh on a restart."""
        with progress_bar(self.scheduler.settings.progress, self._progress):
            while True:
                try:
                    with self._admitted(), closing(self._attempt()) as batches:
                        outcome = consume(batches)
                    break
                except RETRIED as error:
                    self._retries.recover(error)
        self._report()
        return outcome

    def batches(self) -> Generator[pa.RecordBatch, None, None]:
        has_delivered = False
        while True:
            try:
                with closing(self._attempt()) as batches:
                    while True:
                        with self._admitted(waits=not has_delivered):
                            coming = list(islice(batches, 1))
                        if not coming:
                            break
                        has_delivered = True
                        yield coming.pop()
                break
            except RETRIED as error:
                self._retries.recover(error, has_delivered=has_delivered)
        self._report()

    def _progress(self) -> float:
        return self.profile.progress if self.profile else 0

    def _report(self) -> None:
        if self.profile and log.isEnabledFor(logging.INFO):
            for decision in decisions_made(self.plan, self.profile):
                log.info("%s", decision)
        if self.scheduler.rejects:
            from pelton.session.rejects import keep_rejects

            self.rejects = keep_rejects(self._session.names, self.scheduler.rejects, self.stats.rows_rejected)

    def _admitted(self, *, waits: bool = True) -> AbstractContextManager[None]:
        """Take a slot among the queries that share its memory. A stream gives it up while it is paused."""
        return self.scheduler.admission.admitted(self._retries.slots, self.check_interrupt, waits=waits)

    def _attempt(self) -> Generator[pa.RecordBatch, None, None]:
        handled = sys.exception()
        try:
            yield from self._executed()
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                self.scheduler.pool.suspect_workers()
            if not isinstance(error, (GeneratorExit, *RETRIED)):
                self._session.names.fail_transaction()
            # A traceback that the caller keeps, as notebooks do, must not keep the query's memory too.
            cause: BaseException | None = error
            while cause and cause is not handled:
                traceback.clear_frames(cause.__traceback__)
                cause = BaseException.__getattribute__(cause, "__context__")  # Pelton's errors hide theirs.
            raise

    def _executed(self) -> Generator[pa.RecordBatch, None, None]:
        if self._cluster and self.plan.is_distributed:
            from pelton.cluster.driver import Driver
            from pelton.cluster.work import Answer

            answer = Answer(self.schema, self._zone, self.finish)
            self.profile = driver = Driver(self._client, self._cluster, self.plan, self.scheduler, answer)
            yield from driver.batches(lends=self._lends)
            return
        self.profile = executor = QueryExecutor(self.plan, self.scheduler, implement)
        with closing(executor.outputs()) as outputs:
            yield from batches_of(outputs, self._types, self.schema, self._zone, lends=self._lends)
