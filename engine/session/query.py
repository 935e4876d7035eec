"""One run of a query, from its bound plan to Arrow batches."""

import logging
import sys
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar, cast

import pyarrow as pa

from pelton.common.log import log
from pelton.common.stats import Stats, Tally
from pelton.execution.profile import Measured
from pelton.execution.query import Execution
from pelton.execution.shortage import OutOfMemoryError
from pelton.io.arrow.streams import StreamTable
from pelton.kernels.arrow.types import arrow_type
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions import clock
from pelton.kernels.library import library
from pelton.kernels.udf.python.definitions import ScalarFunction, UserDefinition
from pelton.kernels.udf.python.shipping import UnloadableError
from pelton.memory.table_store import StoredBatch
from pelton.operators.deliver import batches_of
from pelton.planner.common.errors import Error, OperationalError
from pelton.planner.driver import optimize
from pelton.planner.logical.expressions import Cast, Column
from pelton.planner.logical.plan import Limit, Plan, Project
from pelton.planner.logical.sending import Site
from pelton.planner.logical.statements import Query
from pelton.planner.physical.colocation import ColocationPolicy
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.exchanges import ExchangePolicy
from pelton.planner.physical.pipelines import Deliver
from pelton.planner.types import VARCHAR
from pelton.scheduler.admission import slots_under
from pelton.scheduler.handle import WorkerLostError
from pelton.session.notes import decisions_made
from pelton.session.prepared import PlanMemo
from pelton.session.progress import progress_bar
from pelton.session.session import Session

if TYPE_CHECKING:
    from pelton.cluster.work import Finish

Outcome = TypeVar("Outcome")

MOST_RESTARTS = 2


def schema_of(query: Query, zone: str = "UTC") -> pa.Schema:
    return pa.schema(
        zip(query.names, (arrow_type(column.type, zone) for column in query.plan.columns), strict=True)
    )


def first_rows(query: Query, count: int) -> Query:
    return replace(query, plan=Limit(query.plan, count))


def as_text(query: Query) -> Query:
    """With its values spelled by the engine's own casts."""
    outputs = tuple((Column.new(c.name, VARCHAR), Cast(c, VARCHAR)) for c in query.plan.columns)
    return replace(query, plan=Project(query.plan, outputs))


class Run:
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
        """If it `lends` its batches, they count against the memory limit until they are dropped.

        One that `is_preliminary` runs while another statement is being bound, with that one's functions.
        """
        self._lends = lends
        self._session, self._settings = session, session.settings
        if query.changing and not self._settings.preserve_order:
            # An UPDATE's or a DELETE's rows are matched with the table's by position.
            self._settings = replace(self._settings, preserve_order=True)
        client = self._settings.client
        own = replace(self._settings, executor="auto") if client else self._settings
        self.scheduler = session.scheduler(own, compiles)
        self.table_store = self.scheduler.table_store
        self._types = [column.type for column in query.plan.columns]
        self._tally = Tally()
        self.schema, self._zone = schema_of(query, zone), zone
        settings = self._settings
        exchanges = ExchangePolicy(
            settings.workers,
            settings.scan_shuffle_strategy,
            settings.scan_shuffle_parallelism_threshold,
            settings.projection_pushdown_through_exchange,
            query.changing,
        )
        colocation = ColocationPolicy(settings.local_shuffle, settings.workers, sink_tasks)
        planning = partial(
            optimize,
            early_stop=settings.limit_early_stop,
            explaining=explaining,
            may_call_functions=session.database.has_had_functions,
        )
        self._cluster = None
        if client:
            from pelton.cluster.submitting import policy_for

            self._cluster = client, policy_for(client, settings, is_written_as_one=is_one_file)
            planning = partial(planning, cluster=self._cluster[1])

        def planned() -> PhysicalPlan:
            plan = planning(query.plan, library(), Deliver, exchanges, colocation, trace)
            if memo and not clock.running().was_read:
                memo.plan = plan
            return plan

        memo = memo if memo and memo.holds_under(settings) and not client else None
        self.plan = (memo and memo.plan) or session.planning(compiles, planned)
        for definition in cast(Sequence[UserDefinition], self.plan.definitions):
            definition.whereabouts.admit(definition.name, is_preliminary=is_preliminary)
        self._slots, self._workers_lost = slots_under(settings.memory_limit), 0
        self.execution: Measured | None = None
        # Where the answer `is_on_workers`, each task's rows go to this, and what it gives takes their place.
        self.finish: Finish | None = None
        self.rejects: pa.Table | None = None

    @property
    def stats(self) -> Stats:
        tally = self.scheduler.tally()
        tally.merge(self._tally)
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
        """`consume` is called afresh if the query restarts."""
        with progress_bar(self._settings.progress, self._progress):
            while True:
                try:
                    with self._turn(), closing(self._attempt()) as batches:
                        outcome = consume(batches)
                    break
                except OutOfMemoryError as error:
                    self._economize(error)
                except (WorkerLostError, UnloadableError) as error:
                    self._restart(error)
        self._report()
        return outcome

    def batches(self) -> Generator[pa.RecordBatch, None, None]:
        has_delivered = False
        while True:
            try:
                with closing(self._attempt()) as batches:
                    while True:
                        with self._turn(waits=not has_delivered):
                            coming = list(islice(batches, 1))
                        if not coming:
                            break
                        has_delivered = True
                        yield coming.pop()
                break
            except OutOfMemoryError as error:
                if has_delivered:
                    raise
                self._economize(error)
            except (WorkerLostError, UnloadableError) as error:
                if has_delivered:
                    raise OperationalError(f"{error}, after some rows had been delivered") from None
                self._restart(error)
        self._report()

    def _progress(self) -> float:
        return self.execution.progress if self.execution else 0

    def _report(self) -> None:
        if self.execution and log.isEnabledFor(logging.INFO):
            for decision in decisions_made(self.plan, self.execution):
                log.info("%s", decision)
        if self.scheduler.rejects:
            from pelton.io.text.rejects import keep_rejects

            self.rejects = keep_rejects(self._session, self.scheduler.rejects, self.stats.rows_rejected)

    def _turn(self, *, waits: bool = True) -> AbstractContextManager[None]:
        """The query's place among those that share its memory, which a paused stream gives up."""
        return self.scheduler.admission.admitted(self._slots, self.check_interrupt, waits=waits)

    @property
    def _has_spent_a_stream(self) -> bool:
        return any(isinstance(table, StreamTable) and table.is_read_once for table in self.plan.tables)

    def _restart(self, error: WorkerLostError | UnloadableError) -> None:
        """A dead worker may have left shared tables half written, so everything starts afresh."""
        self.scheduler.check_interrupt()
        if self._has_spent_a_stream:
            raise OperationalError(f"{error}, and the query's stream can't be read again") from None
        if self.scheduler.has_changed_state:
            raise OperationalError(
                f"{error}, and a function with state can't be given its rows again"
            ) from None
        if self._workers_lost == MOST_RESTARTS:
            raise OperationalError(
                f"{error}, on each of {MOST_RESTARTS + 1} attempts{self.plan.suspects}"
            ) from None
        if isinstance(error, UnloadableError):
            self.scheduler.settings = replace(self.scheduler.settings, executor="threads")
        self._workers_lost += 1
        self._start_again(error)

    def _economize(self, error: OutOfMemoryError) -> None:
        """It tries again with no other query beside it, and then with one worker and smaller parts."""
        scheduler = self.scheduler
        calls_remotely = any(definition.is_remote for definition in self.plan.definitions)
        if (
            scheduler.is_low_on_memory
            or calls_remotely
            or scheduler.has_changed_state
            or self._has_spent_a_stream
        ):
            raise error
        if self._slots == 1 or not scheduler.admission.running:
            scheduler.enter_low_memory_mode()
        self._slots = 1
        scheduler.pool.settle()
        self._start_again(error)

    def _start_again(self, error: Error) -> None:
        self._tally.record(retries=1)
        log.warning("%s. The query starts again", str(error))
        self.scheduler.stats.clear()
        self.scheduler.rejects.clear()

    def _attempt(self) -> Generator[pa.RecordBatch, None, None]:
        handled = sys.exception()
        try:
            yield from self._executed()
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                self.scheduler.pool.suspect_workers()
            if not isinstance(error, GeneratorExit | OutOfMemoryError | WorkerLostError | UnloadableError):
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
            self.execution = driver = Driver(*self._cluster, self.plan, self.scheduler, answer)
            yield from driver.batches(lends=self._lends)
            return
        self.execution = execution = Execution(self.plan, self.scheduler)
        with closing(execution.portions()) as portions:
            yield from batches_of(portions, self._types, self.schema, self._zone, lends=self._lends)
